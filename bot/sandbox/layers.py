"""Shows cached folders in a checkout without letting a command change them.

A layer is a folder with a `home` and a `workspace` inside. Where the kernel allows it, layers lie under the checkout
as an overlay, which costs the same whatever their size. Elsewhere they are copied in.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bot.git.scan import parents

HOME, WORKSPACE = "home", "workspace"

# Without `volatile`, the end of each command would wait for the whole disk to be written out.
_OPTIONS = "userxattr,volatile,index=off"
_MOUNT = 'while [ "$1" != -- ]; do "$0" -n -c -t overlay -o "$1" overlay "$2" || exit; shift 2; done; shift; exec "$@"'


@dataclass(frozen=True)
class Overlay:
    target: Path
    below: Sequence[Path]  # the topmost first
    writes: Path  # where changes go: as a rule, the target itself
    scratch: Path  # a folder on the same disk, for the kernel's own use


@contextmanager
def mounting(overlays: Sequence[Overlay]) -> Iterator[list[str]]:
    """Words to put before a command, so that it alone sees these overlays."""
    if not overlays:
        yield []
        return
    with tempfile.TemporaryDirectory(prefix="overlay-", dir=overlays[0].scratch, ignore_cleanup_errors=True) as folder:
        words = [_program("unshare"), "-Urm", "/bin/sh", "-c", _MOUNT, _program("mount")]
        for number, overlay in enumerate(overlays):
            (work := Path(folder, str(number))).mkdir()
            below = ":".join(map(_escaped, overlay.below))
            places = f"lowerdir={below},upperdir={_escaped(overlay.writes)},workdir={_escaped(work)}"
            words += [f"{_OPTIONS},{places}", str(overlay.target)]
        yield [*words, "--"]


def overlays_work(folder: Path, then: Sequence[str]) -> bool:
    """Tries one in this empty folder. `then` starts a sandbox."""
    for name in ("below/folder/file", "above"):
        (folder / name).mkdir(parents=True)
    with (
        mounting([Overlay(folder / "above", [folder / "below"], folder / "above", folder)]) as words,
        suppress(OSError),
    ):
        replace_folder = ["sh", "-c", 'rm -r "$0" && mkdir "$0"', str(folder / "above/folder")]
        return subprocess.run([*words, *then, *replace_folder], capture_output=True).returncode == 0
    return False


def uncover(root: Path, paths: Iterable[str]) -> None:
    """A folder that a command once removed and made again would go on hiding what the layers have in it."""
    for folder in {parent for path in paths for parent in parents(path)}:
        if is_plain(root, folder):
            with suppress(OSError):
                os.removexattr(root / folder, "user.overlay.opaque")


def copy_missing(source: Path, target: Path) -> None:
    """Copy all that `target` lacks. `cp` keeps links as links, and the times that build tools go by."""
    missing = []
    for path in source.iterdir():
        there = target / path.name
        if not os.path.lexists(there):
            missing.append(str(path))
        elif all(each.is_dir() and not each.is_symlink() for each in (path, there)):
            copy_missing(path, there)
    command = ["cp", "-a", *(["--reflink=auto"] if sys.platform == "linux" else [])]
    for start in range(0, len(missing), 1000):
        copied = subprocess.run([*command, *missing[start : start + 1000], str(target)], capture_output=True)
        if copied.returncode:
            raise OSError(f"cannot copy {source}: {copied.stderr[:500].decode(errors='replace')}")


def move(source: Path, target: Path, path: str | Path) -> None:
    """Move a path, if it is there, from one folder to the same place in another. No link is followed."""
    folder = Path(path).parent
    if is_plain(source, folder) and is_plain(target, folder) and os.path.lexists(source / path):
        (target / folder).mkdir(parents=True, exist_ok=True)
        (source / path).rename(target / path)


def is_plain(root: Path, path: str | Path) -> bool:
    """Whether the path stays inside `root` and has no link in it."""
    return Path(os.path.realpath(root / path)) == root / path


def _escaped(path: Path) -> str:
    return re.sub(r"[\\:,]", r"\\\g<0>", str(path))


def _program(name: str) -> str:
    return shutil.which(name, path=f"{os.defpath}:{os.environ.get('PATH', '')}") or name
