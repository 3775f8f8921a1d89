"""Leases runs to work, and takes their results back. Work is not trusted, so every parcel is checked."""

import errno
import math
import os
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Protocol

from bot.engine.budget import as_usage, beyond, exceeded, left, tightest
from bot.engine.events import Blocked, Leased, Released, StepEnded
from bot.engine.fold import IllegalEvent
from bot.engine.ready import ready
from bot.engine.result import Budget, Checkpoint, Usage
from bot.engine.state import Run
from bot.errors import StepError
from bot.git.command import GitError
from bot.journal.journal import Journal
from bot.loop.facts import Facts, facts_event, facts_of
from bot.loop.parcel import Parcel, is_outage, refusal
from bot.loop.shared_results import note_results
from bot.loop.tick.blocks import settings_digest
from bot.loop.tick.checkpoints import protect_checkpoint
from bot.loop.tick.context import Tick

LEASE_SECONDS = 5.5 * 3600  # inside the six hours that Actions gives a job
MAX_JOURNAL_BYTES = 64 << 20  # one more parcel must fit under GitHub's 100 MB, or no run's state could be saved
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")  # never a name, which could stand for another commit later


@dataclass(frozen=True)
class Delivered:
    parcel: Parcel
    bundle: Path | None = None
    results: tuple[str, ...] = ()  # the names of the test results that came with it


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
    """Takes the results of a job that is over, and ends its lease."""
    if not (lease := journal.run.unreleased_lease):
        return
    match jobs.job_result(journal.run.id, lease) or (JobLost(forfeit=True) if tick.time > lease.expires else None):
        case Delivered(parcel, bundle, results):
            accept_parcel(tick, journal, parcel, bundle)
            if "bad_parcel" not in journal.run.blocks:
                note_results(tick.control, results, lease.nonce)
            if journal.run.unreleased_lease:  # its job was cut off, and this is as far as it got
                release_lease(tick, journal, _total_cost(journal, parcel), dead=True)
        case BadParcel(why):
            refuse_parcel(tick, journal, why)
        case JobLost(forfeit):
            release_lease(tick, journal, dead=True, forfeit=forfeit)


def grant_leases(tick: Tick, jobs: Jobs, runs: Iterable[Run]) -> dict[str, Leased]:
    """Leases the runs that have work to do. `runs` is all that may hold a lease, also those that the tick leaves be.

    What is neither spent nor reserved today is split evenly, so jobs side by side cannot overspend the day.
    """
    reserved = [as_usage(run.unreleased_lease.reserved) for run in runs if run.unreleased_lease]
    promised = sum(reserved, tick.control.spent_today(tick.time))
    wanting = [run for run in tick.unfinished if not run.lease and ready(run, "work")]
    # A run that is landing has an approval waiting on it, so it never queues behind slow runs.
    landing = [run for run in wanting if facts_of(run).landing]
    others = [run for run in wanting if not facts_of(run).landing]
    room = max(tick.config.parallel - sum(bool(run.lease) for run in tick.unfinished), 0)
    share = _divided(left(tick.config.budgets.day, promised), len(landing) + min(len(others), room))
    leases: dict[str, Leased] = {}
    for run in [*landing, *others]:
        has_place = facts_of(run).landing or room > 0
        if has_place and (budget := _reserve(tick, run, share)):
            room -= not facts_of(run).landing
            expires = tick.time + LEASE_SECONDS
            leases[run.id] = Leased(
                nonce=secrets.token_hex(8),
                holder=jobs.holder,
                expires=expires,
                reserved=budget,
                commit=tick.default_branch.commit,
            )
            _lease(tick, tick.journals[run.id], leases[run.id])
    return leases


def _lease(tick: Tick, journal: Journal, lease: Leased) -> None:
    run, tip = journal.run, tick.default_branch
    untouched = run.checkpoint is None or (not run.checkpoint.has_changes and not facts_of(run).pull)
    target = run.checkpoint.target if run.checkpoint else tip.name
    fresh = None
    if untouched and (base := tip.commit if target == tip.name else tick.forge.tip(target)):
        fresh = Checkpoint(target=target, base=base, parents=(base,), commit=base)
    settings = settings_digest(tick)
    changed = fresh not in (None, run.checkpoint) or settings != facts_of(run).settings
    tick.append(journal, *([facts_event(Facts(settings=settings), fresh)] if changed else []), lease)


def _divided(budget: Budget, parts: int) -> Budget:
    return Budget(**{name: type(value)(value / max(parts, 1)) for name, value in budget if value is not None})


