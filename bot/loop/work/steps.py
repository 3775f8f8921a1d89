"""Performs one step, and turns whatever comes of it into an event."""

import time
from collections.abc import Callable
from functools import partial
from threading import Event as Signal
from types import TracebackType
from typing import Self

from bot.agents.meter import LeaseMeter, Meter
from bot.agents.task import Trace
from bot.engine.briefing import briefing
from bot.engine.budget import exceeded, left
from bot.engine.events import Event, StepFailed, StepFinished, StepSaved, StepStarted
from bot.engine.names import safe_name
from bot.engine.result import Result
from bot.engine.state import Run, Step
from bot.errors import AutodevError, StepError
from bot.graph.actions import ACTIONS
from bot.graph.model import AgentNode
from bot.loop.parcel import StepEvent
from bot.loop.work.context import Attempt, LedgerCopy, Tools
from bot.loop.work.nodes import NODES
from bot.loop.work.workspaces import Workspaces


class Steps:
    def __init__(self, tools: Tools, run: Run, events: list[Event], day: LeaseMeter, stop: Signal) -> None:
        self.tools, self.run, self.events, self.stop = tools, run, events, stop
        self.workspaces = Workspaces(tools, run.checkpoint)
        self.ledger = LedgerCopy(tools.local / "runs" / safe_name(run.id) / "ledger")
        self.day = day
        self.meter = Meter(left(tools.config.budgets.run, run.usage_since_resume), "run", self.day)
        self._was_interrupted = False
        self._attempts: dict[str, Attempt] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.workspaces.close()
        self.tools.cleanup.close()

    def may_start(self, step: Step) -> bool:
        out_of_budget = isinstance(step.node, AgentNode) and (self._spent(self.day) or self._spent(self.meter))
        return not (self.stop.is_set() or self._was_interrupted or out_of_budget)

    def prepare(self, step: Step) -> Callable[[], StepEvent | None]:
        """Reads from the run all that the step needs, so that it can be performed on another thread."""
        meter = Meter(self.tools.config.budgets.step, "step", self.meter)
        attempt = Attempt(
            tools=self.tools,
            files=self.workspaces.take(step, self.run.checkpoint),
            run=self.run,
            events=self.events,
            ledger=lambda: self.ledger.of(self.events),
            step=step,
            briefing=briefing(self.run, step),
            meter=meter,
            stop=_Either(self.stop),
        )
        self._attempts[step.id] = attempt
        node = step.node
        perform = ACTIONS[node.uses].load() if node.type == "action" else NODES[node.type]
        return partial(self._perform, attempt, perform(attempt))

    def cancel(self, step_id: str) -> None:
        self._attempts[step_id].stop.set()

    def with_checkpoint(self, event: StepEvent) -> StepEvent:
        """Called in the order that events are journaled, so an older checkpoint never follows a newer one."""
        if isinstance(event, StepStarted):
            return event
        attempt, checkpoint = self._attempts.pop(event.step), self.run.checkpoint
        wanted = self.run.steps[event.step].status != "cancelled"
        kept = wanted and isinstance(event, StepFinished) and event.result.status != "failed"
        try:
            checkpoint = self.workspaces.keep(event.step, checkpoint) if kept else checkpoint
        except AutodevError as error:
            event, kept = self._ending(attempt, error), False
        self.workspaces.leave(event.step, kept=kept)
        return event if checkpoint == self.run.checkpoint else event.model_copy(update={"checkpoint": checkpoint})

    def _perform(self, attempt: Attempt, perform: Callable[[], Result]) -> StepEvent | None:
        outcome: Result | AutodevError
        try:
            outcome = perform()
        except AutodevError as error:
            outcome = error
        except OSError as error:
            outcome = StepError("machine", f"The machine failed this step: {error}. Put that right.")
        if self._interrupted(outcome):
            self._was_interrupted = True
            progress = attempt.progress
            return StepSaved(step=attempt.step.id, progress=progress, at=time.time()) if progress else None
        return self._ending(attempt, outcome)

    def _interrupted(self, outcome: Result | AutodevError) -> bool:
        """Neither running out of time nor out of today's budget is the step's fault. It runs again later."""
        if isinstance(outcome, Result):
            return False
        over_today = getattr(outcome, "code", "") == "budget" and self._spent(self.day) and not self._spent(self.meter)
        return self.stop.is_set() or over_today

    def _ending(self, attempt: Attempt, outcome: Result | AutodevError) -> StepEvent:
        step, trace, redactor = attempt.step, attempt.trace or Trace(), self.tools.redactor
        common = {
            "at": time.time(),
            "actor": f"agent:{step.id}" if isinstance(step.node, AgentNode) else "system",
            "step": step.id,
            "usage": attempt.meter.usage if any(vars(attempt.meter.usage).values()) else None,
            "model": trace.model,
            "fallbacks": [redactor.text(fallback) for fallback in trace.fallbacks],
            "asked_again": trace.asked_again,
        }
        if isinstance(outcome, Result):
            result = redactor.value(outcome.model_dump(mode="json", exclude_defaults=True))
            return StepFinished.model_validate({**common, "result": result, "excused": attempt.excused})
        code = getattr(outcome, "code", "error")
        reason = redactor.text(str(outcome))
        return StepFailed.model_validate({**common, "code": code, "reason": reason, "progress": attempt.progress})

    @staticmethod
    def _spent(meter: Meter) -> bool:
        return exceeded(meter.budget, meter.usage) is not None


class _Either(Signal):
    """Set by itself, or because all work is stopping."""

    POLL = 0.1

    def __init__(self, everything: Signal) -> None:
        super().__init__()
        self._everything = everything

    def is_set(self) -> bool:
        return super().is_set() or self._everything.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not self.is_set() and (remaining := deadline - time.monotonic()) > 0:
            super().wait(min(self.POLL, remaining))
        return self.is_set()
