"""What work hands to a tick: step results and its lease's nonce, never a decision or a merge."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field

from bot.engine.events import Event, StepFailed, StepFinished, StepStarted
from bot.engine.fold import replay
from bot.engine.result import Checkpoint, Usage
from bot.errors import AutodevError
from bot.forge.protocol import ForgeUnavailable
from bot.git.remote import Unknown, Unreachable
from bot.graph.model import Frozen

PARCEL_FILE = "parcel.json"
BUNDLE_FILE = "parcel.bundle"

StepEvent = Annotated[StepStarted | StepFinished | StepFailed, Field(discriminator="type")]


class Parcel(Frozen):
    run: str
    nonce: str
    events: tuple[StepEvent, ...] = ()
    last: bool = False  # work has stopped in good order, so the lease ends
    unfinished: Usage | None = None  # spent on steps that were stopped half way
    trouble: str | None = None  # why work could not go on at all

    @classmethod
    def after_error(cls, run: str, nonce: str, error: AutodevError) -> Self:
        """An outage is no reason to block a run: its work counts as dead, and is tried again."""
        if is_outage(error):
            return cls(run=run, nonce=nonce)
        return cls(run=run, nonce=nonce, last=True, trouble=str(error))

    def checkpoint(self, journal: Sequence[Event]) -> Checkpoint | None:
        """The one that the run takes from this parcel. The others are stages on the way, and are not even sent."""
        offered = [event.checkpoint for event in self.events if isinstance(event, StepFinished) and event.checkpoint]
        if len(offered) > 1:  # not simply the last: that of a step which a join has cancelled does not count
            return replay([*journal, *self.events]).checkpoint
        return offered[0] if offered else None


def is_outage(error: BaseException) -> bool:
    return isinstance(error, ForgeUnavailable | Unreachable) and not isinstance(error, Unknown)
