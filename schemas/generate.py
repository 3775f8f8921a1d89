"""Writes the JSON Schemas in this folder from the models. Run it after changing a file format."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from bot.backlog.entry import Entry
from bot.config.model import Config
from bot.graph.actions import ACTIONS
from bot.graph.format import NODE_KEYS, EdgeKeys, GraphKeys, ProviderKeys

Schema = dict[str, Any]


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schemas() -> dict[str, str]:
    """The text of each file."""
    found = {"config": _config(), "backlog": _backlog(), "graph": _graph()}
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.json": json.dumps(head | {"title": f"autodev {name}"} | schema, indent=2) + "\n"
        for name, schema in found.items()
    }


def _config() -> Schema:
    return {"anyOf": [_ref("Config"), {"type": "null"}], "$defs": _definitions(Config)}


def _backlog() -> Schema:
    definitions = _definitions(Entry)
    del definitions["Entry"]["description"]
    fields = definitions["Entry"]["properties"]
    fields["id"]["type"] = ["string", "integer", "null"]
    for name in ("acceptance", "tags", "needs"):
        fields[name] |= {"type": ["array", "string", "null"], "items": {"type": ["string", "integer"]}}
    entries = {"type": "array", "items": _ref("Entry")}
    wrappers = [
        {"type": "object", "required": [key], "properties": {key: entries}} for key in ("requirements", "seeds")
    ]
    return {"anyOf": [entries, *wrappers], "$defs": definitions}


def _graph() -> Schema:
    definitions = _definitions(GraphKeys, EdgeKeys, ProviderKeys, *NODE_KEYS.values())
    graph = definitions["GraphKeys"]
    del graph["description"]
    graph["patternProperties"] = {"^x-": {}}
    for key, name in (("nodes", "Node"), ("edges", "EdgeKeys"), ("providers", "ProviderKeys")):
        graph["properties"][key]["items"] = _ref(name)
    definitions["SubworkflowKeys"]["properties"]["definition"] |= _ref("GraphKeys")
    definitions["ActionKeys"]["properties"]["uses"]["enum"] = list(ACTIONS)
    definitions["Node"] = {
        "type": "object",
        "required": ["id"],
        "properties": {"type": {"enum": list(NODE_KEYS)}},
        "allOf": [_when_type_is(kind, keys.__name__) for kind, keys in NODE_KEYS.items()],
    }
    for keys in NODE_KEYS.values():
        _allow_config(definitions[keys.__name__], keys.__name__)
    return _ref("GraphKeys") | {"$defs": definitions}


def _when_type_is(kind: str, name: str) -> Schema:
    condition = {"properties": {"type": {"const": kind}}, "required": [] if kind == "agent" else ["type"]}
    return {"if": condition, "then": _ref(name)}


def _allow_config(node: Schema, name: str) -> None:
    """Every key but `id` and `type` may stand on the node or under `config`."""
    del node["properties"]["type"]["default"]
    inner = {key: _ref(f"{name}/properties/{key}") for key in node["properties"] if key not in ("id", "type")}
    node["properties"]["config"] = {"type": ["object", "null"], "properties": inner, "additionalProperties": False}
    if required := [key for key in node.pop("required") if key != "id"]:
        node["allOf"] = [
            {"anyOf": [{"required": [key]}, {"required": ["config"], "properties": {"config": {"required": [key]}}}]}
            for key in required
        ]


def _definitions(*models: type[BaseModel]) -> dict[str, Schema]:
    _, top = models_json_schema([(model, "validation") for model in models], schema_generator=_Untitled)
    for definition in top["$defs"].values():
        definition.pop("title", None)
        for key, field in definition.get("properties", {}).items():
            if key not in definition.get("required", ()):
                _allow_empty(field)
    return dict(top["$defs"])


def _allow_empty(field: Schema) -> None:
    if "$ref" in field:
        field["anyOf"] = [{"$ref": field.pop("$ref")}]
    if "anyOf" in field and {"type": "null"} not in field["anyOf"]:
        field["anyOf"].append({"type": "null"})
    elif "type" in field and "enum" not in field:
        field["type"] = [field["type"], "null"]


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


if __name__ == "__main__":
    for file, text in schemas().items():
        Path(__file__).with_name(file).write_text(text, encoding="utf-8")
