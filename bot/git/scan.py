"""Lists a folder that untrusted code has written to, without following links."""

import os
import stat
import time
from pathlib import Path

# No program can set a file's ctime back. Git compares it to the second, which misses quick edits; we use all of it.
Stamp = tuple[int, int, int]
Found = dict[str, os.stat_result]


def stamp(status: os.stat_result) -> Stamp:
    return status.st_ctime_ns, status.st_ino, status.st_size


def is_special(status: os.stat_result) -> bool:
    return stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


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
