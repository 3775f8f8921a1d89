"""Writes a file so that a crash leaves the old content or the new, and deletes folders whatever they hold."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread, get_native_id

from bot.errors import AutodevError

_REMOVE = 'rm -rf -- "$0" || { chmod -R u+rwX "$0"; rm -rf -- "$0"; }'
_DISCARD_TIMEOUT = 0.2  # seconds


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Nothing that was recorded is lost: make room or fix the permissions, then run the command again."
        raise AutodevError(f"Cannot write {path}: {error.strerror}. {fix}") from error


def replace(path: Path, data: bytes, *, sync: bool = True) -> None:
    """Put a whole file in place. A file that is replaced keeps its mode. Without `sync`, a power cut may lose it."""
    draft = path.with_name(f".{path.name}.{get_native_id()}.draft")  # runs side by side may write one file
    with writing(path):
        _make_folder(path.parent)
        try:
            with draft.open("wb") as file:
                with suppress(FileNotFoundError):
                    shutil.copymode(path, draft)
                file.write(data)
                file.flush()
                if sync:
                    os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        if sync:
            _sync_folder(path.parent)


def extend(path: Path, size: int, data: bytes) -> os.stat_result:
    """Put data after a file's first `size` bytes, durably. If that fails, only those bytes stay."""
    with writing(path), path.open("ab", buffering=0) as file:
        if file.tell() != size:
            file.truncate(size)
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(size)
            raise
        return os.fstat(file.fileno())


def read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def delete(path: Path) -> None:
    """Remove whatever is there, at any depth and whatever its permissions. No link is followed."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    elif _start_removing(path).wait():
        raise OSError(f"{path} cannot be removed")


def discard(folder: Path) -> None:
    """Remove a folder that nobody will look at again. A large one is finished in the background."""
    waiting = Thread(target=_start_removing(folder).wait, daemon=True)
    waiting.start()
    waiting.join(_DISCARD_TIMEOUT)


def _start_removing(folder: Path) -> subprocess.Popen[bytes]:
    line, nowhere = ["sh", "-c", _REMOVE, str(folder.absolute())], subprocess.DEVNULL
    return subprocess.Popen(line, stdin=nowhere, stdout=nowhere, stderr=nowhere, process_group=0)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
