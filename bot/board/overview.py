"""What the first page shows: a card for each run, the queue, and the loop's own figures."""

from collections.abc import Mapping
from typing import Any

from bot.backlog.entry import Entry, queue, ready_seeds
from bot.engine.state import Run
from bot.errors import AutodevError
from bot.journal.summary import Summary
from bot.loop.default_branch import DefaultBranch
from bot.loop.loop_state import read_control
from bot.loop.metrics import metrics
from bot.loop.project import Project
from bot.loop.run_commands import questions
from bot.loop.run_state import is_ask, is_planning

MAX_LISTED = 200  # entries of the queue, and seeds


def card(summary: Summary, run: Run | None) -> dict[str, Any]:
    names = ("id", "title", "status", "graph", "node", "code", "paused", "archived", "seq", "updated_at", "tokens")
    stage = {"done": "done", "cancelled": "done", "blocked": "blocked"}.get(summary.status)
    found = {name: getattr(summary, name) for name in names}
    found |= {"reason": summary.reason[:400], "usd": summary.usage.get("usd", 0), "stage": stage or "blocked"}
    found["merged"] = bool(summary.facts.get("landed"))
    return found | _progress(run) if run else found


def waits_on_a_person(run: Run) -> bool:
    waiting = (step for step in run.open.values() if step.status == "waiting")
    return any(step.node.type == "human" or is_ask(step) for step in waiting)


def loop_values(project: Project, tip: DefaultBranch | None, runs: Mapping[str, Summary]) -> dict[str, Any]:
    """The feed's values that belong to no one run. A broken file costs only its own part."""
    problems: list[str] = []
    loop: dict[str, Any] = {"name": project.root.name, "github": project.address and project.address.url}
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


def _progress(run: Run) -> dict[str, Any]:
    asks = waits_on_a_person(run)
    if asks or questions(run):
        stage = "review"
    elif is_planning(run):
        stage = "planning"
    else:
        stage = "building"
    return {"stage": stage, "asks": asks, "doing": run.current and run.current.node.title}


def _backlog(tip: DefaultBranch, runs: Mapping[str, Summary]) -> dict[str, Any]:
    """In the order of admission, and then the entries that wait for others."""
    entries = tip.requirements.entries
    done = {id for id, run in runs.items() if run.status == "done"} | {e.id for e in entries if e.status == "done"}
    free = queue(entries, done.__contains__)
    held = [entry for entry in entries if entry.pending and not done.issuperset(entry.needs)]
    queued = [entry for entry in (*free, *held) if entry.id not in runs]
    claimed = {run.facts.get("seed") for run in runs.values()}
    seeds = [seed for seed in ready_seeds(tip.seeds.entries) if seed.id not in claimed]

    def shown(entry: Entry) -> dict[str, Any]:
        needs = [name for name in entry.needs if name not in done]
        return {"id": entry.id, "title": entry.title, "source": entry.source, "needs": needs}

    listed = {"queue": list(map(shown, queued[:MAX_LISTED])), "seeds": list(map(shown, seeds[:MAX_LISTED]))}
    return listed | {"queued": len(queued), "ready": len(seeds)}
