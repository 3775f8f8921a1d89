"""Keeps a test runner waiting inside the test command, so that a try pays for neither's start.

When the command gets to pytest or to a JavaScript runner, the probe stops it there. For each line that it reads from
the pipe `again`, it runs a copy of itself, and writes that copy's exit code to the pipe `done`. One copy of jest
makes several runs.
"""

import os
import select
import threading
import time
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from bot.errors import StepError
from bot.proof.probing import OnFailure, Probes, probes_for
from bot.proof.results import Observation
from bot.sandbox.box import Box

_RUNNERS = frozenset({"pytest", "node", "jest", "vitest", "mocha", "ava", "jasmine", "tape", "uvu"})
_POLL_SECONDS = 0.05
_LIFETIME = 24 * 3600  # `close` ends it long before


class Repeater:
    def __init__(self, box: Box, command: str, stop: threading.Event | None) -> None:
        self._box, self._command, self._stop = box, command, stop
        self._open = ExitStack()
        self._probes: Probes | None = None

    @staticmethod
    def supports(runners: Collection[str]) -> bool:
        return len(runners) == 1 and _RUNNERS.issuperset(runners)

    def start(self, timeout: float) -> bool:
        """Starts the command unless it is running. Says whether its runner is waiting."""
        if self._probes:
            return True
        probes = self._open.enter_context(probes_for(self._box))
        self._again, self._done = self._pipe(probes, "again"), self._pipe(probes, "done")
        # If no runner waits, the command runs on. No test has this name, so that costs little.
        probes.request(["no such file"], "stop", tests_only=True, repeat=True)
        ending = threading.Event()
        pool = self._open.enter_context(ThreadPoolExecutor(1))
        self._open.callback(ending.set)
        self._running: Future[object] = pool.submit(probes.run, self._command, _LIFETIME, ending)
        self._probes = probes
        return self._answer(timeout) is not None

    def run(self, only: Collection[str] | None, on_failure: OnFailure, timeout: float) -> Observation:
        assert self._probes, "it has to be started first"
        probes, began = self._probes, time.monotonic()
        probes.forget_reports()
        probes.request(only, on_failure, tests_only=True)
        os.write(self._again, b"\n")
        code = self._answer(timeout)
        seconds = time.monotonic() - began
        if code is None:
            return Observation(1, timed_out=seconds >= timeout, seconds=seconds)
        return probes.with_reports(Observation(code, seconds=seconds))

    def close(self) -> None:
        """Ends the command with all that it started. It can be started again."""
        self._probes = None
        self._open.close()

    def _pipe(self, probes: Probes, name: str) -> int:
        """Opened before any of the project's code runs, and for both ends, so that no use of it can block."""
        os.mkfifo(probes.folder / name)
        pipe = os.open(probes.folder / name, os.O_RDWR | os.O_NONBLOCK)
        self._open.callback(os.close, pipe)
        return pipe

    def _answer(self, timeout: float) -> int | None:
        """The next exit code. If none comes, the command is ended."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline and not self._running.done():
            if self._stop and self._stop.is_set():
                raise StepError("stopped", "The tests were stopped before they ended.")
            if select.select([self._done], [], [], _POLL_SECONDS)[0]:
                return int(os.read(self._done, 100) != b"0\n")
        self.close()
        return None
