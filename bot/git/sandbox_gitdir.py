"""The `.git` that tools inside a sandbox see. It is written for them and never read back.

It holds the history of the commits that are checked out, and their tags. The user's object store is never shown,
since it also holds stashes, other branches and whatever was once committed by mistake.
"""

import os
import shutil
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.cache import Cache, Entry, group_name
from bot.git import trees
from bot.git.command import Git, join, lines, quoted
from bot.git.isolated import lay_out
from bot.git.repository import Repository

_MAX_COMMITS_BEHIND = 200  # after that many, the cached history is made anew
# A sandbox has another user id and may see other inode numbers, and git would read every file again to be sure.
_CONFIG = "[core]\ncheckStat = minimal\ntrustctime = false\n[gc]\nauto = 0\n"


@dataclass(frozen=True)
class Start:
    """The history up to a base. Most of it is in the cache, shared by all checkouts."""

    store: Entry
    packed: str  # the commit whose history the store holds
    tags: Mapping[str, str]


class History:
    def __init__(self, repo: Repository, cache: Cache) -> None:
        self._repo, self._cache = repo, cache
        self._starts: dict[str, Start] = {}
        self._lock = threading.Lock()

    def up_to(self, base: str) -> Start:
        with self._lock:
            if base not in self._starts:
                self._starts[base] = Start(*self._store(base), self._repo.refs("refs/tags", f"--merged={base}"))
            return self._starts[base]

    def write_gitdir(self, folder: Path, base: str, head: str, branch: str | None, ignored: Iterable[str]) -> None:
        """`branch` is a name for the base. The caller adds the index."""
        start = self.up_to(base)
        lay_out(folder, self._repo.object_format, bare=False)
        if wanted := {base, head, *start.tags.values()} - {start.packed}:
            self._pack(folder / "objects", [*wanted, f"^{start.packed}"])
        names = {f"refs/heads/{branch}": base, f"refs/remotes/origin/{branch}": base} if branch else {}
        refs = {**start.tags, **names, "refs/heads/work": head}
        (folder / "packed-refs").write_bytes(lines(f"{commit} {name}" for name, commit in sorted(refs.items())))
        (folder / "objects/info/alternates").write_bytes(os.fsencode(start.store.path) + b"\n")
        (folder / "info/exclude").write_bytes(lines(ignored))
        with (folder / "config").open("a") as config:
            config.write(_CONFIG)
        if (self._repo.git_dir / "shallow").exists():
            shutil.copyfile(self._repo.git_dir / "shallow", folder / "shallow")

    def _store(self, base: str) -> tuple[Entry, str]:
        def fill(folder: Path) -> None:
            self._pack(folder, [base])
            (folder / "commit").write_text(base)

        group = group_name("history", self._repo.git_dir, sorted(self._repo.edge()))
        with self._cache.alone(group):
            for entry in self._cache.entries(group):
                if self._leads_to(packed := (entry.path / "commit").read_text(), base):
                    entry.mark_used()
                    return entry, packed
            return self._cache.add(group, fill, keep=2), base

    def _leads_to(self, older: str, base: str) -> bool:
        if older == base:
            return True
        if not self._repo.is_ancestor(older, base):
            return False
        return int(self._repo.isolated.text("rev-list", "--count", f"{older}..{base}")) <= _MAX_COMMITS_BEHIND

    def _pack(self, store: Path, revisions: Iterable[str]) -> None:
        """Objects are copied as they are stored. Those that a partial clone lacks are left out."""
        (store / "pack").mkdir(exist_ok=True)
        theirs = os.fsdecode(quoted(str(self._repo.git_dir / "objects")))
        git = self._repo.isolated.using(GIT_OBJECT_DIRECTORY=str(store), GIT_ALTERNATE_OBJECT_DIRECTORIES=theirs)
        options = ["--revs", "--quiet", "--window=0", "--compression=1", "--delta-base-offset"]
        options += ["--missing=allow-any"] if self._repo.is_partial else []
        git.run("pack-objects", *options, str(store / "pack/pack"), stdin=lines(revisions))


def unstage(git: Git, folder: Path, head: str, tree: str) -> None:
    """Take the index from `tree` back to `head`, so that the difference shows as work in progress.

    A new file is staged as empty. `git diff` shows it then, and `git stash` works, which it would not after `add -N`.
    """
    own = git.using(GIT_INDEX_FILE=str(folder / "index"), GIT_OBJECT_DIRECTORY=str(folder / "objects"))
    empty = trees.Entry(trees.FILE, own.text("hash-object", "-w", "--stdin"))
    edits = sorted(trees.differences(git, tree, head).items(), key=lambda edit: edit[1] is not None)
    rows = (f"{(entry or empty).mode} {(entry or empty).content!s}\t{path}" for path, entry in edits)
    own.run("update-index", "-z", "--index-info", stdin=join(rows))
