"""Tries a package's candidates in the sandbox, and keeps the one that passes the most tests."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from bot.config.model import CONFIG_PATH
from bot.errors import StepError
from bot.loop.default_branch import DefaultBranch
from bot.loop.project import Project
from bot.loop.work.context import Options, Tools, tools_for
from bot.onboarding.discovery.model import Candidate, Check, Package, chain, inside
from bot.proof.green import why_unusable
from bot.proof.probing import run_command, run_tests
from bot.proof.progress import ticking
from bot.proof.results import SETUP, Case, Observation
from bot.sandbox.box import Box
from bot.text import clip, clip_middle, plural

TIMEOUT = 900  # seconds for one command
MAX_FORMS = 2  # of one check, such as mypy for several versions of Python

_MISSING = re.compile(r"([\w.-]+): (?:command )?not found|no such command: `(\S+)`|'([\w-]+)' is not installed")
_ERROR = re.compile(r"error|ERR_|fail|cannot|could not|not granted|requires|forbidden", re.IGNORECASE)
_NOISE = re.compile(r"^\[(INFO|WARNING)\]|npm (warn|notice)|complete log|ELIFECYCLE")


@dataclass(frozen=True)
class Outcome:
    """What came of trying one package."""

    package: Package
    candidate: Candidate | None
    run: Observation | None = None  # None if nothing was tried
    checks: Sequence[Check] = ()
    left_out: Sequence[str] = ()  # each check that did not pass, with the reason

    @property
    def setup(self) -> str:
        own = self.candidate.setup if self.candidate else ""  # kept whole: it may repeat a step in several folders
        steps = (step for check in self.checks for step in check.install.split(" && "))
        return inside(
            self.package.folder, chain([own, *_combined(step for step in steps if step not in own.split(" && "))])
        )

    @property
    def test(self) -> str:
        return inside(self.package.folder, self.candidate.test if self.candidate else "")


@dataclass
class Trial:
    project: Project
    revision: str
    say: Callable[[str], None]
    sandbox: bool = True
    _setups: dict[str, Observation] = field(default_factory=dict)

    def best_of(self, package: Package) -> Outcome:
        self.say(f"Trying {package.name}:")
        best = Outcome(package, None)
        last: Observation | None = None
        for candidate in package.candidates:
            if not _is_due(candidate, best.run, last):
                continue
            tried = Outcome(package, candidate)
            last = self.tests(tried.setup, tried.test, timeout=_timeout_after(best.run))
            if not best.run or _score(last) > _score(best.run):
                best = Outcome(package, candidate, last)
            if last.timed_out and best.run is last:  # the others would take as long
                break
        is_broken = best.run and not (works(best.run) or best.run.ok or best.run.timed_out)
        if is_broken and (plain := self._run(best.setup, best.test, None, run_command)).ok:
            again = self.tests(best.setup, best.test)  # the first failure may have been a download's
            best = replace(best, run=again if works(again) else plain)  # or else our probes break this suite
        return self._with_checks(best) if best.run and works(best.run) else best

    def tests(self, setup: str, test: str, revision: str | None = None, timeout: float = TIMEOUT) -> Observation:
        run = self._run(setup, test, revision, run_tests, timeout)
        self._say_indented(f"{test}: {summary(run)}")
        return run

    def check(self, setup: str, line: str, revision: str | None = None) -> Observation:
        run = self._run(setup, line, revision, run_command)
        self._say_indented(f"{line}: {why_not_passed(run) or 'passes'}")
        return run

    @contextmanager
    def tools(self, setup: str) -> Iterator[Tools]:
        """The tools that a run would have under a config with this setup."""
        config = json.dumps({"setup": setup or None, "test_timeout": TIMEOUT}, ensure_ascii=False)
        branch = DefaultBranch("", self.revision, {CONFIG_PATH: config.encode()}.get)
        tools = tools_for(self.project, branch, Options(sandbox=self.sandbox))
        with tools.cleanup:
            yield tools

    def _say_indented(self, line: str) -> None:
        self.say(f"  {line}")

    def _run(
        self,
        setup: str,
        line: str,
        revision: str | None,
        run: Callable[[Box, str, float], Observation],
        timeout: float = TIMEOUT,
    ) -> Observation:
        if failure := self._setup_failure(setup):
            return failure
        return self._in_checkout(setup, line, revision, lambda box: run(box, line, timeout))

    def _setup_failure(self, setup: str) -> Observation | None:
        """Runs a setup, once. What it installs is cached for the commands that follow."""
        if setup not in self._setups:
            self._setups[setup] = self._in_checkout(setup, setup, None, lambda _: Observation(0, runners=SETUP))
        return self._setups[setup] if self._setups[setup].code else None

    def _in_checkout(
        self, setup: str, label: str, revision: str | None, run: Callable[[Box], Observation]
    ) -> Observation:
        with self.tools(setup) as tools, ticking(self._say_indented, label):
            try:
                with tools.environment.checkout(self.revision, self.revision) as checkout:
                    if revision:  # it adds only autodev's own files, which need no new setup
                        checkout.move_files(revision)
                    seen = run(checkout.box)
                    if not revision and works(seen):
                        checkout.keep_compiler_caches(label)
                    return replace(seen, rewrote=checkout.workspace.vacate())
            except StepError as error:
                if error.code != "setup_failed":
                    raise
                return Observation(1, str(error).partition("\n")[2], runners=SETUP)

    def _with_checks(self, best: Outcome) -> Outcome:
        """The checks share one setup, so that it runs once. If that fails, each is tried with its own install."""
        forms: dict[str, dict[str, Check]] = {}
        for check in best.package.checks:
            if len(forms.setdefault(check.name, {})) < MAX_FORMS:
                forms[check.name].setdefault(check.line, check)
        shared = replace(best, checks=[check for by_line in forms.values() for check in by_line.values()]).setup
        can_share = forms and not self._setup_failure(shared)
        kept, left_out = [], []
        for by_line in forms.values():
            for check in by_line.values():
                setup = shared if can_share else replace(best, checks=[check]).setup
                if not (why := why_not_passed(self.check(setup, inside(best.package.folder, check.line)))):
                    kept.append(check)
                    break
            else:
                left_out.append(f"`{check.line}` {why}")
        return replace(best, checks=kept, left_out=left_out)


def works(run: Observation) -> bool:
    """Whether a proof could build on this run."""
    if run.runners == SETUP or why_unusable(run, has_tests=True):
        return False
    return bool(run.passes) or (run.ok and not run.runners)


def _score(run: Observation) -> tuple[bool, int, int]:
    """Of two that do not work, the one that got further is the better start for a person."""
    return works(run), len(run.passes) - len(run.failures), run.runners != SETUP


def _timeout_after(best: Observation | None) -> float:
    """Once a command works, one that takes many times as long is not worth having."""
    return min(max(best.seconds * 10, 300), TIMEOUT) if best and works(best) else TIMEOUT


def _is_due(candidate: Candidate, best: Observation | None, last: Observation | None) -> bool:
    if not (best and last and works(best) and len(best.passes) > len(best.failures)):
        return True
    if candidate.when == "incomplete":
        return len(best.passes) < len(best.cases)
    return candidate.when == "always" or (candidate.when == "instead" and not works(last))


def summary(run: Observation) -> str:
    """One line on a run of the tests."""
    if not works(run) and not run.passes:
        return why_not_passed(run) or "runs no test"
    if not run.cases:
        return "exits with 0, and gives no per-test results"
    counts = [f"{plural(len(run.passes), 'test')} passed"]
    counts += [f"{len(cases):,} {word}" for word, cases in _not_passed(run).items() if cases]
    return ", ".join(counts) + ("" if works(run) else f", but it {why_not_passed(run)}")


def reasons(run: Observation, limit: int = 3) -> Iterator[str]:
    """The most common reasons for which tests were skipped or failed."""
    for word, cases in _not_passed(run).items():
        examples = {_error_line(case.detail): case for case in reversed(cases)}
        for reason, number in Counter(_error_line(case.detail) for case in cases).most_common(limit):
            yield f"{number:,} {word}, such as {clip(examples[reason].id, 80)}: {reason or 'no reason is given'}"


def _not_passed(run: Observation) -> dict[str, list[Case]]:
    return {"skipped": [case for case in run.cases.values() if case.outcome == "skipped"], "failed": run.failures}


def why_not_passed(run: Observation) -> str:
    if run.ok:
        return "changes committed files" if run.rewrote else ""
    if run.timed_out:
        return f"was stopped after {run.seconds:.0f} s"
    if missing := _MISSING.search(run.output):
        return f"needs `{next(filter(None, missing.groups()))}`, which is not installed"
    detail = run.failures[0].detail if run.failures and not run.passes else run.output
    return f"{'cannot be set up' if run.runners == SETUP else 'fails'}: {_error_line(detail) or 'it prints nothing'}"


def _error_line(output: str) -> str:
    lines = [line.strip() for line in re.sub(r"\x1b\[[\d;]*m", "", output).splitlines() if line.strip()]
    errors = (number for number, line in enumerate(lines) if _ERROR.search(line) and not _NOISE.search(line))
    number = next((number for number in errors if len(lines[number]) > 25), len(lines) - 1)
    first, *rest = lines[number : number + 3] or [""]
    return clip_middle(" ".join([first, *rest]) if first.endswith(":") else first, 400).replace("\n", " ")


def _combined(steps: Iterable[str]) -> list[str]:
    """The steps, with one call of each installer for all its packages, since each call takes seconds."""
    arguments: dict[str, list[str]] = {}
    for step in dict.fromkeys(steps):
        found = re.fullmatch(r"((?:uv )?pip install) ((?!--upgrade).+)", step)
        arguments.setdefault(found[1] if found else step, []).extend([found[2]] if found else [])
    lines = (" ".join([start, *rest]) for start, rest in arguments.items())
    return sorted(lines, key=lambda line: line != "pip install --upgrade pip")
