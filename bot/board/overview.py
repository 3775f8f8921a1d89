"""What the first page shows: a card for each run, the queue, and the loop's own figures."""

from collections.abc import Mapping
from typing import Any

from bot.backlog.entry import Entry, queue, ready_seeds
from bot.engine.state import QUESTION, Run
from bot.errors import AutodevError
from bot.journal.summary import Summary
from bot.loop.default_branch import DefaultBranch
from bot.loop.loop_state import read_control
from bot.loop.metrics import metrics
from bot.loop.project import Project
from bot.loop.run_commands import questions
from bot.loop.run_state import is_planning
from bot.loop.run_view import asks_a_person, state_of

MAX_LISTED = 200  # entries of the queue, and seeds


def card(project: Project, summary: Summary, run: Run | None) -> dict[str, Any]:
    """`run` is given if it is under way. The others are told by their summary alone."""
    names = ("id", "title", "graph", "node", "archived", "seq", "updated_at", "tokens")
    found = {name: getattr(summary, name) for name in names} | {"usd": summary.usage.get("usd", 0)}
    found["merged"] = summary.status == "done" and bool(summary.fact("landed"))
    state = state_of(project, run) if run else summary.state
    asks = run is not None and state != "paused" and any(map(asks_a_person, run.open.values()))
    asks = asks or summary.code == QUESTION
    about = summary.reason
    if run and run.current and (asks or state in ("running", "stopped")):
        about = run.current.node.title or run.current.path
    return found | {"state": state, "asks": asks, "about": about[:400], "stage": _stage(state, asks, run)}


def loop_values(project: Project, tip: DefaultBranch | None, runs: Mapping[str, Summary]) -> dict[str, Any]:
    """The feed's values that belong to no one run. A broken file costs only its own part."""
    problems: list[str] = []
    loop: dict[str, Any] = {"name": project.root.name, "github": project.links.home}
    backlog: dict[str, Any] = {"queue": [], "queued": 0, "seeds": [], "ready": 0}
    try:
        control = read_control(project.store)
        today = control.spent_today(project.clock())
        loop |= {"on": control.on, "usd": today.usd, "tokens": today.tokens}
        if tip:
            backlog = _backlog(tip, runs)
            problems += map(str, (*tip.requirements.problems, *tip.seeds.problems))
            loop["budget"] = tip.config.budgets.day.usd
    except AutodevError as error:
        problems.append(str(error))
    return {"loop": loop, "backlog": backlog, "problems": problems[:20], "metrics": metrics(runs.values()).rows()}


def _stage(state: str, asks: bool, run: Run | None) -> str:
    if state in ("done", "cancelled"):
        return "done"
    if state != "stopped" and (asks or (run and questions(run))):
        return "review"
    if run is None or state == "stopped":
        return "blocked"
    return "planning" if is_planning(run) else "building"


def _backlog(tip: DefaultBranch, runs: Mapping[str, Summary]) -> dict[str, Any]:
    """In the order of admission, and then the entries that wait for others."""
    entries = tip.requirements.entries
    done = {id for id, run in runs.items() if run.status == "done"} | {e.id for e in entries if e.status == "done"}
    free = queue(entries, done.__contains__)
    held = [entry for entry in entries if entry.pending and not done.issuperset(entry.needs)]
    queued = [entry for entry in (*free, *held) if entry.id not in runs]
    claimed = {run.fact("seed") for run in runs.values()}
    seeds = [seed for seed in ready_seeds(tip.seeds.entries) if seed.id not in claimed]

    def shown(entry: Entry) -> dict[str, Any]:
        needs = [name for name in entry.needs if name not in done]
        return {"id": entry.id, "title": entry.title, "source": entry.source, "needs": needs}

    listed = {"queue": list(map(shown, queued[:MAX_LISTED])), "seeds": list(map(shown, seeds[:MAX_LISTED]))}
    return listed | {"queued": len(queued), "ready": len(seeds)}
