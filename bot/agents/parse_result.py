"""Reads a result out of an agent's reply. Anything doubtful is refused, since a wrong guess could be an approval."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import JsonValue, ValidationError
from pydantic_core import from_json

from bot.document.shape import listed
from bot.engine.result import Result
from bot.engine.state import Step
from bot.graph.model import AgentNode

_OBJECT_START = re.compile(r'\{\s*"')
_RESULT_KEY = re.compile(r'"(?:outcome|status|summary|output)"\s*:')
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*[{\["])')
_LABEL = r"(?:final\s+)?(?:verdict|outcome|result|decision|risk)"
_DISAGREE = "The reply holds verdicts that disagree. Give exactly one."

Schema = dict[str, Any]


def _object(fields: Schema, *required: str) -> Schema:
    return {"type": "object", "properties": fields, "required": list(required)}


SHARING_ROLES = ("planner", "implementer", "reviewer")
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_DECLARATION = _object(dict.fromkeys(("kind", "test", "reason"), _TEXT), "kind", "reason")
_FINDINGS = {"type": "array", "items": _object({"title": _TEXT, "body": _TEXT}, "title")}
_LOOP_OUTPUT = {
    "type": "object",
    "properties": {
        "files": _TEXTS,
        "declares": {"type": "array", "items": _DECLARATION},
        "replies": {"type": "array", "items": _object({"point": {"type": "integer"}, "text": _TEXT}, "point", "text")},
    },
    "additionalProperties": True,
}
SHARED_SCHEMA = _object(
    {
        "summary": _TEXT,
        "outcome": _TEXT,
        "status": {"type": "string", "enum": ["ok", "failed"]},
        "output": _LOOP_OUTPUT,
        **dict.fromkeys(("warnings", "notChecked", "openIssues"), _TEXTS),
        **dict.fromkeys(("decisions", "pitfalls"), _FINDINGS),
        "question": {"type": "string", "description": "Only to stop and ask a maintainer."},
    },
    "summary",
)
_NO_QUESTION = ("none", "n/a", "null", "no")  # from models that fill in every field


class Unusable(Exception):
    """The answer holds no result. The message is said back to the agent."""


def read_result(
    answer: JsonValue, outcomes: tuple[str, ...], schema: Schema | None = None, *, prose: bool = True
) -> Result:
    """The result in an object, or in a reply's text. `prose` lets plain text answer a step that has no verdict."""
    if not isinstance(answer, str):
        return _from_object(answer, schema)
    answer = answer.encode(errors="replace").decode()
    objects = sorted(_objects(answer), key=lambda pair: pair[1])
    if any(given for _, given in objects):
        return _one_result([found for found, _ in objects], answer, outcomes, schema)
    stated, mentioned = _stated_outcomes(answer, outcomes)
    if stated and len(mentioned) > 1:
        raise Unusable(_DISAGREE)
    if objects:
        raise Unusable("A result inside a sentence could be a quotation. Give it by itself.")
    if stated or (prose and answer.strip() and outcomes == ("complete",)):
        return Result(outcome=next(iter(stated or outcomes)), summary=answer.strip(), output={"text": answer})
    raise Unusable(f"The reply gives no result. Give one, with an outcome out of: {', '.join(outcomes)}.")


def read_calls(arguments: Sequence[str], text: str, outcomes: tuple[str, ...], schema: Schema) -> Result:
    """The result in a reply's calls of `finish`."""
    try:
        objects = [json.loads(each, object_pairs_hook=_unambiguous) for each in arguments]
    except (ValueError, RecursionError):
        raise Unusable("The arguments are not valid JSON.") from None
    return _one_result(objects, text, outcomes, schema)


def as_typed(value: Any, schema: Any, place: str = "") -> Any:
    """Undoes the two slips that models make with types: JSON sent as a string, and one item sent in place of a list."""
    kinds = listed(schema.get("type", [])) if isinstance(schema, dict) else []
    if isinstance(value, str) and kinds and "string" not in kinds:
        value = _decoded(value, kinds, place)
    if "array" in kinds and "object" not in kinds and isinstance(value, dict):
        value = [value]
    if isinstance(value, dict) and kinds:
        fields = schema.get("properties", {})
        return {name: as_typed(item, fields.get(name), name) for name, item in value.items()}
    if isinstance(value, list) and kinds:
        return [as_typed(item, schema.get("items"), place) for item in value]
    return value


def _decoded(text: str, kinds: Sequence[str], place: str) -> Any:
    try:
        value = json.loads(text, object_pairs_hook=_unambiguous)
    except (ValueError, RecursionError):
        if _JSON_START.match(text):
            raise Unusable(f"`{place or 'arguments'}` is JSON in a string, and not valid. Give it as JSON.") from None
    else:
        if isinstance(value, dict | list | None) or {"integer", "number", "boolean"} & set(kinds):
            return value
    return [text] if "array" in kinds and text else text


def _one_result(objects: Sequence[JsonValue], text: str, outcomes: tuple[str, ...], schema: Schema | None) -> Result:
    """The last of a reply's results, provided that they and the text beside them all say the same."""
    results = [_from_object(found, schema) for found in objects]
    given = _stated_outcomes(text, outcomes)[1] | {result.outcome for result in results}
    if len(given) > 1 or len({result.status for result in results}) > 1:
        raise Unusable(_DISAGREE)
    return results[-1]


