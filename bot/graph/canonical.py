"""The one spelling of a graph that the editor saves."""

from collections.abc import Mapping
from typing import Any

import yaml
from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from bot.document.yaml_text import plain_value
from bot.graph.model import AgentNode, Graph, Node, SubworkflowNode

Layout = Mapping[str, Mapping[str, float]]

_ON_THE_NODE = ("id", "type", "title", "role", "uses", "needs", "scope", "inputs", "outputs")


def source(graph: Graph, layout: Layout | None = None) -> dict[str, Any]:
    """The graph in the keys of a file, with defaults left out."""
    head = _keys(graph, "nodes", "edges")
    budget = {"maxNodeRuns": head.pop("maxSteps", None), "reworkPerEdge": head.pop("reworkPerEdge", None)}
    parts = {
        "budget": {key: value for key, value in budget.items() if value is not None},
        "nodes": [_node(node) for node in graph.nodes],
        "edges": [{"from": edge.source, "to": edge.target} | _keys(edge, "source", "target") for edge in graph.edges],
        "layout": {name: dict(place) for name, place in (layout or {}).items() if name in graph.by_id},
    }
    return {"apiVersion": 2} | head | {key: part for key, part in parts.items() if part}


def to_yaml(graph: Graph, layout: Layout | None = None) -> str:
    return yaml.dump(source(graph, layout), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def _node(node: Node) -> dict[str, Any]:
    config = _keys(node, "graph", "routes")
    if "timeout" in config:
        config["timeoutMs"] = round(config.pop("timeout") * 1000)
    if "contract" in config:
        config["schema"] = config.pop("contract")
    if isinstance(node, AgentNode) and node.routes:
        routes = [_keys(route) for route in node.routes]
        config |= routes[0] if len(routes) == 1 else {"models": routes}
    if isinstance(node, SubworkflowNode):
        config["definition"] = source(node.graph)
    own = {key: config.pop(key) for key in _ON_THE_NODE if key in config}
    return own | {"config": config} if config else own


def _keys(model: BaseModel, *left_out: str) -> dict[str, Any]:
    fields = model.model_dump(mode="json", exclude_defaults=True, exclude=set(left_out))
    return {to_camel(name): value for name, value in fields.items()}


class _Dumper(yaml.SafeDumper):
    """Python's emitter, since libyaml's writes emoji as escapes."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        if any(mark in text for mark in "\x85\u2028\u2029"):  # YAML takes these for line breaks unless escaped
            style = '"'
        else:
            style = "|" if "\n" in text else "" if plain_value(text) == text else "'"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style or None)

    def represent_number(self, number: float) -> yaml.ScalarNode:
        """Spelled as the reader wants it, under whichever tag lets it stand unquoted."""
        return self.represent_scalar(self.resolve(yaml.ScalarNode, repr(number), (True, False)), repr(number))

    def represent_items(self, items: list[Any]) -> yaml.SequenceNode:
        short = all(isinstance(item, str) and len(item) < 24 for item in items)
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=short)

    def represent_keys(self, keys: dict[str, Any]) -> yaml.MappingNode:
        node = self.represent_mapping("tag:yaml.org,2002:map", keys, set(keys) - {"on"} in ({"from", "to"}, {"x", "y"}))
        for key, _ in node.value:
            if key.value == "on":  # our reader needs no quotes around it
                key.tag = "tag:yaml.org,2002:bool"
        return node


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(float, _Dumper.represent_number)
_Dumper.add_representer(list, _Dumper.represent_items)
_Dumper.add_representer(dict, _Dumper.represent_keys)
