"""Leaves out one part of an expression or a definition, so that it does less."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from bot.proof.pinned.nodes import BOOLEANS, CALLS, FUNCTIONS, NUMBERS, STRINGS, called_name, function_around, names
from bot.proof.syntax import text_of

_TIDIES = re.compile(
    r"[lr]?strip|trim(?:Space|Start|End|_start|_end)?|(?:to_?)?(?:lower|upper)(?:_?case)?|casefold"
    r"|abs|round|floor|ceil|sorted|reversed|(?:deep)?copy",
    re.IGNORECASE,
)
_NARROWS = names("slice substring toSorted toReversed")  # methods of JavaScript
_EMPTY = re.compile(r"nil|None|null|undefined|PhantomData|[\w:<>]+::(?:new|default)\(\)")
_ENTRIES = names("pair shorthand_property_identifier spread_element dictionary_splat keyed_element")
_NOTHING_SPREAD = {"list_splat": "*()", "dictionary_splat": "**{}", "spread_element": "...[]"}
_NO_ENTRY = {"dictionary": "**{}", "object": "...{}", "literal_value": ""}  # by what holds it
# These only describe a definition or make it quicker, or else all would crash without them.
_DESCRIBES = re.compile(
    r"property|setter|deleter|method|overload|override|final|wraps|cache|dataclass|define|deprecated|contextmanager"
    r"|runtime_checkable|total_ordering|unique|jit|no_type_check|slots|profile",
)


class Omission(NamedTuple):
    node: Node
    code: str
    end: int = 0  # if more than the node is replaced
    is_gone: bool = True  # otherwise the node becomes `code`


def omissions(node: Node, language: str) -> Iterator[Omission]:
    kind, parent = node.type, node.parent
    if kind in CALLS:
        yield from _call(node)
    elif kind == "keyword_argument":
        # An argument that is only handed on is easy to leave untested.
        yield from [Omission(node, "**{}")] if node.named_children[-1].type in ("identifier", "attribute") else []
    elif kind in _ENTRIES and parent and parent.type in _NO_ENTRY:
        yield from _entry(node, _NO_ENTRY[parent.type])
    elif kind in _NOTHING_SPREAD and function_around(node):
        yield Omission(node, _NOTHING_SPREAD[kind])
    elif kind.endswith("field_initializer") and kind != "base_field_initializer":
        yield from _entry(node, f"{text_of(node.named_children[0])}: Default::default()")
    elif kind == "decorator" and language == "python" and not _DESCRIBES.search(text_of(node).partition("(")[0]):
        yield Omission(node, "@(lambda same: same)")
    elif kind == "optional_chain" and parent and parent.type == "member_expression":
        before, _, after = text_of(parent).rpartition("?.")
        yield Omission(parent, f"{before}.{after}", is_gone=False)
    elif kind == "tuple" and parent and _is_handled(parent):
        yield from (Omission(error, "GeneratorExit") for error in node.named_children if not error.is_extra)
    elif kind == "slice" and node.named_children and not any(bound.type in NUMBERS for bound in node.named_children):
        yield Omission(node, ":", is_gone=False)


def _call(node: Node) -> Iterator[Omission]:
    name, arguments = called_name(node), node.child_by_field_name("arguments")
    if arguments is None or not (_TIDIES.fullmatch(name) or name in _NARROWS):
        return
    head = (node.text or b"")[: arguments.start_byte - node.start_byte].decode(errors="replace")
    head = head.rstrip().removesuffix(name)
    if head not in ("", "Math.", "math.", "strings.", "copy."):
        yield Omission(node, head.rstrip().rstrip("?."), is_gone=False)
    elif arguments.named_children and arguments.type != "generator_expression":
        yield Omission(node, text_of(arguments.named_children[0]), is_gone=False)


def _entry(node: Node, nothing: str) -> Iterator[Omission]:
    """Outside a function, entries are exports or tables. One with a constant is broken as that."""
    value = node.named_children[-1] if node.named_children else node
    value = value.named_children[0] if value.type == "literal_element" else value
    is_plain = value.type in (*STRINGS, *NUMBERS, *BOOLEANS, *FUNCTIONS) or _EMPTY.fullmatch(text_of(value))
    if function_around(node) and not is_plain:
        comma = node.next_sibling
        yield Omission(node, nothing, comma.end_byte if not nothing and comma and comma.type == "," else 0)


def _is_handled(node: Node) -> bool:
    clause = node.parent if node.type == "as_pattern" else node
    return clause is not None and clause.type == "except_clause"
