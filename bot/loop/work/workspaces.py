"""The files that each step works on, and how the changes of steps that ran side by side become one checkpoint."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from threading import RLock
from typing import TYPE_CHECKING

from bot.engine.result import Checkpoint
from bot.engine.state import Step
from bot.errors import StepError
from bot.loop.work.context import Tools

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
                self._checkout.move_files(self.checkpoint.commit)
            self._stale = False
            return self._box

    def diff(self) -> str:
        return self.tools.repo.diff(self.checkpoint.base, self.checkpoint.commit) if self.checkpoint else ""

    def tree(self) -> str | None:
        """The files as they are now, recorded or not. None in a plain folder."""
        with self._lock:
            if self._checkout and not self._stale:
                return self._checkout.snapshot()
            return self.tools.repo.tree(self.checkpoint.commit) if self.checkpoint else None

    def record(self) -> str | None:
        """Make the files as they are now the checkpoint, or say why they cannot be."""
        with self._lock:
            if self._stale or not (self._checkout and self.checkpoint):
                return None
            from bot.loop.parcel import refusal

            repo = self.tools.repo
            try:
                tree = self._checkout.snapshot()
            except StepError as error:
                return str(error)
            if tree == repo.tree(self.checkpoint.commit):
                return None
            commit = repo.commit(tree, self.checkpoint.parents, "Work in progress")
            changed = self.checkpoint.model_copy(update={"commit": commit})
            if reason := refusal(repo, self.tools.default_branch, self.tools.redactor, changed):
                return reason
            self.checkpoint = changed
            return None

    def unresolved(self) -> str | None:
        """Names conflicts that git's merge left for the agent and that are still there."""
        if not self.checkpoint:
            return None
        marked = self.tools.repo.conflict_markers(self.checkpoint.base, self.checkpoint.commit)
        return f"{', '.join(marked)} still has conflict markers. Resolve them." if marked else None

    def changed_by_people(self) -> set[str]:
        from bot.loop.parcel import starting_tree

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
        opening = self.tools.environment.checkout_to_edit(checkpoint.commit, checkpoint.base, checkpoint.target)
        self._checkout = self._open.enter_context(opening)
        return self._checkout.box

    def _folder(self) -> "Box":
        sandbox = self.tools.sandbox
        home = sandbox.folder("folder") / "home"
        return sandbox.box(self.tools.root, home, hidden=(".autodev",), read_only=(".github",))


@dataclass(eq=False)
class _Workspace:
    files: RunFiles
    since: Checkpoint | None  # what the run has of these files already
    steps: dict[str, Step] = field(default_factory=dict)


class Workspaces:
    """Steps take turns in one checkout, so what a command built is there for the next, even if git ignores it.

    An agent that may write works alone: beside another step, whichever starts later gets a checkout of its own.
    A plain folder has no checkouts, so there every step works in the folder itself.
    """

    def __init__(self, tools: Tools, checkpoint: Checkpoint | None) -> None:
        self._tools = tools
        self._main = _Workspace(RunFiles(tools, checkpoint), checkpoint)
        self._of_step: dict[str, _Workspace] = {}

    def take(self, step: Step, current: Checkpoint | None) -> RunFiles:
        workspace = self._main
        if current and not workspace.steps:
            workspace.files.catch_up(current)
            workspace.since = current
        elif current and (workspace.since != current or any(map(_works_alone, (step, *workspace.steps.values())))):
            workspace = _Workspace(RunFiles(self._tools, current), current)
        workspace.steps[step.id], self._of_step[step.id] = step, workspace
        return workspace.files

    def keep(self, step_id: str, current: Checkpoint | None) -> Checkpoint | None:
        """The run's checkpoint with the step's changes in it. Raises StepError if they do not fit."""
        workspace = self._of_step[step_id]
        since, made = workspace.since, workspace.files.checkpoint
        if not (since and made and current) or made == since:
            return current
        kept = made if current == since else self._merged(since, made, current)
        workspace.since = made
        return kept

    def leave(self, step_id: str, *, kept: bool) -> None:
        workspace = self._of_step.pop(step_id)
        del workspace.steps[step_id]
        if workspace is not self._main:
            workspace.files.move_to(None)
        elif not kept and not workspace.steps:
            workspace.files.roll_back(workspace.since)

    def close(self) -> None:
        for workspace in (self._main, *self._of_step.values()):
            workspace.files.move_to(None)

    def _merged(self, since: Checkpoint, made: Checkpoint, current: Checkpoint) -> Checkpoint:
        repo = self._tools.repo
        # Checkpoints do not descend from each other, so git is shown where the two parted.
        sides = [repo.commit(repo.tree(side.commit), (since.commit,), "Side by side") for side in (current, made)]
        merge = repo.merge(*sides)
        if merge.conflicts:
            raise StepError(
                "conflict",
                f"It and a step beside it both changed {', '.join(merge.conflicts[:10])}. "
                "Resuming runs it again, on top of the other's change.",
            )
        home = made if made.parents != since.parents else current  # the `branch` action moves a change
        return home.model_copy(update={"commit": repo.commit(merge.tree, home.parents, "Work in progress")})


def _works_alone(step: Step) -> bool:
    return step.node.may_write
