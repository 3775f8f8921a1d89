"""Runs `setup` as seldom as is sound, and keeps what it leaves in the home and in untracked files.

A kept result serves every tree that has the same inputs. When only source files differ, `setup` runs again on top of
the dependencies alone, which is a rebuild. Otherwise it runs from nothing, which is an install.
"""

import json
import os
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from bot import disk
from bot.cache import Cache, Entry, group_name
from bot.config.model import CONFIG_PATH, Config
from bot.errors import StepError
from bot.git import trees
from bot.git.external import Source
from bot.git.workspace import Workspace
from bot.sandbox.box import Box, Sandbox
from bot.sandbox.hosts import Access, Host
from bot.sandbox.layers import HOME, WORKSPACE, move
from bot.sandbox.manifests import PYTHON_MANIFESTS
from bot.sandbox.package_managers import PYTHON_TOOL, keeping_node_modules
from bot.sandbox.reusable import VENV, forget_test_results, split_off_dependencies
from bot.sandbox.setup_inputs import CANARY, Inputs, start_tracing, traced

MAX_INSTALLS, MAX_REBUILDS = 3, 8  # kept for each repository
_BUILT, _DEPENDENCIES, _NOTE = "built", "dependencies", "note.json"
# Only an install that has served a base is built upon, since a change's `setup` could have tampered with it.
_TRUSTED = "served-a-base"

Fresh = Callable[[str], tuple[Workspace, Box]]  # checks a revision out, with nothing else in its workspace or home


@dataclass(frozen=True)
class Note:
    tree: str
    inputs: Inputs
    tags: dict[str, str]
    outputs: list[str]  # the untracked files and folders that it made
    reached: list[Host]
    install: str | None  # the entry whose dependencies a rebuild lies on


_NOTES = TypeAdapter(Note)


@dataclass(frozen=True)
class Result:
    """What one run of `setup` left. It stays in the cache while this object exists."""

    entry: Entry
    install: Entry
    note: Note

    @property
    def dependencies(self) -> Path:
        return self.install.path / _DEPENDENCIES

    @property
    def layers(self) -> list[Path]:
        return [self.entry.path / _BUILT, self.dependencies]


