"""What work hands to a tick: step results and a commit, never a decision or a merge."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field

from bot.engine.events import Event, StepEnded, StepFailed, StepFinished, StepSaved, StepStarted
from bot.engine.fold import replay
from bot.engine.result import Checkpoint, Usage
from bot.errors import AutodevError
from bot.forge.protocol import ForgeUnavailable
from bot.git.remote import Unknown, Unreachable
from bot.git.repository import Repository
from bot.graph.model import Frozen
from bot.loop.default_branch import DefaultBranch
from bot.proof.paths import protected
from bot.sandbox.redact import Redactor

PARCEL_FILE = "parcel.json"
BUNDLE_FILE = "parcel.bundle"

StepEvent = Annotated[StepStarted | StepFinished | StepFailed | StepSaved, Field(discriminator="type")]


class Parcel(Frozen):
    run: str
    nonce: str
    events: tuple[StepEvent, ...] = ()
    last: bool = False  # work has stopped in good order, so the lease ends
    spent: Usage | None = None  # under the lease so far, also on steps and model calls that have not ended
    unfinished: Usage | None = None  # in place of `spent`, from a job of version 0.1: the cost of its stopped steps
    trouble: str | None = None  # why work could not go on at all

    @classmethod
    def after_error(cls, run: str, nonce: str, error: AutodevError, spent: Usage | None) -> Self:
        """An outage is no reason to block a run: its work counts as dead, and is tried again."""
        if is_outage(error):
            return cls(run=run, nonce=nonce, spent=spent)
        return cls(run=run, nonce=nonce, last=True, spent=spent, trouble=str(error))

    @property
    def claimed_costs(self) -> list[Usage]:
        steps = (event.usage for event in self.events if isinstance(event, StepEnded))
        return [usage for usage in (self.spent, self.unfinished, *steps) if usage]

    def checkpoint(self, journal: Sequence[Event]) -> Checkpoint | None:
        """The one that the run takes from this parcel. The others are stages on the way, and are not even sent."""
        offered = [event.checkpoint for event in self.events if isinstance(event, StepFinished) and event.checkpoint]
        if len(offered) > 1:  # not simply the last: that of a step which a join has cancelled does not count
            return replay([*journal, *self.events]).checkpoint
        return offered[0] if offered else None


def is_outage(error: BaseException) -> bool:
    return isinstance(error, ForgeUnavailable | Unreachable) and not isinstance(error, Unknown)


def refusal(repo: Repository, default_branch: DefaultBranch, redactor: Redactor, checkpoint: Checkpoint) -> str | None:
    """Why this change may not leave its workspace. Work asks in order to tell the agent, and the tick asks again."""
    start = starting_tree(repo, checkpoint)
    changes = repo.changes(start, checkpoint.commit)
    paths = [path for change in changes for path in (change.path, change.old_path) if path]
    if forbidden := protected(default_branch.config, paths, default_branch.graph_names):
        return f"No agent may change {', '.join(forbidden[:10])}. Put that back as it was; a person has to change it."
    for change in changes:
        if redactor.finds(change.path) or redactor.finds(repo.read(checkpoint.commit, change.path) or b""):
            return f"{redactor.text(change.path)} contains one of the bot's secrets. Take it out."
    return None


def starting_tree(repo: Repository, checkpoint: Checkpoint) -> str:
    """The workspace before any agent touched it: its parent, or git's own merge of its parents."""
    first, *others = checkpoint.parents
    return repo.merge(first, others[0]).tree if others else repo.tree(first)
