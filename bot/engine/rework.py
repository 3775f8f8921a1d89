"""Rework: a step hands a problem back to a direct upstream, which provides, declines or forwards."""

import re

from bot.engine import steps
from bot.engine.result import Result, Rework
from bot.engine.state import Hop, Request, Run, Step
from bot.graph.model import AgentNode


def is_unbounded(run: Run, step: Step, rework: Rework) -> bool:
    """A problem may be sent upstream once, and repeated once."""
    return run.problems[_problem(step, rework)] >= 2


def ask(run: Run, step: Step, rework: Rework) -> None:
    steps.close(run, step, "finished")
    request = Request(f"R-{len(run.requests) + 1:04}", step, rework)
    request.trail.append(Hop(step.node.id, "asked", rework.problem, rework.target))
    run.requests.append(request)
    problem = _problem(step, rework)
    run.problems[problem] += 1
    if run.problems[problem] > 1:
        _resolve(run, step, request, Hop(step.node.id, "refused", "The same problem was already raised."))
    else:
        _send(run, step, request, rework.target)


def answer(run: Run, holder: Step, request: Request, result: Result) -> None:
    node = holder.node.id
    if result.status == "needs_rework":
        onward = result.rework or Rework(problem="")
        steps.close(run, holder, "finished")
        request.trail.append(Hop(node, "forwarded", onward.problem, onward.target))
        _send(run, holder, request, onward.target)
    elif result.rework_outcome == "provided":
        steps.deliver(run, holder, result)
        _resolve(run, holder, request, Hop(node, "provided", result.addendum))
    else:
        steps.close(run, holder, "finished")
        _resolve(run, holder, request, Hop(node, "declined", result.decline_reason))


def _send(run: Run, sender: Step, request: Request, target: str) -> None:
    """Requests travel only along `needs`, which has no cycles, so none comes to a node twice."""
    if refusal := _refusal(run, sender, target):
        _resolve(run, sender, request, Hop(sender.node.id, "refused", refusal))
    else:
        run.reworks[sender.frame.id, sender.node.id, target] += 1
        steps.replace_with(run, sender, sender.graph.by_id[target], cause=None).request = request


def _refusal(run: Run, sender: Step, target: str) -> str | None:
    node, graph = sender.node, sender.graph
    if target not in node.needs or not isinstance(graph.by_id[target], AgentNode):
        return f'Invalid rework target: "{target}" is not an agent directly upstream of "{node.id}".'
    if run.reworks[sender.frame.id, node.id, target] >= graph.rework_per_edge:
        return f'"{node.id}" has used up its rework requests to "{target}" (reworkPerEdge is {graph.rework_per_edge}).'
    return None


def _resolve(run: Run, last: Step, request: Request, hop: Hop) -> None:
    """The origin runs again: with the addendum, or told to make up for the missing part itself."""
    request.trail.append(hop)
    request.answer = hop.text
    if hop.verb == "provided":
        request.status, request.provided_by = "provided", hop.node
    else:
        request.status = "declined"
    steps.replace_with(run, last, request.origin.node, request.origin.cause).resolution = request


def _problem(step: Step, rework: Rework) -> tuple[str, str, str]:
    """Case, spacing and punctuation do not make a problem new."""
    return step.frame.id, step.node.id, " ".join(re.findall(r"\w+", rework.problem.casefold()))
