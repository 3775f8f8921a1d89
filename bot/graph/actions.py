"""What a graph may know of the system's built-in steps: where each runs and how it can end."""

from dataclasses import dataclass
from typing import Literal

from bot.graph.model import ActionNode, AgentNode, GateNode, HumanNode, Node

Side = Literal["tick", "work"]

# Not decisions: the system withdraws a question whose subject broke or changed while it waited.
WITHDRAWALS = ("fail", "changed")


@dataclass(frozen=True)
class Action:
    side: Side
    outcomes: tuple[str, ...] = ("complete",)
    must_route: tuple[str, ...] = ()  # outcomes that need an edge, or the run would end half way


ACTIONS = {
    "baseline": Action("work"),
    "intake": Action("work", ("user", "mined")),
    "risk-gate": Action("work", ("low", "mid", "high")),
    "record": Action("work"),
    "ask": Action("tick", ("complete", "answered")),
    "plan-gate": Action("work", ("review", "skip")),
    "remember": Action("work"),
    "audit": Action("work"),
    "branch": Action("work"),
    "prove": Action("work", ("complete", "fail")),
    "prove-merge": Action("work", ("complete", "fail")),
    "open-pr": Action("tick", ("complete", "changed", "fail"), must_route=("changed",)),
    "merge": Action("tick", ("complete", "moved", "changed", "reject", "fail"), ("moved", "changed", "reject")),
    "complete": Action("tick"),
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
