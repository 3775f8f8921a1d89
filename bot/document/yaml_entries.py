"""Cuts YAML text into entries, one for each key and list item, and joins the entries of an old and a new text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import Any

import yaml

from bot.document.model import KeyPath

_LINE = re.compile(r"[^\n\x85\u2028\u2029]*[\n\x85\u2028\u2029]")  # YAML counts all of these as line breaks
_UNWRITTEN = (yaml.BlockEndToken, yaml.StreamStartToken, yaml.StreamEndToken, yaml.DocumentEndToken)


@dataclass
class Entry:
    """The lines of one key or list item, without those of the entries inside it."""

    above: list[str]  # comments and blank lines
    lines: list[str]
    columns: list[int]  # of its key or dash; `- id: a` has two
    comments: list[str]  # those on its own lines
    containers: dict[KeyPath, int] = field(default_factory=dict)  # those columns, by the path of their list or mapping


class Layout:
    """A text, cut into entries."""

    def __init__(self, text: str) -> None:
        lines = _LINE.findall(text)
        self.entries: list[Entry] = []
        position = 0
        tokens = list(yaml.scan(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
        found = _comments_by_line(tokens, lines)
        for start, end, columns in _spans(tokens, lines):
            own = list(filter(None, found[start:end]))
            self.entries.append(Entry(lines[position:start], lines[start:end], columns, own))
            position = end
        self.head, self.entries[0].above = self.entries[0].above, []
        self.tail = lines[position:]

    def by_path(self, paths: list[KeyPath]) -> dict[KeyPath, Entry]:
        remaining, found = iter(paths), {}
        for entry in self.entries:
            own = [next(remaining) for _ in entry.columns]
            entry.containers = {path[:-1]: column for path, column in zip(own, entry.columns, strict=True)}
            found[own[0] if own else ()] = entry
        return found


def _comments_by_line(tokens: list[Any], lines: list[str]) -> list[str]:
    """A `#` begins a comment unless it is inside a scalar."""
    outside = [*lines, ""]
    for token in tokens:
        if isinstance(token, yaml.ScalarToken):
            start, end = token.start_mark, token.end_mark
            assert start and end
            for number in range(start.line + (token.style in ("|", ">")), end.line):
                outside[number] = ""
            outside[end.line] = " " * end.column + outside[end.line][end.column :]
    return [line[line.index("#") :].rstrip() if "#" in line else "" for line in outside]


def _spans(tokens: list[Any], lines: list[str]) -> list[tuple[int, int, list[int]]]:
    """The first line of each entry, the line after its last, and its columns."""
    spans: list[tuple[int, int, list[int]]] = []
    depth, after_dash = 0, False
    for token in tokens:
        if isinstance(token, (*_UNWRITTEN, yaml.DocumentStartToken, yaml.DirectiveToken)):
            after_dash = False
            continue
        if isinstance(token, yaml.BlockMappingStartToken | yaml.BlockSequenceStartToken):
            continue
        line, column = token.start_mark.line, token.start_mark.column
        starts = not depth and isinstance(token, yaml.KeyToken | yaml.BlockEntryToken)
        if not spans or (starts and not (after_dash and column > spans[-1][2][-1])):
            spans.append((line, line, []))
        spans[-1] = spans[-1][0], _end(token, lines), [*spans[-1][2], *[column] * starts]
        after_dash = isinstance(token, yaml.BlockEntryToken) or (after_dash and isinstance(token, yaml.AnchorToken))
        depth += isinstance(token, yaml.FlowMappingStartToken | yaml.FlowSequenceStartToken)
        depth -= isinstance(token, yaml.FlowMappingEndToken | yaml.FlowSequenceEndToken)
    return spans


def _end(token: Any, lines: list[str]) -> int:
    end = int(token.end_mark.line)
    if getattr(token, "style", None) not in ("|", ">"):
        return end + 1
    while lines[end - 1] == "\n" and not f"\n{token.value}".endswith("\n\n"):  # blank lines that are not its text
        end -= 1
    return end


def keep_section_comments(entries: dict[KeyPath, Entry], after: dict[KeyPath, Entry], tail: list[str]) -> None:
    """A removed entry takes with it the comment right above it. Other comments move on to the next entry."""
    kept: list[str] = []
    for path, entry in entries.items():
        if path in after or not path:
            entry.above, kept = kept + entry.above, []
        elif path[:-1] in after or len(path) == 1:
            others = list(entry.above)
            while others and others[-1].startswith(" " * entry.columns[0] + "#"):
                others.pop()
            kept += others if comments(others) else []
    tail[:0] = kept


def keep_inner_comments(entries: dict[KeyPath, Entry], changed: dict[KeyPath, Entry], head: list[str]) -> None:
    """Moves a comment above its entry if the edit dropped it, as ruamel.yaml does with those between brackets."""
    kept = {text for entry in changed.values() for text in entry.comments}
    for path, entry in entries.items():
        if path in changed or not path:
            lost = [" " * min(entry.columns, default=0) + f"{text}\n" for text in entry.comments if text not in kept]
            (entry.above if path else head).extend(lost)


def merge(entries: dict[KeyPath, Entry], before: dict[KeyPath, Entry], after: dict[KeyPath, Entry]) -> Iterator[str]:
    """Yields the original lines of each entry that is as it was, and the new lines of the others."""
    columns = {path: column for entry in entries.values() for path, column in entry.containers.items()}
    spaced = {path[:-1]: entry.above[:1] == ["\n"] for path, entry in entries.items() if path}
    shifts: dict[KeyPath, int] = {}
    takes_blank_lines = False
    for path, entry in after.items():
        for container, column in entry.containers.items():
            shifts[container] = columns[container] - column if container in columns else shifts.get(container[:-1], 0)
        above = entries[path].above if path in entries else ["\n"] * spaced.get(path[:-1], False)
        yield from dropwhile(str.isspace, above) if takes_blank_lines else above
        takes_blank_lines = bool(re.search(r"\|\d?\+$", entry.lines[0]))  # they would be part of a `|+` text
        if path in before and before[path].lines == entry.lines:
            yield from entries[path].lines
        else:
            shift = shifts.get(path[:-1], 0)
            yield from (line if line == "\n" else " " * shift + line[max(-shift, 0) :] for line in entry.lines)


def comments(lines: list[str]) -> list[str]:
    return [line.lstrip() for line in lines if line.strip()]
