"""Brings the backlog files up to date with the journals, in a commit that touches nothing else."""

from dataclasses import dataclass, field
from typing import Any

from bot.backlog.edit import edit
from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH, Entry
from bot.engine.state import Run
from bot.forge.protocol import BranchMoved, ForgeRefused
from bot.forge.wording import question as wording
from bot.loop.control import Record
from bot.loop.facts import facts_of, outputs
from bot.loop.standing import digest
from bot.loop.tick.context import Tick

RECORDS_BRANCH = "autodev/+records"
MESSAGE = "chore: record the backlog's progress"
ENDED = ("done", "cancelled")


@dataclass
class _Edits:
    update: dict[str, dict[str, Any]] = field(default_factory=dict)
    append: list[dict[str, Any]] = field(default_factory=list)


def catch_up_records(now: Tick) -> None:
    """What is due is worked out afresh each time, so nothing is lost when a push is."""
    for journal in now.journals.values():
        _note(now, journal.run)
    if not now.project.repo or not (now.tip.requirements.readable and now.tip.seeds.readable):
        return
    files = _due(now)
    _retire_pull(now, needed=bool(files))
    if files:
        _publish(now, files)


def _due(now: Tick) -> dict[str, bytes]:
    """The files as they should be. Records that they show already are forgotten."""
    for entry in now.tip.requirements.entries:
        if entry.pending:
            ending_of(now, entry.id)  # finds a run that ended before its entry was queued again
    requirements, seeds = _Edits(), _Edits()
    for run_id, record in list(now.control.records.items()):
        due = [_edit_requirements(now, run_id, record, requirements), _edit_seeds(now, run_id, record, seeds)]
        if record.status in ENDED and not any(due):
            del now.control.records[run_id]
    return {
        path: edit(now.tip.read(path), path, update=edits.update, append=edits.append)
        for path, edits in {REQUIREMENTS_PATH: requirements, SEEDS_PATH: seeds}.items()
        if edits.update or edits.append
    }


def ending_of(now: Tick, run_id: str) -> str | None:
    """How a backlog entry's run ended. A finished run is read at most once for this."""
    if journal := now.journals.get(run_id):
        return journal.run.ending
    if run_id not in now.control.records and run_id not in now.report.damaged and now.store.has(run_id):
        now.control.records[run_id] = Record(status=now.store.summary(run_id).status)
    record = now.control.records.get(run_id)
    return record.status if record and record.status in ENDED else None


def _note(now: Tick, run: Run) -> None:
    facts, known = facts_of(run), now.control.records.get(run.id)
    if facts.origin in ("seed", "mining"):
        entry = next(reversed(outputs(run, "record")), None)
        filed = bool(known and known.filed)
        status = run.ending or "in_progress"
        now.control.records[run.id] = Record(status=status, seed=facts.seed, entry=entry, filed=filed)
    elif facts.origin == "backlog" and run.ending:
        now.control.records[run.id] = Record(status=run.ending)


def _edit_requirements(now: Tick, run_id: str, record: Record, edits: _Edits) -> bool:
    """Whether the file has yet to catch up."""
    if entry := now.tip.entries.get(run_id):
        record.filed = record.entry is not None
        if entry.pending and record.status in ENDED:
            edits.update[run_id] = {"status": record.status}
        return run_id in edits.update
    if run_id in now.tip.requirements.held:
        return True  # once its entry is put right
    if record.entry and not record.filed:
        edits.append.append({**record.entry, "status": record.status})
        return True
    return False


def _edit_seeds(now: Tick, run_id: str, record: Record, edits: _Edits) -> bool:
    seeds, entry = {seed.id: seed for seed in now.tip.seeds.entries}, now.tip.entries.get(run_id)
    status = {"done": "done", "cancelled": "rejected"}.get(record.status, "claimed")
    if (seed := seeds.get(record.seed or "")) and seed.status != status and (seed.ready or seed.status == "claimed"):
        edits.update[seed.id] = {"status": status}
        return True
    if entry and entry.pending and entry.add_to_seed_pool and record.status == "done":
        follow_up = _follow_up(entry)
        if follow_up["id"] not in seeds and follow_up["id"] not in now.tip.seeds.held:
            edits.append.append(follow_up)
    return False


def _follow_up(entry: Entry) -> dict[str, Any]:
    body = f'"{entry.title}" is done. Find one related improvement that it makes possible or leaves open.'
    seed = {"id": f"{entry.id}-follow-up", "title": f"Follow up on: {entry.title}", "body": body}
    return seed | ({"tags": list(entry.tags)} if entry.tags else {}) | {"status": "ready"}


def _retire_pull(now: Tick, *, needed: bool) -> None:
    control = now.control
    if not control.records_pull or ((pull := now.pull(control.records_pull)).state == "open" and needed):
        return
    if pull.state == "open":
        now.forge.close_pull(pull.number)
    now.forge.delete_branch(RECORDS_BRANCH, pull.head)
    control.records_pull = None
    if pull.state != "closed":  # what a person turned down is not offered again until there is more
        control.records_offered = ""


def _publish(now: Tick, files: dict[str, bytes]) -> None:
    if now.control.records_offered == (offer := digest(files)):
        return
    now.save()  # or a crash would leave a claimed seed with no run
    if now.control.records_pull or not _push(now, files):
        _roll_pull(now, files)
        now.control.records_offered = offer


def _push(now: Tick, files: dict[str, bytes]) -> bool:
    """False when it takes a pull request."""
    try:
        now.forge.publish(now.tip.branch, _commit(now, files, now.tip.commit), expected=now.tip.commit)
    except BranchMoved:
        return True  # the next tick starts from the new tip
    except ForgeRefused as refusal:
        if now.project.github:
            return False
        now.report.notices.append(f"The backlog files are updated later: {refusal}")
        return True
    now.tip, now.control.records_offered = now.project.tip(), ""
    _due(now)  # now, so that the next tick has nothing to write
    return True


def _roll_pull(now: Tick, files: dict[str, bytes]) -> None:
    """Where rules forbid a push to the default branch, one pull request gathers the records. Nothing waits on it."""
    head = now.forge.tip(RECORDS_BRANCH)
    if not head or any(now.repo.read(head, path) != data for path, data in files.items()):
        parents = (head, now.tip.commit) if head else (now.tip.commit,)
        now.forge.publish(RECORDS_BRANCH, _commit(now, files, *parents), expected=head)
    if not now.control.records_pull:
        pull = now.forge.open_pull(RECORDS_BRANCH, now.tip.branch, MESSAGE, wording.RECORDS)
        now.control.records_pull = now.saw(pull).number


def _commit(now: Tick, files: dict[str, bytes], *parents: str) -> str:
    tree = now.repo.with_files(now.tip.commit, files)
    return now.repo.commit(tree, parents, MESSAGE, sign_off=now.tip.config.pull_requests.sign_off)
