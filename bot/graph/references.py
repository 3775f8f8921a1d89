"""`$references`: values that a step takes from its run. A reference is a whole value, never a part of some text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import JsonValue

from bot.document.model import KeyPath

ROOTS = ("input", "nodes", "item", "index", "context")
NODE_FIELDS = ("output", "outcome", "summary")

_REFERENCE = re.compile(r"\$\w+(?:\.[\w@$-]+|\[[0-9]+\])*")


def segments(text: str) -> list[str]:
    """`$input.files[0]` is input, files, 0. Text of any other form has none."""
    return re.split(r"[.\[]", text[1:].replace("]", "")) if _REFERENCE.fullmatch(text) else []


def is_reference(text: str) -> bool:
    return bool(path := segments(text)) and path[0] in ROOTS


def resolve(value: JsonValue, scope: Mapping[str, Any]) -> JsonValue:
    """The value with each reference replaced. What a reference brings in is never resolved again."""
    if isinstance(value, dict):
        return {key: resolve(child, scope) for key, child in value.items()}
    if isinstance(value, list):
        return [resolve(child, scope) for child in value]
    if not isinstance(value, str) or not value.startswith("$"):
        return value
    if is_reference(value):
        return _plain(_follow(scope, segments(value)))
    return value[1:] if is_reference("$" + value.lstrip("$")) else value  # `$$input` is the text `$input`


def texts(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """Every string in a value that might hold a reference."""
    if isinstance(value, str) and "$" in value:
        yield path, value
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts(child, (*path, key))


def _follow(found: Any, path: Sequence[str]) -> Any:
    for key in path:
        if isinstance(found, Mapping):
            found = found.get(key)
        elif isinstance(found, list | tuple) and key.isdecimal() and len(key) < 10 and int(key) < len(found):
            found = found[int(key)]
        else:
            return None
    return found


def _plain(found: Any) -> JsonValue:
    if isinstance(found, Mapping):
        return {key: _plain(child) for key, child in found.items()}
    return [_plain(child) for child in found] if isinstance(found, list | tuple) else found
