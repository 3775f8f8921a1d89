"""Parses source files with tree-sitter."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_SOURCE_CHARACTERS = 2_000_000  # a larger file was generated

_SUFFIXES = {
    "python": ".py",
    "javascript": ".js .cjs .mjs .jsx",
    "typescript": ".ts .cts .mts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
}
_LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
STRING_PARTS = ("string_content", "format_specifier")  # their children leave out most of their text


def language_of(path: str) -> str | None:
    """One of python, javascript, typescript, tsx, go, rust and java, or None for any other file."""
    return _LANGUAGES.get(PurePosixPath(path).suffix)


def parse(path: str, source: str) -> "Node | None":
    """The root of the file's syntax tree, or None if its language is unknown or it is too large.

    A syntax error does not raise: see `has_error`. Offsets count the bytes of `source` in UTF-8.
    """
    language = language_of(path)
    return parse_as(language, source) if language and len(source) <= MAX_SOURCE_CHARACTERS else None


def parse_as(language: str, source: str) -> "Node":
    """Also takes `bash`."""
    from tree_sitter import Parser

    return Parser(_grammar(language)).parse(source.encode(errors="replace")).root_node


@cache
def _grammar(language: str) -> "Language":
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(import_module(f"tree_sitter_{language}").language())


def walk(node: "Node", enter: Callable[["Node"], bool] = lambda _: True) -> Iterator["Node"]:
    """The node and all below it, in source order. Where `enter` is false, the node's children are left out."""
    stack = [node]
    while stack:
        current = stack.pop()
        yield current
        if enter(current):
            stack.extend(reversed(current.children))


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field_text(node: "Node", field: str) -> str:
    return text_of(node.child_by_field_name(field))


def is_comment(node: "Node") -> bool:
    return node.type.endswith("comment")


def tokens(node: "Node") -> str:
    """The node's text without comments and layout. A block gives its length, since indentation has no token."""
    words = []
    for one in walk(node, lambda inner: not is_comment(inner) and inner.type not in STRING_PARTS):
        if one.type == "block":
            words.append(f"{{{one.named_child_count}}}")
        elif _is_word(one) and not is_comment(one):
            words.append(text_of(one))
    return " ".join(words)


def code_of(root: "Node") -> list[tuple[str, str, int]]:
    """The shape and the words of a file, without its comments, docstrings and layout."""

    def is_code(node: "Node") -> bool:
        is_docstring = node.type == "expression_statement" and text_of(node).startswith(('"""', "'''", 'r"""'))
        if is_comment(node):
            return text_of(node).startswith(("//go:", "// +build", "#!"))
        return not (is_docstring and [child.type for child in node.children] == ["string"])

    nodes = filter(is_code, walk(root, lambda node: is_code(node) and node.type not in STRING_PARTS))
    return [(node.type, text_of(node) if _is_word(node) else "", sum(map(is_code, node.children))) for node in nodes]


def identifiers(node: "Node") -> set[str]:
    return {text_of(one) for one in walk(node) if one.child_count == 0 and _is_name(one)}


def _is_word(node: "Node") -> bool:
    return node.child_count == 0 or node.type in STRING_PARTS


def _is_name(node: "Node") -> bool:
    return "identifier" in node.type or node.type in ("this", "self")


def string_value(node: "Node") -> str | None:
    """The text between the quotes, as it is written, or None if the node is not a string."""
    if node.type not in ("string", "template_string", "interpreted_string_literal", "string_literal"):
        return None
    return "".join(map(text_of, node.children[1:-1]))


def reparser(language: str, data: bytes) -> Callable[[range, range, bytes], "Node"]:
    """Gives a function that parses the file with some whole lines replaced, in time that follows the edit.

    It takes those lines' numbers, their offsets and the new text.
    """
    from tree_sitter import Parser

    parser = Parser(_grammar(language))
    original = parser.parse(data)

    def with_lines(rows: range, span: range, text: bytes) -> "Node":
        tree, new_row = original.copy(), rows.start + text.count(b"\n")
        tree.edit(span.start, span.stop, span.start + len(text), (rows.start, 0), (rows.stop, 0), (new_row, 0))
        return parser.parse(data[: span.start] + text + data[span.stop :], tree).root_node

    return with_lines
