"""Blocks that clear by themselves: a hold on a run, and a block whose cause lies outside the run."""

from itertools import takewhile

from bot.config.model import CONFIG_PATH
from bot.engine.events import Blocked, StepFailed, StepFinished, Unblocked
from bot.engine.fold import unsafe_to_repeat
from bot.engine.state import Run
from bot.errors import BASE_FAULTS, HELD, OUTAGES, OUTSIDE_CAUSES
from bot.journal.journal import Journal
from bot.loop.facts import Facts, facts_of
from bot.loop.loop_state import digest
from bot.loop.run_state import checkpoint_of
from bot.loop.tick.checkpoints import carried_to, move_workspace, target_tip
from bot.loop.tick.context import Tick
from bot.loop.tick.rebase import brings_back_commits, move_to_new_base

FIRST_RETRY_SECONDS = 300  # after an outage. It doubles with each try that fails
RED_BASE_SECONDS = 6 * 3600  # the same for a red base that has not moved, which is seldom an outage
MAX_RETRY_SECONDS = 86_400
WATCH_SECONDS = 1200  # for how long after a block a job waits to wake the loop. After that, the schedule does
_SETTINGS = (CONFIG_PATH, ".github/workflows/autodev-work.yml")


def hold(tick: Tick, journal: Journal, reason: str | None) -> None:
    """Holds a run for this reason or, with None, lets it go on."""
    current = journal.run.blocks.get(HELD)
    if current != reason:
        lift = [Unblocked(code=HELD)] if current else []
        tick.append(journal, *lift, *([Blocked(code=HELD, reason=reason)] if reason else []))


def settings_digest(tick: Tick) -> str:
    """Changes when somebody commits a grant, a lane, a key's name or a toolchain."""
    return digest(*map(tick.default_branch.read, _SETTINGS))


def retry_if_changed(tick: Tick, journal: Journal) -> None:
    """Lets a run go on that something outside it has blocked, once that may have changed."""
    run, facts = journal.run, facts_of(journal.run)
    if not _may_retry(run):
        return
    blocked_at, tries = _history(journal)
    settings = settings_digest(tick)
    base = _new_base(tick, run) if run.code in BASE_FAULTS else None
    first_pause = FIRST_RETRY_SECONDS if run.code in OUTAGES else RED_BASE_SECONDS
    waited = tick.time - blocked_at >= min(first_pause * 2**tries, MAX_RETRY_SECONDS)
    # Somebody who starts `autodev run` again may have exported a key or installed a tool.
    restarted = tick.started_by_hand is not None and blocked_at < tick.started_by_hand
    if not (base or restarted or settings != facts.settings or (waited and run.code in OUTAGES | BASE_FAULTS)):
        return
    if base:
        _move_to(tick, journal, base)
    tick.set_facts(journal, Facts(settings=settings, retried_on=base or facts.retried_on))
    tick.append(journal, *(Unblocked(code=code) for code in run.blocks))


def needs_watch(tick: Tick) -> bool:
    """Whether to start a job that wakes the loop. No event announces the end of an outage, or a mended base."""
    waiting = [each for each in tick.journals.values() if _may_retry(each.run) and each.run.code in _WATCHED]
    # Only the first two blocks in a row, since waiting costs Actions minutes.
    recent = any(tick.time - at < WATCH_SECONDS and tries < 2 for at, tries in map(_history, waiting))
    if not recent or (tick.time < tick.control.watched_until and tick.control.watched == tick.default_branch.commit):
        return False
    tick.control.watched, tick.control.watched_until = tick.default_branch.commit, tick.time + WATCH_SECONDS
    return True


_WATCHED = {*BASE_FAULTS, "model-unavailable"}


def _may_retry(run: Run) -> bool:
    if not run.blocks or run.paused or run.lease or not OUTSIDE_CAUSES.issuperset(run.blocks):
        return False
    return not ("http_failed" in run.blocks and any(map(unsafe_to_repeat, run.stalled)))


def _history(journal: Journal) -> tuple[float, int]:
    """When the run was blocked, and how often it has been tried again since a step last finished."""
    recent = list(takewhile(lambda event: not isinstance(event, StepFinished), reversed(journal.events)))
    blocked_at = next((event.at for event in recent if isinstance(event, Blocked | StepFailed)), journal.run.updated_at)
    return blocked_at, sum(isinstance(event, Unblocked) for event in recent)


def _new_base(tick: Tick, run: Run) -> str | None:
    """The tip of the run's target, if the run has not been tried on it."""
    if not (checkpoint := run.checkpoint):
        return None
    on_default = checkpoint.target == tick.default_branch.name
    tip = tick.default_branch.commit if on_default else target_tip(tick, checkpoint.target)
    return None if tip in (checkpoint.base, facts_of(run).retried_on) else tip


def _move_to(tick: Tick, journal: Journal, tip: str) -> None:
    """Puts the run's change on its target's tip, or it would be tried on the broken base again."""
    run, facts, old = journal.run, facts_of(journal.run), checkpoint_of(journal.run)
    if facts.landed or facts.persons_pull or not (old.has_changes or facts.pull):
        return  # a run with no change yet gets the tip with its next lease
    head = old.parents[0] if facts.pull else None
    if head and run.culprit and brings_back_commits(tick, run, head, tip):
        move_to_new_base(tick, journal, run.culprit, old, head)
        tick.set_facts(journal, Facts(batch=None))
        return
    moved, conflicts = carried_to(tick, old, head, tip)
    batch = facts.batch.model_copy(update={"base": tip}) if facts.batch and not conflicts else None
    move_workspace(tick, journal, moved, Facts(batch=batch))
