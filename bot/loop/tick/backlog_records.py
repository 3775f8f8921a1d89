"""Writes how runs ended into the backlog files, in a commit that touches nothing else."""

from dataclasses import dataclass, field
from typing import Any

from bot.backlog.edit import edit
from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH, Entry
from bot.engine.state import Run
from bot.forge.protocol import BranchMoved, ForgeRefused
from bot.forge.wording import pull_request as wording
from bot.loop.facts import facts_of
from bot.loop.loop_state import Record, digest
from bot.loop.run_state import Requirement, is_stopped, mined_entry, requirement_of
from bot.loop.tick.context import Tick

RECORDS_BRANCH = "autodev/+records"
MESSAGE = "chore: record the backlog's progress"
ENDED = ("done", "cancelled")


@dataclass
class _Edits:
    update: dict[str, dict[str, Any]] = field(default_factory=dict)
    append: list[dict[str, Any]] = field(default_factory=list)


def write_backlog(tick: Tick) -> None:
    """What is due is worked out afresh each time, so nothing is lost when a push is."""
    for journal in tick.journals.values():
        _track(tick, journal.run)
    if not tick.project.repo or not (tick.default_branch.requirements.readable and tick.default_branch.seeds.readable):
        return
    moving = (facts_of(run) for run in tick.unfinished if not is_stopped(run))
    if any(facts.landing and (facts.batch or facts.suspected_by) for facts in moving):
        return  # one commit records the whole batch
    files = _due(tick)
    _retire_pull(tick, needed=bool(files))
    if files:
        _publish(tick, files)


def _due(tick: Tick) -> dict[str, bytes]:
    """The files as they should be. Records that they show already are forgotten."""
    for entry in tick.default_branch.requirements.entries:
        if entry.pending:
            ended_record(tick, entry)  # finds a run that ended before its entry was queued
    requirements, seeds = _Edits(), _Edits()
    for run_id, record in list(tick.control.records.items()):
        due = [_edit_requirements(tick, run_id, record, requirements), _edit_seeds(tick, run_id, record, seeds)]
        if record.reopened and not any(due):
            record.reopened = False
        if not any(due) and (record.status in ENDED or not (record.seed or record.entry)):
            del tick.control.records[run_id]
    return {
        path: edit(tick.default_branch.read(path), path, update=edits.update, append=edits.append)
        for path, edits in {REQUIREMENTS_PATH: requirements, SEEDS_PATH: seeds}.items()
        if edits.update or edits.append
    }


def ended_record(tick: Tick, entry: Entry) -> Record | None:
    """The record of the ended run that has this pending entry's id. The run is read again only if the entry changes."""
    journal, records = tick.journals.get(entry.id), tick.control.records
    if journal:
        _track(tick, journal.run)
    known = records.get(entry.id)
    if known and known.status not in ENDED and journal:
        return None
    if known and known.status in ENDED and known.compared == digest(_meaning(entry)):
        return known
    if entry.id in tick.report.damaged or not tick.store.has(entry.id):
        return None
    run = tick.store.load(entry.id).run
    if not run.ending:
        return None
    record = records[entry.id] = known if known and known.status in ENDED else Record(status=run.ending)
    record.compared = digest(_meaning(entry))
    if not is_same_requirement(entry, requirement_of(run)):
        record.problem = reused_id(entry, requirement_of(run).title or run.title)
    elif run.ending == "cancelled" and (not known or known.problem):
        record.problem = (
            f'"{entry.id}" is queued, but its run was cancelled: {run.reason} To take it up again with its work, '
            "resume that run. To start afresh, give the entry a new id."
        )
    else:
        record.problem = ""
    return record


def is_same_requirement(entry: Entry, other: Entry | Requirement) -> bool:
    return _meaning(entry) == _meaning(other)


def reused_id(entry: Entry, earlier_title: str) -> str:
    return (
        f'The id "{entry.id}" was used before, for a requirement that read differently: "{earlier_title}". '
        'Give this entry a new id or, if it is the same work, set its status to "done".'
    )


def _meaning(requirement: Entry | Requirement) -> list[list[str]]:
    return [text.split() for text in (requirement.title, requirement.body, *requirement.acceptance)]


def _track(tick: Tick, run: Run) -> None:
    facts, known = facts_of(run), tick.control.records.get(run.id)
    is_mined = facts.origin in ("seed", "mining")
    if not (is_mined or (facts.origin == "backlog" and run.ending)):
        return
    status = run.ending or "in_progress"
    record = known if known and known.status == status else Record(status=status, filed=bool(known and known.filed))
    record.seed, record.entry = facts.seed, mined_entry(run) if is_mined else None
    tick.control.records[run.id] = record


