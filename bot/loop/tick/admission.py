"""Which requirements become runs, and in what order."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from bot.backlog.entry import REQUIREMENTS_PATH, Entry
from bot.backlog.order import queue, ready_seeds
from bot.config.model import CONFIG_PATH
from bot.engine.events import Cancelled, Event, Recorded, Settled, Started
from bot.engine.names import safe_name
from bot.errors import AutodevError, Problem
from bot.graph.model import Graph
from bot.journal.file import Journal
from bot.loop.facts import TRAILER, facts_of, recorded, work_branch
from bot.loop.tick.context import Tick
from bot.loop.tick.following import checkpoint_at
from bot.loop.tip import DEFAULT_GRAPH


@dataclass(frozen=True)
class Applicant:
    """A requirement, or a seed for one, that has no run yet."""

    id: str
    title: str
    input: dict[str, Any]
    facts: dict[str, Any] = field(default_factory=dict)
    graph: str | None = None


def admit(now: Tick) -> None:
    _report(now, *now.tip.requirements.problems, *now.tip.seeds.problems)
    for applicant in _applicants(now):
        if reason := _closed(now):
            if reason not in now.report.notices:
                now.report.notices.append(reason)
            return
        try:
            graph = now.tip.graph(applicant.graph or DEFAULT_GRAPH)
        except AutodevError as error:
            _report(now, Problem(REQUIREMENTS_PATH, f'"{applicant.id}" cannot start. {error}'))
            continue
        if lacking := _lacking(now, graph):
            _report(now, lacking)
            continue
        start_run(now, applicant, graph, *_history(now, applicant.id))


def start_run(now: Tick, applicant: Applicant, graph: Graph, *then: Event) -> Journal:
    now.control.active.setdefault(applicant.id, {})
    if applicant.facts.get("origin") in ("seed", "mining"):
        now.control.mined.append(applicant.id)
    now.keep_control()
    started = Started(run=applicant.id, title=applicant.title, graph=graph, input=applicant.input, at=now.now)
    first = [recorded(**applicant.facts), *then]
    journal = now.store.start(started, *(event.model_copy(update={"at": now.now}) for event in first))
    now.journals[applicant.id] = journal
    now.report.touched.add(applicant.id)
    return journal


def follow_backlog(now: Tick, journal: Journal) -> None:
    """An entry that is edited mid-run reaches the implementer; one that is removed cancels its run."""
    run, backlog = journal.run, now.tip.requirements
    if facts_of(run).origin != "backlog" or not backlog.readable or run.id in backlog.held:
        return
    entry = now.tip.entries.get(run.id)
    if entry is None or not entry.pending:
        what = "removed from" if entry is None else f"marked {entry.status} in"
        now.append(journal, Cancelled(reason=f"The entry was {what} {REQUIREMENTS_PATH}."))
    else:
        revise(now, journal, _requirement(entry))


def revise(now: Tick, journal: Journal, requirement: dict[str, Any]) -> None:
    run = journal.run
    if requirement != run.input.get("requirement"):
        facts = recorded(edited=run.seq + 1).facts
        now.append(journal, Recorded(facts=facts, input={**run.input, "requirement": requirement}))


def _lacking(now: Tick, graph: Graph) -> Problem | None:
    if not any(getattr(node, "uses", "") == "prove" for node in graph.nodes):
        return None
    if not now.project.repo:
        return Problem(REQUIREMENTS_PATH, "This folder is not a git repository.", "Run `git init`, and commit.")
    if not now.tip.config.test:
        fix = "Add `test:` with the command that runs the tests, and commit it."
        return Problem(CONFIG_PATH, f"No test command is committed on {now.tip.branch}.", fix)
    return None


def _closed(now: Tick) -> str | None:
    """Why nothing more may start."""
    if not now.control.on:
        return "The loop is off, so nothing new starts. Turn it on with `autodev loop on`."
    limit = now.tip.config.max_open_prs
    if len([run for run in now.unfinished if facts_of(run).origin]) + len(now.report.damaged) >= limit:
        return f"More is queued. It starts when fewer than {limit} runs are unfinished (max_open_prs)."
    return None


def _applicants(now: Tick) -> Iterator[Applicant]:
    """Mining comes last, so it starts only when no other work can."""
    for entry in queue(now.tip.requirements.entries, partial(_is_done, now)):
        if not now.store.has(entry.id):
            facts = {"origin": "backlog"}
            yield Applicant(entry.id, entry.title, {"requirement": _requirement(entry)}, facts, entry.graph)
    if now.tip.requirements.readable:
        yield from _mined(now)


def _mined(now: Tick) -> Iterator[Applicant]:
    rejected = {"rejected": list(now.control.rejected)}
    for seed in ready_seeds(now.tip.seeds.entries):
        taken = seed.id in now.tip.entries or seed.id in now.tip.requirements.held
        if not now.store.has(run_id := f"seed-{seed.id}" if taken else seed.id):
            given = {"seed": {**_requirement(seed), "risk": seed.risk}, **rejected}
            yield Applicant(run_id, seed.title, given, {"origin": "seed", "seed": seed.id}, seed.graph)
    busy = any(facts_of(run).origin in ("seed", "mining") for run in now.unfinished)
    if now.tip.config.mine_without_seeds and now.tip.seeds.readable and not busy:
        number = 1
        while now.store.has(f"mined-{number}") or f"mined-{number}" in now.tip.entries:
            number += 1
        yield Applicant(f"mined-{number}", "Find something worth doing", rejected, {"origin": "mining"})


def _requirement(entry: Entry) -> dict[str, Any]:
    return entry.model_dump(mode="json", include={"id", "title", "body", "acceptance", "tags"})


def _is_done(now: Tick, run_id: str) -> bool:
    if journal := now.journals.get(run_id):
        return journal.run.status == "done"
    return now.store.has(run_id) and now.store.summary(run_id).status == "done"


def _history(now: Tick, run_id: str) -> list[Event]:
    """What git and the forge remember of a requirement that our own state does not."""
    if not now.project.repo:
        return []
    if safe_name(run_id) in now.repo.trailers(now.tip.commit, TRAILER):
        return [Settled(reason=f"{now.tip.branch} has its merge already.")]
    if not (pull := now.forge.find_pull(work_branch(run_id))):
        return []
    now.saw(pull)
    checkpoint = checkpoint_at(now, pull.target, pull.head) if pull.state == "open" else None
    return [recorded(checkpoint, branch=pull.branch, pull=pull.number, url=pull.url)]


def _report(now: Tick, *problems: Problem) -> None:
    known = set(now.report.problems)
    now.report.problems += [problem for problem in problems if problem not in known]
