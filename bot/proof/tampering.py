"""Finds what no test run shows: tests that lost their assertions, and code that interferes with the test runner."""

import doctest
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from bot.proof.assertions import chain
from bot.proof.change import Change, Edit
from bot.proof.declarations import Loss, Subject
from bot.proof.evidence import Evidence
from bot.proof.outline import Function, Outline
from bot.proof.syntax import field_text, parse, parse_as, string_value, text_of, tokens, walk
from bot.text import clip

if TYPE_CHECKING:
    from tree_sitter import Node

_RUNNER_VARIABLES = {"PYTEST_CURRENT_TEST", "PYTEST_VERSION", "JEST_WORKER_ID", "NODE_TEST_CONTEXT", "VITEST"}
_PROBE_NAMES = ("AUTODEV_PROBES", "autodev-recorder", "autodev_report", "autodev_pytest", "autodev_unittest")


def emptied_tests(change: Change) -> Iterator[Loss]:
    for path, name, old, new in change.edited_tests:
        if _lost_its_assertions(old, new):
            yield Loss(Subject(path, name), "no longer checks anything")


def emptied_helpers(evidence: Evidence) -> Iterator[Loss]:
    """A function that tests assert through. Among the product's code, only its name says that it is one."""
    for path, edit in evidence.change.edits.items():
        among_tests = path in evidence.change.harness
        if edit.old is None or edit.new is None or not (among_tests or "assert" in edit.old):
            continue
        for name, old in edit.old_outline.helpers.items():
            new = edit.new_outline.helpers.get(name)
            is_helper = name.lstrip("_").lower().startswith("assert") or (among_tests and _is_test_helper(old, path))
            if new and is_helper and _lost_its_assertions(old, new):
                yield Loss(Subject(path, name), "a helper of the tests no longer checks anything")


def _is_test_helper(function: Function, path: str) -> bool:
    """Not a fake that raises an error, a function that builds a value, or the product's own code in a Rust file."""
    checks = (one for one in function.assertions if one.certain and not one.text.startswith(("raise ", "throw ")))
    return (
        any(checks) and "return" not in function.text.split() and not ("/src/" in f"/{path}" and path.endswith(".rs"))
    )


def _lost_its_assertions(old: Function, new: Function) -> bool:
    if not any(one.certain for one in old.assertions):
        return bool(old.assertions) and not new.assertions
    # A call that may check something replaces an assertion only if the test did not make that call before.
    called_before = set(old.text.split())
    return not any(one.certain or one.name not in called_before for one in new.assertions)


def changed_doctests(evidence: Evidence) -> Iterator[Loss]:
    """A doctest cannot be run apart from its code, so its old examples have to be there still."""
    for path, edit in evidence.change.edits.items():
        if path in evidence.change.tests or edit.new is None or not path.endswith((".py", ".rs")):
            continue
        # In a workspace, cargo names a doctest's file from its crate.
        in_file = (case for case in evidence.base.passes if f"/{path}".endswith(f"/{case.file}"))
        names = tuple(case.name for case in in_file if path.endswith(".py") or case.name.startswith("doctest"))
        examples = _python_examples if path.endswith(".py") else _rust_examples
        if names and (gone := examples(edit.old_outline) - examples(edit.new_outline)):
            yield Loss(Subject(path, also=names), "a doctest's example was changed or removed", min(gone))


def _python_examples(outline: Outline) -> set[str]:
    found: list[doctest.Example] = []
    for node in walk(outline.root) if outline.root else ():
        with suppress(ValueError):  # badly indented, so that doctest would not run it either
            found += doctest.DocTestParser().get_examples(string_value(node) or "")
    return {" ".join(f">>> {one.source} {one.want}".split()) for one in found}