def _edit_requirements(tick: Tick, run_id: str, record: Record, edits: _Edits) -> bool:
    """Whether the record is still needed, because the file has yet to catch up or has a problem."""
    backlog = tick.default_branch.requirements
    if entry := tick.default_branch.entries.get(run_id):
        record.filed = record.entry is not None
        if entry.pending and record.problem:
            return True
        if entry.pending and record.status in ENDED:
            edits.update[run_id] = {"status": record.status}
        elif entry.status == "cancelled" and record.reopened:
            edits.update[run_id] = {"status": "queued"}
        return run_id in edits.update
    if record.entry and not record.filed and run_id not in backlog.held:
        edits.append.append({**record.entry, "status": record.status})
        return True
    # Its entry may come back.
    return run_id in backlog.held or (backlog.is_empty and (record.reopened or not record.seed))


def _edit_seeds(tick: Tick, run_id: str, record: Record, edits: _Edits) -> bool:
    seeds = {seed.id: seed for seed in tick.default_branch.seeds.entries}
    entry = tick.default_branch.entries.get(run_id)
    status = {"done": "done", "cancelled": "rejected"}.get(record.status, "claimed")
    ours = ("claimed", "rejected") if record.reopened else ("claimed",)  # any other status is a person's
    if (seed := seeds.get(record.seed or "")) and seed.status != status and (seed.ready or seed.status in ours):
        edits.update[seed.id] = {"status": status}
        return True
    if entry and entry.pending and entry.add_to_seed_pool and record.status == "done" and not record.problem:
        follow_up = _follow_up(entry)
        if follow_up["id"] not in seeds and follow_up["id"] not in tick.default_branch.seeds.held:
            edits.append.append(follow_up)
    return False


def _follow_up(entry: Entry) -> dict[str, Any]:
    body = f'"{entry.title}" is done. Find one related improvement that it makes possible or leaves open.'
    seed = {"id": f"{entry.id}-follow-up", "title": f"Follow up on: {entry.title}", "body": body}
    return seed | ({"tags": list(entry.tags)} if entry.tags else {}) | {"status": "ready"}


def _retire_pull(tick: Tick, *, needed: bool) -> None:
    control = tick.control
    if not control.records_pull or ((pull := tick.pull(control.records_pull)).state == "open" and needed):
        return
    if pull.state == "open":
        tick.forge.close_pull(pull.number)
    tick.forge.delete_branch(RECORDS_BRANCH, pull.head)
    control.records_pull = None
    if pull.state != "closed":  # what a person turned down is not offered again until there is more
        control.records_offered = ""


def _publish(tick: Tick, files: dict[str, bytes]) -> None:
    if tick.control.records_offered == (offer := digest(files)):
        return
    tick.save()  # or a crash would leave a claimed seed with no run
    if tick.control.records_pull or not _push(tick, files):
        _roll_pull(tick, files)
        tick.control.records_offered = offer


def _push(tick: Tick, files: dict[str, bytes]) -> bool:
    """False when it takes a pull request."""
    try:
        tick.forge.publish(
            tick.default_branch.name,
            _commit(tick, files, tick.default_branch.commit),
            expected=tick.default_branch.commit,
        )
    except BranchMoved:
        return True  # the next tick starts from the new tip
    except ForgeRefused as refusal:
        if tick.project.is_remote:
            return False
        tick.report.notices.append(f"The backlog files are updated later: {refusal}")
        return True
    tick.default_branch, tick.control.records_offered = tick.project.read_default_branch(), ""
    _due(tick)  # now, so that the next tick has nothing to write
    return True


def _roll_pull(tick: Tick, files: dict[str, bytes]) -> None:
    """Where rules forbid a push to the default branch, one pull request gathers the records. Nothing waits on it."""
    head = tick.forge.tip(RECORDS_BRANCH)
    if not head or any(tick.repo.read(head, path) != data for path, data in files.items()):
        parents = (head, tick.default_branch.commit) if head else (tick.default_branch.commit,)
        tick.forge.publish(RECORDS_BRANCH, _commit(tick, files, *parents), expected=head)
    if not tick.control.records_pull:
        pull = tick.forge.open_pull(RECORDS_BRANCH, tick.default_branch.name, MESSAGE, wording.RECORDS)
        tick.control.records_pull = tick.saw(pull).number


def _commit(tick: Tick, files: dict[str, bytes], *parents: str) -> str:
    tree = tick.repo.with_files(tick.default_branch.commit, files)
    return tick.repo.commit(tree, parents, MESSAGE, sign_off=tick.config.pull_requests.sign_off)
