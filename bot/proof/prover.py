"""Decides which test runs a proof needs, has them run, and hands the results to the judge."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from bot.config.model import CONFIG_PATH, Config
from bot.errors import StepError
from bot.git.repository import Repository
from bot.proof.criteria import criteria
from bot.proof.crossed_runs import CrossedRuns, run_chosen
from bot.proof.crossed_trees import CrossedTrees
from bot.proof.evidence import Evidence, Finding, with_output
from bot.proof.green import check, describe_base, green, new_failures, unguarded, why_unusable
from bot.proof.judge import after_green, conclude, declares_no_failing_test, refusal_by_paths
from bot.proof.model import Proof
from bot.proof.outline import Outline
from bot.proof.paths import BACKLOG_FILES, PathKinds, protected
from bot.proof.pinned.main import pin
from bot.proof.pinned.row import Pinning
from bot.proof.progress import Say, to_stderr
from bot.proof.result_cache import Borrow, ResultCache
from bot.proof.results import SETUP, Observation, ids
from bot.proof.risk import notices
from bot.proof.runner import Runner, Suspects
from bot.proof.syntax import language_of
from bot.sandbox.environment import Environment

Stop = threading.Event | None


class Prover:
    def __init__(
        self,
        repo: Repository,
        config: Config,
        environment: Environment,
        cache: Path,
        graph_names: Collection[str] = (),
        say: Say = to_stderr,
        borrow: Borrow | None = None,
    ) -> None:
        self._repo, self._config, self._environment, self._graph_names = repo, config, environment, graph_names
        self._cache = ResultCache(cache, config, environment.sandbox.enabled, borrow)
        self._say = say
        self._pinnings: dict[object, Pinning] = {}

    def baseline(self, base: str, stop: Stop = None) -> str:
        """One line on the base's tests. Raises StepError if a change's failures could not be told from the base's."""
        runner = self._runner(base, stop)
        self._environment.prepare_spare(base)  # the agent will keep this checkout, and its proof needs another
        run = self._base(runner)
        self._require_base_passes(runner, self._config.checks.run)
        return describe_base(run)

    def adopt_base(self, base: str, run: Observation) -> None:
        """Takes a passing run of the base's tests that the caller has made already."""
        if run.ok and run.passes:
            self._cache.store(self._tested(base), run)

    def unguarded(self, base: str) -> list[str]:
        """What a proof on this base cannot vouch for, and why."""
        return unguarded(self._base(self._runner(base, None)))

    def prove(
        self,
        base: str,
        commit: str,
        declares: JsonValue = None,
        planned: Sequence[str] | None = None,
        stop: Stop = None,
        by_people: Collection[str] = (),
        acceptance: Sequence[str] = (),
        named_tests: JsonValue = None,
        by_anyone: bool = False,
    ) -> Proof:
        """`by_people` are paths that a person changed, which may be protected ones.

        `named_tests` are those that the implementer gives for the criteria in `acceptance`. `by_anyone` is
        for a change that no run made: its base's checks may be failing, and it may touch only tests or comments.
        """
        tree, trees = self._repo.tree(commit), CrossedTrees(self._repo, self._config, base, commit)
        forbidden = protected(self._config, set(trees.paths).difference(by_people), self._graph_names)
        if refusal := refusal_by_paths(trees.paths, forbidden):
            return conclude(tree, base, [refusal])
        lines = sum(one.added + one.removed for one in self._repo.changes(base, commit))
        noticed = notices(trees.change, planned, lines)

        runner = self._runner(base, stop)
        before = self._base(runner, unless_mended_by=commit if by_anyone else None)
        runner = replace(runner, probed=not before.unprobed)
        after = self._green(runner, commit, lambda run: new_failures(before, run), lambda _: before)
        before = self._base_for_now(runner, before, after)
        findings = self._green_findings(runner, commit, before, after, excuse_checks=by_anyone)
        if any(finding.row.verdict == "failed" for finding in findings):
            return conclude(tree, base, findings, notices=noticed)

        evidence = Evidence(trees.change, before, after, by_anyone=by_anyone)
        pinning = self._pinning(runner, commit, evidence, declares_no_failing_test(declares))
        if trees.change.harness:
            evidence = CrossedRuns(self._cache, trees, commit, pinning.passed_apart).added_to(evidence, runner)
        if trees.change.checkers:
            evidence = replace(evidence, old_checks=self._checks(runner, trees.new_code_old_checks()))
        others, declared = after_green(evidence, pinning, declares)
        proof = conclude(tree, base, [findings[0], *others, *findings[1:]], declared, noticed)
        details = {
            "unpinned": tuple(pinning.unpinned),
            "untried": tuple(pinning.untried),
            "criteria": criteria(acceptance, named_tests, evidence, pinning),
            "mended": tuple(case.id for case in before.failures if not after.fails(case.id)),
        }
        return proof.model_copy(update=details)

    def prove_merge(self, base: str, commit: str, fixed_tests: Collection[str] = (), stop: Stop = None) -> Proof:
        """Green alone, for a proved change whose base has moved. That base is tested only if something fails.

        `fixed_tests` are the tests that the change made pass. That they fail on the base excuses nothing.
        """
        runner = self._runner(base, stop)

        def base_for(run: Observation) -> Observation:
            before = self._base_as_needed(runner, run)
            return replace(before, cases={id: case for id, case in before.cases.items() if id not in fixed_tests})

        after = self._green(runner, commit, lambda run: run.failures, base_for)
        before = base_for(after)
        if before.unprobed:
            after = self._green(replace(runner, probed=False), commit, lambda _: (), lambda _: before)
        findings = self._green_findings(runner, commit, before, after)
        self._require_base_passes(runner, [each.row.name for each in findings[1:] if each.row.verdict == "failed"])
        proof = conclude(self._repo.tree(commit), base, findings)
        return proof.model_copy(update={"may_be_outage": after.timed_out or after.runners == SETUP})

    def _require_base_passes(self, runner: Runner, checks: Collection[str]) -> None:
        """Raises StepError if one of these checks fails on the base, since that is no change's fault."""
        for name, result in self._checks(runner, runner.base, checks).items():
            if not result.ok:
                fault = f"The check `{name}` fails on the base already. Fix that, or take it out of `checks.run`."
                raise StepError("red_base", with_output(fault, result))

    def _runner(self, base: str, stop: Stop) -> Runner:
        if not self._config.test:
            raise StepError(
                "no_test_command", f"Nothing can be proved without a test command. Set `test` in {CONFIG_PATH}."
            )
        return Runner(self._repo, self._config, self._environment, base, stop, self._say, "The base's tests")

    def _base(self, runner: Runner, unless_mended_by: str | None = None) -> Observation:
        """Raises StepError if a change's failures could not be told from the base's."""
        base = runner.base

        def fault(run: Observation) -> str | None:
            if run.ok and (run.passes or not run.runners):
                return None
            return why_unusable(run, self._has_tests(base, run), self._has_code(base))

        def observe() -> Observation:
            return runner.base_tests() if self._has_tests(base) else runner.tests(base)

        def still_fails(run: Observation) -> bool:
            again = runner.tests(base, ids(run.failures))
            return all(again.fails(case.id) for case in run.failures)

        self._cache.borrow(tree := self._tested(base))
        run = self._cache.recall(tree, observe, lambda run: not fault(run), still_fails)
        if why := fault(run):
            mended = unless_mended_by and self._green(runner, unless_mended_by, lambda _: (), lambda _: Observation(0))
            if mended and mended.ok and (mended.passes or not mended.runners):
                return run
            reason = f"On the base, `{(self._config.test or '').strip()}` {why}. Until then no change can be proved."
            raise StepError("red_base", with_output(reason, run))
        return run

    def _base_for_now(self, runner: Runner, known: Observation, run: Observation) -> Observation:
        """The base's results, made anew if what `run` seems to break now fails there too, as after a new release."""
        tree, broken = self._tested(runner.base), [case for case in run.failures if known.outcome(case.id) == "passed"]
        if tree in self._cache.fresh or not (broken or (run.code and not run.runners)):
            return known
        if runner.tests(runner.base, ids(broken) or None).ok:
            self._cache.fresh.add(tree)
            return known
        self._cache.forget(tree)
        return self._base(runner)

    def _base_as_needed(self, runner: Runner, run: Observation) -> Observation:
        """As much of the base's results as it takes to judge `run`."""
        if run.ok and run.passes:
            return Observation(0)
        if run.failures and not run.unfinished and runner.can_choose(run):
            same_tests = run_chosen(self._cache, runner, runner.base, ids(run.failures))
            # Only a whole run can excuse a failure, since a test may fail alone for want of the others.
            if same_tests.ok and same_tests.runners:
                return same_tests
        return Observation(0) if run.ok and not run.runners else self._base_for_now(runner, self._base(runner), run)

    def _green(
        self, runner: Runner, commit: str, suspects: Suspects, base_for: Callable[[Observation], Observation]
    ) -> Observation:
        # Only failures that the base excuses are cached: the same tree may be handed in again, and is owed a new run.
        return self._cache.recall(
            self._tested(commit),
            lambda: replace(runner, purpose="Green").tests(commit, suspects=suspects),
            lambda run: _fails_only_as(base_for(run), run),
        )

    def _green_findings(
        self, runner: Runner, commit: str, base: Observation, run: Observation, excuse_checks: bool = False
    ) -> list[Finding]:
        tests = green(base, run, bool(self._config.test_reports), bool(run.cases) or self._has_tests(commit, run))
        checks = self._checks(runner, commit)
        failing = [name for name in checks if excuse_checks and not checks[name].ok]
        excused = {name for name, on_base in self._checks(runner, runner.base, failing).items() if not on_base.ok}
        return [tests, *(check(name, checked, name in excused) for name, checked in checks.items())]

    def _checks(self, runner: Runner, revision: str, names: Collection[str] | None = None) -> dict[str, Observation]:
        def run(name: str, command: str) -> Observation:
            key = self._repo.tree(revision), command
            return self._cache.recall(
                key, lambda: replace(runner, purpose=name).check(revision, command), lambda _: False
            )

        commands = self._config.checks.run
        return {name: run(name, commands[name]) for name in (commands if names is None else names)}

    def _pinning(self, runner: Runner, commit: str, evidence: Evidence, is_refactor: bool) -> Pinning:
        """An agent that has asked for the proof, or was sent back for its sake, may hand in the same tree."""
        key = self._repo.tree(commit), runner.base, is_refactor
        if key not in self._pinnings:
            self._pinnings[key] = pin(runner, commit, evidence, is_refactor)
        return self._pinnings[key]

    def _has_tests(self, commit: str, run: Observation | None = None) -> bool:
        """A runner that found no test is believed, unless a file defines one. Else any test file counts."""
        kinds = PathKinds(self._config, lambda _: "")
        files = filter(kinds.holds_tests, sorted(self._repo.files(commit), key=lambda path: "test" not in path))
        if not (run and run.runners and not run.cases and not run.unfinished):
            return any(files)
        texts = ((path, self._repo.read(commit, path) or b"") for path in files if language_of(path))
        return any(Outline(path, text.decode(errors="replace")).tests for path, text in texts)

    def _has_code(self, commit: str) -> bool:
        kinds = PathKinds(self._config, lambda _: "")
        return any(language_of(path) and not kinds.is_test(path) for path in self._repo.files(commit))

    def _tested(self, commit: str) -> str:
        """The tree without the backlog, which a merge updates and no test can depend on."""
        return self._repo.with_files(commit, dict.fromkeys(BACKLOG_FILES))


def _fails_only_as(base: Observation, run: Observation) -> bool:
    alike = bool(run.failures) and run.code == base.code
    return alike and not (run.timed_out or run.unfinished or new_failures(base, run))
