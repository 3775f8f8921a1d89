"""As much of Actions' `${{ }}` language as a `run-name` needs. Anything more is an error, never a guess."""

import ast
import re

TOKEN = re.compile(r"'(?:[^']|'')*'|&&|\|\||[=!]=|!|[A-Za-z_][\w.-]*")
OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "==": "==", "!=": "!=", "format": "format"}
LITERALS = {"true": True, "false": False, "null": ""}


def interpolate(template, context):
    """`context` maps whole names, such as `inputs.run`, to values."""
    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: _text(_evaluate(match[1], context)), template, flags=re.DOTALL)


def _text(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def _evaluate(source, context):
    def translate(match):
        word = match[0]
        if word.startswith("'"):
            return repr(word[1:-1].replace("''", "'"))
        return OPERATORS.get(word) or repr(LITERALS.get(word, context.get(word, "")))

    return _value(ast.parse(f"({TOKEN.sub(translate, source)})", mode="eval").body)


def _value(node):
    match node:
        case ast.Constant(value):
            return value
        case ast.BoolOp(op, operands):
            values = [_value(operand) for operand in operands]
            return next((value for value in values if bool(value) == isinstance(op, ast.Or)), values[-1])
        case ast.UnaryOp(ast.Not(), operand):
            return not _value(operand)
        case ast.Compare(left, [op], [right]):
            return (_text(_value(left)).lower() == _text(_value(right)).lower()) == isinstance(op, ast.Eq)
        case ast.Call(ast.Name("format"), [template, *values]):
            return _value(template).format(*(_text(_value(value)) for value in values))
    raise NotImplementedError(f"the test GitHub cannot evaluate {ast.unparse(node)}")
