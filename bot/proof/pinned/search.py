"""Spends the time budget on the targets: which breakage to try next, under which tests, and what came of it.

It goes in rounds, each with more tests: first the change's own, which settle most lines quickly, and then the suite,
for what is left. A round begins with one run of the marked code, which shows the tests that reach each line.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import Literal, Protocol

from bot.proof.pinned import marks
from bot.proof.pinned.breakages import Breakage
from bot.proof.pinned.targets import Target
from bot.proof.results import SETUP, Case, Observation

Status = Literal["pinned", "survived", "unreached", "untried", "unbreakable"]
Outcome = Literal["noticed", "survived", "nothing", "late"]

_OWN_SHARE = 0.5  # of the budget, for a round that another follows
_HANG_FACTOR, _HANG_SECONDS = 3, 3  # a try that takes this much longer than it should is in an endless loop
_RUNS_OF_A_ROUND = 4  # at the least
_FEW_TESTS = 20


class Trials(Protocol):
    log_path: str

    def survey(self, files: Mapping[str, bytes], tests: Sequence[Case], timeout: float) -> tuple[Observation, str]:
        """Runs tests on marked files, and gives the marks' log too."""

    def run(self, files: Mapping[str, bytes], tests: Sequence[Case], timeout: float, bail: bool) -> Observation:
        """Runs tests with these files in place of the change's. With `bail`, it stops at the first failure."""


@dataclass
class Result:
    """What is known of one target."""

    target: Target
    todo: list[Breakage]  # the first of them is the one that survived, if any did
    status: Status = "untried"
    noticed: int = 0
    noticed_by: set[Case] = field(default_factory=set)
    passed: set[Case] = field(default_factory=set)  # the tests that the first of `todo` has survived

    @property
    def is_open(self) -> bool:
        """Whether more tests could change what is known."""
        return self.status not in ("pinned", "unbreakable")

    def start_over(self) -> None:
        self.todo, self.noticed, self.noticed_by, self.passed = list(self.target.breakages), 0, set(), set()


@dataclass(frozen=True)
class _Round:
    tests: list[Case]  # those that passed on the marked code
    control: Observation
    reach: dict[int, list[Case]] | None  # by the number of each mark that was passed; None if nothing was marked
    deadline: float

    def patience(self, tests: Sequence[Case]) -> float:
        """How long a run of these tests may take. Tests that ran in parallel add up to more than their run took."""
        total = self.control.seconds
        start = max(total - sum(test.seconds for test in self.tests), total / 4)
        return min(start + sum(test.seconds for test in tests), total) * _HANG_FACTOR + _HANG_SECONDS


