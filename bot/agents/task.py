"""Everything that an agent is given for one step."""

import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from bot.agents.meter import Meter
from bot.engine.briefing import Briefing
from bot.engine.result import Result
from bot.engine.state import Step
from bot.errors import StepError
from bot.graph.model import AgentNode

if TYPE_CHECKING:
    from bot.agents.memory import Memory, Topic
    from bot.sandbox.box import Box

MAX_REASKS = 2


@dataclass
class Trace:
    """How the answer was reached. It is filled in as the step goes, so it is there after a failure too."""

    model: str = ""
    fallbacks: list[str] = field(default_factory=list)
    asked_again: int = 0


@dataclass
class Task:
    run: str
    step: Step
    briefing: Briefing
    notes: Sequence[str]
    box: "Callable[[], Box]"  # lazy, and the same box on every call
    read: Callable[[str], str | None]  # a file at the default branch's tip
    diff: Callable[[], str]
    ledger: Callable[[], Path]
    memory: "Callable[[], Memory]"  # lazy: it may have to be downloaded
    topic: "Callable[[], Topic]"
    check: Callable[[Result], str | None]  # an objection to say back
    meter: Meter
    stop: threading.Event
    transcript: Path
    trace: Trace = field(default_factory=Trace)

    @property
    def node(self) -> AgentNode:
        assert isinstance(self.step.node, AgentNode)
        return self.step.node

    def ask_again(self, objection: str) -> None:
        """Count one more refused answer, or give up: no answer is ever made up in its place."""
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
