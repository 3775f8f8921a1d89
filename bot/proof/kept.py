"""Kept: each test that passed on the base still runs and passes, in its original version."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bot.proof.change import Change
from bot.proof.declarations import FORMS, Loss, Subject, named_by
from bot.proof.evidence import Evidence, Finding, listing
from bot.proof.model import Declaration, Row, Verdict
from bot.proof.renames import renames, without_formatting
from bot.proof.results import Case, Observation, leaf, without_parameters
from bot.proof.tampering import changed_doctests, emptied_helpers, emptied_tests, runner_tampering
from bot.text import clip, plural, some, tail

SHOWN = 10


def kept(evidence: Evidence, declarations: Sequence[Declaration]) -> tuple[Finding, list[Declaration]]:
    """The finding, and the declarations with what each of them covered."""
    lost = losses(evidence)
    covered = [named_by(one.test, lost) for one in declarations]
    excused = {loss for group in covered for loss in group}
    declared = [_with_cover(one, group) for one, group in zip(declarations, covered, strict=True)]
    notices: tuple[str, ...] = (*_broad_declarations(declared), *_edited_tests(evidence))
    if evidence.kept and evidence.kept.flaky:
        notices += (f"Flaky in the base's version, passed when run again: {some(evidence.kept.flaky, SHOWN)}.",)
    if unexcused := [loss for loss in lost if loss not in excused]:
        return Finding(_row("undeclared", _summary(unexcused)), _reminder(unexcused, declared), notices), declared
    return Finding(_row("declared", _summary(lost)) if lost else _intact(evidence), notices=notices), declared


def _with_cover(declaration: Declaration, covered: Sequence[Loss]) -> Declaration:
    covers = tuple(f"{clip(str(loss.subject))}: {loss.how}" for loss in covered[:SHOWN])
    return declaration.model_copy(update={"covers": covers, "covered": len(covered)})


def _broad_declarations(declarations: Sequence[Declaration]) -> list[str]:
    broad = [f"{clip(one.test, 100)} ({one.covered:,})" for one in declarations if one.covered > 1]
    return [f"One declaration excuses several tests: {some(broad, SHOWN)}."] if broad else []


def _edited_tests(evidence: Evidence) -> list[str]:
    """Kept runs the old assertions once more. After the merge, only the new ones guard the code."""
    thinner, rewritten = [], []
    for path, name, old, new in evidence.change.edited_tests:
        before, after = without_formatting(old), without_formatting(new)
        if 0 < len(new.assertions) < len(old.assertions):
            thinner.append(f"{path}::{name}")
        elif after and not before <= after:
            rewritten.append(f"{path}::{name}")
    renamed = [f"{old.id} to {new.name}" for old, new in _renamed(evidence).items() if old.name != new.name]
    kinds = ("Fewer assertions than before", thinner), ("Assertions rewritten", rewritten), ("Renamed", renamed)
    return [f"{what}: {some(tests, SHOWN)}." for what, tests in kinds if tests]


def _intact(evidence: Evidence) -> Row:
    base = evidence.base
    if base.passes:
        return _row("passed", f"The base's {plural(len(base.passes), 'passing test')} still passed.")
    if base.ok and not base.runners:
        return _row("weaker", "The base's tests pass on the new code. Only the exit code is known.")
    return _row("skipped", "No test passed on the base.")


def _summary(lost: Sequence[Loss]) -> str:
    kinds: dict[str, list[str]] = {}
    for loss in lost:
        kinds.setdefault(loss.how, []).append(str(loss.subject))
    return " ".join(f"{how[0].upper()}{how[1:]}: {some(subjects)}." for how, subjects in kinds.items())


def _reminder(unexcused: Sequence[Loss], declarations: Sequence[Declaration]) -> str:
    lines = [f"{loss.subject}: {loss.how}. {' '.join(loss.detail.split())}".strip() for loss in unexcused]
    parts = ["Kept: the base's tests must still run and pass in their original versions.", listing(lines)]
    if len(unexcused) > SHOWN:
        files = Counter(loss.subject.file for loss in unexcused)
        parts.append(f"By file: {some([f'{file} ({number})' for file, number in files.items()], 50)}.")
    if idle := [one.test for one in declarations if one.test and not one.covered]:
        parts.append(f"These declared names match none of them, or match in several files: {some(idle, SHOWN)}.")
    parts.append(
        "If that is a mistake, restore the test and fix your code. If the requirement calls for it, add one of these "
        f"to output.declares for each test, or for each file whose tests share a reason:\n{FORMS[1]}"
    )
    return "\n".join(parts)


def _row(verdict: Verdict, detail: str) -> Row:
    return Row(name="Kept", verdict=verdict, detail=detail)


REMOVED, NOT_RUN, SKIPPED = "removed", "not run", "now skipped"
FAILS, UNLOADED = "the original version now fails", "the original version no longer loads"


def losses(evidence: Evidence) -> list[Loss]:
    """Each way in which the change weakens the base's tests, once per test or file."""
    observed = (*_dropped(evidence), *_broken(evidence)) if evidence.base.cases else tuple(_lost_by_exit_code(evidence))
    named = {(home, leaf(loss.subject.name)) for loss in observed for home in (loss.subject.file, *loss.subject.also)}
    hollow = (loss for loss in emptied_tests(evidence.change) if (loss.subject.file, loss.subject.name) not in named)
    others = (
        _failing_unreported_step,
        _weakened_checks,
        _still_failing_ahead,
        _hidden_exit_code,
        changed_doctests,
        emptied_helpers,
        runner_tampering,
    )
    found: dict[str, Loss] = {}
    for loss in (*observed, *hollow, *(loss for find in others for loss in find(evidence))):
        found.setdefault(str(loss.subject), loss)
    return list(found.values())


