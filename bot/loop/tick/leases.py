"""Leases runs to work, and takes their results back. Work is not trusted, so every parcel is checked."""

import errno
import math
import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bot.engine.budget import as_usage, exceeded, left, tightest
from bot.engine.events import Blocked, Leased, Released, StepEnded
from bot.engine.fold import IllegalEvent
from bot.engine.ready import ready
from bot.engine.result import Budget, Checkpoint, Usage
from bot.engine.state import Run
from bot.errors import StepError
from bot.git.command import GitError
from bot.journal.journal import Journal
from bot.loop.parcel import Parcel, is_outage, refusal
from bot.loop.run_state import Facts, facts_event, facts_of
from bot.loop.tick.checkpoints import protect_checkpoint
from bot.loop.tick.context import Tick

LEASE_SECONDS = 5.5 * 3600  # inside the six hours that Actions gives a job
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")  # never a name, which could stand for another commit later


@dataclass(frozen=True)
class Delivered:
    parcel: Parcel
    bundle: Path | None = None


@dataclass(frozen=True)
class BadParcel:
    why: str  # the parcel cannot be read


@dataclass(frozen=True)
class JobLost:
    forfeit: bool  # it may have spent what the lease reserved, and nothing says how much


JobResult = Delivered | BadParcel | JobLost | None  # None while the job may still be at work


class Jobs(Protocol):
    """Where work runs."""

    @property
    def holder(self) -> str: ...

    def start(self, run_id: str, lease: Leased) -> None: ...

    def job_result(self, run_id: str, lease: Leased) -> JobResult: ...


def reclaim(tick: Tick, journal: Journal, jobs: Jobs) -> None:
    if not (lease := journal.run.lease):
        return
    dead = Released(nonce=lease.nonce, dead=True)
    match jobs.job_result(journal.run.id, lease) or (JobLost(forfeit=True) if tick.time > lease.expires else None):
        case Delivered(parcel, bundle):
            accept_parcel(tick, journal, parcel, bundle)
            if journal.run.lease:  # its job was cut off, and this is as far as it got
                release_lease(tick, journal, dead)
        case BadParcel(why):
            refuse_parcel(tick, journal, why)
        case JobLost(forfeit):
            release_lease(tick, journal, dead, forfeit=forfeit)


def grant_leases(tick: Tick, jobs: Jobs) -> dict[str, Leased]:
    held = [run.lease for run in tick.unfinished if run.lease]
    wanting = [run for run in tick.unfinished if not run.lease and ready(run, "work")]
    # A run that is landing has an approval waiting on it, so it never queues behind slow runs.
    landing = [run for run in wanting if facts_of(run).landing]
    others = [run for run in wanting if not facts_of(run).landing]
    share = _share_of_today(tick, held, min(len(others), room := max(tick.config.parallel - len(held), 0)))
    leases: dict[str, Leased] = {}
    for run in [*landing, *others]:
        has_place = facts_of(run).landing or room > 0
        if has_place and (reserved := _reserve(tick, run, share)):
            room -= not facts_of(run).landing
            lease = Leased(
                nonce=secrets.token_hex(8), holder=jobs.holder, expires=tick.time + LEASE_SECONDS, reserved=reserved
            )
            _lease(tick, tick.journals[run.id], lease)
            leases[run.id] = lease
    return leases


def _lease(tick: Tick, journal: Journal, lease: Leased) -> None:
    run, tip = journal.run, tick.default_branch
    untouched = run.checkpoint is None or (not run.checkpoint.has_changes and not facts_of(run).pull)
    if tip.commit and untouched and (run.checkpoint is None or run.checkpoint.target == tip.name):
        fresh = Checkpoint(target=tip.name, base=tip.commit, parents=(tip.commit,), commit=tip.commit)
        if fresh != run.checkpoint:
            tick.append(journal, facts_event(Facts(), fresh), lease)
            return
    tick.append(journal, lease)


def _share_of_today(tick: Tick, held: list[Leased], takers: int) -> Budget:
    """What is neither spent nor reserved, split evenly, so that jobs side by side cannot overspend the day."""
    promised = sum((as_usage(lease.reserved) for lease in held), Usage())
    free = left(tick.config.budgets.day, tick.control.spent_today(tick.time) + promised)
    return Budget(**{name: type(value)(value / max(takers, 1)) for name, value in free if value is not None})


