"""Agent nodes."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from bot.agents.task import Task, Trace
from bot.engine.names import safe_name
from bot.engine.result import Result
from bot.engine.result_checks import violation
from bot.engine.state import Run
from bot.graph.model import AgentNode
from bot.loop.facts import requirement_of, title_of
from bot.loop.mining import repeats_rejected
from bot.loop.pages import planned_files, texts_in
from bot.loop.work.attempt import Attempt, Performer

if TYPE_CHECKING:
    from bot.agents.memory import Topic


def agent(attempt: Attempt) -> Callable[[], Result]:
    tools, step, run = attempt.tools, attempt.step, attempt.run
    attempt.trace = Trace()
    task = Task(
        run=run.id,
        step=step,
        briefing=attempt.briefing,
        notes=[note.text for note in run.notes],
        box=attempt.files.box,
        read=tools.tip.text,
        diff=attempt.files.diff,
        ledger=attempt.ledger,
        memory=lambda: tools.memory,
        topic=partial(_topic, run),
        check=partial(_objection, attempt),
        meter=attempt.meter,
        stop=attempt.stop,
        transcript=tools.local / "runs" / safe_name(run.id) / "transcripts" / f"{safe_name(step.id)}.jsonl",
        trace=attempt.trace,
    )
    return lambda: tools.agents.answer(task)


NODES: dict[str, Performer] = {"agent": agent}


def _topic(run: Run) -> "Topic":
    from bot.agents.memory import Topic, file_words

    wanted = requirement_of(run) or run.input.get("seed")
    about = wanted if isinstance(wanted, dict) else {}
    subject = [title_of(run), *texts_in(about.get("tags")), file_words(planned_files(run))]
    return Topic(" ".join(subject), " ".join([str(about.get("body") or ""), *texts_in(about.get("acceptance"))]))


def _objection(attempt: Attempt, result: Result) -> str | None:
    node = attempt.step.node
    assert isinstance(node, AgentNode)
    if wrong := violation(attempt.step, result) or repeats_rejected(attempt.inputs, result.output):
        return wrong
    if node.writes == () or result.status == "failed":
        return None
    return attempt.files.record() or attempt.files.unresolved()
