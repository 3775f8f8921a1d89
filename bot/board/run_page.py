"""What the page of one run shows, and of one of its nodes."""

from dataclasses import asdict
from typing import Any

from bot.board.layout import drawing, links_of
from bot.board.markdown import tree
from bot.document.yaml_write import to_yaml
from bot.engine.briefing import handoff
from bot.engine.events import Decided, Noted, StepEnded
from bot.engine.state import Request, Run, Step
from bot.errors import AutodevError
from bot.graph.model import Graph, Node, SubworkflowNode
from bot.journal.journal import Journal
from bot.journal.ledger.pages import OUTPUT_LIMIT, Ledger, item_of, lists_in, spent, state, what_it_was_told
from bot.journal.ledger.timeline import sentences
from bot.loop.facts import facts_of
from bot.loop.project import Project
from bot.loop.run_state import requirement_input
from bot.loop.run_view import proofs_of, replaced_answers, view_of

MAX_EVENTS = 500
MAX_EARLIER_PROOFS = 10


def run_details(project: Project, journal: Journal, selected: str = "") -> dict[str, Any]:
    """The drawing is of the subworkflow that is selected or holds the selected node, or else of the whole graph."""
    run, ledger, facts = journal.run, Ledger(journal.run), facts_of(journal.run)
    view, proofs, told = view_of(project, run), proofs_of(run), sentences(run, journal.events)
    inside = selected if isinstance(ledger.nodes.get(selected), SubworkflowNode) else selected.rpartition("/")[0]
    graph = _graph_at(ledger, inside)
    taken = {(step.cause.path, step.path) for step in run.steps.values() if step.cause}
    taken |= {(step.frame.prefix + needed, step.path) for step in run.steps.values() for needed in step.node.needs}
    return {
        "id": run.id,
        "state": view.state,
        "commands": view.commands,
        "notices": [asdict(notice) for notice in view.notices],
        "questions": [asdict(question) | {"page": tree(question.page)} for question in view.questions],
        "url": facts.url,
        "branch": facts.branch,
        "commit": run.checkpoint and run.checkpoint.commit,
        "nodes": [_node(ledger, path, view.state == "stopped") for path in ledger.nodes],
        "inside": inside,
        "drawing": drawing(list(graph.by_id), links_of(graph), graph.entry),
        "taken": sorted(taken),
        "requirement": requirement_input(run) or None,
        "spec": _spec(run),
        "description": run.graph.description,
        "input": _text(run.input or None),
        "proofs": {
            "change": proofs.change and proofs.change.model_dump(),
            "merge": proofs.merge and proofs.merge.model_dump(),
            "pending": proofs.pending,
            "earlier": [proof.model_dump() for proof in proofs.earlier[:MAX_EARLIER_PROOFS]],
        },
        "timeline": [{"at": event.at, "text": text[:600]} for event, text in told[-MAX_EVENTS:]],
        "earlier": max(len(told) - MAX_EVENTS, 0),
        "notes": _notes(journal),
        "replaced": [asdict(answer) for answer in replaced_answers(project, run)],
    }


def node_details(run: Run, path: str, attempt: int = 0) -> dict[str, Any]:
    """Lists every attempt, and gives the whole of one: that with this number, or else the one that matters most."""
    ledger = Ledger(run)
    if path not in ledger.nodes:
        raise AutodevError(f'{run.id} has no node "{path}".')
    node, steps = ledger.nodes[path], ledger.steps[path]
    prefix = path.removesuffix(node.id)
    links = links_of(_graph_at(ledger, prefix.removesuffix("/")))
    involved = (each for each in run.requests if each.origin.path == path or any(path == h.node for h in each.trail))
    shown = ledger.attempt(path, attempt)
    settings = node.model_dump(mode="json", exclude_defaults=True, exclude={"id", "type", "title", "graph"})
    return _node(ledger, path) | {
        "settings": _text(settings),
        "before": list(dict.fromkeys(prefix + link.source for link in links if link.target == node.id)),
        "after": list(dict.fromkeys(prefix + link.target for link in links if link.source == node.id)),
        "inside": [inner for inner in ledger.nodes if inner.rpartition("/")[0] == path],
        "attempts": [{"state": state(step), "item": item_of(step)} for step in steps],
        "attempt": shown and _step(run, shown, ledger.numbers[shown]),
        "rework": [_request(request) for request in involved],
    }


def _graph_at(ledger: Ledger, path: str) -> Graph:
    node = ledger.nodes.get(path)
    return node.graph if isinstance(node, SubworkflowNode) else ledger.run.graph


def _spec(run: Run) -> dict[str, Any]:
    """The latest sections that a specifier wrote."""
    written = (step.result for step in reversed(run.steps.values()) if getattr(step.node, "role", "") == "specifier")
    output = next((result.output for result in written if result), None)
    return output if isinstance(output, dict) and "question" not in output else {}


def _detail(node: Node) -> str:
    """What tells a node from others of its type."""
    values = (getattr(node, name, "") for name in ("role", "command", "url", "uses", "mode"))
    return next(filter(None, values), "")[:80]


def _node(ledger: Ledger, path: str, stopped: bool = False) -> dict[str, Any]:
    node, steps, found = ledger.nodes[path], ledger.steps[path], ledger.state_of(path)
    return {
        "id": path,
        "type": node.type,
        "title": node.title,
        "detail": _detail(node),
        "state": "stopped" if stopped and found == "running" else found,
        "stalled": not ledger.run.ended and any(step in ledger.run.stalled for step in steps),
        "failed": len(ledger.failed_items(path)),
        "steps": len(steps),
    }


def _notes(journal: Journal) -> list[dict[str, Any]]:
    """What people have said: notes, and decisions."""
    notes = []
    for event in journal.events:
        said = {"at": event.at, "by": event.actor.partition(":")[2] or "the system"}
        if isinstance(event, Noted):
            notes.append(said | {"text": event.text, "unread": event in journal.run.notes})
        elif isinstance(event, Decided):
            notes.append(said | {"text": event.note, "outcome": event.outcome})
    return notes


def _step(run: Run, step: Step, number: int) -> dict[str, Any]:
    ended = step.ended if isinstance(step.ended, StepEnded) else StepEnded(step=step.id)
    result = step.result
    return {
        "number": number,
        "state": state(step),
        "item": item_of(step),
        "started": step.started_at,
        "ended": step.ended_at,
        "model": ended.model,
        "spent": spent(ended.usage) if ended.usage else "",
        "fallbacks": ended.fallbacks,
        "reason": "" if step.node.type == "human" else step.reason,
        "told": [[title, _text(value)] for title, value in what_it_was_told(run, step).items()],
        "version": step.version,
        "summary": handoff(step).summary if step.version else result and (result.summary or result.decline_reason),
        "output": _text(result and result.output),
        "lists": list(lists_in(result).items()) if result else [],
    }


def _request(request: Request) -> dict[str, Any]:
    trail = [vars(hop) for hop in request.trail]
    return {"id": request.id, "status": request.status, "trail": trail, **request.rework.model_dump()}


def _text(value: Any) -> str:
    text = "" if value in (None, {}) else value if isinstance(value, str) else to_yaml(value)
    return text if len(text) <= OUTPUT_LIMIT else f"{text[:OUTPUT_LIMIT]}\n… The rest is in events.jsonl."
