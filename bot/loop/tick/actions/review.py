"""Human nodes. A person answers with a review: of the run's pull request, or of one that holds only the question."""

from bot.engine.briefing import briefing
from bot.engine.events import Cancelled, Decided
from bot.engine.names import safe_name
from bot.engine.state import Run, Step
from bot.engine.transitions import SETBACKS
from bot.errors import StepError
from bot.forge.feedback import note_of
from bot.forge.reviews import objects, outcome_of
from bot.forge.snapshot import Review
from bot.forge.wording import pull_request as wording
from bot.forge.wording.pull_request import awaiting_review
from bot.graph.actions import opens_pull
from bot.graph.model import HumanNode
from bot.journal.journal import Journal
from bot.journal.ledger.pages import item_of
from bot.loop.facts import Facts, Question, facts_of
from bot.loop.gate import Candidate, counted_checks, current_reviews, objections, uncounted
from bot.loop.run_state import is_merge, title_of, work_branch
from bot.loop.tick.context import Ending, Tick, waits
from bot.loop.tick.pull_sync import build_on_head, candidate_of, code_pull, routes, setback
from bot.loop.tick.reviewers import request_review
from bot.loop.tick.rework import begin_rework, discussion, is_maintainers, remarks_in, review_comments


def ask_person(tick: Tick, journal: Journal, step: Step) -> Ending:
    return (review_code if is_code_review(journal.run, step) else ask_question)(tick, journal, step)


def is_code_review(run: Run, step: Step) -> bool:
    """Whether a human step is about the pull request that an earlier step opened, whatever steps lie between.

    It is not once the pull request has been merged, or has been sent back to an agent.
    """
    if step.id in facts_of(run).questions:
        return False
    behind, seen = [(earlier, False) for earlier in _led_to(step)], set()
    while behind:
        earlier, before_an_agent = behind.pop()
        sent_back = before_an_agent and earlier.outcome in (*SETBACKS, "reject", "changed")
        if earlier in seen or sent_back or is_merge(earlier):
            continue
        if opens_pull(earlier.node):
            return earlier.outcome == "complete"
        seen.add(earlier)
        behind += [(each, before_an_agent or earlier.node.type == "agent") for each in _led_to(earlier)]
    return False


def _led_to(step: Step) -> list[Step]:
    needed = [delivered[-1] for name in step.node.needs if (delivered := step.frame.delivered.get(name))]
    joined = step.gathering.arrived.values() if step.gathering else ()
    return [*needed, *joined, *filter(None, [step.cause or step.frame.owner])]


def review_code(tick: Tick, journal: Journal, step: Step) -> Ending:
    assert isinstance(step.node, HumanNode)
    run = journal.run
    candidate = candidate_of(tick, run, code_pull(tick, run))
    if objection := new_objection(run, candidate, step):
        return send_back(tick, journal, step, candidate, objection)
    if back := setback(tick, journal, step, candidate):
        return back
    if candidate.pull.head not in candidate.heads and not routes(step, "changed"):
        return waits(step, wording.PUSHED_WITHOUT_ROUTE)
    if review := answer(run, candidate, step):
        build_on_head(tick, journal, candidate)
        return decision(tick, step, candidate, review)
    held = [check.name for check in counted_checks(candidate, "held")]
    cause = uncounted(candidate, step.node.outcomes)
    return waits(step, awaiting_review(step.node, held, cause, remote=tick.project.is_remote))


def new_objection(run: Run, candidate: Candidate, step: Step) -> Review | None:
    outcomes = step.node.outcomes if isinstance(step.node, HumanNode) else ("reject",)
    return _first_unspent(run, objections(candidate), outcomes)


def answer(run: Run, candidate: Candidate, step: Step) -> Review | None:
    assert isinstance(step.node, HumanNode)
    return _first_unspent(run, current_reviews(candidate), step.node.outcomes)


def decision(tick: Tick, step: Step, candidate: Candidate, review: Review) -> Decided:
    """An objection carries all that maintainers have said on the pull request. Other answers, their own words."""
    pull = candidate.pull
    if objects(review):
        comments = [each for each in discussion(tick, pull) if is_maintainers(tick, pull, each)]
    else:
        comments = review_comments(tick, pull, [review])
    return _decided(step, review, note_of(remarks_in(tick, comments), review.author))


