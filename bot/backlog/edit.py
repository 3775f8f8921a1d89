"""Changing a backlog file by splicing its text, so that every other byte stays as its author saved it."""

import codecs
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import JsonValue

from bot.backlog.read import entry_list, id_of
from bot.document.json_text import JsonText, Span
from bot.document.parse import parse_with_flaws

Fields = Mapping[str, JsonValue]


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


class _Style(NamedTuple):
    """How an object is laid out."""

    first: str  # between `{` and the first key
    colon: str
    between: str  # between two keys, the comma included
    last: str  # before `}`


def edit(
    data: bytes | None, path: str, *, update: Mapping[str, Fields] | None = None, append: Sequence[Fields] = ()
) -> bytes:
    """Sets fields of entries by id, and adds entries. An id that has left the file is passed over. Raises Invalid."""
    data = data or b""
    document = parse_with_flaws(data, path)
    at, items = entry_list(document)
    if document.value is None:
        return edit(b"[]\n", path, append=append) if append else data
    mark, encoding = _encoding(data)
    editor = _Editor(JsonText(data[len(mark) :].decode(encoding)), at)
    splices = [splice for index, fields in _changes(items, update or {}) for splice in editor.set(index, fields)]
    return mark + editor.spliced([*splices, *editor.append(append)]).encode(encoding, "backslashreplace")


def _encoding(data: bytes) -> tuple[bytes, str]:
    """The byte order mark, and the encoding of what follows it."""
    encoding: str = json.detect_encoding(data)
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(codecs.BOM_LE) else "-be"
    encoding = encoding.removesuffix("-sig")
    mark = "\ufeff".encode(encoding)
    return mark if data.startswith(mark) else b"", encoding


def _changes(items: list[Any], update: Mapping[str, Fields]) -> Iterator[tuple[int, Fields]]:
    left = dict(update)
    for index, item in enumerate(items):
        if left and (fields := left.pop(id_of(item) or "", None)):
            yield index, {key: value for key, value in fields.items() if key not in item or item[key] != value}


class _Editor:
    def __init__(self, source: JsonText, at: Sequence[str | int]) -> None:
        self.source, self.text = source, source.text
        self.opening = source.members(source.root)[at[0]].value_start if at else source.root
        self.items = list(source.members(self.opening).values())
        self.newline = "\r\n" if "\r\n" in self.text else "\n"
        indented = re.search(r"\n([ \t]+)", self.text)
        self.step = indented[1] if indented else "  "

    def set(self, index: int, fields: Fields) -> Iterator[_Splice]:
        item = self.items[index]
        members, style = self.source.members(item.start), self._style(item)
        for key, value in fields.items():
            if key in members:
                yield _Splice(members[key].value_start, members[key].end, self._value(value, style))
            else:
                end = item.end - 1 - len(style.last)
                yield _Splice(end, end, style.between + self._member(key, value, style))

    def append(self, entries: Sequence[Fields]) -> Iterator[_Splice]:
        if not entries:
            return
        margin = self.newline + self._indent_at(self.opening)
        gap = margin + self.step
        if self.items:
            gap = self._space_before(self.items[-1].start)
        style = self._style_of_last(gap)
        if len(self.items) == 1 and not gap:
            gap = " " if style.colon.endswith(" ") else ""
        texts = [self._object(entry, style) for entry in entries]
        if self.items:
            yield _Splice(self.items[-1].end, self.items[-1].end, "".join(f",{gap}{text}" for text in texts))
        else:
            closing = self.text.index("]", self.opening)
            yield _Splice(self.opening + 1, closing, ",".join(gap + text for text in texts) + margin)

    def spliced(self, splices: list[_Splice]) -> str:
        parts, done = [], 0
        for start, end, text in sorted(splices, key=lambda splice: splice.start):
            parts += [self.text[done:start], text]
            done = end
        return "".join([*parts, self.text[done:]])

    def _style_of_last(self, gap: str) -> _Style:
        for item in reversed(self.items):
            if self.text[item.start] == "{" and self.source.members(item.start):
                return self._style(item)
        return _Style(gap + self.step, ": ", f",{gap}{self.step}", gap)

    def _style(self, item: Span) -> _Style:
        members = sorted(self.source.members(item.start).values())
        first, colon = self._space_before(members[0].start), self.text[members[0].key_end : members[0].value_start]
        gap = self._space_before(members[-1].start) if len(members) > 1 else first or " " * colon.endswith(" ")
        return _Style(first, colon, f",{gap}", self.text[members[-1].end : item.end - 1])

    def _object(self, fields: Fields, style: _Style) -> str:
        members = style.between.join(self._member(key, value, style) for key, value in fields.items())
        return f"{{{style.first}{members}{style.last}}}"

    def _member(self, key: str, value: JsonValue, style: _Style) -> str:
        return json.dumps(key, ensure_ascii=False) + style.colon + self._value(value, style)

    def _value(self, value: JsonValue, style: _Style) -> str:
        if "\n" not in style.between:
            return json.dumps(value, ensure_ascii=False, separators=(style.between, style.colon))
        margin = self.newline + style.between.rpartition("\n")[2]
        return json.dumps(value, ensure_ascii=False, indent=self.step).replace("\n", margin)

    def _space_before(self, offset: int) -> str:
        """The white space that ends at an offset, without blank lines."""
        start = offset
        while self.text[start - 1] in " \t\r\n":
            start -= 1
        _, newline, indent = self.text[start:offset].rpartition("\n")
        return self.newline + indent if newline else indent

    def _indent_at(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line[: len(line) - len(line.lstrip())]
