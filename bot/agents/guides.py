"""Finds the guides that a project keeps for agents: AGENTS.md, CLAUDE.md and Copilot's instructions.

They are read from the default branch. A guide in a folder is about the files under it, and the nearest one wins.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import yaml

from bot.document.shape import listed

_NAMES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")  # in any folder
_AT_THE_ROOT = (".claude/CLAUDE.md", ".github/copilot-instructions.md")
# Folders of guides whose front matter says which files each is about: the key, and what it means if that is missing.
_SCOPED = {".github/instructions": ("applyTo", ()), ".claude/rules": ("paths", ("**",))}
_MAX_DEPTH = 5  # of links and imports
_IMPORT = re.compile(r"(?<!\S)@([\w./-]+\.(?:md|mdx|markdown|txt|rst))\b")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_FRONT_MATTER = re.compile(r"\A---\r?\n(.*?)\n---\s*", re.DOTALL)
_BRACES = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class Guide:
    path: str
    text: str
    about: str = ""  # the files that it applies to, if not all


class Guides:
    """Gives each guide once, however many names lead to it."""

    def __init__(self, read: Callable[[str], str | None], files_under: Callable[[str], list[str]]) -> None:
        self._read = read
        self._files_under = files_under
        self._folders_seen: set[str] = set()
        self._given: set[str] = set()

    def for_the_project(self) -> list[Guide]:
        found = [guide for path in (*_NAMES, *_AT_THE_ROOT) for guide in self._load(path)]
        return found + [guide for path, globs in self._scoped if "**" in globs for guide in self._load(path)]

    def for_files(self, paths: Iterable[str]) -> list[Guide]:
        """Those about any of these files that have not been given yet, outermost first."""
        found: list[Guide] = []
        for path in map(posixpath.normpath, paths):
            for folder in map(str, reversed(PurePosixPath(path).parents[:-1])):
                if folder not in self._folders_seen and not folder.startswith(("/", "..")):
                    self._folders_seen.add(folder)
                    found += [guide for name in _NAMES for guide in self._load(f"{folder}/{name}", f"{folder}/")]
            for name, globs in self._scoped:
                if any(_matches(glob, path) for glob in globs):
                    found += self._load(name, ", ".join(globs))
        return found

    @cached_property
    def _scoped(self) -> list[tuple[str, list[str]]]:
        return [
            (path, _globs(self._read(path) or "", key) or list(default))
            for folder, (key, default) in _SCOPED.items()
            for path in self._files_under(folder)
            if path.endswith(".md")
        ]

    def _load(self, path: str, about: str = "", depth: int = 0) -> Iterator[Guide]:
        """The guide at `path`, and then the files that it imports with `@path`."""
        text = _FRONT_MATTER.sub("", self._text(path)).strip()
        if not text or depth > _MAX_DEPTH or {f"{about}:{text}", f":{text}"} & self._given:
            return
        # Git stores a link as the path that it leads to.
        if re.fullmatch(r"@?[\w ./-]{1,200}", text) and self._text(target := _beside(path, text.removeprefix("@"))):
            yield from self._load(target, about, depth + 1)
            return
        self._given.add(f"{about}:{text}")
        yield Guide(path, text, about)
        for name in _IMPORT.findall(_CODE.sub("", text)):
            yield from self._load(_beside(path, name), about, depth + 1)

    def _text(self, path: str) -> str:
        return "" if path.startswith(("/", "..")) or not path.isprintable() else self._read(path) or ""


def _beside(path: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), name))


def _globs(text: str, key: str) -> list[str]:
    """The patterns under `key` in the front matter, with `{a,b}` spelled out."""
    front = _FRONT_MATTER.match(text)
    try:
        fields = yaml.safe_load(front[1]) if front else None
    except (yaml.YAMLError, RecursionError):  # as for `applyTo: **/*.py`, which people write without quotes
        fields = dict(re.findall(r"^(\w+): *(.*?)\s*$", front[1], re.MULTILINE)) if front else None
    given = listed(fields.get(key)) if isinstance(fields, dict) else None
    lines = [line for line in given if isinstance(line, str)] if isinstance(given, list) else []
    globs = [glob.strip() for line in lines for glob in re.split(r",(?![^{]*\})", line) if glob.strip()]
    for _ in range(2):
        globs = [each for glob in globs for each in _expanded(glob)]
    return ["**" if glob == "**/*" else glob for glob in globs]


def _expanded(glob: str) -> list[str]:
    if not (braces := _BRACES.search(glob)):
        return [glob]
    return [glob[: braces.start()] + choice.strip() + glob[braces.end() :] for choice in braces[1].split(",")]


def _matches(glob: str, path: str) -> bool:
    from bot.git.patterns import Patterns

    return path in Patterns(glob)
