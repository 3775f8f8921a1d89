"""Which events a run accepts, and from whom. Checked on every append and every replay."""

from bot.engine import events
from bot.engine.events import BaseEvent, Decided, StepEnded, StepFinished, StepSaved, StepStarted, StepWaiting
from bot.engine.state import Run, Step
from bot.engine.steps import FOLDED
from bot.errors import AutodevError
from bot.graph.actions import WITHDRAWALS, side
from bot.graph.model import AgentNode, HumanNode

SYSTEM, PERSON, AGENT = "system", "person", "agent"

MAY_EMIT: dict[type[BaseEvent], tuple[str, ...]] = {
    events.Started: (SYSTEM, PERSON),
    events.StepStarted: (SYSTEM,),
    events.StepWaiting: (SYSTEM,),
    events.StepFinished: (SYSTEM, AGENT),  # an agent only for its own step
    events.StepFailed: (SYSTEM, AGENT),
    events.StepSaved: (SYSTEM,),
    events.Decided: (PERSON,),
    events.Recorded: (SYSTEM,),
    events.Leased: (SYSTEM,),
    events.Released: (SYSTEM,),
    events.Blocked: (SYSTEM,),
    events.Unblocked: (SYSTEM,),
    events.Paused: (PERSON,),
    events.Resumed: (PERSON,),
    events.Cancelled: (SYSTEM, PERSON),
    events.Reopened: (SYSTEM, PERSON),
    events.Settled: (SYSTEM,),
    events.Noted: (SYSTEM, PERSON),
    events.Renamed: (PERSON,),
    events.Archived: (SYSTEM, PERSON),
    events.Unarchived: (PERSON,),
}

# Steps that a join cancelled may still be running, and costs and facts may still need recording.
AFTER_THE_END = (
    StepStarted,
    StepEnded,
    StepSaved,
    events.Released,
    events.Recorded,
    events.Renamed,
    events.Archived,
    events.Unarchived,
    events.Reopened,
)


class IllegalEvent(AutodevError):
    def __init__(self, code: str, reason: str) -> None:
        self.code = code
        super().__init__(reason)


def check_actor(event: BaseEvent) -> None:
    kind, _, name = event.actor.partition(":")
    well_formed = event.actor == SYSTEM or (kind != SYSTEM and name)
    if not well_formed or kind not in MAY_EMIT[type(event)]:
        allowed = " or ".join(MAY_EMIT[type(event)])
        raise IllegalEvent("forbidden", f"{type(event).__name__} may come from {allowed}, not from {event.actor!r}.")


def check(run: Run, event: BaseEvent) -> None:
    check_actor(event)
    if run.ending and not isinstance(event, AFTER_THE_END):
        raise IllegalEvent("ended", f'Run "{run.id}" is already {run.ending}.')
    match event:
        case StepStarted() | StepWaiting() | StepSaved() | StepEnded():
            _check_progress(run, _step(run, event.step), event)
        case Decided():
            _check_decision(run, _step(run, event.step), event)
        case _:
            _check_run_event(run, event)


def _check_run_event(run: Run, event: BaseEvent) -> None:
    match event:
        case events.Started():
            raise IllegalEvent("out_of_turn", f'Run "{run.id}" has already started.')
        case events.Leased() if run.lease:
            raise IllegalEvent("leased", f'Run "{run.id}" is already leased to {run.lease.holder}.')
        case events.Released() if not run.unreleased_lease or run.unreleased_lease.nonce != event.nonce:
            raise IllegalEvent("no_lease", f'Run "{run.id}" is not under the lease that is being released.')
        case events.Unblocked() if event.code not in run.blocks:
            raise IllegalEvent("out_of_turn", f'Run "{run.id}" is not blocked as {event.code}.')
        case events.Reopened() if run.ending != "cancelled":
            raise IllegalEvent("out_of_turn", f'Run "{run.id}" is {run.status}. Only a cancelled run can be reopened.')
        case events.Archived() if not run.ending:
            raise IllegalEvent("out_of_turn", f'Run "{run.id}" is {run.status}. Cancel it before archiving it.')


def _step(run: Run, id: str) -> Step:
    if id not in run.steps:
        raise IllegalEvent("unknown_step", f'Run "{run.id}" has no step "{id}".')
    return run.steps[id]


def _check_progress(run: Run, step: Step, event: StepStarted | StepWaiting | StepSaved | StepEnded) -> None:
    if objection := _not_theirs(step, event):
        raise IllegalEvent("forbidden", objection)
    _check_lease(run, step)
    late = side(step.node) == "work" and step.status == "cancelled" and not step.ended
    expected = ("ready",) if isinstance(event, StepStarted) else ("running", "waiting")
    if step.status not in expected and not late:
        raise IllegalEvent("out_of_turn", f'Step "{step.id}" is {step.status}, not {" or ".join(expected)}.')


def _check_lease(run: Run, step: Step) -> None:
    """Work's steps move only under a lease, and a tick's only without one. So work cannot merge or approve."""
    if side(step.node) == "work" and not run.lease:
        raise IllegalEvent("no_lease", f'Step "{step.id}" can run only under a lease.')
    if side(step.node) == "tick" and run.lease:
        raise IllegalEvent("leased", f'Step "{step.id}" belongs to a tick, and the run is leased to work.')


def _not_theirs(step: Step, event: StepStarted | StepWaiting | StepSaved | StepEnded) -> str | None:
    if isinstance(step.node, FOLDED):
        return f'The engine itself runs "{step.path}".'
    if event.actor != SYSTEM and (event.actor != f"{AGENT}:{step.id}" or not isinstance(step.node, AgentNode)):
        return f'An agent may end only its own step, and {event.actor!r} is not the agent of "{step.id}".'
    if isinstance(event, StepSaved) and not isinstance(step.node, AgentNode):
        return f'"{step.path}" is not an agent, so it has no work to save.'
    if isinstance(event, StepWaiting) and side(step.node) == "work":
        return f'"{step.path}" has nothing to wait for.'
    if isinstance(step.node, HumanNode) and isinstance(event, StepEnded) and not _withdraws(event):
        return f'Only a person can answer "{step.path}".'
    return None


def _withdraws(event: StepEnded) -> bool:
    return isinstance(event, StepFinished) and event.result.status == "ok" and event.result.outcome in WITHDRAWALS


def _check_decision(run: Run, step: Step, event: Decided) -> None:
    if not isinstance(step.node, HumanNode):
        raise IllegalEvent("not_decidable", f'"{step.path}" is not a human node, so there is nothing to decide.')
    if step.status not in ("running", "waiting"):
        raise IllegalEvent("not_decidable", f'"{step.path}" is not waiting for a decision: it is {step.status}.')
    _check_lease(run, step)
    if event.outcome not in step.node.outcomes:
        choices = " or ".join(step.node.outcomes)
        raise IllegalEvent("unknown_outcome", f'"{step.path}" takes {choices}, not {event.outcome!r}.')
    if event.review in run.reviews:
        raise IllegalEvent("spent", f"Review {event.review} has already decided a step.")
