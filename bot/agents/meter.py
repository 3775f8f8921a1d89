"""Prices tokens, and counts what is spent against a budget. A step's meter feeds its run's, which feeds the day's."""

import ipaddress
import threading
from collections.abc import Callable, Collection
from urllib.parse import urlsplit

from bot.agents.wire.protocol import Tokens
from bot.config.model import Lane, Price
from bot.engine.budget import exceeded
from bot.engine.result import Budget, Usage
from bot.errors import StepError

# For a model whose price nobody has given. It is high, so that dollar limits bind early rather than never.
ASSUMED_PRICE = Price(input=15, output=75, cached=1.5)
_CACHE_WRITE = 1.25  # times the price of input, at the providers that report writes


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

    def begin_call(self, call: object, estimate: Usage) -> None:
        """Notes a model call before it is sent, with what it costs if its reply is never read."""
        if self.parent:
            self.parent.begin_call(call, estimate)

    def end_call(self, call: object, usage: Usage) -> None:
        with self._lock:
            self.usage += usage
        if self.parent:
            self.parent.end_call(call, usage)

    def check(self, ignoring: Collection[str] = ()) -> None:
        """Raises StepError if a budget is spent. Work that is paid for already names the limits that it may pass."""
        budget = self.budget.model_copy(update=dict.fromkeys(ignoring))
        if reason := exceeded(budget, self.usage):
            raise StepError(
                "budget",
                f"The {self.name} budget is spent: {reason}. Raise budgets.{self.name} in .github/autodev.yml.",
            )
        if self.parent:
            self.parent.check(ignoring)


class LeaseMeter(Meter):
    """Counts a job's share of the day. It saves its total around each model call, so that a crash loses none."""

    def __init__(self, reserved: Budget, save: Callable[[Usage], None]) -> None:
        super().__init__(reserved, "day")
        self._save = save
        self._in_flight: dict[object, Usage] = {}

    def begin_call(self, call: object, estimate: Usage) -> None:
        with self._lock:
            self._in_flight[call] = estimate
            self._save(sum(self._in_flight.values(), self.usage))

    def end_call(self, call: object, usage: Usage) -> None:
        with self._lock:
            self._in_flight.pop(call, None)
            self.usage += usage
            self._save(sum(self._in_flight.values(), self.usage))


def priced(tokens: Tokens, lane: Lane, model: str = "") -> Usage:
    """What the tokens cost. `model` is the one that an agent CLI asked for, which need not be the lane's."""
    usd = None if lane.price else _listed(tokens, model or lane.model)
    if usd is None:
        price = lane.price or (None if _is_local(lane) else ASSUMED_PRICE)
        usd = _at_price(tokens, price) if price else 0
    return Usage(
        input_tokens=tokens.input, cached_tokens=tokens.cache_read, output_tokens=tokens.output, usd=usd, requests=1
    )


def price_is_assumed(lane: Lane) -> bool:
    return not lane.price and not _is_local(lane) and _listed(Tokens(1, 1), lane.model) is None


def _is_local(lane: Lane) -> bool:
    host = urlsplit(lane.base_url or "").hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback or host == "0.0.0.0"
    except ValueError:
        return host == "localhost"


def _at_price(tokens: Tokens, price: Price) -> float:
    cached = price.input if price.cached is None else price.cached
    fresh = tokens.input - tokens.cache_read + tokens.cache_write * (_CACHE_WRITE - 1)
    return (fresh * price.input + tokens.cache_read * cached + tokens.output * price.output) / 1e6


def _listed(tokens: Tokens, model: str) -> float | None:
    import genai_prices  # slow to load

    usage = genai_prices.Usage(
        input_tokens=max(tokens.input, tokens.cache_read + tokens.cache_write),
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    try:
        calculated = genai_prices.calc_price(usage, model.rpartition("/")[2])
    except (LookupError, ValueError):
        return None
    # A model that is listed with no price, as open ones are, still costs something wherever it is hosted.
    return float(calculated.total_price) or None
