"""Green: the test command, and each further check, passes on the change."""

from bot.proof.evidence import Finding, described, listing, with_output
from bot.proof.model import Row, Verdict
from bot.proof.results import SETUP, Case, Observation
from bot.text import plural, some

_FEW_FILES = 3  # so few may be tests that were written ahead of their code


def why_unusable(base: Observation, has_tests: bool) -> str | None:
    """Why a change's failures could not be told from those that the base has already."""
    if base.timed_out:
        return "timed out. Raise `test_timeout`"
    if base.code in (126, 127) and not base.cases:
        return "could not be started. Check `test` and `setup`"
    if base.ok or not (has_tests or base.cases):
        return None
    if base.unfinished:
        return f"stopped before {some(base.unfinished)} had reported on every test. Fix the base, or `test` and `setup`"
    if not base.runners:
        return f"exits with {base.code} and names no tests. Fix the base or `setup`, or set `test_reports`"
    if not base.failures:
        return (
            None if not base.cases and base.code in (1, 5) else f"exits with {base.code}, yet no test fails. Fix that"
        )
    if base.code and not base.explains_its_code:
        return f"has failing tests, and another of its steps exits with {base.code}. Fix that step"
    if all(case.outcome == "unloaded" for case in base.cases.values()) and len(base.cases) > _FEW_FILES:
        return "could not load any test. Check that `setup` installs the project and what its tests need"
    return None


def new_failures(base: Observation, run: Observation) -> list[Case]:
    return [case for case in run.failures if not base.fails(case.id)]


def green(base: Observation, run: Observation, must_report: bool, has_tests: bool = True) -> Finding:
    if fault := _fault(base, run, must_report, has_tests):
        listed = listing(map(described, new_failures(base, run)))
        return Finding(_row("failed", fault), with_output(f"Green: {fault}\n{listed}".strip(), run))
    notices: tuple[str, ...] = (f"Flaky, passed when run again: {some(run.flaky, 10)}.",) if run.flaky else ()
    if not run.runners and run.code == 0:
        return Finding(_row("weaker", "The test command exits with 0. It gives no per-test results."), notices=notices)
    if not run.cases:
        return Finding(_row("skipped", "The project has no tests yet."))
    detail = f"{plural(len(run.passes), 'test')} passed."
    if old := [case.id for case in run.failures]:
        detail += f" {len(old):,} failed, as on the base."
        notices += (f"Failing before this change, and still: {some(old, 10)}.",)
    return Finding(_row("passed", detail), notices=notices)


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
    if base.passes and not run.passes and not run.failures:
        return "No test ran."
    return None


def check(name: str, run: Observation) -> Finding:
    if run.ok:
        return Finding(Row(name=name, verdict="passed", detail="Exits with 0."))
    fault = "Timed out." if run.timed_out else f"Exits with {run.code}."
    return Finding(Row(name=name, verdict="failed", detail=fault), with_output(f"{name}: {fault}", run))


def _row(verdict: Verdict, detail: str) -> Row:
    return Row(name="Green", verdict=verdict, detail=detail)
