"""A human node that asks about code: the answer is a review of the run's pull request."""

from bot.engine.events import Decided
from bot.engine.state import Run, Step
from bot.forge.markup import fit
from bot.forge.reviews import outcome_of, without_command
from bot.forge.snapshot import Review
from bot.forge.wording import pull as wording
from bot.graph.model import HumanNode
from bot.journal.journal import Journal
from bot.loop.facts import facts_of, recorded, uses
from bot.loop.gate import Candidate, counted_checks, current_reviews, objections, uncounted
from bot.loop.tick.context import Tick
from bot.loop.tick.following import Ending, candidate, code_pull, waits
from bot.loop.tick.setbacks import build_on_head, routes, setback

MOST_REMARKS = 20  # further reviews that go along with a request for changes; each costs a request
REMARKS_BUDGET = 20_000  # characters


def is_code_review(run: Run, step: Step) -> bool:
    """It follows `open-pr`, directly or through other people's reviews."""
    if any(getattr(step.graph.by_id[name], "uses", None) == "open-pr" for name in step.node.needs):
        return True
    cause = step.cause
    return uses(cause, "open-pr") or bool(cause and cause.node.type == "human" and is_code_review(run, cause))


def review_code(now: Tick, journal: Journal, step: Step) -> Ending:
    assert isinstance(step.node, HumanNode)
    run = journal.run
    asked = candidate(now, run, code_pull(now, run))
    if objection := new_objection(run, asked, step):
        return send_back(now, journal, step, asked, objection)
    if back := setback(now, journal, step, asked):
        return back
    if asked.pull.head not in asked.heads and not routes(step, "changed"):
        return waits(step, wording.PUSHED_WITHOUT_ROUTE)
    if review := answer(run, asked, step):
        build_on_head(now, journal, asked)
        return decision(now, step, asked, review)
    held = [check.name for check in counted_checks(asked, "held")]
    return waits(step, wording.awaiting_review(step.node, held, uncounted(asked, step.node.outcomes)))


def new_objection(run: Run, asked: Candidate, step: Step) -> Review | None:
    outcomes = step.node.outcomes if isinstance(step.node, HumanNode) else ("reject",)
    return _first_unspent(run, objections(asked), outcomes)


def answer(run: Run, asked: Candidate, step: Step) -> Review | None:
    assert isinstance(step.node, HumanNode)
    return _first_unspent(run, current_reviews(asked), step.node.outcomes)


def decision(now: Tick, step: Step, asked: Candidate, review: Review) -> Decided:
    note, outcome = _note(now, asked, review), outcome_of(review) or ""
    return Decided(actor=f"person:{review.author}", step=step.id, outcome=outcome, note=note, review=review.id)


def send_back(now: Tick, journal: Journal, step: Step, asked: Candidate, objection: Review) -> Decided:
    """One round of rework hears everybody who objects, with the comments that they left one by one."""
    run, decided = journal.run, decision(now, step, asked, objection)
    authors = {review.author for review in objections(asked) if outcome_of(review) == decided.outcome}
    remarks = [
        review
        for review in unspent(run, [review for review in asked.pull.reviews if review.author in authors])
        if review != objection and review.state != "dismissed" and outcome_of(review) in (None, decided.outcome)
    ][-MOST_REMARKS:]
    notes = [(review.author, _note(now, asked, review)) for review in remarks]
    more = [f"Also from {author}:\n{fit(note, REMARKS_BUDGET // len(notes))}" for author, note in notes if note]
    build_on_head(now, journal, asked)
    heeded = (*facts_of(run).heeded, objection.id, *(review.id for review in remarks))
    now.append(journal, recorded(heeded=heeded, landing=False))
    return decided.model_copy(update={"note": "\n\n".join(filter(None, [decided.note, *more]))})


def _note(now: Tick, asked: Candidate, review: Review) -> str:
    return now.redactor.text(without_command(now.forge.note(asked.pull, review)))


def _first_unspent(run: Run, reviews: list[Review], outcomes: tuple[str, ...]) -> Review | None:
    return next((review for review in unspent(run, reviews) if outcome_of(review) in outcomes), None)


def unspent(run: Run, reviews: list[Review]) -> list[Review]:
    spent = {*run.reviews, *facts_of(run).heeded}
    return [review for review in reviews if review.id not in spent]
