"""The events of a run. Each is one line of its journal, so this file is the journal format."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from bot.engine.result import Budget, Checkpoint, Progress, Result, Usage
from bot.graph.model import Frozen, Graph

FORMAT = 1


class BaseEvent(Frozen):
    seq: int = 0  # given by the journal, from 1
    at: float = Field(default=0, ge=0, lt=1e11)  # seconds since the epoch, given by whoever saw it happen
    actor: str = "system"  # or `person:<login>`, or `agent:<step>`


class Started(BaseEvent):
    type: Literal["started"] = "started"
    format: int = FORMAT
    run: str
    title: str
    graph: Graph
    input: dict[str, JsonValue] = Field(default_factory=dict)


class StepStarted(BaseEvent):
    type: Literal["step_started"] = "step_started"
    step: str
    seen: int = 0  # the last event that the step's runner had read; 0 stands for its lease


class StepWaiting(BaseEvent):
    """The step needs a person or the forge. Said again whenever the reason changes."""

    type: Literal["step_waiting"] = "step_waiting"
    step: str
    reason: str


class StepEnded(BaseEvent):
    step: str
    usage: Usage | None = None
    model: str = ""
    fallbacks: tuple[str, ...] = ()  # each lane that was given up on, and why
    asked_again: int = 0


class StepFinished(StepEnded):
    type: Literal["step_finished"] = "step_finished"
    result: Result
    checkpoint: Checkpoint | None = None
    excused: bool = False  # a failure that does not count toward `maxFailures`


class StepFailed(StepEnded):
    """The step gave no result."""

    type: Literal["step_failed"] = "step_failed"
    code: str
    reason: str
    progress: Progress | None = None


class StepSaved(BaseEvent):
    """The step was interrupted, and will go on from here under a later lease."""

    type: Literal["step_saved"] = "step_saved"
    step: str
    progress: Progress


class Decided(BaseEvent):
    type: Literal["decided"] = "decided"
    step: str
    outcome: str
    note: str = ""
    review: str = ""  # the forge's id for it, so that it is spent once


class Recorded(BaseEvent):
    """The system's bookkeeping. The engine keeps `facts` without reading them; null forgets one."""

    type: Literal["recorded"] = "recorded"
    facts: dict[str, JsonValue] = Field(default_factory=dict)
    input: dict[str, JsonValue] | None = None  # replaces the run's input
    checkpoint: Checkpoint | None = None


class Leased(BaseEvent):
    type: Literal["leased"] = "leased"
    nonce: str
    holder: str
    expires: float
    reserved: Budget = Budget()
    commit: str = ""  # of the default branch, at the time


class Released(BaseEvent):
    """The lease is over. Steps that it left running are interrupted, and run again."""

    type: Literal["released"] = "released"
    nonce: str
    dead: bool = False
    forfeit: Usage | None = None  # spent on steps that never ended


class Blocked(BaseEvent):
    type: Literal["blocked"] = "blocked"
    code: str
    reason: str


class Unblocked(BaseEvent):
    """What caused this block has changed. Unlike `Resumed`, it renews no budget and resets no count of failures."""

    type: Literal["unblocked"] = "unblocked"
    code: str


class Paused(BaseEvent):
    type: Literal["paused"] = "paused"


class Resumed(BaseEvent):
    type: Literal["resumed"] = "resumed"


class Cancelled(BaseEvent):
    type: Literal["cancelled"] = "cancelled"
    reason: str = ""


class Reopened(BaseEvent):
    """Takes back the run's cancellation."""

    type: Literal["reopened"] = "reopened"
    reason: str = ""


class Settled(BaseEvent):
    """The run's purpose was met outside its graph, so it is done."""

    type: Literal["settled"] = "settled"
    reason: str


class Noted(BaseEvent):
    """Text for the run's agents, from now on. From a person, it also answers an agent's question."""

    type: Literal["noted"] = "noted"
    text: str


class Renamed(BaseEvent):
    type: Literal["renamed"] = "renamed"
    title: str


class Archived(BaseEvent):
    type: Literal["archived"] = "archived"


class Unarchived(BaseEvent):
    type: Literal["unarchived"] = "unarchived"


Event = Annotated[
    Started
    | StepStarted
    | StepWaiting
    | StepFinished
    | StepFailed
    | StepSaved
    | Decided
    | Recorded
    | Leased
    | Released
    | Blocked
    | Unblocked
    | Paused
    | Resumed
    | Cancelled
    | Reopened
    | Settled
    | Noted
    | Renamed
    | Archived
    | Unarchived,
    Field(discriminator="type"),
]
