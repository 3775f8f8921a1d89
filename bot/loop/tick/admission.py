"""Turns the head of the queue into runs, as far as the switch, the cap and the budget allow."""

from dataclasses import replace

from bot.backlog.entry import REQUIREMENTS_PATH
from bot.config.model import CONFIG_PATH
from bot.engine.budget import exceeded
from bot.engine.events import Event, Settled, Started
from bot.engine.names import safe_name
from bot.errors import AutodevError, Problem
from bot.graph.model import Graph
from bot.journal.journal import Journal
from bot.loop.facts import TRAILER, facts_of, recorded, work_branch
from bot.loop.tick.applicants import Applicant, applicants
from bot.loop.tick.context import Tick
from bot.loop.tick.following import checkpoint_at
from bot.loop.tick.issues import take_issue
from bot.loop.tip import DEFAULT_GRAPH


def admit(now: Tick) -> None:
    _report(now, *now.tip.requirements.problems, *now.tip.seeds.problems)
    for applicant in applicants(now):
        if reason := closed(now):
            if reason not in now.report.notices:
                now.report.notices.append(reason)
            return
        if graph := _graph_for(now, applicant):
            history = _history(now, applicant.id)
            (_start_issue if applicant.issue else start_run)(now, applicant, graph, *history)


def closed(now: Tick) -> str | None:
    """Why nothing more may start."""
    config = now.tip.config
    if not now.control.on:
        return "The loop is off, so nothing new starts. Turn it on with `autodev loop on`."
    if spent := exceeded(config.budgets.day, now.control.spent_today(now.now)):
        return f"Today's budget is used up ({spent}; budgets.day). More starts after midnight UTC."
    if len([run for run in now.unfinished if facts_of(run).origin]) + len(now.report.damaged) >= config.max_open_prs:
        return f"More is queued. It starts when fewer than {config.max_open_prs} runs are unfinished (max_open_prs)."
    return None


def start_run(now: Tick, applicant: Applicant, graph: Graph, *then: Event) -> Journal:
    now.control.active.setdefault(applicant.id, {})
    now.keep_control()
    started = Started(run=applicant.id, title=applicant.title, graph=graph, input=applicant.input, at=now.now)
    first = [recorded(**applicant.facts), *then]
    journal = now.store.start(started, *(event.model_copy(update={"at": now.now}) for event in first))
    now.journals[applicant.id] = journal
    now.report.touched.add(applicant.id)
    return journal


def _start_issue(now: Tick, applicant: Applicant, graph: Graph, *then: Event) -> Journal:
    assert applicant.issue
    control, number = now.control, applicant.issue.number
    requirement, facts = take_issue(now, applicant.issue)
    control.issues[number].spent = control.issues[number].vouched
    control.active[applicant.id] = {number: control.told.pop(number)} if number in control.told else {}
    given = {"requirement": {"id": applicant.id, **requirement}}
    return start_run(now, replace(applicant, title=requirement["title"], input=given, facts=facts), graph, *then)


def _graph_for(now: Tick, applicant: Applicant) -> Graph | None:
    try:
        graph = now.tip.graph(applicant.graph or DEFAULT_GRAPH)
    except AutodevError as error:
        _report(now, Problem(applicant.file, f'"{applicant.id}" cannot start. {error}'))
        return None
    if lacking := _lacking(now, graph):
        _report(now, lacking)
        return None
    return graph


def _lacking(now: Tick, graph: Graph) -> Problem | None:
    if not any(getattr(node, "uses", "") == "prove" for node in graph.nodes):
        return None
    if not now.project.repo:
        return Problem(REQUIREMENTS_PATH, "This folder is not a git repository.", "Run `git init`, and commit.")
    if not now.tip.config.test:
        fix = "Add `test:` with the command that runs the tests, and commit it."
        return Problem(CONFIG_PATH, f"No test command is committed on {now.tip.branch}.", fix)
    return None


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
