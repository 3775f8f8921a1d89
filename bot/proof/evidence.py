"""What the rows of a proof are judged from, and what each of them concludes."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from bot.proof.change import Change
from bot.proof.model import Row
from bot.proof.results import Case, Choice, Observation
from bot.text import bullets, clip, tail


@dataclass(frozen=True)
class Evidence:
    change: Change
    base: Observation  # old code, old tests
    green: Observation  # new code, new tests
    red: Observation | None = None  # old code, new tests; None if that is the base itself
    kept: Observation | None = None  # new code, old tests; None if that would show nothing that `green` does not
    old_checks: Mapping[str, Observation] = field(default_factory=dict)  # new code, where the change edits a check
    red_choice: Choice = None  # the tests that `red` was asked to run
    kept_choice: Choice = None
    kept_singly: Mapping[str, Observation] | None = None  # new code and tests, but for one file; see `kept.py`
    by_anyone: bool = False  # the change answers no requirement, so it need not change the product at all

    @property
    def shows_exit(self) -> bool:
        """Whether `red` is run so that its exit code is the command's own."""
        return bool(self.change.settings) and self.base.ok


@dataclass(frozen=True)
class Finding:
    row: Row
    feedback: str = ""
    notices: tuple[str, ...] = ()


def described(case: Case) -> str:
    what = f"{case.id} could not be loaded" if case.outcome == "unloaded" else case.id
    return f"{what}: {' '.join(case.detail.split())}" if case.detail else what


def with_reasons(cases: Collection[Case], limit: int = 3) -> str:
    """The first few tests, each with its error or the reason why it was skipped."""
    shown = [f"{clip(case.id)} ({clip(' '.join(case.detail.split()), 120) or 'no reason given'})" for case in cases]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def listing(lines: Iterable[str]) -> str:
    """A list that stays short, however large the suite."""
    return bullets((clip(line, 500) for line in lines), 20)


def with_output(text: str, run: Observation) -> str:
    return f"{text}\n\nThe end of the output:\n{tail(run.output.strip())}" if run.output.strip() else text
