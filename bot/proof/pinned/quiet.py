"""Finds the code that nobody expects a test for: comments, imports, types, logging, messages and tuning.

The grammars seldom use one node name for two things, so one table serves every language.
"""

import re

from tree_sitter import Node

from bot.proof.pinned.nodes import CALLS, CASTS, IFS, STRINGS, callee, function_around, names, statements
from bot.proof.syntax import field_text, text_of

_QUIET_NODES = names("""
    ERROR comment line_comment block_comment hash_bang_line pass_statement assert_statement
    import_statement import_from_statement future_import_statement import_declaration use_declaration export_clause
    package_clause package_declaration extern_crate_declaration global_statement nonlocal_statement
    type type_annotation type_arguments type_parameters type_alias_statement type_alias_declaration type_declaration
    ambient_declaration function_signature abstract_method_signature array_type literal_type type_item where_clause
    accessibility_modifier visibility_modifier override_modifier modifiers
    attribute_item inner_attribute_item marker_annotation annotation macro_definition
""")
# Elsewhere a type may decide what happens, as in `new` or `catch`.
_HAVE_A_TYPE = CASTS | names("""
    parameter parameter_declaration variadic_parameter_declaration formal_parameter spread_parameter
    function_declaration method_declaration function_item func_literal
    var_spec field_declaration local_variable_declaration const_item static_item
""")
_LOGGER = re.compile(
    r"(?:^|[.:])_*(?:[skg]?log|\w*logger|logging|console|warnings|tracing)(?:\(\))?[.:]+"
    r"(?:debug|info|warn|error|exception|critical|fatal|trace|log|print|fine|severe|with|is\w*enabled|v\b)",
    re.IGNORECASE,
)
# These are logging only as statements: `y = log(x)` is not.
_PRINTS = re.compile(
    r"(?:^|[._:])(?:e?print(?:ln|f)?|debugf?|logf?|warnf?|warning|deprecated?|emitWarning|printStackTrace|dbg)$"
    r"|^(?:info|trace|error|\w*assert\w*|unreachable|todo|unimplemented)$",
    re.IGNORECASE,
)
_OUTPUT = ("print", "console.log", "fmt.Println", "fmt.Printf")
_TUNES = re.compile(
    r"(?:^|[.:])(?:[sS]leep|R?Lock|R?Unlock|Grow|Helper|unref|with_capacity|shrink_to_fit|captureStackTrace|getLogger"
    r"|TypeVar|ParamSpec|NewType|lru_cache)$|^(?:make|require|Symbol)$"
)
_CLEANS_UP = re.compile(r"(?:Close|Stop|cancel)\(\)$")
_REPORTS = re.compile(r"(?:errorf?|err|exception|warning|panic|expect|bail|fail|fatalf?|wrapf?|errors\.new)$", re.I)
_TEXT_NAMES = re.compile(
    r"(?:\w*_)?(?:msg|message|help|hint|description|doc|usage|reason|metavar|epilog|stacklevel|version|err_?msg)"
    r"|__(?:all|version|author|slots|doc|license)__|serialVersionUID|\w+(?:Message|Msg)",
    re.IGNORECASE,
)
_STATEMENT_PLACES = names("expression_statement block match_arm arrow_function lambda")
_PRINTERS = frozenset({"__repr__", "Error", "GoString"})
_NOT_UNDER_TEST = re.compile(r"(?:\w+\.)?TYPE_CHECKING|__name__ == .__main__.|\(require\.main === module\)")
_RUST_TEST = re.compile(r"#\[(?:[\w:]*test\b|bench|cfg\((?:all\()?test\b)")


def is_quiet(node: Node) -> bool:
    """Whether nothing in this node is worth breaking."""
    kind = node.type
    is_type = kind.endswith(("_type", "type_identifier")) and node.parent and node.parent.type in _HAVE_A_TYPE
    if is_type or (kind in _QUIET_NODES and node.is_named):
        return True
    if kind in CALLS:
        name, is_statement = callee(node), node.parent is not None and node.parent.type in _STATEMENT_PLACES
        if name in _OUTPUT and _is_all_that_its_function_does(node):
            return False
        return bool(_LOGGER.search(name) or _TUNES.search(name) or (is_statement and _PRINTS.search(name)))
    if kind == "defer_statement" and _CLEANS_UP.search(text_of(node)):
        return True
    if kind in STRINGS:
        return _is_message(node)
    if kind in IFS:
        return _only_logs(node) or bool(_NOT_UNDER_TEST.fullmatch(field_text(node, "condition")))
    if kind in ("expression_statement", "defer_statement", "await", "await_expression"):
        return all(child.type in STRINGS or is_quiet(child) for child in node.named_children)
    if kind == "interface_declaration":  # Java's may hold code
        return "return " not in text_of(node)
    if kind == "impl_item":
        return field_text(node, "trait").endswith("Debug") or _is_rust_test(node)
    if kind == "raise_statement":
        return "NotImplementedError" in text_of(node)
    if kind == "export_statement":
        return node.child_by_field_name("source") is not None
    return _is_named_as_text(node) or _is_rust_test(node)


def _is_all_that_its_function_does(call: Node) -> bool:
    """Then what it prints is the function's result, unless that is a log by its name."""
    function = function_around(call)
    body = function and function.child_by_field_name("body")
    name = field_text(function, "name") if function else ""
    if body is None or not name or re.search(r"(?i)log|debug|warn|trace|err|info|main|usage|help", name):
        return False
    return all(text_of(one).startswith((*_OUTPUT, '"""')) for one in statements(body))


def _is_message(string: Node) -> bool:
    """Whether a string is part of an error."""
    node = string.parent
    while node and not node.type.endswith(("block", "statement_list")):
        if node.type in ("raise_statement", "throw_statement"):
            return True
        if node.type in CALLS and _REPORTS.search(callee(node)):
            return True
        node = node.parent
    return False


def _only_logs(branch: Node) -> bool:
    body = branch.child_by_field_name("consequence")
    if body is None or branch.child_by_field_name("alternative"):
        return False
    return all(map(is_quiet, statements(body)))


def _is_named_as_text(node: Node) -> bool:
    """A message under its usual name, as in `help="…"`, or a function that only words an object."""
    if node.type in ("function_definition", "method_declaration"):
        return field_text(node, "name") in _PRINTERS
    if node.type == "assignment" and field_text(node, "type").endswith("TypeAlias"):
        return True
    if node.type not in ("keyword_argument", "assignment", "pair", "variable_declarator", "const_spec"):
        return False
    name, value = text_of(node.named_children[0]).strip("\"'"), node.named_children[-1]
    if not _TEXT_NAMES.fullmatch(name):
        return False
    has_text = bool(re.search("[\"'`]", text_of(value)))
    return has_text or name.startswith("__") or name in ("stacklevel", "serialVersionUID")


def _is_rust_test(node: Node) -> bool:
    above = node.prev_named_sibling if node.type.endswith("_item") else None
    while above and above.type == "attribute_item":
        if _RUST_TEST.match(text_of(above)):
            return True
        above = above.prev_named_sibling
    return False