def send_back(tick: Tick, journal: Journal, step: Step, candidate: Candidate, objection: Review) -> Decided:
    """One round of rework deals with everybody who objects."""
    build_on_head(tick, journal, candidate)
    return _decided(step, objection, begin_rework(tick, journal, candidate.pull, objection))


def _decided(step: Step, review: Review, note: str) -> Decided:
    outcome = outcome_of(review) or ""
    return Decided(actor=f"person:{review.author}", step=step.id, outcome=outcome, note=note, review=review.id)


def _first_unspent(run: Run, reviews: list[Review], outcomes: tuple[str, ...]) -> Review | None:
    return next((review for review in unspent(run, reviews) if outcome_of(review) in outcomes), None)


def unspent(run: Run, reviews: list[Review]) -> list[Review]:
    spent = {*run.reviews, *facts_of(run).heeded}
    return [review for review in reviews if review.id not in spent]


def ask_question(tick: Tick, journal: Journal, step: Step) -> Ending:
    run, node = journal.run, step.node
    assert isinstance(node, HumanNode)
    question = facts_of(run).questions.get(step.id) or _open_question(tick, journal, step)
    pull = tick.pull(question.pull)
    candidate = Candidate(pull, question.branch, pull.target, frozenset({question.head, pull.head}), voters=tick.voters)
    if review := new_objection(run, candidate, step) or answer(run, candidate, step):
        return decision(tick, step, candidate, review)
    if pull.state == "merged" and "approve" in node.outcomes:
        actor = f"person:{pull.closed_by or 'unknown'}"
        return Decided(actor=actor, step=step.id, outcome="approve", review=f"merge-{pull.number}")
    if pull.state != "open":
        return Cancelled(reason=f"{pull.closed_by or 'Somebody'} closed the question without answering it.")
    return waits(step, awaiting_review(node, [], uncounted(candidate, node.outcomes), remote=tick.project.is_remote))


def close_answered(tick: Tick, journal: Journal) -> None:
    run = journal.run
    questions = facts_of(run).questions
    answered = [step_id for step_id in questions if run.ended or step_id not in run.open]
    if not answered:
        return
    tick.save()  # or a crash would leave a closed question with no decision
    for step_id in answered:
        question = questions.pop(step_id)
        if tick.pull(question.pull).state == "open":
            tick.forge.close_pull(question.pull)
        if question.head:
            tick.forge.delete_branch(question.branch, question.head)
    if not run.ended:
        tick.set_facts(journal, Facts(questions=questions))


def _open_question(tick: Tick, journal: Journal, step: Step) -> Question:
    run, node = journal.run, step.node
    assert isinstance(node, HumanNode)
    branch = f"{work_branch(run.id)}+{safe_name(step.id)}"
    item, inputs = tick.redactor.text(item_of(step)), briefing(run, step).inputs
    title = wording.question_title(node, title_of(run), item)
    cause = step.cause.result if step.cause else None
    page = wording.question(node, title_of(run), inputs, cause, _diff(tick, run), item, remote=tick.project.is_remote)
    head = _push_question(tick, branch, title, page) if tick.project.repo else ""
    pull = tick.saw(tick.forge.open_pull(branch, tick.default_branch.name, title, page))
    request_review(tick, run, pull)
    question = Question(pull=pull.number, url=pull.url, branch=branch, head=head)
    tick.set_facts(journal, Facts(questions={**facts_of(run).questions, step.id: question}))
    return question


def _diff(tick: Tick, run: Run) -> str:
    if not (run.checkpoint and run.checkpoint.has_changes):
        return ""
    tick.forge.fetch(*run.checkpoint.commits)
    return tick.repo.diff(run.checkpoint.base, run.checkpoint.commit)


def _push_question(tick: Tick, branch: str, title: str, page: str) -> str:
    path = f"requirements/questions/{branch.removeprefix('autodev/')}.md"
    if head := tick.forge.tip(branch):
        if tick.repo.read(head, path) is None:
            raise StepError("branch_taken", f"The branch {branch} is somebody else's. Rename or delete it.")
        return head  # a tick pushed it and then died
    tree = tick.repo.with_files(tick.default_branch.commit, {path: page.encode()})
    commit = tick.repo.commit(tree, (tick.default_branch.commit,), title, sign_off=tick.config.pull_requests.sign_off)
    return tick.forge.publish(branch, commit, expected=None)
