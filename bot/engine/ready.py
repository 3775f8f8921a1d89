"""What can be done next."""

from bot.engine.state import Run, Step
from bot.graph.actions import Side


def ready(run: Run, side: Side) -> list[Step]:
    """The steps that this pass may start now, in order."""
    if run.ending or run.blocks or run.paused:
        return []
    room = step_budget(run) - run.steps_spent
    if side == "work":
        room = min(room, run.graph.concurrency - len(run.taken["work"]))
    return run.queued[side][: max(room, 0)]


def waiting(run: Run) -> list[Step]:
    """The tick's steps that have started and not ended, also those that a crashed tick left running."""
    return list(run.taken["tick"].values())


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
