"""Turns a graph file into the editor's form, and the edited form back into the file's values.

Every field of the form is text, so the browser's own numbers and key order change nothing. A field whose text is as
it was keeps the value, and the place, that the file gave it.
"""

import copy
from contextlib import suppress
from typing import Any, get_args

from pydantic import BaseModel, Field

from bot.document.lists import split
from bot.document.model import KeyPath
from bot.document.parse import parse
from bot.document.shape import keys_of, listed, spelled
from bot.document.yaml_write import to_yaml
from bot.errors import Invalid, Problem
from bot.graph.actions import ACTIONS, outcomes_of
from bot.graph.format import METHODS, NODE_KEYS, GraphKeys, JoinKeys, Position
from bot.graph.model import Node

# Taken as they are typed. The value of any other key is written in YAML.
_LINES = ("id", "type", "name", "title", "role", "cwd", "url", "outcome", "model", "reasoningEffort", "$schema")
_PARAGRAPHS = ("description", "prompt", "scope", "command")
_PICKED = ("entry", "target", "join", "lane", "provider", "uses", "method", "mode")
_VERBATIM = {*_LINES, *_PARAGRAPHS, *_PICKED, "from", "to", "on"}
_BLOCKS = ("inputs", "schema", "body", "headers", "models", "definition", "providers", "budget", "items")
_LISTS = ("outcomes", "outputs", "writes", "consumeInput")  # `a, b` is a list of two
_ON_THE_NODE = ("id", "type", "title", "description", "role", "uses", "needs", "scope", "inputs", "outputs")
_DRAWN = ("nodes", "edges", "layout", "needs", "id", "type", "apiVersion", "$schema")  # these have no plain field


class NodeForm(BaseModel):
    fields: dict[str, str]
    needs: list[str] = []
    origin: int | None = None  # its index in the file that was opened
    spare: dict[str, str] = {}  # fields of the types that it had before. They are not saved


class Form(BaseModel):
    source: str = ""  # the text of the file that was opened, to which the edits are made
    is_json: bool = False
    fields: dict[str, str] = {}
    nodes: list[NodeForm] = []
    edges: list[dict[str, str]] = []
    layout: dict[str, Position] = Field(default_factory=dict)


def form_of(source: str, is_json: bool = False) -> Form:
    """Raises ValueError for a document whose shape the editor could not keep."""
    document = _document(source, is_json)
    nodes, edges = document.get("nodes") or [], document.get("edges") or []
    if not all(isinstance(items, list) and all(isinstance(item, dict) for item in items) for items in (nodes, edges)):
        raise ValueError("Its nodes and edges are not lists of mappings.")
    return Form(
        source=source,
        is_json=is_json,
        fields=_texts(document, "nodes", "edges", "layout"),
        nodes=[_node_form(node, index) for index, node in enumerate(nodes)],
        edges=[_texts(edge) for edge in edges],
        layout=document.get("layout") or {},
    )


def document_of(form: Form) -> dict[str, Any]:
    """Returns the opened file's values with the form's edits. Raises Invalid for a field that is not YAML."""
    old = _document(form.source, form.is_json) or {"apiVersion": 2}
    document = dict(old)
    for key, value in _changes(_texts(old, "nodes", "edges", "layout"), form.fields, ()).items():
        document = _with_key(document, key, value)
    old_nodes, old_edges = old.get("nodes") or [], old.get("edges") or []
    by_origin: dict[int | None, Any] = dict(enumerate(old_nodes))
    nodes = [_node(node, by_origin.get(node.origin, {}), ("nodes", index)) for index, node in enumerate(form.nodes)]
    as_written = {repr(_texts(edge)): edge for edge in old_edges}
    edges = [as_written.get(repr(edge), edge) for edge in form.edges]
    places = {id: {"x": _whole(place.x), "y": _whole(place.y)} for id, place in form.layout.items()}
    layout = {id: places[id] for id in old.get("layout") or {} if id in places} | places
    if nodes != old_nodes or "nodes" not in old:
        document = _with_key(document, "nodes", nodes)
    for key, value in (("edges", edges), ("layout", layout)):
        if value != (old.get(key) or type(value)()):
            document = _with_key(document, key, value or None)
    return document


def with_entry(document: dict[str, Any], entry: str) -> dict[str, Any]:
    return _with_key(document, "entry", entry)


def node_outcomes(node: NodeForm) -> tuple[str, ...]:
    """How a node can end, going only by the fields that decide it, since the others may not be filled in yet."""
    kind, uses = node.fields.get("type"), node.fields.get("uses", "")
    models = {get_args(model.model_fields["type"].annotation)[0]: model for model in get_args(get_args(Node)[0])}
    if kind not in models or (kind == "action" and uses not in ACTIONS):
        return ("complete",)
    keys: dict[str, Any] = {"type": kind, "uses": uses}
    with suppress(Invalid):
        typed = _value("outcomes", node.fields.get("outcomes") or node.fields.get("outcome", ""), ())
        if typed and isinstance(typed, list):
            keys["outcomes"] = tuple(str(spelled(outcome)) for outcome in typed)
    return outcomes_of(models[kind].model_construct(**keys))


