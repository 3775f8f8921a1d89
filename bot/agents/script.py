"""`--fake`: recorded answers that replace the models and nothing else."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from bot.agents.parse_result import Unusable, read_result
from bot.agents.task import Task
from bot.document.parse import parse
from bot.engine.result import Result
from bot.engine.state import Step
from bot.errors import Invalid, Problem, StepError
from bot.graph.model import AgentNode, CommandNode, HttpNode

if TYPE_CHECKING:
    from bot.sandbox.box import Box

Fault = tuple[tuple[str | int, ...], str, str]  # where, what is wrong, the fix


@dataclass(frozen=True)
class Script:
    name: str
    answers: dict[str, list[Any]]

    @classmethod
    def load(cls, data: bytes, name: str) -> Self:
        """Only the file's shape is checked here. A malformed result is an answer that a model could give too."""
        document = parse(data, name)
        value: Any = document.value
        problems = [Problem(name, message, fix, *document.locate(path)) for path, message, fix in _faults(value)]
        if problems:
            raise Invalid(problems)
        return cls(name, value["nodes"])

    def answer(self, task: Task) -> Result:
        answers = self._named(task.run, task.step) or self.answers.get("*")
        if not answers:
            raise StepError(
                "unscripted",
                f'{self.name} has no answer for node "{task.step.path}". Add "{task.step.path}" or "*" under "nodes".',
            )
        task.trace.model = "script"
        while True:
            answer = _nth(answers, task.step.turn + task.trace.asked_again)
            said = _act(answer, task.node, task.box, task.stop)
            try:
                result = read_result(said, task.node.outcomes)
                if objection := task.check(result):
                    raise Unusable(objection)
                return result
            except Unusable as objection:
                task.ask_again(str(objection))

    def stand_in(self, run: str, step: Step, box: "Callable[[], Box] | None" = None) -> Result | None:
        """The answer for a `command` or `http` node that the script names. `box` is for its `files` and `shell`."""
        if not isinstance(step.node, CommandNode | HttpNode) or not (answers := self._named(run, step)):
            return None
        node = AgentNode(type="agent", id=step.node.id, timeout=step.node.timeout)
        try:
            return read_result(_act(_nth(answers, step.turn), node, box, None), node.outcomes)
        except Unusable as error:
            raise StepError("bad_result", f'{self.name}: node "{step.path}": {error}') from None

    def _named(self, run: str, step: Step) -> list[Any] | None:
        keys = (f"{run}/{step.path}", f"{run}/{step.node.id}", step.path, step.node.id)
        return next((self.answers[key] for key in keys if key in self.answers), None)


def _nth(answers: list[Any], index: int) -> Any:
    return answers[min(index, len(answers) - 1)]


def _act(answer: Any, node: AgentNode, box: "Callable[[], Box] | None", stop: threading.Event | None) -> Any:
    """Do the answer's `files` and `shell`, and give back what is left: the result."""
    if not isinstance(answer, dict):
        return answer
    if answer.get("files") or answer.get("shell"):
        if box is None:
            raise StepError(
                "bad_result", f'Node "{node.id}" has no workspace. Drop `files` and `shell` from its answer.'
            )
        _change_files(answer.get("files") or {}, node, box())
        if answer.get("shell"):
            _run_shell(answer["shell"], node, box(), stop)
    return {key: value for key, value in answer.items() if key not in ("files", "shell")}


def _change_files(changes: dict[str, str | None], node: AgentNode, box: "Box") -> None:
    from bot.sandbox import files

    for path, text in changes.items():
        if text is None:
            files.delete(box.root, path, node.writes)
        else:
            files.write(box.root, path, text.encode(), node.writes)


def _run_shell(line: str, node: AgentNode, box: "Box", stop: threading.Event | None) -> None:
    # The exit code is ignored, as an agent is free to ignore it.
    ran = box.run(line, timeout=node.timeout, cwd=node.cwd, writes=node.writes, stop=stop)
    if stop and stop.is_set():
        raise StepError("stopped", "The step was stopped.")
    if ran.timed_out:
        raise StepError("timeout", f'The script\'s `shell` ran past the timeout of node "{node.id}".')


def _faults(script: Any) -> Iterator[Fault]:
    if not isinstance(script, dict) or not isinstance(script.get("nodes"), dict):
        yield (), 'A script needs a "nodes" object.', 'Write {"nodes": {"<node>": [result, ...]}}.'
        return
    for node, answers in script["nodes"].items():
        if not isinstance(answers, list) or not answers:
            yield ("nodes", node), f'"{node}" must be a list of at least one result.', 'Write [{"summary": "..."}].'
            continue
        for index, answer in enumerate(answers):
            if isinstance(answer, dict):
                yield from _action_faults(answer, ("nodes", node, index))


def _action_faults(answer: dict[str, Any], path: tuple[str | int, ...]) -> Iterator[Fault]:
    if not isinstance(answer.get("shell", ""), str):
        yield (*path, "shell"), "`shell` must be text.", "Give one shell line."
    if not isinstance(files := answer.get("files", {}), dict):
        yield (*path, "files"), "`files` must be an object.", "Map each path to its text, or to null to delete it."
        return
    for name, text in files.items():
        if not isinstance(text, str | None):
            yield (*path, "files", name), f'The content of "{name}" is not text.', "Give text, or null to delete it."
