"""The model that both graph formats compile to. A run's first event stores it, so it is part of the journal format."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Route(Frozen):
    """A way to a model. Empty fields are taken from the config's lane."""

    lane: str | None = None
    model: str | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None


class BaseNode(Frozen):
    id: str
    title: str = ""
    inputs: dict[str, JsonValue] = {}
    needs: tuple[str, ...] = ()
    attempts: int = 1
    max_failures: int = 3

    @property
    def may_write(self) -> bool:
        """Whether it is an agent that may change files."""
        return isinstance(self, AgentNode) and self.writes != ()


class AgentNode(BaseNode):
    type: Literal["agent"]
    role: str = ""
    prompt: str = ""
    scope: str = ""
    outputs: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ("complete",)
    routes: tuple[Route, ...] = ()  # tried in order; none means the role's lane
    contract: dict[str, JsonValue] | None = None  # the file's `schema`: a JSON Schema for the output
    writes: tuple[str, ...] | None = None  # None is the whole workspace, () is read-only
    cwd: str = "."
    timeout: float = 1800


class CommandNode(BaseNode):
    type: Literal["command"]
    command: str
    cwd: str = "."
    timeout: float = 120


class HttpNode(BaseNode):
    type: Literal["http"]
    url: str
    method: str = "GET"
    headers: dict[str, str] = {}
    body: JsonValue = None
    timeout: float = 30


class HumanNode(BaseNode):
    type: Literal["human"]
    outcomes: tuple[str, ...] = ("approve", "reject")


class FanoutNode(BaseNode):
    type: Literal["fanout"]
    items: JsonValue
    target: str
    join: str


class JoinNode(BaseNode):
    type: Literal["join"]
    mode: Literal["all", "any", "quorum"] = "all"
    count: int | None = None


class GateNode(BaseNode):
    type: Literal["gate"]
    new_cycle: bool = False
    consume_input: tuple[str, ...] = ()


class SubworkflowNode(BaseNode):
    type: Literal["subworkflow"]
    graph: "Graph"


class ActionNode(BaseNode):
    type: Literal["action"]
    uses: str


Node = Annotated[
    AgentNode | CommandNode | HttpNode | HumanNode | FanoutNode | JoinNode | GateNode | SubworkflowNode | ActionNode,
    Field(discriminator="type"),
]


class Edge(Frozen):
    source: str
    target: str
    on: str = "complete"


class Graph(Frozen):
    name: str
    description: str = ""
    entry: str | None = None  # without one, every node that needs nothing starts
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...] = ()
    concurrency: int = 2
    max_steps: int | None = None  # the file's `budget.maxNodeRuns`; None lets the engine size it to the graph
    rework_per_edge: int = 2

    @cached_property
    def by_id(self) -> dict[str, Node]:
        return {node.id: node for node in self.nodes}

    @cached_property
    def action_nodes(self) -> list[Node]:
        """Kept apart, so that a question about them at every step does not go through a large graph."""
        return [node for node in self.nodes if node.type == "action"]

    @cached_property
    def targets(self) -> dict[tuple[str, str], list[str]]:
        """The nodes that start when a node (first) ends with an outcome (second)."""
        found: dict[tuple[str, str], list[str]] = {}
        for edge in self.edges:
            found.setdefault((edge.source, edge.on), []).append(edge.target)
        return found
