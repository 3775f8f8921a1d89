"""Prices tokens, and counts what is spent against a budget. A step's meter feeds its run's, which feeds the day's."""

import threading

from bot.agents.wire.protocol import Tokens
from bot.config.model import Lane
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


def priced(tokens: Tokens, lane: Lane, model: str = "") -> Usage:
    """`model` is the one that an agent CLI asked for, which need not be the lane's."""
    if price := lane.price:
        cached = price.input if price.cached is None else price.cached
        fresh = tokens.input - tokens.cache_read
        usd = (fresh * price.input + tokens.cache_read * cached + tokens.output * price.output) / 1e6
    else:
        usd = (model and _listed(tokens, model)) or _listed(tokens, lane.model)
    return Usage(input_tokens=tokens.input, cached_tokens=tokens.cache_read, output_tokens=tokens.output, usd=usd)


def _listed(tokens: Tokens, model: str) -> float:
    import genai_prices  # slow to load

    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    try:
        return float(genai_prices.calc_price(usage, model.rpartition("/")[2]).total_price)
    except (LookupError, ValueError):  # an unknown model, or counts that do not add up
        return 0
