"""From the keys of a file to the graph model."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from bot.document.report import Spot
from bot.document.shape import spelled
from bot.errors import Invalid
from bot.graph.format import (
    MAX_EDGES,
    MAX_NESTING,
    MAX_NODES,
    NODE_KEYS,
    AgentKeys,
    EdgeKeys,
    GraphKeys,
    NodeKeys,
    SubworkflowKeys,
)
from bot.graph.link_checks import Draft, check_links
from bot.graph.model import Edge, Graph, Node
from bot.graph.providers import Providers
from bot.graph.value_checks import check_values

Denial = Callable[[Node], str | None]

_NODE: TypeAdapter[Node] = TypeAdapter(Node)
_GRANT_KEYS = ("grants", "permissions")
_ENDING_KEYS = ("outcome", "outcomes", "mode", "count")
_FILE_ONLY = {"description", "outcome", "models", "lane", "provider", "model", "reasoning_effort", "max_tokens"}
_TELLING_KEYS = {"uses": "action", "command": "command", "url": "http", "definition": "subworkflow", "items": "fanout"}


class Compiler:
    def __init__(self, lanes: Collection[str] | None, denial: Denial | None) -> None:
        self.lanes, self.denial = lanes, denial
        self.nodes = self.edges = 0
        self.outer: list[int] = []  # the concurrency of each graph that is being compiled, outermost first

    def graph(self, given: Any, spot: Spot, name: str, inherited: Providers | None = None) -> Graph | None:
        keys = spot.salvage(GraphKeys, _without_grants(given, spot))
        if not keys:
            return None
        self._count(keys, spot)
        providers = Providers(self.lanes, inherited)
        providers.declare(keys.providers, spot)
        draft = Draft(spot, keys.entry)
        inherits = self.outer and "concurrency" not in keys.model_fields_set
        self.outer.append(self.outer[-1] if inherits else keys.concurrency)
        for index, node in enumerate(keys.nodes):
            self._add_node(draft, node, index, providers)
        concurrency = self.outer.pop()
        for index, edge in enumerate(keys.edges):
            _add_edge(draft, edge, index)
        if (given.get("edges") and not keys.edges) or (given.get("entry") and not keys.entry):
            draft.excuse(*draft.spots)
        check_links(draft)
        check_values(draft, nested=bool(self.outer))
        return Graph(
            name=keys.name or name,
            description=keys.description,
            entry=keys.entry,
            nodes=tuple(draft.nodes.values()),
            edges=tuple(edge for edge, _ in draft.edges),
            concurrency=concurrency,
            max_steps=keys.budget.max_node_runs,
            rework_per_edge=keys.budget.rework_per_edge,
        )

    def _count(self, keys: GraphKeys, spot: Spot) -> None:
        self.nodes += len(keys.nodes)
        self.edges += len(keys.edges)
        for key, count, most in (("nodes", self.nodes, MAX_NODES), ("edges", self.edges, MAX_EDGES)):
            if count > most:
                spot.at(key).error(f"the graph has more than {most:,} {key}.", "Split it, or use a fanout.")
                raise Invalid(spot.report.found[-1:])

    def _add_node(self, draft: Draft, given: Any, index: int, providers: Providers) -> None:
        flat, spot = _flattened(given, draft.spot, index)
        name = spelled(flat.get("id"))
        keys = _node_keys(flat, spot) if isinstance(given, dict) else spot.validate(NodeKeys, given)
        node = self._node(keys, spot, providers) if keys else None
        if not node or (flat.get("needs") and not node.needs):
            draft.excuse(name, flat.get("target"), flat.get("join"))
        if not isinstance(name, str):
            return
        if name in draft.spots:
            spot.at("id").error("another node has the same id.", "Rename one of them.")
            return
        draft.spots[name] = spot
        if keys and any(spot.report.nearest(key, _ENDING_KEYS) for key in flat.keys() - keys.model_fields_set):
            draft.doubtful.add(name)
        if node:
            draft.nodes[name] = node
            if self.denial and (denied := self.denial(node)):
                spot.at("command" if node.type == "command" else "url").warn(denied, "")

    def _node(self, keys: NodeKeys, spot: Spot, providers: Providers) -> Node | None:
        fields = {name: getattr(keys, name) for name in keys.model_fields_set - _FILE_ONLY}
        fields |= {"type": keys.type, "title": keys.title or keys.description, "needs": _once(keys.needs)}
        if milliseconds := fields.pop("timeout_ms", None):
            fields["timeout"] = milliseconds / 1000
        if isinstance(keys, AgentKeys):
            fields |= {"routes": providers.routes(keys, spot), "outcomes": _agent_outcomes(keys, spot)}
        if isinstance(keys, SubworkflowKeys):
            fields["graph"] = self._nested(fields.pop("definition"), spot.at("definition"), keys.id, providers)
            if not fields["graph"]:
                return None
        return _NODE.validate_python(fields)

    def _nested(self, given: Any, spot: Spot, name: str, providers: Providers) -> Graph | None:
        if len(self.outer) > MAX_NESTING:
            spot.error(f"subworkflows nest more than {MAX_NESTING} deep.", "Move the inner nodes up a level.")
            return None
        return self.graph(given, spot, name, providers)


def _without_grants(given: Any, spot: Spot) -> Any:
    if not isinstance(given, dict):
        return given
    for key in given.keys() & _GRANT_KEYS:
        spot.at(key).error("a graph cannot grant anything.", "Move this to `grants` in .github/autodev.yml.")
    return {key: value for key, value in given.items() if key not in _GRANT_KEYS and not key.startswith("x-")}


def _flattened(given: Any, graph: Spot, index: int) -> tuple[dict[str, Any], Spot]:
    """A node's own keys together with those of its `config`."""
    own = dict(given) if isinstance(given, dict) else {}
    name = spelled(own.get("id"))
    spot = graph.at("nodes", index, subject=f'node "{name}"' if isinstance(name, str) else f"node {index + 1}")
    config = own.pop("config", None)
    if not isinstance(config, dict):
        if config is not None:
            spot.at("config").error("`config` must be a mapping of keys to values.", "Indent its keys under it.")
        return own, spot
    for key in sorted(own.keys() & config.keys()):
        if own[key] != config[key]:
            spot.at("config", key).error(f"`{key}` is given on the node and in its `config`.", "Keep one of them.")
    return config | own, replace(spot, in_config=config.keys() - own.keys())


