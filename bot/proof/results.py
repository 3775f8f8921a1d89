"""What the system saw when it ran a test command."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

Outcome = Literal["skipped", "passed", "failed", "unloaded"]
SEVERITY: tuple[Outcome, ...] = ("skipped", "passed", "failed", "unloaded")

SETUP = ("setup",)  # stands for the runners, when `setup` failed before any could start
_WANTS_CODE = re.compile(
    r"(?:ModuleNotFound|Import|Name|NotImplemented)Error|module '[\w.]+' has no attribute"
    r"|is not (?:a function|a constructor|defined)|Cannot find module"
)


@dataclass(frozen=True)
class Case:
    """One test, or with no name, a file that could not be loaded."""

    file: str  # Go has a package here, and a JUnit report may have a class
    name: str
    outcome: Outcome
    detail: str = ""

    @property
    def id(self) -> str:
        return "::".join(filter(None, (self.file, self.name)))

    @property
    def bad(self) -> bool:
        return self.outcome in ("failed", "unloaded")

    @property
    def wants_code(self) -> bool:
        """It failed because something is not written yet, rather than on what that does."""
        return self.bad and bool(_WANTS_CODE.search(self.detail))


@dataclass(frozen=True)
class Observation:
    code: int  # a probed runner that reported failures exits with 0, so look at `ok`
    output: str = ""
    timed_out: bool = False
    runners: tuple[str, ...] = ()  # those that began a report
    unfinished: tuple[str, ...] = ()  # those that did not end it
    cases: dict[str, Case] = field(default_factory=dict)
    flaky: tuple[str, ...] = ()
    rewrote: bool = False  # the run wrote to committed files

    @property
    def ok(self) -> bool:
        return self.code == 0 and not (self.timed_out or self.unfinished or self.failures)

    @property
    def failures(self) -> list[Case]:
        return [case for case in self.cases.values() if case.bad]

    @property
    def passes(self) -> list[Case]:
        return [case for case in self.cases.values() if case.outcome == "passed"]

    @property
    def files(self) -> set[str]:
        return {case.file for case in self.cases.values()}

    @property
    def explains_its_code(self) -> bool:
        """Whether its failing tests may be why it did not exit with 0. A probed runner's are not, but Django's are."""
        return bool(self.failures) and not {"JUnit", "unittest"}.isdisjoint(self.runners)

    def fails(self, test: str) -> bool:
        return test in self.cases and self.cases[test].bad

    def outcome(self, test: str) -> Outcome | None:
        return case.outcome if (case := self.cases.get(test)) else None

    def after_rerun(self, rerun: "Observation", suspects: Collection[Case]) -> "Observation":
        """Those of `suspects` that passed the second time count as passed, and are named as flaky."""
        passed = {case.id: rerun.cases[case.id] for case in suspects if rerun.outcome(case.id) == "passed"}
        if not passed:
            return self
        cases = self.cases | passed
        code = self.code if any(case.bad for case in cases.values()) else rerun.code
        return replace(self, code=code, cases=cases, flaky=(*self.flaky, *passed))
