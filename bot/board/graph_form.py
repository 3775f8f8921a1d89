"""A graph as the editor holds it. Every field is text, so the browser's own numbers and key order change nothing."""

from typing import Any, get_args

from pydantic import BaseModel, Field

from bot.document.parse import parse
from bot.document.shape import listed, spelled
from bot.errors import AutodevError, Invalid, Problem
from bot.graph.actions import ACTIONS
from bot.graph.canonical import flat, keys_of, spell
from bot.graph.format import METHODS, NODE_KEYS, GraphKeys, JoinKeys, Position

# Taken as they are typed. The value of any other key is written in YAML.
_LINES = ("id", "type", "name", "title", "role", "cwd", "url", "outcome", "model", "reasoningEffort", "$schema")
_PARAGRAPHS = ("description", "prompt", "scope", "command")
_PICKED = ("entry", "target", "join", "lane", "provider", "uses", "method", "mode")
_VERBATIM = {*_LINES, *_PARAGRAPHS, *_PICKED, "from", "to", "on"}
_BLOCKS = ("inputs", "schema", "body", "headers", "models", "definition", "providers", "budget", "items")
_DRAWN = ("nodes", "edges", "layout", "needs", "id", "type", "apiVersion", "$schema")  # these have no plain field


class NodeForm(BaseModel):
    fields: dict[str, str]
    needs: list[str] = []


class Form(BaseModel):
    fields: dict[str, str] = {}
    nodes: list[NodeForm] = []
    edges: list[dict[str, str]] = []
    layout: dict[str, Position] = Field(default_factory=dict)


class BadField(AutodevError):
    def __init__(self, node: str | None, key: str, problem: Problem) -> None:
        self.node = node
        where = f'node "{node}": ' if node else ""
        super().__init__(f"{where}`{key}` is not YAML. {problem.message} {problem.fix}".strip())


def form_of(document: Any) -> Form:
    """Raises ValueError for a document whose shape the editor could not keep."""
    if not isinstance(document, dict):
        raise ValueError("It is not a mapping.")
    nodes, edges = document.get("nodes") or [], document.get("edges") or []
    if not all(isinstance(items, list) and all(isinstance(item, dict) for item in items) for items in (nodes, edges)):
        raise ValueError("Its nodes and edges are not lists of mappings.")
    return Form(
        fields=_texts(document, "nodes", "edges", "layout"),
        nodes=[_node_form(flat(node)) for node in nodes],
        edges=[_texts(edge) for edge in edges],
        layout=document.get("layout") or {},
    )


def document_of(form: Form) -> dict[str, Any]:
    layout = {id: {"x": _whole(place.x), "y": _whole(place.y)} for id, place in form.layout.items()}
    nodes = [_values(node.fields, node.fields.get("id")) | {"needs": node.needs} for node in form.nodes]
    return _values(form.fields) | {"nodes": nodes, "edges": [_values(edge) for edge in form.edges], "layout": layout}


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
    return spell(list(value) if isinstance(value, tuple) else value).strip() if value or value is False else ""


def _node_form(node: dict[str, Any]) -> NodeForm:
    needs = listed(node.get("needs") or [])
    return NodeForm(fields={"id": "", "type": "agent"} | _texts(node, "needs"), needs=[spelled(each) for each in needs])


def _texts(keys: dict[str, Any], *left_out: str) -> dict[str, str]:
    return {key: _text(key, value) for key, value in keys.items() if key not in left_out and value is not None}


def _text(key: str, value: Any) -> str:
    if key not in _VERBATIM:
        text = spell(value)
        return text.rstrip("\n") if text.count("\n") == 1 else text  # a block's last line break is part of its value
    if not isinstance(spelled(value), str):
        raise ValueError(f"Its `{key}` is not text.")
    return str(spelled(value))


def _values(fields: dict[str, str], node: str | None = None) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, text in fields.items():
        try:
            values[key] = text if key in _VERBATIM else parse(text.encode(errors="replace"), "field.yaml").value
        except Invalid as invalid:
            raise BadField(node, key, invalid.problems[0]) from None
    return values


def _whole(number: float) -> float:
    return int(number) if number.is_integer() else number
