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

    def check(self) -> None:
        if reason := exceeded(self.budget, self.usage):
            raise StepError(
                "budget",
                f"The {self.name} budget is spent: {reason}. Raise budgets.{self.name} in .github/autodev.yml.",
            )
        if self.parent:
            self.parent.check()
