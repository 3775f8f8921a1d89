"""Finding the toolchains on PATH by their roots, without the user's own files."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")))

# What marks a folder as an installed toolchain, even where it is a git clone or lies inside one.
_MARKS = ("pyvenv.cfg", "conda-meta", "shims", "Cellar", "pkg/tool", "lib/rustlib", "lib/node_modules", "lib/python3*")
_CREDENTIALS = (
    *("pip.conf", "uv.toml", ".pypirc", ".npmrc", "etc/npmrc", "local/etc/npmrc", "lib/node_modules/npm/npmrc"),
    *(".condarc", "condarc", "condarc.d", ".mambarc", "conda-meta/state", ".netrc", ".env", ".git/config"),
    *("credentials", "credentials.toml", "settings.xml", "conf/settings.xml", "gradle.properties"),
)
# Version managers find their files through the home folder, which is another one inside.
_MANAGERS = {
    "RUSTUP_HOME": (".rustup", "rustup"),
    "PYENV_ROOT": (".pyenv", "pyenv"),
    "RBENV_ROOT": (".rbenv", "rbenv"),
    "ASDF_DATA_DIR": (".asdf", "asdf"),
    "MISE_DATA_DIR": (".local/share/mise", "mise"),
    "VOLTA_HOME": (".volta", "volta"),
}
_CHOICES = ("PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "GOROOT", "JAVA_HOME", "DOTNET_ROOT")


@dataclass(frozen=True)
class Toolchains:
    path: tuple[Path, ...]
    roots: tuple[Path, ...]
    env: Mapping[str, str]


def find_toolchains(environ: Mapping[str, str], checkouts: Iterable[Path]) -> Toolchains:
    home = Path(environ.get("HOME", "/"))
    search = _Search(home, [checkout.resolve() for checkout in checkouts])
    entries = dict.fromkeys(Path(os.path.normpath(entry)) for entry in environ.get("PATH", os.defpath).split(":"))
    path = [entry for entry in entries if entry.is_absolute() and search.add_programs(entry)]
    env = {name: environ[name] for name in _CHOICES if name in environ}
    for name, (default, program) in _MANAGERS.items():
        root = Path(environ.get(name) or home / default)
        if any(entry.is_relative_to(root) or os.path.exists(entry / program) for entry in path) and search.add(root):  # noqa: PTH110
            env[name] = str(root)
    for name in ("GOROOT", "JAVA_HOME", "DOTNET_ROOT", "RUNNER_TOOL_CACHE"):
        if environ.get(name):
            search.add(Path(environ[name]))
    if libraries := [entry for entry in environ.get("LD_LIBRARY_PATH", "").split(":") if search.holds(Path(entry))]:
        env["LD_LIBRARY_PATH"] = ":".join(libraries)
    return Toolchains(tuple(path), outermost(search.roots), env)


def credential_files(root: Path) -> list[Path]:
    """The files under a root that may hold a login. npm's own settings file is needed, and is kept when it has none."""
    found = (root / name for name in _CREDENTIALS)
    return [path for path in found if os.access(path, os.R_OK) and not path.is_symlink() and _may_hold_login(path)]


def installed_copies(root: Path, checkouts: Iterable[Path]) -> Iterator[Path]:
    """What `pip install .` copied from a checkout into a Python under this root. Tests must not run it."""
    origins = tuple(f'"{checkout.as_uri()}{end}' for checkout in checkouts for end in '"/')
    for prefix in ("", "versions/*/", "Python/*/*/"):  # one Python, pyenv's, and those of a hosted runner
        for record in root.glob(f"{prefix}lib/python3*/*-packages/*.dist-info/direct_url.json") if origins else ():
            origin = record.read_text(errors="replace")
            if any(each in origin for each in origins) and '"editable"' not in origin:
                rows = record.with_name("RECORD").read_text(errors="replace").splitlines()
                names = {re.split(r"[/,]", row)[0] for row in rows} - {"", "..", "__pycache__", record.parent.name}
                yield from (record.parents[1] / name for name in names)


