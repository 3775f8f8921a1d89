"""Turns one changed file into targets: its changed lines, each with the breakages to try on it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from tree_sitter import Node

from bot.proof.pinned.breakages import Breakage, breakages
from bot.proof.pinned.marks import place_for_mark
from bot.proof.pinned.nodes import (
    BLOCKS,
    CASTS,
    FUNCTIONS,
    NUMBERS,
    STRINGS,
    function_around,
    names,
    parse_bytes,
    statements,
)
from bot.proof.pinned.quiet import is_quiet
from bot.proof.pinned.values import fails
from bot.proof.syntax import STRING_PARTS, language_of, reparser, text_of
from bot.text import clip

MAX_BREAKAGES = 6  # of one line
MAX_LINE = 1000  # bytes. A longer line was not written by hand.
_REWRITE = 6  # lines. A longer hunk that no test tells from the old one is taken for a refactor.
_COMMENT = re.compile(rb"\s*(?:#(?!\w)|//|--|/?\*|<!--|;;|$)")
_HOLD_A_WHOLE_VALUE = names("""
    assignment keyword_argument return_statement if_statement while_statement argument_list variable_declarator
    assignment_expression arguments pair arrow_function
""")


class Hunk(NamedTuple):
    """Lines of the old file, counted from 0, and the lines of the new file that took their place."""

    old: range
    new: range


@dataclass(frozen=True)
class Target:
    path: str
    line: int  # from 1, in the new file
    end: int
    breakages: tuple[Breakage, ...]
    hunk: int
    mark: int | None = None  # the offset of a statement that runs whenever this line does
    puts_back: bool = False
    optional: bool = False  # a test may notice it, and nobody is told if none does


class Source:
    """One version of a file."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data
        self.lines = re.findall(rb"[^\n]*\n|[^\n]+", data)
        self.offsets = [0, *accumulate(map(len, self.lines))]
        self.language = language_of(path)

    @cached_property
    def root(self) -> Node | None:
        return parse_bytes(self.path, self.data)

    @cached_property
    def reparse(self) -> Callable[[range, range, bytes], Node]:
        return reparser(self.language or "", self.data.decode(errors="surrogateescape").encode(errors="replace"))

    def part(self, rows: range) -> bytes:
        return self.data[self.offsets[rows.start] : self.offsets[rows.stop]]

    def nodes(self, rows: range) -> Iterator[Node]:
        """The nodes that begin in these lines, and the leaves that run into them, unless they are quiet."""
        start, stop = self.offsets[rows.start], self.offsets[rows.stop]
        waiting = [self.root] if self.root and rows else []
        while waiting:
            node = waiting.pop()
            if is_quiet(node):
                continue
            if node.start_byte >= start or _is_leaf(node):
                yield node
            children = node.children
            first = bisect_left(children, start + 1, key=lambda child: child.end_byte)
            last = bisect_left(children, stop, key=lambda child: child.start_byte)
            waiting += reversed(children[first:last])

    def words(self, rows: range) -> list[bytes]:
        """What these lines say, without their layout and their quiet parts."""
        if self.root is None:
            lines = (self.lines[row] for row in rows if not _COMMENT.match(self.lines[row]))
            return [word for line in lines for word in line.split()]
        start, stop = self.offsets[rows.start], self.offsets[rows.stop]
        leaves = (node for node in self.nodes(rows) if _is_leaf(node) and not _is_layout(node))
        return [self.data[max(leaf.start_byte, start) : min(leaf.end_byte, stop)] for leaf in leaves]


def _is_leaf(node: Node) -> bool:
    return not node.child_count or node.type in STRING_PARTS


def _is_layout(leaf: Node) -> bool:
    """Whether it is punctuation that a formatter or a type may add or remove."""
    parent, following = leaf.parent, leaf.next_sibling
    if leaf.type in ("(", ")") and parent and parent.parent and parent.type == "parenthesized_expression":
        return parent.parent.type in _HOLD_A_WHOLE_VALUE or parent.named_children[0].type in CASTS
    if parent and parent.type in CASTS and leaf.type in ("as", "satisfies", "!"):
        return True
    if leaf.type in (",", ":", "->"):
        return following is not None and following.type in (")", "]", "}", "type")
    return leaf.type in (";", '"', "'", "`", "string_start", "string_end") and "f" not in text_of(leaf)


def targets(old: Source, new: Source, hunks: Sequence[Hunk]) -> list[Target]:
    found: list[Target] = []
    added = {line.strip() for hunk in hunks for line in new.lines[hunk.new.start : hunk.new.stop]}
    for number, hunk in enumerate(hunks):
        if any(len(new.lines[row]) > MAX_LINE for row in hunk.new):
            continue
        for piece in _pieces(old, new, hunk):
            says_the_same = old.words(piece.old) == new.words(piece.new) and not _moves_a_block(old, new, piece)
            if not says_the_same:
                found += _line_targets(new, piece.new, number)
            is_spacing = says_the_same and old.part(piece.old).split() == new.part(piece.new).split()
            if not (is_spacing or _is_whole_addition(new, piece)) and _still_parses(old, new, piece):
                optional = says_the_same or _may_do_the_same(old, new, piece, added)
                found.append(_put_back(old, new, piece, number, optional))
    return sorted(found, key=lambda target: (target.line, not target.puts_back))


