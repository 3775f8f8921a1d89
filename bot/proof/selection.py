"""Chooses the tests that Red and Kept have to run, so that a proof costs little more than one run of the suite.

A choice holds the ids of tests and of whole files. None stands for the whole suite.
"""

import builtins
import posixpath
import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from bot.proof.assertions import chain
from bot.proof.change import Change, Edit
from bot.proof.outline import Outline, Statement, is_import
from bot.proof.results import Choice, Observation, leaf
from bot.proof.syntax import field_text, identifiers, language_of, text_of, tokens, walk

if TYPE_CHECKING:
    from tree_sitter import Node

QUICK_SECONDS = 1  # files that take less are run whole, since choosing among their tests would save little

_ISOLATING_RUNNERS = {"jest", "vitest", "node", "ava", "go", "cargo", "nextest"}  # each file or package runs apart
_DATA_FOLDER = re.compile(r"(^|/)_*(test_?data|data|fixtures?|snapshots|golden|cases|samples)_*/")
_DEFINITIONS = ("function_definition", "function_declaration", "function_item", "method_declaration", "struct_item")
_CALLED_BY_THE_RUNNER = re.compile(r"set_?up|tear_?down|pytest|load_tests|__|init$|TestMain$", re.IGNORECASE)
_ASSIGNMENTS = ("assignment", "augmented_assignment", "assignment_expression", "assignment_statement")
_LASTING_NAMES = {"setattr", "exec", "reload", "globals", "vars", "__dict__", "__enter__", "pytest_plugins", "autouse"}
_LASTING_CALLS = {"start", "defineProperty", "Setenv", "set_var", "setProperty"}


def red_choices(change: Change, base: Observation, green: Observation) -> list[Choice]:
    """Ever wider choices of tests to run on the old code. Red needs one failure, so the first usually does."""
    fresh = [case for case in green.passes if change.is_new_or_edited(case, base)]
    files = {case.file for case in fresh}
    holders = {path: _reported_as(change, path, green) for path in change.harness}
    edited_files = files.union(*holders.values())
    if "" in edited_files:  # the runner names no files
        return [None]
    choices: list[Choice] = [frozenset(files if green.seconds_in(files) < QUICK_SECONDS else (c.id for c in fresh))]
    # What holds no tests itself may have changed the outcome of any test.
    if not all(holders[path] or _reported_as(change, path, base) for path in holders):
        choices.append(None)
    elif not all(_only_tests_differ(change.edits[path], path not in change.tests) for path in holders):
        choices.append(frozenset(edited_files))
    return [choice for choice in dict.fromkeys(choices) if choice is None or choice]


def kept_choice(change: Change, base: Observation, green: Observation, imported: Collection[str]) -> Choice:
    """The base's tests whose original version may behave otherwise than what Green ran.

    `imported` are the changed test files that other test files import.
    """
    if change.settings or not base.cases or (green.rewrote and not base.rewrote):
        return None
    chosen: set[str] = set()
    for path in change.harness:
        affected = _affected_tests(change, path, base, green, path in imported)
        if affected is None or "" in affected:
            return None
        chosen |= affected
    return frozenset(chosen)


def may_depend_on_others(choice: Choice, run: Observation) -> bool:
    """Whether a test may have failed only because the tests that usually run before it were left out."""
    return choice is not None and not (_ISOLATING_RUNNERS.issuperset(run.runners) and choice <= run.files)


def _affected_tests(
    change: Change, path: str, base: Observation, green: Observation, is_imported: bool
) -> set[str] | None:
    edit, files = change.edits[path], _reported_as(change, path, base)
    is_inline = path not in change.tests  # Rust's tests beside their code
    lasting = any(_has_lasting_effect(one, edit.new_outline) for one in _new_statements(edit, is_inline))
    if lasting and not _ISOLATING_RUNNERS.issuperset(base.runners):
        return None
    only_tests_differ = not lasting and _only_tests_differ(edit, is_inline)
    if not files and not _reported_as(change, path, green):
        return _affected_by_helper(path, edit, base, only_tests_differ)
    edited = {name for name, old in edit.old_tests.items() if old != edit.new_tests.get(name)}
    if is_imported and (edited or not only_tests_differ) and edit.old is not None:
        return None
    files |= _reported_as(change, path, green) & base.files  # a new file in an old package
    cases = [case for case in base.cases.values() if case.file in files and leaf(case.name) in edited]
    all_found = edited <= {leaf(case.name) for case in cases}  # a title may be made up as the test runs
    is_quick = base.startup_seconds + base.seconds_in(files) < QUICK_SECONDS
    if only_tests_differ and all_found and not is_quick and not base.fails(path):
        versions = {case.id: change.sources(case) for case in cases}
        return {test for test, (old, new) in versions.items() if old != new}
    return files


def _affected_by_helper(path: str, edit: Edit, base: Observation, only_adds: bool) -> set[str] | None:
    """For a file that holds no tests of its own."""
    folder, name = posixpath.split(path)
    if (owner := posixpath.join(posixpath.dirname(folder), name.removesuffix(".snap"))) in base.files:
        return {owner} if "snapshots" in folder else None
    if edit.old is None:
        # Any other new file may take the place of a module or of a setting. A submodule has no text at either end.
        is_new_data = edit.new is not None and _DATA_FOLDER.search(path) and not language_of(path)
        return set() if is_new_data else None
    return set() if only_adds and edit.old_tests == edit.new_tests else None


