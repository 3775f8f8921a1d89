"""One tick: re-read everything, and do whatever is due. It trusts no event, so a lost or doubled one is harmless."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bot.engine.events import Blocked, Leased
from bot.errors import AutodevError
from bot.forge.protocol import ForgeUnavailable
from bot.git.remote import Unreachable
from bot.journal.journal import Damaged, Journal
from bot.loop.facts import facts_of
from bot.loop.project import Project
from bot.loop.tick.admission import admit
from bot.loop.tick.context import Report, Tick
from bot.loop.tick.dashboard import keep_dashboard
from bot.loop.tick.endings import wrap_up
from bot.loop.tick.following import follow_pull
from bot.loop.tick.hearing import answer, hear, listening_since, move_on
from bot.loop.tick.issues import follow_issue, weigh_issues
from bot.loop.tick.learning import learn
from bot.loop.tick.leases import Jobs, grant_leases, reclaim
from bot.loop.tick.queueing import follow_queue
from bot.loop.tick.records import catch_up_records
from bot.loop.tick.revising import follow_backlog
from bot.loop.tick.status import announce, announce_issues
from bot.loop.tick.steps import advance

# One run's merge can free the landing lease, or a place in the queue, for a run that was already looked at.
MOST_ROUNDS = 6
RECORDS = "the backlog files"


def tick(project: Project, jobs: Jobs, only: str | None = None) -> Report:
    """With `only`, attend to that run and admit nothing."""

    def attend() -> tuple[Tick, dict[str, Leased]]:
        now = Tick(project)
        _load(now, only)
        for journal in now.journals.values():
            with _apart(now, journal):
                reclaim(now, journal, jobs)
        listening = only is None and project.address is not None
        _look(now, listening_since(now) if listening else None)
        heard = _attempt(now, weigh_issues) and listening and _attempt(now, hear)
        _move_runs(now, admitting=only is None)
        _attempt(now, catch_up_records, RECORDS)
        leases = grant_leases(now, jobs)
        _each(now, _tell)
        if listening:
            for speak in (answer, announce_issues, keep_dashboard):
                _attempt(now, speak)
        if heard:
            move_on(now)
        now.keep_control()
        return now, leases

    now, leases = project.store.transact(attend)
    # Only now is each lease durable, and so good for a job to act on.
    for run_id, lease in leases.items():
        with _apart(now):
            jobs.start(run_id, lease)
    return now.report


def _load(now: Tick, only: str | None) -> None:
    journals = []
    for run_id in [only] if only else {*now.store.open_ids(), *now.control.active}:
        try:
            if now.store.has(run_id):
                journals.append(now.store.load(run_id))
        except Damaged as damage:
            now.report.damaged[run_id] = str(damage)
    journals.sort(key=lambda journal: (journal.run.started_at, journal.run.id))
    now.journals = {journal.run.id: journal for journal in journals}


def _look(now: Tick, comments_since: float | None) -> None:
    numbers = [number for journal in now.journals.values() for number in facts_of(journal.run).pulls]
    now.view = now.forge.look([number for number in {*numbers, now.control.records_pull} if number], comments_since)


def _move_runs(now: Tick, *, admitting: bool) -> None:
    for _ in range(MOST_ROUNDS):
        before = _progress(now)
        _each(now, _move)
        if admitting:
            _attempt(now, admit)
        if _progress(now) == before:
            return


def _move(now: Tick, journal: Journal) -> None:
    for attend in (follow_pull, follow_queue, follow_backlog, follow_issue, advance):
        if not journal.run.ended:
            attend(now, journal)
    learn(now, journal)


def _tell(now: Tick, journal: Journal) -> None:
    (wrap_up if journal.run.ended else announce)(now, journal)


def _progress(now: Tick) -> int:
    return sum(journal.run.seq for journal in now.journals.values())


def _each(now: Tick, attend: Callable[[Tick, Journal], None]) -> None:
    for journal in list(now.journals.values()):
        with _apart(now, journal):
            attend(now, journal)


def _attempt(now: Tick, duty: Callable[[Tick], None], subject: str | None = None) -> bool:
    with _apart(now, subject=subject):
        duty(now)
        return True
    return False


@contextmanager
def _apart(now: Tick, journal: Journal | None = None, subject: str | None = None) -> Iterator[None]:
    """Keeps one run's trouble from holding up the others."""
    try:
        yield
    except AutodevError as error:
        reason, subject = now.redactor.text(str(error)), journal.run.id if journal else subject
        if isinstance(error, ForgeUnavailable | Unreachable) or not subject:
            now.report.faults += [] if reason in now.report.faults else [reason]
        elif journal and journal.run.status in ("running", "waiting") and not journal.run.lease:
            now.append(journal, Blocked(code=getattr(error, "code", "forge"), reason=reason))
        else:
            now.report.troubles[subject] = reason
