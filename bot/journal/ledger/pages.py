"""The ledger: a run as Markdown pages, from its journal alone. Reading goes README → index → node → attempt."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Literal

from bot.engine.briefing import briefing, handoff
from bot.engine.events import Decided, Event, StepEnded
from bot.engine.names import safe_name
from bot.engine.result import Result, Usage
from bot.engine.state import Request, Run, Step
from bot.engine.steps import FOLDED
from bot.errors import AutodevError
from bot.graph.model import AgentNode, Graph, Node, SubworkflowNode
from bot.journal.ledger.mermaid import diagram
from bot.journal.ledger.timeline import timeline, verdict, when
from bot.journal.markdown import inline, page, quoted, table
from bot.text import bullets, plural, section

MAX_DRAWN = 100  # nodes; Mermaid refuses much larger graphs
RECENT = 8
OUTPUT_LIMIT = 100_000  # characters; the journal has the rest


def pages(run: Run, events: list[Event]) -> dict[str, str]:
    """Every page, by its path in the run's folder."""
    ledger, activity = Ledger(run), timeline(run, events)
    found = {
        "README.md": ledger.readme(activity[-RECENT:]),
        "progress.md": page("Progress", "Times are UTC.", bullets(activity)),
        "decisions/index.md": ledger.findings("decisions"),
        "pitfalls/index.md": ledger.findings("pitfalls"),
        "todo.md": ledger.todo(),
        **{f"requests/{request.id}.md": request_page(request) for request in run.requests},
        **ledger.step_pages(),
        **{f"{folder}/index.md": ledger.node_page(path) for path, folder in ledger.folders.items()},
    }
    return found | {"index.md": ledger.index(list(found))}


def node_page(run: Run, path: str, attempt: int = 0) -> str | None:
    """A node's section, and one attempt in full: what it gave and what it was told. None if there is no such node."""
    ledger = Ledger(run)
    if path not in ledger.nodes:
        return None
    if not (step := ledger.attempt(path, attempt)):
        return ledger.node_page(path)
    delivered = [
        each for each in ledger.steps[path][: ledger.numbers[step]] if each.version and each.frame is step.frame
    ]
    told = (
        section(f"## {title}", quoted(value) if isinstance(value, str) else _json(value))
        for title, value in what_it_was_told(run, step).items()
    )
    parts = [ledger.node_page(path), attempt_page(step, ledger.numbers[step]), *map(handoff_page, delivered[-1:])]
    return "\n".join([*parts, page("What it was told", *told)])


def what_it_was_told(run: Run, step: Step) -> dict[str, Any]:
    """Why a step ran and all that it was given, by heading."""
    told, cause = briefing(run, step), step.cause
    parts: dict[str, Any] = {}
    if cause and cause.result:
        result, by = cause.result, cause.ended.actor.partition(":")[2] if isinstance(cause.ended, Decided) else ""
        ending = f"{cause.path} ended with {result.outcome}" + (f", as {by} decided." if by else ".")
        parts["Why it ran"] = "\n\n".join(filter(None, [ending, result.summary, *result.open_issues]))
        parts[f"Output of {cause.path}"] = None if by or isinstance(cause.node, FOLDED) else result.output
    parts |= {
        "Why the attempt before failed": step.failure,
        "Rework that it was asked for": told.request and told.request.rework.model_dump(mode="json"),
        "Answer to its rework request": told.resolution and told.resolution.answer,
        "Notes from a maintainer": "\n\n".join(note.text for note in step.notes),
        "Prompt": getattr(step.node, "prompt", ""),
        "Input": {name: value for name, value in told.inputs.items() if value is not None},
    }
    for each in told.handoffs:
        given = {"summary": each.summary, "output": each.output, "openIssues": list(each.open_issues)}
        parts[f"Handoff v{each.version} of {each.node}"] = {name: value for name, value in given.items() if value}
    return {title: value for title, value in parts.items() if value}


def item_of(step: Step) -> str:
    """Names the item of the nearest fan-out that a step is in, such as `#1 b.py`. Empty if it is in none."""
    frame = step.frame
    while frame.index is None and frame.owner:
        frame = frame.owner.frame
    if frame.index is None:
        return ""
    text = frame.item if isinstance(frame.item, str) else json.dumps(frame.item, ensure_ascii=False)
    return f"#{frame.index} {' '.join(text[:80].split())}"


