"""What follows from the end of a step: edges, retries, the ends of frames, and the nodes that the engine runs."""

from dataclasses import replace
from typing import Literal

from bot.engine import joins, rework, steps
from bot.engine.briefing import Nodes, context, inputs, scope
from bot.engine.ready import exhausted, loop_limit
from bot.engine.result import Result
from bot.engine.result_checks import protocol_violation
from bot.engine.state import QUESTION, BeforeCancel, Cycle, Frame, Gathering, Run, Step
from bot.graph.model import FanoutNode, GateNode, HumanNode, JoinNode
from bot.graph.references import resolve

SETBACKS = ("fail", "needs_revision")  # the outcomes that count toward `maxFailures`
FINAL = ("permission_denied", "budget", "unbounded_rework")  # no retry and no other branch makes up for these
RETRIED = ("bad_result", "model-unavailable")  # the step itself has tried again already
MAX_BRANCHES = 100_000  # counting those of enclosing fan-outs
MAX_DEPTH = 32


def enter(run: Run, frame: Frame) -> None:
    for node in frame.graph_index.roots:
        steps.create(run, frame, node, frame.id)


def conclude(run: Run, step: Step, result: Result, excused: bool = False) -> None:
    """Act on a step's result."""
    step.result = result
    unrouted = not step.frame.graph_index.targets(step.node, result.outcome)
    if complaint := protocol_violation(step, result):
        fail(run, step, "bad_result", complaint)
    elif result.status == "failed":
        fail(run, step, "failed", result.summary or "It gave no reason.")
    elif step.request:
        rework.answer(run, step, step.request, result)
    elif result.status == "needs_rework" and result.rework:
        if rework.is_unbounded(run, step, result.rework):
            fail(run, step, "unbounded_rework", f"Unbounded rework: it keeps asking for this: {result.rework.problem}")
        else:
            rework.ask(run, step, result.rework)
    elif unrouted and result.outcome == "fail":
        fail(run, step, "unhandled_failure", f"It ended with `fail`, which no edge handles. {result.summary}".rstrip())
    elif unrouted and isinstance(step.node, HumanNode) and result.outcome not in step.node.outcomes:
        steps.close(run, step, "finished")  # a withdrawn question must not pass for an answered one
        steps.again(run, step)
    else:
        _finish(run, step, result, excused)


def fail(run: Run, step: Step, code: str, reason: str) -> None:
    steps.close(run, step, "failed", reason)
    if code == QUESTION:
        steps.stall(run, step, "run_again")
        # Steps side by side may each have a question, and one answer must be able to settle them all.
        run.blocks[code] = f'{run.blocks.get(code, "")}\n\n"{step.path}" asks: {reason}'.strip()
        run.culprit = run.culprit or step
    elif code not in (*FINAL, *RETRIED) and step.attempt < step.node.attempts:
        steps.again(run, step).attempt = step.attempt + 1
    elif code not in FINAL and (race := joins.race(step)):
        _lose_path(run, *race, reason)
    else:
        steps.stall(run, step, "run_again")
        run.block(code, f'"{step.path}" failed: {reason}', step)


def recover(run: Run) -> None:
    """Go on from every step that stalled."""
    for step in list(run.stalled):
        match run.stalled.pop(step, None):  # None if a join has cancelled it meanwhile
            case "run_again":
                steps.again(run, step)
            case "take_edges":
                _take_edges(run, step)
            case "end_frame":
                _leave(run, step)


def advance(run: Run) -> None:
    """Run the engine's own steps, and block a run that has spent its step budget."""
    folded = 0
    while run.due and "endless_loop" not in run.blocks:
        if (folded := folded + 1) > loop_limit(run):
            run.block("endless_loop", "The graph loops through fan-outs and joins without doing any work.", run.due[0])
        elif (step := run.due.popleft()).status == "ready":
            _run_engine_step(run, step)
    if spent := exhausted(run):
        run.block("step_budget", f"Step budget exhausted: {spent} (budget.maxNodeRuns).", run.current)


def end(run: Run, ending: Literal["done", "cancelled"], reason: str = "") -> None:
    steps.cancel_frames(run, (run.root,), reason)
    run.due.clear()
    run.ending, run.ending_reason = ending, reason
    run.blocks, run.culprit, run.paused = {}, None, False


def cancel(run: Run, reason: str) -> None:
    alive = [(step, step.status, step.reason) for step in steps.alive_in((run.root,))]
    run.before_cancel = BeforeCancel(alive, dict(run.stalled), run.blocks, run.culprit, run.paused, bool(run.lease))
    end(run, "cancelled", reason)


def reopen(run: Run, before: BeforeCancel) -> None:
    """Put a cancelled run back as it was."""
    for step, status, reason in sorted(before.steps, key=lambda saved: saved[0].born):
        steps.restore(run, step, status, reason)
    run.stalled, run.blocks, run.culprit, run.paused = before.stalled, before.blocks, before.culprit, before.paused
    run.ending, run.ending_reason, run.archived, run.before_cancel = None, "", False, None


def _finish(run: Run, step: Step, result: Result, excused: bool = False) -> None:
    if isinstance(step.node, GateNode) and step.node.new_cycle:
        _begin_cycle(run, step, step.node)
    steps.deliver(run, step, result)
    key = step.frame.id, step.node.id
    if result.outcome not in SETBACKS:
        run.failures.pop(key, None)
    elif not excused:
        run.failures[key] += 1
        if (count := run.failures[key]) >= step.node.max_failures:
            steps.stall(run, step, "take_edges")
            times = "once" if count == 1 else f"{count} times in a row"
            reason = f'"{step.path}" ended with `{result.outcome}` {times} (maxFailures). {result.summary}'
            run.block("max_failures", reason.rstrip(), step)
            return
    _take_edges(run, step)


