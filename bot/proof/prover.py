"""Decides which runs a proof needs, has them observed, and hands them to the judge."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from bot.config.model import CONFIG_PATH, Config
from bot.errors import StepError
from bot.git.repository import Repository
from bot.proof.crossed_trees import CrossedTrees
from bot.proof.evidence import Evidence, Finding, with_output
from bot.proof.green import check, green, new_failures, why_unusable
from bot.proof.judge import conclude, red_and_kept, refusal_by_paths
from bot.proof.model import Proof
from bot.proof.paths import PathKinds, protected
from bot.proof.red import failing_without
from bot.proof.results import Observation
from bot.proof.risk import notices
from bot.proof.runner import ResultCache, Runner
from bot.sandbox.environment import Environment
from bot.text import plural, some

Stop = threading.Event | None


class Prover:
    def __init__(
        self,
        repo: Repository,
        config: Config,
        environment: Environment,
        cache: Path,
        graph_names: Collection[str] = (),
    ) -> None:
        self._repo, self._config, self._environment, self._graph_names = repo, config, environment, graph_names
        self._cache = ResultCache(cache, config)

    def baseline(self, base: str, stop: Stop = None) -> str:
        """One line on the base's tests. Raises StepError if a change's failures could not be told from the base's."""
        runner = self._runner(base, stop)
        self._environment.prepare_spare(base)  # the agent will keep this checkout, and its proof needs another
        run = self._base(runner)
        for name, line in self._config.checks.run.items():
            if not (checked := self._check(runner, base, line)).ok:
                fault = f"The check `{name}` fails on the base already. Fix that, or take it out of `checks.run`."
                raise StepError("red_base", with_output(fault, checked))
        if not run.runners and run.ok:
            return "The base's test command exits with 0. It gives no per-test results."
        if not run.cases:
            return "The base has no tests."
        failing = f" Failing already: {some([case.id for case in run.failures])}." if run.failures else ""
        return f"{plural(len(run.passes), 'test')} passed on the base.{failing}"

    def prove(
        self,
        base: str,
        commit: str,
        declares: JsonValue = None,
        planned: Sequence[str] | None = None,
        stop: Stop = None,
        by_people: Collection[str] = (),
    ) -> Proof:
        """`by_people` are paths that a person changed, which may be protected ones."""
        tree, trees = self._repo.tree(commit), CrossedTrees(self._repo, self._config, base, commit)
        forbidden = protected(self._config, set(trees.paths).difference(by_people), self._graph_names)
        if refusal := refusal_by_paths(trees.paths, forbidden):
            return conclude(tree, base, [refusal])
        lines = sum(one.added + one.removed for one in self._repo.changes(base, commit))
        noticed = notices(trees.change, planned, lines)
        runner = self._runner(base, stop)
        before = self._base(runner)
        after = self._green(runner, commit, before)
        findings = self._green_findings(runner, commit, before, after)
        if any(finding.row.verdict == "failed" for finding in findings):
            return conclude(tree, base, findings, notices=noticed)
        evidence = self._cross(runner, trees, Evidence(trees.change, before, after))
        others, declared = red_and_kept(self._with_old_checks(runner, trees, evidence), declares)
        proof = conclude(tree, base, [findings[0], *others, *findings[1:]], declared, noticed)
        return proof.model_copy(update={"mended": tuple(c.id for c in before.failures if not after.fails(c.id))})

    def prove_merge(self, base: str, commit: str, fixed_tests: Collection[str] = (), stop: Stop = None) -> Proof:
        """Green alone, for a proved change whose base has moved. That base is tested only if something fails.

        `fixed_tests` are the tests that the change made pass. That they fail on the base excuses nothing.
        """
        runner = self._runner(base, stop)
        after = self._cache.recall(self._key(commit), lambda: runner.tests(commit), keep=lambda _: False)
        before = Observation(0)
        if not after.ok:
            before = self._base(runner)
            before = replace(before, cases={id: case for id, case in before.cases.items() if id not in fixed_tests})
            after = runner.without_flakes(commit, after, new_failures(before, after))
        return conclude(self._repo.tree(commit), base, self._green_findings(runner, commit, before, after))

    def _runner(self, base: str, stop: Stop) -> Runner:
        if not self._config.test:
            raise StepError(
                "no_test_command", f"Nothing can be proved without a test command. Set `test` in {CONFIG_PATH}."
            )
        return Runner(self._repo, self._config, self._environment, base, stop)

    def _base(self, runner: Runner) -> Observation:
        base = runner.base

        def observe() -> Observation:
            run = runner.tests(base)
            return runner.without_flakes(base, run, run.failures) if run.cases or self._has_tests(base) else run

        def fault(run: Observation) -> str | None:
            return None if run.ok else why_unusable(run, self._has_tests(base))

        run = self._cache.recall(self._key(base), observe, keep=lambda run: not fault(run))
        if why := fault(run):
            reason = f"On the base, `{self._config.test}` {why}. Until then no change can be proved."
            raise StepError("red_base", with_output(reason, run))
        return run

    def _green(self, runner: Runner, commit: str, base: Observation) -> Observation:
        def observe() -> Observation:
            run = runner.tests(commit)
            return runner.without_flakes(commit, run, new_failures(base, run))

        # The implementer may hand in the same tree again, and is then owed a new run of what failed.
        return self._cache.recall(self._key(commit), observe, lambda run: _fails_only_as(base, run))

    def _green_findings(self, runner: Runner, commit: str, base: Observation, run: Observation) -> list[Finding]:
        tests = green(base, run, bool(self._config.test_reports), bool(run.cases) or self._has_tests(commit))
        checks = self._config.checks.run.items()
        return [tests, *(check(name, self._check(runner, commit, line)) for name, line in checks)]

    def _check(self, runner: Runner, commit: str, line: str) -> Observation:
        return self._cache.recall(self._key(commit, line), lambda: runner.check(commit, line), lambda _: False)

    def _cross(self, runner: Runner, trees: CrossedTrees, evidence: Evidence) -> Evidence:
        change = evidence.change
        if not change.harness:
            return evidence
        rewrote = evidence.green.rewrote and not evidence.base.rewrote
        alone = not rewrote and trees.self_contained(evidence.base.files | evidence.green.files)
        evidence = replace(evidence, only=change.tests if alone else None)
        if evidence.only is None or evidence.only & evidence.green.files:
            evidence = replace(evidence, red=self._red(runner, trees.old_code_new_tests(), evidence))
        had_tests = evidence.base.cases or (evidence.base.ok and not evidence.base.runners)
        if had_tests and (evidence.only is None or evidence.only & evidence.base.files):
            evidence = replace(evidence, kept=self._kept(runner, trees.new_code_old_tests(), evidence))
        return evidence

    def _with_old_checks(self, runner: Runner, trees: CrossedTrees, evidence: Evidence) -> Evidence:
        if not evidence.change.checkers:
            return evidence
        tree, checks = trees.new_code_old_checks(), self._config.checks.run.items()
        return replace(evidence, old_checks={name: self._check(runner, tree, line) for name, line in checks})

    def _red(self, runner: Runner, tree: str, evidence: Evidence) -> Observation:
        # Red is the one chance to see whether a reconfigured command still exits with a failure.
        go_on = not evidence.shows_exit

        def observe() -> Observation:
            run = runner.tests(tree, evidence.only, go_on)
            return runner.without_flakes(tree, run, failing_without(replace(evidence, red=run)))

        return self._recall_crossed(tree, evidence, observe, *(() if go_on else ("as it exits",)))

    def _kept(self, runner: Runner, tree: str, evidence: Evidence) -> Observation:
        def observe() -> Observation:
            run = runner.tests(tree, evidence.only)
            if run.runners and (failed := [c for c in new_failures(evidence.base, run) if c.outcome == "failed"]):
                return run.after_rerun(runner.tests(tree), failed)  # it may be flaky, or need the other files
            return runner.without_flakes(tree, run, ())

        return self._recall_crossed(tree, evidence, observe)

    def _recall_crossed(
        self, tree: str, evidence: Evidence, observe: Callable[[], Observation], *manner: str
    ) -> Observation:
        key = self._key(tree, *manner) if evidence.only is None else self._key(tree, sorted(evidence.only))
        return self._cache.recall(key, observe, keep=lambda _: True)

    def _has_tests(self, commit: str) -> bool:
        kinds = PathKinds(self._config, lambda _: "")
        likeliest_first = sorted(self._repo.files(commit), key=lambda path: "test" not in path)
        return any(map(kinds.holds_tests, likeliest_first))

    def _key(self, commit: str, *more: object) -> tuple[object, ...]:
        return self._repo.tree(commit), *more


def _fails_only_as(base: Observation, run: Observation) -> bool:
    alike = bool(run.failures) and run.code == base.code
    return alike and not (run.timed_out or run.unfinished or new_failures(base, run))