def outermost(paths: Iterable[Path]) -> tuple[Path, ...]:
    unique = set(paths)
    return tuple(sorted(path for path in unique if unique.isdisjoint(path.parents)))


def in_system(path: Path) -> bool:
    return any(map(path.is_relative_to, SYSTEM))


def _may_hold_login(path: Path) -> bool:
    return path.name != "npmrc" or bool(re.search(rb"(?i)auth|password|token|key|://\S*@", path.read_bytes()))


class _Search:
    def __init__(self, home: Path, checkouts: list[Path]) -> None:
        self.roots: set[Path] = set()
        self._checkouts = checkouts
        personal = [home / name for name in (".local/share", ".config", ".cache", ".ssh")]
        self._private = [path.resolve() for path in (*personal, *checkouts, *map(Path, ("/tmp", "/run", "/etc")))]

    def holds(self, path: Path) -> bool:
        return in_system(path) or any(map(path.is_relative_to, self.roots))

    def add(self, root: Path) -> bool:
        """False for a folder that is, or holds, a home or a checkout, and for a checkout's own files."""
        if not (root.is_absolute() and os.access(root, os.R_OK | os.X_OK) and root.is_dir()):
            return False
        real = root.resolve()
        if any(private.is_relative_to(real) for private in self._private):
            return in_system(real)
        if any(map(real.is_relative_to, self._checkouts)) and not _marked(real):
            return False
        self.roots.update(path for path in (root, real) if not in_system(path))
        return True

    def add_programs(self, folder: Path) -> bool:
        if not os.access(folder, os.R_OK | os.X_OK) or not folder.is_dir():
            return False
        if not (in_system(folder) or self._add_root_of(folder) or self.add(folder)):
            return False
        with os.scandir(folder) as entries:
            links = [Path(entry.path) for entry in entries if entry.is_symlink() and not _stays_in_system(entry)]
        for target in {step.parent for link in links for step in _steps(link)}:
            if not self.holds(target):
                self._add_root_of(target)
        self.roots.update(step for link in links for step in _steps(link) if self._is_loose_program(step))
        return True

    def _add_root_of(self, folder: Path) -> bool:
        root = folder.parent
        if folder.name == ".bin" and root.name == "node_modules":
            return self.add(root)
        if folder.name not in ("bin", "sbin", "shims", "condabin") or not (_marked(root) or _installed(root)):
            return False
        if not self.add(root):
            return False
        settings = root / "pyvenv.cfg"
        if settings.is_file() and (base := re.search(r"(?m)^home *= *(/.+)$", settings.read_text(errors="replace"))):
            for programs in {Path(base[1]), Path(base[1]).resolve()}:
                if not self.holds(programs):
                    self._add_root_of(programs)
        return True

    def _is_loose_program(self, path: Path) -> bool:
        mine = any(map(path.is_relative_to, [*self._checkouts, Path("/etc")]))
        return not mine and not self.holds(path) and os.access(path, os.X_OK) and path.is_file()


def _marked(root: Path) -> bool:
    return os.access(root, os.R_OK) and any(any(root.glob(mark)) for mark in _MARKS)


def _installed(root: Path) -> bool:
    """A project of the user's may have `bin` and `lib` too, but it is under version control."""
    has_libraries = any(os.access(root / name, os.R_OK) for name in ("lib", "libexec"))
    return has_libraries and not any(os.access(folder / ".git", os.F_OK) for folder in (root, *root.parents))


def _stays_in_system(link: os.DirEntry[str]) -> bool:
    """A quick way past the hundreds of links in /usr/bin."""
    system = ("/usr/", "/bin/", "/sbin/", "/lib/", "/etc/")
    target = os.path.join(os.path.dirname(link.path), os.readlink(link))  # noqa: PTH115, PTH118, PTH120
    return os.path.normpath(target).startswith(system)


def _steps(link: Path) -> Iterator[Path]:
    """Every place that a link passes through, since each must exist inside."""
    for _ in range(8):
        if not os.path.islink(link):  # noqa: PTH114
            return
        link = Path(os.path.normpath(link.parent / link.readlink()))
        yield link
