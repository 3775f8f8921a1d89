"""Command and http nodes: the steps that call something outside, under a grant."""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from bot.engine.briefing import scope
from bot.engine.result import Result
from bot.errors import StepError
from bot.graph.model import CommandNode, HttpNode
from bot.graph.references import resolve
from bot.loop.work.attempt import Attempt, Performer

LARGEST_VARIABLE = 120_000  # Linux refuses to start a program with a variable over 128 KiB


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


CALLS: dict[str, Performer] = {"command": command, "http": http}


def _stand_in(attempt: Attempt) -> Result | None:
    script = attempt.tools.options.script
    return script.stand_in(attempt.run.id, attempt.step, attempt.files.box) if script else None


def _run(attempt: Attempt) -> Result:
    from bot.sandbox.grants import command_denial

    node = attempt.step.node
    assert isinstance(node, CommandNode)
    if denial := command_denial(attempt.tools.tip.config, node.command):
        raise StepError("permission_denied", denial)
    variables = _variables(attempt.inputs)
    ran = attempt.files.box().run(node.command, timeout=node.timeout, cwd=node.cwd, env=variables, stop=attempt.stop)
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
        if "\0" in value or len(value.encode(errors="replace")) > LARGEST_VARIABLE:
            raise StepError("bad_input", f"{name} holds a NUL or is over 120 kB. Pass that value in a file instead.")
    return variables


def _send(attempt: Attempt, node: HttpNode, request: Any) -> Result:
    from bot.sandbox.http_request import send

    url, headers, body = request
    if not isinstance(url, str):
        raise StepError("bad_input", f"Its url, {node.url}, must be text, not {json.dumps(url)[:80]}.")
    headers = {name: _text(value) for name, value in headers.items()}
    answer: Any = send(attempt.tools.tip.config, node.method, url, headers, body, node.timeout)
    return Result(outcome="complete" if answer["ok"] else "fail", summary=f"HTTP {answer['status']}", output=answer)


def _text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
