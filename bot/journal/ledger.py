"""The ledger: a run as Markdown pages, from its journal alone. Reading goes README → index → node → attempt."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from bot.engine.events import Event
from bot.engine.names import safe_name
from bot.engine.state import Run, Step
from bot.graph.model import AgentNode, Graph, Node, SubworkflowNode
from bot.journal.markdown import bullets, inline, page, quoted, section, table
from bot.journal.mermaid import diagram
from bot.journal.records import attempt_page, handoff_page, request_page, spent, state
from bot.journal.timeline import timeline, when

# Making a file costs more than running a step, so only the first steps get pages of their own.
# Later ones share volumes. No page ever moves, so evidence that cites one stays good.
OWN_PAGES = 100
VOLUME = 200
MAX_DRAWN = 100  # nodes; Mermaid refuses much larger graphs
RECENT = 8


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
        **{f"{_folder(path)}/index.md": ledger.node_page(path) for path in ledger.paged},
    }
    return found | {"index.md": ledger.index(list(found))}


def node_page(run: Run, path: str) -> str | None:
    """A node's section, with its latest handoff. None if the run has no such node."""
    ledger = Ledger(run)
    if path not in ledger.nodes:
        return None
    delivered = [step for step in ledger.steps[path] if step.version]
    latest = max(delivered, key=lambda step: step.version, default=None)
    return ledger.node_page(path) + (f"\n{handoff_page(latest)}" if latest else "")


class Ledger:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.nodes = dict(_nodes(run.graph))
        self.steps: dict[str, list[Step]] = defaultdict(list)
        self.numbers: dict[Step, int] = {}  # among its node's attempts
        self.volumes: dict[Step, str] = {}
        for position, step in enumerate(run.steps.values(), -OWN_PAGES):
            self.steps[step.path].append(step)
            self.numbers[step] = len(self.steps[step.path])
            if position >= 0:
                self.volumes[step] = f"steps/{position // VOLUME + 1:03}.md"
        self.paged = dict.fromkeys(step.path for step in islice(run.steps.values(), OWN_PAGES))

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
            section("Nodes", table(("Node", "State", "Attempts"), map(self._node_row, self.nodes))),
            section("Rework", table(("Request", "From", "Status", "Problem"), requests)),
            section("Recent activity", bullets(recent)),
        )

    def index(self, names: list[str]) -> str:
        sections = (name for name in names if "/attempts/" not in name and "/handoff/" not in name)
        return page("Index", bullets(f"[{inline(name)}]({name})" for name in sections))

    def node_page(self, path: str) -> str:
        node, steps = self.nodes[path], self.steps[path]
        up = "../" * (_folder(path).count("/") + 1)
        attempts = (self._attempt_row(step, up) for step in steps)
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
            table(("Attempt", "State", "Handoff"), attempts),
        )

    def step_pages(self) -> dict[str, str]:
        parts = defaultdict(list)
        for step in self.run.steps.values():
            parts[self._attempt_name(step)].append(attempt_page(step, self.numbers[step]))
            if step.version:
                parts[self._handoff_name(step)].append(handoff_page(step))
        return {name: "\n".join(texts) for name, texts in parts.items()}

    def findings(self, kind: Literal["decisions", "pitfalls"]) -> str:
        found = [(step, each) for step in self.run.steps.values() if step.result for each in getattr(step.result, kind)]
        entries = (
            section(f"{kind[0].upper()}-{number:04} {inline(each.title)}", self._credit(step), quoted(each.body))
            for number, (step, each) in enumerate(found, 1)
        )
        return page(kind.title(), *entries, "" if found else "None recorded.")

    def todo(self) -> str:
        """Each list stands until the same node, in the same branch, gives its next result."""
        latest = {(step.frame, step.path): step.result for step in self.run.steps.values() if step.result}
        lists = [
            section(inline(path), bullets(inline(item, None) for item in result.todo))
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

    def _node_row(self, path: str) -> tuple[str, ...]:
        steps = self.steps[path]
        target = f"{_folder(path)}/index.md" if path in self.paged else steps and self.volumes[steps[0]]
        return f"[{inline(path)}]({target})" if target else inline(path), inline(self.state_of(path)), str(len(steps))

    def _attempt_row(self, step: Step, up: str) -> tuple[str, ...]:
        def link(label: str, name: str) -> str:
            return f"[{label}]({up + name if step in self.volumes else name.removeprefix(_folder(step.path) + '/')})"

        handoff = link(f"v{step.version}", self._handoff_name(step)) if step.version else ""
        return link(f"{self.numbers[step]:03}", self._attempt_name(step)), inline(state(step)), handoff

    def _credit(self, step: Step) -> str:
        return f"From [{inline(step.path)}, attempt {self.numbers[step]}](../{self._attempt_name(step)})."

    def _attempt_name(self, step: Step) -> str:
        return self.volumes.get(step) or f"{_folder(step.path)}/attempts/{self.numbers[step]:03}.md"

    def _handoff_name(self, step: Step) -> str:
        return self.volumes.get(step) or f"{_folder(step.path)}/handoff/v{step.version}.md"


def _nodes(graph: Graph, prefix: str = "") -> Iterator[tuple[str, Node]]:
    for node in graph.nodes:
        yield prefix + node.id, node
        if isinstance(node, SubworkflowNode):
            yield from _nodes(node.graph, f"{prefix}{node.id}/")


def _folder(path: str) -> str:
    return "/".join(f"nodes/{safe_name(id)}" for id in path.split("/"))