class Ledger:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.nodes = dict(_nodes(run.graph))
        self.steps: dict[str, list[Step]] = defaultdict(list)
        self.numbers: dict[Step, int] = {}  # among its node's attempts
        for step in run.steps.values():
            self.steps[step.path].append(step)
            self.numbers[step] = len(self.steps[step.path])
        self.folders = {path: "nodes/" + "/nodes/".join(map(safe_name, path.split("/"))) for path in self.nodes}

    def readme(self, recent: list[str]) -> str:
        run = self.run
        facts = [
            f"Run: {inline(run.id)}",
            f"Graph: {inline(run.graph.name)}",
            f"Status: **{run.status}**" + (f" at {inline(run.current.path)}" if run.current else ""),
            f"Started: {when(run.started_at)} UTC",
            spent(run.usage) and f"Spent: {inline(spent(run.usage))}",
        ]
        requests = (
            (f"[{each.id}](requests/{each.id}.md)", inline(each.origin.path), each.status, inline(each.rework.problem))
            for each in run.requests
        )
        return page(
            inline(run.title),
            inline(run.graph.description, None),
            bullets(facts),
            quoted(run.reason),
            "[Index](index.md) · [Progress](progress.md) · [Decisions](decisions/index.md) · "
            "[Pitfalls](pitfalls/index.md) · [To do](todo.md)",
            quoted(diagram(run.graph, run), "mermaid") if len(run.graph.nodes) <= MAX_DRAWN else "",
            section("## Nodes", table(("Node", "State", "Attempts"), map(self._node_row, self.nodes))),
            section("## Rework", table(("Request", "From", "Status", "Problem"), requests)),
            section("## Recent activity", bullets(recent)),
        )

    def overview(self, recent: list[str]) -> str:
        """The first page for a terminal: no links, no diagram, and only the nodes that were reached."""
        rows = ((inline(path), *self._node_row(path)[1:]) for path in self.nodes if self.steps[path])
        requests = (
            f"{each.id} from {inline(each.origin.path)}, {each.status}: {inline(each.rework.problem)}"
            for each in self.run.requests
        )
        return page(
            "Ledger",
            f"{inline(self.run.title)}: graph {inline(self.run.graph.name)}, started {when(self.run.started_at)} UTC.",
            table(("Node", "State", "Attempts"), rows),
            section("Rework", bullets(requests)),
            section("Recent activity", bullets(recent)),
        )

    def index(self, names: list[str]) -> str:
        sections = (name for name in names if not name.startswith("nodes/") or name.endswith("/index.md"))
        return page("Index", bullets(f"[`{name}`]({name})" for name in sections))

    def node_page(self, path: str) -> str:
        node, steps = self.nodes[path], self.steps[path]
        agent = node if isinstance(node, AgentNode) else None
        facts = {
            "Title": node.title,
            "Type": node.type,
            "State": self.state_of(path),
            "Needs": ", ".join(node.needs),
            "Scope": agent and agent.scope,
            "Outputs": agent and ", ".join(agent.outputs),
        }
        return page(
            inline(path),
            bullets(f"{name}: {inline(value, None)}" for name, value in facts.items() if value),
            table(("Attempt", "State", "Handoff"), map(self._attempt_row, steps)),
        )

    def step_pages(self) -> dict[str, str]:
        found = {}
        for step, number in self.numbers.items():
            folder = self.folders[step.path]
            found[f"{folder}/{_attempt_name(number)}"] = attempt_page(step, number)
            if step.version:
                found[f"{folder}/{_handoff_name(step)}"] = handoff_page(step)
        return found

    def findings(self, kind: Literal["decisions", "pitfalls"]) -> str:
        found = [(step, each) for step in self.run.steps.values() if step.result for each in getattr(step.result, kind)]
        entries = (
            section(f"## {kind[0].upper()}-{number:04} {inline(each.title)}", self._credit(step), quoted(each.body))
            for number, (step, each) in enumerate(found, 1)
        )
        return page(kind.title(), *entries, "" if found else "None recorded.")

    def todo(self) -> str:
        """Each list stands until the same node, in the same branch, gives its next result."""
        latest = {(step.frame, step.path): step.result for step in self.run.steps.values() if step.result}
        lists = [
            section(f"## {inline(path)}", bullets(inline(item, None) for item in result.todo))
            for (_, path), result in latest.items()
            if result.todo
        ]
        return page("To do", *lists or ["Nothing recorded."])

    def state_of(self, path: str) -> str:
        """That of an open or failed step before a finished one. Holding a request does not change it."""
        steps = [step for step in self.steps[path] if not step.request or step.status != "finished"]
        pressing = [step for step in steps if step.id in self.run.open or step in self.run.stalled]
        counted = pressing or [step for step in steps if step.status != "cancelled"] or steps
        return state(counted[-1]) if counted else "pending"

    def failed_items(self, path: str) -> list[Step]:
        """For each item of a fan-out, this node's last step, if it failed."""
        last = {step.frame: step for step in self.steps[path] if step.frame.width > 1 and not step.request}
        return [step for step in last.values() if state(step) in ("fail", "failed")]

    def attempt(self, path: str, number: int = 0) -> Step | None:
        """The attempt with this number. Without one, that of the first item that failed, or else the latest."""
        steps = self.steps[path]
        if not 0 <= number <= len(steps):
            raise AutodevError(f'"{path}" has had {plural(len(steps), "attempt")}, so there is no attempt {number}.')
        return steps[number - 1] if number else next(iter(self.failed_items(path) or steps[-1:]), None)

    def _node_row(self, path: str) -> tuple[str, ...]:
        link = f"[{inline(path)}]({self.folders[path]}/index.md)"
        failed = len(self.failed_items(path))
        return link, inline(self.state_of(path)) + (f", {failed} failed" if failed else ""), str(len(self.steps[path]))

    def _attempt_row(self, step: Step) -> tuple[str, ...]:
        number = self.numbers[step]
        handoff = f"[v{step.version}]({_handoff_name(step)})" if step.version else ""
        return (
            f"[{number:03}]({_attempt_name(number)})",
            inline(" ".join([state(step), item_of(step)]).strip()),
            handoff,
        )

    def _credit(self, step: Step) -> str:
        number = self.numbers[step]
        return f"From [{inline(step.path)}, attempt {number}](../{self.folders[step.path]}/{_attempt_name(number)})."