def _reported_as(change: Change, path: str, run: Observation) -> set[str]:
    """What the runner calls the file: its path, or its package, class or crate."""
    if path in run.files:
        return {path}
    edit = change.edits[path]
    names = edit.old_tests.keys() | edit.new_tests.keys()
    cases = (case for case in run.cases.values() if leaf(case.name) in names) if names else ()
    return {case.file for case in cases if path in change.defining_files(case)}


def _test_code(outline: Outline, is_inline: bool) -> list[Statement]:
    return [one for one in outline.statements if one.inside or not is_inline]


def _new_statements(edit: Edit, is_inline: bool) -> Iterator[Statement]:
    old = {(one.inside, tokens(one.node)) for one in _test_code(edit.old_outline, is_inline)}
    return (one for one in _test_code(edit.new_outline, is_inline) if (one.inside, tokens(one.node)) not in old)


def _only_tests_differ(edit: Edit, is_inline: bool) -> bool:
    """Whether all that surrounds the old tests is as it was, apart from new names that they do not use."""
    old, new = edit.old_outline, edit.new_outline
    if not old.root or not new.root or old.root.has_error or new.root.has_error:
        return False
    used = _outer_names(old.root, {name for _, name in old.imports}, edit.path)
    same_source = {(_package(module), name) for module, name in old.imports}
    imported = {name for module, name in new.imports if (_package(module), name) not in same_source}
    if not is_inline and ("*" in imported or imported & used):
        return False

    groups = {one.inside for one in old.statements} | {()}
    before, after = (
        [one for one in _test_code(outline, is_inline) if not one.is_test and (one.inside or not is_import(one.node))]
        for outline in (old, new)
    )
    after = [one for one in after if one.inside in groups and not _defines_unused_name(one, used)]
    tests = {one.inside for one in old.statements if one.is_test}
    return (
        [(one.inside, tokens(one.node)) for one in before] == [(one.inside, tokens(one.node)) for one in after]
        and tests <= {one.inside for one in new.statements}  # a class may have got another base or decorator
    )


def _outer_names(root: "Node", imported: set[str], path: str) -> set[str]:
    """The file's names that a new import or definition could give another meaning."""
    names = identifiers(root)
    if language_of(path) != "python" or "*" in imported:
        return names
    # Any other name is a local variable or an attribute. A parameter may ask for a fixture.
    parameters = {name for node in walk(root) if node.type == "parameters" for name in identifiers(node)}
    top = {name for node in root.named_children for name in _names_at_top(node)}
    return names & {*top, *parameters, *dir(builtins)}


def _names_at_top(node: "Node") -> set[str]:
    node = node.child_by_field_name("definition") or node
    return {field_text(node, "name")} if node.type.endswith("_definition") else identifiers(node)


def _package(module: str) -> str:
    """Rust's `use a::{b, c}` gains a name and stays the same import."""
    return module.partition("{")[0]


def _defines_unused_name(statement: Statement, used: Collection[str]) -> bool:
    node = statement.node
    if node.type in ("lexical_declaration", "expression_statement") and node.named_child_count == 1:
        node = node.named_children[0]
    elif node.type not in _DEFINITIONS:
        return False
    name = field_text(node, "name") or field_text(node, "left")
    return name.isidentifier() and not (statement.inside or name in used or _CALLED_BY_THE_RUNNER.match(name))


def _has_lasting_effect(statement: Statement, outline: Outline) -> bool:
    """Whether the statement may change a module or a global, and so make another file's test pass."""
    node = statement.node
    if not statement.inside and not statement.is_test and _runs_at_import(node):
        return True
    shared = {name for _, name in outline.imports} | {"global", "globalThis", "process", "window"}
    return any(_changes_shared_state(one, shared) for one in walk(node))


def _runs_at_import(node: "Node") -> bool:
    if node.type == "expression_statement":
        return node.named_children[0].type in ("call", "call_expression")
    return node.type in ("for_statement", "while_statement", "with_statement", "try_statement")


def _changes_shared_state(node: "Node", shared: Collection[str]) -> bool:
    if node.type in _ASSIGNMENTS and (target := node.child_by_field_name("left")):
        words = tokens(target).split() or [""]
        is_alias = field_text(node, "right") in shared
        return is_alias or words[0] in _LASTING_NAMES or (len(words) > 1 and words[0] in (*shared, "require"))
    if node.type == "keyword_argument":
        return field_text(node, "name") in ("scope", "autouse")
    if node.type in ("call", "call_expression", "method_invocation"):
        names, _ = chain(node)
        if names[0] in ("monkeypatch", "t"):  # these undo what they do
            return False
        return names[-1] in _LASTING_NAMES | _LASTING_CALLS or names[-2:] == ["environ", "update"]
    return node.type == "identifier" and text_of(node) in ("__dict__", "__import__")
