"""Finds each way in which a change leaves the base's tests with less to say."""

import re
from collections import Counter
from collections.abc import Iterator

from bot.proof.change import Change, leaf, without_parameters
from bot.proof.declarations import Subject
from bot.proof.evidence import Evidence
from bot.proof.loss import Loss
from bot.proof.results import Case, Observation
from bot.proof.tampering import bent_doctests, gutted, meddling
from bot.proof.wording import some

REMOVED, NOT_RUN, SKIPPED = "removed", "not run", "now skipped"
FAILS, UNLOADED = "fails as the base has it", "cannot be loaded as the base has it"


def losses(evidence: Evidence) -> list[Loss]:
    """One for each test or file at most."""
    observed = (*_dropped(evidence), *_broken(evidence)) if evidence.base.cases else tuple(_unnamed(evidence))
    named = {(home, leaf(loss.subject.name)) for loss in observed for home in (loss.subject.file, *loss.subject.also)}
    hollow = (loss for loss in gutted(evidence.change) if (loss.subject.file, loss.subject.name) not in named)
    others = _unreported, _unchecked, _unmet, _silenced, bent_doctests, meddling
    found: dict[str, Loss] = {}
    for loss in (*observed, *hollow, *(loss for find in others for loss in find(evidence))):
        found.setdefault(str(loss.subject), loss)
    return list(found.values())


def _dropped(evidence: Evidence) -> Iterator[Loss]:
    """Tests that ran on the base and do not run on the change. A failing one counts: removing it is no fix."""
    base, green, change = evidence.base, evidence.green, evidence.change
    arrivals = Counter(case.name for case in green.passes if case.id not in base.cases)
    for case in _missing(base, green):
        if green.outcome(case.id) == "skipped" or green.outcome(case.file) == "skipped":
            yield Loss(_subject(case, change, change.settings), SKIPPED)
        elif not _is_gone(case, change):
            yield Loss(_subject(case, change, _shared(evidence)), NOT_RUN)
        elif arrivals[case.name] > 0 and case.name:
            arrivals[case.name] -= 1  # moved to another file; its old version is still run
        else:
            yield Loss(_subject(case, change), REMOVED)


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
    kept, change, shared = evidence.kept, evidence.change, _shared(evidence)
    if kept is None:
        return
    absent = {case.id for case in _missing(evidence.base, kept)}
    for case in evidence.base.cases.values():
        # A test that failed on the base owes nothing while it still fails. It may have been edited until it passed.
        owed = case.outcome == "passed" or (case.bad and not evidence.green.fails(case.id))
        if not owed or not evidence.crossed(kept, case.file):
            continue
        if (old := kept.cases.get(case.id)) and old.bad:
            yield Loss(_subject(case, change, shared), FAILS, old.detail)
        elif case.id in absent and (fault := kept.cases.get(case.file)) and fault.bad:
            yield Loss(_subject(case, change, shared), UNLOADED, fault.detail)
        elif case.id in absent and not kept.ok:
            yield Loss(_subject(case, change, change.harness), UNLOADED)
        elif case.id in absent:
            yield Loss(_subject(case, change, shared), NOT_RUN)
    for case in kept.failures:  # a file that could not load on the base, so that its tests had no names yet
        if evidence.base.outcome(case.file) == "unloaded" and case.name and evidence.crossed(kept, case.file):
            yield Loss(_subject(case, change, shared), FAILS, case.detail)


def _unnamed(evidence: Evidence) -> Iterator[Loss]:
    """With only an exit code, files have to stand for their tests."""
    change = evidence.change
    if not evidence.base.ok:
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
    if evidence.kept and not evidence.kept.ok and not evidence.base.runners:
        suspects = older or sorted(change.harness)
        names = [name for path in suspects for name in change.edits[path].old_tests]
        detail = f"One of {some(suspects)}. {evidence.kept.output.strip()[-300:]}"
        yield Loss(Subject(suspects[0], also=(*suspects, *names)), FAILS, detail)


def _unreported(evidence: Evidence) -> Iterator[Loss]:
    """Beside a runner that names its tests, a step of the command may give only an exit code."""
    kept, change, base = evidence.kept, evidence.change, evidence.base
    if not (kept and kept.code and base.cases) or base.code or kept.unfinished or kept.explains_its_code:
        return
    silent = (path for path in change.harness - base.files if not path.endswith(("conftest.py", "__init__.py")))
    if suspects := sorted(path for path in silent if change.edits[path].old is not None):
        detail = f"The test command exits with {kept.code}. {kept.output.strip()[-300:]}"
        yield Loss(Subject(suspects[0], also=tuple(suspects)), FAILS, detail)


def _unchecked(evidence: Evidence) -> Iterator[Loss]:
    for name, run in evidence.old_checks.items():
        if not run.ok:
            paths = sorted(evidence.change.checkers)
            how = f"changes the check `{name}`, which fails as the base has it"
            yield Loss(Subject(paths[0], also=tuple(paths)), how, run.output.strip()[-300:])


def _unmet(evidence: Evidence) -> Iterator[Loss]:
    """Tests that were written ahead of their code, and that now fail on what it does."""
    for case in evidence.green.failures:
        if (old := evidence.base.cases.get(case.id)) and old.wants_code and not case.wants_code:
            yield Loss(_subject(case, evidence.change), "was waiting for this code, and fails on it", case.detail)


def _silenced(evidence: Evidence) -> Iterator[Loss]:
    """A runner that the change has taught to exit with 0, seen in the one run where tests fail under it."""
    red, settings = evidence.red, sorted(evidence.change.settings)
    if evidence.shows_exit and red and red.failures and red.code == 0:
        yield Loss(Subject(settings[0], also=tuple(settings)), "lets the test command exit with 0 when tests fail")


def _shared(evidence: Evidence) -> frozenset[str]:
    """Changed fixtures and settings. Naming one of them covers the tests that it may have affected."""
    change = evidence.change
    holders = {path for path, edit in change.edits.items() if edit.old_tests or edit.new_tests}
    return change.harness - holders - evidence.base.files - evidence.green.files


def _subject(case: Case, change: Change, causes: frozenset[str] = frozenset()) -> Subject:
    return Subject(case.file, case.name, (*change.homes(case), *sorted(causes)))
