"""Ticks and work in one process, until everything is done, waiting or blocked."""

import queue
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bot.engine.events import Event, Leased
from bot.errors import AutodevError
from bot.journal.file import Journal
from bot.loop.jobs import ActionsJobs
from bot.loop.parcel import Parcel
from bot.loop.project import Project
from bot.loop.tick.context import Report, Tick
from bot.loop.tick.leases import Dead, Delivered
from bot.loop.tick.main import tick
from bot.loop.tick.parcels import accept
from bot.loop.work.main import work
from bot.loop.work.tools import Options, tools_for

Watch = Callable[[Journal], None]  # told of a journal that has grown, while nothing else can write to it

# Seconds between ticks while work goes on. They notice a cancel, an approval or a new requirement.
LOCAL_PACE, GITHUB_PACE = 2.0, 60.0


def drive(project: Project, options: Options, only: str | None = None, watch: Watch = lambda journal: None) -> Report:
    """Returns the last tick's report, with every run that was touched and every notice that was given."""
    threads = _Threads(project, options, watch)
    touched: set[str] = set()
    notices: list[str] = []
    try:
        while True:
            report = tick(project, threads, only)
            touched |= report.touched
            notices += [notice for notice in report.notices if notice not in notices]
            threads.catch_up(report.touched)
            if not threads.wait(GITHUB_PACE if project.address else LOCAL_PACE):
                report.touched, report.notices = touched, notices
                return report
    finally:
        threads.stop_all()
        project.store.transact(project.store.flush)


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
        self.running[lease.nonce] = _Job(run_id, thread, stop)
        thread.start()

    def fate(self, run_id: str, lease: Leased) -> Delivered | Dead | None:
        if lease.holder == self.holder:
            return None if lease.nonce in self.running else Dead(forfeit=False)
        return ActionsJobs(self.project).fate(run_id, lease)

    def catch_up(self, touched: set[str]) -> None:
        """Shows what the tick did, and stops work whose lease it, or a person, has voided."""

        def look() -> None:
            for run_id in touched:
                self.watch(self.project.store.load(run_id))
            for nonce, job in self.running.items():
                lease = self.project.store.load(job.run_id).run.lease
                if not lease or lease.nonce != nonce:
                    job.stop.set()

        if touched or self.running:
            self.project.store.transact(look)

    def wait(self, seconds: float) -> bool:
        """Until a job ends or it is time for a tick. False when there is no job to wait for."""
        if not self.running:
            return False
        try:
            endings = [self.ended.get(timeout=seconds)]
        except queue.Empty:
            return True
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
            tip = self.project.last_tip
            events = self.project.store.transact(lambda: list(self.project.store.load(run_id).events))
            hand_over = _HandOver(self.project, self.watch, len(events))
            try:
                if self.project.address and (start := self.project.store.load(run_id).run.checkpoint):
                    self.project.remote.fetch(start.commit, start.base)
                work(tools_for(self.project, tip, self.options), events, hand_over, stop)
            except AutodevError as trouble:
                hand_over(Parcel(run=run_id, nonce=lease.nonce, last=True, trouble=str(trouble)))
        except BaseException as unexpected:  # raised again on the main thread
            error = unexpected
        self.ended.put((lease.nonce, error))


@dataclass
class _HandOver:
    project: Project
    watch: Watch
    known: int  # how many of the journal's events work has

    def __call__(self, parcel: Parcel) -> Sequence[Event] | None:
        def take() -> tuple[int, Sequence[Event] | None]:
            journal = self.project.store.load(parcel.run)
            accept(Tick(self.project, self.project.last_tip), journal, parcel)
            self.watch(journal)
            in_step = parcel.last or len(journal.events) == self.known + len(parcel.events)
            return len(journal.events), None if in_step and (parcel.last or journal.run.lease) else list(journal.events)

        self.known, journal = self.project.store.transact(take)
        return journal
