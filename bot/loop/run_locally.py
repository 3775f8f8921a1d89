"""Ticks and work in one process, until everything is done, waiting or blocked."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field

from bot import disk
from bot.agents.meter import LeaseMeter
from bot.engine.events import Event, Leased
from bot.engine.result import Usage
from bot.errors import AutodevError
from bot.journal.journal import Damaged, Journal
from bot.loop import live_processes
from bot.loop.parcel import Parcel, is_outage
from bot.loop.project import Project
from bot.loop.run_in_actions import ActionsJobs, cost_file, left_by_process
from bot.loop.run_state import commits_for_work
from bot.loop.tick.context import Report, Tick
from bot.loop.tick.leases import JobResult, accept_parcel
from bot.loop.tick.main import run_tick
from bot.loop.work.context import Options, tools_for
from bot.loop.work.main import work

Watch = Callable[[Journal], None]  # told of a journal that has grown, while nothing else can write to it

# Seconds between ticks while work goes on. They notice a cancel, an approval or a new requirement.
LOCAL_TICK_SECONDS, GITHUB_TICK_SECONDS = 2.0, 60.0
OUTAGE_PAUSES = (1, 5, 15, 30, 60, 60, 120, 300)  # seconds between tries to hand over a result that was paid for
POLL_SECONDS = 0.2  # seconds between looks at the caller's `stop`


def run_locally(
    project: Project,
    options: Options,
    only: str | None = None,
    watch: Watch = lambda journal: None,
    stop: threading.Event | None = None,
) -> Report:
    """Returns the last tick's report, with every run that was touched and every notice that was given."""
    threads = _Threads(project, options, watch)
    report, started = Report(), project.clock()
    with live_processes.working(project.local, only):
        try:
            while True:
                try:
                    latest = run_tick(project, threads, only, started)
                    threads.catch_up(latest.touched)
                    report = _combined(report, latest)
                except AutodevError as error:
                    if not (threads.running and is_outage(error)):  # work goes on through an outage
                        raise
                if not threads.wait(GITHUB_TICK_SECONDS if project.is_remote else LOCAL_TICK_SECONDS, stop):
                    return report
        finally:
            threads.stop_all()
            project.store.transact(project.store.flush, catch_up=False)


@dataclass
class _Job:
    run_id: str
    thread: threading.Thread
    stop: threading.Event


