files:
  README.md: |
    # timer

    Durations as people write them.
  timer.py: |
    """Durations as people write them."""

    UNITS = {"h": 3600, "m": 60, "s": 1}


    def format_duration(seconds):
        parts = []
        for unit, size in UNITS.items():
            count, seconds = divmod(seconds, size)
            if count:
                parts.append(f"{count}{unit}")
        return "".join(parts) or "0s"
  tests/__init__.py: ""
  tests/test_format.py: |
    import unittest

    import timer


    class Format(unittest.TestCase):
        def test_units_are_joined(self):
            self.assertEqual(timer.format_duration(5400), "1h30m")

        def test_zero(self):
            self.assertEqual(timer.format_duration(0), "0s")

config:
  test: python3 -m unittest
  max_open_prs: 4
  grants:
    command: { mode: allowlist, allow: [python3, git diff, git log] }

# The first is the demo's. The others, and the seeds, are there to fill the board.
requirements:
  - id: parse-duration
    title: Add parse_duration()
    body: Users type durations such as 1h30m, and we need them as seconds.
    acceptance: ["parse_duration('1h30m') is 5400", Anything else raises ValueError]
  - id: countdown
    title: Add a countdown
    body: Give the text for each second that is left, for a progress line.
  - id: leap-seconds
    title: Count leap seconds
    body: A day with a leap second is one second longer.
  - id: usage
    title: Show usage in the README
  - id: countdown-colours
    title: Colour the last ten seconds
    needs: [countdown]

seeds:
  - { id: translations, title: Durations in other languages, priority: 1, status: ready }
  - { id: iso-8601, title: Read ISO 8601 durations, priority: 2, status: ready }
  - { id: rounding, title: Round long durations, priority: 3, status: ready }
  - { id: weeks, title: Days and weeks, priority: 4, status: ready }