def _node_keys(flat: dict[str, Any], spot: Spot) -> NodeKeys | None:
    kind = flat.get("type")
    if kind is None and (telling := next((key for key in _TELLING_KEYS if key in flat), None)):
        spot.at(telling).error(f"an agent takes no `{telling}`.", f"Add `type: {_TELLING_KEYS[telling]}`.")
    elif kind is None or str(kind) in NODE_KEYS:
        return spot.salvage(NODE_KEYS[kind or "agent"], flat)
    else:
        spot.at("type").unknown("node type", str(kind), NODE_KEYS)
    return None


def _agent_outcomes(keys: AgentKeys, spot: Spot) -> tuple[str, ...]:
    if keys.outcome and keys.outcomes and keys.outcome not in keys.outcomes:
        spot.at("outcome").unknown("listed outcome", keys.outcome, keys.outcomes)
    return _once(keys.outcomes or (keys.outcome or "complete",))


def _add_edge(draft: Draft, given: Any, index: int) -> None:
    spot = draft.spot.at("edges", index, subject=f"edge {index + 1}")
    if keys := spot.validate(EdgeKeys, given):
        edge = Edge(source=keys.source, target=keys.target, on=keys.on)
        draft.edges.append((edge, spot.at(subject=f"edge {edge.source} → {edge.target}")))
    elif isinstance(given, dict):
        draft.excuse(*given.values())


def _once(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
