"""Performs agent, command and http nodes."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from bot.agents.task import Task, Trace
from bot.engine.briefing import Briefing, earlier_results, scope
from bot.engine.names import safe_name
from bot.engine.result import Result
from bot.engine.result_checks import violation
from bot.engine.state import QUESTION
from bot.errors import StepError
from bot.graph.model import AgentNode, CommandNode, HttpNode
from bot.graph.references import resolve
from bot.loop.facts import facts_of
from bot.loop.memory_pages import planned_files
from bot.loop.mining import repeats_rejected
from bot.loop.run_state import Requirement, as_mapping, needs_tests, replies_in, replies_of, requirement_input, title_of
from bot.loop.work.actions import preview_proof
from bot.loop.work.context import Attempt, Performer, Tools
from bot.loop.work.progress import restore_progress, save_progress
from bot.text import bullets, clip, paragraphs

if TYPE_CHECKING:
    from bot.agents.memory import Topic

MAX_VARIABLE_BYTES = 120_000  # Linux refuses to start a program with a variable over 128 KiB
_MAX_TOPIC_FILES = 200
_MAX_DENIALS = 5
# The ways for a step to break off that say nothing against its work so far.
_RESUMABLE = (QUESTION, "model-unavailable", "budget", "timeout", "stopped")


def agent(attempt: Attempt) -> Callable[[], Result]:
    tools, step, run, files = attempt.tools, attempt.step, attempt.run, attempt.files
    trace = attempt.trace = Trace(log=[step.progress.notes] if step.progress and step.progress.notes else [])
    task = Task(
        run=run.id,
        step=step,
        briefing=_with_review(attempt),
        earlier={} if tools.options.script else earlier_results(run, step),
        notes=partial(tools.read_notes, run.id),
        box=files.box,
        read=tools.default_branch.text,
        files_under=partial(_files_under, tools),
        diff=files.diff,
        version=lambda: files.checkpoint.commit if files.checkpoint else "",
        ledger=attempt.ledger,
        memory=lambda: tools.memory,
        topic=partial(_topic, attempt),
        check=partial(_objection, attempt),
        meter=attempt.meter,
        stop=attempt.stop,
        transcript=tools.local / "runs" / safe_name(run.id) / "transcripts" / f"{safe_name(step.id)}.jsonl",
        trace=trace,
        prove=partial(preview_proof, attempt) if step.node.may_write and needs_tests(run.graph) else None,
    )

    def perform() -> Result:
        start = files.checkpoint
        restore_progress(attempt)
        try:
            result = tools.agents.answer(task)
            if question := _question(result, trace):
                raise StepError(QUESTION, question)
        except StepError as error:
            if error.code in _RESUMABLE:
                attempt.progress = save_progress(attempt, start, trace.notes(), error)
            raise
        # The maintainer is shown these, and so learns what to grant.
        refused = [f"The agent was refused something. {line}" for line in _denials(trace)]
        return result.model_copy(update={"not_checked": (*result.not_checked, *refused)})

    return perform


def _question(result: Result, trace: Trace) -> str:
    """An agent that gives up after a denial needs a person too: another attempt would meet the same denial."""
    if result.question or result.status != "failed" or not trace.denied:
        return result.question
    return paragraphs(result.summary, "It was refused:", bullets(_denials(trace)))


def _denials(trace: Trace) -> list[str]:
    return list(dict.fromkeys(clip(text.partition("\n")[0], 400) for text in trace.denied))[:_MAX_DENIALS]


def _files_under(tools: Tools, folder: str) -> list[str]:
    if tools.found_repo and tools.default_branch.commit:
        return tools.repo.files(tools.default_branch.commit, folder)
    return sorted(str(path.relative_to(tools.root)) for path in (tools.root / folder).rglob("*.md"))


def _with_review(attempt: Attempt) -> Briefing:
    """Every agent of a rework gets the maintainers' words, in any graph and at every attempt."""
    briefing, cause, rework = attempt.briefing, attempt.step.cause, facts_of(attempt.run).rework
    if not (rework and rework.briefing):
        return briefing
    told = as_mapping(cause.result.output).get("note") if cause and cause.result else None
    review = {name: part for name, part in rework.briefing.items() if part != told}
    return replace(briefing, inputs={**briefing.inputs, "maintainers_review": review})


def _topic(attempt: Attempt) -> "Topic":
    from bot.agents.memory import Topic, file_words

    run, point = attempt.run, attempt.files.checkpoint
    changes = attempt.tools.repo.changes(point.base, point.commit) if point and point.has_changes else []
    paths = tuple(dict.fromkeys([*planned_files(run), *(change.path for change in changes)]))[:_MAX_TOPIC_FILES]
    about = Requirement.read(requirement_input(run) or run.input.get("seed"))
    subject = [title_of(run), *about.tags, file_words(paths)]
    return Topic(" ".join(subject), " ".join([about.body, *about.acceptance]), paths)


