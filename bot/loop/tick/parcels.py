"""Takes step results from work, which is not trusted."""

from pathlib import Path

from bot.engine.events import Blocked, Leased, Released, StepEnded, StepFinished
from bot.engine.fold import IllegalEvent
from bot.engine.result import Checkpoint, Usage
from bot.engine.state import Run
from bot.errors import StepError
from bot.git.command import GitError
from bot.journal.file import Journal
from bot.loop.facts import facts_of
from bot.loop.parcel import Parcel
from bot.loop.refusal import refusal
from bot.loop.tick.context import Tick


def accept(now: Tick, journal: Journal, parcel: Parcel, bundle: Path | None = None) -> None:
    """A parcel of a lease that is over is dropped. One that breaks a rule blocks its run."""
    run = journal.run
    if not run.lease or (parcel.run, parcel.nonce) != (run.id, run.lease.nonce):
        return
    trouble, before = parcel.trouble, run.checkpoint
    try:
        _check_checkpoints(now, run, parcel, bundle)
        journal.append(*parcel.events)  # the engine refuses any that is not a work step's
    except (IllegalEvent, GitError, StepError) as error:
        trouble = f"Work handed over something that it may not: {error}"
    now.report.touched.add(run.id)
    run = journal.run
    if run.checkpoint and run.checkpoint != before:
        keep(now, run.id, run.checkpoint)
    if parcel.last or trouble:
        release(now, journal, Released(nonce=parcel.nonce, forfeit=parcel.unfinished))
    if trouble and journal.run.status in ("running", "waiting"):
        now.append(journal, Blocked(code="bad_parcel", reason=now.redactor.text(trouble)))


def release(now: Tick, journal: Journal, released: Released) -> None:
    """Ends a lease, and charges the day with what was spent under it."""
    spent = released.forfeit or Usage()
    for event in reversed(journal.events):
        if isinstance(event, Leased):
            break
        if isinstance(event, StepEnded) and event.usage:
            spent += event.usage
    if spent != Usage():
        now.control.spend(spent, now.now)
    now.keep_control()
    now.append(journal, released)


def keep(now: Tick, run_id: str, checkpoint: Checkpoint | None) -> None:
    """Holds a run's unpublished commit against git's garbage collection, here and on the remote."""
    now.store.keep(run_id, checkpoint.commit if checkpoint else None)


def _check_checkpoints(now: Tick, run: Run, parcel: Parcel, bundle: Path | None) -> None:
    """With git alone: nothing is checked out, so nothing of the change can run."""
    offered = [event.checkpoint for event in parcel.events if isinstance(event, StepFinished) and event.checkpoint]
    if not offered:
        return
    if bundle:
        now.repo.unbundle(bundle)
    # Only the last is ever published. The others are stages on the way, and their commits are not even sent.
    checkpoint = offered[-1]
    if not _follows(now, run, checkpoint):
        raise StepError("bad_parcel", "its commit does not build on the run's branch")
    if reason := refusal(now.repo, now.tip, now.redactor, checkpoint):
        raise StepError("bad_parcel", reason)


def _follows(now: Tick, run: Run, new: Checkpoint) -> bool:
    old = run.checkpoint
    if old is None:
        return False
    if (new.target, new.base, new.parents) != (old.target, old.base, old.parents):
        # The `branch` action may move work that nobody has seen yet to another target.
        tip = now.forge.tip(new.target)
        if facts_of(run).pull or not tip or new.parents != (new.base,) or not now.repo.is_ancestor(new.base, tip):
            return False
    return (new.commit,) == new.parents or tuple(now.repo.parents(new.commit)) == new.parents