class Setups:
    def __init__(self, source: Source, config: Config, sandbox: Sandbox, cache: Cache, place: Path | None) -> None:
        """Installs record their own path. `place` is that path, where no sandbox shows every workspace at the same."""
        self._source, self._repo, self._config, self._sandbox, self._cache = source, source.repo, config, sandbox, cache
        self._line = config.setup or ""
        settings = config.model_dump_json(include={"setup", "env", "sandbox"})
        self._key = str(self._repo.git_dir), settings, place, os.environ.get("PATH")
        self._installs, self._rebuilds = group_name("install", *self._key), group_name("rebuild", *self._key)

    def result_for(self, revision: str, base: str, fresh: Fresh, stop: threading.Event | None) -> Result:
        """Raises StepError `setup_failed`."""
        tree = self._repo.tree(revision)
        is_base = tree == self._repo.tree(base)
        if not (result := self._find(tree, base)):
            on_base = None if is_base else self.result_for(base, base, fresh, stop)
            with self._cache.alone(group_name("setup", *self._key, tree)):  # runs that share a tree set it up once
                result = self._find(tree, base) or self._make(revision, base, on_base, fresh, stop)
        if is_base:
            (result.install.path / _TRUSTED).touch()
        result.entry.mark_used()
        result.install.mark_used()
        return result

    def _find(self, tree: str, base: str) -> Result | None:
        for result in (*self._results(self._installs), *self._results(self._rebuilds)):
            same_tags = not result.note.inputs.tags or result.note.tags == self._source.history.up_to(base).tags
            if same_tags and not self._affected(result, tree):
                return result
        return None

    def _results(self, group: str) -> Iterator[Result]:
        for entry in self._cache.entries(group):
            try:
                note = _NOTES.validate_python(json.loads((entry.path / _NOTE).read_bytes()))
            except (OSError, ValueError):
                continue
            install = self._cache.entry(note.install) if note.install else entry
            if install and not self._repo.missing([note.tree]):
                yield Result(entry, install, note)

    def _affected(self, result: Result, tree: str) -> list[str]:
        return result.note.inputs.affected(trees.letters(self._repo.isolated, result.note.tree, tree))

    def _install_to_build_on(self, tree: str) -> Result | None:
        for result in self._results(self._installs):
            inputs = result.note.inputs
            changes = trees.letters(self._repo.isolated, result.note.tree, tree, folders=False)
            if (result.entry.path / _TRUSTED).exists() and all(map(inputs.is_source, inputs.affected(changes))):
                return result
        return None

    def _make(
        self, revision: str, base: str, on_base: Result | None, fresh: Fresh, stop: threading.Event | None
    ) -> Result:
        tree = self._repo.tree(revision)
        earlier = self._install_to_build_on(tree)
        workspace, box = fresh(revision)
        line = self._line
        if earlier:
            box.lay_over([earlier.dependencies])
            if any((earlier.dependencies / WORKSPACE).iterdir()):
                line = keeping_node_modules(line)
        known = [host for result in (on_base, earlier) if result for host in result.note.reached]
        access = replace(self._sandbox.network.access_for_packages(known), reached=set(known))
        start_tracing(workspace)
        self._run(box, line, tree, access if on_base else replace(access, open=True), stop)
        inputs, first_read = traced(workspace, self._line)
        if on_base:  # whatever it did, it never serves a tree that lacks the change that set it off
            inputs = inputs.including(self._affected(on_base, tree))
        if earlier:
            inputs = inputs.including(earlier.note.inputs.files, earlier.note.inputs.folders)
        under = earlier if self._sandbox.has_overlays else None  # a copy holds the dependencies as well
        outputs = {*workspace.untracked(), *(earlier.note.outputs if earlier else ())}
        kept = sorted(path for path in outputs if Path(path).name != "__pycache__")
        tags = dict(self._source.history.up_to(base).tags)
        install = under.entry.path.name if under else None
        note = Note(tree, inputs, tags, kept, sorted(access.reached, key=str), install)

        def keep(folder: Path) -> None:
            (folder / _BUILT / WORKSPACE).mkdir(parents=True)
            box.home.rename(folder / _BUILT / HOME)
            forget_test_results(folder / _BUILT / HOME)
            for path in kept:
                move(box.root, folder / _BUILT / WORKSPACE, path)
            if not under:
                for name in (HOME, WORKSPACE):
                    (folder / _DEPENDENCIES / name).mkdir(parents=True)
                split_off_dependencies(folder / _BUILT, folder / _DEPENDENCIES, kept, self._line, first_read)
            disk.replace(folder / _NOTE, json.dumps(_NOTES.dump_python(note), default=sorted).encode())

        if under:
            return Result(self._cache.add(self._rebuilds, keep, MAX_REBUILDS), under.entry, note)
        entry = self._cache.add(self._installs, keep, MAX_INSTALLS)
        return Result(entry, entry, note)

    def _run(self, box: Box, line: str, tree: str, access: Access, stop: threading.Event | None) -> None:
        env: dict[str, str] = {}
        if PYTHON_TOOL.search(line) or any(path in PYTHON_MANIFESTS for path in self._repo.files(tree)):
            env = venv_variables(box)
            line = f'test -d "$VIRTUAL_ENV" || python3 -I -m venv "$VIRTUAL_ENV"\n{line}'
        timeout = self._config.test_timeout
        ran = box.run(f"{CANARY}\nset -e\n{line}", timeout=timeout, env=env, access=access, stop=stop)
        if stop and stop.is_set():
            raise StepError("stopped", "`setup` was stopped before it ended.")
        if ran.code or ran.timed_out:
            ending = "ran out of time" if ran.timed_out else f"exited with {ran.code}"
            output = "\n".join([ran.stdout[-1500:], ran.stderr[-2500:], *ran.denied[:3]]).strip()
            raise StepError("setup_failed", f"`{self._line}` (`setup` in {CONFIG_PATH}) {ending}:\n{output}")


def venv_variables(box: Box) -> dict[str, str]:
    venv = box.visible(box.home / VENV)
    path = box.env["PATH"].removeprefix(f"{venv}/bin:")
    return {"VIRTUAL_ENV": venv, "UV_PROJECT_ENVIRONMENT": venv, "PATH": f"{venv}/bin:{path}"}
