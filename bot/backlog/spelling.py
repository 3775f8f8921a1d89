"""Entries as people type them."""

from typing import Any

from bot.backlog.entry import Entry, derived_id
from bot.document.shape import listed, spelled

KEYS = {field.alias or name for name, field in Entry.model_fields.items()} | Entry.model_fields.keys()

_STATUSES = {"canceled": "cancelled", "pending": "queued", "todo": "queued", "completed": "done"}


def id_of(given: Any) -> str | None:
    """The id that an entry gives or implies, however wrong the rest of it is."""
    if not isinstance(given, dict):
        return None
    name = given.get("id")
    if type(name) is int:
        return str(name)
    if isinstance(name, str) and name.strip():
        return name.strip()
    title = spelled(given.get("title"))
    return derived_id(title) if _is_blank(name) and isinstance(title, str) and title.strip() else None


def tidied(given: dict[str, Any]) -> dict[str, Any]:
    """Empty fields are absent, one value is a list of one, a number is its text, and case does not matter."""
    fields = {key: value for key, value in given.items() if key not in KEYS or not _is_blank(value)}
    for key in fields.keys() & {"acceptance", "tags", "needs"}:
        if isinstance(items := listed(fields[key]), list):
            fields[key] = [spelled(item) for item in items if not _is_blank(item)]
    for key in fields.keys() & {"title", "body", "risk"}:
        fields[key] = spelled(fields[key])
    for key in fields.keys() & {"status", "source"}:
        if isinstance(fields[key], str):
            word = "_".join(fields[key].lower().replace("-", " ").split())
            fields[key] = _STATUSES.get(word, word) if key == "status" else word
    if isinstance(lines := fields.get("body"), list) and all(isinstance(line, str) for line in lines):
        fields["body"] = "\n".join(lines)
    return fields


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
