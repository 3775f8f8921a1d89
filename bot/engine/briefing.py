"""What a step is told. It is fixed when the step becomes ready, whatever ends beside it afterwards."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from pydantic import JsonValue

from bot.engine.result import Result
from bot.engine.state import Cycle, Frame, Request, Run, Step
from bot.graph.references import resolve


@dataclass(frozen=True)
class Handoff:
    node: str
    version: int
    summary: str  # for an addendum, its text
    output: JsonValue
    artifacts: tuple[str, ...]
    open_issues: tuple[str, ...]
    addendum_to: str = ""  # the request that it answers


@dataclass(frozen=True)
class Briefing:
    inputs: dict[str, JsonValue]
    handoffs: tuple[Handoff, ...] = ()  # each upstream's latest delivery, then its addenda
    request: Request | None = None  # set when the step is a holder
    resolution: Request | None = None  # set when the step runs again after asking for rework


def briefing(run: Run, step: Step) -> Briefing:
    nodes = Nodes(step.frame, step.cycle.since, step.born)
    # A holder is a fresh agent, so it is also shown the handoff that is complained of: its own.
    upstreams = (*step.node.needs, step.node.id) if step.request else step.node.needs
    handoffs = tuple(handoff(each) for node in upstreams for each in nodes.latest(node))
    return Briefing(inputs(run, step), handoffs, step.request, step.resolution)


def earlier_results(run: Run, step: Step) -> dict[str, Result]:
    """The latest result of each agent before this step, but for those in other branches of a fan-out that it is in."""
    own = {frame.owner: frame for frame in _enclosing(step.frame)}
    found = {}
    for other in list(run.steps.values()):
        delivered = step.cycle.since < other.delivered < step.born and not other.request
        if delivered and other.result and other.node.type == "agent":
            frames = list(_enclosing(other.frame))
            if all(own.get(frame.owner, frame) is frame for frame in frames):
                items = "".join(f"[{frame.index}]" for frame in reversed(frames) if frame.index is not None)
                found[other.path + items] = other.result
    return found


def _enclosing(frame: Frame) -> Iterator[Frame]:
    yield frame
    while frame.owner:
        yield (frame := frame.owner.frame)


def inputs(run: Run, step: Step) -> dict[str, JsonValue]:
    values = scope(run, step)
    return {name: resolve(value, values) for name, value in step.node.inputs.items()}


def scope(run: Run, step: Step) -> Mapping[str, Any]:
    """What `$references` mean for this step."""
    nodes, branch = Nodes(step.frame, step.cycle.since, step.born), step.frame
    while branch.index is None and branch.owner:
        branch = branch.owner.frame
    return {
        "input": step.cycle.input,
        "nodes": nodes,
        "item": branch.item,
        "index": branch.index,
        "context": context(step.cycle, nodes),
    }


def context(cycle: Cycle, nodes: Mapping[str, JsonValue]) -> dict[str, Any]:
    """`$context`, which is also a subworkflow's output."""
    return {"input": cycle.input, "nodes": nodes, "cycle": {"index": cycle.index}}


def handoff(step: Step) -> Handoff:
    result = step.result
    assert result
    summary, request = (result.addendum, step.request.id) if step.request else (result.summary, "")
    return Handoff(step.path, step.version, summary, result.output, result.artifacts, result.open_issues, request)


@dataclass(frozen=True, eq=False)
class Nodes(Mapping[str, JsonValue]):
    """`$nodes`: what was delivered between two moments, in a frame or in those that it branched from."""

    frame: Frame
    since: int
    until: int

    def latest(self, node: str) -> list[Step]:
        """The node's last delivery, and the addenda to it."""
        for frame in self._frames():
            history = frame.delivered.get(node, [])
            end = bisect_left(history, self.until, key=attrgetter("delivered"))
            first = next((at for at in reversed(range(end)) if not history[at].request), None)
            if first is not None and history[first].delivered > self.since:
                return history[first:end]
        return []

    def __getitem__(self, node: str) -> JsonValue:
        match self.latest(node):
            case [Step(result=result), *_] if result:
                return {"output": result.output, "outcome": result.outcome, "summary": result.summary}
        raise KeyError(node)

    def __iter__(self) -> Iterator[str]:
        # Copied, since a step's thread may read while the run goes on.
        return filter(self.latest, dict.fromkeys(node for frame in self._frames() for node in list(frame.delivered)))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _frames(self) -> Iterator[Frame]:
        yield (frame := self.frame)
        while frame.index is not None and frame.owner:
            yield (frame := frame.owner.frame)
