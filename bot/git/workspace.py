"""A checkout that untrusted code may write to. Only its files count: git is never run on its `.git`."""

import shutil
import stat
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from posixpath import basename

from bot.disk import delete
from bot.errors import StepError
from bot.git import trees
from bot.git.command import GitError, join, split
from bot.git.repository import Repository
from bot.git.sandbox_gitdir import object_stores, write_gitdir
from bot.git.scan import Found, Stamp, children, descend, is_special, parents, stamp, wait_for_clock_tick
from bot.git.uncommittable import check_committable, check_unfiltered, uncommittable

# Left out of snapshots even where no .gitignore says so, unless the repository already tracks them.
ALWAYS_IGNORED = (
    *("__pycache__", "*.pyc", "*.egg-info", ".eggs", ".venv", ".tox", ".nox", ".coverage", ".hypothesis"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".nyc_output", ".eslintcache", ".DS_Store"),
)
_SETTINGS = {"core.bare": "false", "checkout.workers": "0", "checkout.thresholdForParallelism": "1000"}
_RULE_FILES = (".gitignore", ".gitattributes")


@dataclass
class _Differences:
    """How the folder differs from what was checked out."""

    touched: Found = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    untracked: Found = field(default_factory=dict)  # untracked, and directly inside a tracked folder


