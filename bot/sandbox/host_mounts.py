"""What a sandbox sees of this machine: the system's programs, a small /etc, and toolchains. All of it is read-only."""

import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.sandbox.mirrors import Mirrors
from bot.sandbox.toolchains import SYSTEM, Toolchains, credential_files, in_system, installed_copies, outermost

WORKSPACE = Path("/sandbox/workspace")
HOME = Path("/sandbox/home")
USER, USER_ID = "sandbox", "1000"

_ETC = Path("/etc")
_ETC_FOLDERS = ("alternatives", "ssl/certs")  # mounted, since they are too large to copy at every start
_ETC_COPIED = (
    *("ld.so.cache", "ld.so.conf*", "localtime", "timezone", "os-release", "debian_version", "protocols", "services"),
    *("mime.types", "magic", "ssl/openssl.cnf", "ssl/cert.pem", "ca-certificates", "pki/ca-trust", "pki/tls/certs"),
    *("pki/tls/cert.pem", "crypto-policies", "fonts", "python3*", "perl", "java*", "maven/m2.conf", "maven/logging"),
)
_ETC_WRITTEN = {
    "passwd": f"root:x:0:0::/root:/bin/sh\n{USER}:x:{USER_ID}:{USER_ID}::{HOME}:/bin/bash\n",
    "group": f"root:x:0:\n{USER}:x:{USER_ID}:\n",
    "hosts": f"127.0.0.1 localhost {USER}\n::1 localhost\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
}
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--uid", USER_ID, "--gid", USER_ID, "--hostname", USER),
    *("--cap-drop", "ALL", "--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"),
)


@dataclass(frozen=True)
class Mount:
    host: Path
    inside: str | Path
    writable: bool = False

    def options(self) -> list[str]:
        return ["--bind" if self.writable else "--ro-bind", str(self.host), str(self.inside)]


@dataclass(frozen=True)
class HostMounts:
    folder: Path
    options: Sequence[str]
    mounts: Sequence[Mount]

    @classmethod
    def lay_out(
        cls, folder: Path, toolchains: Toolchains, mirrors: Mirrors, wanted: Sequence[str], hidden: Sequence[Path]
    ) -> "HostMounts":
        """`folder` is ours, for the sandbox's /etc and for the blanks that cover what must not be seen."""
        (folder / "empty").mkdir()
        (folder / "blank").touch()
        extra = [(Path(path).expanduser(), path) for path in wanted]
        private = [Path.home(), *hidden]
        named = [path for path in mirrors.paths if not any(place.is_relative_to(path) for place in private)]
        paths = _existing([*toolchains.roots, *named, *(path for path, _ in extra)])
        in_etc = [*_existing(_ETC / name for name in _ETC_FOLDERS), *(p for p in paths if p.is_relative_to(_ETC))]
        _make_etc(folder / "etc", in_etc)
        folders = [path for path in _existing(SYSTEM) if not path.is_symlink()]
        outside = [path for path in paths if not in_system(path) and not path.is_relative_to(_ETC)]
        mounts = [Mount(folder / "etc", _ETC)]
        mounts += [Mount(path, path) for path in outermost([*folders, *outside, *filter(Path.is_dir, in_etc)])]
        mounts += [Mount(path, HOME / text[2:]) for path, text in extra if text.startswith("~/") and path in paths]
        secret = [file for root in (Path("/usr"), *paths) for file in credential_files(root) if file not in paths]
        stale = [path for root in (Path("/usr/local"), *paths) for path in installed_copies(root, hidden)]
        unseen = outermost([*hidden, *secret, *stale])
        covers = [cover for mount in mounts for cover in _covers(folder, mount, unseen)]
        links = [word for path in SYSTEM if path.is_symlink() for word in ("--symlink", path.readlink(), path)]
        return cls(folder, [*_ISOLATION, *map(str, links)], [*mounts, *covers])

    def cover(self, mount: Mount) -> Mount:
        return _cover(self.folder, mount.host, mount.inside)


def base_env(toolchains: Toolchains, mirrors: Mirrors) -> dict[str, str]:
    path = ":".join(map(str, toolchains.path)) or os.defpath
    fixed = {"LANG": "C.UTF-8", "TERM": "dumb", "CI": "true", "USER": USER, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    return {**fixed, **mirrors.env, **toolchains.env, "PATH": path}


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.is_absolute() and os.access(path, os.R_OK)]


def _covers(folder: Path, mount: Mount, paths: Iterable[Path]) -> list[Mount]:
    below = [path for path in _existing(paths) if mount.host in path.parents]
    return [_cover(folder, path, mount.inside / path.relative_to(mount.host)) for path in below]


def _cover(folder: Path, host: Path, inside: str | Path) -> Mount:
    return Mount(folder / ("empty" if host.is_dir() else "blank"), inside)


def _make_etc(etc: Path, wanted: Sequence[Path]) -> None:
    etc.mkdir()
    for name, text in _ETC_WRITTEN.items():
        (etc / name).write_text(text)
    for source in [*(path for pattern in _ETC_COPIED for path in _ETC.glob(pattern)), *wanted]:
        copy = etc / source.relative_to(_ETC)
        with suppress(OSError):  # what this user cannot read, the sandbox does without
            copy.parent.mkdir(parents=True, exist_ok=True)
            if not source.is_dir():
                copy.unlink(missing_ok=True)  # never write through a link that an earlier folder brought
                shutil.copyfile(source, copy)
            elif source in wanted:
                copy.mkdir(exist_ok=True)
            else:
                shutil.copytree(source, copy, symlinks=True)
