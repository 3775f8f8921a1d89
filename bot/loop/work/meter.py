"""Counts what a lease has cost."""

from collections.abc import Callable

from bot.agents.meter import Meter
from bot.engine.result import Budget, Usage


class LeaseMeter(Meter):
    """Counts a job's share of the day. It saves its total after each model call, so that a crash loses none."""

    def __init__(self, reserved: Budget, save: Callable[[Usage], None]) -> None:
        super().__init__(reserved, "day")
        self._save = save

    @property
    def total(self) -> Usage:
        return self.usage

    def add(self, usage: Usage) -> None:
        super().add(usage)
        if usage.tokens:
            with self._lock:
                self._save(self.total)
