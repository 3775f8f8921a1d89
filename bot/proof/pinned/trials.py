"""Runs tests in one checkout again and again, each time with some files replaced."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from bot.config.model import Config
from bot.errors import StepError
from bot.proof.pinned.repeater import Repeater
from bot.proof.probing import OnFailure, run_command, run_tests
from bot.proof.results import SETUP, Case, Observation
from bot.proof.syntax import language_of
from bot.sandbox import files
from bot.sandbox.environment import Checkout

_LOG = "autodev-marks"


class Trials:
    def __init__(
        self,
        checkout: Checkout,
        config: Config,
        green: Observation,
        sources: Mapping[str, bytes],
        stop: threading.Event | None,
        build: Callable[[Mapping[str, bytes]], None] | None = None,
    ) -> None:
        """`build` puts files in place where `setup` makes something of them, so that writing them is not enough."""
        self._checkout, self._config, self._green, self._sources = checkout, config, green, sources
        self._stop, self._build = stop, build
        self._repeater: Repeater | None = None
        self._may_repeat = not config.test_reports and Repeater.supports(green.runners)
        self._rebuilds = bool(build)  # for each try
        self.log_path = checkout.box.visible(checkout.box.tmp / _LOG)

    def close(self) -> None:
        if self._repeater:
            self._repeater.close()
        self._repeater = None

    def survey(self, marked: Mapping[str, bytes], tests: Sequence[Case], timeout: float) -> tuple[Observation, str]:
        """Runs tests on marked files, and gives the marks' log too."""
        if not (self._build and all(map(language_of, self._sources))):  # a file of another kind takes no marks
            return self._survey(marked, tests, timeout)
        # `setup` may build what these tests never use. Then they reach the same marks without a new build.
        end = time.monotonic() + timeout
        self.close()
        self._rebuilds = True
        built, built_log = self._survey(marked, tests, timeout)
        if not built_log or built.timed_out:
            return built, built_log
        self._build({})
        self._rebuilds = False
        run, log = self._survey(marked, tests, end - time.monotonic())
        if {*log.splitlines()} == {*built_log.splitlines()}:
            return run, log
        self.close()
        self._rebuilds = True
        return built, built_log

    def _survey(self, marked: Mapping[str, bytes], tests: Sequence[Case], timeout: float) -> tuple[Observation, str]:
        began, box = time.monotonic(), self._checkout.box
        if self._may_repeat and not (self._repeater or self._rebuilds):
            self._repeater = Repeater(box, self._config.test or "", self._stop)
        files.write(box.tmp, _LOG, b"")
        run = self.run(marked, tests, timeout, bail=False)
        log = ""
        with suppress(StepError):
            log = files.read(box.tmp, _LOG).decode(errors="replace")
        # The runner alone is not enough where the command builds the code first, or starts several runners.
        if self._repeater and not run.timed_out and not (log and run.files >= {test.file for test in tests}):
            self.close()
            self._may_repeat = False
            return self._survey(marked, tests, timeout - (time.monotonic() - began))
        return run, log

    def run(self, edited: Mapping[str, bytes], tests: Sequence[Case], timeout: float, bail: bool) -> Observation:
        """Runs tests with these files in place of the change's. With `bail`, it stops at the first failure."""
        only = self._ids(tests)
        on_failure: OnFailure = "stop" if bail else "continue"
        began = time.monotonic()
        if self._repeater and not self._repeater.start(timeout):  # on the code as it is, which its earlier steps accept
            return Observation(1, timed_out=time.monotonic() - began >= timeout)
        try:
            with self._in_place(edited):
                return self._run(only, on_failure, timeout)
        except StepError as error:
            if error.code != "setup_failed":
                raise
            return Observation(1, str(error), runners=SETUP)

    def _run(self, only: list[str] | None, on_failure: OnFailure, timeout: float) -> Observation:
        if self._repeater:
            return self._repeater.run(only, on_failure, timeout)
        box, command, junit, stop = self._checkout.box, self._config.test or "", self._config.test_reports, self._stop
        if not self._green.runners:
            return run_command(box, command, timeout, stop)
        return run_tests(
            box, command, timeout, only=only, on_failure=on_failure, tests_only=True, junit=junit, stop=stop
        )

    def _ids(self, tests: Sequence[Case]) -> list[str] | None:
        """Files stand for their tests where they can, and None for the whole suite."""
        left_out = set(self._green.passes).difference(tests)
        if not left_out:
            return None
        in_part = {test.file for test in left_out}
        if any(test.file in in_part for test in tests):
            return [test.id for test in tests]
        return sorted({test.file for test in tests})

    @contextmanager
    def _in_place(self, edited: Mapping[str, bytes]) -> Iterator[None]:
        if self._build and self._rebuilds:
            self._build(edited)
            yield
            return
        try:
            for path, data in edited.items():
                files.write(self._checkout.box.root, path, data)
            yield
        finally:
            for path in edited:
                files.write(self._checkout.box.root, path, self._sources[path])
