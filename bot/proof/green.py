"""Green: the test command, and each further check, passes on the change."""

import re

from bot.proof.evidence import Finding, described, listing, with_output, with_reasons
from bot.proof.model import Row, Verdict
from bot.proof.results import SETUP, Case, Observation
from bot.text import clip, plural, some

_FEW_FILES = 3  # so few may be tests that were written ahead of their code


def why_unusable(base: Observation, has_tests: bool, has_code: bool = True) -> str | None:
    """Why a change's failures could not be told from those that the base has already."""
    if base.timed_out:
        return "timed out. Raise `test_timeout`"
    if base.code in (126, 127) and not base.cases:
        return "could not be started. Check `test` and `setup`"
    if (base.ok and (base.passes or not base.runners)) or not (has_tests or base.cases):
        return None
    if base.unfinished:
        return f"stopped before {some(base.unfinished)} had reported on every test. Fix the base, or `test` and `setup`"
    if not base.runners:
        return f"exits with {base.code} and names no tests. Fix the base or `setup`, or set `test_reports`"
    if not base.passes and not _awaits_code(base, has_code):
        return f"passes no test. {_why_none_passes(base)} Check `test`, `setup` and `env`"
    if not base.failures:
        return f"exits with {base.code}, yet no test fails. Fix that"
    if base.code and not base.explains_its_code:
        return f"has failing tests, and another of its steps exits with {base.code}. Fix that step"
    return None


def _awaits_code(base: Observation, has_code: bool) -> bool:
    """Whether its few tests all fail for want of the right code, rather than for want of their environment."""

    def is_ahead(case: Case) -> bool:
        # A missing top-level module is more likely a dependency that `setup` did not install.
        lacks_package = re.search(r"No module named '\w+'|Cannot find (module|package) '[^./]", case.detail)
        return case.failed_an_assertion or (case.wants_code and not (lacks_package and has_code))

    return bool(base.failures) and len(base.files) <= _FEW_FILES and all(map(is_ahead, base.failures))


def _why_none_passes(base: Observation) -> str:
    if base.failures:
        return f"The first error: {clip(described(base.failures[0]), 600)}."
    if base.skips:
        return f"All are skipped: {with_reasons(base.skips, 1)}."
    return "It finds none, though the project has some."


def describe_base(base: Observation) -> str:
    if not base.runners and base.ok:
        return " ".join(["The base's test command exits with 0. It gives no per-test results.", *unguarded(base)])
    if not base.cases:
        return "The base has no tests."
    skipped = f" {len(base.skips):,} skipped." if base.skips else ""
    return " ".join([f"{plural(len(base.passes), 'test')} passed on the base.{skipped}", *unguarded(base)])


def unguarded(run: Observation) -> list[str]:
    """What this run cannot vouch for, though it counts as passing."""
    found = []
    if run.unprobed:
        found.append("The tests fail with autodev's probes and pass without them, so the probes are off.")
    if hindered := [case for case in run.failures if case.blames_sandbox]:
        refused = f" {run.denied[0]}" if run.denied else ""
        found.append(
            f"Failing in the sandbox, perhaps only there, so that they check nothing: {with_reasons(hindered)}."
            f"{refused} Give them what they need in `setup`, `services` or `grants`."
        )
    if others := [case for case in run.failures if not case.blames_sandbox]:
        found.append(f"Failing already, so that they check nothing: {with_reasons(others)}.")
    return found


def new_failures(base: Observation, run: Observation) -> list[Case]:
    return [case for case in run.failures if not base.fails(case.id)]


def green(base: Observation, run: Observation, must_report: bool, has_tests: bool = True) -> Finding:
    if fault := _fault(base, run, must_report, has_tests):
        listed = listing(map(described, new_failures(base, run)))
        return Finding(_row("failed", fault), with_output(f"Green: {fault}\n{listed}".strip(), run))
    notices = [f"Flaky, passed when run again: {some(run.flaky, 10)}."] if run.flaky else []
    notices += unguarded(run)
    if skipped := [case for case in run.skips if base.cases and case.id not in base.cases]:
        notices.append(f"New, and skipped: {with_reasons(skipped, 10)}.")
    return Finding(_passing_row(run), notices=tuple(notices))


def _passing_row(run: Observation) -> Row:
    if not run.runners and run.code == 0:
        return _row("weaker", "The test command exits with 0. It gives no per-test results.")
    if not run.cases:
        return _row("skipped", "The project has no tests yet.")
    detail = f"{plural(len(run.passes), 'test')} passed."
    if run.skips:
        detail += f" {len(run.skips):,} skipped."
    if not run.failures:
        return _row("passed", detail)
    detail += f" {len(run.failures):,} failed, as on the base"
    # A test that breaks before it compares anything may well pass elsewhere, and there catch a fault in this change.
    if broken := [case for case in run.failures if not case.failed_an_assertion]:
        return _row("weaker", f"{detail}, and may pass outside the sandbox: {with_reasons(broken, 1)}.")
    return _row("passed", f"{detail}.")


def _fault(base: Observation, run: Observation, must_report: bool, has_tests: bool) -> str | None:
    if run.runners == SETUP:
        return "`setup` fails on the change."
    if run.timed_out:
        return "The test command timed out."
    if failures := new_failures(base, run):
        return f"{plural(len(failures), 'test')} failed: {some([case.id for case in failures])}."
    if not (has_tests or run.cases or base.cases) and run.code == base.code:
        return None
    if run.unfinished:
        return f"The run ended before {some(run.unfinished)} had reported on every test (exit code {run.code})."
    if not run.runners and (must_report or base.runners):
        return f"The test command should give per-test results, and gave none (exit code {run.code})."
    if run.code and not (run.failures and base.code):
        unexplained = ", though no more tests failed." if run.failures else ", though no test failed."
        return f"The test command exits with {run.code}{unexplained if run.runners else '.'}"
    if run.runners and not run.passes:
        return "No test passed."
    return None


def check(name: str, run: Observation, fails_on_base: bool = False) -> Finding:
    if run.ok:
        return Finding(Row(name=name, verdict="passed", detail="Exits with 0."))
    fault = "Timed out." if run.timed_out else f"Exits with {run.code}."
    if fails_on_base:
        return Finding(Row(name=name, verdict="weaker", detail=f"{fault} It fails on the base too."))
    return Finding(Row(name=name, verdict="failed", detail=fault), with_output(f"{name}: {fault}", run))


def _row(verdict: Verdict, detail: str) -> Row:
    return Row(name="Green", verdict=verdict, detail=detail)
