"""Red: some test fails on the base's code and passes on the new code."""

from bot.proof.declarations import FORMS
from bot.proof.evidence import Evidence, Finding, with_reasons
from bot.proof.model import Row, Verdict
from bot.proof.results import Case, Observation
from bot.text import plural, some


def red(evidence: Evidence, declared: bool, is_pinned: bool) -> Finding:
    """`is_pinned` says that a test was seen to fail when a changed line was broken."""
    if evidence.change.docs_only:
        return Finding(_row("skipped", "Only docs changed."))
    if row := shown_by_tests(evidence, is_pinned) or _by_exit_code(evidence):
        return Finding(row)
    if evidence.by_anyone and evidence.base.code and not evidence.base.runners and evidence.green.ok:
        return Finding(_row("weaker", "The test command fails on the base, before it gives any test's result."))
    if evidence.by_anyone and evidence.change.leaves_the_product_alone:
        return Finding(_row("skipped", "No code changed."))
    detail = "No test fails without the change."
    if skipped := _new_skips(evidence):
        detail += f" Skipped: {with_reasons(skipped)}."
    if declared:
        return Finding(_row("declared", detail))
    return Finding(_row("undeclared", detail), _reminder(evidence))


def failing_without(evidence: Evidence) -> list[Case]:
    """The tests that pass with the change, and ran and failed without it."""
    steady = (case for case in evidence.green.passes if case.id not in evidence.green.flaky)
    before = (_without(case, evidence).cases.get(case.id) for case in steady)
    return [case for case in before if case and case.outcome == "failed"]


def _without(case: Case, evidence: Evidence) -> Observation:
    return evidence.red if evidence.red and case.is_in(evidence.red_choice) else evidence.base


def shown_by_tests(evidence: Evidence, is_pinned: bool = False) -> Row | None:
    if failed := failing_without(evidence):
        names = some([case.id for case in failed])
        detail = f"{plural(len(failed), 'test')} failed without the change: {names}."
        if is_pinned or not all(case.wants_code for case in failed):
            return _row("passed", detail)
        return _row("weaker", f"{detail} They were only seen to need its new names.")
    # A new import stops every test of a file from loading, which says nothing for the old ones.
    fresh = [case for case in evidence.green.passes if evidence.change.is_new_or_edited(case, evidence.base)]
    if unloaded := [case.id for case in fresh if _could_not_load(case, evidence)]:
        detail = f"{plural(len(unloaded), 'test')} could not load without the change: {some(unloaded)}."
        return _row("passed", detail) if is_pinned else _row("weaker", f"{detail} No assertion was seen to fail.")
    if inside := [case.id for case in fresh if _is_inside_source(case, evidence)]:
        detail = f"New inside source files, so not run without the change: {some(inside)}."
        return _row("passed" if is_pinned else "weaker", detail)
    return None


def _could_not_load(case: Case, evidence: Evidence) -> bool:
    run = _without(case, evidence)
    if run.outcome(case.id) not in (None, "unloaded"):
        return False
    # Its part of the suite failed to build, or a shared fixture to import.
    broken = run.timed_out or (run.code != 0 and run is evidence.red)
    # A JUnit report gives a file that could not load as a failing test, under a name of the runner's choosing.
    stand_in = "JUnit" in run.runners and any(one.id not in evidence.green.cases for one in run.failures)
    return broken or stand_in or any(run.outcome(place) == "unloaded" for place in _places(case.file))


def _places(file: str) -> list[str]:
    """The file, and the folders whose conftest it needs."""
    parts = file.split("/")
    return ["/".join(parts[:end]) for end in range(len(parts), 0, -1)]


def _is_inside_source(case: Case, evidence: Evidence) -> bool:
    change = evidence.change
    unseen = case.id not in evidence.base.cases and not (evidence.red and case.id in evidence.red.cases)
    return unseen and any(
        path in change.edits and path not in change.tests for path in (case.file, *change.defining_files(case))
    )


def _by_exit_code(evidence: Evidence) -> Row | None:
    """For tests that no runner names: all of them, or those of one step, such as type tests."""
    red, green = evidence.red, evidence.green
    if not red or red.ok or not green.ok or red.failures:
        return None
    reported = {path for case in green.cases.values() for path in evidence.change.defining_files(case)}
    if evidence.change.tests - reported and (not green.runners or (red.passes and not red.unfinished)):
        return _row("weaker", "The test command fails without the change. Only its exit code is known.")
    return None


def _new_skips(evidence: Evidence) -> list[Case]:
    """A file that is skipped as a whole is reported with no test in it."""
    change, known = evidence.change, evidence.base.cases
    return [
        case for case in evidence.green.skips if case.id not in known or (not case.name and case.file in change.tests)
    ]


def _reminder(evidence: Evidence) -> str:
    known = evidence.base.cases
    if skipped := _new_skips(evidence):
        seen = f"The new tests were skipped: {with_reasons(skipped, 10)}. A skipped test shows nothing."
    elif new := [case.id for case in evidence.green.passes if case.id not in known]:
        seen = f"The new tests pass without your change too: {some(new, 10)}."
    elif evidence.change.tests:
        seen = f"You changed {some(sorted(evidence.change.tests))}, but no test in there fails on the old code."
    else:
        seen = "You changed no test."
    return (
        f"Red: {seen} Add a test that the test command runs, that fails on the old code and passes on yours. "
        f"If none can, as with a refactor, add this to output.declares:\n{FORMS[0]}"
    )


def _row(verdict: Verdict, detail: str) -> Row:
    return Row(name="Red", verdict=verdict, detail=detail)
