"""Sets of paths, written as in a .gitignore file."""

import unicodedata

from pathspec import GitIgnoreSpec


class Patterns:
    """Case and the Unicode form of accents are ignored, as they are by many disks that will hold a checkout."""

    def __init__(self, *lines: str) -> None:
        self._spec = GitIgnoreSpec.from_lines(_folded(line) for line in lines)

    def __contains__(self, path: object) -> bool:
        return self._spec.match_file(_folded(str(path)))

    @classmethod
    def of(cls, words: str, *more: str) -> "Patterns":
        return cls(*words.split(), *more)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
