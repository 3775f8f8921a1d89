"""What a person can do to a run. The command line, the board and comments on GitHub all come through here."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from bot.engine.events import Archived, Cancelled, Event, Noted, Paused, Recorded, Renamed, Resumed, Unarchived
from bot.engine.state import Run, Step
from bot.errors import AutodevError
from bot.forge.snapshot import Comment
from bot.graph.model import Graph, HumanNode
from bot.journal.journal import Journal
from bot.loop.facts import Facts, facts_event, facts_of
from bot.loop.loop_state import read_control, write_control
from bot.loop.project import Project
from bot.loop.run_state import is_merge, is_merge_proof, is_stopped

MAX_NOTE_LENGTH = 60_000
_REVIEW_STATES = {"approve": "approved", "reject": "changes_requested"}


def journal_of(project: Project, run_id: str) -> Journal:
    return project.store.load(project.known(run_id))


def resume(project: Project, run_id: str, who: str) -> None:
    """Goes on with a blocked, paused or cancelled run. Nothing is written for any other that is unfinished."""
    from bot.loop.tick.context import Tick
    from bot.loop.tick.reopen import reopen

    def reopen_if_cancelled() -> None:
        if (journal := journal_of(project, run_id)).run.status == "cancelled":
            reopen(Tick(project), journal, "", f"person:{who}")

    project.store.transact(reopen_if_cancelled)
    _tell(project, run_id, who, lambda run: Resumed() if is_stopped(run) else None)


def pause(project: Project, run_id: str, who: str) -> None:
    _tell(project, run_id, who, lambda run: None if run.paused else Paused())


def cancel(project: Project, run_id: str, who: str) -> None:
    _tell(project, run_id, who, lambda run: Cancelled(reason=f"{who} cancelled it."))


def merge(project: Project, run_id: str, who: str) -> None:
    """Lets an approved change land on its latest proof, although its target has moved since."""

    def allow(run: Run) -> Event:
        if not any(is_merge(step) or is_merge_proof(step) for step in run.open.values()):
            raise AutodevError(f"{run.id} is not waiting for its merge. Approve its pull request first.")
        return facts_event(Facts(merge_now=who))

    _tell(project, run_id, who, allow)


def note(project: Project, run_id: str, who: str, text: str) -> None:
    _tell(project, run_id, who, lambda run: Noted(text=_checked(project, text, "note")))


def rename(project: Project, run_id: str, who: str, title: str) -> None:
    _tell(project, run_id, who, lambda run: Renamed(title=_checked(project, title, "title")), after_end=True)


def archive(project: Project, run_id: str, who: str) -> None:
    _tell(project, run_id, who, lambda run: None if run.archived else Archived(), after_end=True)


def unarchive(project: Project, run_id: str, who: str) -> None:
    _tell(project, run_id, who, lambda run: Unarchived() if run.archived else None, after_end=True)


def switch(project: Project, *, on: bool) -> None:
    store = project.store
    store.transact(lambda: write_control(store, read_control(store).model_copy(update={"on": on})))


def start_graph(project: Project, graph: Graph, given: dict[str, Any]) -> str:
    """Starts a run by hand, and returns its id."""
    from bot.loop.tick.admission import QueuedRequirement, start_run
    from bot.loop.tick.context import Tick

    def start() -> str:
        tick = Tick(project)
        run_id = stem = f"{graph.name}-{datetime.fromtimestamp(tick.time, UTC):%Y%m%d-%H%M%S}"
        number = 1
        while project.store.has(run_id):
            run_id = f"{stem}-{(number := number + 1)}"
        start_run(tick, QueuedRequirement(run_id, graph.name, tick.redactor.value(given)), graph)
        return run_id

    return project.store.transact(start)


def ask(project: Project, run_id: str, who: str, question: str) -> str:
    """Starts the run that answers a question about a run's pull request, and returns its id."""
    from bot.loop.tick.ask_and_fix import start_answer
    from bot.loop.tick.context import Tick

    def start() -> str:
        tick, pulls = Tick(project), facts_of(journal_of(project, run_id).run).pulls
        if not pulls:
            raise AutodevError(f"{run_id} has no pull request yet, so there is nothing to ask about.")
        comment = Comment(int(tick.time * 1000), pulls[-1], who, "", tick.time, on_pull=True)
        return start_answer(tick, comment, _checked(project, question, "question"))

    return project.store.transact(start)


