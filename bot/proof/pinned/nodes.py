"""What the grammars of Python, JavaScript, TypeScript, Go, Rust and Java call the same things."""

import re

from tree_sitter import Node

from bot.proof.syntax import parse


def names(words: str) -> frozenset[str]:
    return frozenset(words.split())


BLOCKS = names("""
    block statement_block statement_list constructor_body switch_case switch_default switch_block_statement_group
""")
FUNCTIONS = names("""
    function_definition lambda function_declaration function_expression generator_function_declaration
    generator_function arrow_function method_definition method_declaration func_literal function_item
    closure_expression constructor_declaration lambda_expression
""")
CALLS = names("call call_expression new_expression method_invocation object_creation_expression macro_invocation")
CASTS = names("as_expression satisfies_expression non_null_expression")  # TypeScript's, which do nothing as it runs
IFS = names("if_statement elif_clause if_expression")
LOOPS = names("while_statement while_expression do_statement for_statement for_clause")
OPERATIONS = names("""
    binary_operator boolean_operator comparison_operator binary_expression augmented_assignment assignment_statement
    augmented_assignment_expression compound_assignment_expr assignment_expression range_expression
""")
STRINGS = names("string template_string interpreted_string_literal raw_string_literal string_literal")
NUMBERS = names("""
    integer float number int_literal float_literal integer_literal decimal_integer_literal
    decimal_floating_point_literal hex_integer_literal
""")
BOOLEANS = names("true false boolean_literal")


def parse_bytes(path: str, data: bytes) -> Node | None:
    """Each byte that is not UTF-8 is parsed as one `?`, so that the offsets are those of `data`."""
    return parse(path, data.decode(errors="surrogateescape"))


def callee(call: Node) -> str:
    """What is called, as in `self.log.info`. Of a long chain, the end."""
    arguments = call.child_by_field_name("arguments") or call.children[-1]
    head = (call.text or b"")[: arguments.start_byte - call.start_byte]
    return "".join(head[-200:].decode(errors="replace").removeprefix("new ").split()).rstrip("!")


def statements(body: Node) -> list[Node]:
    """The statements of a block, or the one statement that stands in a block's place."""
    if body.type not in BLOCKS:
        return [body]
    return [statement for child in body.named_children if not child.is_extra for statement in statements(child)]


def function_around(node: Node) -> Node | None:
    around = node.parent
    while around and around.type not in FUNCTIONS:
        around = around.parent
    return around


def called_name(call: Node) -> str:
    """The last name of what is called."""
    return re.split(r"\W", callee(call))[-1]


def unwrapped(node: Node) -> Node:
    """The node with its brackets, if it has any."""
    return node.parent if node.parent and node.parent.type == "parenthesized_expression" else node
