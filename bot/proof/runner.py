"""Runs the tests of a tree in a fresh checkout, with probes that make the test runner report each test."""

import hashlib
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bot.config.model import Config
from bot.errors import StepError
from bot.git.repository import Repository
from bot.proof.probing import OnFailure, run_command, run_tests
from bot.proof.results import SETUP, Case, Observation
from bot.sandbox.box import Box
from bot.sandbox.environment import Environment

MAX_CACHED = 200
FAILURE_TTL = 3600  # seconds. A failure may be the machine's fault, such as a database that was down.
_FEW_FILES = 50
_SETTINGS = {"test", "setup", "test_timeout", "test_reports", "env", "services", "sandbox", "grants"}
_OBSERVATION = TypeAdapter(Observation)


class ResultCache:
    """Observations on disk, by what was run, on which tree and with which settings."""

    def __init__(self, folder: Path, config: Config) -> None:
        self._folder = folder
        self._settings = config.model_dump_json(include=_SETTINGS)
        self._locks: dict[Path, threading.Lock] = {}

    def recall(
        self, key: object, observe: Callable[[], Observation], keep: Callable[[Observation], bool]
    ) -> Observation:
        path = self._folder / hashlib.sha256(ascii((self._settings, key)).encode()).hexdigest()
        with self._locks.setdefault(path, threading.Lock()):  # runs that share a base test it once
            with suppress(OSError, ValidationError):
                known = _OBSERVATION.validate_json(path.read_bytes())
                if known.ok or (keep(known) and time.time() - path.stat().st_mtime < FAILURE_TTL):
                    return known
            seen = observe()
            if seen.ok or keep(seen):
                self._store(path, seen)
            return seen

    def _store(self, path: Path, seen: Observation) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_OBSERVATION.dump_json(seen))
        with suppress(FileNotFoundError):  # another run is tidying too
            for old in sorted(self._folder.iterdir(), key=lambda file: file.stat().st_mtime)[:-MAX_CACHED]:
                old.unlink()


@dataclass(frozen=True)
class Runner:
    repo: Repository
    config: Config
    environment: Environment
    base: str  # whose `setup` every checkout starts from
    stop: threading.Event | None

    def check(self, revision: str, line: str) -> Observation:
        return self._observe(revision, lambda box: run_command(box, line, self.config.test_timeout, self.stop))

    def tests(self, revision: str, only: Collection[str] | None = None, go_on: bool = True) -> Observation:
        """`only` is a request: runners that cannot take it run everything. Without `go_on`, failures end a chain."""
        command, timeout, junit = self.config.test or "", self.config.test_timeout, self.config.test_reports
        on_failure: OnFailure = "continue" if go_on else "exit"
        return self._observe(
            revision,
            lambda box: run_tests(box, command, timeout, only=only, on_failure=on_failure, junit=junit, stop=self.stop),
        )

    def _observe(self, revision: str, run: Callable[[Box], Observation]) -> Observation:
        """A `setup` that fails on the base stops the run. On any other tree it is that tree's failure."""
        try:
            with self.environment.checkout(revision, self.base, self.stop) as checkout:
                seen = run(checkout.box)
                return replace(seen, rewrote=checkout.workspace.vacate())
        except StepError as error:
            if error.code != "setup_failed" or revision == self.base:
                raise
            return Observation(1, str(error), runners=SETUP)

    def without_flakes(self, revision: str, run: Observation, suspects: Collection[Case]) -> Observation:
        """`run`, once its flaky failures have been found out by running them again."""
        if run.timed_out or run.unfinished:
            return run
        if not run.runners and run.code:
            again = self.tests(revision)
            return replace(again, flaky=("the test command",)) if again.ok else run
        if not (failed := [case for case in suspects if case.outcome == "failed"]):
            return run
        files = {case.file for case in failed}
        if len(files) < min(len(run.files), _FEW_FILES):
            # Alone is quick, but settles it only one way: a test that another file upsets passes alone every time.
            alone = self.tests(revision, files)
            if all(alone.outcome(case.id) == "failed" for case in failed):
                return run
        return run.after_rerun(self.tests(revision), failed)
