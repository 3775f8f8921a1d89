"""From events to a run. Nothing here reads a clock, a disk or a network."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from bot.engine import events, steps, transitions
from bot.engine.events import BaseEvent
from bot.engine.graph_index import GraphIndex
from bot.engine.result import Result, Usage
from bot.engine.rules import SYSTEM, IllegalEvent, check, check_actor
from bot.engine.state import QUESTION, Cycle, Frame, Run, Step
from bot.graph.model import AgentNode, HttpNode

__all__ = ["IllegalEvent", "apply", "replay", "start", "unsafe_to_repeat"]

MAX_DEAD_LEASES = 3


def start(event: BaseEvent) -> Run:
    if not isinstance(event, events.Started):
        raise IllegalEvent("out_of_turn", f"A run begins with Started, not {type(event).__name__}.")
    check_actor(event)
    run = Run(event.run, event.title, Frame("", GraphIndex(event.graph), Cycle(event.input)), event.at, event.at)
    transitions.enter(run, run.root)
    transitions.advance(run)
    return run


def apply(run: Run, event: BaseEvent) -> None:
    """Fold one event into the run. One that raises IllegalEvent has changed nothing."""
    check(run, event)
    run.seq += 1
    run.updated_at = event.at or run.updated_at
    EFFECTS[type(event)](run, event)
    transitions.advance(run)


def replay(history: Iterable[BaseEvent]) -> Run:
    first, *rest = history
    run = start(first)
    for event in rest:
        apply(run, event)
    return run


def _step_started(run: Run, event: events.StepStarted) -> None:
    step = run.steps[event.step]
    step.seen = event.seen or (run.lease.seq if run.lease else 0)
    if isinstance(step.node, AgentNode):
        step.notes = [note for note in (*run.read_notes, *run.notes) if note.seq <= step.seen]
    if step.status == "ready":
        steps.begin(run, step)


def _step_waiting(run: Run, event: events.StepWaiting) -> None:
    step = run.steps[event.step]
    step.status, step.reason = "waiting", event.reason


def _step_finished(run: Run, event: events.StepFinished) -> None:
    step = _account(run, event)
    if step.status == "cancelled":
        return
    run.checkpoint = event.checkpoint or run.checkpoint
    transitions.conclude(run, step, event.result, event.excused)
    if isinstance(step.node, AgentNode) and step.status == "finished":
        run.read_notes = [*run.read_notes, *(note for note in run.notes if note.seq <= step.seen)]
        run.notes = [note for note in run.notes if note.seq > step.seen]


def _step_failed(run: Run, event: events.StepFailed) -> None:
    step = _account(run, event)
    step.progress = event.progress or step.progress
    if step.status != "cancelled":
        transitions.fail(run, step, event.code, event.reason)


def _step_saved(run: Run, event: events.StepSaved) -> None:
    run.steps[event.step].progress = event.progress


def _account(run: Run, event: events.StepEnded) -> Step:
    step = run.steps[event.step]
    step.ended = event
    run.turns[step.path] += event.asked_again
    _spend(run, event.usage)
    if run.lease:
        run.dead_leases = 0  # work has got somewhere
    return step


def _spend(run: Run, usage: Usage | None) -> None:
    if usage:
        run.usage += usage
        run.usage_since_resume += usage


def _decided(run: Run, event: events.Decided) -> None:
    step = run.steps[event.step]
    step.ended = event
    if event.review:
        run.reviews.add(event.review)
    if run.graph.max_steps is None:
        run.steps_spent = 0  # the default budget is against endless loops, and one through a person is not endless
    by = event.actor.partition(":")[2]
    transitions.conclude(
        run, step, Result(outcome=event.outcome, summary=event.note, output={"note": event.note, "by": by})
    )


def _recorded(run: Run, event: events.Recorded) -> None:
    run.facts = {name: value for name, value in (run.facts | event.facts).items() if value is not None}
    run.checkpoint = event.checkpoint or run.checkpoint
    if event.input is not None:
        run.root.cycle = replace(run.root.cycle, input=event.input)


def _leased(run: Run, event: events.Leased) -> None:
    run.lease = event


def _released(run: Run, event: events.Released) -> None:
    run.lease = run.void_lease = None
    _spend(run, event.forfeit)
    if run.ending:
        return
    _interrupt_work(run, results_lost=event.dead)
    run.dead_leases = run.dead_leases + 1 if event.dead else 0
    if run.dead_leases >= MAX_DEAD_LEASES:
        run.block("dead_leases", f"Its job stopped {run.dead_leases} times in a row without uploading results.")


def _interrupt_work(run: Run, *, results_lost: bool) -> None:
    interrupted = list(run.taken["work"].values())
    for step in interrupted:
        steps.interrupt(run, step)
    # A job whose results were lost may have started any ready step.
    for step in filter(unsafe_to_repeat, run.queued["work"] if results_lost else interrupted):
        reason = f'"{step.path}" was interrupted, and its request may have been sent. Resuming sends it again.'
        run.block("interrupted", reason, step)


def unsafe_to_repeat(step: Step) -> bool:
    return isinstance(step.node, HttpNode) and step.node.method.upper() in ("POST", "PATCH")


def _blocked(run: Run, event: events.Blocked) -> None:
    run.block(event.code, event.reason, run.current)


def _unblocked(run: Run, event: events.Unblocked) -> None:
    del run.blocks[event.code]
    if run.blocks:
        return
    run.culprit = None
    for step in run.stalled:
        steps.refund(run, step)
    transitions.recover(run)


def _paused(run: Run, event: events.Paused) -> None:
    run.paused = True


def _resumed(run: Run, event: events.Resumed) -> None:
    run.paused, run.blocks, run.culprit = False, {}, None
    run.steps_spent, run.dead_leases, run.usage_since_resume = 0, 0, Usage()
    run.failures.clear()
    run.spent_in.clear()
    transitions.recover(run)


def _cancelled(run: Run, event: events.Cancelled) -> None:
    transitions.cancel(run, event.reason)
    run.lease, run.void_lease = None, run.lease


def _settled(run: Run, event: events.Settled) -> None:
    transitions.end(run, "done", event.reason)
    run.lease, run.void_lease = None, run.lease


def _reopened(run: Run, event: events.Reopened) -> None:
    before = run.before_cancel
    assert before
    transitions.reopen(run, before)
    run.lease, run.void_lease = run.void_lease, None
    if before.leased and not run.lease:
        _interrupt_work(run, results_lost=True)


def _noted(run: Run, event: events.Noted) -> None:
    run.notes = [*run.notes, event]
    if QUESTION in run.blocks and event.actor != SYSTEM:
        _unblocked(run, events.Unblocked(code=QUESTION))


def _renamed(run: Run, event: events.Renamed) -> None:
    run.title = event.title


def _archived(run: Run, event: events.Archived | events.Unarchived) -> None:
    run.archived = isinstance(event, events.Archived)


EFFECTS: dict[type[BaseEvent], Callable[[Run, Any], None]] = {
    events.StepStarted: _step_started,
    events.StepWaiting: _step_waiting,
    events.StepFinished: _step_finished,
    events.StepFailed: _step_failed,
    events.StepSaved: _step_saved,
    events.Decided: _decided,
    events.Recorded: _recorded,
    events.Leased: _leased,
    events.Released: _released,
    events.Blocked: _blocked,
    events.Unblocked: _unblocked,
    events.Paused: _paused,
    events.Resumed: _resumed,
    events.Cancelled: _cancelled,
    events.Reopened: _reopened,
    events.Settled: _settled,
    events.Noted: _noted,
    events.Renamed: _renamed,
    events.Archived: _archived,
    events.Unarchived: _archived,
}
