"""Everything that an agent is given for one step."""

import json
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bot.agents.meter import Meter
from bot.agents.parse_result import Unusable
from bot.engine.briefing import Briefing
from bot.engine.result import Result
from bot.engine.state import Step
from bot.errors import StepError
from bot.graph.model import AgentNode
from bot.text import clip_middle, paragraphs

if TYPE_CHECKING:
    from bot.agents.client import Client
    from bot.agents.memory import Memory, Topic
    from bot.config.model import CommandGrant, Config, HttpGrant
    from bot.sandbox.box import Box, Mount, Ran

MAX_REASKS = 2
_MAX_NOTES = 16_000  # characters
_MAX_ENTRY = 600
_BULKY = ("call: ", "output: ")  # files can be read again, so the agent's own words get the room


@dataclass
class Trace:
    """How the answer was reached. It is filled in as the step goes, so it is there after a failure too."""

    model: str = ""
    fallbacks: list[str] = field(default_factory=list)
    asked_again: int = 0
    log: list[str] = field(default_factory=list)  # what the agent has said and done, redacted
    denied: list[str] = field(default_factory=list)  # the commands and hosts that it was refused

    def notes(self) -> str:
        """The log in short, for whoever takes the step up again. It needs no model, since there may be none."""
        entries = (clip_middle(entry, _MAX_ENTRY) if entry.startswith(_BULKY) else entry for entry in self.log)
        return clip_middle(paragraphs(*entries), _MAX_NOTES)


@dataclass
class Task:
    run: str
    step: Step
    briefing: Briefing
    earlier: Mapping[str, Result]  # the latest result of each agent before this one
    notes: Callable[[], Sequence[str]]  # all that maintainers have sent to the run, also during this step
    box: "Callable[[], Box]"  # lazy, and the same box on every call
    read: Callable[[str], str | None]  # a file at the default branch's tip
    files_under: Callable[[str], list[str]]  # the paths in a folder there
    diff: Callable[[], str]
    version: Callable[[], str]  # names the workspace's files as last recorded; empty outside a repository
    ledger: Callable[[], Path]
    memory: "Callable[[], Memory]"  # lazy: it may have to be downloaded
    topic: "Callable[[], Topic]"
    check: Callable[[Result], str | None]  # an objection to say back
    meter: Meter
    stop: threading.Event
    transcript: Path
    trace: Trace = field(default_factory=Trace)
    prove: Callable[[threading.Event], str] | None = None  # says what the proof makes of the files as they are now

    @property
    def node(self) -> AgentNode:
        assert isinstance(self.step.node, AgentNode)
        return self.step.node

    def ask_again(self, objection: str) -> None:
        """Counts one more refused answer. Raises StepError after too many."""
        if self.trace.asked_again >= MAX_REASKS:
            raise StepError(
                "bad_result", f"The agent gave no usable result in {MAX_REASKS + 1} tries. The last: {objection}"
            )
        self.trace.asked_again += 1

    def record(self, kind: str, text: str) -> None:
        """Add to the transcript. `text` must be redacted already."""
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        with self.transcript.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"kind": kind, "text": text}) + "\n")


def granted(config: "Config") -> list[str]:
    """All that the config grants, in words."""
    grants: dict[str, CommandGrant | HttpGrant] = {"command": config.grants.command, "host": config.grants.http}
    entries = [f"any {kind}" for kind, grant in grants.items() if grant.mode == "full"]
    lists = {kind: grant.allow for kind, grant in grants.items() if grant.mode == "allowlist"}
    return entries + [f"the {kind} {entry}" for kind, allowed in lists.items() for entry in allowed]


class Commands(ExitStack):
    """Runs a step's commands. Test tools write, so a read-only step gets a writable copy, which is thrown away."""

    def __init__(self, box: "Box", writes: Sequence[str] | None) -> None:
        super().__init__()
        self.box = box
        self._writes = writes

    def run(self, line: str, **options: Any) -> "Ran":
        if self._writes == () and (copy := self.enter_context(self.box.throwaway())) is not self.box:
            self.box, self._writes = copy, None
        return self.box.run(line, writes=self._writes, **options)


@dataclass(frozen=True)
class Session:
    """One task on one lane."""

    task: Task
    config: "Config"
    client: "Client"
    box: "Box"
    commands: Commands
    ledger: Path

    @property
    def ledger_mount(self) -> "Mount":
        from bot.sandbox.box import Mount

        return Mount(self.ledger, self.box.visible(self.ledger))

    def redact(self, text: str) -> str:
        return self.client.redactor.text(text)

    def record(self, kind: str, text: str) -> None:
        self.task.record(kind, self.redact(text))

    def accept(self, read: Callable[[], Result]) -> Result | str:
        """The result if it stands, or else the objection to say back. Raises StepError after too many."""
        try:
            said: Any = self.client.redactor.value(read().model_dump(mode="json"))
            result = Result.model_validate(said)
            objection = self.task.check(result)
        except Unusable as error:
            objection = str(error)
        if not objection:
            return result
        self.record("objection", objection)
        self.task.ask_again(self.redact(objection))
        return self.redact(objection)
