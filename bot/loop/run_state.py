"""Reads the loop's view of a run from its journal: its requirement and what its actions gave."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from pydantic import ValidationError

from bot.engine.events import StepFailed
from bot.engine.names import safe_name
from bot.engine.result import Checkpoint, Result
from bot.engine.state import QUESTION, Run, Step
from bot.errors import BASE_FAULTS, StepError
from bot.graph.model import ActionNode, AgentNode, Graph, Node
from bot.graph.references import segments, texts
from bot.loop.facts import facts_of
from bot.proof.model import Proof

TRAILER = "Autodev-Requirement"
_BRANCH = re.compile(r"(?!.*(\.\.|//|/\.|\.lock(/|$)))\w[\w.+@/-]{0,200}(?<![./])")


@dataclass(frozen=True)
class Requirement:
    """What a run is to build. A graph's input may hold anything, so a value of the wrong type counts as missing."""

    title: str = ""
    body: str = ""
    acceptance: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()

    @classmethod
    def read(cls, value: object) -> Self:
        given = as_mapping(value)
        title, body = str(given.get("title") or ""), str(given.get("body") or "")
        return cls(title, body, tuple(texts_in(given.get("acceptance"))), tuple(texts_in(given.get("tags"))))


def work_branch(run_id: str) -> str:
    return f"autodev/{safe_name(run_id)}"


def is_fit_target(name: str) -> bool:
    """A plain branch name, and none of the bot's own."""
    return bool(_BRANCH.fullmatch(name)) and not name.casefold().startswith(("autodev/", "autodev-state"))


def answer_run_id(comment: int) -> str:
    return f"ask-{comment}"


def trailer(run_id: str) -> str:
    return f"{TRAILER}: {safe_name(run_id)}"


def is_stopped(run: Run) -> bool:
    return run.paused or run.status == "blocked"


def waits_for_base(run: Run) -> bool:
    """Whether it is blocked because its target is broken, and goes on when that is mended."""
    return run.code in BASE_FAULTS and not run.paused


def may_move(run: Run) -> bool:
    """Whether a tick may run its steps. A leased run is work's alone, so that what work hands back still fits."""
    return not (run.ended or run.lease or is_stopped(run))


def checkpoint_of(run: Run) -> Checkpoint:
    if run.checkpoint is None:
        raise StepError("no_change", "No step has worked on a repository yet, so there is nothing to publish.")
    return run.checkpoint


def commits_for_work(run: Run) -> list[str]:
    """What a job has to fetch before it works on the run."""
    batch = facts_of(run).batch
    return [*checkpoint_of(run).commits, *(batch.heads.values() if batch else ())]


def requirement_input(run: Run) -> dict[str, Any]:
    """The requirement as agents get it: the person's latest text, or what was mined and recorded."""
    return as_mapping(run.input.get("requirement") or mined_entry(run))


def requirement_of(run: Run) -> Requirement:
    return Requirement.read(requirement_input(run))


def title_of(run: Run) -> str:
    return requirement_of(run).title or run.title


def mined_entry(run: Run) -> dict[str, Any] | None:
    """The backlog entry that was made from the analyst's proposal."""
    return _latest_output(run, "record") or None


def published_summary(run: Run) -> str:
    return str(_latest_output(run, "open-pr").get("summary", ""))


def published_parts(run: Run) -> dict[str, str]:
    """The parts of the pull request's description, as the bot last wrote them."""
    return as_mapping(_latest_output(run, "open-pr").get("parts"))


def agent_results(run: Run) -> list[tuple[Step, Result]]:
    """Oldest first."""
    steps = [step for step in list(run.steps.values()) if isinstance(step.node, AgentNode) and not step.request]
    return [(step, step.result) for step in steps if step.result and step.result.status == "ok"]


def writer_results(run: Run) -> list[tuple[Step, Result]]:
    """Those of the agents that may change files."""
    return [(step, result) for step, result in agent_results(run) if step.node.may_write]


def writer_output(run: Run, key: str) -> str:
    """The latest text that such an agent gave under this key."""
    values = (as_mapping(result.output).get(key) for _, result in reversed(writer_results(run)))
    return next((value for value in values if isinstance(value, str) and value.strip()), "")


def replies_of(run: Run, since: int) -> dict[str, str]:
    """By the point's number, the latest reply of any attempt after that event."""
    results = [result for step, result in writer_results(run) if step.ended and step.ended.seq > since]
    return {point: text for result in results for point, text in replies_in(result).items()}


