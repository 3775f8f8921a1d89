"""Takes step results from work, which is not trusted."""

import errno
import math
import os
import re
from pathlib import Path

from bot.engine.budget import as_usage
from bot.engine.events import Blocked, Leased, Released, StepEnded
from bot.engine.fold import IllegalEvent
from bot.engine.names import safe_name
from bot.engine.result import Checkpoint, Usage
from bot.engine.state import Run
from bot.errors import StepError
from bot.git.command import GitError
from bot.journal.journal import Journal
from bot.loop.facts import facts_of
from bot.loop.parcel import Parcel, is_outage
from bot.loop.refusal import refusal
from bot.loop.tick.context import Tick

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")  # never a name, which could stand for another commit later


def accept(now: Tick, journal: Journal, parcel: Parcel, bundle: Path | None = None) -> None:
    """A parcel of a lease that is over is dropped. One that breaks a rule blocks its run."""
    run = journal.run
    if not run.lease or (parcel.run, parcel.nonce) != (run.id, run.lease.nonce):
        return
    before = run.checkpoint
    try:
        _check(now, journal, parcel, bundle)
        journal.append(*parcel.events)  # the engine refuses any that is not a work step's
    except (IllegalEvent, GitError, StepError) as error:
        if is_outage(error) or os.strerror(errno.ENOSPC) in str(error):
            raise  # not the parcel's fault, and a later tick can still take it
        refuse(now, journal, str(error))
        return
    now.report.touched.add(run.id)
    if run.checkpoint and run.checkpoint != before:
        keep(now, run.id, run.checkpoint)
    if parcel.last:
        release(now, journal, Released(nonce=parcel.nonce, forfeit=parcel.unfinished))
        if parcel.trouble:
            block(now, journal, "work_failed", parcel.trouble)


def refuse(now: Tick, journal: Journal, why: str) -> None:
    """Nothing that the parcel says is believed, so what its lease reserved counts as spent."""
    assert journal.run.lease
    release(now, journal, Released(nonce=journal.run.lease.nonce), forfeit=True)
    block(now, journal, "bad_parcel", f"Work handed over something that it may not, so none of it was taken: {why}")


def block(now: Tick, journal: Journal, code: str, reason: str) -> None:
    if journal.run.status in ("running", "waiting"):
        now.append(journal, Blocked(code=code, reason=now.redactor.text(reason)))


def release(now: Tick, journal: Journal, released: Released, *, forfeit: bool = False) -> None:
    """Ends a lease, and charges the day with what was spent under it or, with `forfeit`, all that it reserved."""
    assert journal.run.lease
    spent = as_usage(journal.run.lease.reserved) if forfeit else spent_under_lease(journal)
    if (spent := spent + (released.forfeit or Usage())) != Usage():
        now.control.spend(spent, now.now)
    now.keep_control()
    now.append(journal, released)


def spent_under_lease(journal: Journal) -> Usage:
    spent = Usage()
    for event in reversed(journal.events):
        if isinstance(event, Leased):
            break
        if isinstance(event, StepEnded) and event.usage:
            spent += event.usage
    return spent


def keep(now: Tick, run_id: str, checkpoint: Checkpoint | None) -> None:
    """Holds a run's unpublished commit against git's garbage collection, wherever the run's state is."""
    commit = checkpoint.commit if checkpoint else None
    if now.project.address:
        now.store.keep(run_id, commit)
    elif now.project.repo:
        now.repo.set_ref(f"refs/autodev/{safe_name(run_id)}", commit)


def _check(now: Tick, journal: Journal, parcel: Parcel, bundle: Path | None) -> None:
    """With git alone: nothing is checked out, so nothing of the change can run."""
    usages = [parcel.unfinished, *(event.usage for event in parcel.events if isinstance(event, StepEnded))]
    if not all(0 <= amount < math.inf for usage in usages if usage for _, amount in usage):
        raise StepError("bad_parcel", "it claims a cost that cannot be.")
    if not (checkpoint := parcel.checkpoint(journal.events)):
        return
    starts_well = _starts_well(now, journal.run, checkpoint)  # first, since it fetches what the bundle builds on
    if starts_well and bundle:
        now.repo.unbundle(bundle)
    if not starts_well or checkpoint.parents not in ((checkpoint.commit,), tuple(now.repo.parents(checkpoint.commit))):
        raise StepError("bad_parcel", "its commit does not build on the run's branch.")
    now.forge.fetch(*checkpoint.parents)
    if reason := refusal(now.repo, now.tip, now.redactor, checkpoint):
        raise StepError("bad_parcel", reason)


def _starts_well(now: Tick, run: Run, new: Checkpoint) -> bool:
    old = run.checkpoint
    if old is None or not _COMMIT.fullmatch(new.commit):
        return False
    if (new.target, new.base, new.parents) != (old.target, old.base, old.parents):
        # The `branch` action may move work that nobody has seen yet to another target.
        if facts_of(run).pull or new.parents != (new.base,) or not _COMMIT.fullmatch(new.base):
            return False
        if not (tip := now.forge.tip(new.target)) or not now.repo.is_ancestor(new.base, tip):
            return False
    return True
