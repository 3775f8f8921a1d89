"""The small ways in which one node of a syntax tree can be broken.

A breakage should leave a wrong result rather than a crash, since a test that checks nothing notices a crash too.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tree_sitter import Node

from bot.proof.pinned.literals import wrong_literals
from bot.proof.pinned.nodes import (
    BLOCKS,
    CALLS,
    FUNCTIONS,
    IFS,
    LOOPS,
    NUMBERS,
    OPERATIONS,
    STRINGS,
    called_name,
    callee,
    function_around,
    names,
    statements,
    unwrapped,
)
from bot.proof.pinned.omissions import omissions
from bot.proof.pinned.values import is_yes_or_no, results
from bot.proof.syntax import field_text, text_of
from bot.text import clip

_OPPOSITE = {"+": "-", "*": "/", "+=": "-=", "*=": "/=", "|=": "&=", "&": "|", "<<": ">>", "..": "..="}
_OPPOSITE |= {other: one for one, other in _OPPOSITE.items()} | {"//": "*", "%": "/", "**": "*", "^": "|"}
_NEGATION = {"==": "!=", "===": "!==", "is": "is not", "in": "not in", "<": ">=", ">": "<="}
_NEGATION |= {other: one for one, other in _NEGATION.items()}
_BOUNDARY = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_ALSO = {"+": "*", "*": "+"}  # which agree on such inputs as 2 and 2
_ANDS, _ORS = ("and", "&&"), ("or", "||", "??")
_TWINS = "min max, Min Max, any all, some every, startswith endswith, startsWith endsWith, HasPrefix HasSuffix"
_TWIN = {one: other for pair in _TWINS.split(", ") for one, other in (pair.split(), pair.split()[::-1])}
_ACTIONS = names("""
    expression_statement raise_statement throw_statement delete_statement continue_statement break_statement
    assignment_statement inc_statement dec_statement defer_statement go_statement send_statement
""")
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
        if is_yes_or_no(value):  # its opposite would be noticed by a test of only one answer
            yield from _condition(value, language)
        else:
            yield _swap(value, wrong, f"{_quoted(value)} gives another value")
    if _sign(node) in (*_ANDS, *_ORS):
        yield from _operands(node, language)
    elif kind in OPERATIONS:
        yield from _operator(node, language)
    elif kind in ("not_operator", "unary_operator", "unary_expression") and not _is_forced(node):
        if text_of(node.children[0]) in ("not", "!", "-") and node.children[1].type not in NUMBERS:
            yield _becomes(node, text_of(node.children[1]))
    elif kind in CALLS:
        yield from _twin(node)
    yield from (_becomes(node, wrong) for wrong in wrong_literals(node))
    for part, code, end, is_gone in omissions(node, language):
        breakage = _swap(part, code, f"{_quoted(part)} is left out") if is_gone else _becomes(part, code)
        yield replace(breakage, end=end or breakage.end)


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
        if old in _ALSO and not any(side.type in (*NUMBERS, *STRINGS) for side in node.named_children):
            wrong += [] if _joins_text(node) else [_ALSO[old]]
        if old == "+=" and not _joins_text(node) and _keeps_a_total(node):
            wrong.append("=")  # which a test that adds only once cannot tell from it
        before = _between(node, sign)
        after = text_of(node).removeprefix(before + text_of(sign))
        yield from (_becomes(node, f"{before}{new}{after}") for new in wrong)


def _sign(node: Node | None) -> str:
    return field_text(node, "operator") if node and node.type in OPERATIONS else ""


def _is_forced(node: Node) -> bool:
    """Whether other breakages make this test true and false, so that negating it would show nothing new."""
    whole = unwrapped(node)
    is_returned = whole.parent is not None and whole.parent.type == "return_statement" and is_yes_or_no(whole)
    return is_returned or _is_condition(whole) or _sign(whole.parent) in (*_ANDS, *_ORS)


def _between(node: Node, child: Node) -> str:
    return (node.text or b"")[: child.start_byte - node.start_byte].decode(errors="replace")


def _joins_text(node: Node) -> bool:
    return any(
        child.type in STRINGS or child.type == "list" or (child.type in OPERATIONS and _joins_text(child))
        for child in node.named_children
    )


def _keeps_a_total(addition: Node) -> bool:
    """Not a loop's own step, which would only hang, nor what is added once to a zero."""
    total, amount = addition.named_children[0], addition.named_children[-1]
    if _is_in_a_loop(addition):
        return not text_of(amount).isdigit()
    function = function_around(addition)
    earlier = _between(function, addition) if function else ""
    return not re.search(rf"(?<![\w.]){re.escape(text_of(total))}\b[^=\n]*= *0\b", earlier)


def _is_in_a_loop(node: Node) -> bool:
    around = node.parent
    while around and around.type not in FUNCTIONS and not around.type.startswith(("for_", "while_", "enhanced_for")):
        around = around.parent
    return around is not None and around.type not in FUNCTIONS


def _ends_a_while(comparison: Node) -> bool:
    """One more turn of such a loop usually finds nothing to do."""
    loop = unwrapped(comparison).parent
    return loop is not None and loop.type.startswith("while_")


def _picks_an_operand(comparison: Node) -> bool:
    """In `if a > b: return b`, it makes no difference which way a tie goes."""
    choice = unwrapped(comparison).parent
    if choice is None or not _is_condition(unwrapped(comparison)):
        return False
    operands = {text_of(operand) for operand in comparison.named_children}
    if choice.type not in IFS:
        return any(text_of(side).lstrip("-") in operands for side in choice.named_children)
    body = statements(choice.child_by_field_name("consequence") or choice)
    picked = re.split(r"return |(?<![-+*/=!<>])= ", text_of(body[0]))[-1] if len(body) == 1 else ""
    return picked.strip(" ;-") in operands


def _twin(call: Node) -> Iterator[Breakage]:
    """Calls the function that is easily taken for this one."""
    name, arguments = called_name(call), call.child_by_field_name("arguments")
    is_raised = call.parent is not None and call.parent.type == "raise_statement" and name.endswith("Error")
    if arguments and is_raised:
        yield _swap(call, f"Exception{text_of(arguments)}", f"`{name}` becomes `Exception`")
    elif arguments and name in _TWIN:
        yield _becomes(
            call, f"{_between(call, arguments).rstrip().removesuffix(name)}{_TWIN[name]}{text_of(arguments)}"
        )


def _becomes(node: Node, new: str) -> Breakage:
    return _swap(node, new, f"{_quoted(node)} becomes `{_short(new)}`")


def _swap(node: Node, new: str, what: str) -> Breakage:
    return Breakage(node.start_byte, node.end_byte, new.encode(), what)


def _quoted(node: Node) -> str:
    return f"`{_short(text_of(node).rstrip(';'))}`"


def _short(code: str) -> str:
    return clip(" ".join(code.split()), 70)
