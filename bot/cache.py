"""The cache: folders that are slow to make and safe to lose. It is outside every checkout, and has a size limit."""

import fcntl
import hashlib
import os
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bot import disk
from bot.errors import AutodevError

MAX_BYTES = 10 * 2**30  # for all repositories together
MAX_IDLE_SECONDS = 30 * 24 * 3600
_SIZE = "size"  # written last, so only a finished entry has it
_UNCLAIMED_SECONDS = 60  # a folder this new may be about to be locked by its maker


def cache_folder() -> Path:
    """Where this user's cache is. Checkouts are made there too, so that what they build can be kept by renaming it."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "autodev"
    folder = Path(os.environ.get("AUTODEV_CACHE") or usual).resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise AutodevError(f"Cannot make {folder}: {error.strerror}. Set AUTODEV_CACHE to another folder.") from error
    return folder


class Entry:
    """A folder that no process will remove for as long as this object exists."""

    def __init__(self, path: Path) -> None:
        self.path = path
        lock = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, lock)
        fcntl.flock(lock, fcntl.LOCK_SH)

    def mark_used(self) -> None:
        os.utime(self.path)


class Cache:
    """Entries come in groups. Those of one group are alternatives, of which the most recently used are kept."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def entries(self, group: str) -> Iterator[Entry]:
        """The most recently used first."""
        for path in _newest_first(self._folder, f"{group}-*"):
            if entry := self.entry(path.name):
                yield entry

    def entry(self, name: str) -> Entry | None:
        with suppress(FileNotFoundError):
            entry = Entry(self._folder / name)
            return entry if (entry.path / _SIZE).exists() else None
        return None

    def add(self, group: str, fill: Callable[[Path], object], keep: int = 1) -> Entry:
        entry = new_folder(self._folder, group)
        try:
            fill(entry.path)
        except BaseException:
            disk.delete(entry.path)
            raise
        disk.replace(entry.path / _SIZE, b"%d" % _bytes_in(entry.path))
        for old in _newest_first(self._folder, f"{group}-*")[keep:]:
            _remove_unless_held(old)
        self._trim()
        return entry

    @contextmanager
    def alone(self, group: str) -> Iterator[None]:
        """Wait until nobody else is making an entry of this group."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / f"{group}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _trim(self) -> None:
        total = 0
        for path in _newest_first(self._folder, "*"):
            with suppress(FileNotFoundError):  # another process is trimming too
                if path.is_dir() and not (path / _SIZE).exists():
                    _remove_if_abandoned(path)
                    continue
                size = int((path / _SIZE).read_bytes()) if path.is_dir() else 0
                if (size and total + size > MAX_BYTES) or _age(path) > MAX_IDLE_SECONDS:
                    _remove_unless_held(path)
                total += size if path.exists() else 0


def group_name(kind: str, *key: object) -> str:
    return f"{kind}-{hashlib.sha256(ascii(key).encode()).hexdigest()[:16]}"


def new_folder(parent: Path, prefix: str) -> Entry:
    parent.mkdir(parents=True, exist_ok=True)
    return Entry(Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=parent)).resolve())


def remove_abandoned(parent: Path, prefix: str) -> None:
    """Remove the folders of `new_folder` whose process was killed."""
    for path in parent.glob(f"{prefix}-*"):
        _remove_if_abandoned(path)


def _remove_if_abandoned(path: Path) -> None:
    if _age(path) > _UNCLAIMED_SECONDS:
        _remove_unless_held(path)


def _remove_unless_held(path: Path) -> None:
    with suppress(BlockingIOError, FileNotFoundError):
        lock = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if path.is_dir():
                (path / _SIZE).unlink(missing_ok=True)
            disk.delete(path)
        finally:
            os.close(lock)


def _bytes_in(top: Path) -> int:
    paths = (f"{folder}/{name}" for folder, inner, files in os.walk(top) for name in (*inner, *files))
    return sum(512 * os.lstat(path).st_blocks for path in paths)


def _newest_first(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern), key=_age)


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except FileNotFoundError:
        return 0
