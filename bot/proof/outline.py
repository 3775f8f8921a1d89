"""Takes a source file apart into its tests, its other functions, its imports and the rest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from bot.proof.assertions import Assertion, Scope, assertions, chain
from bot.proof.results import leaf
from bot.proof.syntax import (
    field_text,
    identifiers,
    is_comment,
    language_of,
    parse,
    string_value,
    text_of,
    tokens,
    walk,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = ("function_definition", "function_declaration", "method_declaration", "function_item")
_JS_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_JS_TESTS = {"it", "test", "specify", "xit", "fit", "xtest"}
_JS_SUITES = {"describe", "context", "suite", "xdescribe", "fdescribe"}
_JS_HOOKS = {"before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll"}
_IMPORTS = ("import_statement", "import_from_statement", "import_declaration", "use_declaration")
_LIBRARY = re.compile(r"\b(assert|chai|testify/require|matryer/is)\b")
_HELPERS = re.compile(r"helper|support|conftest|\btests?\b|testing|testutil|\butils?\b|\bcommon\b")


@dataclass(frozen=True)
class Function:
    text: str  # without comments and layout
    assertions: tuple[Assertion, ...]
    owner: str = field(default="", compare=False)  # the class or suite that it is in


@dataclass(frozen=True)
class Statement:
    """A statement at the top of the file, or directly in a class, suite or module."""

    node: "Node"
    inside: tuple[str, ...]  # the heading of each class or suite around it
    is_test: bool


class Outline:
    """A file in a language that is not parsed has no parts."""

    def __init__(self, path: str, source: str) -> None:
        language = language_of(path) or ""
        self._language = "javascript" if language in ("typescript", "tsx") else language
        self.root = parse(path, source)

    @cached_property
    def tests(self) -> dict[str, list[Function]]:
        """By name. Names repeat, in different classes or suites."""
        found: dict[str, list[Function]] = {}
        for node, name in self._test_nodes.items():
            attributes = [tokens(one) for one in rust_attributes(node)]
            expected = [Assertion(one, True) for one in attributes if "should_panic" in one]
            text = " ".join([*attributes, tokens(node)])
            test = Function(text, (*expected, *self._assertions_of_test(node)), self._owner(node))
            found.setdefault(leaf(name), []).append(test)
        return found

    @cached_property
    def helpers(self) -> dict[str, Function]:
        """The functions that are not tests, by name."""
        return {
            name: Function(tokens(nodes[0]), tuple(one for node in nodes for one in assertions(node, self._scope)))
            for name, nodes in self._helper_nodes.items()
        }

    @cached_property
    def imports(self) -> set[tuple[str, str]]:
        """Each imported name, after the module that it comes from. `*` stands for names that the file does not give."""
        nodes = (one.node for one in self.statements if is_import(one.node))
        return {pair for node in nodes for pair in _imported(node)}

    @cached_property
    def statements(self) -> list[Statement]:
        found = []
        stack: list[tuple[Node, tuple[str, ...]]] = [(self.root, ())] if self.root else []
        while stack:
            body, inside = stack.pop()
            for node in body.named_children:
                if inner := self._body_of_group(node):
                    heading = (node.text or b"")[: inner.start_byte - node.start_byte].decode(errors="replace")
                    stack.append((inner, (*inside, "".join(heading.split()))))
                elif not is_comment(node) and not self._is_attribute_of_test(node):
                    found.append(Statement(node, inside, _expression(node) in self._test_nodes))
        return found

    def _body_of_group(self, node: "Node") -> "Node | None":
        """The body of a class, a suite or a module."""
        node = node.child_by_field_name("definition") or _expression(node)
        if node.type in ("class_definition", "mod_item") or (node.type, self._language) == (
            "class_declaration",
            "java",
        ):
            return node.child_by_field_name("body")
        if node.type == "call_expression" and self._language == "javascript":
            names, calls = chain(node)
            if _JS_SUITES.intersection(names) and calls[-1] and calls[-1][-1].type in _JS_FUNCTIONS:
                return calls[-1][-1].child_by_field_name("body")
        return None

    def _owner(self, test: "Node") -> str:
        group = test.parent
        while group and not self._body_of_group(group):
            group = group.parent
        if group and group.type == "call_expression":
            return string_value(chain(group)[1][-1][0]) or ""
        return field_text(group, "name") if group else ""

    def _is_attribute_of_test(self, node: "Node | None") -> bool:
        if not node or node.type != "attribute_item":
            return False
        while node and (node.type == "attribute_item" or is_comment(node)):
            node = node.next_named_sibling
        return node in self._test_nodes

    @cached_property
    def _nodes(self) -> list["Node"]:
        """Those that may be a test or a helper. Only JavaScript declares tests inside functions."""
        if not self.root:
            return []
        if self._language == "javascript":
            wanted = ("call_expression", "function_declaration", "variable_declarator", "method_definition")
            return [node for node in walk(self.root) if node.type in wanted]
        return [node for node in walk(self.root, lambda one: one.type not in _FUNCTIONS) if node.type in _FUNCTIONS]

    @cached_property
    def _test_nodes(self) -> dict["Node", str]:
        if self._language == "javascript":
            return dict(_javascript_tests(self._nodes))
        tests = (node for node in self._nodes if _is_test(node, self._language))
        return {_with_decorators(node): field_text(node, "name") for node in tests}

    @cached_property
    def _helper_nodes(self) -> dict[str, list["Node"]]:
        found: dict[str, list[Node]] = {}
        for node in self._nodes:
            value = node.child_by_field_name("value")
            is_function = value.type in _JS_FUNCTIONS if value else node.child_by_field_name("body") is not None
            if is_function and _with_decorators(node) not in self._test_nodes:
                found.setdefault(field_text(node, "name"), []).append(node)
        return found

    def _assertions_of_test(self, node: "Node") -> list[Assertion]:
        if self._language != "javascript":
            return assertions(node, self._scope)
        _, *rest = chain(node)[1][-1]  # after the title: a function, or the name of one and its arguments
        named = [Assertion(text_of(one), False, text_of(one)) for one in rest if one.type == "identifier"]
        return [*named, *(found for one in rest for found in assertions(one, self._scope))]

    @cached_property
    def _scope(self) -> Scope:
        own: dict[str, bool | None] = dict.fromkeys(self._helper_nodes)
        libraries = {name for module, name in self.imports if _LIBRARY.search(module)}
        helpers = {name for module, name in self.imports if _HELPERS.search(module)} - libraries
        scope = Scope(
            self._language, own, libraries, helpers - {"testing", "test", "mock", "it", "describe"}, self._contexts()
        )
        for _ in range(3):  # a helper may assert through other helpers
            for name in [name for name in own if not own[name]]:
                found = [one.certain for node in self._helper_nodes[name] for one in assertions(node, scope)]
                own[name] = any(found) if found else None
        return scope

    def _contexts(self) -> set[str]:
        if self._language != "javascript":
            return set()
        functions = [chain(test)[1][-1][-1] for test in self._test_nodes]
        parameters = [field_text(one, "parameter") or field_text(one, "parameters") for one in functions]
        firsts = (name for text in parameters for name in re.findall(r"^\(?(\w+)", text))
        # A table's rows are given as parameters too, under names of their own.
        return {"t", *(name for name in firsts if re.fullmatch(r"\w{0,2}t\d?|test|tap", name))}


def _is_test(function: "Node", language: str) -> bool:
    name = field_text(function, "name")
    if language == "go":
        return name.startswith(("Test", "Fuzz", "Example")) and name != "TestMain"
    if language == "rust":
        paths = (text_of(one.named_children[0].named_children[0]) for one in rust_attributes(function))
        return any(path.endswith(("test", "test_case")) for path in paths)
    if language == "java":
        marks = (field_text(one, "name") for one in function.children[0].children if "annotation" in one.type)
        return name.startswith("test") or any(mark.endswith(("Test", "TestFactory")) for mark in marks)
    return name.startswith("test") and "fixture" not in tokens(_with_decorators(function).children[0])


def _javascript_tests(nodes: list["Node"]) -> Iterator[tuple["Node", str]]:
    declarers = set(_JS_TESTS)
    for node in nodes:
        if node.type == "variable_declarator" and field_text(node, "value").startswith("suite("):
            declarers.add(field_text(node, "name"))  # uvu's suites are functions that declare tests
        elif node.type == "call_expression":
            names, calls = chain(node)
            title = string_value(calls[-1][0]) if calls and len(calls[-1]) > 1 else None
            if title and declarers.intersection(names[:2]) and not (_JS_SUITES | _JS_HOOKS).intersection(names):
                yield node, re.sub(r"\\(.)", r"\1", title)


def rust_attributes(item: "Node") -> list["Node"]:
    """The attributes above an item, nearest first. In the tree they are its siblings."""
    found = []
    above = item.prev_named_sibling if item.type.endswith("_item") else None
    while above and (above.type == "attribute_item" or is_comment(above)):
        if not is_comment(above) and not above.has_error:
            found.append(above)
        above = above.prev_named_sibling
    return found


def _with_decorators(function: "Node") -> "Node":
    parent = function.parent
    return parent if parent and parent.type == "decorated_definition" else function


def _expression(statement: "Node") -> "Node":
    while statement.type in ("expression_statement", "await_expression") and statement.named_child_count:
        statement = statement.named_children[0]
    return statement


def is_import(statement: "Node") -> bool:
    if statement.type in ("lexical_declaration", "variable_declaration"):
        return all(field_text(one, "value").startswith("require(") for one in statement.named_children)
    return statement.type in _IMPORTS


def _imported(node: "Node") -> Iterator[tuple[str, str]]:
    if node.type in ("lexical_declaration", "variable_declaration"):
        for one in node.named_children:
            pattern = one.child_by_field_name("name") or one
            yield from ((field_text(one, "value"), name) for name in identifiers(pattern))
    elif specs := [one for one in walk(node) if one.type == "import_spec"]:  # Go
        for spec in specs:
            module = field_text(spec, "path").strip('"')
            name = field_text(spec, "name") or module.rpartition("/")[2]
            yield module, "*" if name in ("_", ".") else name
    elif source := node.child_by_field_name("module_name") or node.child_by_field_name("source"):
        names = {name for one in node.named_children if one != source for name in identifiers(one)}
        yield from ((text_of(source), name) for name in names or "*")
    else:  # one path, as in `import a.b` and `use a::b`
        path = tokens(node)
        yield from ((path, name) for name in ("*" if "*" in path else _bound_names(node)))


def _bound_names(node: "Node") -> set[str]:
    """Python binds the first name of a path or its alias, and Java and Rust the last."""
    words = tokens(node).split()
    if node.type == "import_statement":
        return {word for before, word in pairwise(words) if before in ("import", ",", "as")}
    return {word for word, after in pairwise(words) if after in ";,}" and word not in "},"}
