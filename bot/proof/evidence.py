"""All that the judge is given. Nothing in it is an agent's word."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.proof.change import Change
from bot.proof.results import Observation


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
