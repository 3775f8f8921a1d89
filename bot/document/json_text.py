"""Reading JSON. The standard library parses it; this module finds the offsets of values, for problems and edits."""

import json
import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from bot.document.model import MAX_DEPTH, TOO_DEEP, Document, KeyPath, Place, repeated_key
from bot.errors import Invalid, Problem

_BETWEEN = re.compile(r"[ \t\r\n,:]*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_skip = json.JSONDecoder().raw_decode


class Span(NamedTuple):
    """Offsets of an item, or of a key with its value."""

    start: int
    key_end: int
    value_start: int
    end: int


class JsonText:
    """Valid JSON text. Only the containers that are asked about get scanned."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.root = self._next(0)
        self._members: dict[int, dict[str | int, Span]] = {}

    def members(self, opening: int) -> dict[str | int, Span]:
        """The keys or items of the container that opens at an offset."""
        if opening not in self._members:
            self._members[opening] = dict(self._scan(opening))
        return self._members[opening]

    def locate(self, path: KeyPath) -> Place:
        offset = opening = self.root
        for key in path:
            if not self.text.startswith(("{", "["), opening) or not (span := self.members(opening).get(key)):
                break
            offset, opening = span.start, span.value_start
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self.text))]

    def _scan(self, opening: int) -> Iterator[tuple[str | int, Span]]:
        index, start = 0, self._next(opening + 1)
        while self.text[start] not in "]}":
            key, key_end = _skip(self.text, start) if self.text[opening] == "{" else (index, start)
            value_start = self._next(key_end)
            end = _skip(self.text, value_start)[1]
            yield key, Span(start, key_end, value_start, end)
            index, start = index + 1, self._next(end)

    def _next(self, offset: int) -> int:
        match = _BETWEEN.match(self.text, offset)
        return match.end() if match else offset


class _Repeats(dict[str, Any]):
    """An object that gave some keys twice."""

    repeated: list[str]


class _Hooks:
    """Notices flaws while the C parser runs, so that a clean file is never searched for them."""

    suspect = False

    def mapping(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) == len(pairs):
            return found
        self.suspect = True
        marked = _Repeats(found)
        marked.repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        return marked

    def number(self, spelling: str) -> float:
        value = float(spelling)
        self.suspect |= not math.isfinite(value)
        return value


def read_json(data: bytes, name: str) -> Document:
    source, hooks = JsonText(_decode(data, name)), _Hooks()
    value = _load(source.text, name, hooks) if source.text.strip() else None
    if _too_deep(value):
        raise Invalid([Problem(name, *TOO_DEEP)])
    suspect = hooks.suspect or _SURROGATE_ESCAPE.search(source.text)
    return Document(name, value, source.locate, tuple(_flaws(value, (), source, name)) if suspect else ())


def _decode(data: bytes, name: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Invalid([Problem(name, "The file is not UTF-8 text.", "Save it as UTF-8.", line)]) from None


def _load(text: str, name: str, hooks: _Hooks) -> Any:
    try:
        return json.loads(text, object_pairs_hook=hooks.mapping, parse_float=hooks.number, parse_constant=hooks.number)
    except json.JSONDecodeError as error:
        message = f"This is not valid JSON: {error.msg.removesuffix(' at').lower()}."
        problem = Problem(name, message, _syntax_fix(error), error.lineno, error.colno)
    except RecursionError:
        problem = Problem(name, *TOO_DEEP)
    except ValueError:
        problem = Problem(name, "A number has too many digits.", "Put it in quotes.")
    raise Invalid([problem])


def _syntax_fix(error: json.JSONDecodeError) -> str:
    before, here = error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos : error.pos + 1]
    if not here:
        return "The file ends too early: close every bracket."
    if (before == "," and here in "]}") or "trailing comma" in error.msg:
        return "Remove the comma after the last item."
    if here in "/#":
        return "Remove the comment: JSON has none."
    if here == "`":
        return "Remove the Markdown code fence."
    if here == "\u00a0":
        return "Replace the no-break space with a plain one."
    if here in "<=":
        return "Is a merge conflict left in the file?"
    if "control character" in error.msg:
        return "Close the quote, or write a line break as \\n."
    if "escape" in error.msg:
        return "Write a backslash as \\\\."
    if "delimiter" in error.msg:
        return 'Add it, and write a quote inside text as \\".'
    if "Extra data" in error.msg:
        return "The file holds one value: put several in a list."
    return 'Keys and text go in straight double quotes (").'


def _too_deep(value: Any) -> bool:
    level: list[Any] = [value] if isinstance(value, dict | list) else []
    containers = {dict, list, _Repeats}
    for _ in range(MAX_DEPTH):
        level = [x for each in level for x in (each if type(each) is list else each.values()) if type(x) in containers]
    return bool(level)


def _flaws(value: Any, path: KeyPath, source: JsonText, name: str) -> Iterator[tuple[KeyPath, Problem]]:
    if isinstance(value, _Repeats):
        yield from (((*path, key), repeated_key(name, key, source.locate((*path, key)))) for key in value.repeated)
    if isinstance(value, float) and not math.isfinite(value):
        yield path, Problem(name, "JSON has no such number.", "Write a finite one.", *source.locate(path))
    if any(isinstance(text, str) and _SURROGATE.search(text) for text in (value, *path[-1:])):
        yield path, Problem(name, "A \\u escape is half of a character.", "Remove it.", *source.locate(path))
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flaws(child, (*path, key), source, name)
