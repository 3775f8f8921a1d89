"""Work as a job of its own in Actions: a tick dispatches it, and its parcel comes back as an artifact."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Event as Signal
from threading import Lock, Thread

from pydantic import ValidationError

from bot import disk
from bot.agents.meter import LeaseMeter
from bot.engine.events import Event, Leased, StepEnded, StepFinished
from bot.engine.names import safe_name
from bot.engine.result import Usage
from bot.errors import AutodevError
from bot.forge.protocol import ForgeRefused, UnsoundParcel
from bot.loop.parcel import BUNDLE_FILE, PARCEL_FILE, Parcel
from bot.loop.project import Project
from bot.loop.run_state import commits_for_work
from bot.loop.shared_results import borrow_result, results_sent, send_results
from bot.loop.tick.context import Tick
from bot.loop.tick.leases import BadParcel, Delivered, JobLost, JobResult, block, release_lease
from bot.loop.work.context import Options, tools_for

DISPATCH_TIMEOUT = 300  # seconds for a dispatched workflow run to show up
POLL_SECONDS = 10  # between a job's checks that its lease still holds. Each is a git request, which uses no API quota.
MAX_PARCEL_BYTES = 32 << 20  # bytes. They join a journal, and GitHub takes no file over 100 MB.


@dataclass
class ActionsJobs:
    project: Project
    after: str | None = None  # the lease whose work job this tick follows, in the same workflow run
    holder: str = "job"

    def start(self, run_id: str, lease: Leased) -> None:
        try:
            self.project.forge.jobs.dispatch(run_id, lease.nonce)
        except ForgeRefused as refusal:
            reason = str(refusal)
            self.project.store.transact(lambda: self._give_up(run_id, lease, reason))

    def job_result(self, run_id: str, lease: Leased) -> JobResult:
        jobs = self.project.forge.jobs
        if lease.holder != ActionsJobs.holder:
            is_gone = self.project.is_alive(lease.holder) is False
            return left_by_process(self.project, run_id, lease) if is_gone else None
        # In this order: a job that ends between the two questions has uploaded by the second.
        ours = self.project.environ.get("GITHUB_RUN_ID") if lease.nonce == self.after else None
        state = jobs.state(lease.nonce, ended=ours)
        folder = self.project.local / "parcels" / lease.nonce
        shutil.rmtree(folder, ignore_errors=True)
        try:
            if jobs.parcel(lease.nonce, folder, lease.commit):
                return _read_parcel(run_id, lease, folder / PARCEL_FILE)
        except UnsoundParcel as fault:
            return BadParcel(str(fault))
        if state == "unknown" and self.project.clock() > lease.at + DISPATCH_TIMEOUT:
            return JobLost(forfeit=False)
        return JobLost(forfeit=True) if state == "over" else None

    def _give_up(self, run_id: str, lease: Leased, reason: str) -> None:
        """No job will come for this lease, nor for another until a person has acted."""
        tick, journal = Tick(self.project, self.project.default_branch), self.project.store.load(run_id)
        if journal.run.unreleased_lease and journal.run.unreleased_lease.nonce == lease.nonce:
            release_lease(tick, journal)
            block(tick, journal, "not_dispatched", f"Its work could not be started. {reason}")


def cost_file(project: Project, lease: Leased) -> Path:
    """Where a process on this machine keeps a lease's cost, as a parcel, in case it is killed."""
    return project.local / "costs" / f"{safe_name(lease.nonce)}.json"


def left_by_process(project: Project, run_id: str, lease: Leased) -> JobResult:
    """The result of a lease whose process on this machine is gone. Its finished steps are in the journal already."""
    file = cost_file(project, lease)
    if not file.exists():
        return JobLost(forfeit=False)
    result = _read_parcel(run_id, lease, file)
    return result if isinstance(result, Delivered) else JobLost(forfeit=True)  # a power cut tore the file


