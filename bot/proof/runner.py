"""Runs a tree's tests or checks in a fresh checkout, and tells flaky failures from real ones."""

import math
import threading
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import dataclass, replace

from bot.config.model import Config
from bot.errors import StepError
from bot.git.repository import Repository
from bot.proof.probing import OnFailure, run_command, run_tests
from bot.proof.progress import Say, ticking
from bot.proof.results import SETUP, Case, Choice, Observation, ids
from bot.sandbox.box import Box
from bot.sandbox.environment import Environment

Suspects = Callable[[Observation], Collection[Case]]


@dataclass(frozen=True)
class Runner:
    repo: Repository
    config: Config
    environment: Environment
    base: str  # whose `setup` every checkout starts from
    stop: threading.Event | None
    say: Say | None = None  # for progress
    purpose: str = "Tests"  # what the progress calls the run
    probed: bool = True
    max_seconds: float = math.inf  # a shorter limit than `test_timeout`

    def check(self, revision: str, command: str) -> Observation:
        return self._in_checkout(revision, command, lambda box: self._run_plainly(box, command))

    def tests(
        self,
        revision: str,
        only: Choice = None,
        on_failure: OnFailure = "continue",
        tests_only: bool = False,
        suspects: Suspects | None = None,
    ) -> Observation:
        """Runs the test command: see `run_tests`. The failures that `suspects` picks are rerun: they may be flaky."""
        command = self.config.test or ""
        may_be_flaky: list[Case] = []

        def run_in(box: Box) -> Observation:
            run = self._run_tests(box, only, on_failure, tests_only)
            failed = [case for case in suspects(run) if case.outcome == "failed"] if suspects else []
            if failed and not (run.timed_out or run.unfinished):
                alone = self._run_tests(box, ids(failed))
                may_be_flaky.extend(case for case in failed if alone.outcome(case.id) != "failed")
            return run

        run = self._in_checkout(revision, command, run_in)
        if may_be_flaky:
            # That a test passes alone settles nothing: one that another test upsets does so every time.
            return run.after_rerun(self.tests(revision, only, on_failure, tests_only), may_be_flaky)
        if suspects and run.code and not (run.runners or run.timed_out):
            again = self.tests(revision, only, on_failure, tests_only)
            return replace(again, flaky=("the test command",)) if again.ok else run
        return run

    def base_tests(self) -> Observation:
        """The base's results. If its tests fail only because of the probes, then its results without them."""
        run = self.tests(self.base, suspects=lambda run: run.failures)
        is_explained = run.failures and all(case.wants_code or case.blames_sandbox for case in run.failures)
        if run.ok or run.timed_out or is_explained or self.config.test_reports:
            return run
        plain = replace(self, probed=False).tests(self.base)
        # A command such as `pytest || true` exits with 0 either way, and only the probes see its failures.
        if plain.ok and ((run.unfinished and not run.cases) or self.tests(self.base, on_failure="exit").code):
            return plain
        return run

    def can_choose(self, run: Observation) -> bool:
        """Whether the runners of this run can be told which tests to run."""
        return not self.config.test_reports and {"TAP", "bun"}.isdisjoint(run.runners)

    def _run_tests(
        self, box: Box, only: Choice, on_failure: OnFailure = "continue", tests_only: bool = False
    ) -> Observation:
        command, timeout, junit = self.config.test or "", self._timeout, self.config.test_reports
        if not self.probed:
            return replace(self._run_plainly(box, command), unprobed=True)
        return run_tests(
            box, command, timeout, only=only, on_failure=on_failure, tests_only=tests_only, junit=junit, stop=self.stop
        )

    def _run_plainly(self, box: Box, command: str) -> Observation:
        return run_command(box, command, self._timeout, self.stop)

    @property
    def _timeout(self) -> float:
        return min(self.config.test_timeout, self.max_seconds)

    def _in_checkout(self, revision: str, command: str, run: Callable[[Box], Observation]) -> Observation:
        """A `setup` that fails on the base stops the run. On any other tree it is that tree's failure."""
        progress = ticking(self.say, f"{self.purpose}: `{command.strip()}`") if self.say else nullcontext()
        try:
            with progress, self.environment.checkout(revision, self.base, self.stop) as checkout:
                seen = run(checkout.box)
                if revision == self.base:
                    checkout.keep_compiler_caches(command)
                return replace(seen, rewrote=checkout.workspace.vacate())
        except StepError as error:
            if error.code != "setup_failed" or revision == self.base:
                raise
            return Observation(1, str(error), runners=SETUP)
