"""Sets of paths, written as in a .gitignore file."""

import re
import unicodedata
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns:
    """Case and the Unicode form of accents are ignored, as they are by many disks that will hold a checkout."""

    def __init__(self, *lines: str) -> None:
        self._lines = lines

    @cached_property
    def _spec(self) -> "GitIgnoreSpec":
        """Compiled at first use, since most commands that import a set never match against it."""
        from pathspec import GitIgnoreSpec

        patterns: list[Any] = []
        for line in self._lines:
            with suppress(ValueError, re.error):  # as in git, a malformed line matches nothing
                patterns += GitIgnoreSpec.from_lines([_folded(line)]).patterns
        return GitIgnoreSpec(patterns)

    def __contains__(self, path: object) -> bool:
        return self._spec.match_file(_folded(str(path)))

    @classmethod
    def of(cls, words: str, *more: str) -> "Patterns":
        return cls(*words.split(), *more)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
