"""Checks on the values that nodes carry: references and output schemas."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from bot.document.model import KeyPath
from bot.document.report import Spot
from bot.graph.link_checks import Draft, downstream
from bot.graph.model import AgentNode, CommandNode, FanoutNode
from bot.graph.references import NODE_FIELDS, ROOTS, segments, texts

_RESOLVED = ("inputs", "items", "url", "headers", "body")
_EMBEDDED = re.compile(r"(?<!\$)\$\{?(?:input|nodes|context)\.\w+")


def check_values(draft: Draft, nested: bool) -> None:
    targets = [node.target for node in draft.nodes.values() if isinstance(node, FanoutNode)]
    in_branch = downstream(draft, [*targets, *draft.excused], every_need=False)
    for name, node in draft.nodes.items():
        spot, has_item = draft.spots[name], nested or name in in_branch
        for key in _RESOLVED:
            for path, text in texts(vars(node).get(key), (key,)):
                _check_reference(draft, text, spot.at(*path), has_item)
        if isinstance(node, CommandNode):
            _check_text(node.command, spot.at("command"), 'Put it in `inputs` and read it as "$INPUT_<NAME>".')
        if isinstance(node, AgentNode):
            _check_text(node.prompt, spot.at("prompt"), "Put it in `inputs`, which the agent sees.")
            if node.contract and (fault := _schema_fault(json.dumps(node.contract))):
                spot.at("schema", *fault[0]).error(f"`schema` is not a usable JSON Schema: {fault[1]}.", fault[2])


def _check_text(text: str, spot: Spot, fix: str) -> None:
    if match := _EMBEDDED.search(text):
        spot.warn(f"`{match[0]}` stays as it is written, since a reference is never filled into text.", fix)


def _check_reference(draft: Draft, text: str, spot: Spot, has_item: bool) -> None:
    path = segments(text)
    match path[1:] if path[:2] == ["context", "nodes"] else path:
        case []:
            _check_text(text, spot, "Make the reference the whole value.")
        case [root, *rest] if root not in ROOTS:
            if root[0].isalpha() and (rest or (root.islower() and spot.report.nearest(root, ROOTS, 0.8))):
                spot.unknown("reference", f"${root}", [f"${known}" for known in ROOTS])
        case ["nodes", name, *_] if name not in draft.spots:
            spot.unknown("node", name, draft.spots)
        case ["nodes", name, field, *_] if field not in NODE_FIELDS:
            guess = spot.report.nearest(field, NODE_FIELDS) or f"output.{field}"
            spot.error(f"a node has no `{field}`.", f"Did you mean `$nodes.{name}.{guess}`?")
        case ["item" | "index", *_] if not has_item:
            spot.error(f"`{text}` has a value only in the branches of a fanout.", "Use `$input` or `$nodes` here.")


@lru_cache(maxsize=256)
def _schema_fault(text: str) -> tuple[KeyPath, str, str] | None:
    """Where a schema is wrong, how, and the fix."""
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    schema = json.loads(text)
    try:
        dialect = validator_for(schema, Draft202012Validator) if isinstance(schema.get("$schema"), str) else None
        (dialect or Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return tuple(error.absolute_path), error.message, "Correct that keyword."
    if dangling := next(_dangling_references(schema), None):
        return (), f"`{dangling}` is not a part of it", "Nothing is fetched: put that schema under `$defs`."
    return None


def _dangling_references(schema: dict[str, Any]) -> Iterator[str]:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    registry: Registry[Any] = Registry()
    pending = [(root, registry.resolver_with_root(root))]
    while pending:
        part, resolver = pending.pop()
        pending += [(child, resolver.in_subresource(child)) for child in part.subresources()]
        for key in ("$ref", "$dynamicRef"):
            if isinstance(part.contents, dict) and isinstance(target := part.contents.get(key), str):
                try:
                    resolver.lookup(target)
                except (Unresolvable, ValueError, TypeError):
                    yield target
