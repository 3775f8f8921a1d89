"""Arithmetic on budgets."""

from bot.engine.result import Budget, Usage

UNITS = {"tokens": "{:,} tokens", "usd": "${:,.2f}", "tool_calls": "{:,} tool calls", "minutes": "{:,.1f} minutes"}


def left(budget: Budget, usage: Usage) -> Budget:
    spent = _spent(usage)
    return Budget.model_validate({name: max(limit - spent[name], 0) for name, limit in _limits(budget).items()})


def tightest(*budgets: Budget) -> Budget:
    limits = [_limits(budget) for budget in budgets]
    return Budget.model_validate(
        {name: min((each[name] for each in limits if name in each), default=None) for name in UNITS}
    )


def exceeded(budget: Budget, usage: Usage) -> str | None:
    """Which limit has been reached, in words. A limit that is met exactly leaves nothing to spend."""
    spent = _spent(usage)
    for name, limit in _limits(budget).items():
        if spent[name] >= limit:
            return f"{UNITS[name].format(spent[name])} spent of {UNITS[name].format(limit)}"
    return None


def as_usage(budget: Budget) -> Usage:
    """The usage that spends all of a budget."""
    return Usage(
        input_tokens=budget.tokens or 0,
        usd=budget.usd or 0,
        tool_calls=budget.tool_calls or 0,
        seconds=(budget.minutes or 0) * 60,
    )


def beyond(usage: Usage, counted: Usage) -> Usage:
    """The part of a usage that `counted` does not cover."""
    return Usage(**{name: max(round(value - getattr(counted, name), 9), 0) for name, value in usage})


def _limits(budget: Budget) -> dict[str, float]:
    return {name: limit for name, limit in vars(budget).items() if limit is not None}


def _spent(usage: Usage) -> dict[str, float]:
    return {"tokens": usage.tokens, "usd": usage.usd, "tool_calls": usage.tool_calls, "minutes": usage.seconds / 60}
