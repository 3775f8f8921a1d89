"""Runs `setup` as seldom as is sound, and keeps what it leaves in the home and in the workspace.

A kept result serves every tree that has the same inputs. When only source files differ, `setup` runs again on top of
the dependencies alone, which is a rebuild. Otherwise it runs from nothing, which is an install.
"""

import json
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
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
from bot.sandbox.layers import HOME, WORKSPACE, is_plain, move
from bot.sandbox.manifests import PYTHON_MANIFESTS
from bot.sandbox.package_managers import PYTHON_TOOL, keeping_node_modules
from bot.sandbox.reusable import VENV, forget_test_results, split_off_dependencies
from bot.sandbox.setup_inputs import CANARY, Inputs, start_tracing, traced

MAX_INSTALLS, MAX_REBUILDS = 3, 8  # kept for each repository
_BUILT, _DEPENDENCIES, _REWRITTEN, _NOTE = "built", "dependencies", "rewritten", "note.json"
# Only an install that has served a base is built upon, since a change's `setup` could have tampered with it.
_TRUSTED = "served-a-base"
_REBUILDS_WORK = "rebuilds-work"

Fresh = Callable[[str], tuple[Workspace, Box]]  # checks a revision out, with nothing else in its workspace or home


@dataclass(frozen=True)
class Note:
    tree: str
    inputs: Inputs
    tags: dict[str, str]
    outputs: list[str]  # the untracked files and folders that it made
    rewritten: list[str]  # the tracked files that it wrote to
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

    def rewrite(self, root: Path) -> None:
        """Repeat its edits to tracked files, such as generated code that is also committed."""
        for path in self.note.rewritten:
            if is_plain(root, path):
                shutil.copyfile(self.entry.path / _REWRITTEN / path, root / path)


@dataclass(frozen=True)
class _Order:
    """A tree that `setup` has to run on."""

    revision: str
    tree: str
    base: str
    on_base: Result | None  # None if the tree is the base's own
    fresh: Fresh
    stop: threading.Event | None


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
                result = self._find(tree, base) or self._make(_Order(revision, tree, base, on_base, fresh, stop))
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

    def _make(self, order: _Order) -> Result:
        if earlier := self._install_to_build_on(order.tree):
            known_to_work = earlier.entry.path / _REBUILDS_WORK
            try:
                result = self._run_and_keep(order, earlier)
            except StepError as error:
                # A `setup` may be unable to run twice in one place. Until one rebuild has worked, that may be why.
                if error.code != "setup_failed" or known_to_work.exists():
                    raise
            else:
                known_to_work.touch()
                return result
        return self._run_and_keep(order, None)

    def _run_and_keep(self, order: _Order, earlier: Result | None) -> Result:
        workspace, box = order.fresh(order.revision)
        line = self._line
        if earlier:
            modules = [path for path in earlier.note.outputs if (earlier.dependencies / WORKSPACE / path).is_dir()]
            box.lay_over_folders(earlier.dependencies, modules)
            if modules:
                line = keeping_node_modules(line)
        known = [host for result in (order.on_base, earlier) if result for host in result.note.reached]
        access = replace(self._sandbox.network.access_for_packages(known), reached=set(known))
        start_tracing(workspace)
        self._run(box, line, order.tree, access if order.on_base else replace(access, open=True), order.stop)
        inputs, first_read = traced(workspace, self._line)
        if earlier:
            if earlier.note.inputs.has_sources and not inputs.has_sources:
                raise StepError("setup_failed", "`setup` found its dependencies installed, and built nothing.")
            inputs = inputs.including(earlier.note.inputs.files, earlier.note.inputs.folders)
        if order.on_base:  # whatever it did, it never serves a tree that lacks the change that set it off
            inputs = inputs.including(self._affected(order.on_base, order.tree))
        under = earlier if self._sandbox.has_overlays else None  # a copy holds the dependencies as well
        untracked, rewritten = workspace.written()
        outputs = {*untracked, *(earlier.note.outputs if earlier else ())}
        note = Note(
            tree=order.tree,
            inputs=inputs,
            tags=dict(self._source.history.up_to(order.base).tags),
            outputs=sorted(path for path in outputs if Path(path).name != "__pycache__"),
            rewritten=rewritten,
            reached=sorted(access.reached, key=str),
            install=under.entry.path.name if under else None,
        )
        keep = partial(_keep, box, note, first_read)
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


def _keep(box: Box, note: Note, first_read: float, folder: Path) -> None:
    built = folder / _BUILT
    (built / WORKSPACE).mkdir(parents=True)
    box.home.rename(built / HOME)
    forget_test_results(built / HOME)
    for path in note.outputs:
        move(box.root, built / WORKSPACE, path)
    for path in note.rewritten:
        move(box.root, folder / _REWRITTEN, path)
    if not note.install:
        for name in (HOME, WORKSPACE):
            (folder / _DEPENDENCIES / name).mkdir(parents=True)
        split_off_dependencies(built, folder / _DEPENDENCIES, note.outputs, note.inputs.line, first_read)
    disk.replace(folder / _NOTE, json.dumps(_NOTES.dump_python(note), default=sorted).encode())


def venv_variables(box: Box) -> dict[str, str]:
    venv = box.visible(box.home / VENV)
    path = box.env["PATH"].removeprefix(f"{venv}/bin:")
    return {"VIRTUAL_ENV": venv, "UV_PROJECT_ENVIRONMENT": venv, "PATH": f"{venv}/bin:{path}"}
