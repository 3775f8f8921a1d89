"""The state branch, as a private bare repository that downloads only the parts that are asked for."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from bot.git import trees
from bot.git.isolated import create_bare
from bot.git.remote import ANY, Rejected, Remote, Stale, Unknown, Unreachable, Updates
from bot.git.repository import Repository
from bot.git.trees import Entry
from bot.journal.state_branch.layout import BRANCH

_REF = f"refs/heads/{BRANCH}"
_SEEN = "refs/seen"
# Only the objects named, folders without their files, or everything.
_NAMED_ONLY, _NO_FILES, _EVERYTHING = "--filter=tree:0", "--filter=blob:none", "--filter=blob:limit=1g"
_PAUSES = (1, 4)  # seconds between tries of a push
_RECENT = 50  # commits that may have landed on ours while its answer was lost
MAX_HISTORY = 1000  # commits. Every clone of the repository downloads them, and the journals are history enough.
_COUNT = re.compile(r"^Commits: (\d{1,9})$", re.MULTILINE)


class Mirror:
    def __init__(self, folder: Path, remote: Remote, sleep: Callable[[float], None]) -> None:
        create_bare(folder, remote.repo.object_format)
        for lock in (*folder.glob("*.lock"), *folder.glob("refs/*.lock")):
            lock.unlink(missing_ok=True)  # of a git that was killed: the store lets in one process at a time
        self._repo = Repository(folder)
        self._repo.git = self._repo.git.using(GIT_DIR=str(folder))
        self._code = remote.repo
        self._remote = remote.seen_from(self._repo)
        self._sleep = sleep
        self.tip: str | None = None  # the last commit seen, also after the branch is deleted
        self.exists = False

    def fetch(self) -> None:
        tip = self._remote.track(_REF, _SEEN, "--depth=1", _NAMED_ONLY)
        self.tip, self.exists = tip or self._repo.refs(_SEEN).get(_SEEN), bool(tip)

    def files(self, folder: str, named: str = "") -> dict[str, bytes]:
        """Every file under a folder, or those of one name alone, by path from there."""
        if not (tree := self._download_trees({folder.rpartition("/")[0]}).get(folder)):
            return {}
        self._download_contents(tree, _NO_FILES if named else _EVERYTHING)
        blobs = {path: str(entry.content) for path, entry in self._repo.entries(tree).items()}
        if named:
            blobs = {path: blob for path, blob in blobs.items() if path.endswith(f"/{named}")}
            self._download(self._repo.missing(blobs.values()), _NAMED_ONLY)
        return {path: self._repo.objects.read(blob)[1] for path, blob in blobs.items()}

    def salvage(self) -> bool:
        """After the branch was deleted: whether its last tree can be had whole. If not, the next write starts empty."""
        tree = self._repo.tree(self.tip or "")
        with suppress(Unknown):  # a server keeps deleted objects for a while
            self._download_contents(tree, _EVERYTHING)
        if self._repo.missing([tree]) or self._missing_under(tree, _EVERYTHING):
            self.tip = None
        return bool(self.tip)

    def write(self, files: Mapping[str, bytes | None], message: str, checkpoints: Mapping[str, str | None]) -> None:
        """Push a commit on top of the one last seen, with the checkpoints' refs, or raise `Stale` and push nothing."""
        removed = tuple(f"{path}/" for path, data in files.items() if data is None)
        self._download_trees({path.rpartition("/")[0] for path in files if not path.startswith(removed)})
        edits = {path: None if data is None else Entry(trees.FILE, data) for path, data in files.items()}
        tree = trees.edit(self._repo.isolated, self.tip and self._repo.tree(self.tip), edits)
        parents = [self.tip] if self.tip and self.exists else []
        count = self._count() + 1
        if count > MAX_HISTORY:
            count = 1
            with suppress(Rejected):  # a rule against force pushes: then the history stays
                return self._send(self._repo.commit(tree, [], f"{message}\n\nCommits: 1"), checkpoints)
        return self._send(self._repo.commit(tree, parents, f"{message}\n\nCommits: {count}"), checkpoints)

    def _count(self) -> int:
        """Commits since the history was last cut, or since a person's commit."""
        found = _COUNT.search(self._repo.message(self.tip)) if self.tip and self.exists else None
        return int(found[1]) if found else 0

    def _send(self, commit: str, checkpoints: Mapping[str, str | None]) -> None:
        expected = self.tip if self.exists else None
        updates = {_REF: (commit, expected), **{ref: (new, ANY) for ref, new in checkpoints.items()}}
        try:
            self._push(updates, self._code if any(checkpoints.values()) else None)
        except Stale:
            if not self._was_pushed(commit):
                raise
        self._repo.set_ref(_SEEN, commit)
        self.tip, self.exists = commit, True

    def _push(self, updates: Updates, borrowing: Repository | None) -> None:
        for pause in _PAUSES:
            with suppress(Unreachable):
                return self._remote.push(updates, borrowing)
            self._sleep(pause)
        return self._remote.push(updates, borrowing)

    def _was_pushed(self, commit: str) -> bool:
        tip = self._remote.track(_REF, "refs/recent", f"--depth={_RECENT}", _NAMED_ONLY)
        return tip is not None and self._repo.is_ancestor(commit, tip)

    def _download_trees(self, folders: Collection[str]) -> dict[str, str]:
        """Download these folders' trees and those on the way, a level at a time. Gives their subfolders' trees."""
        ways = {str(way) for folder in map(PurePosixPath, folders) for way in (folder, *folder.parents)}
        level = {"": self._repo.tree(self.tip)} if self.tip else {}
        found: dict[str, str] = {}
        while level:
            self._download(self._repo.missing(set(level.values())), _NAMED_ONLY)
            inside = {
                posixpath.join(path, name): subfolder
                for path, tree in level.items()
                for name, subfolder in self._repo.subfolders(tree).items()
            }
            found |= inside
            level = {path: tree for path, tree in inside.items() if path in ways}
        return found

    def _download_contents(self, tree: str, extent: str) -> None:
        self._download(self._repo.missing([tree]) or self._missing_under(tree, extent), extent)

    def _missing_under(self, tree: str, extent: str) -> list[str]:
        scope = [extent] if extent == _NO_FILES else []
        rows = self._repo.isolated.text("rev-list", "--objects", "--quiet", "--missing=print", *scope, tree)
        return [row.removeprefix("?") for row in rows.split()]

    def _download(self, objects: Collection[str], extent: str) -> None:
        if objects:  # --refetch: holding a commit here says nothing about holding its files
            self._remote.download(objects, extent, "--refetch")
