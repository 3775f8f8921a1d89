"""Looks at a folder that untrusted code has written to, without following links."""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from pathlib import Path

# No program can set a file's ctime back. Git compares it to the second, which misses quick edits; we use all of it.
Stamp = tuple[int, int, int]


def stamp(status: os.stat_result) -> Stamp:
    return status.st_ctime_ns, status.st_ino, status.st_size


def children(root: Path, folder: str) -> Iterator[tuple[str, os.stat_result]]:
    """What a folder holds, by path from `root`. Gives folders back any permission that was taken from their owner."""
    prefix = f"{folder}/" if folder else ""
    with os.scandir(root / folder) as listing:
        for entry in listing:
            status = entry.stat(follow_symlinks=False)
            if stat.S_ISDIR(status.st_mode) and ~status.st_mode & stat.S_IRWXU:
                Path(entry).chmod(status.st_mode | stat.S_IRWXU)
            yield prefix + entry.name, status


def delete(path: Path) -> None:
    """Remove whatever is there, if anything. A link is removed, not followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(stat.S_IRWXU)
    folders = [""]
    while folders:
        folders += [name for name, status in children(path, folders.pop()) if stat.S_ISDIR(status.st_mode)]
    shutil.rmtree(path)


def let_clock_pass(probe: Path) -> None:
    """Return once the disk's coarse clock has ticked, so that any later edit gets a new stamp."""
    probe.touch()
    now = probe.stat().st_ctime_ns
    while probe.stat().st_ctime_ns == now:
        time.sleep(0.001)
        probe.touch()
