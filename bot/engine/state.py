"""What a run's events add up to. Only `bot.engine` changes these values."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from pydantic import JsonValue

from bot.engine.events import Decided, Leased, Noted, StepEnded
from bot.engine.graph_index import GraphIndex
from bot.engine.result import Checkpoint, Progress, Result, Rework, Usage
from bot.graph.actions import Side
from bot.graph.model import Graph, Node

RunStatus = Literal["running", "waiting", "blocked", "done", "cancelled"]
StepStatus = Literal["ready", "running", "waiting", "finished", "failed", "cancelled"]
Recovery = Literal["run_again", "take_edges", "end_frame"]  # what `resume` does for a stalled step

# A run keeps its graph and its finished steps, so after these blocks `resume` would only meet the same one again.
DEAD_ENDS = ("stuck", "endless_loop", "bad_items", "too_large")
QUESTION = "question"  # the code of a step that stopped to ask a person, and of its run's block


@dataclass(frozen=True, slots=True)
class Cycle:
    """One lap of a graph. A gate with `newCycle` begins the next."""

    input: dict[str, JsonValue]
    index: int = 0
    since: int = 0  # what was delivered before this moment belongs to an earlier lap


@dataclass(slots=True)
class Gathering:
    """The steps that have reached a place where several must meet, by source node or by item index."""

    arrived: dict[str | int, Step] = field(default_factory=dict)
    lost: dict[str | int, Step] = field(default_factory=dict)  # failed on the way to an `any` or `quorum` join
    fired: int = 0


@dataclass(eq=False, repr=False, slots=True)
class Frame:
    """One walk through nodes: the run's own, a subworkflow's, or one branch of a fan-out."""

    id: str
    graph_index: GraphIndex
    cycle: Cycle
    owner: Step | None = None  # the fan-out or subworkflow step that opened it
    prefix: str = ""  # of its steps' paths
    place: tuple[int, ...] = ()  # its position in each enclosing frame's owner
    width: int = 1  # how many frames like it there are, counting enclosing fan-outs
    index: int | None = None  # set on a branch
    item: JsonValue = None
    limits: tuple[Frame, ...] = ()  # of the subworkflows that it is in or is, outermost first
    working: int = 0  # how many of a subworkflow's steps work has under way
    alive: dict[str, Step] = field(default_factory=dict)  # the open and stalled steps that keep it from ending
    delivered: dict[str, list[Step]] = field(default_factory=dict)  # by node, oldest first
    gatherings: dict[str, Gathering] = field(default_factory=dict)  # by the node that waits


@dataclass(eq=False, repr=False, slots=True)
class Step:
    """One execution of a node."""

    id: str
    node: Node
    frame: Frame
    path: str  # the node's id, or `parent/child` in a subworkflow
    turn: int  # how many answers were asked for earlier at this path
    cycle: Cycle
    born: int  # on the run's clock; the step sees only what was delivered before
    cause: Step | None = None  # whose edge started it
    status: StepStatus = "ready"
    reason: str = ""  # why it waits, failed or was cancelled
    attempt: int = 1
    failure: str = ""  # why the previous attempt failed
    progress: Progress | None = None  # of an earlier attempt that broke off
    interrupted: bool = False
    seen: int = 0  # the last event that its runner had read
    notes: Sequence[Noted] = ()  # that its agent was given
    request: Request | None = None  # the rework that it is asked for, as holder
    resolution: Request | None = None  # the rework that it asked for, now answered
    result: Result | None = None
    ended: StepEnded | Decided | None = None
    started_at: float | None = None
    ended_at: float | None = None
    delivered: int = 0  # on the run's clock
    version: int = 0  # of its handoff, among all at this path
    frames: tuple[Frame, ...] = ()  # opened by a fan-out or subworkflow
    gathering: Gathering | None = None  # a fan-out's branches, or what fired a join

    @property
    def graph(self) -> Graph:
        return self.frame.graph_index.graph

    @property
    def outcome(self) -> str | None:
        return self.result.outcome if self.result and self.result.status == "ok" else None

    @property
    def self_handled(self) -> bool:
        """Whether it had to make up for an upstream's handoff by itself."""
        return self.resolution is not None and self.resolution.status != "provided"

    def __repr__(self) -> str:
        return f"<Step {self.id} {self.status}>"


@dataclass(frozen=True)
class Hop:
    """One move of a rework request."""

    node: str
    verb: Literal["asked", "forwarded", "provided", "declined", "refused"]  # `refused` is the engine's own answer
    text: str
    target: str = ""