def replies_in(result: Result) -> dict[str, str]:
    given = as_mapping(result.output).get("replies")
    replies = [as_mapping(reply) for reply in given] if isinstance(given, list) else []
    return {str(each.get("point")): text for each in replies if (text := str(each.get("text") or "").strip())}


def answer_of(run: Run) -> Result | None:
    """The result of a run that answers a question."""
    results = agent_results(run)
    return results[-1][1] if results and run.status == "done" else None


def conversation_of(run: Run) -> list[Any]:
    """The agents' questions so far, each with its answer."""
    return list(_latest_output(run, "ask").get("conversation", []))


def is_planning(run: Run) -> bool:
    """Whether its graph has a `branch` action that it has not reached yet."""
    branching = any(_uses(node, "branch") for node in run.graph.action_nodes)
    return branching and not _finished(run, "branch")


def needs_tests(graph: Graph) -> bool:
    return any(_uses(node, "prove") for node in graph.action_nodes)


def question_of(step: Step) -> str:
    """What an agent stopped this step to ask."""
    return step.ended.reason if isinstance(step.ended, StepFailed) and step.ended.code == QUESTION else ""


def is_ask(step: Step) -> bool:
    return _uses(step.node, "ask")


def is_remember(step: Step) -> bool:
    return _uses(step.node, "remember")


def is_merge(step: Step) -> bool:
    return _uses(step.node, "merge")


def is_change_proof(step: Step) -> bool:
    return _uses(step.node, "prove")


def is_merge_proof(step: Step) -> bool:
    return _uses(step.node, "prove-merge")


def proof_in(step: Step) -> Proof | None:
    if step.result and (is_change_proof(step) or is_merge_proof(step)):
        with suppress(ValidationError):  # it came in a parcel, and proves nothing
            return Proof.model_validate(step.result.output)
    return None


def proves_merge_next(step: Step) -> bool:
    """Whether this `merge` step's `moved` edge leads straight to `prove-merge`, which alone can prove a batch."""
    targets = step.graph.targets.get((step.node.id, "moved"), ())
    return len(targets) == 1 and _uses(step.graph.by_id[targets[0]], "prove-merge")


def proposers(graph: Graph) -> set[str]:
    """The nodes whose output a `record` action takes as the requirement."""
    given = [node.inputs.get("requirement") for node in graph.action_nodes if _uses(node, "record")]
    paths = [segments(text) for _, text in texts(given, ())]
    return {path[path.index("nodes") + 1] for path in paths if "nodes" in path[:-1]}


def fixed_tests(run: Run) -> tuple[str, ...]:
    """The tests that failed on the base, and that the change made pass."""
    return next((proof.mended for proof in full_proofs(run)), ())


def longest_proof_seconds(run: Run) -> float:
    steps = _finished(run, "prove", "prove-merge")
    return max((step.ended_at - step.started_at for step in steps if step.ended_at and step.started_at), default=0)


def full_proofs(run: Run) -> list[Proof]:
    """The proofs of the change itself, newest first."""
    return _proofs(run, "prove")


def all_proofs(run: Run) -> list[Proof]:
    """The proofs of the change and of its merges, newest first."""
    return _proofs(run, "prove", "prove-merge")


def check_proved_between(step: Step, run: Run, outcome: str) -> None:
    """Stops a graph that was sent for a proof with this outcome and came back without one. It would loop for ever."""
    assert isinstance(step.node, ActionNode)
    action = step.node.uses
    ended = _finished(run, action, "prove", "prove-merge")
    if ended and ended[-1].outcome == outcome:
        prover = "prove-merge" if is_merge(step) else "prove"
        raise StepError("unproved", f"The graph leads from `{outcome}` back to `{action}` with no `{prover}` between.")


def as_mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def texts_in(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _uses(node: Node, *actions: str) -> bool:
    return isinstance(node, ActionNode) and node.uses in actions


def _finished(run: Run, *actions: str) -> list[Step]:
    """Oldest first."""
    return [step for step in list(run.steps.values()) if step.result and _uses(step.node, *actions)]


def _outputs(run: Run, *actions: str) -> list[dict[str, Any]]:
    """Newest first."""
    outputs = [step.result.output for step in reversed(_finished(run, *actions)) if step.result]
    return [output for output in outputs if isinstance(output, dict)]


def _latest_output(run: Run, action: str) -> dict[str, Any]:
    return next(iter(_outputs(run, action)), {})


def _proofs(run: Run, *actions: str) -> list[Proof]:
    return [proof for step in reversed(_finished(run, *actions)) if (proof := proof_in(step))]