class Search:
    def __init__(
        self,
        targets: Iterable[Target],
        sources: Mapping[str, bytes],
        trials: Trials,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.results = [Result(target, list(target.breakages)) for target in _spread(targets)]
        self.doubt = ""  # why a line may be listed although some test would notice
        self.ran_last_round = True  # otherwise the findings rest on the tests of an earlier one
        self.passed_apart: set[str] = set()  # tests that passed on the unbroken code without the rest of the suite
        self._sources, self._trials, self._clock = sources, trials, clock
        places = {place for one in self.results for place in _places(one.target)}
        self._numbers = {place: number for number, place in enumerate(sorted(places), 1)}
        self._keen: set[Case] = set()  # tests that have noticed something

    def run(self, rounds: Sequence[Sequence[Case]], budget: float, control: Observation | None = None) -> None:
        """Each round's tests include those of the round before. They are empty for a runner that names none.

        `control` is a run of the unbroken code. With it, nothing is marked, and every try runs all of a round's tests.
        """
        end = self._clock() + budget
        for number, tests in enumerate(rounds, 1):
            is_last = number == len(rounds)
            waiting = [one for one in self.results if one.is_open and not one.target.optional]
            if not waiting and self._any_noticed():
                return
            share = self._clock() + budget * _OWN_SHARE
            this = _Round(list(tests), control, None, end) if control else self._begin(tests, end)
            if not this:
                self.ran_last_round = number == 1
                continue
            # Where each run is slow, as when it compiles, another round would not get past its first.
            if not is_last and this.control.seconds * _RUNS_OF_A_ROUND < end - share:
                this = replace(this, deadline=share)
            self.ran_last_round = True
            self.passed_apart |= set() if is_last or control else {test.id for test in this.tests}
            self._work(this, waiting)
            if is_last:
                self._confirm(this)
            if is_last and not self._any_noticed():
                self._look_further(this)

    def _begin(self, tests: Sequence[Case], deadline: float) -> _Round | None:
        self.doubt = ""
        if self._clock() >= deadline:
            return None
        log: str | None
        control, log = self._trials.survey(self._marked(), tests, deadline - self._clock())
        if not (control.timed_out or _worked(control, tests)) and tests:  # the marks may be to blame
            control, log = self._trials.run({}, tests, deadline - self._clock(), bail=False), None
        if control.timed_out:
            return None
        if not _worked(control, tests):
            self.doubt = "The tests do not pass once the code is edited in place."
            return None
        passing = [test for test in tests if control.outcome(test.id) == "passed"]
        if any(control.fails(test.id) for test in tests):
            self.doubt = "Some tests did not pass again, and were left out."
        return _Round(passing, control, None if log is None else marks.reached(log, passing), deadline)

    def _marked(self) -> dict[str, bytes]:
        numbers: dict[str, dict[int, int]] = {}
        for path, offset in (place for one in self.results if one.is_open for place in _places(one.target)):
            numbers.setdefault(path, {})[offset] = self._numbers[path, offset]
        return {path: marks.marked(path, self._sources[path], numbers[path], self._trials.log_path) for path in numbers}

    def _work(self, this: _Round, waiting: list[Result]) -> None:
        known = set(self._keen)
        reaching = [(one, self._reaching(this, one.target)) for one in waiting]
        # First come those that are likely to be findings, and of them the cheapest.
        reaching.sort(key=lambda pair: (1, 0) if pair[0].status == "untried" else (0, len(pair[1] or ())))
        for one, tests in reaching:
            self._settle(this, one, tests)
        were_chosen = len(this.tests) > (_FEW_TESTS if this.reach is None else 1)
        if were_chosen and (fresh := [test for test in this.tests if test in self._keen and test not in known]):
            self._check_alone(this, fresh, waiting)

    def _check_alone(self, this: _Round, tests: list[Case], results: list[Result]) -> None:
        """A test that needs the ones before it fails whenever it is chosen, so what it noticed is tried again."""
        alone = self._trials.run({}, tests, this.patience(tests), bail=False)
        unsound = {test for test in tests if alone.outcome(test.id) != "passed"}
        self._keen -= unsound
        for one in results:
            if one.noticed_by & unsound:
                one.start_over()
                self._settle(this, one, this.tests, in_order=True)

    def _confirm(self, this: _Round) -> None:
        """Runs every test on all survivors at once. A test may check what a line left behind without reaching it."""
        survivors = [one for one in self.results if one.status == "survived" and not one.passed.issuperset(this.tests)]
        # That nothing at all was reached, or noticed, may be the marks' fault.
        worked = {marks.family(path) for (path, _), number in self._numbers.items() if number in (this.reach or ())}
        trusted = worked if self._any_noticed() else set()
        unreached = (one for one in self.results if one.status == "unreached" and one.todo)
        survivors += [one for one in unreached if marks.family(one.target.path) not in trusted]
        by_path: dict[str, list[Breakage]] = {}
        for one in survivors:
            by_path.setdefault(one.target.path, []).append(one.todo[0])
        if not survivors or (left := this.deadline - self._clock()) < this.control.seconds:
            return
        files = {path: marks.broken(path, self._sources[path], *together) for path, together in by_path.items()}
        run = self._trials.run(files, this.tests, min(left, this.patience(this.tests)), bail=False)
        if failing := {test.file for test in this.tests if run.fails(test.id)}:
            for one in survivors:
                tests = [test for test in this.tests if test.file in failing or test in one.passed]
                one.passed.clear()
                self._settle(this, one, tests, in_order=True)

    def _look_further(self, this: _Round) -> None:
        """Before a change fails for having nothing pinned, all that was left untried gets its chance."""
        for one in sorted(self.results, key=lambda one: not one.target.optional):
            tests = self._reaching(this, one.target)
            for breakage in one.todo[one.status == "survived" :] if tests is not None else ():
                outcome, _ = self._try(this, one.target, breakage, tests or [])
                if outcome == "late":
                    self.doubt = "Time ran out."
                    return
                if outcome == "noticed":
                    one.noticed += 1
                    one.status = "pinned" if one.target.optional else one.status
                    return

    def _reaching(self, this: _Round, target: Target) -> list[Case] | None:
        """The tests that may reach a target, or None if no test does."""
        if this.reach is None or not (places := _places(target)):
            return this.tests
        tests = this.reach.get(self._numbers[places[-1]])
        # What runs as a file is loaded serves every test, though only the first to need it loads it.
        return this.tests if tests is not None and target.mark is None else tests

    def _settle(self, this: _Round, one: Result, tests: list[Case] | None, in_order: bool = False) -> None:
        """Tries a target's breakages until one survives."""
        if tests is None:
            one.status = "unreached"
            return
        while one.todo:
            rest = [test for test in tests if test not in one.passed]
            outcome: Outcome = "survived"
            for batch in [rest] if in_order or not tests else self._batches(rest):
                outcome, failed = self._try(this, one.target, one.todo[0], batch)
                if outcome != "survived":
                    break
                one.passed.update(batch)
            if outcome in ("survived", "late"):
                one.status = "survived" if outcome == "survived" else "untried"
                return
            if outcome == "noticed":
                one.noticed += 1
                one.noticed_by |= failed
                self._keen |= set() if in_order else failed
            one.todo.pop(0)
            one.passed.clear()
        one.status = "pinned" if one.noticed else "unbreakable"

    def _batches(self, tests: list[Case]) -> list[list[Case]]:
        """Among many tests, those that noticed other breakages go first."""
        if len(tests) <= _FEW_TESTS:
            return [tests] if tests else []
        keen = [test for test in tests if test in self._keen]
        return [batch for batch in (keen, [test for test in tests if test not in self._keen]) if batch]

    def _try(self, this: _Round, target: Target, breakage: Breakage, tests: list[Case]) -> tuple[Outcome, set[Case]]:
        left, patience = this.deadline - self._clock(), this.patience(tests)
        if left <= 0:
            return "late", set()
        files = {target.path: marks.broken(target.path, self._sources[target.path], breakage)}
        # A runner may run more than it is asked to, and must not stop at a test that fails anyway.
        run = self._trials.run(files, tests, min(left, patience), bail=not this.control.failures)
        if run.timed_out:
            return "late" if left < patience else "noticed", set()
        return _outcome(run, this.control, target), {test for test in this.tests if run.fails(test.id)}

    def _any_noticed(self) -> bool:
        return any(one.noticed for one in self.results)


def _places(target: Target) -> list[tuple[str, int]]:
    """The marks that a target needs: its file's, and then its statement's."""
    offsets = [marks.LOADING] if marks.can_mark_loading(target.path) else []
    return [(target.path, offset) for offset in (*offsets, target.mark) if offset is not None]


def _worked(control: Observation, tests: Sequence[Case]) -> bool:
    return any(control.outcome(test.id) == "passed" for test in tests) if tests else control.ok


def _outcome(run: Observation, control: Observation, target: Target) -> Outcome:
    """A breakage that does not compile or load shows nothing."""
    if run.runners == SETUP:
        return "nothing"
    if not control.runners:
        return "survived" if run.ok else "noticed"
    failures = [case for case in run.failures if not control.fails(case.id)]
    # A script with no named tests passes or fails as a whole. To miss a name is no sign of a check.
    failed = (case for case in failures if case.outcome == "failed" or control.outcome(case.id) == "passed")
    if any(target.optional or not case.wants_code for case in failed):
        return "noticed"
    # The exit code does not count: a coverage threshold fails any few tests.
    return "nothing" if failures or run.unfinished or not run.cases else "survived"


def _spread(targets: Iterable[Target]) -> list[Target]:
    """The first line of every hunk, then the second of each, and so on. Files take turns likewise."""
    files: dict[str, dict[int, list[Target]]] = {}
    for target in targets:
        files.setdefault(target.path, {}).setdefault(target.hunk, []).append(target)
    hunks = filter(None, chain.from_iterable(zip_longest(*(hunks.values() for hunks in files.values()))))
    return list(filter(None, chain.from_iterable(zip_longest(*hunks))))
