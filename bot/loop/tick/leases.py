"""Hands runs to work, and takes them back."""

import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bot.engine.budget import as_usage, exceeded, left, tightest
from bot.engine.events import Blocked, Leased, Released
from bot.engine.ready import ready
from bot.engine.result import Budget, Checkpoint, Usage
from bot.engine.state import Run
from bot.journal.journal import Journal
from bot.loop.facts import facts_of, recorded
from bot.loop.parcel import Parcel
from bot.loop.tick.context import Tick
from bot.loop.tick.parcels import accept, refuse, release

LEASE_SECONDS = 5.5 * 3600  # inside the six hours that Actions gives a job


@dataclass(frozen=True)
class Delivered:
    parcel: Parcel
    bundle: Path | None = None


@dataclass(frozen=True)
class Spoilt:
    why: str  # the parcel cannot be read


@dataclass(frozen=True)
class Dead:
    forfeit: bool  # it may have spent what the lease reserved, and nothing says how much


Fate = Delivered | Spoilt | Dead | None  # None while the job may still be at work


class Jobs(Protocol):
    """Where work runs."""

    @property
    def holder(self) -> str: ...

    def start(self, run_id: str, lease: Leased) -> None: ...

    def fate(self, run_id: str, lease: Leased) -> Fate: ...


def reclaim(now: Tick, journal: Journal, jobs: Jobs) -> None:
    if not (lease := journal.run.lease):
        return
    dead = Released(nonce=lease.nonce, dead=True)
    match jobs.fate(journal.run.id, lease) or (Dead(forfeit=True) if now.now > lease.expires else None):
        case Delivered(parcel, bundle):
            accept(now, journal, parcel, bundle)
            if journal.run.lease:  # its job was cut off, and this is as far as it got
                release(now, journal, dead)
        case Spoilt(why):
            refuse(now, journal, why)
        case Dead(forfeit):
            release(now, journal, dead, forfeit=forfeit)


def grant_leases(now: Tick, jobs: Jobs) -> dict[str, Leased]:
    held = [run.lease for run in now.unfinished if run.lease]
    wanting = [run for run in now.unfinished if not run.lease and ready(run, "work")]
    # A run that is landing has an approval waiting on it, so it never queues behind slow runs.
    landing = [run for run in wanting if facts_of(run).landing]
    others = [run for run in wanting if not facts_of(run).landing]
    share = _share_of_today(now, held, min(len(others), room := max(now.tip.config.parallel - len(held), 0)))
    leases: dict[str, Leased] = {}
    for run in [*landing, *others]:
        has_place = facts_of(run).landing or room > 0
        if has_place and (reserved := _reserve(now, run, share)):
            room -= not facts_of(run).landing
            lease = Leased(
                nonce=secrets.token_hex(8), holder=jobs.holder, expires=now.now + LEASE_SECONDS, reserved=reserved
            )
            _lease(now, now.journals[run.id], lease)
            leases[run.id] = lease
    return leases


def _lease(now: Tick, journal: Journal, lease: Leased) -> None:
    run, tip = journal.run, now.tip
    untouched = run.checkpoint is None or (not run.checkpoint.has_changes and not facts_of(run).pull)
    if tip.commit and untouched and (run.checkpoint is None or run.checkpoint.target == tip.branch):
        fresh = Checkpoint(target=tip.branch, base=tip.commit, parents=(tip.commit,), commit=tip.commit)
        if fresh != run.checkpoint:
            now.append(journal, recorded(fresh), lease)
            return
    now.append(journal, lease)


def _share_of_today(now: Tick, held: list[Leased], takers: int) -> Budget:
    """What is neither spent nor reserved, split evenly, so that jobs side by side cannot overspend the day."""
    promised = sum((as_usage(lease.reserved) for lease in held), Usage())
    free = left(now.tip.config.budgets.day, now.control.spent_today(now.now) + promised)
    return Budget(**{name: type(value)(value / max(takers, 1)) for name, value in free if value is not None})


def _reserve(now: Tick, run: Run, share: Budget) -> Budget | None:
    """None when the run has to wait for money."""
    budget = now.tip.config.budgets.run
    if all(step.node.type == "agent" for step in ready(run, "work")):
        if reason := exceeded(budget, run.usage_since_resume):
            reason = f"The run's budget is spent: {reason}. Resuming gives it a fresh one."
            now.append(now.journals[run.id], Blocked(code="budget", reason=reason))
            return None
        if exceeded(share, Usage()):
            now.report.notices.append(f"{run.id} waits: today's budget (budgets.day) is spent or reserved.")
            return None
    return tightest(share, left(budget, run.usage_since_resume))
