"""A human node that does not ask about code gets a pull request of its own, with one Markdown file."""

from bot.engine.briefing import briefing
from bot.engine.events import Cancelled, Decided
from bot.engine.names import safe_name
from bot.engine.state import Run, Step
from bot.errors import StepError
from bot.forge.wording import question as wording
from bot.forge.wording.pull import awaiting_review
from bot.graph.model import HumanNode
from bot.journal.journal import Journal
from bot.loop.facts import Question, facts_of, recorded, title_of, work_branch
from bot.loop.gate import Candidate, uncounted
from bot.loop.tick.context import Tick
from bot.loop.tick.following import Ending, voters, waits
from bot.loop.tick.reviewing import answer, decision, new_objection


def ask_question(now: Tick, journal: Journal, step: Step) -> Ending:
    run, node = journal.run, step.node
    assert isinstance(node, HumanNode)
    question = facts_of(run).questions.get(step.id) or _pose(now, journal, step)
    pull = now.pull(question.pull)
    asked = Candidate(pull, question.branch, pull.target, frozenset({question.head, pull.head}), voters=voters(now))
    if review := new_objection(run, asked, step) or answer(run, asked, step):
        return decision(now, step, asked, review)
    if pull.state == "merged" and "approve" in node.outcomes:
        actor = f"person:{pull.closed_by or 'unknown'}"
        return Decided(actor=actor, step=step.id, outcome="approve", review=f"merge-{pull.number}")
    if pull.state != "open":
        return Cancelled(reason=f"{pull.closed_by or 'Somebody'} closed the question without answering it.")
    return waits(step, awaiting_review(node, [], uncounted(asked, node.outcomes)))


def close_answered(now: Tick, journal: Journal) -> None:
    run = journal.run
    questions = facts_of(run).questions
    answered = [step_id for step_id in questions if run.ended or step_id not in run.open]
    if not answered:
        return
    now.save()  # or a crash would leave a closed question with no decision
    for step_id in answered:
        question = questions.pop(step_id)
        if now.pull(question.pull).state == "open":
            now.forge.close_pull(question.pull)
        if question.head:
            now.forge.delete_branch(question.branch, question.head)
    if not run.ended:
        now.append(journal, recorded(questions=questions))


def _pose(now: Tick, journal: Journal, step: Step) -> Question:
    run, node = journal.run, step.node
    assert isinstance(node, HumanNode)
    branch = f"{work_branch(run.id)}+{safe_name(step.id)}"
    title = wording.question_title(node, title_of(run))
    cause = step.cause.result if step.cause else None
    page = wording.question(node, title_of(run), briefing(run, step).inputs, cause, _diff(now, run))
    head = _publish(now, branch, title, page) if now.project.repo else ""
    pull = now.saw(now.forge.open_pull(branch, now.tip.branch, title, page))
    question = Question(pull=pull.number, url=pull.url, branch=branch, head=head)
    now.append(journal, recorded(questions={**facts_of(run).questions, step.id: question}))
    return question


def _diff(now: Tick, run: Run) -> str:
    if not (run.checkpoint and run.checkpoint.has_changes):
        return ""
    now.forge.fetch(*run.checkpoint.commits)
    return now.repo.diff(run.checkpoint.base, run.checkpoint.commit)


def _publish(now: Tick, branch: str, title: str, page: str) -> str:
    path = f"requirements/questions/{branch.removeprefix('autodev/')}.md"
    if head := now.forge.tip(branch):
        if now.repo.read(head, path) is None:
            raise StepError("branch_taken", f"The branch {branch} is somebody else's. Rename or delete it.")
        return head  # a tick pushed it and then died
    tree = now.repo.with_files(now.tip.commit, {path: page.encode()})
    commit = now.repo.commit(tree, (now.tip.commit,), title, sign_off=now.tip.config.pull_requests.sign_off)
    return now.forge.publish(branch, commit, expected=None)
