"""Puts agents' questions to the maintainers: those of the `ask` action, and those that an agent stops its step for."""

from contextlib import suppress
from typing import Any

from bot.agents.memory import ISSUE_AUTHOR
from bot.agents.task import granted
from bot.engine.briefing import inputs
from bot.engine.events import Noted, StepFinished, StepStarted, Unblocked
from bot.engine.names import safe_name
from bot.engine.result import Result
from bot.engine.state import QUESTION, Run, Step
from bot.forge.protocol import ForgeRefused
from bot.forge.wording import comments as wording
from bot.journal.journal import Journal
from bot.loop.facts import Facts, facts_of
from bot.loop.run_state import conversation_of, question_of, title_of
from bot.loop.tick.context import Ending, Tick, finished, waits


def ask(tick: Tick, journal: Journal, step: Step) -> Ending:
    run = journal.run
    question = str(inputs(run, step).get("question") or "").strip()
    if not question:
        return finished(step, "complete", "There is nothing to ask.")
    if notes := _notes_since(journal, step):
        return _answered(run, step, question, notes)
    if step.status != "waiting":
        _post(tick, run, step, question)
    return waits(step, f"The agent asks: {question}")


def follow_questions(tick: Tick, journal: Journal) -> None:
    """Posts each question that blocks the run, once. A person's note answers it, and so does granting what it names."""
    run, facts = journal.run, facts_of(journal.run)
    if QUESTION not in run.blocks or run.lease or facts.asker:  # the reply to `/autodev ask` carries its question
        return
    asking = list(filter(question_of, run.stalled))
    if all(_is_granted(tick, step) for step in asking):
        tick.append(journal, Unblocked(code=QUESTION))
    elif new := [step for step in asking if step.id not in facts.asked]:
        for step in new:
            _post(tick, run, step, question_of(step))
        tick.set_facts(journal, Facts(asked=(*facts.asked, *(step.id for step in new))))


def _is_granted(tick: Tick, step: Step) -> bool:
    added = set(granted(tick.config)).difference(step.progress.grants if step.progress else ())
    names = (entry.removeprefix("the command ").removeprefix("the host ") for entry in added)
    return any(f"`{name}`" in question_of(step) or ("." in name[1:] and name in question_of(step)) for name in names)


def _notes_since(journal: Journal, step: Step) -> list[Noted]:
    """A note from before the question is for the next agent, and answers nothing."""
    asked = next(event.seq for event in journal.events if isinstance(event, StepStarted) and event.step == step.id)
    return [event for event in journal.events if isinstance(event, Noted) and event.seq > asked]


def _answered(run: Run, step: Step, question: str, notes: list[Noted]) -> StepFinished:
    exchange = {"question": question, "answer": "\n\n".join(note.text for note in notes)}
    # The system's notes are replies that a maintainer has vouched for.
    by = ", ".join(dict.fromkeys(note.actor.partition(":")[2] or ISSUE_AUTHOR for note in notes))
    output: Any = {**exchange, "by": by, "conversation": [*conversation_of(run), exchange]}
    return StepFinished(step=step.id, result=Result(outcome="answered", summary=f"{by} answered.", output=output))


def _post(tick: Tick, run: Run, step: Step, question: str) -> None:
    issue = facts_of(run).issue
    number = issue or facts_of(run).pull or tick.control.dashboard_number
    if not number:
        return
    text = (
        wording.question_on_issue(question) if issue else wording.question_on_dashboard(question, run.id, title_of(run))
    )
    with suppress(ForgeRefused):  # the issue is locked or gone; the run's status shows the question too
        tick.conversation.say(number, f"ask:{safe_name(run.id)}:{step.id}", text)
