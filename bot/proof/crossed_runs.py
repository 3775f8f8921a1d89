"""Runs the tests of Red and Kept: as few of them as shows what the whole suite would."""

import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from bot.proof.crossed_trees import CrossedTrees
from bot.proof.evidence import Evidence
from bot.proof.green import new_failures
from bot.proof.kept import unreported_suspects
from bot.proof.probing import OnFailure
from bot.proof.red import failing_without, shown_by_tests
from bot.proof.result_cache import ResultCache
from bot.proof.results import SETUP, Case, Choice, Observation, ids
from bot.proof.runner import Runner, Suspects
from bot.proof.selection import kept_choice, may_depend_on_others, red_choices

MAX_TRIED_SINGLY = 8  # files, each of which costs a run of the suite
MARGIN_SECONDS = 60
SLOW_SUITE = 5  # seconds


@dataclass(frozen=True)
class CrossedRuns:
    cache: ResultCache
    trees: CrossedTrees
    commit: str
    sound: Collection[str]  # tests that are known to pass on the change without the others

    def added_to(self, evidence: Evidence, runner: Runner) -> Evidence:
        seconds = max(evidence.base.seconds, evidence.green.seconds)
        # On code that it was not written for, a test may wait for ever.
        runner = replace(runner, max_seconds=5 * seconds + MARGIN_SECONDS)
        red, kept = replace(runner, purpose="Red"), replace(runner, purpose="Kept")
        if seconds < SLOW_SUITE or runner.config.services or not runner.environment.sandbox.enabled:
            return self._with_kept(kept, self._with_red(red, evidence))
        # Each spends most of its time starting up. In sandboxes with no service in common, they cannot meet.
        given_up = threading.Event()
        with ThreadPoolExecutor(1) as beside:
            try:
                with_kept = beside.submit(self._with_kept, replace(kept, stop=runner.stop or given_up), evidence)
                with_red = self._with_red(red, evidence)
                return replace(with_kept.result(), red=with_red.red, red_choice=with_red.red_choice)
            finally:
                given_up.set()

    def _with_red(self, runner: Runner, evidence: Evidence) -> Evidence:
        tree = self.trees.old_code_new_tests()
        # Red is the one chance to see whether a reconfigured command still exits with a failure.
        on_failure: OnFailure = "exit" if evidence.shows_exit else "continue"

        def run_on_old_code(only: Choice) -> Evidence:
            def with_run(run: Observation) -> Evidence:
                return replace(evidence, red=run, red_choice=only)

            def suspects(run: Observation) -> list[Case]:
                # A test that misses the new code is not flaky.
                failed = [case for case in failing_without(with_run(run)) if run.fails(case.id)]
                return [] if any(case.wants_code for case in failed) else failed

            run = run_chosen(self.cache, runner, tree, only, suspects, on_failure)
            is_sound = not run.unfinished and ids(new_failures(evidence.green, run)).issubset(self.sound)
            if not is_sound and self._fails_alone(runner, only, run, self.commit, evidence.green):
                return run_on_old_code(None)
            return with_run(run)

        found = evidence
        choices = red_choices(evidence.change, evidence.base, evidence.green)
        for only in choices if runner.can_choose(evidence.green) else [None][: len(choices)]:
            found = run_on_old_code(only)
            if shown_by_tests(found):
                break
        return found

    def _with_kept(self, runner: Runner, evidence: Evidence) -> Evidence:
        base, trees = evidence.base, self.trees
        if not base.cases and (base.runners or not base.ok):
            return evidence  # it had no tests
        only = kept_choice(evidence.change, base, evidence.green, trees.imported_tests())
        if only is not None and not only:
            return evidence

        def suspects(run: Observation) -> list[Case]:
            return new_failures(base, run)

        tree = trees.new_code_old_tests()
        only = only if runner.can_choose(base) else None
        run = run_chosen(self.cache, runner, tree, only, suspects)
        if self._fails_alone(runner, only, run, runner.base, base):
            only, run = None, run_chosen(self.cache, runner, tree, None, suspects)
        evidence = replace(evidence, kept=run, kept_choice=only)

        files = unreported_suspects(evidence)
        if len(files) > MAX_TRIED_SINGLY:
            return evidence
        singly = {path: run_chosen(self.cache, runner, trees.new_code_old_tests([path]), None) for path in files}
        return replace(evidence, kept_singly=singly)

    def _fails_alone(self, runner: Runner, only: Choice, run: Observation, commit: str, whole: Observation) -> bool:
        """Whether the chosen tests that failed in `run` need the others: alone they fail on `commit` too.

        `whole` is the run of all tests on that commit.
        """
        failed = new_failures(whole, run)
        if not (failed or run.unfinished) or not may_depend_on_others(only, run):
            return False
        all_named = failed and all(case.id in whole.cases for case in failed)
        control = run_chosen(self.cache, runner, commit, ids(failed) if all_named else only)
        return bool(control.unfinished or new_failures(whole, control))


def run_chosen(
    cache: ResultCache,
    runner: Runner,
    tree: str,
    only: Choice,
    suspects: Suspects | None = None,
    on_failure: OnFailure = "continue",
) -> Observation:
    """A run that is about tests alone, so that coverage thresholds and linters do not count."""
    key = runner.repo.tree(tree), only and tuple(sorted(only)), on_failure, runner.probed
    return cache.recall(
        key,
        lambda: runner.tests(tree, only, on_failure, tests_only=True, suspects=suspects),
        keep=lambda run: run.runners != SETUP,  # that may have been an outage
    )
