"""Replaces a constant or a regular expression with a wrong one."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from bot.proof.pinned.nodes import BOOLEANS, CALLS, LOOPS, NUMBERS, OPERATIONS, STRINGS, called_name, names, unwrapped
from bot.proof.syntax import field_text, text_of

_OPPOSITE = {"true": "false", "false": "true", "True": "False", "False": "True"}
_ARGUMENTS = names("arguments argument_list")
# As an argument, a name, a prefix or a first index seldom shows in a result. It does in these calls.
_WORKS_ON_TEXT = re.compile(
    r"r?(?:split|partition)|join|replace(?:All)?|[lr]?strip|(?:starts|ends)_?with|includes|contains|indexOf"
    r"|(?:has|trim|remove|strip_)(?:pre|suf)fix|strftime|strptime|round|toFixed",
    re.IGNORECASE,
)
_TAKES_A_PATTERN = re.compile(r"(?:must)?compile|(?:full)?match|matches|search|sub|findall|finditer|RegExp", re.I)


def wrong_literals(node: Node) -> Iterator[str]:
    """The code of each wrong one."""
    kind = node.type
    if kind == "regex":
        yield from _regex(node)
    if not node.is_named or (kind not in BOOLEANS and kind not in NUMBERS and kind not in STRINGS):
        return
    old, parent = text_of(node), unwrapped(node).parent or node
    call = _called_with(node)
    is_pattern = kind in STRINGS and bool(_TAKES_A_PATTERN.fullmatch(call)) and parent.named_children[0] == node
    if kind in BOOLEANS:
        yield from [_OPPOSITE[old]] if parent.type not in LOOPS and old in _OPPOSITE else []
    elif parent.type in (*_ARGUMENTS, "keyword_argument") and (kind in STRINGS or old in ("0", "1")):
        if is_pattern or _WORKS_ON_TEXT.fullmatch(call):
            yield from _number(old) if kind in NUMBERS else _string(node, parent)
    elif kind in STRINGS:
        yield from _string(node, parent)
    elif not (parent.type in OPERATIONS and any(child.type in ("<", "<=", ">", ">=") for child in parent.children)):
        yield from _number(old)  # in a comparison, moving the boundary has tried this


def _number(old: str) -> Iterator[str]:
    if hexadecimal := re.fullmatch(r"0[xX]([\da-fA-F]+)", old):
        yield hex(int(hexadecimal[1], 16) ^ 1)
    elif found := re.fullmatch(
        r"(0|[1-9][\d_]{0,30})((?:\.\d*)?(?:[eE]-?\d+)?_?(?:[iuf]\d+|[iu]size|[LlFfDdn])?)", old
    ):
        yield f"{int(found[1].replace('_', '')) + 1}{found[2]}"


def _string(node: Node, parent: Node) -> Iterator[str]:
    old = text_of(node)
    is_key = parent.child_by_field_name("key") == node or "subscript" in parent.type
    is_tag = parent.type == "assignment" and text_of(parent).startswith("_")  # any text would do for a private name
    if is_key or is_tag or re.search(r"\w\w \w\w|\n", old) or old[-1] not in "\"'`":  # prose is a message
        return
    quote = old[-3:] if old.endswith(('"""', "'''")) else old[-1]
    is_template = any(child.type in ("interpolation", "template_substitution") for child in node.children)
    yield f"{old.removesuffix(quote) if is_template else old.partition(quote)[0] + quote}XX{quote}"


def _regex(node: Node) -> Iterator[str]:
    pattern, flags = field_text(node, "pattern"), field_text(node, "flags")
    yield f"/XX/{flags}"
    if "g" in flags and _called_with(node) in ("replace", "match") and not re.search(r"^\^|\$$", pattern):
        yield f"/{pattern}/{flags.replace('g', '')}"
    if "i" in flags and re.search(r"(?<!\\)[A-Za-z]", pattern):
        yield f"/{pattern}/{flags.replace('i', '')}"


def _called_with(argument: Node) -> str:
    """The name of the function that it is given to, if any."""
    call = argument.parent and argument.parent.parent
    return called_name(call) if call and call.type in CALLS else ""
