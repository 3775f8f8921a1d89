"""Moves a local branch, and updates the checkout that a person has of it."""

import json
import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PurePosixPath

from bot import disk
from bot.errors import AutodevError
from bot.git import trees
from bot.git.command import Git, split
from bot.git.repository import Repository


class Moved(AutodevError):
    """The branch is not where it was expected."""


class InTheWay(AutodevError):
    """A person's unfinished work would be disturbed, so nothing was changed."""


def default_branch(repo: Repository) -> str:
    """The default branch according to the clone. It asks no server, and writes nothing."""

    def target(name: str) -> str:
        return repo.git.attempt("symbolic-ref", "--quiet", name).out.decode().strip()

    remote = f"refs/remotes/{repo.remote_name()}/"
    names = ("main", "master", "trunk", "develop")
    usual = (name for name in names if repo.resolve(remote + name) or repo.resolve(f"refs/heads/{name}"))
    current = target("HEAD").removeprefix("refs/heads/")
    return target(f"{remote}HEAD").removeprefix(remote) or next(usual, current or "main")


class Branches:
    """For one caller at a time. The checkout moves before the branch: the other way round, a person who committed
    after a crash between the two would revert the change without noticing.
    """

    def __init__(self, repo: Repository, intent: Path) -> None:
        self._repo = repo
        self._intent = intent  # exists while a checkout may be ahead of its branch

    def tip(self, branch: str) -> str | None:
        return self._repo.refs(f"refs/heads/{branch}").get(f"refs/heads/{branch}")

    def move(self, branch: str, new: str, old: str | None) -> None:
        if self.tip(branch) != old:
            raise Moved(f"The branch {branch} has moved.")
        if self._is_being_rebased(branch):
            raise InTheWay(f"{branch} is being rebased. Finish or abort the rebase.")
        try:
            if old and (checkout := self._checkout(branch)):
                self._update_checkout(checkout, branch, new, old)
            answer = self._repo.git.attempt("update-ref", "-m", "autodev", f"refs/heads/{branch}", new, old or "")
            if answer.code and self.tip(branch) != old:
                raise Moved(f"The branch {branch} has moved.")
            if answer.code:
                raise InTheWay(f"git cannot move {branch}: {answer.error}")
        finally:
            self.recover()

    def delete(self, branch: str, expected: str) -> None:
        """Leaves a branch that has moved or that a person is on."""
        if not self._checkout(branch) and not self._is_being_rebased(branch):
            self._repo.git.attempt("update-ref", "-d", f"refs/heads/{branch}", expected)

    def recover(self) -> None:
        """Take back a checkout whose branch did not follow it. Git declines if those files were edited since."""
        if not self._intent.exists():
            return
        branch, new, old = json.loads(self._intent.read_text())
        if self.tip(branch) == old and (checkout := self._checkout(branch)):
            checkout.attempt("update-index", "-q", "--refresh")
            checkout.attempt("read-tree", "-m", "-u", "--no-recurse-submodules", new, old)
        self._intent.unlink()

    def _update_checkout(self, checkout: Git, branch: str, new: str, old: str) -> None:
        checkout.attempt("update-index", "-q", "--refresh")
        changed = trees.differences(self._repo.isolated, old, new)
        if files := sorted(_edited(checkout, changed, new) | _untracked(checkout, changed)):
            named = ", ".join(files[:10]) + (f" and {len(files) - 10} more" if files[10:] else "")
            raise InTheWay(f"Uncommitted work in {checkout.folder} is in the way: {named}. Commit, stash or move it.")
        disk.replace(self._intent, json.dumps([branch, new, old]).encode())
        answer = checkout.attempt("read-tree", "-m", "-u", "--no-recurse-submodules", old, new)
        if answer.code:
            raise InTheWay(f"git cannot update the checkout in {checkout.folder}: {answer.error}")

    def _checkout(self, branch: str) -> Git | None:
        for record in os.fsdecode(self._repo.git.run("worktree", "list", "--porcelain", "-z")).split("\0\0"):
            first, *facts = record.split("\0")
            folder = Path(first.removeprefix("worktree "))
            if folder == self._repo.git_dir:  # how git lists a checkout whose git directory is kept elsewhere
                folder = self._repo.root
            if f"branch refs/heads/{branch}" in facts and folder.is_dir():
                return replace(self._repo.git, folder=folder)
        return None

    def _is_being_rebased(self, branch: str) -> bool:
        patterns = ("rebase-*/head-name", "worktrees/*/rebase-*/head-name")
        names = (path.read_bytes() for pattern in patterns for path in self._repo.git_dir.glob(pattern))
        return os.fsencode(f"refs/heads/{branch}\n") in names


def _edited(checkout: Git, changed: Collection[str], new: str) -> set[str]:
    rows = split(checkout.run("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames"))
    edited = {row[3:]: row[1] != " " for row in rows if row[3:] in changed}
    if not edited:
        return set()
    unlike = set(split(checkout.run("diff-index", "--cached", "--name-only", "-z", new, "--")))
    return {path for path, unstaged in edited.items() if unstaged or path in unlike}


def _untracked(checkout: Git, changed: Collection[str]) -> set[str]:
    """Includes ignored files, which git itself would overwrite."""
    root = checkout.folder
    folders = {str(parent) for path in changed for parent in PurePosixPath(path).parents[:-1]}
    blocking = {folder for folder in folders if (root / folder).is_symlink() or (root / folder).is_file()}
    present = blocking | {path for path in changed if os.path.lexists(root / path)}
    if not present:
        return set()
    tracked = set(split(checkout.run("ls-files", "-z")))
    if not (suspects := present - tracked):
        return set()
    return set(split(checkout.using(GIT_LITERAL_PATHSPECS="1").run("ls-files", "--others", "-z", "--", *suspects)))
