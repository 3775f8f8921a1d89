"""Finds what untrusted code has written to in a checkout, and what it has read. No link is followed."""

import os
import stat
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bot.git.trees import SUBMODULE, Entry

# No program can set a file's ctime back. Git compares it to the second, which misses quick edits; we use all of it.
Stamp = tuple[int, int, int]
Found = dict[str, os.stat_result]


@dataclass
class Differences:
    """How a folder differs from what was checked out."""

    touched: Found = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    untracked: Found = field(default_factory=dict)  # only those directly inside a tracked folder


@dataclass
class Tracked:
    """The files of a checkout, as they were when they were written."""

    root: Path
    stamps: dict[str, Stamp] = field(default_factory=dict)  # of files, links and submodules
    folders: set[str] = field(default_factory=set)
    submodules: set[str] = field(default_factory=set)
    filled: set[str] = field(default_factory=set)  # the submodules that are checkouts of their own

    @classmethod
    def as_found(cls, root: Path) -> "Tracked":
        found = descend(root)
        folders = _folders_of(found)
        stamps = {path: stamp(status) for path, status in found.items() if path not in folders}
        return cls(root, stamps, folders, {path for path in stamps if stat.S_ISDIR(found[path].st_mode)})

    def restamp(self, paths: Iterable[str]) -> None:
        self.stamps.update({path: stamp(os.lstat(f"{self.root}/{path}")) for path in paths})

    def apply(self, edits: Mapping[str, Entry | None]) -> None:
        """Follow a move to another tree, and remove the folders that it leaves empty."""
        self.submodules -= edits.keys()
        self.submodules |= {path for path, entry in edits.items() if entry and entry.mode == SUBMODULE}
        for path, entry in edits.items():
            if entry:
                self.stamps[path] = (0, 0, 0)
            else:
                del self.stamps[path]
        before, self.folders = self.folders, _folders_of(self.stamps)
        for folder in sorted(before - self.folders, reverse=True):
            if (self.root / folder).is_dir() and not any((self.root / folder).iterdir()):
                (self.root / folder).rmdir()

    def compare(self) -> Differences:
        found = Differences(missing=set(self.stamps))
        folders = [""]
        while folders:
            level = children(self.root, folders.pop())
            found.missing.difference_update(level)
            for path, status in level.items():
                if self.stamps.get(path) == stamp(status) and path not in self.submodules:
                    continue
                is_folder = stat.S_ISDIR(status.st_mode)
                if is_folder and (path in self.folders or path in self.submodules):
                    folders += [] if path in self.filled else [path]
                elif path in self.stamps and not is_folder and path not in self.submodules and not is_whiteout(status):
                    found.touched[path] = status
                elif path != ".git":
                    found.untracked[path] = status
        found.missing |= found.untracked.keys() & self.stamps.keys()  # something else is in its place
        return found

    def mark_unread(self) -> None:
        """Set every access time to zero. The kernel then renews it at the next read, on any but a `noatime` disk."""
        files = self.stamps.keys() - self.submodules
        for path in (*files, *self.folders, ""):
            mark_unread(f"{self.root}/{path}")
        self.restamp(files)

    def read_since_marked(self) -> tuple[dict[str, int], set[str]]:
        """When each file was first read, and which folders were listed. What was written to counts as read."""
        files: dict[str, int] = {}
        for path in self.stamps.keys() - self.submodules:
            status = status_of(f"{self.root}/{path}")
            if not status or stamp(status) != self.stamps[path] or status.st_atime_ns:
                files[path] = status.st_atime_ns if status else 0
        return files, {path for path in (*self.folders, "") if was_read(f"{self.root}/{path}")}


def mark_unread(path: str | Path) -> None:
    os.utime(path, ns=(0, os.lstat(path).st_mtime_ns), follow_symlinks=False)


def was_read(path: str | Path) -> bool:
    status = status_of(path)
    return not status or status.st_atime_ns != 0


def status_of(path: str | Path) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def stamp(status: os.stat_result) -> Stamp:
    return status.st_ctime_ns, status.st_ino, status.st_size


def is_special(status: os.stat_result) -> bool:
    return stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


def is_whiteout(status: os.stat_result) -> bool:
    """Whether it is the mark that overlayfs leaves for a deleted file."""
    return stat.S_ISCHR(status.st_mode) and status.st_rdev == 0


def parents(path: str) -> list[str]:
    found = []
    while path := path.rpartition("/")[0]:
        found.append(path)
    return found


def children(root: Path, folder: str) -> Found:
    """What a folder holds, by path from `root`. Gives the folder back any permission that was taken from its owner."""
    prefix, path = f"{folder}/" if folder else "", f"{root}/{folder}"
    if not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        Path(path).chmod(0o755)
    handle = os.open(path, os.O_RDONLY)  # names are looked up from here, which is much quicker than from the top
    try:
        return {prefix + name: os.lstat(name, dir_fd=handle) for name in os.listdir(handle)}  # noqa: PTH208
    finally:
        os.close(handle)


def descend(root: Path) -> Found:
    """Everything under a folder."""
    found: Found = {}
    folders = [""]
    while folders:
        found |= (level := children(root, folders.pop()))
        folders += [path for path, status in level.items() if stat.S_ISDIR(status.st_mode)]
    return found


def wait_for_clock_tick(probe: Path) -> None:
    """Return once the disk's coarse clock has ticked, so that any later edit gets a new stamp."""
    probe.touch()
    now = probe.stat().st_ctime_ns
    while probe.stat().st_ctime_ns == now:
        time.sleep(0.001)
        probe.touch()


def _folders_of(paths: Iterable[str]) -> set[str]:
    leaves = {path.rpartition("/")[0] for path in paths} - {""}
    return leaves.union(*map(parents, leaves))
