"""Works out how a run stands for a person: its state, what is wrong, what it asks, and what can be done about it.

The board, `status` and `show` all show this, and work out nothing themselves.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from bot.engine.events import StepFinished
from bot.engine.state import QUESTION, Run, Step
from bot.forge.protocol import ForgeRefused
from bot.forge.reviews import outcome_of
from bot.forge.snapshot import Pull, Review
from bot.journal.ledger.pages import Ledger, item_of
from bot.loop import live_processes, run_commands
from bot.loop.facts import facts_of
from bot.loop.gate import Candidate, current_reviews, uncounted
from bot.loop.project import Project
from bot.loop.run_state import (
    agent_results,
    is_ask,
    is_change_proof,
    is_merge_proof,
    proof_in,
    published_parts,
    question_of,
)
from bot.loop.tick.actions.review import unspent
from bot.proof.model import Proof
from bot.text import clip, paragraphs, plural

MAX_WARNINGS = 5
STOPPED = "No process is working on it. Resume it to go on: finished steps do not run again."
PUSHED = "The branch has commits that are not shown here. They are proved first, and then you are asked again."


@dataclass(frozen=True)
class Notice:
    level: Literal["error", "warning", "info"]
    text: str
    node: str = ""  # the path of the one that has the details


@dataclass(frozen=True)
class Answer:
    """A review that was given on this machine."""

    id: str
    outcome: str
    by: str
    note: str


@dataclass(frozen=True)
class Question:
    kind: Literal["change", "decision", "text"]  # review the run's change, choose an outcome, or answer in words
    step: str
    title: str
    item: str = ""  # of the fan-out that it is in
    outcomes: tuple[str, ...] = ()
    heading: str = ""  # the title of its pull request
    page: str = ""  # Markdown
    url: str = ""  # on GitHub, where it is answered
    why: str = ""  # what to know before answering, or the agent's own question
    answer: Answer | None = None  # given, and not yet acted on


@dataclass(frozen=True)
class RunView:
    state: str  # the run's status, or `stopped` or `paused`
    notices: list[Notice]
    questions: list[Question]
    commands: list[str]  # those that make sense now. `retry` works the run again without changing it


@dataclass(frozen=True)
class Proofs:
    change: Proof | None  # of the change as it is now
    merge: Proof | None  # of that change, merged with a target that has moved
    pending: Literal["change", "merge", ""]  # which of the two is being made
    earlier: list[Proof]  # newest first


def view_of(project: Project, run: Run) -> RunView:
    state = state_of(project, run)
    questions = [] if run.ended else _questions(project, run)
    return RunView(state, _notices(run, state, questions), questions, _commands(project, run, state, questions))


def state_of(project: Project, run: Run) -> str:
    if run.status == "running" and not _is_worked_on(project, run):
        return "stopped"
    return "paused" if run.paused and run.status == "waiting" else run.status


def asks_a_person(step: Step) -> bool:
    return step.status == "waiting" and (step.node.type == "human" or is_ask(step))


def proofs_of(run: Run) -> Proofs:
    """A proof stands until a later step changes the files or begins another."""
    change: Proof | None = None
    merge: Proof | None = None
    pending: Literal["change", "merge", ""] = ""
    made: list[Proof] = []
    for step in run.steps.values():
        is_open, proof = step.id in run.open, proof_in(step)
        made += filter(None, [proof])
        if is_merge_proof(step):
            merge, pending = proof, "merge" if is_open else ""
        elif is_change_proof(step):
            change, merge, pending = proof, None, "change" if is_open else ""
        elif (is_open and step.node.may_write) or _changed_files(step):
            change, merge = None, None
    return Proofs(change, merge, pending, [each for each in reversed(made) if each is not change and each is not merge])


def replaced_answers(project: Project, run: Run) -> list[Answer]:
    """The reviews of the run's change that never took effect, because the same person gave another."""
    if not (pull := _local_pull(project, facts_of(run).pull)):
        return []
    latest = {review.author: review for review in pull.reviews}
    return [_answer(review) for review in unspent(run, list(pull.reviews)) if review != latest[review.author]]


def _is_worked_on(project: Project, run: Run) -> bool:
    """On GitHub a run that no job holds waits for the next tick, which also replaces a lost job."""
    if run.lease and run.lease.holder.startswith("process:"):
        return project.is_alive(run.lease.holder) is not False
    return project.is_remote or live_processes.is_working(project.local, run.id)


def _changed_files(step: Step) -> bool:
    return step.node.type != "action" and isinstance(step.ended, StepFinished) and step.ended.checkpoint is not None