def _objection(attempt: Attempt, result: Result) -> str | None:
    node = attempt.step.node
    assert isinstance(node, AgentNode)
    if result.question:
        return None
    if wrong := violation(attempt.step, result) or repeats_rejected(attempt.run, attempt.step, result.output):
        return wrong
    if not node.may_write or result.status == "failed":
        return None
    return attempt.files.record() or attempt.files.unresolved() or _missing_replies(attempt, result)


def _missing_replies(attempt: Attempt, result: Result) -> str | None:
    """A model is reminded once. After that the pull request says which points have no reply."""
    facts = facts_of(attempt.run)
    reminded = attempt.trace is None or attempt.trace.asked_again or attempt.tools.options.script
    if not facts.rework or facts.persons_pull or reminded:
        return None
    given = replies_of(attempt.run, facts.rework.since) | replies_in(result)
    missing = ", ".join(str(number) for number in range(1, len(facts.rework.points) + 1) if str(number) not in given)
    form = '`output.replies`, as [{"point": 1, "text": "what you did, or why not"}]'
    return f"These of the maintainers' points have no reply: {missing}. Give them in {form}." if missing else None


def command(attempt: Attempt) -> Callable[[], Result]:
    def perform() -> Result:
        result = _stand_in(attempt) or _run(attempt)
        if reason := attempt.files.record():
            raise StepError("refused", reason)
        return result

    return perform


def http(attempt: Attempt) -> Callable[[], Result]:
    node = attempt.step.node
    assert isinstance(node, HttpNode)
    request = resolve([node.url, dict(node.headers), node.body], scope(attempt.run, attempt.step))
    send = partial(_send, attempt, node, request)
    return lambda: _stand_in(attempt) or send()


def _stand_in(attempt: Attempt) -> Result | None:
    script = attempt.tools.options.script
    return script.stand_in(attempt.run.id, attempt.step, attempt.files.box) if script else None


def _run(attempt: Attempt) -> Result:
    from bot.sandbox.grants import command_denial

    node = attempt.step.node
    assert isinstance(node, CommandNode)
    if denial := command_denial(attempt.tools.config, node.command):
        raise StepError("permission_denied", denial)
    variables = _variables(attempt.inputs)
    script = f"set -e\n{node.command}"  # as in Actions, the first failing line ends it
    ran = attempt.files.box().run(script, timeout=node.timeout, cwd=node.cwd, env=variables, stop=attempt.stop)
    if attempt.stop.is_set():
        raise StepError("stopped", "The step was stopped.")
    passed = ran.code == 0 and not ran.timed_out
    ending = f"Timed out after {node.timeout:g} s." if ran.timed_out else f"Exited with {ran.code}."
    last_words = [] if passed else (ran.stderr.strip() or ran.stdout.strip()).splitlines()[-1:]
    return Result(
        outcome="complete" if passed else "fail",
        summary=" ".join([ending, *(line.strip() for line in last_words if len(line) <= 300), *ran.denied]),
        output={"stdout": ran.stdout, "stderr": ran.stderr, "code": ran.code},
    )


def _variables(inputs: dict[str, Any]) -> dict[str, str]:
    """Values reach a command as data, never as part of its shell line."""
    variables = {f"INPUT_{re.sub(r'[^A-Z0-9]', '_', name.upper())}": _text(value) for name, value in inputs.items()}
    variables["AUTODEV_INPUT"] = json.dumps(inputs, ensure_ascii=False)
    for name, value in variables.items():
        if "\0" in value or len(value.encode(errors="replace")) > MAX_VARIABLE_BYTES:
            raise StepError("bad_input", f"{name} holds a NUL or is over 120 kB. Pass that value in a file instead.")
    return variables


def _send(attempt: Attempt, node: HttpNode, request: Any) -> Result:
    from bot.sandbox.http_request import send

    url, headers, body = request
    if not isinstance(url, str):
        raise StepError("bad_input", f"Its url, {node.url}, must be text, not {json.dumps(url)[:80]}.")
    headers = {name: _text(value) for name, value in headers.items()}
    answer: Any = send(attempt.tools.config, node.method, url, headers, body, node.timeout)
    return Result(outcome="complete" if answer["ok"] else "fail", summary=f"HTTP {answer['status']}", output=answer)


def _text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


NODES: dict[str, Performer] = {"agent": agent, "command": command, "http": http}
