"""Tells which untracked files of a workspace belong in a commit, and which are ignored."""

import re
import stat
from fnmatch import translate
from posixpath import basename

from bot.git.command import Git, GitError, join, split
from bot.git.scan import Found, children, is_whiteout, parents
from bot.git.uncommittable import uncommittable

# Left out of snapshots even where no .gitignore says so, unless the repository already tracks them.
ALWAYS_IGNORED = (
    *("__pycache__", "*.pyc", "*.egg-info", ".eggs", ".venv", ".tox", ".nox", ".coverage", ".hypothesis"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".nyc_output", ".eslintcache", ".DS_Store"),
)
RULE_FILES = (".gitignore", ".gitattributes")

_ALWAYS_IGNORED = re.compile("|".join(map(translate, ALWAYS_IGNORED)))


def sort_untracked(git: Git, untracked: Found) -> tuple[Found, set[str]]:
    """Everything untracked that counts, parents first, and what is ignored. Enters no ignored folder."""
    counted: Found = {}
    ignored: set[str] = set()
    while untracked:
        ignored |= _ignored_among(git, untracked)
        level = {path: status for path, status in untracked.items() if path not in ignored}
        counted |= level
        folders = [path for path, status in level.items() if stat.S_ISDIR(status.st_mode)]
        untracked = {path: status for folder in folders for path, status in children(git.folder, folder).items()}
    return counted, ignored


def _ignored_among(git: Git, untracked: Found) -> set[str]:
    ignored = {
        path for path, status in untracked.items() if _ALWAYS_IGNORED.match(basename(path)) or is_whiteout(status)
    }
    if not (asked := untracked.keys() - ignored):
        return ignored
    for folder in {"", *(parent for path in asked for parent in parents(path))}:
        for rules in (git.folder / folder / name for name in RULE_FILES):
            if rules.is_fifo():  # git would wait on it for ever
                raise uncommittable(str(rules.relative_to(git.folder)), "is a named pipe", "Delete it.")
    question = join(f"./{path}" for path in asked)  # without ./ a leading colon is pathspec magic
    answer = git.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=question)
    if answer.code > 1:
        raise GitError(f"git cannot apply the ignore rules in {git.folder}: {answer.error}")
    return ignored | {path.removeprefix("./") for path in split(answer.out)}
