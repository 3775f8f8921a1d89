"""Files in a folder that untrusted commands can write. No link is ever left for the kernel to follow."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from bot.errors import StepError
from bot.git.workspace import delete_bytecode

MAX_READ = 32 * 2**20
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_FILE = os.O_NOFOLLOW | os.O_NONBLOCK  # a pipe in place of a file must not hang us


def read(root: Path, path: str) -> bytes:
    with _explained(path), _parent(root, locate(root, path)) as (folder, name):
        descriptor = _regular(os.open(name, os.O_RDONLY | _FILE, dir_fd=folder), path)
        with os.fdopen(descriptor, "rb") as file:
            if os.fstat(descriptor).st_size > MAX_READ:
                raise StepError("bad_path", f"{path} is larger than {MAX_READ // 2**20} MB. Read it with a command.")
            return file.read(MAX_READ)


def write(root: Path, path: str, data: bytes | str, writes: Sequence[str] | None = None) -> None:
    with _explained(path):
        content = data.encode(errors="surrogateescape") if isinstance(data, str) else data
        with _parent(root, _writable(locate(root, path), writes), create=True) as (folder, name):
            descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _FILE, 0o666, dir_fd=folder)
            with os.fdopen(_regular(descriptor, path), "wb") as file:
                file.write(content)
        delete_bytecode(root / locate(root, path))


def delete(root: Path, path: str, writes: Sequence[str] | None = None) -> None:
    """Deletes a file, a folder, or a link itself. What is already gone is fine."""
    with _explained(path), suppress(FileNotFoundError):
        named = PurePosixPath(os.path.normpath(path))
        if named.name in ("", ".."):
            raise _outside(path)
        with _parent(root, _writable(locate(root, str(named.parent)) / named.name, writes)) as (folder, name):
            if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                shutil.rmtree(name, dir_fd=folder)
            else:
                os.unlink(name, dir_fd=folder)


def locate(root: Path, path: str) -> PurePosixPath:
    """Where `path` leads, relative to `root`. Links that stay inside are followed."""
    with _explained(path):
        real, top = Path(os.path.realpath(root / path)), root.resolve()
    if not real.is_relative_to(top):
        raise _outside(path)
    return PurePosixPath(real.relative_to(top))


def make_place(root: Path, path: PurePosixPath, file: bool = False) -> None:
    """Makes sure that something is at `path`, and that no link leads there, so that it is safe to mount."""
    with _explained(str(path)), _parent(root, path, create=True) as (folder, name):
        with suppress(FileExistsError):
            os.mknod(name, dir_fd=folder) if file else os.mkdir(name, dir_fd=folder)
        if stat.S_ISLNK(os.lstat(name, dir_fd=folder).st_mode):
            raise _outside(str(path))


def _writable(path: PurePosixPath, writes: Sequence[str] | None) -> PurePosixPath:
    if writes is None or any(path.is_relative_to(os.path.normpath(folder)) for folder in writes):
        return path
    scope = f"may change only {', '.join(writes)}" if writes else "is read-only"
    raise StepError("permission_denied", f"{path} cannot be changed: this step {scope}.")


@contextmanager
def _parent(root: Path, path: PurePosixPath, create: bool = False) -> Iterator[tuple[int, str]]:
    """Walks by descriptor, so a link that appears after the path was checked is an error."""
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in path.parent.parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            above, folder = folder, os.open(name, _FOLDER, dir_fd=folder)
            os.close(above)
        yield folder, path.name or "."
    finally:
        os.close(folder)


def _regular(descriptor: int, path: str) -> int:
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise StepError("bad_path", f"{path} is not a regular file.")
    return descriptor


def _outside(path: str) -> StepError:
    return StepError("permission_denied", f"{path} leads outside the workspace. Use a path inside it.")


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise StepError("bad_path", f"{path}: {getattr(error, 'strerror', error)}.") from error
