"""Where things are on the state branch. A tick downloads `live/` alone, however many runs have finished."""

import hashlib

LIVE = "live"
RUNS = "runs"
MEMORY = "memory"

# Inside `live/`:
LOCK = "lock.json"
INDEX = "runs.txt"
STATE = "state"

README = f"""\
# autodev's state

autodev writes this branch. It is as public as the repository. Do not merge it, and exempt it from branch rules.

| Path | Holds |
| --- | --- |
| `{RUNS}/<xx>/<run>/` | Every run's journal and ledger. Press `t` on GitHub and type a run's name to find it. |
| `{MEMORY}/` | What runs have left for later runs. Correct or delete any page. |
| `{LIVE}/{STATE}/` | Unfinished runs' journals, which you repair here, and the files that runs share. |
| `{LIVE}/{INDEX}` | The name of every run. |
| `{LIVE}/{LOCK}` | Which tick is writing, if any. It runs out by itself. |
"""


def shelf(name: str) -> str:
    """A run's folder, which never moves. Spread over 256 parents, since GitHub lists only 1,000 entries of each."""
    return f"{RUNS}/{hashlib.sha256(name.encode()).hexdigest()[:2]}/{name}"


def run_of(path: str) -> str | None:
    """The name of the run that a file in the store belongs to."""
    top, _, rest = path.partition("/")
    return rest.partition("/")[0] if top in ("runs", "open") else None
