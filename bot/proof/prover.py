"""Decides which runs a proof needs, has them observed, and hands them to the judge."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from bot.config.model import CONFIG_PATH, Config
from bot.errors import StepError
from bot.git.repository import Repository
from bot.proof.crossing import Crossing
from bot.proof.evidence import Evidence
from bot.proof.finding import Finding, with_output
from bot.proof.green import check, green, new_failures, unusable
from bot.proof.judge import conclude, off_limits, red_and_kept
from bot.proof.layout import Layout
from bot.proof.model import Proof
from bot.proof.notices import notices
from bot.proof.observer import Memory, Observer
from bot.proof.protected import protected
from bot.proof.red import failing_without
from bot.proof.results import Observation
from bot.proof.wording import count, some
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
    ) -> None:
        self._repo, self._config, self._environment, self._graph_names = repo, config, environment, graph_names
        self._memory = Memory(cache, config)

    def baseline(self, base: str, stop: Stop = None) -> str:
        """One line on the base's tests. Raises StepError if a change's failures could not be told from the base's."""
        observer = self._observer(base, stop)
        self._environment.prepare_spare(base)  # the agent will keep this checkout, and its proof needs another
        run = self._base(observer)
        for name, line in self._config.checks.run.items():
            if not (checked := self._check(observer, base, line)).ok:
                fault = f"The check `{name}` fails on the base already. Fix that, or take it out of `checks.run`."
                raise StepError("red_base", with_output(fault, checked))
        if not run.runners and run.ok:
            return "The base's test command exits with 0. It gives no per-test results."
        if not run.cases:
            return "The base has no tests."
        failing = f" Failing already: {some([case.id for case in run.failures])}." if run.failures else ""
        return f"{count(len(run.passes), 'test')} passed on the base.{failing}"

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
        tree, crossing = self._repo.tree(commit), Crossing(self._repo, self._config, base, commit)
        forbidden = protected(self._config, set(crossing.paths).difference(by_people), self._graph_names)
        if refusal := off_limits(crossing.paths, forbidden):
            return conclude(tree, base, [refusal])
        lines = sum(one.added + one.removed for one in self._repo.changes(base, commit))
        noticed = notices(crossing.change, planned, lines)
        observer = self._observer(base, stop)
        before = self._base(observer)
        after = self._green(observer, commit, before)
        findings = self._green_findings(observer, commit, before, after)
        if any(finding.row.verdict == "failed" for finding in findings):
            return conclude(tree, base, findings, notices=noticed)
        evidence = self._cross(observer, crossing, Evidence(crossing.change, before, after))
        others, declared = red_and_kept(self._with_old_checks(observer, crossing, evidence), declares)
        proof = conclude(tree, base, [findings[0], *others, *findings[1:]], declared, noticed)
        return proof.model_copy(update={"mended": tuple(c.id for c in before.failures if not after.fails(c.id))})

    def prove_merge(self, base: str, commit: str, mended: Collection[str] = (), stop: Stop = None) -> Proof:
        """Green alone, for a proved change whose base has moved. That base is tested only if something fails.

        `mended` are the tests that the change made pass. That they fail on the base excuses nothing.
        """
        observer = self._observer(base, stop)
        after = self._memory.recall(self._key(commit), lambda: observer.tests(commit), keep=lambda _: False)
        before = Observation(0)
        if not after.ok:
            before = self._base(observer)
            before = replace(before, cases={id: case for id, case in before.cases.items() if id not in mended})
            after = observer.settled(commit, after, new_failures(before, after))
        return conclude(self._repo.tree(commit), base, self._green_findings(observer, commit, before, after))

    def _observer(self, base: str, stop: Stop) -> Observer:
        if not self._config.test:
            raise StepError(
                "no_test_command", f"Nothing can be proved without a test command. Set `test` in {CONFIG_PATH}."
            )
        return Observer(self._repo, self._config, self._environment, base, stop)

    def _base(self, observer: Observer) -> Observation:
        base = observer.base

        def observe() -> Observation:
            run = observer.tests(base)
            return observer.settled(base, run, run.failures) if run.cases or self._has_tests(base) else run

        def fault(run: Observation) -> str | None:
            return None if run.ok else unusable(run, self._has_tests(base))

        run = self._memory.recall(self._key(base), observe, keep=lambda run: not fault(run))
        if why := fault(run):
            reason = f"On the base, `{self._config.test}` {why}. Until then no change can be proved."
            raise StepError("red_base", with_output(reason, run))
        return run

    def _green(self, observer: Observer, commit: str, base: Observation) -> Observation:
        def observe() -> Observation:
            run = observer.tests(commit)
            return observer.settled(commit, run, new_failures(base, run))

        # The implementer may hand in the same tree again, and is then owed a new run of what failed.
        return self._memory.recall(self._key(commit), observe, lambda run: _fails_only_as(base, run))

    def _green_findings(self, observer: Observer, commit: str, base: Observation, run: Observation) -> list[Finding]:
        tests = green(base, run, bool(self._config.test_reports), bool(run.cases) or self._has_tests(commit))
        checks = self._config.checks.run.items()
        return [tests, *(check(name, self._check(observer, commit, line)) for name, line in checks)]

    def _check(self, observer: Observer, commit: str, line: str) -> Observation:
        return self._memory.recall(self._key(commit, line), lambda: observer.check(commit, line), lambda _: False)

    def _cross(self, observer: Observer, crossing: Crossing, evidence: Evidence) -> Evidence:
        change = evidence.change
        if not change.harness:
            return evidence
        rewrote = evidence.green.rewrote and not evidence.base.rewrote
        alone = not rewrote and crossing.self_contained(evidence.base.files | evidence.green.files)
        evidence = replace(evidence, only=change.tests if alone else None)
        if evidence.only is None or evidence.only & evidence.green.files:
            evidence = replace(evidence, red=self._red(observer, crossing.old_code_new_tests(), evidence))
        had_tests = evidence.base.cases or (evidence.base.ok and not evidence.base.runners)
        if had_tests and (evidence.only is None or evidence.only & evidence.base.files):
            evidence = replace(evidence, kept=self._kept(observer, crossing.new_code_old_tests(), evidence))
        return evidence

    def _with_old_checks(self, observer: Observer, crossing: Crossing, evidence: Evidence) -> Evidence:
        if not evidence.change.checkers:
            return evidence
        tree, checks = crossing.new_code_old_checks(), self._config.checks.run.items()
        return replace(evidence, old_checks={name: self._check(observer, tree, line) for name, line in checks})

    def _red(self, observer: Observer, tree: str, evidence: Evidence) -> Observation:
        # Red is the one chance to see whether a reconfigured command still exits with a failure.
        go_on = not evidence.shows_exit

        def observe() -> Observation:
            run = observer.tests(tree, evidence.only, go_on)
            return observer.settled(tree, run, failing_without(replace(evidence, red=run)))

        return self._recall_crossed(tree, evidence, observe, *(() if go_on else ("as it exits",)))

    def _kept(self, observer: Observer, tree: str, evidence: Evidence) -> Observation:
        def observe() -> Observation:
            run = observer.tests(tree, evidence.only)
            if run.runners and (failed := [c for c in new_failures(evidence.base, run) if c.outcome == "failed"]):
                return run.after_rerun(observer.tests(tree), failed)  # it may be flaky, or need the other files
            return observer.settled(tree, run, ())

        return self._recall_crossed(tree, evidence, observe)

    def _recall_crossed(
        self, tree: str, evidence: Evidence, observe: Callable[[], Observation], *manner: str
    ) -> Observation:
        key = self._key(tree, *manner) if evidence.only is None else self._key(tree, sorted(evidence.only))
        return self._memory.recall(key, observe, keep=lambda _: True)

    def _has_tests(self, commit: str) -> bool:
        layout = Layout(self._config, lambda _: "")
        likeliest_first = sorted(self._repo.files(commit), key=lambda path: "test" not in path)
        return any(map(layout.holds_tests, likeliest_first))

    def _key(self, commit: str, *more: object) -> tuple[object, ...]:
        return self._repo.tree(commit), *more


def _fails_only_as(base: Observation, run: Observation) -> bool:
    alike = bool(run.failures) and run.code == base.code
    return alike and not (run.timed_out or run.unfinished or new_failures(base, run))
