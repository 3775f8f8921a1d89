"""Fresh checkouts to run commands in, each with its own copy of what `setup` installed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.config.model import Config
from bot.git.repository import Repository
from bot.git.workspace import Workspace
from bot.sandbox import files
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
        self._lock = threading.Lock()

    @contextmanager
    def checkout(self, revision: str, base: str, stop: threading.Event | None = None) -> Iterator[Checkout]:
        """`revision` is a commit or a tree. Raises StepError `setup_failed`."""
        with self._lock:
            workspace = self._idle.pop() if self._idle else None
        workspace = workspace or Workspace(self._repo, self._sandbox.folder("checkout") / "workspace")
        try:
            if self._config.setup:
                box = self._setups.install(workspace, lambda at: self._fresh(workspace, at), revision, base, stop)
            else:
                box = self._fresh(workspace, revision)
            yield Checkout(workspace, box)
        finally:
            with self._lock:
                self._idle.append(workspace)

    def _fresh(self, workspace: Workspace, revision: str) -> Box:
        workspace.reset(revision, clean=True)
        for used in workspace.path.parent.glob("home*"):
            files.erase(used)
        box = self._sandbox.box(workspace.path, workspace.path.with_name("home"), hidden=[self._repo.root])
        box.mounts += [Mount(store, store) for store in workspace.mounts]
        return box
