"""Keeps runs and the backlog files in step: an edited entry reaches its run, and a run's ending reaches its entry."""

from dataclasses import dataclass, field
from typing import Any

from bot.backlog.edit import edit
from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH, Entry
from bot.engine.events import Cancelled, Recorded
from bot.engine.state import Run
from bot.forge.protocol import BranchMoved, ForgeRefused
from bot.forge.wording import pull_request as wording
from bot.journal.journal import Journal
from bot.loop.loop_state import Record, digest
from bot.loop.run_state import Facts, facts_event, facts_of, is_stopped, mined_entry, requirement_input
from bot.loop.tick.context import Tick

_WORDING = ("title", "body", "acceptance", "tags")
RECORDS_BRANCH = "autodev/+records"
MESSAGE = "chore: record the backlog's progress"
ENDED = ("done", "cancelled")


def follow_backlog(tick: Tick, journal: Journal) -> None:
    run, backlog = journal.run, tick.default_branch.requirements
    record = tick.control.records.get(run.id)
    in_the_file = facts_of(run).origin == "backlog" or (record and record.filed)
    if not in_the_file or not backlog.readable or run.id in backlog.held:
        return
    entry = tick.default_branch.entries.get(run.id)
    if entry is None or not entry.pending:
        what = "removed from" if entry is None else f"marked {entry.status} in"
        tick.append(journal, Cancelled(reason=f"The entry was {what} {REQUIREMENTS_PATH}."))
    else:
        revise(tick, journal, requirement_in(entry))


def revise(tick: Tick, journal: Journal, changes: dict[str, Any]) -> None:
    run = journal.run
    before = requirement_input(run)
    if any((changes[key] or None) != (before.get(key) or None) for key in _WORDING if key in changes):
        facts = facts_event(Facts(edited=run.seq + 1)).facts
        tick.append(journal, Recorded(facts=facts, input={**run.input, "requirement": before | changes}))


def requirement_in(entry: Entry) -> dict[str, Any]:
    return entry.model_dump(mode="json", include={"id", *_WORDING})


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
    if any(facts_of(run).batch and not is_stopped(run) for run in tick.unfinished):
        return  # one commit records the whole batch
    files = _due(tick)
    _retire_pull(tick, needed=bool(files))
    if files:
        _publish(tick, files)


def _due(tick: Tick) -> dict[str, bytes]:
    """The files as they should be. Records that they show already are forgotten."""
    for entry in tick.default_branch.requirements.entries:
        if entry.pending:
            ending_of(tick, entry.id)  # finds a run that ended before its entry was queued again
    requirements, seeds = _Edits(), _Edits()
    for run_id, record in list(tick.control.records.items()):
        due = [_edit_requirements(tick, run_id, record, requirements), _edit_seeds(tick, run_id, record, seeds)]
        if record.status in ENDED and not any(due):
            del tick.control.records[run_id]
    return {
        path: edit(tick.default_branch.read(path), path, update=edits.update, append=edits.append)
        for path, edits in {REQUIREMENTS_PATH: requirements, SEEDS_PATH: seeds}.items()
        if edits.update or edits.append
    }


def ending_of(tick: Tick, run_id: str) -> str | None:
    """How a backlog entry's run ended. A finished run is read at most once for this."""
    if journal := tick.journals.get(run_id):
        return journal.run.ending
    if run_id not in tick.control.records and run_id not in tick.report.damaged and tick.store.has(run_id):
        tick.control.records[run_id] = Record(status=tick.store.summary(run_id).status)
    record = tick.control.records.get(run_id)
    return record.status if record and record.status in ENDED else None


def _track(tick: Tick, run: Run) -> None:
    facts, known = facts_of(run), tick.control.records.get(run.id)
    if facts.origin in ("seed", "mining"):
        entry = mined_entry(run)
        filed = bool(known and known.filed)
        status = run.ending or "in_progress"
        tick.control.records[run.id] = Record(status=status, seed=facts.seed, entry=entry, filed=filed)
    elif facts.origin == "backlog" and run.ending:
        tick.control.records[run.id] = Record(status=run.ending)


def _edit_requirements(tick: Tick, run_id: str, record: Record, edits: _Edits) -> bool:
    """Whether the file has yet to catch up."""
    if entry := tick.default_branch.entries.get(run_id):
        record.filed = record.entry is not None
        if entry.pending and record.status in ENDED:
            edits.update[run_id] = {"status": record.status}
        return run_id in edits.update
    if run_id in tick.default_branch.requirements.held:
        return True  # once its entry is put right
    if record.entry and not record.filed:
        edits.append.append({**record.entry, "status": record.status})
        return True
    return False


def _edit_seeds(tick: Tick, run_id: str, record: Record, edits: _Edits) -> bool:
    seeds, entry = (
        {seed.id: seed for seed in tick.default_branch.seeds.entries},
        tick.default_branch.entries.get(run_id),
    )
    status = {"done": "done", "cancelled": "rejected"}.get(record.status, "claimed")
    if (seed := seeds.get(record.seed or "")) and seed.status != status and (seed.ready or seed.status == "claimed"):
        edits.update[seed.id] = {"status": status}
        return True
    if entry and entry.pending and entry.add_to_seed_pool and record.status == "done":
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
