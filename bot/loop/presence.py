"""Whether another autodev process on this machine is still there. The kernel drops its lock however it ends."""

import atexit
import fcntl
import os
from pathlib import Path


def announce(folder: Path) -> str:
    name = os.urandom(8).hex()
    folder.mkdir(parents=True, exist_ok=True)
    fcntl.flock(os.open(folder / name, os.O_CREAT | os.O_WRONLY), fcntl.LOCK_EX)
    atexit.register((folder / name).unlink, missing_ok=True)
    return name


def check(folder: Path, name: str) -> bool | None:
    """None for a name that this machine does not know."""
    if not (name.isalnum() and (folder / name).exists()):
        return None
    with (folder / name).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