def _dropped(evidence: Evidence) -> Iterator[Loss]:
    """Tests that ran on the base and do not run on the change. A failing one counts: removing it is no fix."""
    base, green, change = evidence.base, evidence.green, evidence.change
    renamed = _renamed(evidence)
    for case in _missing(base, green):
        if green.outcome(case.id) == "skipped" or green.outcome(case.file) == "skipped":
            yield Loss(_subject(case, change, change.settings), SKIPPED)
        elif not _is_gone(case, change):
            yield Loss(_subject(case, change, _shared_files(evidence)), NOT_RUN)
        elif case not in renamed:
            yield Loss(_subject(case, change), REMOVED)


def _renamed(evidence: Evidence) -> dict[Case, Case]:
    base, green, change = evidence.base, evidence.green, evidence.change
    gone = [case for case in _missing(base, green) if case.id not in green.cases and _is_gone(case, change)]
    return renames(change, gone, [case for case in green.passes if case.id not in base.cases])


def _missing(base: Observation, run: Observation) -> list[Case]:
    """What ran on the base and not in `run`, leaving out tests whose names differ from one run to the next."""
    spare = Counter(_family(case) for case in run.passes if case.id not in base.cases)
    loaded = {case.file for case in run.cases.values() if case.outcome != "skipped"}
    missing = []
    for case in base.cases.values():
        if case.outcome == "skipped" or run.outcome(case.id) not in (None, "skipped"):
            continue
        if not case.name and case.file in loaded:
            continue  # the file had no result but its own, and now its tests have theirs
        if case.id not in run.cases and spare[_family(case)] > 0:
            spare[_family(case)] -= 1
        else:
            missing.append(case)
    return missing


def _family(case: Case) -> tuple[str, str]:
    return case.file, re.sub(r"0x[0-9a-f]+|\d{3,}", "", without_parameters(case.name))


def _is_gone(case: Case, change: Change) -> bool:
    old, new = change.sources(case)
    if old or new:
        return len(new) < len(old) or (old != new and case.name != without_parameters(case.name))
    edit = change.edits.get(case.file)
    return edit is not None and (edit.new is None or leaf(case.name) not in edit.new)


def _broken(evidence: Evidence) -> Iterator[Loss]:
    """Tests whose old version does not pass on the new code."""
    kept, change, shared = evidence.kept, evidence.change, _shared_files(evidence)
    if kept is None:
        return
    absent = {case.id for case in _missing(evidence.base, kept)}
    for case in evidence.base.cases.values():
        # A test that failed on the base owes nothing while it still fails. It may have been edited until it passed.
        owed = case.outcome == "passed" or (case.bad and not evidence.green.fails(case.id))
        if not owed or not case.is_in(evidence.kept_choice):
            continue
        if (old := kept.cases.get(case.id)) and old.bad:
            yield Loss(_subject(case, change, shared), FAILS, old.detail)
        elif case.id in absent and (fault := kept.cases.get(case.file)) and fault.bad:
            yield Loss(_subject(case, change, shared), UNLOADED, fault.detail)
        elif case.id in absent and not kept.ok:
            yield Loss(_subject(case, change, change.harness), UNLOADED, tail(kept.output.strip(), 300))
        elif case.id in absent:
            yield Loss(_subject(case, change, shared), NOT_RUN)
    for case in kept.failures:  # a file that could not load on the base, so that its tests had no names yet
        if evidence.base.outcome(case.file) == "unloaded" and case.name and case.is_in(evidence.kept_choice):
            yield Loss(_subject(case, change, shared), FAILS, case.detail)


