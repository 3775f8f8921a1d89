"""Kept: what passed on the base still runs and passes, in the base's version."""

import re
from collections import Counter
from collections.abc import Sequence

from bot.proof.declarations import FORMS
from bot.proof.evidence import Evidence
from bot.proof.finding import Finding
from bot.proof.loss import Loss
from bot.proof.losses import losses
from bot.proof.model import Declaration, Row, Verdict
from bot.proof.wording import bullets, clip, count, some

SHOWN = 10


def kept(evidence: Evidence, declarations: Sequence[Declaration]) -> tuple[Finding, list[Declaration]]:
    """The finding, and the declarations with what each of them covered."""
    lost = losses(evidence)
    covered = [[loss for loss in lost if one.test and loss.subject.is_named_by(one.test)] for one in declarations]
    excused = {loss for group in covered for loss in group}
    declared = [_with_cover(one, group) for one, group in zip(declarations, covered, strict=True)]
    notices: tuple[str, ...] = (*_broad(declared), *_reworded(evidence))
    if evidence.kept and evidence.kept.flaky:
        notices += (f"Flaky in the base's version, passed when run again: {some(evidence.kept.flaky, SHOWN)}.",)
    if unexcused := [loss for loss in lost if loss not in excused]:
        return Finding(_row("undeclared", _summary(unexcused)), _reminder(unexcused, declared), notices), declared
    return Finding(_row("declared", _summary(lost)) if lost else _intact(evidence), notices=notices), declared


def _with_cover(declaration: Declaration, covered: Sequence[Loss]) -> Declaration:
    covers = tuple(f"{clip(str(loss.subject))}: {loss.how}" for loss in covered[:SHOWN])
    return declaration.model_copy(update={"covers": covers, "covered": len(covered)})


def _broad(declarations: Sequence[Declaration]) -> list[str]:
    broad = [f"{clip(one.test, 100)} ({one.covered:,})" for one in declarations if one.covered > 1]
    return [f"One declaration excuses several tests: {some(broad, SHOWN)}."] if broad else []


def _reworded(evidence: Evidence) -> list[str]:
    """Kept runs the old assertions once more. After the merge, only the new ones guard the code."""
    thinner, rewritten = [], []
    for case, (before, after) in evidence.change.surviving.items():
        if 0 < len(after) < len(before):
            thinner.append(case.id)
        elif after and not _gist(before) <= _gist(after):
            rewritten.append(case.id)
    kinds = ("Fewer assertions than before", thinner), ("Assertions rewritten", rewritten)
    return [f"{what}: {some(tests, SHOWN)}." for what, tests in kinds if tests]


def _gist(lines: Sequence[str]) -> set[str]:
    return {re.sub(r"""[\s'";]""", "", line) for line in lines}


def _intact(evidence: Evidence) -> Row:
    base = evidence.base
    if base.passes:
        return _row(
            "passed", f"The base's {count(len(base.passes), 'passing test')} still passed, as the base has them."
        )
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
    parts = ["Kept: the base's tests must still run and pass, as the base has them.", bullets(lines)]
    if len(unexcused) > SHOWN:
        files = Counter(loss.subject.file for loss in unexcused)
        parts.append(f"By file: {some([f'{file} ({number})' for file, number in files.items()], 50)}.")
    if idle := [one.test for one in declarations if one.test and not one.covered]:
        parts.append(f"These declared names match none of them: {some(idle, SHOWN)}.")
    parts.append(
        "If that is a mistake, restore the test and fix your code. If the requirement calls for it, add one of these "
        f"to output.declares for each test, or for each file whose tests share a reason:\n{FORMS[1]}"
    )
    return "\n".join(parts)


def _row(verdict: Verdict, detail: str) -> Row:
    return Row(name="Kept", verdict=verdict, detail=detail)
