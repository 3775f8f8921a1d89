"""Sets each acceptance criterion beside the tests that the implementer names for it, and what was seen of those."""

from collections import Counter
from collections.abc import Collection, Sequence

from pydantic import JsonValue

from bot.proof.declarations import Subject
from bot.proof.evidence import Evidence
from bot.proof.model import Criterion, NamedTest
from bot.proof.pinned.row import Pinning
from bot.proof.red import failing_without
from bot.proof.results import Case, printable
from bot.text import clip

MAX_NAMED = 10  # tests for one criterion


def criteria(
    acceptance: Sequence[str], named: JsonValue, evidence: Evidence, pinning: Pinning
) -> tuple[Criterion, ...]:
    """`named` is the implementer's `output.criteria`."""
    green = evidence.green
    failed_before = {case.id for case in failing_without(evidence)}
    pin = {case.id for one in pinning.results for case in one.noticed_by}
    subjects = [(Subject(case.file, case.name), case) for case in green.cases.values()] if acceptance else []

    def seen(name: str) -> str:
        if not green.runners:
            return "not seen, as the runner names no tests"
        stories = Counter(_story(case, failed_before, pin) for subject, case in subjects if subject.is_named_by(name))
        if stories.total() > 1:
            return "; ".join(f"{story} ({number:,})" for story, number in stories.items())
        return next(iter(stories), "no such test ran")

    return tuple(
        Criterion(text=text, tests=tuple(NamedTest(name=name, seen=seen(name)) for name in _names(named, number, text)))
        for number, text in enumerate(acceptance, 1)
    )


def _names(named: JsonValue, number: int, text: str) -> list[str]:
    """A criterion may be given by its number or by its words."""
    names: list[JsonValue] = []
    for item in named if isinstance(named, list) else ():
        if isinstance(item, dict) and str(item.get("criterion")).strip() in (str(number), text.strip()):
            tests = item.get("tests")
            names += tests if isinstance(tests, list) else [tests]
    texts = (clip(printable(name).strip(), 300) for name in names if isinstance(name, str))
    return list(dict.fromkeys(filter(None, texts)))[:MAX_NAMED]


def _story(case: Case, failed_before: Collection[str], pin: Collection[str]) -> str:
    if case.outcome != "passed":
        return "was skipped" if case.outcome == "skipped" else "fails"
    if case.id in failed_before:
        return "passes, and failed without the change"
    if case.id in pin:
        return "passes, and fails when the change is broken"
    return "passes"
