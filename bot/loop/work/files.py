"""The files that a run's steps work on: a checkout of its checkpoint, or the plain folder that it runs in."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING

from bot.engine.result import Checkpoint
from bot.errors import StepError
from bot.loop.work.tools import Tools

if TYPE_CHECKING:
    from bot.sandbox.box import Box
    from bot.sandbox.environment import Checkout


class RunFiles:
    """Nothing is checked out until a step asks."""

    def __init__(self, tools: Tools, checkpoint: Checkpoint | None) -> None:
        self.tools, self.checkpoint = tools, checkpoint
        self._lock = RLock()
        self._open = ExitStack()
        self._box: Box | None = None
        self._checkout: Checkout | None = None
        self._stale = False  # the checkout does not hold the checkpoint's files yet

    def box(self) -> "Box":
        with self._lock:
            if self._box is None:
                self._box = self._check_out(self.checkpoint) if self.checkpoint else self._folder()
            elif self._stale and self._checkout and self.checkpoint:
                self._checkout.workspace.reset(self.checkpoint.commit)
            self._stale = False
            return self._box

    def diff(self) -> str:
        return self.tools.repo.diff(self.checkpoint.base, self.checkpoint.commit) if self.checkpoint else ""

    def record(self) -> str | None:
        """Make the files as they are now the checkpoint, or say why they cannot be."""
        with self._lock:
            if self._stale or not (self._checkout and self.checkpoint):
                return None
            from bot.loop.refusal import refusal

            repo = self.tools.repo
            try:
                tree = self._checkout.workspace.snapshot()
            except StepError as error:
                return str(error)
            if tree == repo.tree(self.checkpoint.commit):
                return None
            commit = repo.commit(tree, self.checkpoint.parents, "Work in progress")
            changed = self.checkpoint.model_copy(update={"commit": commit})
            if reason := refusal(repo, self.tools.tip, self.tools.redactor, changed):
                return reason
            self.checkpoint = changed
            return None

    def unresolved(self) -> str | None:
        """Names conflicts that git's merge left for the agent and that are still there."""
        if not self.checkpoint or len(self.checkpoint.parents) < 2:
            return None
        repo, commit = self.tools.repo, self.checkpoint.commit
        conflicts = repo.merge(*self.checkpoint.parents).conflicts
        marked = [path for path in conflicts if b"\n>>>>>>> " in (repo.read(commit, path) or b"")]
        return f"{', '.join(marked)} still has conflict markers. Resolve them." if marked else None

    def changed_by_people(self) -> set[str]:
        from bot.loop.refusal import starting_tree

        assert self.checkpoint
        start = starting_tree(self.tools.repo, self.checkpoint)
        changes = self.tools.repo.changes(self.checkpoint.base, start)
        return {path for change in changes for path in (change.path, change.old_path) if path}

    def move_to(self, checkpoint: Checkpoint | None) -> None:
        """Drop whatever was not recorded. The next step gets a fresh checkout."""
        with self._lock:
            self._open.close()
            self.checkpoint, self._box, self._checkout = checkpoint, None, None

    def catch_up(self, checkpoint: Checkpoint) -> None:
        """Take in what steps in other checkouts changed."""
        if checkpoint != self.checkpoint:
            self.roll_back(checkpoint)

    def roll_back(self, checkpoint: Checkpoint | None) -> None:
        """Make the files those of a checkpoint. What git ignores stays."""
        with self._lock:
            self.checkpoint, self._stale = checkpoint, True

    def _check_out(self, checkpoint: Checkpoint) -> "Box":
        checkout = self.tools.environment.checkout
        try:
            self._checkout = self._open.enter_context(checkout(checkpoint.commit, checkpoint.base))
        except StepError as error:
            if error.code != "setup_failed" or not checkpoint.has_changes:
                raise
            # The change itself broke `setup`, and the agent needs somewhere to repair that.
            self._checkout = self._open.enter_context(checkout(checkpoint.base, checkpoint.base))
            self._checkout.workspace.reset(checkpoint.commit)
        return self._checkout.box

    def _folder(self) -> "Box":
        self.tools.local.mkdir(parents=True, exist_ok=True)
        home = self._open.enter_context(tempfile.TemporaryDirectory(dir=self.tools.local))
        return self.tools.sandbox.box(self.tools.root, Path(home), hidden=(".autodev",), read_only=(".github",))
