"""Finds the assertions that a function runs: those that are reached, can fail, and whose failure is not swallowed."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.proof.syntax import field_text, identifiers, text_of, tokens, walk

if TYPE_CHECKING:
    from tree_sitter import Node

# For each kind of node in a chain such as `expect(x).to.equal(1)`: the field with what comes before, and its own name.
_LINKS = {
    "call": ("function", ""),
    "call_expression": ("function", ""),
    "generic_function": ("function", ""),
    "macro_invocation": ("macro", ""),
    "method_invocation": ("object", "name"),
    "attribute": ("object", "attribute"),
    "member_expression": ("object", "property"),
    "subscript_expression": ("object", "index"),
    "selector_expression": ("operand", "field"),
    "field_expression": ("value", "field"),
    "field_access": ("object", "field"),
    "scoped_identifier": ("path", "name"),
}
_BLOCKS = ("block", "statement_block", "statement_list")
_FALSE = ("False", "false", "0", "None", "null")

_CERTAIN_WORDS = {"assert", "assertions", "expect", "should", "fail", "raises", "warns", "throws", "rejects", "panic"}
_LIKELY_WORDS = {"check", "verify", "validate", "ensure", "must", "equal", "snapshot", "unwrap", "compare", "test"}
_GO_FAILURES = {"Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"}
# What the `t` of tape, ava and Node's runner can do besides asserting.
_NOT_ASSERTING = {"end", "plan", "log", "skip", "todo", "pass", "comment", "diagnostic", "test", "mock", "context"}
_NOT_ASSERTING |= {"teardown", "timeout", "timeoutAfter", "before", "after", "beforeEach", "afterEach", "on"}
# These compare only their arguments. A project's own `assert_parses("1 + 2")` may do much more.
_COMPARISON = re.compile(
    r"(assert_?)?(|ok|is|true|truthy|false|that|eq|ne|(not)?(null|none)|(deep)?(strict)?equals?)|expect", re.IGNORECASE
)
_CHECK_OBJECTS = ("self", "t", "assert", "require", "Assert", "Assertions")


@dataclass(frozen=True)
class Assertion:
    text: str
    certain: bool  # or else it is a call that, going by its name or its origin, may check something
    name: str = ""  # of what it calls


@dataclass(frozen=True)
class Scope:
    """What a file tells about the names that its tests call."""

    language: str
    own: Mapping[str, bool | None]  # whether each of its functions asserts: see `_certainty`
    from_libraries: Collection[str]  # imported from an assertion library
    from_helpers: Collection[str]  # imported from the tests' own modules
    contexts: Collection[str]  # what JavaScript's tests call the object that they are given, usually `t`


def assertions(function: "Node", scope: Scope) -> list[Assertion]:
    found = []
    for node in _effective(function):
        if node.type in ("raise_statement", "throw_statement") or (
            node.type == "assert_statement" and not _always_true(node.named_children[0])
        ):
            found.append(Assertion(tokens(node), True))
        elif node.type == "try_expression":  # Rust's `?`
            found.append(Assertion(tokens(node), False, "?"))
        elif node.type == "comment" and scope.language == "go" and "output:" in text_of(node).lower():
            found.append(Assertion(text_of(node), True))  # an Example's expected output
        elif node.type == "element_value_pair" and field_text(node, "key").startswith("expected"):
            found.append(Assertion(tokens(node), True))  # JUnit 4's @Test(expected = ...)
        elif _ends_chain(node) and (assertion := _asserting_chain(node, scope)):
            found.append(assertion)
    return found


def chain(node: "Node") -> tuple[list[str], list[list["Node"]]]:
    """The names in a chain of calls and members, and the arguments of each call, from left to right."""
    names, calls = [], []
    link: Node | None = node
    while link and link.type in _LINKS:
        before, name = _LINKS[link.type]
        if name:
            names.append(field_text(link, name).strip("\"'"))
        if link.type == "macro_invocation":
            calls.append(link.children[-1].children[1:-1])
        elif arguments := link.child_by_field_name("arguments"):
            calls.append([one for one in arguments.named_children if not one.is_extra])
        link = link.child_by_field_name(before)
    if link:
        names.append(text_of(link) if link.child_count == 0 else "")
    return names[::-1], calls[::-1]


def _ends_chain(node: "Node") -> bool:
    if node.type not in _LINKS or not (parent := node.parent):
        return False
    return parent.type not in _LINKS or parent.child_by_field_name(_LINKS[parent.type][0]) != node


def _asserting_chain(node: "Node", scope: Scope) -> Assertion | None:
    names, calls = chain(node)
    if not names or not (calls or "should" in names[1:]):
        return None
    certain = _certainty(node, names, calls, scope)
    if certain is None or _cannot_fail(names, calls):
        return None
    return Assertion(tokens(node) + (_guard(node) if scope.language == "go" else ""), certain, names[-1])


def _guard(failure: "Node") -> str:
    """In `if got != 3 { t.Fatal(got) }`, it is the condition that says what is expected."""
    around = failure.parent
    while around and around.type in ("expression_statement", *_BLOCKS):
        around = around.parent
    condition = around and around.child_by_field_name("condition")
    return f" if {tokens(condition)}" if condition else ""


def _certainty(node: "Node", names: list[str], calls: list[list["Node"]], scope: Scope) -> bool | None:
    """True for an assertion, False for a call that may hold one, and None for any other."""
    first, last = names[0], names[-1]
    is_own = len(names) == 1 or (len(names) == 2 and first in ("self", "this", "cls"))
    if is_own and last in scope.own:
        return scope.own[last]
    if scope.language == "rust" and node.type != "macro_invocation" and last in ("expect", "expect_err"):
        return False
    if _is_library_call(names, scope):
        return True
    words = {word.lower() for name in names for word in re.findall(r"[A-Z]?[a-z]+", name)}
    is_handed_t = any(text_of(one) in ("t", "done") for arguments in calls for one in arguments)
    is_statement = node.parent is not None and node.parent.type in ("expression_statement", "block", "arrow_function")
    if first in scope.from_helpers or is_handed_t or (is_statement and first == "self" and is_own):
        return False
    return False if words & (_LIKELY_WORDS | _CERTAIN_WORDS) or (last == "done" and any(calls)) else None


def _is_library_call(names: list[str], scope: Scope) -> bool:
    first_words = {words[0].lower() for name in names if (words := re.findall(r"[A-Z]?[a-z]+", name))}
    if first_words & _CERTAIN_WORDS or names[0] in scope.from_libraries:
        return True
    if scope.language == "go":
        return len(names) == 2 and names[1] in _GO_FAILURES and names[0] not in ("fmt", "err", "errors", "log")
    if scope.language == "java":
        return names[0].startswith("verify")  # Mockito
    return names[0] in scope.contexts and len(names) == 2 and names[1] not in _NOT_ASSERTING


def _cannot_fail(names: list[str], calls: list[list["Node"]]) -> bool:
    """It compares constants, compares a value with itself, or never gets to its matcher."""
    own = names[1:] if names[0] in _CHECK_OBJECTS and len(names) > 1 else names
    if not (calls and own[0] and _COMPARISON.fullmatch(own[0])):
        return False
    if own in (["expect"], ["assertThat"]) and len(calls[0]) == 1:
        return True
    values = [one for arguments in calls for one in arguments if text_of(one) != "t"]
    if len(values) == 1 and own[-1].lower() in ("assert", "ok", "true", "asserttrue"):
        return _always_true(values[0])
    texts = " ".join(map(tokens, values)).split(" , ") if any(not one.is_named for one in values) else None
    texts = texts or [tokens(one) for one in values]  # a Rust macro has tokens and commas in place of arguments
    return not any(map(identifiers, values)) or (len(texts) == 2 and texts[0] == texts[1])


def _always_true(condition: "Node") -> bool:
    while condition.type == "parenthesized_expression" and condition.named_child_count == 1:
        condition = condition.named_children[0]
    if not identifiers(condition):
        return text_of(condition) not in _FALSE
    if condition.type in ("tuple", "lambda"):
        return True
    if condition.child_count != 3:
        return False
    left, operator, right = condition.children
    if operator.type in ("or", "||"):
        return any(not identifiers(side) and text_of(side) not in _FALSE for side in (left, right))
    return operator.type in ("==", "===", "is", "<=", ">=") and tokens(left) == tokens(right)


def _effective(function: "Node") -> Iterator["Node"]:
    """The function's nodes, without those that never run or whose failure is thrown away."""
    ignored: set[Node | None] = set()

    def enter(node: "Node") -> bool:
        if node in ignored:
            return False
        ignored.update(_ineffective_parts(node, function))
        return True

    return (node for node in walk(function, enter) if node not in ignored)


