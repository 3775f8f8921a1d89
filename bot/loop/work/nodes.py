"""Agent, command and http nodes."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bot.agents.task import Task, Trace
from bot.engine.briefing import scope
from bot.engine.contract import violation
from bot.engine.fold import replay
from bot.engine.names import safe_name
from bot.engine.result import Result
from bot.errors import StepError
from bot.graph.model import AgentNode, CommandNode, HttpNode
from bot.graph.references import resolve
from bot.loop.mining import repeats_rejected
from bot.loop.work.attempt import Attempt, Performer

LARGEST_VARIABLE = 120_000  # Linux refuses to start a program with a variable over 128 KiB


def agent(attempt: Attempt) -> Callable[[], Result]:
    tools, step, run = attempt.tools, attempt.step, attempt.run
    attempt.trace = Trace()
    folder = tools.local / "runs" / safe_name(run.id)
    task = Task(
        run=run.id,
        step=step,
        briefing=attempt.briefing,
        notes=[note.text for note in run.notes],
        box=attempt.files.box,
        read=tools.tip.text,
        diff=attempt.files.diff,
        ledger=partial(_render_ledger, attempt, folder / "ledgers" / safe_name(step.id)),
        knowledge={},
        search_knowledge=lambda query: "",
        check=partial(_objection, attempt),
        meter=attempt.meter,
        stop=attempt.stop,
        transcript=folder / "transcripts" / f"{safe_name(step.id)}.jsonl",
        trace=attempt.trace,
    )
    return lambda: tools.agents.answer(task)


def command(attempt: Attempt) -> Callable[[], Result]:
    return partial(_with_stand_in, attempt, partial(_run_command, attempt))


def http(attempt: Attempt) -> Callable[[], Result]:
    node = attempt.step.node
    assert isinstance(node, HttpNode)
    request = resolve([node.url, dict(node.headers), node.body], scope(attempt.run, attempt.step))
    return partial(_with_stand_in, attempt, partial(_send, attempt, node, request))


NODES: dict[str, Performer] = {"agent": agent, "command": command, "http": http}


def _objection(attempt: Attempt, result: Result) -> str | None:
    node = attempt.step.node
    assert isinstance(node, AgentNode)
    if wrong := violation(attempt.step, result) or repeats_rejected(attempt.inputs, result.output):
        return wrong
    if node.writes == () or result.status == "failed":
        return None
    return attempt.files.record() or attempt.files.unresolved()


def _render_ledger(attempt: Attempt, folder: Path) -> Path:
    from bot.journal.ledger import pages

    events = list(attempt.events)
    for name, text in pages(replay(events), events).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def _with_stand_in(attempt: Attempt, perform: Callable[[], Result]) -> Result:
    script = attempt.tools.options.script
    result = (script and script.stand_in(attempt.run.id, attempt.step, attempt.files.box)) or perform()
    if isinstance(attempt.step.node, CommandNode) and (reason := attempt.files.record()):
        raise StepError("refused", reason)
    return result


def _run_command(attempt: Attempt) -> Result:
    from bot.sandbox.grants import command_denial

    node = attempt.step.node
    assert isinstance(node, CommandNode)
    if denial := command_denial(attempt.tools.tip.config, node.command):
        raise StepError("permission_denied", denial)
    variables = _variables(attempt.inputs)
    ran = attempt.files.box().run(node.command, timeout=node.timeout, cwd=node.cwd, env=variables, stop=attempt.stop)
    if attempt.stop.is_set():
        raise StepError("stopped", "The step was stopped.")
    ending = f"Timed out after {node.timeout:g} s." if ran.timed_out else f"Exited with {ran.code}."
    return Result(
        outcome="complete" if ran.code == 0 and not ran.timed_out else "fail",
        summary=" ".join([ending, *ran.denied]),
        output={"stdout": ran.stdout, "stderr": ran.stderr, "code": ran.code},
    )


def _variables(inputs: dict[str, Any]) -> dict[str, str]:
    """Values reach a command as data, never as part of its shell line."""
    variables = {f"INPUT_{re.sub(r'[^A-Z0-9]', '_', name.upper())}": _text(value) for name, value in inputs.items()}
    variables["AUTODEV_INPUT"] = json.dumps(inputs, ensure_ascii=False)
    for name, value in variables.items():
        if "\0" in value or len(value.encode(errors="replace")) > LARGEST_VARIABLE:
            raise StepError("bad_input", f"{name} holds a NUL or is over 120 kB. Pass that value in a file instead.")
    return variables


def _send(attempt: Attempt, node: HttpNode, request: Any) -> Result:
    from bot.sandbox.request import send

    url, headers, body = request
    headers = {name: _text(value) for name, value in headers.items()}
    answer: Any = send(attempt.tools.tip.config, node.method, _text(url), headers, body, node.timeout)
    return Result(outcome="complete" if answer["ok"] else "fail", summary=f"HTTP {answer['status']}", output=answer)


def _text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
