"""Edits a YAML file in place, so that only the lines of the values that changed are written anew.

ruamel.yaml makes the edit, and keeps anchors, quotes, styles and the comments at the ends of lines. It does not keep
spacing, and it ties a comment to the entry above and not to the one below. So the file is cut into entries, one for
each key and list item, and every entry that did not change is taken from the original text with its comments.
"""

import copy
import io
import json
import warnings
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.anchor import Anchor
from ruamel.yaml.emitter import RoundTripEmitter
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from bot.document.model import KeyPath
from bot.document.parse import parse
from bot.document.yaml_entries import Layout, comments, keep_inner_comments, keep_section_comments, merge
from bot.document.yaml_write import to_yaml
from bot.errors import AutodevError, Invalid


def edit_yaml(text: str, wanted: Any) -> str:
    """Returns the text, changed as little as it takes for it to hold `wanted`."""
    old = parse(text.encode(), "old.yaml").value
    if repr(old) == repr(wanted):
        return text
    if not old:
        return "".join(line for line in text.splitlines(True) if line.startswith("#")) + to_yaml(wanted)
    mark, newline = "\ufeff" * text.startswith("\ufeff"), "\r\n" if "\r\n" in text else "\n"
    plain = text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n") + "\n"
    for edited in _edits(plain, old, wanted):
        if _holds(edited, wanted):
            return mark + edited.replace("\n", newline)
    raise AutodevError("This change cannot be written into the file without harming the rest. Make it by hand.")


def _edits(text: str, old: Any, wanted: Any) -> Iterator[str]:
    """Yields the edit in the file's own indentation and then, in case that cannot hold it, in the usual one."""
    original = Layout(text)
    editor = _Editor(spaced=2 * text.count("{ ") >= text.count("{") - text.count("{}"))
    try:
        root = editor.load("".join(line for entry in original.entries for line in entry.lines))
    except YAMLError as error:
        raise AutodevError(f"This file cannot be edited in place. Make the change by hand. {error}") from error
    paths = list(editor.paths(root))
    before = Layout(editor.dump(root)).by_path(paths)
    root = editor.update(root, old, wanted)
    after = Layout(editor.dump(root)).by_path(list(editor.paths(root)))
    entries = original.by_path(paths)
    keep_section_comments(entries, after, original.tail)
    changed = {path: entry for path, entry in after.items() if path not in before or entry.lines != before[path].lines}
    keep_inner_comments(entries, changed, original.head)
    yield "".join([*original.head, *merge(entries, before, after), *original.tail])
    lines = []
    for path, entry in after.items():
        lines += [*comments(entries[path].above if path in entries else []), *entry.lines]
    yield "".join([*original.head, *lines, *comments(original.tail)])


def _holds(text: str, wanted: Any) -> bool:
    try:
        return json.dumps(parse(text.encode(), "new.yaml").value, sort_keys=True) == json.dumps(wanted, sort_keys=True)
    except Invalid:
        return False


