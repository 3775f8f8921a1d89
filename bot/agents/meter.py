"""What has been spent against a budget. A step's meter feeds its run's, which feeds the day's."""

import threading

from bot.engine.budget import exceeded
from bot.engine.result import Budget, Usage
from bot.errors import StepError


class Meter:
    def __init__(self, budget: Budget, name: str, parent: "Meter | None" = None) -> None:
        """`name` is the budget's key under `budgets` in the config: `step`, `run` or `day`."""
        self.budget = budget
        self.name = name
        self.parent = parent
        self.usage = Usage()
        self._lock = threading.Lock()

    def add(self, usage: Usage) -> None:
        with self._lock:
            self.usage += usage
        if self.parent:
            self.parent.add(usage)

    def check(self, *, time_only: bool = False) -> None:
        """`time_only` is for work in flight: what it has already paid for is not thrown away."""
        budget = Budget(minutes=self.budget.minutes) if time_only else self.budget
        if reason := exceeded(budget, self.usage):
            raise StepError(
                "budget",
                f"The {self.name} budget is spent: {reason}. Raise budgets.{self.name} in .github/autodev.yml.",
            )
        if self.parent:
            self.parent.check(time_only=time_only)
