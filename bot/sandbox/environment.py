"""Checkouts to run commands in. Each has its tree's files, and what `setup` makes from that very tree."""

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

from bot.cache import Cache, cache_folder
from bot.config.model import Config
from bot.disk import delete
from bot.errors import StepError
from bot.git.external import Source
from bot.git.patterns import Patterns
from bot.git.remote import Remote
from bot.git.repository import Repository
from bot.git.scan import Stamp, stamp, status_of
from bot.git.workspace import Base, Workspace
from bot.sandbox.box import Box, Mount, Sandbox
from bot.sandbox.compiler_caches import CompilerCaches
from bot.sandbox.grants import only_looks
from bot.sandbox.layers import HOME, is_plain, uncover
from bot.sandbox.reusable import VENV
from bot.sandbox.setups import Result, Setups, venv_variables

Stop = threading.Event | None


class Environment:
    def __init__(
        self,
        repo: Repository,
        config: Config,
        sandbox: Sandbox,
        cache: Path | None = None,
        remote: Remote | None = None,
    ) -> None:
        """`remote` is the repository's server, with its token, for submodules and Git LFS files."""
        self.repo, self.config, self.sandbox = repo, config, sandbox
        self.cache = Cache(cache or cache_folder() / "kept")
        remote = remote or Remote(repo, repo.remote_url() or str(repo.root), None)
        self._source = Source(remote, self.cache, Patterns(*config.sandbox.not_needed))
        self._idle: list[Workspace] = []  # resetting one costs far less than making one
        self._edited: list[Workspace] = []  # idle too, but no proof runs where an agent has worked
        self._spare: tuple[Workspace, Future[None]] | None = None
        self._used = False
        self._lock = threading.Lock()

    def prepare_spare(self, revision: str) -> None:
        """Starts on a second checkout, which in a large repository takes seconds."""
        with self._lock:
            if not self._spare:
                workspace = self._new()
                self._spare = workspace, self.sandbox.in_background(partial(workspace.prepare, revision))

    @contextmanager
    def checkout(self, revision: str, base: str, stop: Stop = None) -> Iterator["Checkout"]:
        """`revision` is a commit or a tree. Raises StepError `setup_failed` or `incomplete_checkout`."""
        with self._workspace() as workspace:
            yield Checkout(self, workspace, revision, Base(self.repo.identify(base)), stop)

    @contextmanager
    def checkout_to_edit(self, revision: str, base: str, branch: str, stop: Stop = None) -> Iterator["Checkout"]:
        """Git shows the change as uncommitted work on `branch`, and what `setup` makes follows the edits."""
        start = Base(self.repo.identify(base), branch, uncommitted=True)
        with self._workspace(to_edit=True) as workspace:
            # It begins at the base, so that a change which breaks `setup` can be repaired in it.
            checkout = Checkout(self, workspace, start.commit, start, stop)
            checkout.follow_edits(revision)
            yield checkout

    def set_up(self, revision: str, base: Base, stop: Stop, workspace: Workspace | None) -> Result | None:
        """What `setup` makes for a revision. If it has to run, it wipes `workspace` or else one that is idle."""
        if not self.config.setup:
            return None
        if workspace is None:
            with self._workspace() as idle:
                return self.set_up(revision, base, stop, idle)
        place, cache = (None, self.cache) if self.sandbox.enabled else (workspace.path, self._short_lived_cache)
        setups = Setups(self._source, self.config, self.sandbox, cache, place)
        committed = Base(base.commit)
        return setups.result_for(
            revision, base.commit, lambda at: (workspace, self.fresh(workspace, at, committed)), stop
        )

    def fresh(self, workspace: Workspace, revision: str, base: Base) -> Box:
        workspace.reset(revision, base, clean=True)
        for used in workspace.path.parent.glob("home*"):
            delete(used)
        box = self.sandbox.box(workspace.path, workspace.path.with_name("home"), hidden=self._private)
        box.history = [Mount(store, store) for store in workspace.mounts]
        return box

    @cached_property
    def _private(self) -> list[Path]:
        return [self.repo.root, self.repo.git_dir]

    @cached_property
    def _short_lived_cache(self) -> Cache:
        return Cache(self.sandbox.folder("cache"))

    @contextmanager
    def _workspace(self, to_edit: bool = False) -> Iterator[Workspace]:
        with self._lock:
            edited = self._edited.pop() if to_edit and self._edited else None
        workspace = edited or self._take()
        try:
            yield workspace
        finally:
            with self._lock:
                (self._edited if to_edit else self._idle).append(workspace)

    def _take(self) -> Workspace:
        with self._lock:
            first, self._used = not self._used, True
            if self._idle:
                return self._idle.pop()
            if first or not self._spare:
                return self._new()
            (workspace, filling), self._spare = self._spare, None
        wait([filling])  # if that failed, the next reset starts over and says why
        return workspace

    def _new(self) -> Workspace:
        return Workspace(self._source, self.sandbox.folder("checkout") / "workspace")


