"""Keeps what a proof says short, however large the suite."""

from collections.abc import Collection
from itertools import islice


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def clip(text: str, limit: int = 160) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def tail(text: str, limit: int = 4000) -> str:
    return text if len(text) <= limit else "…" + text[1 - limit :]


def some(names: Collection[str], limit: int = 3) -> str:
    shown = ", ".join(map(clip, islice(names, limit)))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def bullets(lines: Collection[str], limit: int = 20) -> str:
    shown = [f"- {clip(line, 500)}" for line in islice(lines, limit)]
    return "\n".join(shown if len(lines) <= limit else [*shown, f"- and {len(lines) - limit:,} more"])


def printable(text: str) -> str:
    """Names that are not UTF-8 hold surrogates, which no journal or comment can carry."""
    return text.encode(errors="replace").decode()