def _begin_cycle(run: Run, step: Step, gate: GateNode) -> None:
    """Each lap after the first starts without the consumed input, and without the outputs and failures of the last."""
    frame, last = step.frame, step.frame.cycle
    if last.index == 0:
        frame.cycle = replace(last, index=1)
        return
    kept = {name: value for name, value in last.input.items() if name not in gate.consume_input}
    frame.cycle = Cycle(kept, last.index + 1, since=run.clock)
    for node in frame.delivered:
        run.failures.pop((frame.id, node), None)


def _take_edges(run: Run, step: Step) -> None:
    frame, graph_index = step.frame, step.frame.graph_index
    targets = [
        node for node in graph_index.targets(step.node, step.outcome or "") if not joins.ends_branch(frame, node)
    ]
    for node in targets:
        if not isinstance(node, JoinNode):
            steps.create(run, frame, node, step.id, step)
    for node in graph_index.dependents.get(step.node.id, ()):
        if not joins.ends_branch(frame, node):
            joins.settle(run, step, node)
    for node in targets:  # last, so that a join that fires can cancel what was just started
        if isinstance(node, JoinNode):
            joins.arrive(run, step, node, step.node.id)
    _leave(run, step)


def _lose_path(run: Run, racer: Step, join: JoinNode, source: str | None, reason: str) -> None:
    """One path to an `any` or `quorum` join has failed, and the others go on."""
    if racer.id in run.open:
        steps.cancel_frames(run, racer.frames, "Its branch failed.")
        steps.close(run, racer, "failed", reason)
    if source:
        joins.arrive(run, racer, join, source)
    else:
        steps.cancel_frames(run, (racer.frame,), "Its branch failed.")
        racer.frame.gatherings.clear()
    _leave(run, racer)


def _leave(run: Run, step: Step) -> None:
    """A step has had all its effects. The last one to leave a frame ends it."""
    frame, owner = step.frame, step.frame.owner
    if step not in run.stalled:
        frame.alive.pop(step.id, None)
    if frame.alive:
        return
    if reason := joins.stuck(frame):
        steps.stall(run, step, "end_frame")
        run.block("stuck", reason, step)
    elif owner is None:
        end(run, "done")
    elif frame.index is None:
        nodes = dict(Nodes(frame, frame.cycle.since, run.clock + 1))
        _finish(run, owner, Result.model_construct(output=context(frame.cycle, nodes)))
    else:
        assert owner.gathering
        join = joins.join_of(owner)
        if joins.gather(run, owner.gathering, join, frame.index, step, expected=len(owner.frames)):
            steps.cancel_frames(run, owner.frames, f'"{join.id}" went on without it.')
            _finish_gathered(run, owner)


def _finish_gathered(run: Run, step: Step) -> None:
    _finish(run, step, Result.model_construct(output=joins.records(step)))


def _run_engine_step(run: Run, step: Step) -> None:
    step.status, step.started_at = "waiting", run.updated_at
    if isinstance(step.node, JoinNode):
        step.gathering = step.gathering or Gathering()
        _finish_gathered(run, step)
    elif len(step.frame.place) >= MAX_DEPTH:
        fail(run, step, "too_large", f"Fan-outs and subworkflows may nest {MAX_DEPTH} deep at most.")
    elif isinstance(step.node, FanoutNode):
        _fan_out(run, step, step.node)
    else:
        outer, cycle = step.frame, Cycle(inputs(run, step) if step.node.inputs else step.cycle.input)
        graph_index = outer.graph_index.children[step.node.id]
        inner = Frame(step.id, graph_index, cycle, step, f"{step.path}/", (*outer.place, 0), outer.width)
        step.frames, inner.limits = (inner,), (*outer.limits, inner)
        enter(run, inner)


def _fan_out(run: Run, step: Step, node: FanoutNode) -> None:
    items, outer, join = resolve(node.items, scope(run, step)), step.frame, joins.join_of(step)
    if not isinstance(items, list):
        found = "nothing is there. Is it missing from the run's input?" if items is None else f"it is {items!r:.80}."
        return fail(run, step, "bad_items", f"Its items ({node.items}) must be an array, and {found}")
    # Width raises the default step budget, so a fan-out inside its own branch must not multiply it without end.
    width = max(outer.width, len(items)) if joins.ends_branch(outer, join) else outer.width * len(items)
    if width > MAX_BRANCHES:
        return fail(run, step, "too_large", f"It would make {width:,} branches, and the limit is {MAX_BRANCHES:,}.")
    if items and (needed := joins.quorum(join, len(items))) > len(items):
        return fail(run, step, "bad_items", f'"{join.id}" needs {needed} branches, but there are {len(items)}.')
    step.gathering = Gathering()
    step.frames = tuple(
        Frame(
            f"{step.id}[{at}]", outer.graph_index, step.cycle, step, outer.prefix, (*outer.place, at), width, at, item
        )
        for at, item in enumerate(items)
    )
    for branch in step.frames:
        branch.limits = outer.limits
        steps.create(run, branch, step.graph.by_id[node.target], branch.id, step)
    return None if items else _finish_gathered(run, step)