@dataclass(eq=False)
class Request:
    """A step's request that an upstream make up for what its handoff lacked."""

    id: str
    origin: Step
    rework: Rework
    trail: list[Hop] = field(default_factory=list)
    status: Literal["open", "provided", "declined"] = "open"
    provided_by: str = ""
    answer: str = ""  # the addendum, or why there is none


@dataclass(frozen=True)
class BeforeCancel:
    """What cancelling a run changed, kept so that the run can be reopened."""

    steps: list[tuple[Step, StepStatus, str]]  # the open and stalled ones, each with its status and reason
    stalled: dict[Step, Recovery]
    blocks: dict[str, str]
    culprit: Step | None
    paused: bool
    leased: bool


@dataclass(eq=False, repr=False)
class Run:
    id: str
    title: str
    root: Frame
    started_at: float
    updated_at: float
    seq: int = 1

    ending: Literal["done", "cancelled"] | None = None
    ending_reason: str = ""
    blocks: dict[str, str] = field(default_factory=dict)  # reasons by code, oldest first
    culprit: Step | None = None  # the step that the first block is about
    paused: bool = False
    archived: bool = False
    before_cancel: BeforeCancel | None = None

    facts: dict[str, JsonValue] = field(default_factory=dict)
    checkpoint: Checkpoint | None = None
    lease: Leased | None = None
    void_lease: Leased | None = None  # the run ended under it, and its cost is not recorded yet
    notes: list[Noted] = field(default_factory=list)  # that no finished agent step has seen
    read_notes: list[Noted] = field(default_factory=list)  # the others
    reviews: set[str] = field(default_factory=set)  # spent
    usage: Usage = field(default_factory=Usage)

    steps: dict[str, Step] = field(default_factory=dict)  # in order of creation
    open: dict[str, Step] = field(default_factory=dict)
    queued: dict[Side, list[Step]] = field(default_factory=lambda: {"tick": [], "work": []})  # ready, in order
    taken: dict[Side, dict[str, Step]] = field(default_factory=lambda: {"tick": {}, "work": {}})  # started
    due: deque[Step] = field(default_factory=deque)  # for the engine itself to run
    stalled: dict[Step, Recovery] = field(default_factory=dict)

    clock: int = 0  # orders births and deliveries
    turns: Counter[str] = field(default_factory=Counter)
    versions: Counter[str] = field(default_factory=Counter)
    widths: dict[str, int] = field(default_factory=dict)  # the widest frame that each path has run in
    size: int = 0  # their sum

    requests: list[Request] = field(default_factory=list)
    problems: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # by frame, origin and problem
    reworks: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # by frame, asker and holder

    # A person's `resume` starts these afresh.
    failures: Counter[tuple[str, str]] = field(default_factory=Counter)  # in a row, by frame and node
    steps_spent: int = 0
    spent_in: Counter[Frame] = field(default_factory=Counter)  # the same, by subworkflow
    dead_leases: int = 0
    usage_since_resume: Usage = field(default_factory=Usage)

    @property
    def graph(self) -> Graph:
        return self.root.graph_index.graph

    @property
    def input(self) -> dict[str, JsonValue]:
        return self.root.cycle.input

    @property
    def ended(self) -> bool:
        return self.ending is not None

    @property
    def unreleased_lease(self) -> Leased | None:
        """The lease whose job may still be spending, even if the run has ended."""
        return self.lease or self.void_lease

    @property
    def status(self) -> RunStatus:
        if self.ending:
            return self.ending
        if self.blocks:
            return "blocked"
        busy = self.queued["work"] or self.queued["tick"] or self.taken["work"]
        idle = not busy and all(step.status == "waiting" for step in self.taken["tick"].values())
        return "waiting" if self.paused or idle else "running"

    @property
    def code(self) -> str:
        """Why it is blocked, for programs."""
        return next(iter(self.blocks), "")

    @property
    def dead_end(self) -> bool:
        """Whether it is blocked for good, so that the way out is `cancel`."""
        return any(code in DEAD_ENDS for code in self.blocks)

    @property
    def reason(self) -> str:
        """Why it is not running, for people."""
        if self.ending:
            return self.ending_reason
        if self.blocks:
            return " ".join(self.blocks.values())
        if self.paused:
            return "Paused."
        return self.current.reason if self.current and self.status == "waiting" else ""

    @property
    def current(self) -> Step | None:
        """The step that matters now."""
        taken, queued = self.taken, self.queued
        candidates = chain(taken["work"].values(), queued["work"], queued["tick"], taken["tick"].values())
        return self.culprit or next(candidates, None)

    def block(self, code: str, reason: str, step: Step | None = None) -> None:
        self.blocks.setdefault(code, reason)
        self.culprit = self.culprit or step
