"""The system's steps that keep a planned change in order. They are code, and cost no tokens."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from bot.engine.events import Decided
from bot.engine.result import Result
from bot.engine.state import Run
from bot.engine.transitions import SETBACKS
from bot.loop.facts import uses
from bot.loop.pages import kept_page, texts_in
from bot.loop.work.attempt import Attempt, Performer


def plan_gate(attempt: Attempt) -> Callable[[], Result]:
    """The planner can ask for a review, but cannot wave one away."""
    from bot.proof.risk import signals

    inputs = attempt.inputs
    reasons = (
        [f"The planner asks for it: {inputs.get('reason') or 'no reason given'}"] if inputs.get("requested") else []
    )
    reasons += [signal.text for signal in signals(texts_in(inputs.get("files")))]
    if any(step.path == attempt.step.path and step.outcome == "review" for step in attempt.run.steps.values()):
        reasons.append("An earlier plan was sent back.")
    output: Any = {"reasons": reasons}
    summary = " ".join(reasons) or "Nothing calls for a review of the plan."
    return lambda: Result(outcome="review" if reasons else "skip", summary=summary, output=output)


def remember(attempt: Attempt) -> Callable[[], Result]:
    """Work only gives the page, for later nodes to use. The next tick makes it again, and keeps it."""
    run, step, inputs = attempt.run, attempt.step, attempt.inputs

    def perform() -> Result:
        page = kept_page(run, step, inputs)
        return Result(summary=f"For the memory: {page.name}", output=dict(vars(page)))

    return perform


def audit(attempt: Attempt) -> Callable[[], Result]:
    """Compares the change with its plan by git, whatever the implementer says that it did."""
    from bot.proof.risk import outside_plan

    course, planned = _course(attempt.run), texts_in(attempt.inputs.get("planned"))

    def perform() -> Result:
        point = attempt.files.checkpoint
        changes = attempt.tools.repo.changes(point.base, point.commit) if point else []
        changed = sorted({path for change in changes for path in (change.path, change.old_path) if path})
        unplanned = outside_plan(changed, planned)
        output: Any = {"changed": changed, "unplanned": unplanned}
        return Result(
            summary=f"{course} Files changed: {len(changed)}, outside the plan: {len(unplanned)}.".strip(),
            output=output,
        )

    return perform


CLERKS: dict[str, Performer] = {"plan-gate": plan_gate, "remember": remember, "audit": audit}


def _course(run: Run) -> str:
    """Who decided what, and how often the work was sent back."""
    steps = [step for step in run.steps.values() if step.outcome]
    said = []
    if asked := sum(uses(step, "ask") and step.outcome == "answered" for step in steps):
        said.append(f"Questions answered: {asked}.")
    decisions = [(step.path, step.ended) for step in steps if isinstance(step.ended, Decided)]
    said += [f"`{path}`: {each.outcome}, by {each.actor.partition(':')[2]}." for path, each in decisions]
    for path, count in Counter(step.path for step in steps if step.outcome in SETBACKS).items():
        said.append(f"`{path}` sent it back {'once' if count == 1 else f'{count} times'}.")
    return " ".join(said)
