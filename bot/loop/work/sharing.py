"""Which files each step works on, and how the changes of steps that ran side by side become one checkpoint."""

from dataclasses import dataclass, field

from bot.engine.result import Checkpoint
from bot.engine.state import Step
from bot.errors import StepError
from bot.graph.model import AgentNode
from bot.loop.work.files import RunFiles
from bot.loop.work.tools import Tools


@dataclass(eq=False)
class _Desk:
    files: RunFiles
    since: Checkpoint | None  # what the run has of these files already
    steps: dict[str, Step] = field(default_factory=dict)


class Sharing:
    """Steps take turns in one checkout, so what a command built is there for the next, even if git ignores it.

    An agent that may write works alone: beside another step, whichever starts later gets a checkout of its own.
    A plain folder has no checkouts, so there every step works in the folder itself.
    """

    def __init__(self, tools: Tools, checkpoint: Checkpoint | None) -> None:
        self._tools = tools
        self._main = _Desk(RunFiles(tools, checkpoint), checkpoint)
        self._desks: dict[str, _Desk] = {}

    def take(self, step: Step, current: Checkpoint | None) -> RunFiles:
        desk = self._main
        if current and not desk.steps:
            desk.files.catch_up(current)
            desk.since = current
        elif current and (desk.since != current or any(map(_works_alone, (step, *desk.steps.values())))):
            desk = _Desk(RunFiles(self._tools, current), current)
        desk.steps[step.id], self._desks[step.id] = step, desk
        return desk.files

    def keep(self, step_id: str, current: Checkpoint | None) -> Checkpoint | None:
        """The run's checkpoint with the step's changes in it. Raises StepError if they do not fit."""
        desk = self._desks[step_id]
        since, made = desk.since, desk.files.checkpoint
        if not (since and made and current) or made == since:
            return current
        kept = made if current == since else self._merged(since, made, current)
        desk.since = made
        return kept

    def leave(self, step_id: str, *, kept: bool) -> None:
        desk = self._desks.pop(step_id)
        del desk.steps[step_id]
        if desk is not self._main:
            desk.files.move_to(None)
        elif not kept and not desk.steps:
            desk.files.roll_back(desk.since)

    def close(self) -> None:
        for desk in (self._main, *self._desks.values()):
            desk.files.move_to(None)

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
    return isinstance(step.node, AgentNode) and step.node.writes != ()
