"""The small ways in which one node of a syntax tree can be broken.

A breakage should leave a wrong result rather than a crash, since a test that checks nothing notices a crash too.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from bot.proof.pinned.nodes import (
    BLOCKS,
    BOOLEANS,
    CALLS,
    FUNCTIONS,
    IFS,
    LOOPS,
    NUMBERS,
    OPERATIONS,
    STRINGS,
    callee,
    function_around,
    names,
    statements,
)
from bot.proof.pinned.values import results
from bot.proof.syntax import field_text, text_of
from bot.text import clip

_OPPOSITE = {"+": "-", "*": "/", "+=": "-=", "*=": "/=", "|=": "&=", "&": "|", "<<": ">>", "..": "..="}
_OPPOSITE |= {other: one for one, other in _OPPOSITE.items()} | {"//": "*", "%": "/", "**": "*", "^": "|"}
_NEGATION = {"==": "!=", "===": "!==", "is": "is not", "in": "not in", "<": ">=", ">": "<="}
_NEGATION |= {other: one for one, other in _NEGATION.items()}
_BOUNDARY = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_ANDS, _ORS = ("and", "&&"), ("or", "||", "??")
_TWINS = "min max, Min Max, any all, some every, startswith endswith, startsWith endsWith, HasPrefix HasSuffix"
_TWIN = {one: other for pair in _TWINS.split(", ") for one, other in (pair.split(), pair.split()[::-1])}
_TIDIES = re.compile(
    r"[lr]?strip|trim(?:Space|Start|End|_start|_end)?|(?:to_?)?(?:lower|upper)(?:_?case)?|casefold"
    r"|abs|round|floor|ceil|sorted|reversed|(?:deep)?copy",
    re.IGNORECASE,
)
_ACTIONS = names("""
    expression_statement raise_statement throw_statement delete_statement continue_statement break_statement
    assignment_statement inc_statement dec_statement defer_statement go_statement send_statement