def work_job(project: Project, run_id: str, nonce: str, folder: Path, options: Options, stop: Signal) -> Parcel | None:
    """Work a lease, with its parcel kept current in `folder`, since the job may be cut off at any moment.

    None if the lease is not this job's to work.
    """
    from bot.loop.work.main import work

    project.store.sync()
    journal = project.store.load(run_id)
    run, lease = journal.run, journal.run.unreleased_lease
    if not lease or lease.nonce != nonce or _is_double(project, nonce):
        return None
    job = _Job(project, list(journal.events), folder, stop, Parcel(run=run_id, nonce=nonce), project.clock())
    if not run.lease or run.paused or run.blocks:
        job.pack(Parcel(run=run_id, nonce=nonce, last=True))  # tells the tick that nothing was spent
        return job.whole
    meter = LeaseMeter(lease.reserved, job.save_cost)
    job.save_cost(Usage())
    Thread(target=job.watch, daemon=True).start()
    try:
        tools = replace(tools_for(project, project.default_branch, options), borrow=partial(borrow_result, project))
        if run.checkpoint:
            project.remote.fetch(*commits_for_work(run))
        work(tools, job.journal, job.pack, meter, stop, durable=False)
        send_results(project, folder)
    except AutodevError as error:
        job.pack(Parcel.after_error(run_id, nonce, error, meter.usage))
    finally:
        stop.set()
    return job.whole


@dataclass
class _Job:
    project: Project
    journal: list[Event]  # as it was when the job began
    folder: Path
    stop: Signal
    whole: Parcel
    looked: float
    writing: Lock = field(default_factory=Lock)

    def save_cost(self, spent: Usage) -> None:
        """Called for every model call, on the thread of its step."""
        self._write(spent=spent)

    def _write(self, **changes: object) -> None:
        with self.writing:
            whole = self.whole.model_copy(update=changes)
            disk.replace(self.folder / PARCEL_FILE, whole.model_dump_json().encode(), sync=False)
            self.whole = whole

    def pack(self, parcel: Parcel) -> None:
        whole = parcel.model_copy(update={"events": self.whole.events + parcel.events})
        moved = any(isinstance(event, StepFinished) and event.checkpoint for event in parcel.events)
        with disk.writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            if self.project.repo and moved and (checkpoint := whole.checkpoint(self.journal)):
                self.project.repo.bundle(checkpoint.commit, checkpoint.parents, self.folder / ".bundle")
                (self.folder / ".bundle").replace(self.folder / BUNDLE_FILE)
        # While steps run, `save_cost` may have written a later total than this parcel's.
        self._write(**{name: value for name, value in whole if name != "spent" or parcel.last})
        step_ended = any(isinstance(event, StepEnded) for event in parcel.events)
        if step_ended and not parcel.last and self.project.clock() >= self.looked + POLL_SECONDS:
            self._look(between_steps=True)

    def watch(self) -> None:
        """A cancel must not wait for the end of a long step."""
        while not self.stop.wait(POLL_SECONDS):
            self._look(between_steps=False)

    def _look(self, *, between_steps: bool) -> None:
        """Stops work whose lease is void and, between two steps, work on a run that is paused or blocked."""
        with suppress(AutodevError):  # the tick has the last word anyway
            self.project.store.sync()
            run = self.project.store.load(self.whole.run).run
            if between_steps:
                self.looked = self.project.clock()
            if not run.lease or run.lease.nonce != self.whole.nonce or (between_steps and (run.paused or run.blocks)):
                self.stop.set()


def _is_double(project: Project, nonce: str) -> bool:
    """Whether another job has had this lease. A second one would pay for each step, and send each request, again."""
    if project.environ.get("GITHUB_RUN_ATTEMPT", "1") != "1":  # somebody pressed "Re-run jobs"
        return True
    ours = project.environ.get("GITHUB_RUN_ID")
    with suppress(ForgeRefused):  # its token may not see workflow runs
        return bool(ours and project.forge.jobs.is_double(nonce, ours))
    return False


def _read_parcel(run_id: str, lease: Leased, file: Path) -> Delivered | BadParcel:
    bundle = file.with_name(BUNDLE_FILE)
    if not file.is_file() or file.stat().st_size > MAX_PARCEL_BYTES:
        return BadParcel(f"{PARCEL_FILE} is missing or over {MAX_PARCEL_BYTES >> 20} MB.")
    try:
        parcel = Parcel.model_validate_json(file.read_bytes())
    except ValidationError:
        return BadParcel(f"{PARCEL_FILE} is malformed, or holds more than step results.")
    if (parcel.run, parcel.nonce) != (run_id, lease.nonce):
        return BadParcel("it is the parcel of another lease.")
    return Delivered(parcel, bundle if bundle.is_file() else None, results_sent(file.parent))