def inspector(lanes: list[str]) -> dict[str, Any]:
    """The fields of the graph, and of each type of node."""
    modes = get_args(JoinKeys.model_fields["mode"].annotation)
    choices = {"uses": list(ACTIONS), "method": METHODS, "mode": modes, "lane": lanes, "provider": lanes}

    def fields(shape: type[BaseModel]) -> list[dict[str, Any]]:
        return [
            {
                "key": key,
                "kind": _kind(key),
                "help": field.description,
                "required": field.is_required(),
                "default": _default(field.default) if not (field.is_required() or field.default_factory) else "",
                "choices": choices.get(key),
            }
            for key, field in keys_of(shape).items()
            if key not in _DRAWN
        ]

    return {"graph": fields(GraphKeys), "types": {kind: fields(shape) for kind, shape in NODE_KEYS.items()}}


def _kind(key: str) -> str:
    kinds = {"line": _LINES, "paragraph": _PARAGRAPHS, "pick": _PICKED, "block": _BLOCKS}
    return next((kind for kind, keys in kinds.items() if key in keys), "value")


def _default(value: Any) -> str:
    return to_yaml(list(value) if isinstance(value, tuple) else value).strip() if value or value is False else ""


def _document(source: str, is_json: bool) -> dict[str, Any]:
    document = parse(source.encode(errors="replace"), "graph.json" if is_json else "graph.yaml").value
    if not isinstance(document, dict | None):
        raise ValueError("It is not a mapping.")
    return document or {}


def _with_key(document: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    """Sets a key of the graph, or removes it for None. A new key goes where the format lists it."""
    if value is None:
        return {name: each for name, each in document.items() if name != key}
    order, pairs = list(keys_of(GraphKeys)), list(document.items())
    if key not in document and key in order:
        later = order[order.index(key) :]
        pairs.insert(next((at for at, (name, _) in enumerate(pairs) if name in later), len(pairs)), (key, value))
    return dict(pairs) | {key: value}


def _config(node: dict[str, Any]) -> dict[str, Any] | None:
    """The node's `config`, if its keys can be shown as the node's own: they must not disagree with those."""
    config = node.get("config")
    if isinstance(config, dict) and all(node.get(key, value) == value for key, value in config.items()):
        return config
    return None


def _node_form(node: dict[str, Any], origin: int | None) -> NodeForm:
    if (config := _config(node)) is not None:
        node = {key: value for key, value in node.items() if key != "config"} | config
    needs = [spelled(each) for each in listed(node.get("needs") or [])]
    return NodeForm(fields={"id": "", "type": "agent"} | _texts(node, "needs"), needs=needs, origin=origin)


def _node(form: NodeForm, old: dict[str, Any], path: KeyPath) -> dict[str, Any]:
    opened = _node_form(old, form.origin)
    changes = _changes(opened.fields if old else {}, form.fields, path)
    if form.needs != opened.needs:
        changes["needs"] = form.needs or None
    node = copy.deepcopy(old)
    if "type" in changes:  # the form has no field for an empty key, and the new type may not know it
        changes = {key: None for key, value in (node | (_config(node) or {})).items() if value is None} | changes
    config = _config(node)
    for key, value in changes.items():
        usual = node if config is None or key in _ON_THE_NODE else config
        for holder in [each for each in (node, config or {}) if key in each] or [usual]:
            holder[key] = value
            if value is None:
                del holder[key]
    if config == {} and old["config"]:
        del node["config"]
    return node


def _texts(keys: dict[str, Any], *left_out: str) -> dict[str, str]:
    return {key: _text(key, value) for key, value in keys.items() if key not in left_out and value is not None}


def _text(key: str, value: Any) -> str:
    if key not in _VERBATIM:
        text = to_yaml(value)
        return text.rstrip("\n") if text.count("\n") == 1 else text  # a block's last line break is part of its value
    if not isinstance(spelled(value), str):
        raise ValueError(f"Its `{key}` is not text.")
    return str(spelled(value))


def _changes(opened: dict[str, str], fields: dict[str, str], path: KeyPath) -> dict[str, Any]:
    """The value of each field that was edited, and None for each that was cleared."""
    edited = {key: _value(key, text, path) for key, text in fields.items() if text != opened.get(key)}
    return dict.fromkeys(opened.keys() - fields.keys()) | edited


def _value(key: str, text: str, path: KeyPath) -> Any:
    if key in _VERBATIM:
        return text
    try:
        value = parse(text.encode(errors="replace"), "field.yaml").value
    except Invalid as invalid:
        cause = invalid.problems[0]
        raise Invalid([Problem(f"`{key}`", cause.message, cause.fix, path=(*path, key))]) from None
    if key in _LISTS and isinstance(value, str):
        return split(value)
    return value


def _whole(number: float) -> float:
    return int(number) if number.is_integer() else number
