"""What the rows of a proof are judged from, and what each of them concludes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from bot.proof.change import Change
from bot.proof.model import Row
from bot.proof.results import Case, Observation
from bot.text import bullets, clip, tail


@dataclass(frozen=True)
class Evidence:
    change: Change
    base: Observation  # old code, old tests
    green: Observation  # new code, new tests
    red: Observation | None = None  # old code, new tests; None if that is the base itself
    kept: Observation | None = None  # new code, old tests; None if that would show nothing that `green` does not
    old_checks: Mapping[str, Observation] = field(default_factory=dict)  # new code, where the change edits a check
    only: frozenset[str] | None = None  # the files that `red` and `kept` were asked to run; None for all

    @property
    def shows_exit(self) -> bool:
        """Whether `red` is run so that its exit code is the command's own."""
        return bool(self.change.settings) and self.base.ok

    def crossed(self, run: Observation | None, file: str) -> Observation | None:
        """`run`, if it speaks for this file."""
        return run if self.only is None or file in self.only else None


@dataclass(frozen=True)
class Finding:
    row: Row
    feedback: str = ""
    notices: tuple[str, ...] = ()


def described(case: Case) -> str:
    what = f"{case.id} could not be loaded" if case.outcome == "unloaded" else case.id
    return f"{what}: {' '.join(case.detail.split())}" if case.detail else what


def listing(lines: Iterable[str]) -> str:
    """A list that stays short, however large the suite."""
    return bullets((clip(line, 500) for line in lines), 20)


def with_output(text: str, run: Observation) -> str:
    return f"{text}\n\nThe end of the output:\n{tail(run.output.strip())}" if run.output.strip() else text
