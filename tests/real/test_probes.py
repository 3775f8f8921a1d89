"""Each runner reports each test with no set-up, runs only those that are chosen, and shows a test nothing of ours."""

import pytest

from bot.proof.probing import run_tests
from tests.rigs.proof import project
from tests.rigs.runners import WAYS

pytestmark = pytest.mark.real

CANNOT_CHOOSE = {"TAP", "bun", "node, file by file"}
NAMES_NO_REASON = {"nextest", "bun", "Gradle"}


@pytest.mark.parametrize("way", WAYS)
def test_a_runner_reports_each_test(tmp_path, way):
    suite, command, wrapper, prepare = WAYS[way]
    tools, settings = prepare()
    one, two = suite.paths
    tests = {
        one: suite.test(title="OneTest", bad=4, good=3),
        two: suite.test(suite.skipped, title="TwoTest", blind=f"3 + {suite.probes_seen}"),
    }
    with (
        project(tmp_path, {**suite.files(3), **tests, **suite.others, **wrapper, **tools}, **settings) as calc,
        calc.environment.checkout(calc.base, calc.base) as checkout,
    ):
        run = run_tests(checkout.box, command, 300)
        assert sorted(case.outcome for case in run.cases.values()) == ["failed", "passed", "passed", "skipped"], (
            run.output
        )
        assert not run.unfinished
        assert run.code == 0 or way == "TAP", run.output  # so that the command's next step runs too
        (bad,), (skipped,) = run.failures, run.skips
        assert bad.name.removesuffix("()").endswith("bad")
        assert bad.file != skipped.file
        if "not today" in suite.skipped and way not in NAMES_NO_REASON:
            assert "not today" in skipped.detail

        (blind,) = [case for case in run.passes if "blind" in case.name]
        chosen = run_tests(checkout.box, command, 300, only=[blind.id])
        assert chosen.outcome(blind.id) == "passed", chosen
        assert chosen.ok or way in CANNOT_CHOOSE, chosen

        stopped = run_tests(checkout.box, command, 300, only=[bad.id], on_failure="stop")
        assert stopped.fails(bad.id), stopped
        assert stopped.code != 0
