"""Checks a step's result against its node. The messages go back to the agent that gave it."""

from itertools import islice

from pydantic import JsonValue

from bot.engine.result import Result
from bot.engine.state import Step
from bot.graph.actions import outcomes_of
from bot.graph.model import AgentNode, Node

MAX_COMPLAINTS = 5


def violation(step: Step, result: Result) -> str | None:
    if complaint := protocol_violation(step, result):
        return complaint
    delivers = result.status == "ok" and result.outcome != "fail" and not step.request
    if delivers and isinstance(step.node, AgentNode) and step.node.contract is not None:
        return _schema_violation(step.node.contract, result.output)
    return None


def protocol_violation(step: Step, result: Result) -> str | None:
    """Why the engine cannot act on this result, or None."""
    if result.status == "failed":
        return None
    if result.status == "needs_rework":
        if not isinstance(step.node, AgentNode):
            return "Only an agent can ask for rework."
        if not step.request and not (result.rework and result.rework.problem.strip()):
            return "`needs_rework` must come with `rework`: its `target`, `problem`, `evidence` and `acceptance`."
        return None
    if step.request:
        return _holder_violation(result)
    return None if result.outcome in outcomes_of(step.node) else _wrong_outcome(step.node, result)


def _holder_violation(result: Result) -> str | None:
    if result.rework_outcome is None:
        return "A rework request must be answered: set `reworkOutcome` to `provided` or `declined`."
    if result.rework_outcome == "provided" and not result.addendum.strip():
        return "`provided` must come with an `addendum`: the material that was asked for."
    if result.rework_outcome == "declined" and not result.decline_reason.strip():
        return "`declined` must come with a `declineReason`."
    return None


def _wrong_outcome(node: Node, result: Result) -> str:
    choices = node.outcomes if isinstance(node, AgentNode) else outcomes_of(node)
    return f"`outcome` must be one of {', '.join(f'`{choice}`' for choice in choices)}, not {result.outcome[:80]!r}."


def _schema_violation(schema: dict[str, JsonValue], output: JsonValue) -> str | None:
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With a registry of our own, a `$ref` is never fetched.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        errors = list(islice(validator.iter_errors(output), MAX_COMPLAINTS))
    except Unresolvable as error:
        return f"The node's schema refers to {error.ref}, which is not part of it."
    complaints = [f"output{error.json_path[1:]}: {_shortened(error.message)}" for error in errors]
    return f"`output` does not meet the schema. {'; '.join(complaints)}." if complaints else None


def _shortened(message: str) -> str:
    """A message quotes the whole value before it says what is wrong, so the middle goes."""
    return message if len(message) <= 300 else f"{message[:100]} … {message[-200:]}"
