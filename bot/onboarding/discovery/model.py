"""What discovery reads, a tree of files, and what it makes of them: packages, each with commands to try."""

import posixpath
import shlex
import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal

from bot.document.parse import parse_with_flaws
from bot.errors import Invalid

# When a candidate is worth its time: always, if the one before it does not work (`instead`), if the best so far skips
# or fails tests (`incomplete`), or only if nothing works yet (`broken`).
When = Literal["always", "instead", "incomplete", "broken"]


@dataclass(frozen=True)
class Candidate:
    setup: str
    test: str
    source: str  # the file that names the command; empty for the toolchain's usual one
    when: When = "always"


@dataclass(frozen=True)
class Check:
    name: str
    line: str
    install: str = ""  # what `setup` must also do


@dataclass(frozen=True)
class Package:
    """One toolchain in one folder. Its commands run in that folder."""

    toolchain: str
    folder: str
    candidates: Sequence[Candidate]  # the most likely first
    checks: Sequence[Check] = ()
    allow: Sequence[str] = ()  # the commands that agents are likely to need
    steps: Sequence[str] = ()  # workflow steps for what GitHub's runner lacks
    notes: Sequence[str] = ()
    hint: str = ""  # what the project asks of the machine, said if its tests do not work

    @property
    def name(self) -> str:
        return f"{self.toolchain} in {self.folder}/" if self.folder else self.toolchain


@dataclass(frozen=True)
class Tree:
    """The files under one folder of a commit. A file that is absent, broken or of another shape reads as empty."""

    paths: Sequence[str]
    read: Callable[[str], bytes | None] = field(repr=False)  # takes a path from the repository's root
    folder: str = ""

    def under(self, folder: str) -> "Tree":
        prefix = f"{folder}/" if folder else ""
        paths = [path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)]
        return Tree(paths, self.read, posixpath.join(self.folder, folder))

    def all(self, *patterns: str) -> list[str]:
        """`*` crosses slashes."""
        return list(dict.fromkeys(path for pattern in patterns for path in self.paths if fnmatchcase(path, pattern)))

    def first(self, *patterns: str) -> str | None:
        return next(iter(self.all(*patterns)), None)

    def text(self, *patterns: str) -> str:
        contents = (self.read(posixpath.join(self.folder, path)) or b"" for path in self.all(*patterns))
        return "\n".join(data.decode("utf-8-sig", "replace") for data in contents).replace("\r\n", "\n")

    def table(self, path: str, *keys: str) -> dict[str, Any]:
        """The mapping under some keys of a TOML, JSON or YAML file."""
        text = self.text(path)
        try:
            is_toml = path.endswith(".toml")
            value = tomllib.loads(text) if is_toml else parse_with_flaws(text.encode(), path, as_text=True).value
        except (tomllib.TOMLDecodeError, RecursionError, Invalid):
            return {}
        for key in keys:
            value = mapping(value).get(key)
        return mapping(value)


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    """One value counts as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def chain(lines: Iterable[str | None]) -> str:
    """One shell line that runs each distinct line, until one fails."""
    return " && ".join(dict.fromkeys(line for line in lines if line))


def inside(folder: str, line: str) -> str:
    return f"(cd {shlex.quote(folder)} && {line})" if folder and line else line


def distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    found: dict[tuple[str, str], Candidate] = {}
    for candidate in candidates:
        found.setdefault((candidate.setup, candidate.test), candidate)
    return list(found.values())
