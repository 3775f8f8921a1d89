"""A merge queue lands a pull request long after the gate let it in, so the run answers for it until then."""

from dataclasses import replace

from bot.errors import StepError
from bot.forge.snapshot import Pull
from bot.forge.wording import pull as wording
from bot.journal.journal import Journal
from bot.loop.facts import facts_of, recorded, uses
from bot.loop.gate import has_consent
from bot.loop.tick.context import Tick
from bot.loop.tick.following import candidate

QUEUE_TRIES = 2


def follow_queue(now: Tick, journal: Journal) -> None:
    """Takes the pull request out again if the run has stopped, or its approval no longer stands."""
    run, facts = journal.run, facts_of(journal.run)
    if not (facts.pull and (facts.enqueued or facts.landing)) or not (pull := now.pull(facts.pull)).queued:
        return
    merging = run.status != "blocked" and not run.paused and any(uses(step, "merge") for step in run.open.values())
    if not (merging and has_consent(candidate(now, run, pull))):
        now.forge.dequeue(pull)
        now.saw(replace(pull, queued=False))
        now.append(journal, recorded(enqueued=0, landing=False))


def check_may_join(now: Tick, journal: Journal, pull: Pull) -> None:
    """Not again after a person took it out, nor for ever when the queue throws it out."""
    tries = facts_of(journal.run).enqueued
    if tries and (pull.dequeued_by or tries >= QUEUE_TRIES):
        now.append(journal, recorded(enqueued=0, landing=False))
        why = wording.taken_out(pull.dequeued_by) if pull.dequeued_by else wording.thrown_out(tries)
        raise StepError("queue_refused", why)
