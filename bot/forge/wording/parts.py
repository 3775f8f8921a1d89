"""Pieces that several texts are made of."""

from bot.engine.result import Usage
from bot.forge.markup import code, fit

PART = 6_000  # so that no one part can crowd the proof out of a pull request


def section(heading: str, text: str) -> str:
    return f"### {heading}\n\n{fit(text, PART)}" if text else ""


def slash(words: str) -> str:
    """One of our own commands, to copy. `code` alone would defuse its slash, and the copy would do nothing."""
    return code(f"autodev {words}").replace("autodev", "/autodev", 1)


def spend(usage: Usage) -> str:
    return f"{usage.tokens:,} tokens" + (f" · ${usage.usd:.2f}" if usage.usd else "")
