"""Removes what untrusted code has written, at any depth and whatever its permissions. No link is followed."""

import subprocess
from pathlib import Path
from threading import Thread

_REMOVE = 'rm -rf -- "$0" || { chmod -R u+rwX "$0"; rm -rf -- "$0"; }'
_PATIENCE = 0.2  # seconds


def delete(path: Path) -> None:
    """Remove whatever is there, if anything."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    elif _start(path).wait():
        raise OSError(f"{path} cannot be removed")


def discard(folder: Path) -> None:
    """For a folder that nobody will look at again. A large one goes on being removed after we have returned."""
    waiting = Thread(target=_start(folder).wait, daemon=True)
    waiting.start()
    waiting.join(_PATIENCE)


def _start(folder: Path) -> subprocess.Popen[bytes]:
    line, nowhere = ["sh", "-c", _REMOVE, str(folder.absolute())], subprocess.DEVNULL
    return subprocess.Popen(line, stdin=nowhere, stdout=nowhere, stderr=nowhere, process_group=0)
