"""Reading YAML. PyYAML composes the nodes; this module limits their size and decides what scalars mean."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, NoReturn

import yaml
from yaml.composer import Composer
from yaml.resolver import BaseResolver

from bot.document.model import MAX_DEPTH, TOO_DEEP, Document, KeyPath, Place, repeated_key
from bot.errors import Invalid, Problem

MAX_VALUES = 1_000_000  # keys included
MAX_ALIASED = 250_000  # values that aliases may add, with 32 characters of text counting as one

_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_NUMBER = re.compile(r"-?[0-9]{1,300}(\.[0-9]+)?(e[-+][0-9]+)?")
_QUOTE = "If it is text, put it in quotes."
_UNQUOTED = "unquoted"  # the tag that we give to a scalar with no quotes


def plain_value(spelling: str) -> Any:
    """What an unquoted scalar means. It is a number only if nothing is lost by that: `1.10` and `010` stay text."""
    if spelling in _NULLS:
        return None
    if match := _NUMBER.fullmatch(spelling):
        number = float(spelling) if match.lastindex else int(spelling)
        return number if repr(number) == spelling else spelling
    return _BOOLEANS.get(spelling, spelling)


def read_yaml(data: bytes, name: str, as_text: bool, max_items: Mapping[str, int]) -> Document:
    reader = _Reader(data, name, as_text, max_items)
    try:
        root = reader.root()
    except yaml.YAMLError as error:
        raise Invalid([_syntax_problem(error, data, name)]) from None
    value = reader.value(root, ()) if root else None
    return Document(name, value, partial(_locate, root, {}), tuple(reader.flaws))


class _Reader(Composer, BaseResolver):
    """PyYAML's composer in Python, over its parser in C. The composer in C cannot be stopped at a limit."""

    def __init__(self, data: bytes, name: str, as_text: bool, max_items: Mapping[str, int]) -> None:
        Composer.__init__(self)
        BaseResolver.__init__(self)
        parser = _PARSER(data)
        self.check_event, self.peek_event, self.get_event = parser.check_event, parser.peek_event, parser.get_event
        self.name, self.as_text, self.max_items = name, as_text, max_items
        self.keys: list[str] = []  # the key of each node that is being composed
        self.count = self.aliased = 0
        self.converted: set[yaml.Node] = set()
        self.flaws: list[tuple[KeyPath, Problem]] = []

    def root(self) -> yaml.Node | None:
        documents = (node for node in iter(self.get_node, None) if node.value != "")
        root = next(documents, None) if self.check_node() else None
        if second := next(documents, None):
            self.refuse(second, "The file holds a second YAML document.", "Remove the `---` line above.")
        return root

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return _UNQUOTED if kind is yaml.ScalarNode and implicit[0] else ""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        self.count += 1
        if self.count > MAX_VALUES:
            self.refuse(event, f"The file holds more than {MAX_VALUES:,} values.", "Split or shorten it.")
        if len(self.keys) > MAX_DEPTH:
            self.refuse(event, *TOO_DEEP)
        if type(index) is int and index >= self.max_items.get(self.keys[-1], MAX_VALUES):
            self.refuse(event, f"`{self.keys[-1]}` lists more than {index:,} items.", "Split the file.")
        if type(event) is yaml.AliasEvent:
            if event.anchor not in self.anchors or not self.anchors[event.anchor].end_mark:
                self.refuse(event, f"No finished value has the anchor `&{event.anchor}`.", f"Define it first. {_QUOTE}")
        else:
            self.anchors.pop(event.anchor, None)  # YAML lets an anchor be defined again, and PyYAML does not
        if type(event) is yaml.ScalarEvent and event.tag not in (None, "tag:yaml.org,2002:str"):
            self.refuse(event, f"YAML reads `{event.tag}` as a tag, and tags have no meaning here.", _QUOTE)
        self.keys.append(index.value if type(index) is yaml.ScalarNode else "")
        node = super().compose_node(parent, index)
        self.keys.pop()
        return node

    def value(self, node: yaml.Node, path: KeyPath) -> Any:
        if node in self.converted:
            self.aliased += 1 + len(node.value) // 32
            if self.aliased > MAX_ALIASED:
                self.refuse(node, f"Aliases expand to more than {MAX_ALIASED:,} values.", "Use fewer or smaller ones.")
        self.converted.add(node)
        if isinstance(node, yaml.ScalarNode):
            keeps_text = node.tag != _UNQUOTED or (self.as_text and node.value not in _NULLS)
            return node.value if keeps_text else plain_value(node.value)
        if len(path) >= MAX_DEPTH:
            self.refuse(node, *TOO_DEEP)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*path, index)) for index, item in enumerate(node.value)]
        return self.mapping(node, path)

    def mapping(self, node: yaml.Node, path: KeyPath) -> dict[str, Any]:
        found: dict[str, Any] = {}
        merged = None
        for key, child in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self.refuse(key, "A key must be plain text.", "If this is a value that starts with `{`, quote it.")
            inner = (*path, key.value)
            if key.value in found or (key.value == "<<" and merged is not None):
                self.flaws.append((inner, repeated_key(self.name, key.value, _place(key))))
            if key.value == "<<" and key.tag == _UNQUOTED:
                merged = self.value(child, inner)
            else:
                found[key.value] = self.value(child, inner)
        for source in merged if isinstance(merged, list) else [merged or {}]:
            if not isinstance(source, dict):
                self.refuse(node, "`<<` takes a mapping or a list of mappings.", "Write it as `<<: *anchor`.")
            found |= {key: value for key, value in source.items() if key not in found}
        return found

    def refuse(self, where: Any, message: str, fix: str) -> NoReturn:
        raise Invalid([Problem(self.name, message, fix, *_place(where))])


def _place(where: Any) -> Place:
    return where.start_mark.line + 1, where.start_mark.column + 1


def _locate(node: yaml.Node | None, indexes: dict[yaml.Node, dict[Any, Any]], path: KeyPath) -> Place:
    place = _place(node) if node else (1, 1)
    for key in path:
        if isinstance(node, yaml.MappingNode) and node not in indexes:
            indexes[node] = {name.value: (name, child) for name, child in node.value}
        elif isinstance(node, yaml.SequenceNode) and node not in indexes:
            indexes[node] = {index: (item, item) for index, item in enumerate(node.value)}
        if node not in indexes or key not in indexes[node]:
            break
        start, node = indexes[node][key]
        place = _place(start)
    return place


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
