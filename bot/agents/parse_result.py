"""Reads a result out of an agent's reply. Anything doubtful is refused, since a wrong guess could be an approval."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import JsonValue, ValidationError

from bot.engine.result import Result
from bot.graph.model import AgentNode

_OBJECT_START = re.compile(r'\{\s*"')
_RESULT_KEY = re.compile(r'"(?:outcome|status|summary|output)"\s*:')
_LABEL = r"(?:final\s+)?(?:verdict|outcome|result|decision|risk)"
_DISAGREE = "The reply holds verdicts that disagree. Give exactly one."


class Unusable(Exception):
    """The answer holds no result. The message is said back to the agent."""


def read_result(answer: JsonValue, outcomes: tuple[str, ...], *, prose: bool = True) -> Result:
    """The result in an object, or in a reply's text. `prose` lets plain text answer a step that has no verdict."""
    if not isinstance(answer, str):
        return _from_object(answer)
    objects = sorted(_objects(answer), key=lambda pair: pair[1])
    if any(given for _, given in objects):
        return _one_result([found for found, _ in objects], answer, outcomes)
    stated, mentioned = _stated_outcomes(answer, outcomes)
    if stated and len(mentioned) > 1:
        raise Unusable(_DISAGREE)
    if objects:
        raise Unusable("A result inside a sentence could be a quotation. Give it by itself.")
    if stated or (prose and answer.strip() and outcomes == ("complete",)):
        return Result(outcome=next(iter(stated or outcomes)), summary=answer.strip(), output={"text": answer})
    raise Unusable(f"The reply gives no result. Give one, with an outcome out of: {', '.join(outcomes)}.")


def read_calls(arguments: Sequence[str], text: str, outcomes: tuple[str, ...]) -> Result:
    """The result in a reply's calls of `finish`."""
    try:
        return _one_result([json.loads(each, object_pairs_hook=_unambiguous) for each in arguments], text, outcomes)
    except (ValueError, RecursionError):
        raise Unusable("The arguments are not valid JSON.") from None


def _one_result(objects: Sequence[JsonValue], text: str, outcomes: tuple[str, ...]) -> Result:
    """The last of a reply's results, provided that they and the text beside them all say the same."""
    results = [_from_object(found) for found in objects]
    given = _stated_outcomes(text, outcomes)[1] | {result.outcome for result in results}
    if len(given) > 1 or len({result.status for result in results}) > 1:
        raise Unusable(_DISAGREE)
    return results[-1]


def result_schema(node: AgentNode) -> dict[str, Any]:
    """What a model is shown. It is looser than the checks that follow, which can explain themselves."""
    text, texts = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
    findings = {"type": "array", "items": _object({"title": text, "body": text}, "title")}
    # A `$ref` would point at the wrong place once the step's schema is nested in this one.
    output = node.contract if node.contract and "$ref" not in json.dumps(node.contract) else None
    fields = {
        "summary": text,
        "outcome": {"type": "string", "enum": list(node.outcomes)},
        "status": {"type": "string", "enum": ["ok", "needs_rework", "failed"]},
        "output": output or {"description": "The data that your role or the step asks for, as a JSON value."},
        **dict.fromkeys(("artifacts", "openIssues", "todo"), texts),
        **dict.fromkeys(("decisions", "pitfalls"), findings),
        "rework": _object({"target": text, "problem": text, "evidence": texts, "acceptance": text}, "problem"),
        "reworkOutcome": {"type": "string", "enum": ["provided", "declined"]},
        **dict.fromkeys(("addendum", "declineReason"), text),
    }
    return _object(fields, "summary", *(() if node.outcomes == ("complete",) else ("outcome",)))


def describe(error: ValidationError) -> str:
    faults = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:10])
    return "; ".join(f"`{place}`: {message}" if place else message for place, message in faults) + "."


def _object(fields: dict[str, Any], *required: str) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(required)}


def _from_object(answer: JsonValue) -> Result:
    if not isinstance(answer, dict):
        raise Unusable("The result must be one JSON object.")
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
