"""Picks, from what a command left, the parts that hold nothing of the project's code and so suit any tree.

Whatever is not recognised here is left behind and made again.
"""

import csv
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bot.disk import delete
from bot.errors import StepError
from bot.git.scan import descend
from bot.sandbox import files
from bot.sandbox.layers import HOME, WORKSPACE, is_plain, move
from bot.sandbox.package_managers import only_installs

VENV = ".venv"

_JAVA = (".m2/repository", ".m2/wrapper", ".gradle/caches", ".gradle/wrapper", ".gradle/jdks", ".gradle/native")
_MODULES = (*_JAVA, ".cargo/registry", ".cargo/git", "go/pkg")
_DOWNLOADS = (
    *(*_MODULES, ".npm/_cacache", ".local/share/pnpm/store", ".yarn/berry/cache", ".bun/install/cache"),
    *(f".cache/{name}" for name in ("pip", "uv", "pnpm", "node", "node-gyp", "ms-playwright", "puppeteer", "Cypress")),
)
_GO_BUILDS = ".cache/go-build"
_NODE_CACHES = (".cache", ".tmp", ".vite")  # where build tools write inside node_modules
_CARGO_UNIT = re.compile(r"(.+)-([0-9a-f]{16})(?:\..*)?")


def split_off_dependencies(built: Path, layer: Path, outputs: Sequence[str], line: str, first_read: float) -> None:
    """Move the dependencies from one layer to another. `first_read` is when `setup` first read a source file."""
    for name in _DOWNLOADS:
        move(built / HOME, layer / HOME, name)
    for own in _installed_from_the_project(layer / HOME):
        move(layer / HOME, built / HOME, own)
    _split_venv(built / HOME, layer / HOME, line, first_read)
    modules = [path for path in outputs if Path(path).name == "node_modules"]
    if modules and all(_is_npms_alone(built / WORKSPACE, path, first_read) for path in modules):
        for path in modules:
            move(built / WORKSPACE, layer / WORKSPACE, path)
            for name in _NODE_CACHES:
                move(layer / WORKSPACE, built / WORKSPACE, f"{path}/{name}")


def has_compiler_caches(home: Path, outputs: Sequence[str]) -> bool:
    return any((home / name).exists() for name in (*_MODULES, _GO_BUILDS)) or any(map(_is_target, outputs))


def take_compiler_caches(home: Path, root: Path, layer: Path, outputs: Sequence[str], has_c: bool) -> None:
    """Move what a test run downloaded, and compiled from dependencies, to a layer."""
    # Go's cache goes by content, but does not look at C headers outside a package's own folder.
    for name in (*_MODULES, *([] if has_c else [_GO_BUILDS])):
        move(home, layer / HOME, name)
    for path in _installed_from_the_project(layer / HOME):
        delete(layer / HOME / path)
    for failure in (layer / HOME).glob(".m2/repository/**/*.lastUpdated"):  # Maven would not try again for a day
        files.delete(layer / HOME, str(failure.relative_to(layer / HOME)))
    forget_test_results(layer / HOME)
    for target in filter(_is_target, outputs):
        for units in (root / target).glob("*/.fingerprint"):
            if is_plain(root, profile := units.parent.relative_to(root)):
                for path in _compiled_dependencies(root / profile):
                    move(root, layer / WORKSPACE, profile / path)


def forget_test_results(home: Path) -> None:
    """What `go clean -testcache` does. A cached pass does not cover the programs that a test starts."""
    if is_plain(home, _GO_BUILDS) and (home / _GO_BUILDS).is_dir():
        delete(home / _GO_BUILDS / "testexpire.txt")
        files.write(home, f"{_GO_BUILDS}/testexpire.txt", f"{time.time_ns()}\n")


def _installed_from_the_project(home: Path) -> list[Path]:
    """What `mvn install` and uv put among the downloads."""
    found = [path.parent for path in home.glob(".m2/repository/**/maven-metadata-local.xml")]
    found += [path for kind in ("path", "editable") for path in home.glob(f".cache/uv/sdists-*/{kind}")]
    return [path.relative_to(home) for path in sorted(found) if is_plain(home, path.relative_to(home))]


def _split_venv(built: Path, home: Path, line: str, first_read: float) -> None:
    """A virtual environment is reusable, less the project's own packages, if each file in it is accounted for."""
    if not (is_plain(built, VENV) and (built / VENV).is_dir()):
        return
    own: set[str] = set()
    downloaded: set[str] = set()
    for folder in built.glob(f"{VENV}/lib/*/site-packages/*.dist-info"):
        info = folder.relative_to(built)
        is_own = re.search(r'"url":\s*"(git\+)?file:', _text(built, info / "direct_url.json"))
        rows = csv.reader(_text(built, info / "RECORD").splitlines())
        (own if is_own else downloaded).update(os.path.normpath(info.parent / row[0]) for row in rows if row)
    if not only_installs(line) or re.search(r"--find-links| -f ", line):  # a wheel may have been built here
        downloaded = set()
    found = {f"{VENV}/{path}": status for path, status in descend(built / VENV).items()}
    late = {path for path, status in found.items() if status.st_ctime_ns >= first_read} - own - downloaded
    if all(path.endswith(".pyc") or (built / path).is_dir() for path in late):
        move(built, home, VENV)
        for path in sorted(own & found.keys()):
            move(home, built, path)
            with suppress(OSError):  # Python would import an empty folder
                os.removedirs((home / path).parent)


def _is_npms_alone(root: Path, path: str, first_read: float) -> bool:
    """Whether npm had finished this node_modules before any source file was read."""
    if not (is_plain(root, path) and (root / path).is_dir()):
        return False
    found = descend(root / path)
    exempt = (*_NODE_CACHES, ".package-lock.json")
    early = all(status.st_ctime_ns < first_read or name.split("/")[0] in exempt for name, status in found.items())
    return early and found.keys().isdisjoint((".modules.yaml", ".yarn-integrity", ".yarn-state.yml"))


def _is_target(path: str) -> bool:
    return Path(path).name == "target"


def _compiled_dependencies(profile: Path) -> Iterator[Path]:
    """The files of downloaded crates. Cargo goes by file times for all others, so those are never kept."""
    paths: dict[str, list[Path]] = defaultdict(list)  # by the hash of each thing that cargo built
    for kind in (".fingerprint", "build", "deps"):
        for path in profile.glob(f"{kind}/*"):
            if unit := _CARGO_UNIT.fullmatch(path.name):
                paths[unit[2]].append(path.relative_to(profile))
    packages: dict[str, list[Path]] = defaultdict(list)
    for path in profile.glob(".fingerprint/*"):
        if unit := _CARGO_UNIT.fullmatch(path.name):
            packages[unit[1]] += paths[unit[2]]
    for parts in packages.values():
        lists = [path for path in parts if path.suffix == ".d"]
        lists += [path.relative_to(profile) for part in parts for path in profile.glob(f"{part}/*.d")]
        sources = [_text(profile, path).partition(": ")[2].split(maxsplit=1)[:1] for path in lists]
        if sources and all(first and re.match(r"/\S*/\.cargo/(registry|git)/", first[0]) for first in sources):
            yield from parts


def _text(root: Path, path: Path) -> str:
    try:
        return files.read(root, str(path)).decode(errors="replace")
    except StepError:
        return ""
