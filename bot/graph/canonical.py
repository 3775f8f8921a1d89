"""The one spelling of a graph file. It is made from the file's own keys, so it holds under any config."""

from collections.abc import Iterable
from typing import Any

import yaml
from pydantic import BaseModel

from bot.document.yaml_text import plain_value
from bot.graph.format import NODE_KEYS, EdgeKeys, GraphKeys, NodeKeys

_ON_THE_NODE = ("id", "type", "title", "description", "role", "uses", "needs", "scope", "inputs", "outputs")


def to_yaml(document: dict[str, Any]) -> str:
    """Takes an invalid graph too, and keeps its faults for validation to find."""
    return spell(_graph(document))


def spell(value: Any) -> str:
    """Any value, as YAML that our reader gives back unchanged."""
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def flat(node: dict[str, Any]) -> dict[str, Any]:
    """A node's keys together with those of its `config`. Where the two disagree, both stay."""
    config = node.get("config")
    if not isinstance(config, dict) or any(node.get(key, value) != value for key, value in config.items()):
        return node
    return {key: value for key, value in node.items() if key != "config"} | config


def keys_of(shape: type[BaseModel]) -> dict[str, Any]:
    """Pydantic's fields, by the names that a file gives them."""
    return {field.alias or name: field for name, field in shape.model_fields.items()}


def _graph(document: dict[str, Any]) -> dict[str, Any]:
    graph = _tidy(document, GraphKeys)
    if _are_mappings(nodes := graph.get("nodes")):
        graph["nodes"] = [_node(node) for node in graph["nodes"]]
        if isinstance(layout := graph.get("layout"), dict):
            ids = {str(node.get("id")).lower() for node in nodes or ()}
            graph["layout"] = {name: place for name, place in layout.items() if name.lower() in ids}
    if _are_mappings(graph.get("edges")):
        graph["edges"] = [_tidy(edge, EdgeKeys) for edge in graph["edges"]]
    return _first(["$schema", "apiVersion"], {"apiVersion": 2} | graph)


def _node(given: dict[str, Any]) -> dict[str, Any]:
    node = flat(given)
    if node.get("config") is not None:
        return given
    kind = node.get("type") or "agent"
    config: dict[str, Any] = _tidy(node, NODE_KEYS.get(str(kind), NodeKeys)) | {"type": kind}
    config.pop("config", None)
    if isinstance(config.get("definition"), dict):
        config["definition"] = _graph(config["definition"])
    own = {key: config.pop(key) for key in _ON_THE_NODE if key in config}
    return own | {"config": config} if config else own


def _tidy(given: dict[str, Any], shape: type[BaseModel]) -> dict[str, Any]:
    """In the format's order, without the keys that only repeat a default."""
    known = keys_of(shape)

    def says_nothing(key: str, value: Any) -> bool:
        default = known[key].default
        return value is None or repr(value) == repr(list(default) if isinstance(default, tuple) else default)

    return _first(
        known, {key: value for key, value in given.items() if not (key in known and says_nothing(key, value))}
    )


def _first(order: Iterable[str], keys: dict[str, Any]) -> dict[str, Any]:
    return {key: keys[key] for key in order if key in keys} | keys


def _are_mappings(items: Any) -> bool:
    return isinstance(items, list) and all(isinstance(item, dict) for item in items)


class _Dumper(yaml.SafeDumper):
    """Python's emitter, since libyaml's writes emoji as escapes."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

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