def _notices(run: Run, state: str, questions: list[Question]) -> list[Notice]:
    notices = [Notice("info", run.ending_reason)] if run.ending_reason else []
    if not run.ended:
        culprit = run.culprit.path if run.culprit else ""
        notices += [Notice("error", reason, culprit) for code, reason in run.blocks.items() if code != QUESTION]
        asked = {question.step for question in questions}
        waiting = (step for step in run.open.values() if step.status == "waiting" and step.id not in asked)
        notices += dict.fromkeys(Notice("info", step.reason) for step in waiting)
    if state == "stopped":
        notices.insert(0, Notice("warning", STOPPED))
    if report := facts_of(run).report:
        notices.append(Notice("warning", report))
    return [*notices, *_failed_items(run), *_warnings(run)]


def _failed_items(run: Run) -> Iterator[Notice]:
    ledger = Ledger(run)
    for path in ledger.nodes:
        if failed := ledger.failed_items(path):
            which = ", ".join(map(item_of, failed[:3])) + (", …" if len(failed) > 3 else "")
            yield Notice("warning", f"{path} failed for {plural(len(failed), 'item')}: {which}", path)


def _warnings(run: Run) -> list[Notice]:
    """Those in each agent's latest result."""
    latest = {(step.frame, step.path): result for step, result in agent_results(run)}
    found = dict.fromkeys((path, text) for (_, path), result in latest.items() for text in result.warnings)
    notices = [Notice("warning", f"{path} warns: {clip(text, 400)}", path) for path, text in found]
    more = [Notice("warning", f"The ledger has {plural(len(notices) - MAX_WARNINGS, 'more warning')}.")]
    return notices[:MAX_WARNINGS] + more * (len(notices) > MAX_WARNINGS)


def _questions(project: Project, run: Run) -> list[Question]:
    found = [
        _review(project, run, step, number) for step, number in run_commands.questions(run) if step.node.type == "human"
    ]
    for step in run.open.values():
        if is_ask(step) and step.status == "waiting":
            found.append(Question("text", step.id, step.node.title or step.path, item_of(step), why=step.reason))
    for step in filter(question_of, run.stalled):
        found.append(Question("text", step.id, step.node.title or step.path, item_of(step), why=question_of(step)))
    return found


def _review(project: Project, run: Run, step: Step, number: int) -> Question:
    facts, outcomes = facts_of(run), run_commands.outcomes(step)
    of_change = number == facts.pull
    question = Question(
        "change" if of_change else "decision", step.id, step.node.title or step.path, item_of(step), outcomes
    )
    if not (pull := _local_pull(project, number)):
        page = paragraphs(*published_parts(run).values()) if of_change else ""
        return replace(question, page=page, url=project.links.pull(number), why=step.reason)
    heads = frozenset({(of_change and facts.published) or pull.head})
    pull = replace(pull, reviews=tuple(unspent(run, list(pull.reviews))))
    candidate = Candidate(pull, pull.branch, pull.target, heads, frozenset(facts.early))
    given = current_reviews(candidate)
    why = ""
    if pull.head not in heads:
        why = PUSHED
    elif not given and (cause := uncounted(candidate, outcomes)):
        why = f"The last answer does not count: {cause}. Look at the change as it is now, and answer again."
    heading, page = project.local_forge.description(number)
    return replace(question, heading=heading, page=page, why=why, answer=_answer(given[-1]) if given else None)


def _local_pull(project: Project, number: int | None) -> Pull | None:
    if project.is_remote or not number:
        return None
    try:
        return project.local_forge.pull(number)
    except ForgeRefused:  # its file is missing or damaged, which the next tick reports
        return None


def _answer(review: Review) -> Answer:
    """On this machine, the first line of a review is the command that names its outcome."""
    return Answer(review.id, outcome_of(review) or "", review.author or "", review.body.partition("\n")[2].strip())


def _commands(project: Project, run: Run, state: str, questions: list[Question]) -> list[str]:
    if run.archived:
        return ["rename", "unarchive"]
    if run.ended:
        return ["resume", "rename", "archive"] if state == "cancelled" else ["rename", "archive"]
    if run.dead_end:
        return ["rename", "cancel"]
    if state in ("blocked", "paused", "stopped"):
        return ["resume", "note", "rename", "cancel"]
    commands = []
    if state == "waiting" and not project.is_remote and _waits_for_a_tick(run, questions):
        commands.append("retry")
    if any(question.kind == "change" and not question.url for question in questions):
        commands.append("ask")
    return [*commands, "pause", "note", "rename", "cancel"]


def _waits_for_a_tick(run: Run, questions: list[Question]) -> bool:
    """Whether a step may move with nothing more from a person: it has its answer or a push, or is a held-up merge."""
    unanswered = {question.step for question in questions if not question.answer and question.why != PUSHED}
    waiting = (step for step in run.open.values() if step.status == "waiting" and step.id not in unanswered)
    return any(step.node.type in ("human", "action") for step in waiting)