def _nodes(graph: Graph, prefix: str = "") -> Iterator[tuple[str, Node]]:
    for node in graph.nodes:
        yield prefix + node.id, node
        if isinstance(node, SubworkflowNode):
            yield from _nodes(node.graph, f"{prefix}{node.id}/")


def _attempt_name(number: int) -> str:
    return f"attempts/{number:03}.md"


def _handoff_name(step: Step) -> str:
    return f"handoff/v{step.version}.md"


def state(step: Step) -> str:
    """How a step stands, in a word or two."""
    if step.status != "finished" or not step.result:
        return step.status
    return verdict(step.result) + (" (self-handled)" if step.self_handled and step.version else "")


def spent(usage: Usage) -> str:
    return f"{usage.tokens:,} tokens, ${usage.usd:,.2f}, {usage.tool_calls:,} tool calls" if usage.tokens else ""


def attempt_page(step: Step, number: int) -> str:
    """A delivered result is on its handoff's page, and any other is here."""
    undelivered = step.result if step.result and not step.version else None
    return page(
        f"{inline(step.path)}, attempt {number}",
        bullets(_facts(step)),
        section("## Reason", quoted(step.reason)),
        section(
            "## Summary", quoted(undelivered.summary) if undelivered and undelivered.summary != step.reason else ""
        ),
        section("## Output", _json(undelivered.output) if undelivered else ""),
    )


def lists_in(result: Result) -> dict[str, tuple[str, ...]]:
    return {
        "Warnings": result.warnings,
        "Not checked": result.not_checked,
        "Artifacts": result.artifacts,
        "Open issues": result.open_issues,
    }


def handoff_page(step: Step) -> str:
    delivered = handoff(step)
    return page(
        f"{inline(step.path)}, handoff v{step.version}",
        f"An addendum that answers {delivered.addendum_to}." if delivered.addendum_to else "",
        quoted(delivered.summary),
        *(_listed(title, items) for title, items in (lists_in(step.result) if step.result else {}).items()),
        "" if isinstance(step.node, FOLDED) else section("## Output", _json(delivered.output)),
    )


def request_page(request: Request) -> str:
    rework = request.rework
    hops = (
        f"{number}\\. **{inline(hop.node)}** {'was refused' if hop.verb == 'refused' else hop.verb}"
        + (f" → {inline(hop.target)}" if hop.target else "")
        + f"\n\n{quoted(hop.text)}"
        for number, hop in enumerate(request.trail, 1)
    )
    return page(
        f"{request.id}, from {inline(request.origin.path)}",
        f"Status: **{request.status}**" + (f" by {inline(request.provided_by)}" if request.provided_by else ""),
        _listed("Evidence", rework.evidence),
        section("## Acceptance", quoted(rework.acceptance)),
        section("## Trail", *hops),
    )


def _facts(step: Step) -> list[str]:
    ended = step.ended if isinstance(step.ended, StepEnded) else StepEnded(step=step.id)
    facts = {
        "State": state(step),
        "Handoff": step.version and f"v{step.version}",
        "Item": item_of(step),
        "After": step.cause and step.cause.path,
        "Holds": step.request and step.request.id,
        "Follows": step.resolution and step.resolution.id,
        "Previous attempt": step.failure,
        "Interrupted": step.interrupted and "yes, and run again",
        "Model": ended.model,
        "Gave up on": "; ".join(ended.fallbacks),
        "Asked again": ended.asked_again,
        "Spent": ended.usage and spent(ended.usage),
    }
    times = " to ".join(when(at) for at in (step.started_at, step.ended_at) if at is not None)
    return [*(f"{name}: {inline(str(value))}" for name, value in facts.items() if value), times and f"UTC: {times}"]


def _listed(title: str, texts: tuple[str, ...]) -> str:
    return section(f"## {title}", bullets(inline(text, None) for text in texts)) if texts else ""


def _json(value: object) -> str:
    if value is None:
        return ""
    text = json.dumps(value, ensure_ascii=False, indent=1)
    cut = "\n\nThe rest is in events.jsonl." if len(text) > OUTPUT_LIMIT else ""
    return quoted(text[:OUTPUT_LIMIT], "json") + cut
