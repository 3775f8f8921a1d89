"""Counts, lists and length limits for text that people and models read."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import TypeVar

Key = TypeVar("Key")
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78M])")


def plural(number: int, noun: str) -> str:
    """A number with its noun, as in "1 test" or "1,200 tests"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Collection[str], limit: int = 3) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(map(clip, islice(names, limit)))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def bullets(lines: Iterable[str], limit: int | None = None) -> str:
    """A Markdown list of the lines that are not empty. Those past `limit` are only counted."""
    items = [f"- {line}" for line in lines if line]
    if limit is not None and len(items) > limit:
        items[limit:] = [f"- and {len(items) - limit:,} more"]
    return "\n".join(items)


def paragraphs(*parts: str | None) -> str:
    """Joins the parts that are not empty, with a blank line between them."""
    return "\n\n".join(filter(None, parts))


def section(heading: str, *parts: str | None) -> str:
    """A heading, such as `## Tests`, over its paragraphs. Nothing if they are all empty."""
    return paragraphs(heading, *parts) if any(parts) else ""


def clip(text: str, limit: int = 160) -> str:
    """The start of the text."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def tail(text: str, limit: int = 4000) -> str:
    """The end of the text."""
    return text if len(text) <= limit else "…" + text[1 - limit :]


def clip_middle(text: str, limit: int) -> str:
    """The start and the end of the text, which is where a log says what ran and how it went."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters left out ...]\n{text[len(text) - half :]}"


def without_terminal_codes(text: str) -> str:
    """A command's output without colours and cursor moves, and with only the last state of each progress line."""
    text = _TERMINAL_CODE.sub("", text)
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def fair_share(sizes: Collection[int], room: int) -> int:
    """The length to cut the longest texts to, so that all of them fit in `room` and the short ones stay whole."""
    for index, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - index)):
            return share
        room -= size
    return max(sizes, default=0)


def fit_together(texts: Mapping[Key, str], total: int) -> dict[Key, str]:
    """Fits the texts in `total` characters by clipping the longest, so that none crowds out a short one."""
    share = fair_share([len(text) for text in texts.values()], total)
    return {name: clip_middle(text, share) for name, text in texts.items()}