@dataclass
class _Threads:
    """Work as threads of this process. Each hands its results to the tick's side step by step."""

    project: Project
    options: Options
    watch: Watch
    running: dict[str, _Job] = field(default_factory=dict)
    ended: "queue.SimpleQueue[tuple[str, BaseException | None]]" = field(default_factory=queue.SimpleQueue)

    @property
    def holder(self) -> str:
        return self.project.holder

    def start(self, run_id: str, lease: Leased) -> None:
        stop = threading.Event()
        thread = threading.Thread(target=self._work, args=(run_id, lease, stop), daemon=True)
        thread.start()
        self.running[lease.nonce] = _Job(run_id, thread, stop)

    def job_result(self, run_id: str, lease: Leased) -> JobResult:
        if lease.holder == self.holder:
            return None if lease.nonce in self.running else left_by_process(self.project, run_id, lease)
        return ActionsJobs(self.project).job_result(run_id, lease)

    def catch_up(self, touched: set[str]) -> None:
        """Shows what the tick did, and stops work whose lease it, or a person, has voided."""

        def look() -> None:
            for run_id in touched:
                self.watch(self.project.store.load(run_id))
            for nonce, job in self.running.items():
                lease = None
                with suppress(Damaged):
                    lease = self.project.store.load(job.run_id).run.lease
                if not lease or lease.nonce != nonce:
                    job.stop.set()

        if touched or self.running:
            self.project.store.transact(look, catch_up=False)

    def wait(self, seconds: float, stop: threading.Event | None) -> bool:
        """Until a job ends or it is time for a tick. False when there is no job to wait for, or the caller stops."""
        deadline = time.monotonic() + seconds
        endings: list[tuple[str, BaseException | None]] = []
        while not endings and time.monotonic() < deadline:
            if not self.running or (stop and stop.is_set()):
                return False
            with suppress(queue.Empty):
                endings.append(self.ended.get(timeout=POLL_SECONDS))
        while not self.ended.empty():
            endings.append(self.ended.get())
        for nonce, error in endings:
            del self.running[nonce]
            if error:
                raise error
        return True

    def stop_all(self) -> None:
        for job in self.running.values():
            job.stop.set()
        for job in self.running.values():
            job.thread.join()

    def _work(self, run_id: str, lease: Leased, stop: threading.Event) -> None:
        error = None
        try:
            self._walk(run_id, lease, stop)
        except Damaged:
            pass  # the next tick reports it
        except _NotTaken as failure:
            error = None if isinstance(failure.__cause__, Damaged) else failure.__cause__
        except BaseException as unexpected:  # raised again on the main thread
            error = unexpected
        self.ended.put((lease.nonce, error))

    def _walk(self, run_id: str, lease: Leased, stop: threading.Event) -> None:
        project, journal = self.project, self.project.store.load(run_id)
        events, run = project.store.transact(lambda: (list(journal.events), copy(journal.run)), catch_up=False)
        hand_over = _HandOver(project, self.watch, stop, len(events))
        if not run.lease or run.lease.nonce != lease.nonce:
            hand_over(Parcel(run=run_id, nonce=lease.nonce, last=True))
            return
        file = cost_file(project, lease)

        def save_cost(spent: Usage) -> None:
            parcel = Parcel(run=run_id, nonce=lease.nonce, spent=spent)
            disk.replace(file, parcel.model_dump_json().encode(), sync=False)

        meter = LeaseMeter(lease.reserved, save_cost)
        try:
            if project.is_remote and run.checkpoint:
                project.remote.fetch(*commits_for_work(run))
            work(tools_for(project, project.default_branch, self.options), events, hand_over, meter, stop, durable=True)
        except AutodevError as trouble:
            hand_over(Parcel.after_error(run_id, lease.nonce, trouble, meter.usage))
        if not journal.run.unreleased_lease:
            file.unlink(missing_ok=True)


class _NotTaken(Exception):
    """The tick's side failed, with the error that caused this one. That is no fault of the run's."""


@dataclass
class _HandOver:
    project: Project
    watch: Watch
    stop: threading.Event
    known: int  # how many of the journal's events work has

    def __call__(self, parcel: Parcel) -> Sequence[Event] | None:
        pauses = iter(OUTAGE_PAUSES)
        while True:
            try:
                self.known, journal = self.project.store.transact(lambda: self._take(parcel), catch_up=False)
                return journal
            except (AutodevError, OSError) as error:
                if not (is_outage(error) and (pause := next(pauses, None))) or self.stop.wait(pause):
                    raise _NotTaken from error

    def _take(self, parcel: Parcel) -> tuple[int, Sequence[Event] | None]:
        journal = self.project.store.load(parcel.run)
        # A try whose answer was lost may have been recorded after all.
        recorded = {(event.type, getattr(event, "step", None)) for event in journal.events[self.known :]}
        new = tuple(event for event in parcel.events if (event.type, event.step) not in recorded)
        accept_parcel(
            Tick(self.project, self.project.default_branch), journal, parcel.model_copy(update={"events": new})
        )
        self.watch(journal)
        in_step = parcel.last or (len(journal.events) == self.known + len(parcel.events) and journal.run.lease)
        return len(journal.events), None if in_step else list(journal.events)


def _combined(earlier: Report, report: Report) -> Report:
    report.touched |= earlier.touched
    lasting = [notice for notice in earlier.notices if notice not in earlier.waits]
    report.notices = list(dict.fromkeys([*lasting, *report.notices]))
    return report