class _Editor:
    """Changes ruamel.yaml's tree of nodes. It builds new nodes, since an alias may share the old ones."""

    def __init__(self, spaced: bool) -> None:
        self._spaced = spaced  # whether the file writes `{ a: b }`
        self._origins: dict[Node, list[int]] = {}  # for each edited list, its items' old indexes; new ones are negative
        self._edited: dict[tuple[Node, str], Node] = {}

    def load(self, text: str) -> Any:
        with warnings.catch_warnings(action="ignore"):  # of an anchor that is defined twice, which YAML allows
            root = YAML().compose(text)
        for node in _nodes(root):
            if getattr(node, "style", None) == ">":  # ruamel.yaml marks where it was folded, and fails on some marks
                node.value = node.value.replace("\a", "")
        return root

    def dump(self, root: Node) -> str:
        _name_anchors(root)
        writer, stream = YAML(), io.StringIO()
        writer.indent(mapping=2, sequence=4, offset=2)
        writer.width = 10**6
        if self._spaced:
            writer.Emitter = _SpacedEmitter
        writer.serialize(root, stream)
        return stream.getvalue()

    def update(self, node: Node, old: Any, new: Any) -> Any:
        if node.anchor and repr(old) == repr(new):
            return node
        if node.anchor and (node, repr(new)) in self._edited:  # the same edit in each place keeps the alias
            return self._edited[node, repr(new)]
        edited: Any = copy.copy(node)
        if isinstance(node, MappingNode) and isinstance(new, dict) and old and new:
            edited.value = self._pairs(node, old, new)
        elif isinstance(node, SequenceNode) and isinstance(new, list) and old and new:
            self._origins[edited] = origins = _match(old, new)
            edited.value = [
                self.update(node.value[origin], old[origin], item) if origin >= 0 else self._new(item)
                for origin, item in zip(origins, new, strict=True)
            ]
        elif repr(old) != repr(new):
            edited = self._new(new)
            edited.anchor, edited.comment = node.anchor, node.comment
        several_lines = "\\n" in repr(new) or (node.start_mark.line != node.end_mark.line and edited.tag == node.tag)
        if getattr(edited, "flow_style", False) and several_lines and new and repr(old) != repr(new):
            edited.flow_style = False  # between brackets it would be written as one long line
        if node.anchor:
            self._edited[node, repr(new)] = edited
        return edited

    def _pairs(self, node: MappingNode, old: dict[str, Any], new: dict[str, Any]) -> list[tuple[Node, Node]]:
        merges = [(key, value) for key, value in node.value if _is_merge(key)]
        own = {key.value: (key, value) for key, value in node.value if not _is_merge(key)}
        inherited = {name for _, value in merges for name in _keys(value)}
        if not inherited <= new.keys():  # a key cannot be taken out of `<<`, so the others are written out
            merges, inherited = [], set()
        pairs = []
        for name, value in new.items():
            if name in own:
                key, child = own[name]
                pairs.append((copy.copy(key), self.update(child, old[name], value)))
            elif name not in inherited or repr(old[name]) != repr(value):
                pairs += self._new({name: value}).value
        for key, value in merges:
            pairs.insert(node.value.index((key, value)), (copy.copy(key), value))
        return pairs

    def _new(self, value: Any) -> Any:
        return self.load(to_yaml(value))

    def paths(self, node: Node, path: KeyPath = (), seen: set[Node] | None = None) -> Iterator[KeyPath]:
        """Yields the path, in the original file, of each key and item outside brackets and aliases, in order."""
        seen = set() if seen is None else seen
        if node in seen or isinstance(node, ScalarNode) or getattr(node, "flow_style", False):
            seen.update(_nodes(node))
            return
        seen.add(node)
        if isinstance(node, MappingNode):
            children = [(key.value, value) for key, value in node.value]
        else:
            children = list(zip(self._origins.get(node, range(len(node.value))), node.value, strict=True))
        for name, child in children:
            yield (*path, name)
            yield from self.paths(child, (*path, name), seen)


class _SpacedEmitter(RoundTripEmitter):
    """Writes `{ a: b }`, and `{}` when it is empty."""

    _just_opened = False

    def write_indicator(
        self, indicator: Any, need_whitespace: Any, whitespace: bool = False, indention: bool = False
    ) -> None:
        closes = indicator == "}" and not self._just_opened
        self._just_opened = indicator.endswith("{")
        super().write_indicator(indicator, need_whitespace or closes, whitespace and not self._just_opened, indention)


def _is_merge(key: ScalarNode) -> bool:
    return bool(key.value == "<<" and not key.style)


def _keys(node: Node) -> Iterator[str]:
    """The keys that `<<: node` brings in."""
    for child in node.value:
        if isinstance(node, SequenceNode):
            yield from _keys(child)
        else:
            yield from _keys(child[1]) if _is_merge(child[0]) else [child[0].value]


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    if not isinstance(node, ScalarNode):
        for child in node.value:
            yield from _nodes(child[1] if isinstance(node, MappingNode) else child)


def _name_anchors(root: Node) -> None:
    """Keeps each anchor's name. An edited copy of an anchored value gets another name, or none if it needs none."""
    names: set[str] = set()
    for node, uses in Counter(node for node in _nodes(root) if node.anchor).items():
        name = str(getattr(node.anchor, "value", node.anchor))
        node.anchor = Anchor()
        node.anchor.always_dump = uses > 1 or name not in names
        while name in names:
            name += "_"
        node.anchor.value = name
        names.add(name)


def _match(old: list[Any], new: list[Any]) -> list[int]:
    """For each new item, the index of the old one that it is an edit of. New items get distinct negative numbers."""
    origins: list[int] = []
    matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        free = list(range(start, end))
        if len(free) == new_end - new_start:
            origins += free
            continue
        found: dict[int, int] = {}
        pairs = [(_likeness(old[a], new[b]), a, b) for a in free for b in range(new_start, new_end)]
        for likeness, a, b in sorted(pairs, key=lambda pair: -pair[0]):
            if likeness and b not in found and a not in found.values():
                found[b] = a
        origins += [found.get(b, -1 - b) for b in range(new_start, new_end)]
    return origins


def _likeness(one: Any, other: Any) -> int:
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return 0
    return sum(10 if key == "id" else 1 for key in one if key in other and one[key] == other[key])
