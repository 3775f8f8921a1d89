"""Orders the queue of entries, issues and seeds, and starts runs as far as the switch, the cap and the budget allow."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH, Entry, place, queue, ready_seeds
from bot.backlog.issue_form import target_in
from bot.backlog.read import read_backlog
from bot.config.model import CONFIG_PATH
from bot.engine.budget import exceeded
from bot.engine.events import Event, Settled, Started
from bot.engine.names import safe_name
from bot.engine.result import Checkpoint
from bot.engine.state import Run
from bot.errors import HELD, AutodevError, Problem
from bot.forge.snapshot import Issue
from bot.graph.model import Graph
from bot.journal.journal import Journal
from bot.loop.default_branch import DEFAULT_GRAPH
from bot.loop.facts import Facts, facts_event, facts_of
from bot.loop.mining import rejections
from bot.loop.run_state import TRAILER, is_fit_target, needs_tests, waits_for_base, work_branch
from bot.loop.tick.backlog_records import ended_record, is_same_requirement, reused_id
from bot.loop.tick.backlog_sync import requirement_in
from bot.loop.tick.checkpoints import checkpoint_at
from bot.loop.tick.context import Tick
from bot.loop.tick.issues import next_run_id, take_issue, without_runs

_ISSUES_PLACE = place(Entry(title="An issue counts as an entry that sets no priority."))


@dataclass(frozen=True)
class QueuedRequirement:
    id: str
    title: str
    input: dict[str, Any] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)
    graph: str | None = None
    file: str = REQUIREMENTS_PATH  # the one that names its graph
    issue: Issue | None = None  # its input and facts cost a request, so they are made when it starts
    target: str | None = None


def whole_queue(tick: Tick) -> Iterator[QueuedRequirement]:
    """Mining comes last, so it starts only when no other work can."""
    yield from queued_requirements(tick)
    if tick.default_branch.requirements.readable:
        yield from queued_seeds(tick)
        yield from _unseeded(tick)


def queued_requirements(tick: Tick) -> Iterator[QueuedRequirement]:
    entries = queue(tick.default_branch.requirements.entries, lambda run_id: _is_done(tick, run_id))
    yield from _of_entries(tick, [entry for entry in entries if place(entry) <= _ISSUES_PLACE])
    for issue, approval in without_runs(tick):
        if not approval.hold(issue):
            graph = next((name for label, name in tick.config.issues.graphs.items() if label in issue.labels), None)
            yield QueuedRequirement(
                next_run_id(tick, issue.number), issue.title, graph=graph, file=CONFIG_PATH, issue=issue
            )
    yield from _of_entries(tick, [entry for entry in entries if place(entry) > _ISSUES_PLACE])


def queued_seeds(tick: Tick) -> Iterator[QueuedRequirement]:
    claimed = {record.seed for record in tick.control.records.values()} | {
        facts_of(run).seed for run in tick.unfinished
    }
    for seed in ready_seeds(tick.default_branch.seeds.entries):
        run_id = f"seed-{seed.id}" if _is_entry(tick, seed.id) and not _was_mined(tick, seed.id) else seed.id
        if seed.id in claimed:
            continue
        if tick.store.has(run_id) or _is_entry(tick, run_id):
            _report(tick, Problem(SEEDS_PATH, f'The id "{seed.id}" was used before.', "Give this seed a new id."))
        else:
            given = {"seed": {**requirement_in(seed), "risk": seed.risk}, "rejected": _rejected(tick)}
            yield QueuedRequirement(
                run_id,
                seed.title,
                given,
                Facts(origin="seed", seed=seed.id),
                seed.graph,
                SEEDS_PATH,
                target=seed.target,
            )


def unmet_needs(tick: Tick) -> Iterator[tuple[Entry, list[str]]]:
    for entry in tick.default_branch.requirements.entries:
        unstarted = entry.needs and entry.pending and not tick.store.has(entry.id)
        if unstarted and (unmet := [name for name in entry.needs if not _is_done(tick, name)]):
            yield entry, unmet


def _of_entries(tick: Tick, entries: list[Entry]) -> Iterator[QueuedRequirement]:
    for entry in entries:
        if not tick.store.has(entry.id):
            given = {"requirement": requirement_in(entry)}
            yield QueuedRequirement(
                entry.id, entry.title, given, Facts(origin="backlog"), entry.graph, target=entry.target
            )


def _unseeded(tick: Tick) -> Iterator[QueuedRequirement]:
    busy = tick.report.damaged or any(facts_of(run).origin in ("seed", "mining") for run in tick.unfinished)
    if tick.config.mine_without_seeds and tick.default_branch.seeds.readable and not busy:
        ids = (f"mined-{number}" for number in count(1))
        run_id = next(each for each in ids if not tick.store.has(each) and not _is_entry(tick, each))
        yield QueuedRequirement(
            run_id, "Find something worth doing", {"rejected": _rejected(tick)}, Facts(origin="mining")
        )


def _rejected(tick: Tick) -> list[str]:
    """Also what the file says, and what a run that ended in this very tick proposed."""
    entries = [
        entry.title for entry in tick.default_branch.requirements.entries if entry.status in ("rejected", "cancelled")
    ]
    ended = [journal.run for journal in tick.journals.values() if journal.run.ended]
    return rejections([*entries, *tick.control.rejected], *ended)


def _is_done(tick: Tick, run_id: str) -> bool:
    entry = tick.default_branch.entries.get(run_id)
    if entry and entry.pending:
        record = ended_record(tick, entry)
        return bool(record and record.status == "done" and not record.problem)
    return bool(entry and entry.status == "done")


def _is_entry(tick: Tick, run_id: str) -> bool:
    return run_id in tick.default_branch.entries or run_id in tick.default_branch.requirements.held


def _was_mined(tick: Tick, run_id: str) -> bool:
    return run_id in tick.default_branch.entries and tick.default_branch.entries[run_id].source == "mined"


def admit(tick: Tick) -> None:
    _report(tick, *tick.default_branch.requirements.problems, *tick.default_branch.seeds.problems)
    for entry in tick.default_branch.requirements.entries:
        if entry.pending and (record := ended_record(tick, entry)) and record.problem:
            _report(tick, Problem(REQUIREMENTS_PATH, record.problem))
    for queued in whole_queue(tick):
        if reason := why_nothing_starts(tick):
            tick.report.add_wait(reason)
            return
        graph, start = _graph_for(tick, queued), _starting_point(tick, queued)
        if not (graph and start):
            continue
        if needs_tests(graph) and _base_is_broken(tick, start.commit):
            tick.report.add_wait("More is queued. It starts when its base is mended.")
        elif (history := _history(tick, queued, start)) is not None:
            (_start_issue if queued.issue else start_run)(tick, queued, graph, *history)


def _base_is_broken(tick: Tick, base: str) -> bool:
    """Then one more run would only spend a job to find that out."""
    bases = (run.checkpoint for run in tick.unfinished if waits_for_base(run))
    return any(checkpoint and checkpoint.commit == base for checkpoint in bases)


def _takes_a_place(run: Run) -> bool:
    """Whether it counts toward `max_open_prs`."""
    facts = facts_of(run)
    return bool(facts.origin and (facts.pull or not (waits_for_base(run) or HELD in run.blocks)))


def why_nothing_starts(tick: Tick) -> str | None:
    """Why nothing more may start."""
    config = tick.config
    if not tick.control.on:
        return "The loop is off, so nothing new starts. Turn it on with `autodev loop on`."
    if spent := exceeded(config.budgets.day, tick.control.spent_today(tick.time)):
        return f"Today's budget is used up ({spent}; budgets.day). More starts after midnight UTC."
    if sum(map(_takes_a_place, tick.unfinished)) + len(tick.report.damaged) >= config.max_open_prs:
        return f"More is queued. It starts when fewer than {config.max_open_prs} runs are unfinished (max_open_prs)."
    return None


def start_run(tick: Tick, queued: QueuedRequirement, graph: Graph, *then: Event) -> Journal:
    tick.control.active.setdefault(queued.id, {})
    tick.keep_control()
    started = Started(run=queued.id, title=queued.title, graph=graph, input=queued.input, at=tick.time)
    first = [facts_event(queued.facts), *then]
    journal = tick.store.start(started, *(event.model_copy(update={"at": tick.time}) for event in first))
    tick.journals[queued.id] = journal
    tick.report.touched.add(queued.id)
    return journal


def _start_issue(tick: Tick, queued: QueuedRequirement, graph: Graph, *then: Event) -> Journal:
    assert queued.issue
    control, number = tick.control, queued.issue.number
    requirement, facts = take_issue(tick, queued.issue)
    control.issues[number].spent = control.issues[number].vouched
    control.active[queued.id] = {number: control.told.pop(number)} if number in control.told else {}
    given = {"requirement": {"id": queued.id, **requirement}}
    return start_run(tick, replace(queued, title=requirement["title"], input=given, facts=facts), graph, *then)


def _graph_for(tick: Tick, queued: QueuedRequirement) -> Graph | None:
    try:
        graph = tick.default_branch.graph(queued.graph or DEFAULT_GRAPH)
    except AutodevError as error:
        _report(tick, Problem(queued.file, f'"{queued.id}" cannot start. {error}'))
        return None
    if lacking := _lacking(tick, graph):
        _report(tick, lacking)
        return None
    return graph


def _lacking(tick: Tick, graph: Graph) -> Problem | None:
    if not needs_tests(graph):
        return None
    if not tick.project.repo:
        return Problem(REQUIREMENTS_PATH, "This folder is not a git repository.", "Run `git init`, and commit.")
    if not tick.config.test:
        fix = "Add `test:` with the command that runs the tests, and commit it."
        return Problem(CONFIG_PATH, f"No test command is committed on {tick.default_branch.name}.", fix)
    return None


def _starting_point(tick: Tick, queued: QueuedRequirement) -> Checkpoint | None:
    """The tip of the branch that the requirement, or else the config, wants the change on. None if there is none."""
    default, issue = tick.default_branch, queued.issue
    asked = target_in(tick.conversation.shown(issue.body)) if issue else queued.target
    target = asked or tick.config.target or default.name
    tip = default.commit if target == default.name else tick.forge.tip(target) if is_fit_target(target) else None
    if tip is None:
        place = CONFIG_PATH if not asked else f"issue {issue.number}" if issue else queued.file
        cause = f'"{queued.id}" cannot start. There is no branch "{target[:200]}" that it could merge into.'
        _report(tick, Problem(place, cause, "Create the branch, or correct its name."))
        return None
    return Checkpoint(target=target, base=tip, parents=(tip,), commit=tip)


def _history(tick: Tick, queued: QueuedRequirement, start: Checkpoint) -> list[Event] | None:
    """What git and the forge remember of a requirement that our own state does not. None if its id was another's."""
    if not tick.project.repo:
        return []
    name, tip = safe_name(queued.id), start.commit
    if name in tick.repo.trailers(tip, TRAILER):
        merge = tick.repo.isolated.text("log", "-1", "-i", f"--grep=^{TRAILER}: {name}$", "--format=%H", tip, "--")
        is_ours = _was_for(tick, queued, merge.strip() or tip)
        return [Settled(reason=f"{start.target} has its merge already.")] if is_ours else None
    if not (pull := tick.forge.find_pull(work_branch(queued.id))):
        return [] if start.target == tick.default_branch.name else [facts_event(Facts(), start)]
    tick.saw(pull)
    if pull.state != "open" and not _was_for(tick, queued, pull.landed or pull.head):
        return None
    checkpoint = checkpoint_at(tick, pull.target, pull.head) if pull.state == "open" else None
    return [facts_event(Facts(branch=pull.branch, pull=pull.number, url=pull.url), checkpoint)]


def _was_for(tick: Tick, queued: QueuedRequirement, commit: str) -> bool:
    """Whether a commit that bears this entry's id was made for the same requirement. Reports it if not."""
    if not (entry := tick.default_branch.entries.get(queued.id)):
        return True
    tick.forge.fetch(commit)
    backlog = read_backlog(tick.repo.read(commit, REQUIREMENTS_PATH), REQUIREMENTS_PATH)
    earlier = next((each for each in backlog.entries if each.id == entry.id), None)
    if earlier and is_same_requirement(entry, earlier):
        return True
    title = earlier.title if earlier else tick.repo.message(commit).partition("\n")[0]
    _report(tick, Problem(REQUIREMENTS_PATH, reused_id(entry, title)))
    return False


def _report(tick: Tick, *problems: Problem) -> None:
    known = set(tick.report.problems)
    tick.report.problems += [problem for problem in problems if problem not in known]
