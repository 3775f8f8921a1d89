"""Work as a job of its own in Actions: a tick dispatches it, and its parcel comes back as an artifact."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event as Signal
from threading import Thread

from pydantic import ValidationError

from bot import disk
from bot.engine.events import Event, Leased, Released, StepEnded, StepFinished
from bot.errors import AutodevError
from bot.forge.protocol import ForgeRefused
from bot.loop.parcel import BUNDLE_FILE, PARCEL_FILE, Parcel
from bot.loop.project import Project
from bot.loop.tick.context import Tick
from bot.loop.tick.leases import BadParcel, Delivered, JobLost, JobResult, block, release_lease
from bot.loop.work.context import Options, tools_for

DISPATCH_TIMEOUT = 300  # seconds for a dispatched workflow run to show up
POLL_SECONDS = 60  # seconds between a job's looks at its lease
MAX_PARCEL_BYTES = 32 << 20  # bytes. They join a journal, and GitHub takes no file over 100 MB.


@dataclass
class ActionsJobs:
    project: Project
    after: str | None = None  # the lease whose work job this tick follows, in the same workflow run
    holder: str = "job"

    def start(self, run_id: str, lease: Leased) -> None:
        assert self.project.github
        try:
            self.project.github.jobs.dispatch(run_id, lease.nonce)
        except ForgeRefused as refusal:
            reason = str(refusal)
            self.project.store.transact(lambda: self._give_up(run_id, lease, reason))

    def job_result(self, run_id: str, lease: Leased) -> JobResult:
        github = self.project.github
        if lease.holder != ActionsJobs.holder or not github:
            return JobLost(forfeit=False) if self.project.is_alive(lease.holder) is False else None
        from bot.forge.protocol import UnsoundParcel

        # In this order: a job that ends between the two questions has uploaded by the second.
        ours = self.project.environ.get("GITHUB_RUN_ID") if lease.nonce == self.after else None
        state = github.jobs.state(lease.nonce, ended=ours)
        folder = self.project.local / "parcels" / lease.nonce
        shutil.rmtree(folder, ignore_errors=True)
        try:
            if github.jobs.parcel(lease.nonce, folder):
                return _unpack(run_id, lease, folder)
        except UnsoundParcel as fault:
            return BadParcel(str(fault))
        if state == "unknown" and self.project.clock() > lease.at + DISPATCH_TIMEOUT:
            return JobLost(forfeit=False)
        return JobLost(forfeit=True) if state == "over" else None

    def _give_up(self, run_id: str, lease: Leased, reason: str) -> None:
        """No job will come for this lease, nor for another until a person has acted."""
        tick, journal = Tick(self.project, self.project.default_branch), self.project.store.load(run_id)
        if journal.run.lease and journal.run.lease.nonce == lease.nonce:
            release_lease(tick, journal, Released(nonce=lease.nonce))
            block(tick, journal, "not_dispatched", f"Its work could not be started. {reason}")


def work_job(project: Project, run_id: str, nonce: str, folder: Path, options: Options, stop: Signal) -> Parcel | None:
    """Work a lease, with its parcel kept current in `folder`, since the job may be cut off at any moment.

    None if the lease is not this job's to work.
    """
    from bot.loop.work.main import work

    project.store.sync()
    journal = project.store.load(run_id)
    start = journal.run.checkpoint
    if not journal.run.lease or journal.run.lease.nonce != nonce or _is_double(project, nonce):
        return None
    job = _Job(project, list(journal.events), folder, stop, Parcel(run=run_id, nonce=nonce), project.clock())
    if journal.run.paused:
        stop.set()
    Thread(target=job.watch, daemon=True).start()
    try:
        tools = tools_for(project, project.default_branch, options)
        if start:
            project.remote.fetch(*start.commits)
        work(tools, job.journal, job.pack, stop)
    except AutodevError as error:
        job.pack(Parcel.after_error(run_id, nonce, error))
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

    def pack(self, parcel: Parcel) -> None:
        whole = parcel.model_copy(update={"events": self.whole.events + parcel.events})
        moved = any(isinstance(event, StepFinished) and event.checkpoint for event in parcel.events)
        with disk.writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            if self.project.repo and moved and (checkpoint := whole.checkpoint(self.journal)):
                self.project.repo.bundle(checkpoint.commit, checkpoint.parents, self.folder / ".bundle")
                (self.folder / ".bundle").replace(self.folder / BUNDLE_FILE)
        disk.replace(self.folder / PARCEL_FILE, whole.model_dump_json().encode())
        self.whole = whole
        step_ended = any(isinstance(event, StepEnded) for event in parcel.events)
        if step_ended and not parcel.last and self.project.clock() >= self.looked + POLL_SECONDS:
            self._look(between_steps=True)

    def watch(self) -> None:
        """A cancel must not wait for the end of a long step."""
        while not self.stop.wait(POLL_SECONDS):
            self._look(between_steps=False)

    def _look(self, *, between_steps: bool) -> None:
        """Stops work whose lease is void and, between two steps, work on a run that is paused."""
        with suppress(AutodevError):  # the tick has the last word anyway
            self.project.store.sync()
            run = self.project.store.load(self.whole.run).run
            if between_steps:
                self.looked = self.project.clock()
            if not run.lease or run.lease.nonce != self.whole.nonce or (run.paused and between_steps):
                self.stop.set()


def _is_double(project: Project, nonce: str) -> bool:
    """Only the older of two jobs works, or each model step would be paid for twice."""
    ours = project.environ.get("GITHUB_RUN_ID")
    with suppress(ForgeRefused):  # its token may not see workflow runs
        return bool(ours and project.github and project.github.jobs.is_double(nonce, ours))
    return False


def _unpack(run_id: str, lease: Leased, folder: Path) -> Delivered | BadParcel:
    file, bundle = folder / PARCEL_FILE, folder / BUNDLE_FILE
    if not file.is_file() or file.stat().st_size > MAX_PARCEL_BYTES:
        return BadParcel(f"{PARCEL_FILE} is missing or over {MAX_PARCEL_BYTES >> 20} MB.")
    try:
        parcel = Parcel.model_validate_json(file.read_bytes())
    except ValidationError:
        return BadParcel(f"{PARCEL_FILE} is malformed, or holds more than step results.")
    if (parcel.run, parcel.nonce) != (run_id, lease.nonce):
        return BadParcel("it is the parcel of another lease.")
    return Delivered(parcel, bundle if bundle.is_file() else None)
