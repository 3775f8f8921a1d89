"""The built-in actions: which job runs each, the function that does it, and how it can end."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from bot.graph.model import ActionNode, AgentNode, GateNode, HumanNode, Node

Side = Literal["tick", "work"]

# Not decisions: the system withdraws a question whose subject broke or changed while it waited.
WITHDRAWALS = ("fail", "changed")


@dataclass(frozen=True)
class Action:
    side: Side
    function: str  # `module:name` under bot/loop/<side>. Named, not imported, so that reading a graph stays quick
    outcomes: tuple[str, ...] = ("complete",)
    must_route: tuple[str, ...] = ()  # outcomes that need an edge, or the run would end half way

    def load(self) -> Any:
        return resolve_name(f"bot.loop.{self.side}.{self.function}")


ACTIONS = {
    "baseline": Action("work", "actions:baseline"),
    "intake": Action("work", "actions:intake", ("user", "mined")),
    "risk-gate": Action("work", "actions:risk_gate", ("low", "mid", "high")),
    "record": Action("work", "actions:record"),
    "ask": Action("tick", "actions.ask:ask", ("complete", "answered")),
    "plan-gate": Action("work", "actions:plan_gate", ("review", "skip")),
    "remember": Action("work", "actions:remember"),
    "audit": Action("work", "actions:audit"),
    "branch": Action("work", "actions:branch"),
    "prove": Action("work", "actions:prove", ("complete", "fail")),
    "prove-merge": Action("work", "actions:prove_merge", ("complete", "fail")),
    "open-pr": Action("tick", "actions.open_pr:open_pr", ("complete", "changed", "fail"), must_route=("changed",)),
    "push-fix": Action("tick", "actions.open_pr:push_fix", ("complete", "changed", "fail"), must_route=("changed",)),
    "merge": Action(
        "tick",
        "actions.merge:merge",
        ("complete", "moved", "changed", "reject", "fail"),
        must_route=("moved", "changed", "reject"),
    ),
    "complete": Action("tick", "actions.merge:complete"),
}


def side(node: Node) -> Side:
    """Which pass runs a node's steps."""
    if isinstance(node, ActionNode):
        return ACTIONS[node.uses].side
    return "tick" if isinstance(node, HumanNode | GateNode) else "work"


def outcomes_of(node: Node) -> tuple[str, ...]:
    """Every outcome that a node's steps can end with."""
    if isinstance(node, AgentNode):
        return tuple(dict.fromkeys((*node.outcomes, "fail")))
    if isinstance(node, HumanNode):
        return tuple(dict.fromkeys((*node.outcomes, *WITHDRAWALS)))
    if isinstance(node, ActionNode):
        return ACTIONS[node.uses].outcomes
    return ("complete", "fail") if node.type in ("command", "http") else ("complete",)


def opens_pull(node: Node) -> bool:
    return isinstance(node, ActionNode) and node.uses == "open-pr"