def _reserve(tick: Tick, run: Run, share: Budget) -> Budget | None:
    """None when the run has to wait for money."""
    budget = tick.config.budgets.run
    if all(step.node.type == "agent" for step in ready(run, "work")):
        if reason := exceeded(budget, run.usage_since_resume):
            reason = f"The run's budget is spent: {reason}. Resuming gives it a fresh one."
            tick.append(tick.journals[run.id], Blocked(code="budget", reason=reason))
            return None
        if exceeded(share, Usage()):
            tick.report.notices.append(f"{run.id} waits: today's budget (budgets.day) is spent or reserved.")
            return None
    return tightest(share, left(budget, run.usage_since_resume))


def accept_parcel(tick: Tick, journal: Journal, parcel: Parcel, bundle: Path | None = None) -> None:
    """A parcel of a lease that is over is dropped. One that breaks a rule blocks its run."""
    run = journal.run
    if not run.lease or (parcel.run, parcel.nonce) != (run.id, run.lease.nonce):
        return
    before = run.checkpoint
    try:
        _check_parcel(tick, journal, parcel, bundle)
        journal.append(*parcel.events)  # the engine refuses any that is not a work step's
    except (IllegalEvent, GitError, StepError) as error:
        if is_outage(error) or os.strerror(errno.ENOSPC) in str(error):
            raise  # not the parcel's fault, and a later tick can still take it
        refuse_parcel(tick, journal, str(error))
        return
    tick.report.touched.add(run.id)
    if run.checkpoint and run.checkpoint != before:
        protect_checkpoint(tick, run.id, run.checkpoint)
    if parcel.last:
        release_lease(tick, journal, Released(nonce=parcel.nonce, forfeit=parcel.unfinished))
        if parcel.trouble:
            block(tick, journal, "work_failed", parcel.trouble)


def refuse_parcel(tick: Tick, journal: Journal, why: str) -> None:
    """Nothing that the parcel says is believed, so what its lease reserved counts as spent."""
    assert journal.run.lease
    release_lease(tick, journal, Released(nonce=journal.run.lease.nonce), forfeit=True)
    block(tick, journal, "bad_parcel", f"Work handed over something that it may not, so none of it was taken: {why}")


def block(tick: Tick, journal: Journal, code: str, reason: str) -> None:
    if journal.run.status in ("running", "waiting"):
        tick.append(journal, Blocked(code=code, reason=tick.redactor.text(reason)))


def release_lease(tick: Tick, journal: Journal, released: Released, *, forfeit: bool = False) -> None:
    """Ends a lease, and charges the day with what was spent under it or, with `forfeit`, all that it reserved."""
    assert journal.run.lease
    spent = as_usage(journal.run.lease.reserved) if forfeit else spent_under_lease(journal)
    if (spent := spent + (released.forfeit or Usage())) != Usage():
        tick.control.spend(spent, tick.time)
    tick.keep_control()
    tick.append(journal, released)


def spent_under_lease(journal: Journal) -> Usage:
    spent = Usage()
    for event in reversed(journal.events):
        if isinstance(event, Leased):
            break
        if isinstance(event, StepEnded) and event.usage:
            spent += event.usage
    return spent


def _check_parcel(tick: Tick, journal: Journal, parcel: Parcel, bundle: Path | None) -> None:
    """With git alone: nothing is checked out, so nothing of the change can run."""
    usages = [parcel.unfinished, *(event.usage for event in parcel.events if isinstance(event, StepEnded))]
    if not all(0 <= amount < math.inf for usage in usages if usage for _, amount in usage):
        raise StepError("bad_parcel", "it claims a cost that cannot be.")
    if not (checkpoint := parcel.checkpoint(journal.events)):
        return
    starts_well = _starts_well(tick, journal.run, checkpoint)  # first, since it fetches what the bundle builds on
    if starts_well and bundle:
        tick.repo.unbundle(bundle)
    if not starts_well or checkpoint.parents not in ((checkpoint.commit,), tuple(tick.repo.parents(checkpoint.commit))):
        raise StepError("bad_parcel", "its commit does not build on the run's branch.")
    tick.forge.fetch(*checkpoint.parents)
    if reason := refusal(tick.repo, tick.default_branch, tick.redactor, checkpoint):
        raise StepError("bad_parcel", reason)


def _starts_well(tick: Tick, run: Run, new: Checkpoint) -> bool:
    old = run.checkpoint
    if old is None or not _COMMIT.fullmatch(new.commit):
        return False
    if (new.target, new.base, new.parents) != (old.target, old.base, old.parents):
        # The `branch` action may move work that nobody has seen yet to another target.
        if facts_of(run).pull or new.parents != (new.base,) or not _COMMIT.fullmatch(new.base):
            return False
        if not (tip := tick.forge.tip(new.target)) or not tick.repo.is_ancestor(new.base, tip):
            return False
    return True
