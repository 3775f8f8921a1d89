"""What tokens cost."""

from bot.agents.wire.format import Tokens
from bot.config.model import Lane
from bot.engine.result import Usage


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