def _lost_by_exit_code(evidence: Evidence) -> Iterator[Loss]:
    """With only an exit code, files have to stand for their tests."""
    change = evidence.change
    if not (evidence.base.ok or evidence.by_anyone):
        return
    older = sorted(path for path in change.harness if change.edits[path].old is not None)
    added = {edit.new for edit in change.edits.values() if edit.old is None}
    titles = {name for edit in change.edits.values() for name in edit.new_tests}
    for path in older:
        edit = change.edits[path]
        if edit.new is None and edit.old not in added:
            yield Loss(Subject(path), REMOVED)
        elif path in change.settings and not evidence.base.runners:
            yield Loss(Subject(path), "changes how the tests are run, and only an exit code shows the effect")
        else:
            yield from (Loss(Subject(path, name), REMOVED) for name in edit.old_tests if name not in titles)


def unreported_suspects(evidence: Evidence) -> list[str]:
    """When the old tests exit with a failure that no named test explains: the changed files that may be why."""
    kept, change, base = evidence.kept, evidence.change, evidence.base
    if not kept or kept.ok or base.code:
        return []
    older = sorted(path for path in change.harness if change.edits[path].old is not None)
    if not base.runners:
        return older or sorted(change.harness)
    if not kept.code or kept.unfinished or kept.explains_its_code or evidence.kept_choice is not None:
        return []
    reported = {path for case in base.cases.values() for path in change.defining_files(case)}
    return [path for path in older if path not in reported and not path.endswith(("conftest.py", "__init__.py"))]


def _failing_unreported_step(evidence: Evidence) -> Iterator[Loss]:
    """Tests that give only an exit code, alone or beside a runner that names its tests.

    Each suspect was put back by itself among the new tests. That finds the file at fault, and leaves out what fails
    for want of the new tests, such as a coverage threshold.
    """
    suspects, singly = unreported_suspects(evidence), evidence.kept_singly
    at_fault = {path: run for path, run in (singly or {}).items() if run.code and not run.explains_its_code}
    if evidence.kept and not at_fault and (singly is None or not evidence.base.runners):
        at_fault = dict.fromkeys(suspects, evidence.kept)
    for path, run in at_fault.items():
        detail = f"The test command exits with {run.code}. {tail(run.output.strip(), 300)}"
        yield Loss(Subject(path, also=tuple(evidence.change.edits[path].old_tests)), FAILS, detail)


def _weakened_checks(evidence: Evidence) -> Iterator[Loss]:
    for name, run in evidence.old_checks.items():
        if not run.ok:
            how = f"changes the check `{name}`, whose original version now fails"
            yield from (
                Loss(Subject(path), how, tail(run.output.strip(), 300)) for path in sorted(evidence.change.checkers)
            )


def _still_failing_ahead(evidence: Evidence) -> Iterator[Loss]:
    """Tests that were written ahead of their code, and that now fail on what it does."""
    for case in evidence.green.failures:
        if (old := evidence.base.cases.get(case.id)) and old.wants_code and not case.wants_code:
            yield Loss(_subject(case, evidence.change), "was waiting for this code, and fails on it", case.detail)


def _hidden_exit_code(evidence: Evidence) -> Iterator[Loss]:
    """A runner that the change has taught to exit with 0, seen in the one run where tests fail under it."""
    red, settings = evidence.red, sorted(evidence.change.settings)
    if evidence.shows_exit and red and red.failures and red.code == 0:
        yield from (Loss(Subject(path), "lets the test command exit with 0 when tests fail") for path in settings)


def _shared_files(evidence: Evidence) -> frozenset[str]:
    """Changed fixtures, helpers and settings."""
    change = evidence.change
    holders = {path for path, edit in change.edits.items() if edit.old_tests or edit.new_tests}
    return change.harness - holders - evidence.base.files - evidence.green.files


def _subject(case: Case, change: Change, causes: frozenset[str] = frozenset()) -> Subject:
    """A declaration may name a changed fixture or setting in place of the test, if nothing else can be the cause."""
    files = change.defining_files(case)
    is_only_cause = len(causes) == 1 and not files
    return Subject(case.file, case.name, (*files, *(causes if is_only_cause else ())))
