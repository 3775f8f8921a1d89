"""The pages that a run leaves in the memory. A page's head says what it is about, and its sections say the rest."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from bot.agents.memory import AGENT_ASKED, rules_in
from bot.engine.events import Decided, Noted
from bot.engine.names import safe_name
from bot.engine.state import Run, Step
from bot.engine.transitions import SETBACKS
from bot.errors import StepError
from bot.forge.markup import code, escape_line, strip_invisible
from bot.forge.wording.comments import PASSED_ON
from bot.journal.markdown import fenced
from bot.loop.run_state import is_ask, is_merge, question_of, requirement_of, texts_in, title_of

KINDS = ("plan", "review")  # a graph cannot write where maintainers' notes are kept
_MAX_FILES = 30
_MIN_WORDS = 4  # an approval with fewer is a courtesy


@dataclass(frozen=True)
class Page:
    name: str
    title: str
    markdown: str


def kept_page(run: Run, step: Step, inputs: Mapping[str, Any]) -> Page:
    """What a `remember` step keeps: each of its inputs is a section."""
    if (kind := inputs.get("kind")) not in KINDS:
        raise StepError("bad_input", f"`remember` needs the input `kind`: {' or '.join(KINDS)}.")
    sections = [
        (name.replace("_", " ").capitalize(), value) for name, value in inputs.items() if name not in ("kind", "files")
    ]
    return _page(run, f"{kind}s", _label(run, step), texts_in(inputs.get("files")), sections)


def note_in(step: Step) -> list[tuple[str, Any]]:
    """What a maintainer said at this step that is worth saying only once, as sections."""
    said = step.result.output if step.result else None
    if not isinstance(said, dict):
        return []
    who = said.get("by") or "A maintainer"
    if is_ask(step):
        return [(AGENT_ASKED, said.get("question")), (f"{who} answered", said.get("answer"))]
    if not (isinstance(step.ended, Decided) or is_merge(step)):
        return []
    words = len(str(said.get("note") or "").split())
    worth_keeping = words >= (_MIN_WORDS if step.outcome == "approve" else 1)
    return [(f"{who}, with `{step.outcome}`", said["note"])] if worth_keeping else []


def note_page(run: Run, step: Step, files: Sequence[str]) -> Page:
    return _page(run, "notes", _label(run, step), files, note_in(step))


def message_page(run: Run, note: Noted, files: Sequence[str]) -> Page | None:
    """Of a note that a person sent to the run, if it answers an agent's question or states a rule."""
    if not (who := note.actor.partition(":")[2]) or note.text.startswith(PASSED_ON):  # an outsider sets no rule
        return None
    ended = [step for step in run.steps.values() if step.ended and step.ended.seq < note.seq]
    last = max(ended, key=lambda step: step.ended.seq if step.ended else 0, default=None)
    question = question_of(last) if last else ""
    if not question and not rules_in(note.text):
        return None
    sections = [(AGENT_ASKED, question), (f"{who} {'answered' if question else 'said'}", note.text)]
    return _page(run, "notes", f"{safe_name(run.id)}.note.{note.seq}", files, sections)


def lesson_page(run: Run, files: Sequence[str]) -> Page:
    """Of a merged run: what was done, and what agents wrote down that no review overruled afterwards.

    Nothing says which decision a review rejected, so all that came before it are dropped.
    """
    steps = [(step, step.result) for step in run.steps.values() if step.result and step.delivered]
    rejections = [step for step, result in steps if result.outcome in ("reject", "needs_revision")]
    last_rejection = max((step.delivered for step in rejections), default=0)
    last_by_a_person = max((step.delivered for step in rejections if step.node.type != "agent"), default=0)
    latest = {(step.frame, step.path): step for step, _ in steps}
    changes = [result.summary for step, result in steps if step.node.may_write]
    sections = [("What was merged", changes[-1] if changes else "")]
    for step, result in steps:
        if step.node.type != "agent" or step.delivered < last_by_a_person:
            continue
        if result.outcome in SETBACKS:
            sections.append((f"Sent back by {step.path}", result.summary))
        elif step.delivered > last_rejection and latest[step.frame, step.path] is step:
            sections += [(f"Decision: {each.title}", each.body or each.title) for each in result.decisions]
            sections += [(f"Pitfall: {each.title}", each.body or each.title) for each in result.pitfalls]
    return _page(run, "lessons", safe_name(run.id), files, dict.fromkeys(sections))


def planned_files(run: Run) -> list[str]:
    """The files that the run's latest plan or proposal expects to change."""
    steps = list(run.steps.values())  # a step's thread may ask while the run goes on
    said = (step.result.output for step in reversed(steps) if step.result and step.node.type == "agent")
    return next((files for output in said if isinstance(output, dict) and (files := texts_in(output.get("files")))), [])


def _label(run: Run, step: Step) -> str:
    """Each step has its own page, so one that a person has corrected or deleted is never written again."""
    return f"{safe_name(run.id)}.{safe_name(step.path)}.{step.turn + 1}"


def _page(run: Run, folder: str, label: str, files: Sequence[str], sections: Iterable[tuple[str, Any]]) -> Page:
    title = title_of(run)[:200]
    lists = {"Files": files[:_MAX_FILES], "Tags": requirement_of(run).tags}
    parts = [f"# {escape_line(title)}"]
    parts += [f"{name}: {', '.join(map(code, items))}" for name, items in lists.items() if items]
    parts += [f"## {escape_line(heading[:200])}\n\n{_quoted(value)}" for heading, value in sections if value]
    month = f"{datetime.fromtimestamp(run.started_at, UTC):%Y-%m}"  # GitHub lists only 1,000 files of a folder
    return Page(f"{folder}/{month}/{label}.md", title, "\n\n".join(parts) + "\n")


def _quoted(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, indent=1, ensure_ascii=False)
    return fenced(strip_invisible(text).strip(), "text")
