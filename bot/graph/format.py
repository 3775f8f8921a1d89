"""The keys of a graph file. A node's keys may stand on the node or under its `config`."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue
from pydantic.alias_generators import to_camel

from bot.document.lists import each, folder, folders, split
from bot.document.shape import Count, Filled, Shape, Text, Texts, must
from bot.graph.references import is_reference

MAX_NODES = 20_000  # subworkflows' included
MAX_EDGES = 60_000
MAX_NESTING = 8

METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


def _is_url(url: str) -> bool:
    return is_reference(url) or bool(re.fullmatch(r"https?://[^\s/?#]+\S*", url, re.IGNORECASE))


def _is_items(items: JsonValue) -> bool:
    return isinstance(items, list) or (isinstance(items, str) and items.startswith("$"))


Id = Annotated[
    Text, must(re.compile(r"\w[\w-]{0,99}").fullmatch, "is malformed.", "Use up to 100 letters, digits, `_` and `-`.")
]
Folder = Annotated[Filled, AfterValidator(folder)]
Folders = Annotated[Texts, each(folders)]
Names = Annotated[Texts, each(split)]
InputKeys = Annotated[Texts, each(lambda text: [key.removeprefix("$input.") for key in split(text)])]
Outcomes = Annotated[Names, must(len, "is empty.", "List at least one outcome, or leave the key out.")]
Url = Annotated[Text, must(_is_url, "is not a URL.", "Start it with https:// or http://, or give a $reference.")]
Method = Annotated[
    str,
    BeforeValidator(lambda given: given.upper() if isinstance(given, str) else given),
    must(METHODS.__contains__, "is not an HTTP method.", f"Choose from {', '.join(METHODS)}."),
]
Items = Annotated[JsonValue, must(_is_items, "is not a list.", "Give a list, or a reference such as `$input.items`.")]


class Keys(Shape):
    model_config = ConfigDict(alias_generator=to_camel)


class ModelKeys(Keys):
    lane: Filled | None = Field(None, description="A lane of the config, or one of the graph's providers.")
    model: Filled | None = Field(None, description="The model's name. `host-default` keeps the lane's own.")
    reasoning_effort: Filled | None = Field(None, description="Overrides the lane's reasoning effort.")
    max_tokens: Count | None = Field(None, description="Overrides the lane's limit on one answer.")


class ProviderKeys(ModelKeys):
    id: Filled = Field(description="The name that nodes give as `lane` or `provider`.")
    adapter: Filled | None = Field(None, description="Picks the config's lane of this name when `id` names none.")


class RouteKeys(ModelKeys):
    provider: Filled | None = Field(None, description="Like `lane`, and wins over it.")


class NodeKeys(Keys):
    id: Id = Field(description="The node's name, unique in its graph.")
    type: str = Field("agent", description="What kind of work the node does.")
    title: Text = Field("", description="The name that people see.")
    description: Text = Field("", description="Another word for `title`.")
    inputs: dict[str, JsonValue] = Field({}, description="Values for the step. Each may be a $reference.")
    needs: Names = Field((), description="The nodes that must all have ended first.")
    attempts: Count = Field(1, description="How often a step is tried when it cannot give a result.")
    max_failures: Count = Field(3, description="This many `fail` or `needs_revision` in a row block the run.")


class TimedKeys(NodeKeys):
    timeout_ms: Annotated[int, Field(ge=1, le=7 * 86_400_000)] | None = Field(
        None, description="The time limit of one step, in milliseconds."
    )


class AgentKeys(RouteKeys, TimedKeys):
    role: Text = Field("", description="Picks the system prompt and, through the config's `roles`, the lane.")
    prompt: Text = Field("", description="The task.")
    scope: Text = Field("", description="What the node owns: the measure of a fair rework request.")
    outputs: Texts = Field((), description="What the node delivers, for readers of the ledger.")
    outcomes: Outcomes | None = Field(None, description="The outcomes that the agent chooses from.")
    outcome: Filled | None = Field(None, description="The one outcome that the agent gives.")
    models: tuple[RouteKeys, ...] = Field((), description="Models to try in order when a provider fails.")
    contract: dict[str, JsonValue] | None = Field(None, alias="schema", description="A JSON Schema for the output.")
    writes: Folders | None = Field(None, description="The folders that the agent may change. `[]` is read-only.")
    cwd: Folder = Field(".", description="The folder that the agent starts in.")


class CommandKeys(TimedKeys):
    command: Filled = Field(description="The shell line. Inputs arrive as INPUT_<NAME> and AUTODEV_INPUT.")
    cwd: Folder = Field(".", description="The folder that the command runs in.")


class HttpKeys(TimedKeys):
    url: Url = Field(description="The address, or a $reference to one.")
    method: Method = Field("GET", description="The HTTP method.")
    headers: dict[str, Text] = Field({}, description="Request headers. Each value may be a $reference.")
    body: JsonValue = Field(None, description="Text, or a value to send as JSON. It may hold $references.")


class HumanKeys(NodeKeys):
    outcomes: Outcomes = Field(("approve", "reject"), description="The decisions that a person chooses from.")


class FanoutKeys(NodeKeys):
    items: Items = Field(description="A list, or a $reference to one. Each item gets a branch.")
    target: Filled = Field(description="The first node of each branch.")
    join: Filled = Field(description="The join node that collects the branches.")


class JoinKeys(NodeKeys):
    mode: Literal["all", "any", "quorum"] = Field("all", description="Which branches the join waits for.")
    count: Count | None = Field(None, description="How many branches make a quorum. The default is a majority.")


class GateKeys(NodeKeys):
    new_cycle: bool = Field(False, description="Passing the gate again starts a new cycle.")
    consume_input: InputKeys = Field((), description="Keys of the run's input that only the first cycle sees.")


class SubworkflowKeys(NodeKeys):
    definition: dict[str, Any] = Field(description="The graph to run, written inline.")


class ActionKeys(NodeKeys):
    uses: Filled = Field(description="The built-in step to run.")


NODE_KEYS: dict[str, type[NodeKeys]] = {
    "agent": AgentKeys,
    "command": CommandKeys,
    "http": HttpKeys,
    "human": HumanKeys,
    "fanout": FanoutKeys,
    "join": JoinKeys,
    "gate": GateKeys,
    "subworkflow": SubworkflowKeys,
    "action": ActionKeys,
}


class EdgeKeys(Keys):
    source: Filled = Field(alias="from", description="The node that ends.")
    target: Filled = Field(alias="to", description="The node that starts.")
    on: Filled = Field("complete", description="The outcome that takes this edge.")


class BudgetKeys(Keys):
    max_node_runs: Count | None = Field(None, description="The most steps in one run, rework included.")
    rework_per_edge: Count = Field(2, description="The most rework requests from one node to one upstream.")


class Position(Keys):
    x: float
    y: float


class GraphKeys(Keys):
    """Nodes, edges and providers are checked one by one, so that a bad one hides no other's problems."""

    json_schema: str = Field("", alias="$schema", description="For editors.")
    api_version: Literal[2, "2"] = Field(2, description="The version of the format.")
    name: Filled | None = Field(None, description="The graph's name. The default is the file's.")
    description: Text = Field("", description="What the graph is for.")
    entry: Filled | None = Field(None, description="The first node. Without it, every node that needs nothing starts.")
    concurrency: Count = Field(2, description="The most steps that run at once.")
    budget: BudgetKeys = Field(default_factory=BudgetKeys, description="Limits on steps and rework.")
    providers: list[Any] = Field([], description="Names for a lane of the config with a model.")
    nodes: list[Any] = Field(min_length=1, description="The graph's units of work.")
    edges: list[Any] = Field([], description="Which node starts when another ends with an outcome.")
    layout: dict[str, Position] = Field({}, description="Where the editor draws each node. A run ignores it.")
