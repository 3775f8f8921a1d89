"""Runs the steps that need the forge or a person."""

from collections.abc import Callable

from bot.engine.events import StepFinished, StepStarted, StepWaiting
from bot.engine.ready import ready, waiting
from bot.engine.result import Result
from bot.engine.state import Step
from bot.journal.journal import Journal
from bot.loop.facts import facts_of
from bot.loop.tick.asking import ask
from bot.loop.tick.context import Tick
from bot.loop.tick.following import Ending, finished, waits
from bot.loop.tick.landing import merge
from bot.loop.tick.publishing import open_pr
from bot.loop.tick.questions import ask_question, close_answered
from bot.loop.tick.reviewing import is_code_review, review_code


def advance(now: Tick, journal: Journal) -> None:
    """A leased run is work's alone, so that what work hands back still fits the journal."""
    tried: set[str] = set()
    while step := _next(journal, tried):
        tried.add(step.id)
        if step.status == "ready":
            now.append(journal, StepStarted(step=step.id))
        ending = HANDLERS[getattr(step.node, "uses", step.node.type)](now, journal, step)
        if not (isinstance(ending, StepWaiting) and ending.reason == step.reason):
            now.append(journal, ending)
    close_answered(now, journal)


def _next(journal: Journal, tried: set[str]) -> Step | None:
    run = journal.run
    if run.lease or run.paused or run.status not in ("running", "waiting"):
        return None
    return next((step for step in [*waiting(run), *ready(run, "tick")] if step.id not in tried), None)


def _gate(now: Tick, journal: Journal, step: Step) -> Ending:
    # A requirement's run was let in by the switch already, and is allowed to finish.
    if now.control.on or (facts_of(journal.run).origin and step.turn == 0):
        return finished(step, "complete", "The loop is on.")
    return waits(step, "The loop is off. Turn it on with `autodev loop on`.")


def _human(now: Tick, journal: Journal, step: Step) -> Ending:
    return (review_code if is_code_review(journal.run, step) else ask_question)(now, journal, step)


def _complete(now: Tick, journal: Journal, step: Step) -> Ending:
    """A merge made with the default token starts no workflow, so the config names the ones to start."""
    run = journal.run
    if facts_of(run).landed and run.checkpoint:
        for workflow in now.tip.config.after_merge:
            now.forge.run_workflow(workflow, run.checkpoint.target)
    return StepFinished(step=step.id, result=Result(summary="The requirement is done."))


HANDLERS: dict[str, Callable[[Tick, Journal, Step], Ending]] = {
    "gate": _gate,
    "human": _human,
    "ask": ask,
    "open-pr": open_pr,
    "merge": merge,
    "complete": _complete,
}