def _reserve(tick: Tick, run: Run, share: Budget) -> Budget | None:
    """The budget of the run's next lease. None when it is blocked, or has to wait for money."""
    budget, journal = tick.config.budgets.run, tick.journals[run.id]
    if tick.project.is_remote and journal.path.stat().st_size > MAX_JOURNAL_BYTES:
        block(tick, journal, "too_large", f"Its journal is over {MAX_JOURNAL_BYTES >> 20} MB. Split the work up.")
        return None
    if all(step.node.type == "agent" for step in ready(run, "work")):
        if reason := exceeded(budget, run.usage_since_resume):
            reason = f"The run's budget is spent: {reason}. Resuming gives it a fresh one."
            block(tick, journal, "budget", reason)
            return None
        if exceeded(share, Usage()):
            tick.report.add_wait(f"{run.id} waits: today's budget (budgets.day) is spent or reserved.")
            return None
    return tightest(share, left(budget, run.usage_since_resume))


def accept_parcel(tick: Tick, journal: Journal, parcel: Parcel, bundle: Path | None = None) -> None:
    """Records a parcel's results and its cost. One that breaks a rule blocks its run.

    If the run ended under the lease, only the cost is taken. After the lease is released, nothing is.
    """
    run = journal.run
    if not run.unreleased_lease or (parcel.run, parcel.nonce) != (run.id, run.unreleased_lease.nonce):
        return
    if not all(0 <= amount < math.inf for usage in parcel.claimed_costs for _, amount in usage):
        refuse_parcel(tick, journal, "it claims a cost that cannot be.")
        return
    if run.lease and not _take_results(tick, journal, parcel, bundle):
        return
    if parcel.last:
        release_lease(tick, journal, _total_cost(journal, parcel))
        if parcel.trouble:
            block(tick, journal, "work_failed", parcel.trouble)


def _take_results(tick: Tick, journal: Journal, parcel: Parcel, bundle: Path | None) -> bool:
    """False if the parcel was refused."""
    run, before = journal.run, journal.run.checkpoint
    try:
        if checkpoint := parcel.checkpoint(journal.events):
            _check_commit(tick, run, checkpoint, bundle)
            tick.store.check_storable(checkpoint)
        journal.append(*parcel.events)  # the engine refuses any that is not a work step's
    except (IllegalEvent, GitError, StepError) as error:
        if is_outage(error) or os.strerror(errno.ENOSPC) in str(error):
            raise  # not the parcel's fault, and a later tick can still take it
        refuse_parcel(tick, journal, str(error), parcel.spent)
        return False
    tick.report.touched.add(run.id)
    if run.checkpoint != before:
        protect_checkpoint(tick, run.id, run.checkpoint)
    return True


def refuse_parcel(tick: Tick, journal: Journal, why: str, spent: Usage | None = None) -> None:
    """The parcel is not believed, so all that its lease reserved counts as spent, unless it admits to more."""
    block(tick, journal, "bad_parcel", f"The job's results were rejected: {why}")
    release_lease(tick, journal, spent, dead=True, forfeit=True)


def block(tick: Tick, journal: Journal, code: str, reason: str) -> None:
    if not journal.run.ended:
        tick.append(journal, Blocked(code=code, reason=tick.redactor.text(reason)))


def release_lease(
    tick: Tick, journal: Journal, spent: Usage | None = None, *, dead: bool = False, forfeit: bool = False
) -> None:
    """Ends a lease, and charges the run and the day. Every lease ends here.

    `spent` is the job's own total, if it is known. With `forfeit`, the day pays at least what the lease reserved.
    """
    lease = journal.run.unreleased_lease
    assert lease
    recorded = _recorded_cost(journal)
    unrecorded = beyond(spent or Usage(), recorded)
    charge = recorded + unrecorded
    if forfeit:
        charge += beyond(as_usage(lease.reserved), charge)
    if charge != Usage():
        tick.control.spend(charge, tick.time)
    tick.keep_control()
    tick.append(journal, Released(nonce=lease.nonce, dead=dead, forfeit=unrecorded if unrecorded != Usage() else None))


def _total_cost(journal: Journal, parcel: Parcel) -> Usage:
    if parcel.spent:
        return parcel.spent
    if journal.run.void_lease:  # then the parcel's steps are not in the journal
        return sum(parcel.claimed_costs, Usage())
    return _recorded_cost(journal) + (parcel.unfinished or Usage())


def _recorded_cost(journal: Journal) -> Usage:
    """The cost of the steps that ended under the latest lease."""
    since_lease = takewhile(lambda event: not isinstance(event, Leased), reversed(journal.events))
    return sum((event.usage for event in since_lease if isinstance(event, StepEnded) and event.usage), Usage())


def _check_commit(tick: Tick, run: Run, checkpoint: Checkpoint, bundle: Path | None) -> None:
    """Checks the parcel's commit with git alone. Nothing is checked out, so nothing of the change can run."""
    starts_well = _starts_well(tick, run, checkpoint)  # first, since it fetches what the bundle builds on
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
