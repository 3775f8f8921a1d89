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
from bot.proof.crossed_trees import CrossedTrees
from bot.proof.evidence import Evidence, Finding, with_output
from bot.proof.green import check, describe_base, green, new_failures, unguarded, why_unusable
from bot.proof.judge import after_green, conclude, declares_no_failing_test, refusal_by_paths
from bot.proof.kept import unreported_suspects
from bot.proof.model import Proof
from bot.proof.outline import Outline
from bot.proof.paths import BACKLOG_FILES, PathKinds, protected
from bot.proof.pinned.main import pin
from bot.proof.pinned.row import Pinning
from bot.proof.probing import OnFailure
from bot.proof.progress import Say, to_stderr
from bot.proof.red import failing_without, shown_by_tests
from bot.proof.result_cache import Borrow, ResultCache
from bot.proof.results import SETUP, Case, Choice, Observation
from bot.proof.risk import notices
from bot.proof.runner import Runner, Suspects
from bot.proof.selection import kept_choice, may_depend_on_others, red_choices
from bot.proof.syntax import language_of
from bot.sandbox.environment import Environment

MAX_TRIED_SINGLY = 8  # files, each of which costs a run of the suite
MARGIN_SECONDS = 60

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
        before = self._base(runner)
        runner = replace(runner, probed=not before.unprobed)
        after = self._green(runner, commit, lambda run: new_failures(before, run), lambda _: before)
        if self._has_gone_red(runner, before, after):
            self._cache.forget(self._tested(base))
            before = self._base(runner)
        findings = self._green_findings(runner, commit, before, after, excuse_checks=by_anyone)
        if any(finding.row.verdict == "failed" for finding in findings):
            return conclude(tree, base, findings, notices=noticed)

        evidence = Evidence(trees.change, before, after, by_anyone=by_anyone)
        pinning = self._pinning(runner, commit, evidence, declares_no_failing_test(declares))
        if trees.change.harness:
            # On code that it was not written for, a test may wait for ever.
            brief = replace(runner, max_seconds=5 * max(before.seconds, after.seconds) + MARGIN_SECONDS)
            evidence = self._with_red(replace(brief, purpose="Red"), trees, commit, evidence, pinning.passed_apart)
            evidence = self._with_kept(replace(brief, purpose="Kept"), trees, evidence)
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
        return conclude(self._repo.tree(commit), base, findings)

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

    def _base(self, runner: Runner) -> Observation:
        base = runner.base

        def fault(run: Observation) -> str | None:
            if run.ok and (run.passes or not run.runners):
                return None
            return why_unusable(run, self._has_tests(base, run), self._has_code(base))

        def observe() -> Observation:
            return runner.base_tests() if self._has_tests(base) else runner.tests(base)

        def still_fails(run: Observation) -> bool:
            again = runner.tests(base, _ids(run.failures))
            return all(again.fails(case.id) for case in run.failures)

        self._cache.borrow(tree := self._tested(base))
        run = self._cache.recall(tree, observe, lambda run: not fault(run), still_fails)
        if why := fault(run):
            reason = f"On the base, `{(self._config.test or '').strip()}` {why}. Until then no change can be proved."
            raise StepError("red_base", with_output(reason, run))
        return run

    def _has_gone_red(self, runner: Runner, base: Observation, run: Observation) -> bool:
        """Whether a test that the change seems to break now fails on the base too, as after a dependency's release."""
        broken = [case for case in run.failures if base.outcome(case.id) == "passed"]
        if self._cache.is_fresh(self._tested(runner.base)) or not (broken or (run.code and not run.runners)):
            return False
        return not runner.tests(runner.base, _ids(broken) if broken else None).ok

    def _base_as_needed(self, runner: Runner, run: Observation) -> Observation:
        """As much of the base's results as it takes to judge `run`."""
        if run.ok and run.passes:
            return Observation(0)
        if run.failures and not run.unfinished and self._can_choose(run):
            same_tests = self._crossed(runner, runner.base, _ids(run.failures))
            # Only a whole run can excuse a failure, since a test may fail alone for want of the others.
            if same_tests.ok and same_tests.runners:
                return same_tests
        return Observation(0) if run.ok and not run.runners else self._base(runner)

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

    def _with_red(
        self, runner: Runner, trees: CrossedTrees, commit: str, evidence: Evidence, sound: Collection[str]
    ) -> Evidence:
        """`sound` are tests that are known to pass on the change without the others."""
        tree = trees.old_code_new_tests()
        # Red is the one chance to see whether a reconfigured command still exits with a failure.
        on_failure: OnFailure = "exit" if evidence.shows_exit else "continue"

        def run_on_old_code(only: Choice) -> Evidence:
            def with_run(run: Observation) -> Evidence:
                return replace(evidence, red=run, red_choice=only)

            def suspects(run: Observation) -> list[Case]:
                # A test that misses the new code is not flaky.
                failed = [case for case in failing_without(with_run(run)) if run.fails(case.id)]
                return [] if any(case.wants_code for case in failed) else failed

            run = self._crossed(runner, tree, only, suspects, on_failure)
            is_sound = not run.unfinished and all(case.id in sound for case in new_failures(evidence.green, run))
            if not is_sound and self._fails_alone(runner, only, run, commit, evidence.green):
                return run_on_old_code(None)
            return with_run(run)

        found = evidence
        choices = red_choices(evidence.change, evidence.base, evidence.green)
        for only in choices if self._can_choose(evidence.green) else [None][: len(choices)]:
            found = run_on_old_code(only)
            if shown_by_tests(found):
                break
        return found

    def _pinning(self, runner: Runner, commit: str, evidence: Evidence, is_refactor: bool) -> Pinning:
        """An agent that has asked for the proof, or was sent back for its sake, may hand in the same tree."""
        key = self._repo.tree(commit), runner.base, is_refactor
        if key not in self._pinnings:
            self._pinnings[key] = pin(runner, commit, evidence, is_refactor)
        return self._pinnings[key]

    def _with_kept(self, runner: Runner, trees: CrossedTrees, evidence: Evidence) -> Evidence:
        base = evidence.base
        if not base.cases and (base.runners or not base.ok):
            return evidence  # it had no tests
        only = kept_choice(evidence.change, base, evidence.green, trees.imported_tests())
        if only is not None and not only:
            return evidence

        def suspects(run: Observation) -> list[Case]:
            return new_failures(base, run)

        tree = trees.new_code_old_tests()
        only = only if self._can_choose(base) else None
        run = self._crossed(runner, tree, only, suspects)
        if self._fails_alone(runner, only, run, runner.base, base):
            only, run = None, self._crossed(runner, tree, None, suspects)
        evidence = replace(evidence, kept=run, kept_choice=only)

        files = unreported_suspects(evidence)
        if len(files) > MAX_TRIED_SINGLY:
            return evidence
        singly = {path: self._crossed(runner, trees.new_code_old_tests([path]), None) for path in files}
        return replace(evidence, kept_singly=singly)

    def _crossed(
        self,
        runner: Runner,
        tree: str,
        only: Choice,
        suspects: Suspects | None = None,
        on_failure: OnFailure = "continue",
    ) -> Observation:
        """A run that is about tests alone, so that coverage thresholds and linters do not count."""
        key = self._repo.tree(tree), only and tuple(sorted(only)), on_failure, runner.probed
        return self._cache.recall(
            key,
            lambda: runner.tests(tree, only, on_failure, tests_only=True, suspects=suspects),
            keep=lambda run: run.runners != SETUP,  # that may have been an outage
        )

    def _fails_alone(self, runner: Runner, only: Choice, run: Observation, commit: str, whole: Observation) -> bool:
        """Whether the chosen tests that failed in `run` need the others: alone they fail on `commit` too.

        `whole` is the run of all tests on that commit.
        """
        failed = new_failures(whole, run)
        if not (failed or run.unfinished) or not may_depend_on_others(only, run):
            return False
        all_named = failed and all(case.id in whole.cases for case in failed)
        control = self._crossed(runner, commit, _ids(failed) if all_named else only)
        return bool(control.unfinished or new_failures(whole, control))

    def _can_choose(self, run: Observation) -> bool:
        return not self._config.test_reports and {"TAP", "bun"}.isdisjoint(run.runners)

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


def _ids(cases: Collection[Case]) -> frozenset[str]:
    return frozenset(case.id for case in cases)


def _fails_only_as(base: Observation, run: Observation) -> bool:
    alike = bool(run.failures) and run.code == base.code
    return alike and not (run.timed_out or run.unfinished or new_failures(base, run))
