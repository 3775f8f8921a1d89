"""A checkout that untrusted code may write to. Only its files count: git is never run on its `.git`."""

import glob
import os
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import basename

from bot.disk import delete
from bot.errors import StepError
from bot.git import trees
from bot.git.command import GitError, join
from bot.git.external import Source, has_digest
from bot.git.ignored import ALWAYS_IGNORED, RULE_FILES, sort_untracked
from bot.git.sandbox_gitdir import unstage
from bot.git.scan import Differences, Found, Stamp, Tracked, is_special, parents, stamp, wait_for_clock_tick
from bot.git.uncommittable import check_committable, check_unfiltered, filters_of, in_submodule, uncommittable

_SETTINGS = {"core.bare": "false", "checkout.workers": "0", "checkout.thresholdForParallelism": "1000"}


@dataclass(frozen=True)
class Base:
    """What a change is measured against, and how git in the sandbox shows the change."""

    commit: str
    branch: str | None = None  # a name that git knows the base by
    uncommitted: bool = False  # HEAD is the base, so that `git status` and `git diff` show the change


class Workspace:
    """For one thread at a time, and only while nothing else is writing to it."""

    def __init__(self, source: Source, path: Path, index: Path | None = None) -> None:
        self.path = path.absolute()
        self._source, self._repo = source, source.repo
        self._index = index or self.path.with_name(f"{self.path.name}.index")  # out of a sandbox's reach
        git = self._repo.isolated.using(GIT_WORK_TREE=str(self.path), GIT_INDEX_FILE=str(self._index))
        self._git = replace(git, folder=self.path, settings={**git.settings, **_SETTINGS})
        self._tree: str | None = None
        self._store: Path | None = None
        self._tracked = Tracked(self.path)
        self._submodules: dict[str, tuple[str, Workspace]] = {}  # the commit and the checkout of each that is filled
        self._lfs: dict[str, str] = {}  # the digest of each file whose pointer was replaced with its content
        self._generated: dict[str, Stamp] = {}
        self._left: Differences | None = None  # as it was vacated

    @property
    def mounts(self) -> list[Path]:
        """What `.git` needs, read-only and at the same paths."""
        return [each._store for _, each in self._nested() if each._store]

    def remove(self) -> None:
        self._tree, self._submodules = None, {}
        for path in (self.path, self._index, self._index.with_name(f"{self._index.name}.lock")):
            delete(path)

    def reset(self, commit_or_tree: str, base: Base | None = None, clean: bool = False) -> None:
        """Make the files match, writing only those that differ. Ignored files stay unless `clean`.

        A tree needs a `base`. Raises StepError `incomplete_checkout`.
        """
        target = self._repo.identify(commit_or_tree)
        tree = self._repo.tree(target)
        old, self._tree = self._tree, None  # after a failure half way, the next reset starts from nothing
        left, self._left = self._left, None
        self._repo.fill_in(tree)
        try:
            if old:
                self._move(old, tree, left or self._tracked.compare(), clean)
            else:
                self._fill(tree)
            self._reset_submodules(tree, clean)
            self._write_gitdir(target, tree, base or Base(target))
        except OSError as error:
            raise GitError(f"Cannot write the workspace {self.path}: {error.strerror}.") from error
        wait_for_clock_tick(self._index)
        self._tree = tree

    def snapshot(self) -> str:
        """The files as a tree. Ignored files are left out."""
        try:
            return self._snapshot()
        except (GitError, OSError) as error:
            raise StepError("cannot_carry", f"The change cannot be committed. {str(error)[:500]}") from error

    def vacate(self) -> bool:
        """For when nothing more will run here until the next reset, which then need not look at every file again.

        Says whether any file that was checked out has been written to or removed.
        """
        found = self._left = self._tracked.compare()
        inside = [self._submodules[path][1].vacate() for path in self._submodules.keys() - found.missing]
        return bool(found.touched or found.missing - self._tracked.submodules or any(inside))

    def prepare(self, commit: str) -> None:
        """Check a commit out ahead of need. Nothing runs here until the next reset."""
        self.reset(commit)
        self._left = Differences()

    def written(self) -> tuple[list[str], list[str]]:
        """What is untracked, less all inside an untracked folder, and the tracked files that were written to."""
        found = self._tracked.compare()
        untracked = list(found.untracked)
        rewritten = [path for path, status in found.touched.items() if stat.S_ISREG(status.st_mode)]
        for path in self._submodules.keys() - found.missing:
            for outer, inner in zip((untracked, rewritten), self._submodules[path][1].written(), strict=True):
                outer += [f"{path}/{name}" for name in inner]
        return untracked, rewritten

    def mark_generated(self, paths: Collection[str]) -> None:
        """Leave these untracked files and folders out of snapshots, for as long as nobody writes to them."""
        for prefix, each in self._nested():
            names = (path.removeprefix(prefix) for path in paths if path.startswith(prefix))
            found = {name: (each.path / name).lstat() for name in names if os.path.lexists(each.path / name)}
            each._generated = {path: stamp(status) for path, status in sort_untracked(each._git, found)[0].items()}

    def tracked(self) -> dict[str, Tracked]:
        """What was checked out, here and in each submodule, by the prefix of its paths."""
        return {prefix: each._tracked for prefix, each in self._nested()}

    def _nested(self, prefix: str = "") -> Iterator[tuple[str, "Workspace"]]:
        yield prefix, self
        for path, (_, inner) in self._submodules.items():
            yield from inner._nested(f"{prefix}{path}/")

    def _snapshot(self) -> str:
        assert self._tree, "the last reset failed"
        found = self._tracked.compare()
        for path in self._submodules.keys() - found.missing:
            inner = self._submodules[path][1]
            if (tree := inner._snapshot()) != inner._tree:
                raise in_submodule(inner._source.prefix + min(trees.differences(inner._git, str(inner._tree), tree)))
        touched = {path: status for path, status in found.touched.items() if not self._is_as_stored(path, status)}
        files = touched | self._without_generated(sort_untracked(self._git, found.untracked)[0])
        for path, status in files.items():
            check_committable(path, status, self._tracked.submodules)
        paths = [path for path, status in files.items() if not stat.S_ISDIR(status.st_mode)]
        gone = found.missing - self._tracked.submodules
        if not paths and not gone:
            return self._tree
        tree = self._write_tree(self._tree, paths, gone)
        if why := self._repo.too_large(self._tree, tree):
            raise StepError("cannot_carry", f"The change is too large to review: {why}. Ignore or delete such files.")
        check_unfiltered(self._git, paths, self._tree, tree)
        if self._repo.read(tree, ".gitmodules") != self._repo.read(self._tree, ".gitmodules"):
            raise uncommittable(".gitmodules", "says where submodules come from", "Leave it for a person to change.")
        return tree

    def _is_as_stored(self, path: str, status: os.stat_result) -> bool:
        return path in self._lfs and stat.S_ISREG(status.st_mode) and has_digest(self.path / path, self._lfs[path])

    def _without_generated(self, found: Found) -> Found:
        return {path: status for path, status in found.items() if self._generated.get(path) != stamp(status)}

    def _fill(self, tree: str) -> None:
        self.remove()
        self.path.mkdir(parents=True)
        self._git.run("read-tree", tree)
        self._git.run("checkout-index", "--all", "--force", "--index")
        self._tracked = Tracked.as_found(self.path)
        self._lfs = {}
        self._tracked.restamp(self._fill_filtered(tree, self._tracked.stamps))

    def _move(self, old: str, tree: str, found: Differences, clean: bool) -> None:
        tracked = self._tracked
        edits = trees.differences(self._git, old, tree) if old != tree else {}
        stale = {*found.touched, *found.missing, *edits}
        if any(basename(path) == ".gitattributes" for path in edits):  # any file's line endings may differ
            stale.update(tracked.stamps.keys() - tracked.submodules)
        for path in (stale & tracked.stamps.keys()) - found.missing:
            delete(self.path / path)
            if not clean:
                delete_bytecode(self.path / path)
        for path, status in list(found.untracked.items()):
            if clean or basename(path) in RULE_FILES or path in tracked.folders or is_special(status):
                delete(self.path / path)
                del found.untracked[path]
        self._submodules = {path: kept for path, kept in self._submodules.items() if path not in stale}
        self._lfs = {path: digest for path, digest in self._lfs.items() if path not in stale}
        folders = tracked.folders
        if edits:
            self._git.run("read-tree", "--reset", "-i", tree)
            tracked.apply(edits)
        if paths := sorted(stale & tracked.stamps.keys()):
            self._git.run("checkout-index", "--force", "--index", "-z", "--stdin", stdin=join(paths))
            self._fill_filtered(tree, paths)
            tracked.restamp(paths)
        if found.untracked:
            self._sweep(found.untracked if folders == tracked.folders else tracked.compare().untracked)

    def _fill_filtered(self, tree: str, paths: Collection[str]) -> Mapping[str, str]:
        rules = (path for path in self._tracked.stamps if path.endswith(".gitattributes"))
        if not any(b"filter" in (self._repo.read(tree, path) or b"") for path in rules):
            return {}
        filled = self._source.fill_filtered(self.path, tree, filters_of(self._git, paths))
        if filled:  # or git in the sandbox would compare their content with the pointers
            self._git.run("update-index", "--assume-unchanged", "-z", "--stdin", stdin=join(filled))
        self._lfs |= filled
        return filled

    def _reset_submodules(self, tree: str, clean: bool) -> None:
        if empty := self._tracked.submodules - self._submodules.keys():
            for path, entry in trees.entries(self._git, tree, *empty).items():
                if source := self._source.submodule(tree, path, str(entry.content)):
                    index = self._index.with_name(f"{self._index.name}-{hash(path):x}")
                    self._submodules[path] = str(entry.content), Workspace(source, self.path / path, index)
        self._tracked.filled = set(self._submodules)
        for commit, inner in self._submodules.values():
            inner.reset(commit, clean=clean)

    def _write_tree(self, old: str, files: Collection[str], gone: Collection[str]) -> str:
        draft = self._index.with_name(f"{self._index.name}.draft")
        git = self._git.using(GIT_INDEX_FILE=str(draft))
        try:
            git.run("read-tree", old)  # with no file times in it, git reads every file that it is given
            if gone:
                git.run("update-index", "--force-remove", "-z", "--stdin", stdin=join(sorted(gone, reverse=True)))
            answer = git.attempt("update-index", "--add", "--replace", "-z", "--stdin", stdin=join(sorted(files)))
            if answer.code:
                raise GitError(answer.error)
            if refused := answer.error.partition("Ignoring path ")[2]:
                raise uncommittable(refused.split("\n")[0], "has a name that git reserves", "Rename it.")
            return git.text("write-tree")
        finally:
            draft.unlink(missing_ok=True)

    def _sweep(self, untracked: Found) -> None:
        """Delete those that are neither tracked by now, nor ignored, nor generated."""
        others = {path: status for path, status in untracked.items() if path not in self._tracked.stamps}
        counted, ignored = sort_untracked(self._git, others)
        unwanted = self._without_generated(counted)
        holding = {parent for path in (*ignored, *(counted.keys() - unwanted.keys())) for parent in parents(path)}
        for path in reversed(unwanted):
            if path not in holding:
                delete(self.path / path)

    def _write_gitdir(self, target: str, tree: str, base: Base) -> None:
        folder, history = self.path / ".git", self._source.history
        if base.uncommitted:
            head = base.commit
        else:
            head = target if target != tree else self._repo.commit(tree, [base.commit], "Work in progress")
        delete(folder)
        history.write_gitdir(folder, base.commit, head, base.branch, ALWAYS_IGNORED)
        shutil.copyfile(self._index, folder / "index")
        if self._repo.tree(head) != tree:
            unstage(self._git, folder, head, tree)
        self._store = history.up_to(base.commit).store.path


def delete_bytecode(source: Path) -> None:
    """Python trusts bytecode whose source has the same size and was written in the same second."""
    folder = source.with_name("__pycache__")
    if source.suffix == ".py" and not folder.is_symlink():
        for compiled in folder.glob(f"{glob.escape(source.stem)}.*.pyc"):
            delete(compiled)
