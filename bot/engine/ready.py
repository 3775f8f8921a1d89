"""Which steps may start now, within the step budget and the concurrency limits."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from bot.engine.state import Frame, Run, Step
from bot.graph.actions import Side


def ready(run: Run, side: Side) -> list[Step]:
    """The steps that this pass may start now, in order."""
    if run.ending or run.blocks or run.paused:
        return []
    room = step_budget(run) - run.steps_spent
    if side == "work":
        room = min(room, run.graph.concurrency - len(run.taken["work"]))
    return list(islice(_within_subworkflows(run, side), max(room, 0)))


def waiting(run: Run) -> list[Step]:
    """The tick's steps that have started and not ended, also those that a crashed tick left running."""
    return list(run.taken["tick"].values())


def exhausted(run: Run) -> str | None:
    """Which step budget keeps the run from going on, if one does."""
    queued = run.queued["work"] or run.queued["tick"]
    if not queued or run.taken["work"]:
        return None
    if run.steps_spent >= (budget := step_budget(run)):
        return f"{budget} steps have run"
    if any(next(_within_subworkflows(run, side), None) for side in run.queued):
        return None
    frame = next(frame for frame in queued[0].frame.limits if _out_of_steps(run, frame, 0))
    return f'{run.spent_in[frame]} steps have run in "{frame.prefix[:-1]}"'


def step_budget(run: Run) -> int:
    """How many steps the run may start before a person must resume it."""
    graph = run.graph
    if graph.max_steps is not None:
        return graph.max_steps
    if graph.entry is None and not graph.edges:
        return max(40, 2 * len(graph.nodes), 2 * run.size)
    return loop_limit(run)


def loop_limit(run: Run) -> int:
    """More steps than any graph of this size takes unless it loops without end."""
    return max(100, 10 * run.size)


def _within_subworkflows(run: Run, side: Side) -> Iterator[Step]:
    """The queue, without the steps for which a subworkflow's own `concurrency` or budget has no room."""
    offered: Counter[Frame] = Counter()
    for step in run.queued[side]:
        for frame in step.frame.limits:
            crowded = side == "work" and frame.working + offered[frame] >= frame.graph_index.graph.concurrency
            if crowded or _out_of_steps(run, frame, offered[frame]):
                break
        else:
            for frame in step.frame.limits:
                offered[frame] += 1
            yield step


def _out_of_steps(run: Run, frame: Frame, offered: int) -> bool:
    most = frame.graph_index.graph.max_steps
    return most is not None and run.spent_in[frame] + offered >= most
