"""Writes that leave either the old state or the new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bot.errors import AutodevError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Nothing that was recorded is lost: make room or fix the permissions, then run the command again."
        raise AutodevError(f"Cannot write {path}: {error.strerror}. {fix}") from error


def replace(path: Path, data: bytes) -> None:
    """Put a whole file in place, durably."""
    draft = path.with_name(f".{path.name}.draft")
    with writing(path):
        _make_folder(path.parent)
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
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
