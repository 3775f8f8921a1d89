"""The command grant: every command in a shell line must be allowed, however deep it is nested."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from bot.config.model import CONFIG_PATH, Config

Words = tuple[str, ...]

# Builtins that start no program. `eval`, `exec`, `source` and `trap` do, so they need a grant.
_HARMLESS: tuple[Words, ...] = (
    *((name,) for name in "cd pwd echo printf true false : test [ exit return break continue set shift".split()),  # noqa: SIM905
    *(("read",), ("wait",), ("type",), ("pushd",), ("popd",), ("command", "-v")),
)
_LOOKING = "ls cat head tail wc grep rg find sed sort uniq tr diff git".split()  # noqa: SIM905
# What `init` grants besides the project's own tools. The sandbox's git is a copy, so all of it is harmless.
ORDINARY_COMMANDS = (
    *_LOOKING,
    *"awk cut nl tee xargs jq file stat du which basename dirname realpath date seq sleep env time timeout".split(),  # noqa: SIM905
    *"mkdir touch cp mv rm rmdir ln chmod mktemp patch make ./".split(),  # noqa: SIM905
)
_COMPUTED = "\0"  # marks a word that only the shell can work out; no grant's word begins with it
_LITERAL = {"word", "number", "string", "string_content", "raw_string", "concatenation", "command_name", '"'}
_SUBSTITUTION = re.compile(rb"(?<!\\)(?:\\\\)*(?:`|\$\()")


class _Unreadable(Exception):
    """The line may hold a command that we cannot see."""


def command_denial(config: Config, line: str) -> str | None:
    grant = config.grants.command
    own, others = _entries(config)
    if grant.mode == "full" or line.strip() in map(str.strip, own):
        return None
    allowed = [*_HARMLESS, *(prefix for entry in (*own, *others) for prefix in _prefixes(entry))]
    try:
        refused = [words for words in _commands(line) if not _begins_with_any(words, allowed)]
    except _Unreadable as unreadable:
        return f"The line cannot be checked against the command grant: {unreadable}. Write it more plainly."
    if not refused:
        return None
    if refused[0][0].startswith(_COMPUTED):
        return f"`{refused[0][0][1:80]}` names its program only once it runs, so no grant covers it. Name the program."
    names = ", ".join(dict.fromkeys(f"`{_entry_for(words, allowed)}`" for words in refused[:10]))
    mode = "" if grant.mode == "allowlist" else ", with `mode: allowlist`,"
    return f"Not granted: {names}. To allow that, add it to grants.command.allow{mode} in {CONFIG_PATH}."


def what_is_granted(config: Config) -> str:
    """For an agent that was just denied a command."""
    own, others = _entries(config)
    parts = [f"You may run: {', '.join(others)}."] if others else []
    parts += [f"The project's own commands work too, with any further arguments: {'; '.join(own)}"] if own else []
    return " ".join(parts)


def _entries(config: Config) -> tuple[list[str], Sequence[str]]:
    """The project's own commands, and what the grant allows besides."""
    grant = config.grants.command
    own = [text for text in (config.test, config.setup, *config.checks.run.values()) if text]
    return own, grant.allow if grant.mode == "allowlist" else ()


def programs(line: str) -> list[str]:
    """The entries that a grant would need for this line."""
    needed = [words for words in _prefixes(line) if not _begins_with_any(words, _HARMLESS)]
    return list(dict.fromkeys(words[0] for words in needed if not words[0].startswith(_COMPUTED)))


def commands_in(line: str) -> list[Words] | None:
    """The commands of a line that start a program. None if there is no telling."""
    try:
        return [words for words in _commands(line) if not _begins_with_any(words, _HARMLESS)]
    except _Unreadable:
        return None


def only_looks(line: str) -> bool:
    """Whether the line is sure to run none of the project's code."""
    commands = commands_in(line)
    return commands is not None and all(words[0] in _LOOKING and "-exec" not in words for words in commands)


def _begins_with_any(words: Words, prefixes: Iterable[Words]) -> bool:
    """The entry `./` stands for every program that is named by its path in the workspace."""
    in_workspace = "/" in words[0] and not words[0].startswith(("/", "~", _COMPUTED)) and ".." not in words[0]
    return any(words[: len(each)] == each or (in_workspace and each == ("./",)) for each in prefixes)


def _entry_for(words: Words, allowed: list[Words]) -> str:
    """`git push` where `git diff` is granted, since the whole of `git` was not wanted."""
    narrow = any(each[0] == words[0] for each in allowed)
    return " ".join(words[: 2 if narrow else 1]).replace(_COMPUTED, "")[:80]


@lru_cache(maxsize=256)
def _prefixes(entry: str) -> tuple[Words, ...]:
    try:
        return tuple(_commands(entry))
    except _Unreadable:
        return ()


def _commands(line: str) -> Iterator[Words]:
    # A backslash before a line break joins two halves of a word for bash, and parts them for the parser.
    if re.search(r"\S\\\n\S", line) or re.search(r"[\0\r\v\f]", line):
        raise _Unreadable("it has a control character, or a word that is split over two lines")
    root = Parser(_bash()).parse(line.encode(errors="replace")).root_node
    if root.has_error:
        raise _Unreadable("its shell syntax is wrong or too unusual")
    nodes = [root]
    while nodes:
        node = nodes.pop()
        if node.type == "command" and (name := node.child_by_field_name("name")):
            yield tuple(map(_word, [name, *node.children_by_field_name("argument")]))
        elif node.type == "variable_assignment" and _text(node.children[0]) == b"PATH":
            raise _Unreadable("it sets PATH, which changes what a program's name means")
        elif _hides_a_command(node):
            raise _Unreadable("it has a substitution inside a here-document or an expansion")
        nodes += reversed(node.named_children)


def _hides_a_command(node: Node) -> bool:
    """The parser leaves some substitutions in text that it does not look into."""
    if node.type == "heredoc_body":
        assert node.parent
        start = next(child for child in node.parent.children if child.type == "heredoc_start")
        if re.search(rb"""['"\\]""", _text(start)):
            return False
        seen = [_text(child) for child in node.children if child.type == "command_substitution"]
        return len(_SUBSTITUTION.findall(_text(node))) > sum(len(_SUBSTITUTION.findall(text)) for text in seen)
    return node.type in ("word", "string_content", "regex", "extglob_pattern") and bool(
        _SUBSTITUTION.search(_text(node))
    )


def _word(node: Node) -> str:
    text = _text(node).decode(errors="replace")
    try:
        (word,) = shlex.split(text)
    except ValueError:
        return _COMPUTED + text
    return word if _is_literal(node) else _COMPUTED + text


def _is_literal(node: Node) -> bool:
    return node.type in _LITERAL and all(map(_is_literal, node.children))


def _text(node: Node) -> bytes:
    return node.text or b""


@cache
def _bash() -> Language:
    return Language(tree_sitter_bash.language())
