"""Finds the folder that holds the state.

In a repository it is `autodev/` in git's own folder, where `git clean` leaves it alone and every worktree finds it.
Each checkout has a link to it, `.autodev`. Outside a repository, `.autodev` is the folder itself.
"""

import fcntl
import os
import shutil
from contextlib import suppress
from pathlib import Path

from bot import disk
from bot.git.repository import Repository

STATE_FOLDER = ".autodev"
_EXCLUDE = f"/{STATE_FOLDER}"


def state_folder(root: Path, repo: Repository | None) -> Path:
    """Creates no state. It moves a folder that version 0.1 left in a checkout, and restores a missing link."""
    link = root / STATE_FOLDER
    if repo is None or (link.is_symlink() and link.is_dir()):
        return link.resolve()
    shared = repo.git_dir / "autodev"
    if link.is_dir() or not shared.exists():
        _move_old_folders(repo, shared)
    if link.is_dir():
        return link.resolve()
    add_link(repo, shared)
    return shared


def add_link(repo: Repository, folder: Path) -> None:
    """The link is only for people, so a checkout that cannot have one does without."""
    link, exclude = repo.root / STATE_FOLDER, repo.git_dir / "info/exclude"
    if link.exists() or not folder.exists():
        return
    with suppress(OSError):
        if _EXCLUDE.encode() not in (disk.read(exclude) or b"").splitlines():
            exclude.parent.mkdir(exist_ok=True)
            with exclude.open("a") as file:
                file.write(f"\n{_EXCLUDE}\n")
        link.unlink(missing_ok=True)  # a worktree that was moved has a broken one
        link.symlink_to(os.path.relpath(folder, repo.root))


def _move_old_folders(repo: Repository, shared: Path) -> None:
    """Takes in each worktree's own folder, unless git tracks it or its runs could clash with the shared ones."""
    has_worktrees = (repo.git_dir / "worktrees").exists()
    rows = repo.git.text("worktree", "list", "--porcelain").split("\n") if has_worktrees else []
    others = [Path(row.removeprefix("worktree ")) for row in rows if row.startswith("worktree ")]
    descriptor = os.open(repo.git_dir, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        for checkout in dict.fromkeys([*others, repo.root]):
            old = checkout / STATE_FOLDER
            if old.is_symlink() or not old.is_dir() or (_has_runs(old) and _has_runs(shared)):
                continue
            if not Repository(checkout).git.text("ls-files", "--", STATE_FOLDER):
                _move(old, shared)
                add_link(Repository(checkout), shared)
    finally:
        os.close(descriptor)


def _has_runs(folder: Path) -> bool:
    return any(folder.glob("runs/*"))


def _move(old: Path, shared: Path) -> None:
    with disk.writing(shared):
        if not shared.exists():
            shutil.move(old, shared)
            return
        if _has_runs(shared):
            (old / "control.json").unlink(missing_ok=True)  # the one that goes with the runs stays
        shutil.copytree(old, shared, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns("holders"))
        disk.delete(old)
