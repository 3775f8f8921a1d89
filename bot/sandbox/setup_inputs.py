"""Which files of a tree `setup` used. What it made is good for every tree in which those are the same.

Nothing is assumed about the build tool: the kernel's access times tell which files it read and which folders it listed.
"""

import os
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import basename, dirname, splitext

from bot.git.patterns import Patterns
from bot.git.scan import mark_unread, parents, was_read
from bot.git.workspace import Workspace
from bot.sandbox.manifests import MANIFESTS
from bot.sandbox.package_managers import only_installs, only_scans

# Tools look for these by name, so a new one matters although nothing has read it.
_SETTINGS = Patterns.of("""
    .npmrc .yarnrc* .pnpmfile.cjs pnpm-workspace.yaml .nvmrc binding.gyp uv.toml poetry.toml MANIFEST.in .python-version
    .tool-versions rust-toolchain* **/.cargo/ go.work .mvn/ mvnw gradlew gradle/ gradle.properties settings.gradle*
    .gitattributes
""")
_DESCRIPTIONS = Patterns.of("README* LICEN[CS]E* COPYING* NOTICE* AUTHORS* CHANGE[SL]* HISTORY.* !*.py !*.[ch] !*/")
_VERSIONS = Patterns.of("__init__.py __about__.py *version*.py VERSION* .gitignore")
_NOT_SOURCE = ("", ".txt", ".in", ".sh", ".mk", ".cfg", ".ini", ".toml", ".patch")  # these may name dependencies

# Run before `setup`. It leaves no trace on a disk that keeps no access times, or that copies a file without reading it.
CANARY = "cp .git/canary/* .git/copied"
_CANARIES = (".git/canary/file", ".git/canary")
_GIT_CONTENT = (".git/objects/info/alternates", ".git/index")
_GIT_REFS = ".git/packed-refs"


@dataclass(frozen=True)
class Inputs:
    line: str
    files: frozenset[str] = frozenset()
    folders: frozenset[str] = frozenset()  # in which a new or removed name matters
    everything: bool = False  # it may have used any file
    tags: bool = False

    def affected(self, changes: Mapping[str, str]) -> list[str]:
        """The changed paths that matter. `changes` gives git's letter for each file and folder."""
        return [path for path, letter in changes.items() if self.uses(path, letter in "AD")]

    def uses(self, path: str, comes_or_goes: bool = False) -> bool:
        if self.everything or path in self.files or _is_manifest(path):
            return True
        if not comes_or_goes:
            return False
        new_package = basename(path) == "__init__.py" and path.count("/") == 1 and self._packages_python()
        return dirname(path) in self.folders or self._is_named(path) or new_package

    def is_source(self, path: str) -> bool:
        """Whether a change to it can alter what is built, but not which dependencies are installed."""
        return not (_is_manifest(path) or self._is_named(path) or splitext(path)[1] in _NOT_SOURCE)

    @property
    def has_sources(self) -> bool:
        return any(map(self.is_source, self.files))

    def including(self, files: Iterable[str], folders: Iterable[str] = ()) -> "Inputs":
        return replace(self, files=self.files.union(files), folders=self.folders.union(folders))

    def _is_named(self, path: str) -> bool:
        return basename(path) in re.split(r"[^\w.+-]+", self.line) and "." in basename(path)

    def _packages_python(self) -> bool:
        return not self.files.isdisjoint(("pyproject.toml", "setup.py"))


def start_tracing(workspace: Workspace) -> None:
    for tracked in workspace.tracked().values():
        tracked.mark_unread()
        (tracked.root / ".git/canary").mkdir()
        (tracked.root / ".git/canary/file").write_text("read me")
        # Git reads every file that is as new as its index.
        os.utime(tracked.root / ".git/index", (0, time.time() + 60))
        for name in (*_CANARIES, *_GIT_CONTENT, _GIT_REFS):
            mark_unread(tracked.root / name)


def traced(workspace: Workspace, line: str) -> tuple[Inputs, float]:
    """What was used since `start_tracing`, and when the first source file was read, in nanoseconds."""
    read: dict[str, int] = {}
    listed: set[str] = set()
    for prefix, tracked in workspace.tracked().items():
        files, folders = tracked.read_since_marked()
        read |= {prefix + path: when for path, when in files.items()}
        listed |= {(prefix + folder).rstrip("/") for folder in folders}
        if prefix and (files or folders):  # a tree names a submodule as one file
            read[prefix.rstrip("/")] = min(files.values(), default=time.time_ns())
    installs = only_installs(line)
    code = {path for path in read if not (_is_manifest(path) or path in _DESCRIPTIONS or path in _VERSIONS)}
    if installs and not code:
        read = {
            path: when for path, when in read.items() if path not in _DESCRIPTIONS and basename(path) != ".gitignore"
        }
        listed = {folder for folder in listed if str(Path(folder, "package.json")) not in read}
    if only_scans(line):
        listed &= {folder for path in code for folder in ("", *parents(path))}
    # A new file beside a source file may hide one elsewhere, as a header does, though nothing lists the folder.
    listed |= {dirname(path) for path in code if Inputs(line).is_source(path)}
    through_git = not installs and any(was_read(workspace.path / name) for name in _GIT_CONTENT)
    blind = not all(was_read(workspace.path / name) for name in _CANARIES)
    inputs = Inputs(
        line, frozenset(read), frozenset(listed), blind or through_git, was_read(workspace.path / _GIT_REFS)
    )
    first = min((when for path, when in read.items() if inputs.is_source(path)), default=float("inf"))
    return inputs, 0 if inputs.everything else first


def _is_manifest(path: str) -> bool:
    return path in MANIFESTS or path in _SETTINGS
