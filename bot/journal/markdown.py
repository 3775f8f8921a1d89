"""The pieces of a Markdown page. Agents read the ledger back, so text is escaped or fenced, and never altered."""

import re
from collections.abc import Iterable, Sequence

from bot.text import paragraphs

CELL_LIMIT = 160

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ACTIVE = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.|^[-+]|(?<=\d)[.)](?= )")


def inline(text: str, limit: int | None = CELL_LIMIT) -> str:
    """One line, for a table cell, a heading or a list item."""
    if text.isalnum() and len(text) <= (limit or CELL_LIMIT):  # as most are
        return text
    line = " ".join(_CONTROL.sub(" ", text).split())
    return _ACTIVE.sub(r"\\\g<0>", line if limit is None or len(line) <= limit else f"{line[:limit]}…")


def quoted(text: str, language: str = "text") -> str:
    """A block that nothing in the text can close."""
    return fenced(_CONTROL.sub("", text).rstrip(), language) if text.strip() else ""


def fenced(text: str, language: str) -> str:
    """The text exactly as it is, for a reader that acts on none of it."""
    fence = ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def ticks(text: str, least: int) -> str:
    """More backticks in a row than the text has."""
    return "`" * (max(least, 1 + max(map(len, re.findall("`+", text)))) if "`" in text else least)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"| {' | '.join(header)} |", "| --- " * len(header) + "|", *body]) if body else ""


def page(title: str, *parts: str) -> str:
    return paragraphs(f"# {title}", *parts) + "\n"