def fix(project: Project, branch: str, who: str, request: str) -> str:
    """Starts the run that repairs a person's branch, and returns its id."""
    from bot.loop.tick.ask_and_fix import start_fix
    from bot.loop.tick.context import Tick

    def start() -> str:
        tick = Tick(project)
        if not tick.forge.tip(branch):
            raise AutodevError(f'There is no branch "{branch}".')
        number = tick.forge.persons_pull(branch, tick.config.target or tick.default_branch.name)
        for summary in project.store.summaries():
            if summary.status not in ("done", "cancelled") and summary.fact("pull") == number:
                raise AutodevError(f"{summary.id} is at work on {branch}. Give it a note, or cancel it first.")
        return start_fix(tick, number, who, _checked(project, request, "request") if request else "", tick.time)

    return project.store.transact(start)


def questions(run: Run) -> list[tuple[Step, int]]:
    """The steps that a review can answer, each with its pull request."""
    facts = facts_of(run)
    asking = [step for step in run.open.values() if step.node.type == "human" or is_merge(step)]
    pulls = [facts.questions[step.id].pull if step.id in facts.questions else facts.pull for step in asking]
    return [(step, pull) for step, pull in zip(asking, pulls, strict=True) if pull and step.status == "waiting"]


def outcomes(step: Step) -> tuple[str, ...]:
    return step.node.outcomes if isinstance(step.node, HumanNode) else tuple(_REVIEW_STATES)


def decide(project: Project, run_id: str, who: str, outcome: str, text: str = "", node: str | None = None) -> None:
    """The local forge's review. Like any review, it takes effect at the next tick."""

    def review() -> None:
        run = journal_of(project, run_id).run
        step, number = _question(project, run, node)
        if outcome not in outcomes(step):
            raise AutodevError(f'"{outcome}" is not an answer to "{step.path}". Give: {", ".join(outcomes(step))}.')
        body = _checked(project, text, "note") if text else ""
        state = _REVIEW_STATES.get(outcome, "commented")
        project.local_forge.review(number, who, state, f"/autodev decide {outcome}\n{body}")

    project.store.transact(review)


def _question(project: Project, run: Run, node: str | None) -> tuple[Step, int]:
    asked = [(step, pull) for step, pull in questions(run) if node in (None, step.id, step.path)]
    if not asked:
        where = f' at "{node}"' if node else ""
        raise AutodevError(f"not_decidable: {run.id} is {run.status}, and asks for no decision{where}.")
    if link := project.links.pull(asked[0][1]):
        raise AutodevError(f"On GitHub a decision is a review. Give it at {link}.")
    unanswered = [(step, pull) for step, pull in asked if not project.local_forge.pull(pull).reviews]
    return (unanswered or asked)[0]


def _tell(project: Project, run_id: str, who: str, say: Callable[[Run], Event | None], after_end: bool = False) -> None:
    def append() -> None:
        journal = journal_of(project, run_id)
        if journal.run.ended and not after_end:
            raise AutodevError(f"{run_id} is {journal.run.status} already.")
        if event := say(journal.run):
            actor = event.actor if isinstance(event, Recorded) else f"person:{who}"  # facts are the system's
            journal.append(event.model_copy(update={"actor": actor, "at": project.clock()}))
            project.store.flush()

    project.store.transact(append)


def _checked(project: Project, text: str, what: str) -> str:
    from bot.sandbox.redact import Redactor

    if not text.strip() or len(text) > MAX_NOTE_LENGTH:
        raise AutodevError(f"A {what} needs between 1 and {MAX_NOTE_LENGTH:,} characters.")
    return Redactor.from_environment(project.default_branch.config).text(text.strip())
