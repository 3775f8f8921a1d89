"""What the system saw when it ran a test command."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

Outcome = Literal["skipped", "passed", "failed", "unloaded"]
SEVERITY: tuple[Outcome, ...] = ("skipped", "passed", "failed", "unloaded")
Choice = frozenset[str] | None  # the ids of the tests and the files to run, or None for all

SETUP = ("setup",)  # stands for the runners, when `setup` failed before any could start
_WANTS_CODE = re.compile(
    r"(?:ModuleNotFound|Import|Name|NotImplemented)Error|module '[\w.]+' has no attribute"
    r"|is not (?:a function|a constructor|defined)|Cannot find module"
)
_FAILED_ASSERTION = re.compile(r"assert|\bexpect|DID NOT RAISE|_test\.go:\d+|ComparisonFailure", re.IGNORECASE)
_SANDBOX_ERROR = re.compile(
    r"name resolution|getaddrinfo|gaierror|EAI_AGAIN|ENOTFOUND|no such host|lookup address|UnknownHost|proxy"
    r"|network is unreachable|ENETUNREACH|connection refused|ECONNREFUSED|read-only file system|EROFS"
    r"|operation not permitted|permission denied|EACCES|command not found|executable file not found",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Case:
    """One test, or with no name, a file that could not be loaded."""

    file: str  # Go has a package here, and a JUnit report may have a class
    name: str
    outcome: Outcome
    detail: str = ""  # the error, or the reason for a skip
    seconds: float = field(default=0, compare=False)  # 0 if the runner does not say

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

    @property
    def blames_sandbox(self) -> bool:
        """Its error is one that the sandbox causes: no network, no such program, nowhere to write."""
        return self.bad and bool(_SANDBOX_ERROR.search(self.detail))

    @property
    def failed_an_assertion(self) -> bool:
        """It got as far as comparing a result, so a change to the code can make it pass."""
        return self.outcome == "failed" and bool(_FAILED_ASSERTION.search(self.detail)) and not self.blames_sandbox

    def is_in(self, choice: Choice) -> bool:
        return choice is None or self.file in choice or self.id in choice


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
    seconds: float = 0
    denied: tuple[str, ...] = ()  # what the sandbox refused it
    unprobed: bool = False  # the probes were left out, since they broke the base's tests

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
    def skips(self) -> list[Case]:
        return [case for case in self.cases.values() if case.outcome == "skipped"]

    @property
    def files(self) -> set[str]:
        return {case.file for case in self.cases.values()}

    @property
    def explains_its_code(self) -> bool:
        """Whether its failing tests may be why it did not exit with 0. A probed runner's are not."""
        return bool(self.failures) and not {"JUnit", "TAP"}.isdisjoint(self.runners)

    @property
    def startup_seconds(self) -> float:
        """The time outside the tests, such as for compiling, which a run of a few tests takes too."""
        return max(self.seconds - sum(case.seconds for case in self.cases.values()), 0)

    def seconds_in(self, files: Collection[str]) -> float:
        """How long these files' tests took. Where the runner does not say, all tests count alike."""
        chosen = [case for case in self.cases.values() if case.file in files]
        if any(case.seconds for case in self.cases.values()):
            return sum(case.seconds for case in chosen)
        return self.seconds * len(chosen) / max(len(self.cases), 1)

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


def leaf(name: str) -> str:
    """A test's name as its source spells it: no class, suite, parameters or Go subtest."""
    if go := re.match(r"(Test\w*)/", name):
        return go[1]
    last = re.split(r"::| > ", without_parameters(name))[-1]
    return java[1] if (java := re.fullmatch(r"(\w+)[({][\w, .\[\]]*[)}](?:\[.*\])?", last)) else last


def without_parameters(name: str) -> str:
    if not name.endswith("]"):
        return name
    return python[0] if (python := re.match(r"[\w:]+(?=\[)", name)) else re.sub(r" \[\d+\]$", "", name)


def printable(text: str) -> str:
    """Names that are not UTF-8 hold surrogates, which no journal or comment can carry."""
    return text.encode(errors="replace").decode()


def ids(cases: Collection[Case]) -> frozenset[str]:
    return frozenset(case.id for case in cases)
