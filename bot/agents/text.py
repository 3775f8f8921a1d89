"""Keeping text bounded, and keeping it data."""

import hashlib
from collections.abc import Mapping
from html import escape


def clip(text: str, limit: int) -> str:
    """The start and the end, where a log says what ran and how it went."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters left out ...]\n{text[len(text) - half :]}"


def share(texts: Mapping[str, str], limit: int) -> dict[str, str]:
    """Fit all the texts in one limit by clipping the longest, so that a long one cannot crowd out a short one."""
    fitted = {}
    for done, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        allowance = limit // (len(texts) - done)
        fitted[name] = clip(texts[name], allowance)
        limit -= min(allowance, len(texts[name]))
    return {name: fitted[name] for name in texts}


def fence(name: str, text: str) -> str:
    """The id is the text's own hash, so the text cannot hold its closing tag."""
    mark = hashlib.sha256(ascii(text).encode()).hexdigest()[:12]
    return f'<data id="{mark}" name="{escape(name)}">\n{text}\n</data id="{mark}">'
