"""Sets of paths, written as in a .gitignore file."""

from pathspec import GitIgnoreSpec


class Patterns:
    """Case is ignored, since it is on the disks of many people who will check the change out."""

    def __init__(self, *lines: str) -> None:
        self._spec = GitIgnoreSpec.from_lines(line.casefold() for line in lines)

    def __contains__(self, path: object) -> bool:
        return self._spec.match_file(str(path).casefold())

    @classmethod
    def of(cls, words: str, *more: str) -> "Patterns":
        return cls(*words.split(), *more)
