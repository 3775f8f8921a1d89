"""Reads what an implementer declares, and decides which tests a declared name stands for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from pydantic import JsonValue

from bot.proof.model import Declaration
from bot.proof.results import printable, without_parameters
from bot.text import clip

MAX_DECLARATIONS = 200
FORMS = (
    '{"kind": "no-failing-test", "reason": "<why no test can fail on the old code>"}',
    '{"kind": "changed-test", "test": "<a test or a file>", "reason": "<why the old expectation no longer holds>"}',
)


def read(declares: JsonValue) -> tuple[list[Declaration], list[str]]:
    """The usable declarations, and what is wrong with the others."""
    items = declares if isinstance(declares, list) else [declares] if declares else []
    if len(items) > MAX_DECLARATIONS:
        return [], [f"There are more than {MAX_DECLARATIONS} declarations. Name whole files instead of each test."]
    found = [_one(item) for item in items]
    faults = [f"Declaration {number} {item}." for number, item in enumerate(found, 1) if isinstance(item, str)]
    return [item for item in found if isinstance(item, Declaration)], faults


def _one(item: JsonValue) -> Declaration | str:
    if not isinstance(item, dict):
        return "is not an object"
    kind, test, reason = (_text(item.get(key)) for key in ("kind", "test", "reason"))
    if kind not in ("no-failing-test", "changed-test"):
        return "has no known `kind`"
    if not reason or re.fullmatch(r"<.*>", reason):
        return "gives no `reason`"
    if kind == "no-failing-test":
        return Declaration(kind="no-failing-test", reason=clip(reason, 1000))
    if not _words(test):
        return "does not name one test or file in `test`"
    return Declaration(kind="changed-test", test=clip(test, 1000), reason=clip(reason, 1000))


def _text(value: JsonValue) -> str:
    return printable(value).strip() if isinstance(value, str) else ""


@dataclass(frozen=True)
class Subject:
    """Something that a `changed-test` can name: a test, or with no name, a file."""

    file: str
    name: str = ""
    also: tuple[str, ...] = ()  # the changed files that define it, or the only one that can have broken it

    def __str__(self) -> str:
        return "::".join(filter(None, (self.file, self.name)))

    def is_named_by(self, declared: str) -> bool:
        """The file, the test, or a class or suite around it, in any runner's spelling. Never a folder or a bare `*`."""
        if "*" in declared and re.search(r"\w::\w[^*]{2,}\*$", declared) and fnmatchcase(str(self), declared):
            return True
        return _words(declared.removesuffix("::*").removesuffix("[*]")) in self._spellings

    @cached_property
    def _spellings(self) -> set[tuple[str, ...]]:
        places = {ending for file in (self.file, *self.also) for ending in _endings(file)}
        names = {_words(name) for name in _names(self.name)}
        return {*places, *names, *(place + name for place in places for name in names)}


def _words(text: str) -> tuple[str, ...]:
    """What is left of a name without its separators, so that `a/b.py::C::t`, `a.b.C.t` and `a/b > C t` are one."""
    if unittest := re.fullmatch(r"(\w+) \(([\w.]+?)(?:\.\1)?\)", text):
        text = f"{unittest[2]}.{unittest[1]}"
    plain = re.sub(r"\.(py|[cm]?[jt]sx?|go|rs)\b|\(\)$", "", text.strip("`'\" "))
    return tuple(re.findall(r"[^\s:>›/.#'\"`*]+", plain))


def _endings(file: str) -> Iterator[tuple[str, ...]]:
    parts = file.split("/")
    return filter(None, (_words("/".join(parts[start:])) for start in range(len(parts))))


def _names(name: str) -> Iterator[str]:
    """Each run of the name's parts: the test with or without its class, or the class alone."""
    bare = without_parameters(name)
    parts = re.split(r"/" if re.match(r"Test\w*/", bare) else r"::| > ", bare)[:20]
    for start in range(len(parts)):
        yield " ".join(parts[start:]) + name.removeprefix(bare)
        yield from (" ".join(parts[start:end]) for end in range(start + 1, len(parts) + 1))


@dataclass(frozen=True)
class Loss:
    subject: Subject
    how: str
    detail: str = ""


def named_by(declared: str, losses: Sequence[Loss]) -> list[Loss]:
    """The losses that a declared name excuses. A short name that fits tests of several files excuses none."""
    found = [loss for loss in losses if declared and loss.subject.is_named_by(declared)]
    path = declared.strip("`'\" ").removeprefix("./").partition("::")[0]
    if exact := [loss for loss in found if path in (loss.subject.file, *loss.subject.also)]:
        return exact
    return found if len({loss.subject.file for loss in found}) == 1 else []
