"""Each event of a run, in a sentence."""

import time

from bot.engine import events
from bot.engine.events import Event
from bot.engine.result import Result
from bot.engine.state import Run
from bot.journal.markdown import inline


def timeline(run: Run, history: list[Event]) -> list[str]:
    """The sentences as Markdown, each with its time."""
    return [f"{when(event.at)} {inline(sentence)}" for event, sentence in sentences(run, history)]


def sentences(run: Run, history: list[Event]) -> list[tuple[Event, str]]:
    """Plain text, oldest first, without the bookkeeping."""
    return [(event, sentence) for event in history if (sentence := _of_step(run, event) or _of_run(event))]


def when(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at))


def verdict(result: Result) -> str:
    return result.status if result.status != "ok" else result.rework_outcome or result.outcome


def _of_step(run: Run, event: Event) -> str | None:
    match event:
        case events.StepWaiting():
            return f"{run.steps[event.step].path} waits: {event.reason}"
        case events.StepFinished():
            step = run.steps[event.step]
            late = ", too late" if step.status == "cancelled" else ""
            return f"{step.path} → {verdict(event.result)}{late}"
        case events.StepFailed():
            return f"{run.steps[event.step].path} failed ({event.code}): {event.reason}"
        case events.StepSaved():
            return f"{run.steps[event.step].path} was interrupted, and its work so far is kept"
        case events.Decided():
            return f"{run.steps[event.step].path} → {event.outcome}, decided by {_who(event)}"
    return None


def _of_run(event: Event) -> str | None:
    match event:
        case events.Started() | events.Paused() | events.Resumed() | events.Archived() | events.Unarchived():
            return f"{event.type} by {_who(event)}"
        case events.Blocked() | events.Cancelled() | events.Reopened() | events.Settled():
            return f"{event.type} by {_who(event)}: {event.reason}".removesuffix(": ")
        case events.Unblocked():
            return f"goes on, after being blocked as {event.code}"
        case events.Noted():
            return f"note from {_who(event)}: {event.text}"
        case events.Renamed():
            return f"renamed by {_who(event)}: {event.title}"
        case events.Released(dead=True):
            return "its job stopped without usable results"
    return None


def _who(event: Event) -> str:
    return event.actor.partition(":")[2] or "the system"
