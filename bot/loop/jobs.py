"""Work as a job of its own in Actions: a tick dispatches it, and its parcel comes back as an artifact."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from threading import Event as Signal

from pydantic import ValidationError

from bot.engine.events import Leased, StepFinished
from bot.errors import AutodevError
from bot.forge.protocol import ForgeRefused
from bot.loop.parcel import BUNDLE_FILE, PARCEL_FILE, Parcel
from bot.loop.project import Project
from bot.loop.tick.leases import Dead, Delivered
from bot.loop.work.main import work
from bot.loop.work.tools import Options, tools_for

DISPATCH_GRACE = 300  # seconds for a dispatched workflow run to show up


@dataclass
class ActionsJobs:
    project: Project
    after: str | None = None  # the lease whose work job this tick follows, in the same workflow run
    holder: str = "job"

    def start(self, run_id: str, lease: Leased) -> None:
        assert self.project.github
        self.project.github.jobs.dispatch(run_id, lease.nonce)

    def fate(self, run_id: str, lease: Leased) -> Delivered | Dead | None:
        github = self.project.github
        if lease.holder != ActionsJobs.holder or not github:
            return Dead(forfeit=False) if self.project.is_alive(lease.holder) is False else None
        # In this order: a job that ends between the two questions has uploaded by the second.
        state = "over" if lease.nonce == self.after else github.jobs.state(lease.nonce)
        folder = self.project.local / "parcels" / lease.nonce
        shutil.rmtree(folder, ignore_errors=True)
        try:
            if github.jobs.parcel(lease.nonce, folder):
                return _unpack(run_id, lease, folder)
        except ForgeRefused as refusal:
            return Delivered(Parcel(run=run_id, nonce=lease.nonce, trouble=str(refusal)))
        if state == "unknown" and self.project.clock() > lease.at + DISPATCH_GRACE:
            return Dead(forfeit=False)
        return Dead(forfeit=True) if state == "over" else None


def work_job(project: Project, run_id: str, nonce: str, folder: Path, options: Options, stop: Signal) -> Parcel | None:
    """Work a lease, with its parcel kept current in `folder`, since the job may be cut off at any moment.

    None if the lease is no longer live.
    """
    project.store.sync()
    journal = project.store.load(run_id)
    start = journal.run.checkpoint
    if not journal.run.lease or journal.run.lease.nonce != nonce:
        return None
    whole = Parcel(run=run_id, nonce=nonce)

    def pack(parcel: Parcel) -> None:
        nonlocal whole
        whole = parcel.model_copy(update={"events": whole.events + parcel.events})
        checkpoints = [e.checkpoint for e in parcel.events if isinstance(e, StepFinished) and e.checkpoint]
        if checkpoints and project.repo:
            project.repo.bundle(checkpoints[-1].commit, checkpoints[-1].parents, folder / "draft")
            (folder / "draft").replace(folder / BUNDLE_FILE)
        (folder / "draft").write_text(whole.model_dump_json(), encoding="utf-8")
        (folder / "draft").replace(folder / PARCEL_FILE)

    folder.mkdir(parents=True, exist_ok=True)
    try:
        tools = tools_for(project, project.tip(), options)
        if start:
            project.remote.fetch(start.commit, start.base)
        work(tools, journal.events, pack, stop)
    except AutodevError as error:
        pack(Parcel(run=run_id, nonce=nonce, last=True, trouble=str(error)))
    return whole


def _unpack(run_id: str, lease: Leased, folder: Path) -> Delivered:
    try:
        parcel = Parcel.model_validate_json((folder / PARCEL_FILE).read_bytes())
    except (OSError, ValidationError):
        parcel = Parcel(run=run_id, nonce=lease.nonce, trouble="Work's parcel is malformed, so none of it was taken.")
    bundle = folder / BUNDLE_FILE
    return Delivered(parcel, bundle if bundle.exists() else None)
