"""Replaces a value that is returned or assigned with a wrong one of the same type."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from bot.proof.pinned.nodes import (
    BOOLEANS,
    CALLS,
    FUNCTIONS,
    NUMBERS,
    called_name,
    callee,
    function_around,
    names,
    statements,
)
from bot.proof.syntax import field_text, text_of

OTHER = "_autodev_other"  # the function in snippets/ that changes a value of any type as the code runs
_NOTHING = re.compile(r"None|null|undefined|nil|this|self|NotImplemented|Ok\(\(\)\)|[\w.]+\{\}|")
_WHOLE = re.compile(r"[iu](?:\d+|size)|u?int\d*|long|short|float\d*|double|Integer|Long|time\.Duration")
_ASKS = re.compile(
    r"bool|Boolean|some|every|test|includes|[cC]ontains|equals|isinstance|[hH]as(?:attr|Prefix|Suffix)?"
    r"|(?:starts|ends)(?:with|With|_with)|_?is_\w+|[iI]s[A-Z]\w*|MatchString"
)
_COMPARES = names("== != === !== < <= > >= ! instanceof")
_STATEMENTS = ("_statement", "_declaration", "_item", "comment")
_BRANCHES = names("""
    block unsafe_block if_expression else_clause match_expression match_block match_arm loop_expression
    return_expression
""")


def results(node: Node, language: str) -> Iterator[tuple[Node, str]]:
    """The value that this node returns or assigns, if any, with the code of a wrong one."""
    if language in ("go", "rust", "java"):
        yield from _typed(node, language)
        return
    value = _returned(node) or _assigned(node)
    if value is None or value.type in FUNCTIONS or _is_plain(value):
        return
    if value.type in CALLS and _may_be_ignored(node):
        yield value, "None" if language == "python" else "undefined"
    else:  # a variable's collection is replaced whole, since the code may well need only a part of it
        yield value, f"{OTHER}(({text_of(value)}){'' if _returned(node) else ', 0'})"


def is_yes_or_no(value: Node) -> bool:
    """Whether it is plain from the code that the value is true or false."""
    if value.type in CALLS:
        return bool(_ASKS.fullmatch(called_name(value))) or callee(value) in ("any", "all")
    signs = {text_of(child) for child in value.children if not child.is_named}
    is_compared = value.type in ("binary_expression", "unary_expression") and not signs.isdisjoint(_COMPARES)
    return is_compared or value.type in ("comparison_operator", "not_operator")


def _is_plain(value: Node) -> bool:
    """Constants are broken as constants, and a value that stands for nothing has no near miss."""
    return value.type in NUMBERS or value.type in BOOLEANS or bool(_NOTHING.fullmatch(text_of(value)))


def _returned(node: Node) -> Node | None:
    if node.type in ("return_statement", "return_expression"):
        return next((child for child in node.named_children if not child.is_extra), None)
    body = node.child_by_field_name("body") if node.type in ("lambda", "arrow_function") else None
    return body if body and body.type != "statement_block" else None


def _assigned(node: Node) -> Node | None:
    """The value of a local variable, if it is worked out."""
    if node.type not in ("assignment", "variable_declarator") or function_around(node) is None:
        return None
    value = node.child_by_field_name("right") or node.child_by_field_name("value")
    if value is None or value.type == "assignment" or node.named_children[0].type in ("attribute", "subscript"):
        return None
    is_worked_out = value.type == "identifier" or (value.named_children and "string" not in value.type)
    return value if is_worked_out else None


def _may_be_ignored(node: Node) -> bool:
    """`return done(error)` and `each(x => save(x))` are there for the call, not for its value."""
    if node.type in FUNCTIONS:
        return node.parent is not None and node.parent.type in ("arguments", "argument_list")
    function = function_around(node)
    body = function and function.child_by_field_name("body")
    return node.type == "return_statement" and body is not None and statements(body)[-1] != node


def _typed(node: Node, language: str) -> Iterator[tuple[Node, str]]:
    value = node if language == "rust" and _is_tail(node) else _returned(node)
    function = value and function_around(value)
    if value is None or function is None:
        return
    if language == "go":
        yield from _go(value, _go_types(function.child_by_field_name("result")))
        return
    kind = field_text(function, "return_type" if language == "rust" else "type")
    if kind and not _is_plain(value):
        yield value, _near(text_of(value), kind) or _empty(value, kind, language)


def _empty(value: Node, kind: str, language: str) -> str:
    """A value that says nothing, for a type that has no near miss. It compiles for most types."""
    if language == "java":
        return "null"
    if kind == "Self" and text_of(value).startswith("self."):  # a builder, which seldom has a default
        return "self"
    return "Ok(Default::default())" if "Result" in kind else "Default::default()"


def _is_tail(node: Node) -> bool:
    """Whether a Rust function ends with this expression, and so returns it."""
    if not node.is_named or node.type in _BRANCHES or node.type.endswith(_STATEMENTS):
        return False
    while parent := node.parent:
        if parent.type == "function_item":
            return node.type == "block"
        if parent.type == "block":
            passes_on = statements(parent)[-1:] == [node] or node.type == "block"
        elif parent.type in ("match_arm", "if_expression", "match_expression"):
            passes_on = node != parent.named_children[0]
        else:
            passes_on = parent.type in ("else_clause", "match_block", "expression_statement", "unsafe_block")
        if not passes_on or text_of(parent).endswith(";"):
            return False
        node = parent
    return False


def _go_types(result: Node | None) -> list[str]:
    if result is None or result.type != "parameter_list":
        return [text_of(result)] if result else []
    named = ((one, len(one.children_by_field_name("name"))) for one in result.named_children if not one.is_extra)
    return [field_text(one, "type") for one, names in named for _ in range(names or 1)]


def _go(values: Node, kinds: list[str]) -> Iterator[tuple[Node, str]]:
    each = [value for value in values.named_children if not value.is_extra]
    if len(each) != len(kinds):  # one call gives them all
        zeros = ", ".join(f"_ {kind}" for kind in kinds)
        yield values, f"func({zeros}) ({zeros}) {{ return }}({text_of(values)})"
        return
    pairs = list(zip(each, kinds, strict=True))
    for value, kind in pairs[-1:] if fails(values) else pairs:
        if not _is_plain(value):
            yield value, _near(text_of(value), kind) or f"func({kind}) (_ {kind}) {{ return }}({text_of(value)})"


def fails(values: Node) -> bool:
    """Whether Go's `return 0, err` gives an error, beside which the other values mean nothing."""
    return len(values.named_children) > 1 and bool(re.search(r"(?i)err", text_of(values.named_children[-1])))


def _near(code: str, kind: str) -> str | None:
    if kind in ("bool", "boolean", "Boolean"):
        return f"!({code})"
    if kind in ("string", "String"):
        return f'({code}) + "XX"'
    if kind in ("f32", "f64"):
        return f"({code}) + 1.0"
    return f"({code}) + 1" if _WHOLE.fullmatch(kind) else None
