"""What the page of one run shows, and of one of its nodes."""

from typing import Any

from bot.board.layout import drawing, links_of
from bot.board.markdown import tree
from bot.document.yaml_write import to_yaml
from bot.engine.briefing import briefing, handoff
from bot.engine.events import Decided, Noted, StepEnded
from bot.engine.result import Checkpoint
from bot.engine.state import Request, Run, Step
from bot.errors import AutodevError
from bot.forge.reviews import outcome_of
from bot.forge.snapshot import Pull
from bot.graph.model import Node
from bot.journal.journal import Journal
from bot.journal.ledger.pages import OUTPUT_LIMIT, Ledger, spent, state
from bot.journal.ledger.timeline import sentences
from bot.loop import run_commands
from bot.loop.gate import Candidate, current_reviews
from bot.loop.project import Project
from bot.loop.run_state import all_proofs, facts_of, requirement_input
from bot.loop.tick.actions.review import unspent
from bot.proof.model import Proof

MAX_STEPS = 50  # of one node
MAX_EVENTS = 500
MAX_DIFF_CHARS = 500_000


def run_details(project: Project, journal: Journal) -> dict[str, Any]:
    run, ledger, facts = journal.run, Ledger(journal.run), facts_of(journal.run)
    proofs = [proof.model_dump(mode="json", exclude_defaults=True) for proof in reversed(all_proofs(run))]
    taken = {(step.cause.path, step.path) for step in run.steps.values() if step.cause}
    taken |= {(needed, step.path) for step in run.steps.values() for needed in step.node.needs}
    told = sentences(run, journal.events)
    return {
        "id": run.id,
        "seq": run.seq,
        "reason": run.reason,
        "report": facts.report,
        "url": facts.url,
        "branch": facts.branch,
        "commit": run.checkpoint and run.checkpoint.commit,
        "unattended": not run.ended and (not run.lease or project.is_alive(run.lease.holder) is False),
        "nodes": [_node(ledger, node.id) for node in run.graph.nodes],
        "drawing": drawing(list(run.graph.by_id), links_of(run.graph), run.graph.entry),
        "taken": sorted(taken),
        "questions": [_question(project, run, step, number) for step, number in run_commands.questions(run)],
        "requirement": requirement_input(run) or None,
        "spec": _spec(run),
        "description": run.graph.description,
        "input": _text(run.input or None),
        "proof": Proof.model_validate(proofs[-1]).model_dump() if proofs else None,
        "timeline": [{"at": event.at, "type": event.type, "text": text[:600]} for event, text in told[-MAX_EVENTS:]],
        "earlier": max(len(told) - MAX_EVENTS, 0),
        "notes": _notes(journal),
    }


def node_details(run: Run, path: str) -> dict[str, Any]:
    ledger = Ledger(run)
    if path not in ledger.nodes:
        raise AutodevError(f'{run.id} has no node "{path}".')
    node, steps = ledger.nodes[path], ledger.steps[path]
    outer = path.rpartition("/")[0]
    prefix, graph = (f"{outer}/", getattr(ledger.nodes[outer], "graph", run.graph)) if outer else ("", run.graph)
    links = links_of(graph)
    involved = (each for each in run.requests if each.origin.path == path or any(path == h.node for h in each.trail))
    return _node(ledger, path) | {
        "settings": _text(
            node.model_dump(mode="json", exclude_defaults=True, exclude={"id", "type", "title", "graph"})
        ),
        "before": list(dict.fromkeys(prefix + link.source for link in links if link.target == node.id)),
        "after": list(dict.fromkeys(prefix + link.target for link in links if link.source == node.id)),
        "inside": [inner for inner in ledger.nodes if inner.rpartition("/")[0] == path],
        "attempts": [_step(run, step, number) for number, step in list(enumerate(steps, 1))[-MAX_STEPS:]],
        "rework": [_request(request) for request in involved],
    }


def diff(project: Project, point: Checkpoint | None) -> dict[str, Any]:
    if not (project.repo and point and point.has_changes):
        return {"text": "", "cut": False}
    if project.address:
        project.remote.fetch(point.commit, point.base)
    text = project.repo.diff(point.base, point.commit)
    return {"text": text[:MAX_DIFF_CHARS], "cut": len(text) > MAX_DIFF_CHARS}


def _spec(run: Run) -> dict[str, Any]:
    """The latest sections that a specifier wrote."""
    written = (step.result for step in reversed(run.steps.values()) if getattr(step.node, "role", "") == "specifier")
    output = next((result.output for result in written if result), None)
    return output if isinstance(output, dict) and "question" not in output else {}


def _detail(node: Node) -> str:
    """What tells a node from others of its type."""
    values = (getattr(node, name, "") for name in ("role", "command", "url", "uses", "mode"))
    return next(filter(None, values), "")[:80]


def _node(ledger: Ledger, path: str) -> dict[str, Any]:
    node, steps = ledger.nodes[path], ledger.steps[path]
    pressing = (step for step in steps if step in ledger.run.stalled)
    return {
        "id": path,
        "type": node.type,
        "title": node.title,
        "detail": _detail(node),
        "state": ledger.state_of(path),
        "stalled": any(pressing) and not ledger.run.ended,
        "steps": len(steps),
    }


def _question(project: Project, run: Run, step: Step, number: int) -> dict[str, Any]:
    found: dict[str, Any] = {"step": step.id, "title": step.node.title or step.path, "reason": step.reason}
    found |= {"outcomes": run_commands.outcomes(step), "approved": step.node.type != "human"}
    if project.address:
        return found | {"url": f"{project.address.url}/pull/{number}/files"}
    forge = project.local_forge
    return found | {"body": tree(forge.description(number)[1]), "answer": _answer(run, forge.pull(number))}


def _answer(run: Run, pull: Pull) -> str | None:
    """One that was given and has yet to take effect."""
    given = unspent(run, current_reviews(Candidate(pull, pull.branch, pull.target, frozenset({pull.head}))))
    return outcome_of(given[-1]) if given else None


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
    told, result = briefing(run, step), step.result
    given = {name: value for name, value in told.inputs.items() if value is not None}
    return {
        "number": number,
        "state": state(step),
        "item": step.frame.index,
        "started": step.started_at,
        "ended": step.ended_at,
        "model": ended.model,
        "spent": spent(ended.usage) if ended.usage else "",
        "fallbacks": ended.fallbacks,
        "reason": step.reason,
        "failure": step.failure,
        "input": _text(given),
        "received": [{"node": each.node, "version": each.version, "summary": each.summary} for each in told.handoffs],
        "version": step.version,
        "summary": handoff(step).summary if step.version else result and (result.summary or result.decline_reason),
        "output": _text(result and result.output),
        "artifacts": result.artifacts if result else (),
        "issues": result.open_issues if result else (),
    }


def _request(request: Request) -> dict[str, Any]:
    trail = [vars(hop) for hop in request.trail]
    return {"id": request.id, "status": request.status, "trail": trail, **request.rework.model_dump()}


def _text(value: Any) -> str:
    text = "" if value in (None, {}) else value if isinstance(value, str) else to_yaml(value)
    return text if len(text) <= OUTPUT_LIMIT else f"{text[:OUTPUT_LIMIT]}\n… The rest is in events.jsonl."
