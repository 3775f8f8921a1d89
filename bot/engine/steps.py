"""Creates, starts, ends and cancels steps, and keeps the run's indexes of them up to date."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2s

from bot.engine.result import Result
from bot.engine.state import Frame, Recovery, Run, Step, StepStatus
from bot.graph.actions import side
from bot.graph.model import FanoutNode, JoinNode, Node, SubworkflowNode

FOLDED = (FanoutNode, JoinNode, SubworkflowNode)  # the engine runs these itself


def create(run: Run, frame: Frame, node: Node, origin: str, cause: Step | None = None) -> Step:
    """Make a step ready. `origin` names what led to it, in a way that no parallel step can change."""
    path = frame.prefix + node.id
    run.clock += 1
    step = Step(_new_id(run, node, origin), node, frame, path, run.turns[path], frame.cycle, run.clock, cause)
    run.turns[path] += 1
    run.steps[step.id] = run.open[step.id] = frame.alive[step.id] = step
    if (growth := frame.width - run.widths.get(path, 0)) > 0:
        run.widths[path] = frame.width
        run.size += growth
    _enqueue(run, step)
    return step


def replace_with(run: Run, step: Step, node: Node, cause: Step | None) -> Step:
    """Make a step ready in the place of one that ended without taking an edge."""
    step.frame.alive.pop(step.id, None)
    return create(run, step.frame, node, step.id, cause)


def again(run: Run, step: Step) -> Step:
    """Make a step ready that repeats this one."""
    retry = replace_with(run, step, step.node, step.cause)
    retry.failure, retry.request, retry.resolution = step.reason, step.request, step.resolution
    retry.progress = step.progress
    return retry


def begin(run: Run, step: Step) -> None:
    _dequeue(run, step)
    step.status, step.started_at = "running", run.updated_at
    _take(run, step)
    run.steps_spent += 1
    for frame in step.frame.limits:
        run.spent_in[frame] += 1


def interrupt(run: Run, step: Step) -> None:
    _untake(run, step)
    step.status, step.interrupted = "ready", True
    refund(run, step)
    _enqueue(run, step)


def refund(run: Run, step: Step) -> None:
    """Take a step off the step budgets, because it has to run again through no fault of its own."""
    run.steps_spent = max(run.steps_spent - 1, 0)
    run.spent_in -= Counter(step.frame.limits)


def close(run: Run, step: Step, status: StepStatus, reason: str = "") -> None:
    if step.status == "ready":
        _dequeue(run, step)
    _untake(run, step)
    del run.open[step.id]
    step.status, step.reason, step.ended_at = status, reason, run.updated_at


def deliver(run: Run, step: Step, result: Result) -> None:
    """Finish a step, and publish its result as its node's next handoff."""
    close(run, step, "finished")
    run.clock += 1
    run.versions[step.path] += 1
    step.result, step.delivered, step.version = result, run.clock, run.versions[step.path]
    step.frame.delivered.setdefault(step.node.id, []).append(step)


def stall(run: Run, step: Step, recovery: Recovery) -> None:
    """Keep an ended step's frame alive until a person resumes the run."""
    run.stalled[step] = recovery
    step.frame.alive[step.id] = step


def cancel(run: Run, step: Step, reason: str) -> None:
    cancel_frames(run, step.frames, reason)
    if step.id in run.open:
        close(run, step, "cancelled", reason)
    run.stalled.pop(step, None)
    step.frame.alive.pop(step.id, None)


def cancel_frames(run: Run, frames: tuple[Frame, ...], reason: str) -> None:
    for frame in frames:
        for step in list(frame.alive.values()):
            cancel(run, step, reason)


def alive_in(frames: tuple[Frame, ...]) -> Iterator[Step]:
    """The open and stalled steps of these frames, and of the frames inside them."""
    for frame in frames:
        for step in frame.alive.values():
            yield step
            yield from alive_in(step.frames)


def restore(run: Run, step: Step, status: StepStatus, reason: str) -> None:
    """Undo `cancel` for one step."""
    step.frame.alive[step.id] = step
    if step.status != "cancelled":  # it had ended, and stalled
        return
    step.status, step.reason, step.ended_at = status, reason, None
    run.open[step.id] = step
    if status == "ready":
        _enqueue(run, step)
    elif not isinstance(step.node, FOLDED):
        _take(run, step)


def _take(run: Run, step: Step) -> None:
    run.taken[side(step.node)][step.id] = step
    for frame in step.frame.limits:
        frame.working += side(step.node) == "work"


def _untake(run: Run, step: Step) -> None:
    run.taken["tick"].pop(step.id, None)
    if run.taken["work"].pop(step.id, None):
        for frame in step.frame.limits:
            frame.working -= 1


def _new_id(run: Run, node: Node, origin: str) -> str:
    """Not a count: a step has the same id in whatever order the steps beside it end."""
    while True:
        origin = f"{node.id}@{blake2s(origin.encode(errors='replace'), digest_size=5).hexdigest()}"
        if origin not in run.steps:
            return origin


def _rank(step: Step) -> tuple[tuple[int, ...], str, int]:
    """Earlier items go first; then the lowest id in a `needs` graph, and the oldest step in any other."""
    return step.frame.place, step.node.id if step.graph.entry is None else "", step.born


def _enqueue(run: Run, step: Step) -> None:
    if isinstance(step.node, FOLDED):
        run.due.append(step)
    else:
        insort(run.queued[side(step.node)], step, key=_rank)


def _dequeue(run: Run, step: Step) -> None:
    if not isinstance(step.node, FOLDED):
        queue = run.queued[side(step.node)]
        del queue[bisect_left(queue, _rank(step), key=_rank)]