""")
_ARGUMENTS = names("arguments argument_list keyword_argument")
_DROPPED = {"python": "pass", "go": "if false { %s }", "rust": "if false { %s; }"}  # the last two keep names in use


@dataclass(frozen=True)
class Breakage:
    """Bytes `start` to `end` of the new file become `text`."""

    start: int
    end: int
    text: bytes
    what: str  # ends the sentence "No test fails when …"


def breakages(node: Node, language: str) -> Iterator[Breakage]:
    """Those of this node itself, not of its children. The crudest come first."""
    kind = node.type
    if kind in _ACTIONS or (kind == "return_statement" and not node.named_children):
        yield from _statement(node, language)
    if _is_condition(node):
        yield from _condition(node, language)
    for value, wrong in results(node, language):
        yield _swap(value, wrong, f"{_quoted(value)} gives another value")
    if _sign(node) in (*_ANDS, *_ORS):
        yield from _operands(node, language)
    elif kind in OPERATIONS:
        yield from _operator(node, language)
    elif kind in ("not_operator", "unary_operator", "unary_expression") and not _is_forced(node):
        if text_of(node.children[0]) in ("not", "!", "-") and node.children[1].type not in NUMBERS:
            yield _becomes(node, text_of(node.children[1]))
    elif kind in CALLS:
        yield from _call(node)
    elif kind == "keyword_argument":
        yield from _keyword(node)
    elif constant := _constant(node):
        yield _becomes(node, constant)


def _statement(node: Node, language: str) -> Iterator[Breakage]:
    inner = node.named_children[0] if node.named_children else node
    value = inner.child_by_field_name("right")
    if inner.type == "assignment" and inner.children[0].type not in ("attribute", "subscript"):
        return  # without a variable's first value, the next line only crashes
    if (value and _only_names(value)) or (language == "rust" and not text_of(node).endswith(";")):
        return
    if language == "go" and not (node.parent and node.parent.type in BLOCKS):
        return
    if inner.type in ("ellipsis", "yield") or _calls_super(inner) or _ends_a_switch(node):
        return
    yield _swap(node, _DROPPED.get(language, ";").replace("%s", text_of(node)), f"{_quoted(node)} is left out")


def _only_names(value: Node) -> bool:
    """Whether the assignment of this value defines or exports something, as `exports.add = …` does."""
    return value.type in FUNCTIONS or value.type == "class" or function_around(value) is None


def _calls_super(node: Node) -> bool:
    return node.type in CALLS and callee(node) == "super"


def _ends_a_switch(node: Node) -> bool:
    return node.type == "break_statement" and "switch" in (node.parent.type if node.parent else "")


def _is_condition(node: Node) -> bool:
    parent = node.parent
    if parent is None or not node.is_named:
        return False
    if parent.type == "conditional_expression":  # Python's, which names no fields
        return node.prev_sibling is not None and node.prev_sibling.type == "if"
    if parent.type == "if_clause":
        return True
    return parent.child_by_field_name("condition") == node and parent.type not in LOOPS and "switch" not in parent.type


def _condition(node: Node, language: str) -> Iterator[Breakage]:
    if node.type in ("let_condition", "let_chain"):
        return
    inner = node.named_children[0] if node.type == "parenthesized_expression" else node
    never, always = ("and False", "or True") if language == "python" else ("&& false", "|| true")
    # A test that needs one side of an `or` needs the whole to be true, and likewise for `and`.
    if _sign(inner) not in _ORS:
        yield _swap(inner, f"({text_of(inner)}) {never}", f"{_quoted(inner)} is never true")
    if _sign(inner) not in _ANDS:
        yield _swap(inner, f"({text_of(inner)}) {always}", f"{_quoted(inner)} is always true")


def _operands(node: Node, language: str) -> Iterator[Breakage]:
    """Leaves out each side of an `and` or an `or`."""
    left, right, sign = node.child_by_field_name("left"), node.child_by_field_name("right"), _sign(node)
    for kept, lost in ((left, right), (right, left)):
        if kept and lost and _sign(lost) != sign:
            code = text_of(kept)
            if language == "go":  # which refuses a variable that is not used
                code = f"({code}) {sign} ({'true ||' if sign in _ANDS else 'false &&'} ({text_of(lost)}))"
            yield _swap(node, f"({code})", f"{_quoted(node)} becomes {_quoted(kept)}")


def _operator(node: Node, language: str) -> Iterator[Breakage]:
    for sign in (child for child in node.children if not child.is_named):
        old = " ".join(text_of(sign).split())
        wrong = [_NEGATION[old]] if old in _NEGATION and not _is_forced(node) else []
        if old in _BOUNDARY and not (_picks_an_operand(node) or _ends_a_while(node)):
            wrong.append(_BOUNDARY[old])
        if old in _OPPOSITE and not _joins_text(node):
            wrong.append("//" if language == "python" and old in ("*", "%") else _OPPOSITE[old])
        before = _between(node, sign)
        after = text_of(node).removeprefix(before + text_of(sign))
        yield from (_becomes(node, f"{before}{new}{after}") for new in wrong)


def _sign(node: Node | None) -> str:
    return field_text(node, "operator") if node and node.type in OPERATIONS else ""


def _is_forced(node: Node) -> bool:
    """Whether other breakages make this test true and false, so that negating it would show nothing new."""
    whole = _unwrapped(node)
    return _is_condition(whole) or _sign(whole.parent) in (*_ANDS, *_ORS)


def _between(node: Node, child: Node) -> str:
    return (node.text or b"")[: child.start_byte - node.start_byte].decode(errors="replace")


def _unwrapped(node: Node) -> Node:
    return node.parent if node.parent and node.parent.type == "parenthesized_expression" else node


def _joins_text(node: Node) -> bool:
    return any(
        child.type in STRINGS or child.type == "list" or (child.type in OPERATIONS and _joins_text(child))
        for child in node.named_children
    )


def _ends_a_while(comparison: Node) -> bool:
    """One more turn of such a loop usually finds nothing to do."""
    loop = _unwrapped(comparison).parent
    return loop is not None and loop.type.startswith("while_")


def _picks_an_operand(comparison: Node) -> bool:
    """In `if a > b: return b`, it makes no difference which way a tie goes."""
    choice = _unwrapped(comparison).parent
    if choice is None or not _is_condition(_unwrapped(comparison)):
        return False
    operands = {text_of(operand) for operand in comparison.named_children}
    if choice.type not in IFS:
        return any(text_of(side).lstrip("-") in operands for side in choice.named_children)
    body = statements(choice.child_by_field_name("consequence") or choice)
    picked = re.split(r"return |(?<![-+*/=!<>])= ", text_of(body[0]))[-1] if len(body) == 1 else ""
    return picked.strip(" ;-") in operands


def _call(node: Node) -> Iterator[Breakage]:
    name = re.split(r"\W", callee(node))[-1]
    arguments = node.child_by_field_name("arguments")
    if arguments is None or not name:
        return
    head = _between(node, arguments).rstrip().removesuffix(name)
    if name in _TWIN:
        yield _becomes(node, f"{head}{_TWIN[name]}{text_of(arguments)}")
    elif _TIDIES.fullmatch(name):
        is_function = head in ("", "Math.", "math.", "strings.", "copy.")
        if not is_function:
            yield _becomes(node, head.rstrip().rstrip("?."))
        elif arguments.named_children and arguments.type != "generator_expression":
            yield _becomes(node, text_of(arguments.named_children[0]))


def _keyword(node: Node) -> Iterator[Breakage]:
    """An argument that is only handed on is easy to leave untested."""
    if node.named_children[-1].type in ("identifier", "attribute"):
        yield _swap(node, "**{}", f"{_quoted(node)} is left out")


def _constant(node: Node) -> str | None:
    kind = node.type
    if not node.is_named or (kind not in BOOLEANS and kind not in NUMBERS and kind not in STRINGS):
        return None
    old, parent = text_of(node), _unwrapped(node).parent or node
    if kind in BOOLEANS:
        opposite = {"true": "false", "false": "true", "True": "False", "False": "True"}
        return None if parent.type in LOOPS else opposite.get(old)
    # An argument such as a name, a prefix or a first index seldom shows in a result.
    if parent.type in _ARGUMENTS and (kind in STRINGS or old in ("0", "1")):
        return None
    if kind in NUMBERS:
        if parent.type in OPERATIONS and any(child.type in _BOUNDARY for child in parent.children):
            return None  # moving the boundary has tried this
        if hexadecimal := re.fullmatch(r"0[xX]([\da-fA-F]+)", old):
            return hex(int(hexadecimal[1], 16) ^ 1)
        found = re.fullmatch(r"(0|[1-9][\d_]{0,30})((?:\.\d*)?(?:[eE]-?\d+)?_?(?:[iuf]\d+|[iu]size|[LlFfDdn])?)", old)
        return f"{int(found[1].replace('_', '')) + 1}{found[2]}" if found else None
    is_key = parent.child_by_field_name("key") == node or "subscript" in parent.type
    is_tag = parent.type == "assignment" and text_of(parent).startswith("_")  # any text would do for a private name
    if is_key or is_tag or re.search(r"\w\w \w\w|\n", old) or old[-1] not in "\"'`":  # prose is a message
        return None
    quote = old[-3:] if old.endswith(('"""', "'''")) else old[-1]
    is_template = any(child.type in ("interpolation", "template_substitution") for child in node.children)
    return f"{old.removesuffix(quote) if is_template else old.partition(quote)[0] + quote}XX{quote}"


def _becomes(node: Node, new: str) -> Breakage:
    return _swap(node, new, f"{_quoted(node)} becomes `{_short(new)}`")


def _swap(node: Node, new: str, what: str) -> Breakage:
    return Breakage(node.start_byte, node.end_byte, new.encode(), what)


def _quoted(node: Node) -> str:
    return f"`{_short(text_of(node).rstrip(';'))}`"


def _short(code: str) -> str:
    return clip(" ".join(code.split()), 70)