def result_schema(step: Step, *, exact: bool = False) -> Schema:
    """The result that a model is asked for. It is looser than the checks that follow, which can explain themselves.

    Tools come first in a request, so the loop's roles can share the provider's cache only if they are shown the same
    schema. Their own outcomes and output are then in the prompt. `exact` gives the step's own schema regardless.
    """
    node = step.node
    assert isinstance(node, AgentNode)
    output = _output_schema(node)
    fields: Schema = {}
    if exact or node.role not in SHARING_ROLES or output.get("type") != "object":
        fields = {"outcome": {"type": "string", "enum": list(node.outcomes)}, "output": output}
        fields |= dict.fromkeys(("artifacts", "todo"), _TEXTS)
    required = ["summary", *(["outcome"] if fields and node.outcomes != ("complete",) else [])]
    if node.outputs:
        fields["artifacts"] = _TEXTS
    if node.needs:
        fields["status"] = {"type": "string", "enum": ["ok", "needs_rework", "failed"]}
        fields["rework"] = _object(
            {"target": _TEXT, "problem": _TEXT, "evidence": _TEXTS, "acceptance": _TEXT}, "problem"
        )
    if step.request:
        fields["reworkOutcome"] = {"type": "string", "enum": ["provided", "declined"]}
        fields |= dict.fromkeys(("addendum", "declineReason"), _TEXT)
    return _object(SHARED_SCHEMA["properties"] | fields, *required)


def _output_schema(node: AgentNode) -> Schema:
    """Always with a `type`: without one, Claude may send the value as a string."""
    contract: Schema = node.contract or {}
    if not contract:
        return _LOOP_OUTPUT if node.role in SHARING_ROLES else {"type": "object", "additionalProperties": True}
    kinds = [kind for kind in listed(contract.get("type", [])) if kind != "null"]
    if not kinds and contract.keys() & {"properties", "required", "items", "$ref"}:
        kinds = ["array" if "items" in contract else "object"]
    typed = {"type": kinds[0]} if len(kinds) == 1 else {}
    # A `$ref` would point at the wrong place once the step's schema is nested in this one.
    return typed if "$ref" in json.dumps(contract) else contract | typed


def describe(error: ValidationError) -> str:
    faults = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:10])
    return "; ".join(f"`{place}`: {message}" if place else message for place, message in faults) + "."


def _from_object(answer: JsonValue, schema: Schema | None) -> Result:
    try:
        # Parsed again strictly: what is too deep, not finite or not Unicode could not be stored in a journal.
        answer = from_json(json.dumps(as_typed(answer, schema)), allow_inf_nan=False)
    except (ValueError, RecursionError):
        raise Unusable("The result is nested too deeply, or is not valid JSON.") from None
    if not isinstance(answer, dict):
        raise Unusable("The result must be one JSON object.")
    if str(answer.get("question")).strip(" .").lower() in ("", *_NO_QUESTION):
        answer.pop("question", None)
    try:
        return Result.model_validate({key: value for key, value in answer.items() if value is not None})
    except ValidationError as error:
        raise Unusable(f"The result is malformed. {describe(error)}") from None


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if any(key in ("outcome", "status") and found[key] != value for key, value in pairs):
        raise Unusable(_DISAGREE)
    return found


def _objects(text: str) -> Iterator[tuple[JsonValue, bool]]:
    """The outermost JSON objects that look like results, and whether each is given rather than quoted in a sentence."""
    decoder, at = json.JSONDecoder(object_pairs_hook=_unambiguous), 0
    while start := _OBJECT_START.search(text, at):
        try:
            found, at = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            if _RESULT_KEY.search(text, start.start()):
                raise Unusable("The result is cut short or is not valid JSON. Give it again, whole.") from None
            return
        if found.keys() & {"outcome", "status", "summary", "output"}:
            before = _words(text[max(0, start.start() - 200) : start.start()].rpartition("\n")[2])
            yield found, bool(re.fullmatch(rf"(?:json|.*\b{_LABEL}(?: is)? ?:)?", before, re.IGNORECASE))


def _stated_outcomes(text: str, outcomes: tuple[str, ...]) -> tuple[set[str], set[str]]:
    """The outcomes that the text gives, such as `**Verdict: pass**`, and those that it mentions after such a label.

    `Verdict: pass, unless...` decides nothing, but can still contradict. A bare `pass` may be a line of quoted code,
    so it counts only in bold or as the whole reply.
    """
    if len(outcomes) > 1:
        outcomes = (*outcomes, "fail")  # any agent may give it, so it can contradict a verdict
    lines = [line.strip() for line in text.splitlines() if line.strip() and not re.fullmatch(r"\s*```\w*\s*", line)]
    given, mentioned = set(), set()
    for outcome in outcomes:
        name = re.escape(_words(outcome))
        for line in lines:
            label = "?" if len(lines) == 1 or line.startswith("**") else ""
            if re.fullmatch(rf"(?:{_LABEL} ?: ?){label}{name} ?[.!]?", _words(line), re.IGNORECASE):
                given.add(outcome)
            elif re.search(rf"\b{_LABEL} ?: ?{name}\b", _words(line), re.IGNORECASE):
                mentioned.add(outcome)
    return given, given | mentioned


def _words(line: str) -> str:
    """Without Markdown's marks."""
    return re.sub(r"[\s*_`#]+", " ", line).strip()