def _line_targets(new: Source, rows: range, hunk: int) -> Iterator[Target]:
    by_row: dict[int, list[tuple[Node, Breakage]]] = {}
    returns: dict[int, Node] = {}
    for node in new.nodes(rows):
        if node.type == "return_statement":
            returns[node.start_point.row] = node
        if not _is_beside_an_error(node):
            for breakage in breakages(node, new.language or ""):
                by_row.setdefault(node.start_point.row, []).append((node, breakage))
    for row, pairs in by_row.items():
        chosen = tuple(dict.fromkeys(breakage for _, breakage in pairs))[:MAX_BREAKAGES]
        yield Target(new.path, row + 1, row + 1, chosen, hunk, place_for_mark(pairs[0][0]))
    for row in returns.keys() - by_row.keys():  # `return None` has no near miss, but it may never run
        yield Target(new.path, row + 1, row + 1, (), hunk, place_for_mark(returns[row]))


def _is_beside_an_error(node: Node) -> bool:
    values = node.parent
    is_constant = node.type in NUMBERS or node.type in STRINGS or node.type in ("true", "false")
    return is_constant and values is not None and values.type == "expression_list" and fails(values)


def _pieces(old: Source, new: Source, hunk: Hunk) -> list[Hunk]:
    """A hunk whose lines were each edited is put back line by line, so that a tested edit hides no other."""
    if not 1 < len(hunk.old) == len(hunk.new) or new.root is None:
        return [hunk]
    pairs = list(zip(hunk.old, hunk.new, strict=True))
    for before, after in ((old.lines[one], new.lines[other]) for one, other in pairs):
        same_depth = len(before) - len(before.lstrip()) == len(after) - len(after.lstrip())
        if not same_depth or SequenceMatcher(None, before.strip(), after.strip()).quick_ratio() < 0.6:
            return [hunk]
    return [Hunk(range(one, one + 1), range(other, other + 1)) for one, other in pairs]


def _is_whole_addition(new: Source, hunk: Hunk) -> bool:
    """New statements are broken one by one. Taking them all out would show only that their names exist."""
    stop = new.offsets[hunk.new.stop]
    return not hunk.old and any(_is_statement(node) and node.end_byte <= stop for node in new.nodes(hunk.new))


def _moves_a_block(old: Source, new: Source, hunk: Hunk) -> bool:
    """Whether Python's statements have moved into or out of a block, which their indentation alone shows."""

    def depths(source: Source, rows: range) -> list[int]:
        lines = (source.lines[node.start_point.row] for node in source.nodes(rows) if _is_statement(node))
        return [len(line) - len(line.lstrip()) for line in lines]

    return new.language == "python" and depths(old, hunk.old) != depths(new, hunk.new)


def _still_parses(old: Source, new: Source, hunk: Hunk) -> bool:
    if new.root is None or new.root.has_error:
        return True
    span = range(new.offsets[hunk.new.start], new.offsets[hunk.new.stop])
    return not new.reparse(hunk.new, span, old.part(hunk.old)).has_error


def _is_statement(node: Node) -> bool:
    parent = node.parent
    holders = ("module", "program", "source_file", "class_body", "declaration_list")
    return node.is_named and parent is not None and (parent.type in BLOCKS or parent.type in holders)


def _may_do_the_same(old: Source, new: Source, hunk: Hunk, added: set[bytes]) -> bool:
    """Whether the old lines may well do just what the new ones do."""
    before, after = old.words(hunk.old), new.words(hunk.new)
    if new.root is None or before == after:  # then it is the indentation that has changed
        return False
    if len(hunk.old) > _REWRITE < len(hunk.new) + len(hunk.old) and after:
        return True
    moved = all(old.lines[row].strip() in added for row in hunk.old if old.words(range(row, row + 1)))
    if hunk.old and (moved or not before):
        return True
    # A definition that was taken out had no callers left, or the tests would fail.
    first = next((node for node in old.nodes(hunk.old) if node.parent), None)
    is_definition = first is not None and _is_statement(first) and function_around(first) is None
    return not after and is_definition


def _put_back(old: Source, new: Source, hunk: Hunk, number: int, optional: bool) -> Target:
    before = old.part(hunk.old)
    gist = next((line for line in before.splitlines() if not _COMMENT.match(line)), b"")
    shown = clip(gist.decode(errors="replace").strip(), 70) + (" …" if len(hunk.old) > 1 else "")
    what = f"the {'old' if hunk.new else 'deleted'} `{shown}` is put back" if hunk.old else "this is left out"
    breakage = Breakage(new.offsets[hunk.new.start], new.offsets[hunk.new.stop], before, what)
    rows = [row for row in hunk.new if not _COMMENT.match(new.lines[row])] or hunk.new
    line = max(min((rows[0] if rows else hunk.new.start) + 1, len(new.lines)), 1)
    end = rows[-1] + 1 if rows else line
    return Target(new.path, line, end, (breakage,), number, _function_mark(new, breakage), True, optional)


def _function_mark(new: Source, breakage: Breakage) -> int | None:
    """The start of the function that holds the hunk. The old lines may have run where the new ones do not."""
    if new.root is None:
        return None
    node = new.root.descendant_for_byte_range(breakage.start, max(breakage.end - 1, breakage.start))
    function = node and (node if node.type in FUNCTIONS else function_around(node))
    body = function and function.child_by_field_name("body")
    if body is None or body.type not in BLOCKS or breakage.start < body.start_byte - body.start_point.column:
        return None
    first = next((statement for statement in statements(body) if not is_quiet(statement)), None)
    return first and place_for_mark(first)