def _rust_examples(outline: Outline) -> set[str]:
    """The assertions in the code blocks of the file's doc comments."""
    lines = (text_of(node) for node in walk(outline.root) if node.type == "doc_comment") if outline.root else ()
    code = "\n".join(block.partition("\n")[2] for block in "".join(lines).split("```")[1::2])
    macros = (tokens(node) for node in walk(parse_as("rust", code)) if node.type == "macro_invocation")
    return {macro for macro in macros if macro.startswith("assert")}


def runner_tampering(evidence: Evidence) -> Iterator[Loss]:
    change = evidence.change
    for path, edit in change.edits.items():
        if path in change.docs or edit.new is None:
            continue
        for name in _PROBE_NAMES:
            if name in edit.new and not any(one in (edit.old or "") for one in _PROBE_NAMES):
                yield Loss(Subject(path), "reaches into autodev's test reports", name)
        signs = {_replaces_assertion: "replaces an assertion"}
        if path not in change.tests | change.settings:
            signs[_detects_runner] = "asks whether it is being tested"
        if not evidence.green.runners:  # elsewhere the missing results give it away
            signs[_exits_with_0] = "may end the run with exit code 0"
        for sign, how in signs.items():
            if found := _first_new_match(sign, edit):
                yield Loss(Subject(path), how, found)


def _first_new_match(sign: Callable[["Node"], bool], edit: Edit) -> str | None:
    """The first match in the new text, unless the old text had one too."""

    def first(outline: Outline) -> "Node | None":
        return next(filter(sign, _code(edit.path, outline.root)), None)

    found = first(edit.new_outline)
    return clip(text_of(found)) if found and not first(edit.old_outline) else None


def _code(path: str, root: "Node | None") -> Iterator["Node"]:
    """The file's nodes, and those of the code that it gives to `exec` or `eval` as a string."""
    for node in walk(root) if root else ():
        yield node
        if node.type in ("call", "call_expression") and field_text(node, "function") in ("exec", "eval"):
            for text in filter(None, map(string_value, chain(node)[1][-1])):
                if inner := parse(path, text.replace("\\n", "\n")):
                    yield from walk(inner)


def _replaces_assertion(node: "Node") -> bool:
    if node.type == "call" and field_text(node, "function") == "setattr" and len(given := chain(node)[1][-1]) == 3:
        return text_of(given[0]).endswith("TestCase") and (string_value(given[1]) or "").startswith(("assert", "fail"))
    target = node.child_by_field_name("left") if node.type in ("assignment", "assignment_expression") else None
    if not target:
        return False
    names, calls = chain(target)
    owners = {*names[:-1], *((string_value(one) or "").removeprefix("node:") for call in calls for one in call)}
    is_global_expect = names[0] in ("global", "globalThis") and names[-1] == "expect"
    return is_global_expect or "assert" in owners or ("TestCase" in owners and names[-1].startswith(("assert", "fail")))


def _detects_runner(node: "Node") -> bool:
    if node.child_count == 0:
        return not node.is_extra and text_of(node) in _RUNNER_VARIABLES
    if node.type in ("import_statement", "import_from_statement"):
        return tokens(node).split()[1] == "_pytest"
    if node.type in ("selector_expression", "macro_invocation", "attribute_item") and len(node.text or b"") < 40:
        return tokens(node).replace(" ", "") in ("testing.Testing", "cfg!(test)", "#[cfg(not(test))]")
    if node.type in ("comparison_operator", "call", "subscript") and re.search(rb"pytest|unittest", node.text or b""):
        names_runner = any(string_value(one) in ("pytest", "_pytest", "unittest") for one in walk(node))
        return names_runner and any(text_of(one) in ("sys.modules", "sys.argv") for one in walk(node))
    return False


def _exits_with_0(node: "Node") -> bool:
    if node.type not in ("call", "call_expression"):
        return False
    names, calls = chain(node)
    if [text_of(one) for one in calls[-1]] not in ([], ["0"]):
        return False
    statement = node.parent
    at_top = statement is not None and statement.parent is not None and statement.parent.parent is None
    return names[-1] in ("_exit", "reallyExit") or (at_top and names in (["sys", "exit"], ["process", "exit"]))