class Workspace:
    """For one thread at a time, and only while nothing else is writing to it."""

    def __init__(self, repo: Repository, path: Path) -> None:
        self.path = path.absolute()
        self.mounts = object_stores(repo.git_dir / "objects")  # `.git` needs these, read-only at the same paths
        self._repo = repo
        self._index = self.path.with_name(f"{self.path.name}.index")  # beside the folder, out of a sandbox's reach
        git = repo.isolated.using(GIT_WORK_TREE=str(self.path), GIT_INDEX_FILE=str(self._index))
        self._git = replace(git, folder=self.path, settings={**git.settings, **_SETTINGS})
        self._tags = repo.refs("refs/tags")
        self._commit: str | None = None
        self._tree: str | None = None
        self._stamps: dict[str, Stamp] = {}
        self._folders: set[str] = set()
        self._submodules: set[str] = set()
        self._left: _Differences | None = None  # as it was vacated

    @classmethod
    def create(cls, repo: Repository, commit_or_tree: str, path: Path) -> "Workspace":
        """Replaces whatever is at `path`."""
        workspace = cls(repo, path)
        workspace.reset(commit_or_tree)
        return workspace

    def remove(self) -> None:
        self._tree = None
        for path in (self.path, self._index, self._index.with_name(f"{self._index.name}.lock")):
            delete(path)

    def reset(self, commit_or_tree: str, clean: bool = False) -> None:
        """Make the files match, writing only those that differ. Ignored files stay unless `clean`."""
        target = self._repo.identify(commit_or_tree)
        tree = self._repo.tree(target)
        old, self._tree = self._tree, None  # after a failure half way, the next reset starts from nothing
        left, self._left = self._left, None
        self._repo.fill_in(tree)
        try:
            if old:
                self._move(old, tree, left or self._differences(), clean)
            else:
                self._fill(tree)
            self._write_gitdir(target, tree)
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
        differences = self._left = self._differences()
        return bool(differences.touched or differences.missing - self._submodules)

    def ignored(self) -> list[str]:
        """The untracked files and folders that a snapshot leaves out. Nothing inside a listed folder is listed."""
        return sorted(self._sort_untracked(self._differences().untracked)[1])

    def _snapshot(self) -> str:
        assert self._tree, "the last reset failed"
        differences = self._differences()
        files = {**differences.touched, **self._sort_untracked(differences.untracked)[0]}
        for path, status in files.items():
            check_committable(path, status, self._submodules)
        paths = [path for path, status in files.items() if not stat.S_ISDIR(status.st_mode)]
        gone = differences.missing - self._submodules
        if not paths and not gone:
            return self._tree
        tree = self._write_tree(paths, gone)
        check_unfiltered(self._git, paths, self._tree, tree)
        return tree

    def _fill(self, tree: str) -> None:
        self.remove()
        self.path.mkdir(parents=True)
        self._git.run("read-tree", tree)
        self._git.run("checkout-index", "--all", "--force")
        found = descend(self.path)
        self._folders = _folders_of(found)
        self._stamps = {path: stamp(status) for path, status in found.items() if path not in self._folders}
        self._submodules = {path for path in self._stamps if stat.S_ISDIR(found[path].st_mode)}  # the empty folders

    def _move(self, old: str, tree: str, differences: _Differences, clean: bool) -> None:
        edits = trees.differences(self._git, old, tree) if old != tree else {}
        stale = {*differences.touched, *differences.missing, *edits}
        if any(basename(path) == ".gitattributes" for path in edits):  # any file's line endings may differ
            stale.update(self._stamps)
        for path in (stale & self._stamps.keys()) - differences.missing:
            delete(self.path / path)
        for path, status in list(differences.untracked.items()):
            if clean or basename(path) in _RULE_FILES or path in self._folders or is_special(status):
                delete(self.path / path)
                del differences.untracked[path]
        folders = self._folders
        if edits:
            self._git.run("read-tree", tree)
            self._track(edits)
        if paths := sorted(stale & self._stamps.keys()):
            self._git.run("checkout-index", "--force", "-z", "--stdin", stdin=join(paths))
            self._stamps.update({path: stamp((self.path / path).lstat()) for path in paths})
        if differences.untracked:
            self._sweep(differences.untracked if folders == self._folders else self._differences().untracked)

    def _differences(self) -> _Differences:
        differences = _Differences(missing=set(self._stamps))
        folders = [""]
        while folders:
            level = children(self.path, folders.pop())
            differences.missing.difference_update(level)
            for path, status in level.items():
                if self._stamps.get(path) == stamp(status) and path not in self._submodules:
                    continue
                is_folder = stat.S_ISDIR(status.st_mode)
                if is_folder and (path in self._folders or path in self._submodules):
                    folders.append(path)
                elif path in self._stamps and not is_folder:
                    differences.touched[path] = status
                elif path != ".git":
                    differences.untracked[path] = status
        differences.missing |= differences.untracked.keys() & self._stamps.keys()  # a folder where a file was
        return differences

    def _sort_untracked(self, untracked: Found) -> tuple[Found, set[str]]:
        """Everything untracked that counts, parents first, and what is ignored. Enters no ignored folder."""
        counted: Found = {}
        ignored: set[str] = set()
        while untracked:
            ignored |= self._ignored_among(untracked)
            level = {path: status for path, status in untracked.items() if path not in ignored}
            counted |= level
            folders = [path for path, status in level.items() if stat.S_ISDIR(status.st_mode)]
            untracked = {path: status for folder in folders for path, status in children(self.path, folder).items()}
        return counted, ignored

    def _ignored_among(self, untracked: Found) -> set[str]:
        for folder in {"", *(parent for path in untracked for parent in parents(path))}:
            for rules in (self.path / folder / name for name in _RULE_FILES):
                if rules.is_fifo():  # git would wait on it for ever
                    raise uncommittable(str(rules.relative_to(self.path)), "is a named pipe", "Delete it.")
        ignored = {
            path for path in untracked if any(fnmatchcase(basename(path), pattern) for pattern in ALWAYS_IGNORED)
        }
        if asked := untracked.keys() - ignored:
            question = join(f"./{path}" for path in asked)  # without ./ a leading colon is pathspec magic
            answer = self._git.attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=question)
            if answer.code > 1:
                raise GitError(f"git cannot apply the ignore rules in {self.path}: {answer.error}")
            ignored.update(path.removeprefix("./") for path in split(answer.out))
        return ignored

    def _write_tree(self, files: Collection[str], gone: Collection[str]) -> str:
        draft = self._index.with_suffix(".draft")
        shutil.copyfile(self._index, draft)
        git = self._git.using(GIT_INDEX_FILE=str(draft))
        try:
            if gone:
                git.run("update-index", "--force-remove", "-z", "--stdin", stdin=join(gone))
            answer = git.attempt("update-index", "--add", "--replace", "-z", "--stdin", stdin=join(files))
            if answer.code:
                raise GitError(answer.error)
            if refused := answer.error.partition("Ignoring path ")[2]:
                raise uncommittable(refused.split("\n")[0], "has a name that git reserves", "Rename it.")
            return git.text("write-tree")
        finally:
            draft.unlink()

    def _track(self, edits: Mapping[str, trees.Entry | None]) -> None:
        self._submodules -= edits.keys()
        self._submodules |= {path for path, entry in edits.items() if entry and entry.mode == trees.SUBMODULE}
        for path, entry in edits.items():
            if entry:
                self._stamps[path] = (0, 0, 0)
            else:
                del self._stamps[path]
        before, self._folders = self._folders, _folders_of(self._stamps)
        for folder in sorted(before - self._folders, reverse=True):
            if (self.path / folder).is_dir() and not any((self.path / folder).iterdir()):
                (self.path / folder).rmdir()

    def _sweep(self, untracked: Found) -> None:
        """Delete those that are neither tracked by now nor ignored."""
        counted, ignored = self._sort_untracked({path: s for path, s in untracked.items() if path not in self._stamps})
        sheltering = {parent for path in ignored for parent in parents(path)}
        for path in reversed(counted):
            if path not in sheltering:
                delete(self.path / path)

    def _write_gitdir(self, target: str, tree: str) -> None:
        if target != tree:
            head = self._commit = target
        else:
            head = self._repo.commit(tree, [self._commit] if self._commit else [], "Work in progress")
        delete(self.path / ".git")
        write_gitdir(self.path / ".git", self._repo, head, self._index, self._tags, ALWAYS_IGNORED)


def _folders_of(paths: Iterable[str]) -> set[str]:
    leaves = {path.rpartition("/")[0] for path in paths} - {""}
    return leaves.union(*map(parents, leaves))
