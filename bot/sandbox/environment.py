"""Fresh checkouts to run commands in, each with its own copy of what `setup` installed."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.config.model import Config
from bot.disk import delete
from bot.git.repository import Repository
from bot.git.workspace import Workspace
from bot.sandbox.box import Box, Mount, Sandbox
from bot.sandbox.setups import Setups


@dataclass(frozen=True)
class Checkout:
    workspace: Workspace
    box: Box


class Environment:
    def __init__(self, repo: Repository, config: Config, sandbox: Sandbox, cache: Path) -> None:
        self._repo, self._config, self._sandbox = repo, config, sandbox
        self._setups = Setups(repo, config, sandbox, cache)
        self._idle: list[Workspace] = []  # resetting one costs far less than making one
        self._spare: tuple[Workspace, Future[None]] | None = None
        self._used = False
        self._lock = threading.Lock()

    def prepare_spare(self, revision: str) -> None:
        """Starts on a second checkout, which in a large repository takes seconds."""
        with self._lock:
            if not self._spare:
                workspace = self._new()
                self._spare = workspace, self._sandbox.in_background(partial(workspace.reset, revision))

    @contextmanager
    def checkout(self, revision: str, base: str, stop: threading.Event | None = None) -> Iterator[Checkout]:
        """`revision` is a commit or a tree. Raises StepError `setup_failed`."""
        workspace = self._take()
        try:
            if self._config.setup:
                box = self._setups.install(workspace, lambda at: self._fresh(workspace, at), revision, base, stop)
            else:
                box = self._fresh(workspace, revision)
            yield Checkout(workspace, box)
        finally:
            with self._lock:
                self._idle.append(workspace)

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
        return Workspace(self._repo, self._sandbox.folder("checkout") / "workspace")

    def _fresh(self, workspace: Workspace, revision: str) -> Box:
        workspace.reset(revision, clean=True)
        for used in workspace.path.parent.glob("home*"):
            delete(used)
        box = self._sandbox.box(workspace.path, workspace.path.with_name("home"), hidden=[self._repo.root])
        box.mounts += [Mount(store, store) for store in workspace.mounts]
        return box
