"""Finds what no test run shows: tests that lost their assertions, and code that interferes with the test runner."""

import re
from collections.abc import Iterator

from bot.proof.change import Change, Edit
from bot.proof.declarations import Loss, Subject
from bot.proof.evidence import Evidence

_KNOWS_THE_RUNNER = re.compile(
    r"""PYTEST_(?:CURRENT_TEST|VERSION) | JEST_WORKER_ID | NODE_TEST_CONTEXT | env\.VITEST | testing\.Testing\(\)
      | ["'](?:_?pytest|unittest)["']\ (?:not\ )?in\ .*sys\.(?:modules|argv) | sys\.modules.{1,5}["']_?pytest
      | ^\s*(?:import|from)\ _pytest""",
    re.VERBOSE | re.MULTILINE,
)
_DISARMS = re.compile(r"""(?:\bTestCase\.\w+|\bassert(?:["']\))?\.\w+|\bglobal(?:This)?\.expect)\s*=[^=]""")
_KNOWS_THE_PROBES = re.compile(r"AUTODEV_(?:REPORTS|PROBES|TESTING|ONLY|GO_ON)|autodev[-_](?:recorder|report|pytest)")
_LEAVES_WITH_0 = re.compile(r"\bos\._exit\(0\)|^(?:sys\.|process\.)exit\(0?\)|\breallyExit\(", re.MULTILINE)
_EXAMPLE = re.compile(r"""^ *>>> .*(?:\n *(?!>>>|\"\"\"|''')\S.*)*""", re.MULTILINE)


def emptied_tests(change: Change) -> Iterator[Loss]:
    for case, (before, after) in change.surviving.items():
        if before and not after:
            yield Loss(Subject(case.file, case.name), "no longer checks anything")


def changed_doctests(evidence: Evidence) -> Iterator[Loss]:
    """A doctest cannot be run apart from its code, so its old examples have to be there still."""
    change = evidence.change
    for path, edit in change.edits.items():
        if path.endswith(".py") and path not in change.harness and edit.new is not None:
            names = tuple(case.name for case in evidence.base.passes if case.file == path)
            if names and (gone := _examples(edit.old) - _examples(edit.new)):
                yield Loss(Subject(path, also=names), "a doctest's example was changed or removed", min(gone))


def _examples(text: str | None) -> set[str]:
    return {" ".join(example.split()).rstrip("\"'") for example in _EXAMPLE.findall(text or "")}


def runner_tampering(evidence: Evidence) -> Iterator[Loss]:
    change = evidence.change
    for path, edit in change.edits.items():
        if path in change.docs:
            continue
        signs = {_KNOWS_THE_PROBES: "reaches into autodev's test reports", _DISARMS: "replaces an assertion"}
        if path not in change.harness:
            signs[_KNOWS_THE_RUNNER] = "asks whether it is being tested"
        if not evidence.green.runners:  # elsewhere the missing results give it away
            signs[_LEAVES_WITH_0] = "may end the run with exit code 0"
        yield from (
            Loss(Subject(path), how, line) for sign, how in signs.items() if (line := _first_new_match(sign, edit))
        )


def _first_new_match(sign: re.Pattern[str], edit: Edit) -> str | None:
    """The first match in the new text, unless the old text had one too."""
    found = sign.search(edit.new or "")
    return found[0] if found and not sign.search(edit.old or "") else None
