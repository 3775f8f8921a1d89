"""Brings the backlog files up to date with the journals, in a commit that touches nothing else."""

from dataclasses import dataclass, field
from typing import Any

from bot.backlog.edit import edit
from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH, Entry
from bot.forge.protocol import BranchMoved, ForgeRefused
from bot.forge.wording import question as wording
from bot.journal.file import Damaged
from bot.loop.facts import facts_of, outputs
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
    if not now.project.repo or not (now.tip.requirements.readable and now.tip.seeds.readable):
        return
    requirements, seeds = _Edits(), _Edits()
    for entry in now.tip.requirements.entries:
        if entry.pending and (status := _ending(now, entry.id)):
            requirements.update[entry.id] = {"status": status}
            if status == "done" and entry.add_to_seed_pool:
                _add_follow_up(now, entry, seeds)
    for run_id in list(now.control.mined):
        _record_mined(now, run_id, requirements, seeds)
    due = {REQUIREMENTS_PATH: requirements, SEEDS_PATH: seeds}
    files = {
        path: edit(now.tip.read(path), path, update=edits.update, append=edits.append)
        for path, edits in due.items()
        if edits.update or edits.append
    }
    if now.control.records_pull and now.pull(now.control.records_pull).state != "open":
        now.control.records_pull = None
    if files:
        _publish(now, files)


def _ending(now: Tick, run_id: str) -> str | None:
    if journal := now.journals.get(run_id):
        status: str = journal.run.status
    else:
        status = now.store.summary(run_id).status if now.store.has(run_id) else ""
    return status if status in ENDED else None


def _add_follow_up(now: Tick, entry: Entry, seeds: _Edits) -> None:
    seed_id = f"{entry.id}-follow-up"
    if all(seed.id != seed_id for seed in now.tip.seeds.entries):
        body = f'"{entry.title}" is done. Find one related improvement that it makes possible or leaves open.'
        seed = {"id": seed_id, "title": f"Follow up on: {entry.title}", "body": body, "tags": list(entry.tags)}
        seeds.append.append({**seed, "status": "ready"})


def _record_mined(now: Tick, run_id: str, requirements: _Edits, seeds: _Edits) -> None:
    try:
        run = now.store.load(run_id).run
    except Damaged:
        return
    before = len(requirements.append) + len(seeds.update)
    entry = next(reversed(outputs(run, "record")), None)
    if entry and run_id not in now.tip.entries and run_id not in now.tip.requirements.held:
        requirements.append.append({**entry, "status": run.status if run.ended else "in_progress"})
    status = {"done": "done", "cancelled": "rejected"}.get(run.status, "claimed")
    for seed in now.tip.seeds.entries:
        if seed.id == facts_of(run).seed and seed.status != status and (seed.ready or seed.status == "claimed"):
            seeds.update[seed.id] = {"status": status}
    if run.ended and len(requirements.append) + len(seeds.update) == before:
        now.control.mined.remove(run_id)


def _publish(now: Tick, files: dict[str, bytes]) -> None:
    if not now.control.records_pull:
        try:
            now.forge.publish(now.tip.branch, _commit(now, files, now.tip.commit), expected=now.tip.commit)
        except BranchMoved:
            return  # the next tick starts from the new tip
        except ForgeRefused as refusal:
            if not now.project.github:
                now.report.notices.append(f"The backlog files are updated later: {refusal}")
                return
        else:
            now.tip = now.project.tip()
            return
    _roll_pull(now, files)


def _roll_pull(now: Tick, files: dict[str, bytes]) -> None:
    """Where rules forbid a push to the default branch, one pull request gathers the records. Nothing waits on it."""
    head = now.forge.tip(RECORDS_BRANCH)
    if head and now.control.records_pull and all(now.repo.read(head, path) == data for path, data in files.items()):
        return
    parents = (head, now.tip.commit) if head else (now.tip.commit,)
    now.forge.publish(RECORDS_BRANCH, _commit(now, files, *parents), expected=head)
    if not now.control.records_pull:
        now.control.records_pull = now.saw(
            now.forge.open_pull(RECORDS_BRANCH, now.tip.branch, MESSAGE, wording.RECORDS)
        ).number


def _commit(now: Tick, files: dict[str, bytes], *parents: str) -> str:
    tree = now.repo.with_files(now.tip.commit, files)
    return now.repo.commit(tree, parents, MESSAGE, sign_off=now.tip.config.pull_requests.sign_off)
