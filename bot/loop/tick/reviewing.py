"""A human node that asks about code: the answer is a review of the run's pull request."""

from bot.engine.events import Decided, StepFinished
from bot.engine.state import Run, Step
from bot.forge.reviews import outcome_of, without_command
from bot.forge.snapshot import Review
from bot.forge.wording import pull as wording
from bot.graph.model import AgentNode, HumanNode
from bot.journal.file import Journal
from bot.loop.facts import facts_of, recorded, uses
from bot.loop.gate import Candidate, counted_checks, current_reviews, objections
from bot.loop.tick.context import Tick
from bot.loop.tick.following import (
    Ending,
    candidate,
    checkpoint_at,
    checkpoint_of,
    code_pull,
    finished,
    merged_checkpoint,
    move_workspace,
    target_tip,
    waits,
)


def is_code_review(run: Run, step: Step) -> bool:
    """It follows `open-pr`, directly or through other people's reviews."""
    if any(getattr(step.graph.by_id[name], "uses", None) == "open-pr" for name in step.node.needs):
        return True
    cause = step.cause
    return uses(cause, "open-pr") or bool(cause and cause.node.type == "human" and is_code_review(run, cause))


def review_code(now: Tick, journal: Journal, step: Step) -> Ending:
    run = journal.run
    asked = candidate(now, run, code_pull(now, run))
    if objection := new_objection(run, asked, step):
        build_on_head(now, journal, asked)
        return decision(now, step, asked, objection)
    if back := setback(now, journal, step, asked):
        return back
    if review := answer(run, asked, step):
        build_on_head(now, journal, asked)
        return decision(now, step, asked, review)
    return waits(step, wording.awaiting_review(step.node, [check.name for check in counted_checks(asked, "held")]))


def new_objection(run: Run, asked: Candidate, step: Step) -> Review | None:
    outcomes = step.node.outcomes if isinstance(step.node, HumanNode) else ("reject",)
    return _first_unspent(run, objections(asked), outcomes)


def answer(run: Run, asked: Candidate, step: Step) -> Review | None:
    assert isinstance(step.node, HumanNode)
    return _first_unspent(run, current_reviews(asked), step.node.outcomes)


def decision(now: Tick, step: Step, asked: Candidate, review: Review) -> Decided:
    note = now.redactor.text(without_command(now.forge.note(asked.pull, review)))
    outcome = outcome_of(review) or ""
    return Decided(actor=f"person:{review.author}", step=step.id, outcome=outcome, note=note, review=review.id)


def build_on_head(now: Tick, journal: Journal, asked: Candidate) -> None:
    """Rework starts from the branch as it is, with whatever people have put on it."""
    checkpoint = checkpoint_of(journal.run)
    if checkpoint.parents[0] != asked.pull.head:
        move_workspace(now, journal, checkpoint_at(now, checkpoint.target, asked.pull.head))


def setback(now: Tick, journal: Journal, step: Step, asked: Candidate) -> StepFinished | None:
    """What has happened to the pull request that no review can put right. The graph must have an edge for it."""
    routed = step.graph.targets
    if asked.pull.head not in asked.heads and (step.node.id, "changed") in routed:
        if now.forge.tip(asked.branch) != asked.pull.head:
            return None  # the forge is still showing the head from before a push
        move_workspace(now, journal, checkpoint_at(now, asked.target, asked.pull.head), landing=False)
        return finished(step, "changed", "Somebody pushed to the branch. Their commits need a proof and an approval.")
    if asked.pull.head not in asked.heads or (step.node.id, "fail") not in routed:
        return None
    if back := outdated(journal.run, step) or _red_check(now, journal, step, asked):
        build_on_head(now, journal, asked)
        return back
    if asked.pull.rules == "conflict":
        return conflict(now, journal, step, asked.pull.head, target_tip(now, asked.target))
    return None


def conflict(now: Tick, journal: Journal, step: Step, head: str, base: str) -> StepFinished | None:
    target = checkpoint_of(journal.run).target
    checkpoint, conflicts = merged_checkpoint(now, target, head, base)
    if not conflicts:
        return None
    move_workspace(now, journal, checkpoint, landing=False)
    return finished(step, "fail", wording.conflict(target, conflicts))


def outdated(run: Run, step: Step) -> StepFinished | None:
    """The requirement was edited after the last agent that could change files had read it."""
    edited = facts_of(run).edited
    writers = [each for each in run.steps.values() if isinstance(each.node, AgentNode) and each.node.writes != ()]
    if edited and writers and writers[-1].seen < edited and (step.node.id, "fail") in step.graph.targets:
        return finished(step, "fail", "The requirement was edited. Bring the change in line with its new text.")
    return None


def _red_check(now: Tick, journal: Journal, step: Step, asked: Candidate) -> StepFinished | None:
    """A failing check is run once more before it counts."""
    reruns = facts_of(journal.run).reruns
    for check in counted_checks(asked, "failed"):
        if reruns.get(check.name) == check.id:
            continue  # its rerun has not reported yet
        if check.name not in reruns and now.forge.rerun(check):
            reruns = {**reruns, check.name: check.id}
            now.append(journal, recorded(reruns=reruns))
            continue
        return finished(step, "fail", now.redactor.text(wording.red_check(check.name, now.forge.log(check))))
    return None


def _first_unspent(run: Run, reviews: list[Review], outcomes: tuple[str, ...]) -> Review | None:
    spent = {*run.reviews, *facts_of(run).heeded}
    return next((review for review in reviews if review.id not in spent and outcome_of(review) in outcomes), None)
