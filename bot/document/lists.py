"""Lists as people write them by hand: several items in one string, and paths in other tools' spellings.

An item that is taken literally and matches nothing fails in silence. So each is read as it was meant, or refused.
"""

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import AfterValidator

MAX_EXPANSIONS = 1000

# A comma inside quotes or brackets, or after a backslash, belongs to its item.
_PROTECTED = r"""\\,|"[^"]*"|'[^']*'|\([^()]*\)|\[[^][]*\]|\{(?:[^{}]|\{[^{}]*\})*\}"""
_BRACES = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
_WINDOWS_SEPARATOR = re.compile(r"\\+(?=[\w.*/]|$)")
_ROUTE_PARAMETER = re.compile(r"(^|/)(\[+[\w.]+\]+)(?=$|[/.])")


def each(read: Callable[[str], Iterable[str]]) -> AfterValidator:
    """A validator that replaces each item of a list with what `read` makes of it, and drops repeats."""

    def validate(items: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(found for item in items for found in read(item)))

    return AfterValidator(validate)


def split(text: str, separator: str = ",") -> list[str]:
    """The items of a string, parted by lines and by a regular expression. Bullets and comments are dropped."""
    lines = (re.sub(r"^\s*-\s+|(^|\s)#\s.*", "", line) for line in text.splitlines())
    marked = (re.sub(f"({_PROTECTED})|{separator}", lambda match: match[1] or "\n", line) for line in lines)
    return [item.strip() for item in "\n".join(marked).split("\n") if item.strip()]


def words(text: str) -> list[str]:
    """For items that hold no space."""
    return [word.strip("'\"") for word in split(text, r"[,;\s]")]


def patterns(text: str) -> list[str]:
    """Patterns as in .gitignore."""
    return [pattern for item in _paths(text) for path in _expand_braces(item) for pattern in _gitignore(path)]


def folders(text: str) -> list[str]:
    """Folders or files under the root of a workspace."""
    items = (path for item in split(text) for path in _expand_braces(item))
    return [folder(re.sub(r"(^|[/\\])\*\*(/\*)?$|[/\\]\*$", "", path) or ".") for path in items]


def folder(text: str) -> str:
    path = text.strip().replace("\\", "/")
    if re.match(r"[/~]|[A-Za-z]:/", path) or ".." in path.split("/") or "\0" in path:
        raise ValueError("leaves the workspace.", "Give a path from the workspace's root, without `..`.")
    if "*" in path or path.startswith("!"):
        raise ValueError("takes folders and files, not patterns.", "Name the folder, as in `src`.")
    return path


def _paths(text: str) -> Iterable[str]:
    """A comma or a space may part two paths or be part of one name. Unless it follows a slash, both are kept."""
    for item in split(text, r"(?<=/)[,;\s]"):
        for part in split(item, "[,;]"):
            spaced = split(part, r"(?<!\\)\s")
            if all(re.search(r"[/*.]", word) for word in spaced):
                yield from spaced
            yield part
        if not re.search(r"[,;].*[/*]", item):
            yield item


def _expand_braces(text: str) -> list[str]:
    found, pending = [], [text]
    while pending:
        item = pending.pop()
        if match := _BRACES.search(item):
            before, after = item[: match.start()], item[match.end() :]
            pending += [before + part.strip() + after for part in reversed(match[1].split(","))]
        else:
            found.append(item)
        if len(found) + len(pending) > MAX_EXPANSIONS:
            raise ValueError(f"has braces that make more than {MAX_EXPANSIONS:,} paths.", "Use `*` instead.")
    return found


def _gitignore(text: str) -> list[str]:
    text = text[1:-1] if re.fullmatch(r"""(["'`]).+\1""", text) else text
    if re.search(r"^\^|\$$|\(.*\|.*\)|\.\+", text):
        raise ValueError("holds a regular expression.", "Write it as in .gitignore, such as `deploy/` or `*.{yml,tf}`.")
    if not text.strip("!/\\ ") and text != "/":
        raise ValueError("holds an item that names no path.", "Remove it.")
    negation = "!" if text.startswith("!") else ""
    path = _WINDOWS_SEPARATOR.sub("/", text.removeprefix("!"))
    clean = posixpath.normpath(re.sub(r"^/+", "", path))
    if clean.split("/")[0] in ("..", "~") or re.match(r"[A-Za-z]:/", clean):
        raise ValueError("names a path outside the repository.", "Start from the repository's root, as in `/deploy/`.")
    if clean == ".":
        return [f"{negation}*"]
    clean = re.sub(r"(^|/)\*\*(?=[^/*])", r"\1**/*", clean)  # `**.yml`, as workflows write it
    pattern = negation + ("/" if path.startswith(("/", "./")) else "") + clean + ("/" if path.endswith("/") else "")
    # Web frameworks name folders `[id]`, which a pattern reads as one letter.
    literal = _ROUTE_PARAMETER.sub(lambda match: match[1] + re.sub(r"[][]", r"\\\g<0>", match[2]), pattern)
    return [pattern, literal]