def _ineffective_parts(node: "Node", function: "Node") -> list["Node | None"]:
    if node.type in _BLOCKS:
        statements = node.named_children
        end = next((at for at, one in enumerate(statements) if _leaves_block(one)), len(statements))
        return [*statements[end + 1 :], *(one for one in statements if _is_never_called(one, function))]
    if node.type in ("if_statement", "if_expression", "while_statement"):
        never = field_text(node, "condition").strip("()") in _FALSE
        return [node.child_by_field_name("consequence") or node.child_by_field_name("body")] if never else []
    is_empty_loop = node.type in ("for_statement", "for_in_statement") and field_text(node, "right") in ("[]", "()")
    if is_empty_loop or _swallows_failures(node):
        return [node.child_by_field_name("body")]
    return []


def _leaves_block(statement: "Node") -> bool:
    inner = statement.named_children[0] if statement.type == "expression_statement" else statement
    if inner.type == "if_statement" and field_text(inner, "condition").strip("()") in ("True", "true", "1"):
        return field_text(inner, "consequence").strip("{}; \n\t") == "return"
    return inner.type in ("return_statement", "return_expression", "continue_statement", "break_statement")


def _is_never_called(statement: "Node", function: "Node") -> bool:
    if statement.type not in ("function_definition", "function_declaration", "function_item"):
        return False
    return text_of(function).count(field_text(statement, "name")) == 1


def _swallows_failures(node: "Node") -> bool:
    if node.type == "with_statement":
        names = identifiers(node.named_children[0])
        return "suppress" in names and bool(names & {"AssertionError", "Exception", "BaseException"})
    if node.type != "try_statement":
        return False
    return any(_swallows(clause) for clause in node.children if clause.type in ("except_clause", "catch_clause"))


def _swallows(clause: "Node") -> bool:
    *caught, body = clause.named_children
    names = {name for one in caught for name in identifiers(one)}
    if clause.type == "except_clause":
        catches = not names or bool(names & {"AssertionError", "Exception", "BaseException"})
    else:
        is_java = any(one.type == "catch_formal_parameter" for one in caught)
        catches = not is_java or bool(names & {"AssertionError", "Error", "Throwable"})
    reports = re.compile(r"raise|throw|fail|assert|expect|reject|done|append|push|add|t$", re.IGNORECASE)
    return catches and not any(reports.match(word) for word in tokens(body).split())
