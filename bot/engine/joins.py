"""Where paths meet: `needs`, joins, and the branches of a fan-out."""

from collections.abc import Iterator

from pydantic import JsonValue

from bot.engine import steps
from bot.engine.state import Frame, Gathering, Run, Step
from bot.graph.model import FanoutNode, JoinNode, Node

UNSETTLED = ("fail", "needs_revision", "reject", "changed")  # outcomes that do not meet a `needs`


def settle(run: Run, upstream: Step, node: Node) -> None:
    """Start a node if this was the last of its `needs`. In a loop, upstreams that do not run again still count."""
    frame = upstream.frame
    gathering = frame.gatherings.setdefault(node.id, Gathering())
    if upstream.outcome in UNSETTLED:
        gathering.arrived.pop(upstream.node.id, None)
    elif isinstance(node, JoinNode):
        arrive(run, upstream, node, upstream.node.id)
    else:
        gathering.arrived[upstream.node.id] = upstream
        if len(gathering.arrived) == len(node.needs) and not (gathering.fired and _upstream_is_open(run, frame, node)):
            _fire(run, frame, node, cause=None)


def arrive(run: Run, step: Step, join: JoinNode, source: str) -> None:
    """A path has reached a join, or has failed on the way to it."""
    frame = step.frame
    gathering = frame.gatherings.setdefault(join.id, Gathering())
    met = gather(run, gathering, join, source, step, expected=len(frame.graph_index.sources[join.id]))
    # A fan-out has already applied the join's mode to its own branches.
    if met or (join.mode != "all" and isinstance(step.node, FanoutNode) and step.status == "finished"):
        _cancel_remaining_paths(run, frame, join)
        _fire(run, frame, join, cause=step).gathering = Gathering(gathering.arrived)
        gathering.arrived, gathering.lost = {}, {}


def gather(run: Run, gathering: Gathering, join: JoinNode, key: str | int, step: Step, expected: int) -> bool:
    """Count one of `expected` paths, and say whether the join has enough. Blocks once it never can."""
    gathering.lost.pop(key, None)
    if join.mode == "all" or (step.status == "finished" and step.outcome != "fail"):
        gathering.arrived[key] = step
        return len(gathering.arrived) >= quorum(join, expected)
    gathering.lost[key] = step
    if expected - len(gathering.lost) < quorum(join, expected):
        _block_unmet(run, gathering, join, step, expected)
    return False


def quorum(join: JoinNode, expected: int) -> int:
    return {"all": expected, "any": 1, "quorum": join.count or expected // 2 + 1}[join.mode]


def join_of(fanout: Step) -> JoinNode:
    assert isinstance(fanout.node, FanoutNode)
    join = fanout.graph.by_id[fanout.node.join]
    assert isinstance(join, JoinNode)
    return join


def ends_branch(frame: Frame, node: Node) -> bool:
    """Whether a node is the join of a fan-out that the frame is in. A branch arrives by ending, not by an edge."""
    while frame.index is not None and frame.owner:
        if join_of(frame.owner).id == node.id:
            return True
        frame = frame.owner.frame
    return False


def race(step: Step) -> tuple[Step, JoinNode, str | None] | None:
    """The nearest `any` or `quorum` join that can do without a step.

    Comes with the step or enclosing step that runs in that race, and its source if it is not in a fan-out's branch.
    """
    racer: Step | None = step
    while racer:
        frame = racer.frame
        for id, arms in frame.graph_index.arms.items():
            source, join = arms.get(racer.node.id), racer.graph.by_id[id]
            if source and len(frame.graph_index.sources[id]) > 1 and isinstance(join, JoinNode):
                return racer, join, source
        if frame.owner and frame.index is not None and join_of(frame.owner).mode != "all":
            return racer, join_of(frame.owner), None
        racer = frame.owner
    return None


def records(step: Step) -> JsonValue:
    """The output of a fan-out, in item order, or of a join, in the order of its edges."""
    assert step.gathering
    arrived = step.gathering.arrived
    order = step.frame.graph_index.sources[step.node.id] if isinstance(step.node, JoinNode) else range(len(step.frames))
    return [record for key in order if key in arrived for record in _records(key, arrived[key])]


def stuck(frame: Frame) -> str | None:
    """Why a frame with nothing left to run has not come to its end."""
    for id, gathering in frame.gatherings.items():
        sources = frame.graph_index.sources.get(id)
        begun = sources is not None and (gathering.arrived or gathering.lost)
        if begun or not gathering.fired:
            expected = sources or frame.graph_index.graph.by_id[id].needs
            missing = ", ".join([f'"{source}"' for source in expected if source not in gathering.arrived][:5])
            return (
                f'The graph is stuck: "{frame.prefix}{id}" waits for {missing}, which can no longer reach it. '
                "Cancel the run, and give the graph an edge for the outcome that ended that path."
            )
    return None


def _records(key: str | int, step: Step) -> Iterator[JsonValue]:
    assert step.result
    if isinstance(step.node, FanoutNode) and isinstance(key, str) and isinstance(step.result.output, list):
        yield from step.result.output
    else:
        yield {"branch": key, "outcome": step.result.outcome, "output": step.result.output}


def _fire(run: Run, frame: Frame, node: Node, cause: Step | None) -> Step:
    gathering = frame.gatherings[node.id]
    gathering.fired += 1
    return steps.create(run, frame, node, f"{frame.id} {gathering.fired}", cause)


def _upstream_is_open(run: Run, frame: Frame, node: Node) -> bool:
    return any(step.id in run.open and not step.request and step.node.id in node.needs for step in frame.alive.values())


def _cancel_remaining_paths(run: Run, frame: Frame, join: JoinNode) -> None:
    """Cancel whatever is still on its way to a join that has enough."""
    if not (arms := frame.graph_index.arms.get(join.id)):
        return
    for step in [step for step in frame.alive.values() if step.node.id in arms]:
        steps.cancel(run, step, f'"{join.id}" went on without it.')
    for id in frame.gatherings.keys() & arms.keys():
        del frame.gatherings[id]


def _block_unmet(run: Run, gathering: Gathering, join: JoinNode, last: Step, expected: int) -> None:
    reason = (
        f'"{join.id}" needs {quorum(join, expected)} of {expected} branches, but {len(gathering.lost)} failed, '
        f'the last at "{last.path}". {last.reason}'
    )
    run.block("quorum_unmet", reason.rstrip(), last)
    for step in gathering.lost.values():
        step.reason = step.reason or "It ended with `fail`."
        steps.stall(run, step, "run_again")
    gathering.lost = {}