class Checkout:
    def __init__(self, environment: Environment, workspace: Workspace, revision: str, base: Base, stop: Stop) -> None:
        self.workspace = workspace
        self._environment, self._base, self._stop = environment, base, stop
        self._lock = threading.RLock()
        self._result = environment.set_up(revision, base, stop, workspace)
        self._compiled = self._compiler_caches(revision)
        self._shown: Sequence[Path] = ()
        self._checked: dict[str, Stamp | None] | None = None  # what `setup` uses, as it was at the last look
        self._failure: tuple[str, str] | None = None  # the tree on which `setup` failed, and why
        self.box = environment.fresh(workspace, revision, base)
        if self._result:
            self._show(self._result, self._result.layers, revision)
        else:
            self.box.lay_over(self._compiled.layers)
            self.box.package_hosts = []
        self._rewrite()

    def builds_from(self, path: str) -> bool:
        """Whether a change to this file makes `setup` run again."""
        return bool(self._result and self._result.note.inputs.uses(path))

    def switch(self, revision: str) -> None:
        """Move to another commit or tree. What commands built stays. Raises StepError `setup_failed`."""
        with self._lock:
            self.move_files(revision)
            self._set_up(revision, self._stop)
            self._rewrite()

    def move_files(self, revision: str) -> None:
        """The same, for a checkout to edit, which leaves `setup` until a command needs it."""
        with self._lock:
            self.workspace.reset(revision, self._base)
            self.box.history = [Mount(store, store) for store in self.workspace.mounts]

    def snapshot(self) -> str:
        with self._lock:
            return self.workspace.snapshot()

    def follow_edits(self, revision: str) -> None:
        self.box.before_command = self._before_command
        if revision == self._base.commit:
            self._checked = self._stamps()
        else:
            self.move_files(revision)

    def keep_compiler_caches(self, command: str) -> None:
        """Give later checkouts the dependencies that were compiled here. Call it only after a base's own commands."""
        if not (self.box.enabled and self._compiled.wants(command)):
            return
        paths = [path for each in self.workspace.tracked().values() for path in each.stamps]
        # Only cargo compiles into the workspace, and looking through a large one takes time.
        outputs = self.workspace.written()[0] if any(path.endswith("Cargo.toml") for path in paths) else []
        self._compiled.keep(command, self.box, outputs, has_c=any(path.endswith(".h") for path in paths))

    def _compiler_caches(self, revision: str) -> CompilerCaches:
        environment, install = self._environment, self._result.install.path.name if self._result else ""
        settings = environment.config.model_dump_json(include={"env", "sandbox"})
        key = environment.repo.git_dir, settings, os.environ.get("PATH")
        return CompilerCaches(environment.cache, key, install, revision == self._base.commit)

    def _rewrite(self) -> None:
        if self._result and not self._base.uncommitted:  # in a checkout to edit, they would become part of the change
            self._result.rewrite(self.box.root)

    def _before_command(self, line: str, stop: Stop) -> str:
        """Bring what `setup` makes up to date with the edits. Returns what to tell the command's caller."""
        with self._lock:
            if not self._result or only_looks(line):
                return ""
            stamps = self._stamps()
            if stamps == self._checked and not (self._failure or self._result.note.inputs.everything):
                return ""
            try:
                tree = self.workspace.snapshot()
            except StepError as error:
                return f"Until this is mended, `setup` cannot follow your edits. {error}\n"
            if not self._failure or self._failure[0] != tree:
                self._set_up_or_go_without(self._result, tree, stop)
            return self._failure[1] if self._failure else ""

    def _set_up_or_go_without(self, before: Result, tree: str, stop: Stop) -> None:
        try:
            self._set_up(tree, stop)
        except StepError as error:
            if error.code != "setup_failed":
                raise
            self._failure = tree, f"What `setup` builds is missing until this is mended. {error}\n"
            self._show(before, [before.dependencies], tree)
        else:
            self._checked, self._failure = self._stamps(), None

    def _stamps(self) -> dict[str, Stamp | None]:
        """Of the files that `setup` read, and of every folder, since a folder's stamp shows a new or removed name."""
        paths = {*(self._result.note.inputs.files if self._result else ())}
        for prefix, tracked in self.workspace.tracked().items():
            paths.update(prefix + folder for folder in (*tracked.folders, ""))
        statuses = ((path, status_of(f"{self.workspace.path}/{path}")) for path in paths)
        return {path: status and stamp(status) for path, status in statuses}

    def _set_up(self, revision: str, stop: Stop) -> None:
        # With no sandbox, what `setup` makes works only at the path where it ran, so it has to run right here.
        here = None if self.box.enabled else self.workspace
        result = None
        try:
            result = self._environment.set_up(revision, self._base, stop, here)
        finally:
            if here and self._result and (not result or result.layers != self._shown):
                self._environment.fresh(here, revision, self._base)
        if result and result.layers != self._shown:
            self._show(result, result.layers, revision)

    def _show(self, result: Result, layers: Sequence[Path], revision: str) -> None:
        """Put these layers in place of those before. `revision` holds the files as they are now."""
        root, box = self.box.root, self.box
        if self._shown and self._result:  # commands may have written their own versions of what was built
            for path in self._outside_of(revision, {*self._result.note.outputs, *result.note.outputs}):
                delete(root / path)
            for layer in (*self._shown, *layers):
                for made in (layer / HOME).iterdir():
                    delete(box.home / made.name)
        self._result, self._shown = result, layers
        box.lay_over([*self._compiled.layers, *layers])
        if box.enabled:
            uncover(root, result.note.outputs)
        self.workspace.mark_generated(self._outside_of(revision, result.note.outputs))
        box.package_hosts = result.note.reached
        if any((layer / HOME / VENV).is_dir() for layer in layers):
            box.env |= venv_variables(box)

    def _outside_of(self, revision: str, paths: Iterable[str]) -> list[str]:
        """The parts of these files and folders that are in the workspace and not in the revision."""
        root, found = self.box.root, []
        for path in paths:
            if not (is_plain(root, Path(path).parent) and os.path.lexists(root / path)):
                continue
            if not self._environment.repo.entry(revision, path):
                found.append(path)
            elif is_plain(root, path) and (root / path).is_dir():
                found += self._outside_of(revision, [f"{path}/{inner.name}" for inner in (root / path).iterdir()])
        return found
