"""YAML, built from the parser's events: scalars keep their author's meaning, and limits apply while reading."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NoReturn

import yaml

from bot.document.model import MAX_DEPTH, TOO_DEEP, Document, KeyPath, Place, repeated_key
from bot.errors import Invalid, Problem

MAX_VALUES = 1_000_000  # keys included
MAX_ALIASED = 250_000  # values that aliases may add, with 32 characters of text counting as one

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_NUMBER = re.compile(r"-?[0-9]{1,300}(\.[0-9]+)?(e[-+][0-9]+)?")
_QUOTE = "If it is text, put it in quotes."
_MERGE = "\ud800<<"  # stands for the merge key; no file can spell it


def plain_value(spelling: str) -> Any:
    """What an unquoted scalar means. It is a number only if nothing is lost by that: `1.10` and `010` stay text."""
    if spelling in _NULLS:
        return None
    if match := _NUMBER.fullmatch(spelling):
        number = float(spelling) if match.lastindex else int(spelling)
        return number if repr(number) == spelling else spelling
    return _BOOLEANS.get(spelling, spelling)


def read_yaml(data: bytes, name: str, as_text: bool, most: Mapping[str, int]) -> Document:
    builder = _Builder(name, as_text, most)
    value = builder.build(data)

    @cache
    def places() -> dict[KeyPath, Place]:
        locator = _Locator(name, as_text, most)
        locator.build(data)
        return locator.places

    def locate(path: KeyPath) -> Place:
        prefixes = (path[:length] for length in range(len(path), -1, -1))
        return next((places()[prefix] for prefix in prefixes if prefix in places()), (1, 1))

    return Document(name, value, locate, tuple(builder.flaws))


@dataclass(slots=True)
class _Open:
    """A mapping or list that is being filled."""

    value: Any
    path: KeyPath = ()
    anchor: str | None = None
    weight_before: int = 0
    most: int = MAX_VALUES
    height: int = 1
    key: str | None = None  # the key whose value comes next
    merged: Any = None  # the value of `<<`


def _place(event: Any) -> Place:
    return event.start_mark.line + 1, event.start_mark.column + 1


class _Builder:
    def __init__(self, name: str, as_text: bool, most: Mapping[str, int]) -> None:
        self.name, self.as_text, self.most = name, as_text, most
        self.stack = [_Open([])]  # the bottom one lists the file's documents
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # value, weight, height
        self.weight = self.aliased = 0
        self.flaws: list[tuple[KeyPath, Problem]] = []

    def build(self, data: bytes) -> Any:
        handlers = {
            yaml.ScalarEvent: self.scalar,
            yaml.AliasEvent: self.alias,
            yaml.MappingStartEvent: self.open,
            yaml.SequenceStartEvent: self.open,
            yaml.MappingEndEvent: self.close,
            yaml.SequenceEndEvent: self.close,
        }
        try:
            for event in iter(_LOADER(data).get_event, None):
                if handler := handlers.get(type(event)):
                    handler(event)
        except yaml.YAMLError as error:
            raise Invalid([_syntax_problem(error, data, self.name)]) from None
        return next(iter(self.stack[0].value), None)

    def scalar(self, event: Any) -> None:
        top, value = self.stack[-1], event.value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            self.refuse(event, f"YAML reads `{event.tag}` as a tag, and tags have no meaning here.", _QUOTE)
        weight = 1 + len(value) // 32
        if top.key is None and type(top.value) is dict:
            self.key(event, value)
        else:
            if event.implicit[0] and (not self.as_text or value in _NULLS):
                value = plain_value(value)
            self.begin(event)
            self.put(value)
        self.weight += weight
        if event.anchor:
            self.anchors[event.anchor] = value, weight, 0

    def key(self, event: Any, key: str) -> None:
        top = self.stack[-1]
        if key in top.value or (key == "<<" and top.merged is not None):
            self.flaws.append(((*top.path, key), repeated_key(self.name, key, _place(event))))
        top.key = _MERGE if key == "<<" and event.implicit[0] else key

    def alias(self, event: Any) -> None:
        if event.anchor not in self.anchors:
            self.refuse(event, f"No finished value has the anchor `&{event.anchor}`.", f"Define it first. {_QUOTE}")
        value, weight, height = self.anchors[event.anchor]
        self.weight += weight
        self.aliased += weight
        if self.aliased > MAX_ALIASED:
            self.refuse(event, f"Aliases expand to more than {MAX_ALIASED:,} values.", "Use fewer or smaller ones.")
        if len(self.stack) - 1 + height > MAX_DEPTH:
            self.refuse(event, *TOO_DEEP)
        self.begin(event)
        self.put(value, height)

    def open(self, event: Any) -> None:
        if len(self.stack) > MAX_DEPTH:
            self.refuse(event, *TOO_DEEP)
        self.begin(event)
        value: Any = {} if type(event) is yaml.MappingStartEvent else []
        most = self.most.get(self.stack[-1].key or "", MAX_VALUES)
        self.stack.append(_Open(value, self.next_path(), event.anchor, self.weight, most))
        self.weight += 1

    def close(self, event: Any) -> None:
        done = self.stack.pop()
        if done.merged is not None:
            self.merge(done, event)
        if done.anchor:
            self.anchors[done.anchor] = done.value, self.weight - done.weight_before, done.height
        self.put(done.value, done.height)

    def merge(self, done: _Open, event: Any) -> None:
        for source in done.merged if isinstance(done.merged, list) else [done.merged]:
            if not isinstance(source, dict):
                self.refuse(event, "`<<` takes a mapping or a list of mappings.", "Write it as `<<: *anchor`.")
            for key, value in source.items():
                done.value.setdefault(key, value)

    def begin(self, event: Any) -> None:
        """Checks that a value may start here."""
        top = self.stack[-1]
        if self.weight - self.aliased > MAX_VALUES:
            self.refuse(event, f"The file holds more than {MAX_VALUES:,} values.", "Split or shorten it.")
        if type(top.value) is dict:
            if top.key is None:
                self.refuse(event, "A key must be plain text.", "If this is a value that starts with `{`, quote it.")
        elif len(top.value) >= top.most:
            self.refuse(event, f"`{top.path[-1]}` lists more than {top.most:,} items.", "Split the file.")
        elif len(self.stack) == 1 and top.value and getattr(event, "value", None) != "":
            self.refuse(event, "The file holds a second YAML document.", "Remove the `---` line above.")

    def put(self, value: Any, height: int = 0) -> None:
        top = self.stack[-1]
        if height >= top.height:
            top.height = height + 1
        if top.key is None:
            if value is not None or len(self.stack) > 1:
                top.value.append(value)
        elif top.key is _MERGE:
            top.merged = value
        else:
            top.value[top.key] = value
        top.key = None

    def next_path(self) -> KeyPath:
        top = self.stack[-1]
        return (*top.path, len(top.value) if top.key is None else top.key) if len(self.stack) > 1 else ()

    def refuse(self, event: Any, message: str, fix: str) -> NoReturn:
        raise Invalid([Problem(self.name, message, fix, *_place(event))])


class _Locator(_Builder):
    """A second reading, made only when there is a problem to place."""

    def __init__(self, name: str, as_text: bool, most: Mapping[str, int]) -> None:
        super().__init__(name, as_text, most)
        self.places: dict[KeyPath, Place] = {}

    def key(self, event: Any, key: str) -> None:
        super().key(event, key)
        self.places[self.next_path()] = _place(event)

    def begin(self, event: Any) -> None:
        self.places.setdefault(self.next_path(), _place(event))


def _syntax_problem(error: yaml.YAMLError, data: bytes, name: str) -> Problem:
    if not isinstance(error, yaml.MarkedYAMLError) or not (mark := error.problem_mark):
        return Problem(name, "The file is not UTF-8 text, or holds a control character.", "Save it as plain UTF-8.")
    if "nesting depth" in str(error.problem):  # the scanner looks ahead, and may meet its own limit before ours
        return Problem(name, *TOO_DEEP, mark.line + 1, mark.column + 1)
    opened = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    fix = _syntax_fix(b"\n".join(data.splitlines()[max(mark.line - 1, 0) : mark.line + 1]))
    return Problem(name, f"This is not valid YAML: {error.problem}{opened}.", fix, mark.line + 1, mark.column + 1)


def _syntax_fix(lines: bytes) -> str:
    """Names the causes that are hard to see, judging by the line at fault and the one above it."""
    if b"```" in lines:
        return "Remove the Markdown code fence."
    if "\u00a0".encode() in lines:
        return "Replace the no-break space on this line or the one above with a plain space."
    if re.search(rb"(?m)^ *\t", lines):
        return "Indent with spaces, not tabs."
    return "Check indents, brackets and quotes, and quote text that holds `: ` or starts with a symbol."
