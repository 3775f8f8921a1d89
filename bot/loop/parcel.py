"""What work hands to a tick: step results and its lease's nonce, never a decision or a merge."""

from typing import Annotated

from pydantic import Field

from bot.engine.events import StepFailed, StepFinished, StepStarted
from bot.engine.result import Usage
from bot.graph.model import Frozen

PARCEL_FILE = "parcel.json"
BUNDLE_FILE = "parcel.bundle"

StepEvent = Annotated[StepStarted | StepFinished | StepFailed, Field(discriminator="type")]


class Parcel(Frozen):
    run: str
    nonce: str
    events: tuple[StepEvent, ...] = ()
    last: bool = False  # work has stopped, so the lease ends
    unfinished: Usage | None = None  # spent on steps that were stopped half way
    trouble: str | None = None  # why work could not go on at all
