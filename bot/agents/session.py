"""One task on one lane."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bot.agents.client import Client
from bot.agents.task import Task
from bot.agents.verdict import Unusable
from bot.config.model import Config
from bot.engine.result import Result
from bot.sandbox.box import Box, Mount


@dataclass(frozen=True)
class Session:
    task: Task
    config: Config
    client: Client
    box: Box
    ledger: Path

    @property
    def ledger_mount(self) -> Mount:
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
