"""Whether another autodev process on this machine is still there. The kernel drops its lock however it ends."""

import atexit
import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bot import disk
from bot.disk import delete
from bot.engine.names import safe_name

_MACHINE = ".machine"
# Beside the folder of holders. A process announces itself before it makes anything in these.
_PASSING_FOLDERS = ("scratch", "parcels")


def announce(folder: Path) -> str:
    """This process's name. It begins with the machine's, so a name with no file is known to be of a process gone."""
    with disk.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / _MACHINE).open("a+") as machine:
            fcntl.flock(machine, fcntl.LOCK_EX)  # one arrival at a time, so nobody's new file is swept
            _sweep(folder)
            if not machine.tell():
                machine.write(os.urandom(4).hex())
            machine.seek(0)
            name = f"{machine.read()}-{os.urandom(4).hex()}"
            fcntl.flock(os.open(folder / name, os.O_CREAT | os.O_WRONLY), fcntl.LOCK_EX)
    atexit.register((folder / name).unlink, missing_ok=True)
    return name


def check(folder: Path, name: str) -> bool | None:
    """None for a name from another machine."""
    machine, _, process = name.partition("-")
    if not process.isalnum() or machine.encode() != disk.read(folder / _MACHINE):
        return None
    return _is_held(folder / name)


@contextmanager
def working(local: Path, run_id: str | None) -> Iterator[None]:
    """Shows other processes that this one works on a run, or with None on all of them, even between two leases."""
    path = local / "working" / f"{os.urandom(4).hex()}-{safe_name(run_id) if run_id else ''}"
    with disk.writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("w")
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def is_working(local: Path, run_id: str) -> bool:
    paths = local.glob("working/*")
    return any(path.name.partition("-")[2] in ("", safe_name(run_id)) and _is_held(path) for path in paths)


def _is_held(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _sweep(folder: Path) -> None:
    """Removes what killed processes left behind. Their folders bear no name, so that waits until nobody is here."""
    holders = list(folder.glob("[!.]*"))
    gone = [path for path in holders if not _is_held(path)]
    if gone and gone == holders:
        for name in _PASSING_FOLDERS:
            with suppress(OSError):
                delete(folder.with_name(name))
        for path in gone:
            path.unlink(missing_ok=True)
