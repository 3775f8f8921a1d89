"""The queue: the file's entries, issues and seeds that have no run yet, in the order in which they get one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH, Entry, place, queue, ready_seeds
from bot.config.model import CONFIG_PATH
from bot.forge.snapshot import Issue
from bot.loop.facts import facts_of
from bot.loop.mining import rejections
from bot.loop.tick.context import Tick
from bot.loop.tick.issues import next_run_id, without_runs
from bot.loop.tick.records import ending_of
from bot.loop.tick.revising import requirement_in

_ISSUES_PLACE = place(Entry(title="An issue counts as an entry that sets no priority."))


@dataclass(frozen=True)
class Applicant:
    id: str
    title: str
    input: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    graph: str | None = None
    file: str = REQUIREMENTS_PATH  # the one that names its graph
    issue: Issue | None = None  # its input and facts cost a request, so they are made when it starts


def applicants(now: Tick) -> Iterator[Applicant]:
    """Mining comes last, so it starts only when no other work can."""
    yield from requirements(now)
    if now.tip.requirements.readable:
        yield from seeds(now)
        yield from _unseeded(now)


def requirements(now: Tick) -> Iterator[Applicant]:
    entries = queue(now.tip.requirements.entries, lambda run_id: _is_done(now, run_id))
    yield from _of_entries(now, [entry for entry in entries if place(entry) <= _ISSUES_PLACE])
    for issue, standing in without_runs(now):
        if not standing.hold(issue):
            graph = next((name for label, name in now.tip.config.issues.graphs.items() if label in issue.labels), None)
            yield Applicant(next_run_id(now, issue.number), issue.title, graph=graph, file=CONFIG_PATH, issue=issue)
    yield from _of_entries(now, [entry for entry in entries if place(entry) > _ISSUES_PLACE])


def seeds(now: Tick) -> Iterator[Applicant]:
    claimed = {record.seed for record in now.control.records.values()} | {facts_of(run).seed for run in now.unfinished}
    for seed in ready_seeds(now.tip.seeds.entries):
        run_id = f"seed-{seed.id}" if _is_entry(now, seed.id) and not _was_mined(now, seed.id) else seed.id
        if seed.id not in claimed and not now.store.has(run_id) and not _is_entry(now, run_id):
            given = {"seed": {**requirement_in(seed), "risk": seed.risk}, "rejected": _rejected(now)}
            yield Applicant(run_id, seed.title, given, {"origin": "seed", "seed": seed.id}, seed.graph, SEEDS_PATH)


def unmet_needs(now: Tick) -> Iterator[tuple[Entry, list[str]]]:
    for entry in now.tip.requirements.entries:
        unstarted = entry.needs and entry.pending and not now.store.has(entry.id)
        if unstarted and (unmet := [name for name in entry.needs if not _is_done(now, name)]):
            yield entry, unmet


def _of_entries(now: Tick, entries: list[Entry]) -> Iterator[Applicant]:
    for entry in entries:
        if not now.store.has(entry.id):
            given = {"requirement": requirement_in(entry)}
            yield Applicant(entry.id, entry.title, given, {"origin": "backlog"}, entry.graph)


def _unseeded(now: Tick) -> Iterator[Applicant]:
    busy = now.report.damaged or any(facts_of(run).origin in ("seed", "mining") for run in now.unfinished)
    if now.tip.config.mine_without_seeds and now.tip.seeds.readable and not busy:
        ids = (f"mined-{number}" for number in count(1))
        run_id = next(each for each in ids if not now.store.has(each) and not _is_entry(now, each))
        yield Applicant(run_id, "Find something worth doing", {"rejected": _rejected(now)}, {"origin": "mining"})


def _rejected(now: Tick) -> list[str]:
    """Also what the file says, and what a run that ended in this very tick proposed."""
    entries = [entry.title for entry in now.tip.requirements.entries if entry.status in ("rejected", "cancelled")]
    ended = [journal.run for journal in now.journals.values() if journal.run.ended]
    return rejections([*entries, *now.control.rejected], *ended)


def _is_done(now: Tick, run_id: str) -> bool:
    entry = now.tip.entries.get(run_id)
    if entry and not entry.pending:
        return entry.status == "done"
    return ending_of(now, run_id) == "done"


def _is_entry(now: Tick, run_id: str) -> bool:
    return run_id in now.tip.entries or run_id in now.tip.requirements.held


def _was_mined(now: Tick, run_id: str) -> bool:
    return run_id in now.tip.entries and now.tip.entries[run_id].source == "mined"
