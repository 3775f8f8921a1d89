"""One try at one step."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Event as Signal
from typing import Any

from bot.agents.meter import Meter
from bot.agents.task import Trace
from bot.engine.briefing import Briefing
from bot.engine.events import Event
from bot.engine.result import Result
from bot.engine.state import Run, Step
from bot.loop.work.files import RunFiles
from bot.loop.work.tools import Tools


@dataclass
class Attempt:
    tools: Tools
    files: RunFiles
    run: Run  # changes while steps run: read it when preparing, not when performing
    events: list[Event]
    ledger: Callable[[], Path]  # renders it, and gives its folder
    step: Step
    briefing: Briefing
    meter: Meter
    stop: Signal
    trace: Trace | None = None
    excused: bool = False

    @property
    def inputs(self) -> dict[str, Any]:
        return self.briefing.inputs


# Prepares a step on work's own thread, and gives back the slow part.
Performer = Callable[[Attempt], Callable[[], Result]]
