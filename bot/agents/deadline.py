"""Runs slow work so that a stop, the node's timeout or a time budget ends it at once."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from bot.agents.meter import Meter
from bot.engine.result import Usage
from bot.errors import StepError

T = TypeVar("T")
_POLL_SECONDS = 0.05


class Deadline:
    def __init__(self, meter: Meter, stop: threading.Event, timeout: float) -> None:
        self.meter = meter
        self._stop = stop
        self._limit = self._timeout = timeout or math.inf
        self._started = self._charged = time.monotonic()

    def check(self) -> None:
        """Raises StepError if the step has to stop. Call it before spending anything."""
        self._check_time()
        self.meter.check()

    def check_tool_call(self) -> None:
        """The reply that asks for it has been paid for, so a spent budget for tokens or money does not stop it."""
        self._check_time()
        self.meter.check(ignoring=("tokens", "usd"))

    def charge(self) -> None:
        now = time.monotonic()
        self.meter.add(Usage(seconds=now - self._charged))
        self._charged = now

    def sleep(self, seconds: float) -> None:
        """Waits for a provider. That does not count toward the node's timeout."""
        self._timeout += seconds
        self.run(lambda halt: halt.wait(seconds))

    def run(self, work: Callable[[threading.Event], T], *, abandon: bool = False) -> T:
        """Run `work`, which is told by its event when to give up. Unless it can be abandoned, wait until it has."""
        halt = threading.Event()
        outcome: Future[T] = Future()

        def attempt() -> None:
            try:
                outcome.set_result(work(halt))
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=attempt, daemon=True).start()
        try:
            while not wait([outcome], _POLL_SECONDS).done:
                self._check_time()
        finally:
            halt.set()
            if not abandon:
                wait([outcome])
        return outcome.result()

    def _check_time(self) -> None:
        self.charge()
        if self._stop.is_set():
            raise StepError("stopped", "The step was stopped.")
        if self._charged - self._started > self._timeout:
            raise StepError("timeout", f"The agent did not finish in {self._limit:g} s. Raise the node's timeout.")
        self.meter.check(ignoring=("tokens", "usd", "tool_calls"))
