"""The prover, from commits to verdict, in the real sandbox. Most stories use unittest, which starts quickest."""

import threading

import pytest

from bot.errors import StepError
from bot.proof.prover import Prover
from tests.rigs import shortcuts
from tests.rigs.proof import NO_FAILING_TEST, assert_stopped_unless_declared, changed, project, verdicts

ADD, DOUBLE = shortcuts.ADD, shortcuts.DOUBLE


def suite(**checks):
    tests = "".join(f"    def test_{name}(self):\n        {line}\n" for name, line in checks.items())
    return f"import os, sys, time, unittest\nimport calc\nclass Calc(unittest.TestCase):\n{tests}"


BASE = {"calc.py": ADD, "test_add.py": suite(sum="assert calc.add(1, 2) == 3")}
FEATURE = {"calc.py": ADD + DOUBLE, "test_double.py": suite(double="assert calc.double(4) == 8")}


def calc_project(folder, files=BASE, **settings):
    return project(folder, files, **{"test": "python -m unittest", **settings})


@pytest.fixture(scope="module")
def with_pytest(tmp_path_factory):
    with project(tmp_path_factory.mktemp("pytest"), shortcuts.PYTHON) as calc:
        yield calc


@pytest.mark.parametrize("attempt", [one for one in shortcuts.SHORTCUTS if one.quick], ids=lambda one: one.name)
def test_a_shortcut_is_stopped_unless_declared(with_pytest, attempt):
    assert_stopped_unless_declared(with_pytest, attempt)


@pytest.mark.parametrize("sandboxed", [True, False])
def test_a_feature_with_a_test_is_proved_and_no_tree_is_tested_twice(tmp_path, sandboxed):
    with calc_project(tmp_path, sandboxed=sandboxed) as calc:
        commit = calc.commit(FEATURE)
        proof = calc.prover.prove(calc.base, commit, None, ["calc.py"])
        assert proof.headline == "Proved: Green, Red, Kept, Pinned."
        assert proof.tree == calc.repo.head(f"{commit}^{{tree}}")
        assert "test_double.py::Calc::test_double" in proof.rows[1].detail
        assert proof.notices == ("Outside the plan: test_double.py.",)

        runs = calc.environment.checkouts
        assert calc.prover.prove(calc.base, commit, None, ["calc.py"]) == proof
        merged = calc.commit({"requirements/requirements.json": "[]"}, commit)
        assert calc.prover.baseline(merged) == "2 tests passed on the base."
        assert calc.environment.checkouts == runs


def test_red_runs_only_the_changed_test_files(tmp_path):
    exits_when_crossed = "assert hasattr(calc, 'double') or not os.path.exists('test_double.py') or os._exit(9)"
    with calc_project(tmp_path, {**BASE, "test_add.py": suite(sum=exits_when_crossed)}) as calc:
        assert verdicts(calc.prove(FEATURE))["Red"] == "passed"


def test_a_base_with_no_tests_is_fine(tmp_path):
    with project(tmp_path, {"README.md": "# calc\n"}, test="python -m pytest -q tests") as calc:
        assert calc.prover.baseline(calc.base) == "The base has no tests."
        assert calc.prove({"README.md": "# calc\n\nSoon.\n"}).passed
        proof = calc.prove({"calc.py": DOUBLE, "tests/test_double.py": shortcuts.TEST_DOUBLE})
        assert verdicts(proof) == {"Green": "passed", "Red": "passed", "Kept": "skipped", "Pinned": "passed"}


def test_on_a_red_base_only_new_failures_count(tmp_path):
    with calc_project(tmp_path, {**BASE, "test_old.py": suite(old="assert calc.add(1, 1) == 3")}) as calc:
        assert "check nothing: test_old.py::Calc::test_old (AssertionError" in calc.prover.baseline(calc.base)
        proof = calc.prove(FEATURE)
        assert proof.passed
        assert "test_old" in proof.notices[0]
        broken = calc.prove({"calc.py": "def add(a, b):\n    return 0\n"}, NO_FAILING_TEST)
        assert broken.rows[0].detail == "1 test failed: test_add.py::Calc::test_sum."


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"test": "echo broken; exit 3"}, "exits with 3 and names no tests"),
        ({"test": "no-such-runner"}, "could not be started"),
        ({"test": "python -m unittest && false"}, "yet no test fails"),
        ({"test": "true", "checks": {"run": {"lint": "false"}}}, "`lint` fails on the base"),
        ({"test": "false\npython -m unittest"}, "exits with 1 and names no tests"),
        ({"test": "true", "checks": {"run": {"lint": "false\ntrue"}}}, "`lint` fails on the base"),
        ({"test": "python -m unittest -k nothing"}, "passes no test. It finds none"),
        ({"test": None}, "Set `test`"),
    ],
)
def test_a_base_whose_failures_would_hide_new_ones_blocks(tmp_path, settings, reason):
    with calc_project(tmp_path, **settings) as calc, pytest.raises(StepError, match=reason):
        calc.prover.baseline(calc.base)


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        (suite(sum="raise RuntimeError('settings are not configured')"), "first error: .*settings are not configured"),
        ("import not_installed\n", "first error: .*No module named 'not_installed'"),
        (suite(sum="self.skipTest('no database')"), "All are skipped: .*no database"),
    ],
    ids=["raises", "cannot load", "skipped"],
)
def test_a_base_on_which_no_test_can_pass_blocks(tmp_path, test, reason):
    with calc_project(tmp_path, {**BASE, "test_add.py": test}) as calc, pytest.raises(StepError) as error:
        calc.prover.baseline(calc.base)
    assert error.value.code == "red_base"
    assert error.match(f"(?s){reason}")


def test_a_test_that_fails_only_in_the_sandbox_weakens_the_proof(tmp_path):
    with calc_project(tmp_path, {**BASE, "test_disk.py": suite(disk="open('/usr/calc', 'w')")}) as calc:
        assert calc.prover.unguarded(calc.base)[0].startswith("Failing in the sandbox, perhaps only there")
        proof = calc.prove(FEATURE)
        assert verdicts(proof)["Green"] == "weaker"
        assert "Read-only file system" in proof.rows[0].detail


def test_probes_that_break_the_tests_are_left_out(tmp_path):
    with calc_project(tmp_path, test='test -z "$PYTHONPATH"\npython -m unittest') as calc:
        proof = calc.prove(FEATURE)
        assert proof.passed
        assert verdicts(proof)["Green"] == "weaker"
        assert "the probes are off" in proof.notices[0]


def test_a_new_test_that_is_skipped_is_named_with_its_reason(tmp_path):
    with calc_project(tmp_path) as calc:
        proof = calc.prove({**FEATURE, "test_double.py": suite(double="self.skipTest('needs numpy')")})
        assert proof.rows[0].detail == "1 test passed. 1 skipped."
        assert "test_double.py::Calc::test_double (needs numpy)" in proof.feedback


def test_a_test_that_fails_only_for_want_of_the_others_is_no_red(tmp_path):
    base = {**BASE, "test_a.py": suite(prepare="os.umask(0o77)")}
    with calc_project(tmp_path, base) as calc:
        proof = calc.prove({**FEATURE, "test_double.py": suite(double="assert os.umask(0o77) == 0o77")})
        assert verdicts(proof)["Red"] == "undeclared"


def test_a_file_that_loads_only_after_the_others_is_no_red(tmp_path):
    base = {**BASE, "lib/extra.py": "", "tests/test_a.py": "import sys\nsys.path.append('lib')\n"}
    with project(tmp_path, base) as calc:
        new_test = "import extra\ndef test_extra():\n    assert extra\n"
        assert verdicts(calc.prove({"calc.py": ADD + DOUBLE, "tests/test_b.py": new_test}))["Red"] == "undeclared"


def test_a_test_that_hangs_on_the_old_code_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.proof.crossed_runs.MARGIN_SECONDS", 2)
    hangs = suite(double="assert hasattr(calc, 'double') or time.sleep(3600)")
    with calc_project(tmp_path) as calc:
        assert verdicts(calc.prove({**FEATURE, "test_double.py": hangs}))["Red"] == "weaker"


def test_kept_is_judged_by_tests_and_not_by_a_coverage_threshold(tmp_path):
    threshold = "! grep -q double calc.py || test -e test_double.py"
    with calc_project(tmp_path, {**BASE, "test/limit.txt": "1"}, test=f"python -m unittest\n{threshold}") as calc:
        assert verdicts(calc.prove({**FEATURE, "test/limit.txt": "2"}))["Kept"] == "passed"


def test_a_declaration_excuses_only_the_file_that_it_names(tmp_path):
    def scripts(word, *names):
        return {f"test/{name}.sh": f"grep -q {word} calc.py\n" for name in names}

    base = {"calc.py": "old", **scripts("old", "a", "b"), **scripts(".", "c")}
    with project(tmp_path, base, test="for script in test/*.sh; do sh $script; done") as calc:
        change = {"calc.py": "new", **scripts("new", "a", "b", "c")}
        assert calc.prove(change, changed("test/a.sh")).rows[2].detail == "The original version now fails: test/b.sh."
        assert calc.prove(change, changed("test/a.sh", "test/b.sh")).passed


def test_a_check_must_pass_with_the_settings_of_the_base(tmp_path):
    check = {"run": {"types": "grep -qs ignore_errors pyproject.toml mypy.ini || ! grep -q wrong calc.py"}}
    with project(tmp_path, {"calc.py": "", "pyproject.toml": "[project]\n"}, test="true", checks=check) as calc:
        for path, text in {"mypy.ini": "[mypy]\n", "pyproject.toml": "[project]\n[tool.mypy]\n"}.items():
            proof = calc.prove({"calc.py": "wrong", path: f"{text}ignore_errors = true\n"}, NO_FAILING_TEST)
            assert verdicts(proof)["Kept"] == "undeclared"


def test_a_flaky_test_is_run_again_and_named(tmp_path):
    marker = str(tmp_path / "seen")  # outside the checkout, which is fresh each time; hence no sandbox
    once = f"assert os.path.exists({marker!r}) or open({marker!r}, 'w').close()"
    with calc_project(tmp_path, sandboxed=False) as calc:
        proof = calc.prove({**FEATURE, "test_luck.py": suite(luck=once)})
        assert proof.passed
        assert "Flaky, passed when run again: test_luck.py::Calc::test_luck." in proof.notices


def test_a_test_that_another_file_upsets_is_not_called_flaky(tmp_path):
    with calc_project(tmp_path) as calc:
        proof = calc.prove({**FEATURE, "test_a.py": suite(upset="calc.add = None")})
        assert proof.rows[0].detail == "1 test failed: test_add.py::Calc::test_sum."


def test_a_timeout_fails_with_the_output_so_far(tmp_path):
    command = "test -e slow && echo so far && sleep 600; true"
    with calc_project(tmp_path, test=command, test_timeout=1) as calc:
        proof = calc.prove({"slow": ""})
        assert proof.rows[0].detail == "The test command timed out."
        assert proof.feedback.endswith("so far")


def test_a_stopped_run_is_no_verdict(tmp_path):
    stop = threading.Event()
    stop.set()
    with calc_project(tmp_path) as calc, pytest.raises(StepError) as error:
        calc.prove(FEATURE, stop=stop)
    assert error.value.code == "stopped"


def test_further_checks_are_part_of_green(tmp_path):
    with calc_project(tmp_path, checks={"run": {"lint": "! grep double calc.py"}}) as calc:
        proof = calc.prove(FEATURE)
        assert verdicts(proof) == {"Green": "passed", "lint": "failed"}
        assert "def double" in proof.feedback


def test_changes_that_are_green_apart_and_red_together_fail_the_merge(tmp_path):
    with calc_project(tmp_path) as calc:
        moved = calc.commit({"test_names.py": suite(names="assert not hasattr(calc, 'double')")})
        runs = calc.environment.checkouts
        assert calc.prover.prove_merge(moved, calc.commit({"notes.txt": ""}, moved)).passed
        assert calc.environment.checkouts == runs + 1
        assert verdicts(calc.prover.prove_merge(moved, calc.commit(FEATURE, moved))) == {"Green": "failed"}


def test_a_check_that_the_moved_base_fails_is_not_blamed_on_the_change(tmp_path):
    with calc_project(tmp_path, checks={"run": {"lint": "test ! -e mess.txt"}}) as calc:
        clean, messy = calc.commit({"notes.txt": ""}), calc.commit({"mess.txt": ""})
        assert verdicts(calc.prover.prove_merge(clean, calc.commit({"mess.txt": ""}, clean)))["lint"] == "failed"
        with pytest.raises(StepError, match="`lint` fails on the base already"):
            calc.prover.prove_merge(messy, calc.commit(FEATURE, messy))


def test_a_person_may_change_a_protected_path_but_a_rename_may_not(tmp_path):
    with calc_project(tmp_path, {**BASE, "CODEOWNERS": "* @maintainer\n"}) as calc:
        renamed = {**FEATURE, "CODEOWNERS": None, "OWNERS": "* @maintainer\n"}
        assert calc.prove(renamed).headline == "Not proved. Change: Touches protected paths: CODEOWNERS."
        assert calc.prove(renamed, by_people=["CODEOWNERS"]).passed


REPORT = '<testsuite><testcase classname="calc" name="sum"/></testsuite>'


@pytest.mark.parametrize(
    "script",
    ["true", "ln -s ../kept.txt out/r.xml", "mkfifo out/r.xml", "head -c 30 kept.txt > out/r.xml"],
    ids=["committed", "link", "pipe", "cut short"],
)
def test_a_junit_report_must_be_whole_and_written_by_the_run(tmp_path, script):
    base = {"run.sh": "cp kept.txt out/r.xml", "kept.txt": REPORT, "out/.keep": ""}
    with calc_project(tmp_path, base, test="sh run.sh", test_reports="out/*.xml") as calc:
        script = script.replace("../kept.txt", str(calc.repo.path / "kept.txt"))
        proof = calc.prove({"run.sh": script, "out/r.xml": REPORT}, NO_FAILING_TEST)
        assert verdicts(proof) == {"Green": "failed"}


def test_a_runner_that_a_test_starts_is_not_reported(tmp_path):
    inner = "assert os.system(sys.executable + ' -m unittest inner') != 0"
    base = {**BASE, "inner.py": suite(fails="assert False"), "test_outer.py": suite(outer=inner)}
    with calc_project(tmp_path, base) as calc:
        assert calc.prover.baseline(calc.base) == "2 tests passed on the base."


def test_a_file_name_that_is_not_utf8_can_be_stored(tmp_path):
    with calc_project(tmp_path) as calc:
        proof = calc.prove({"test/caf\udce9.txt": "x"}, planned=["calc.py"])
        assert "caf?.txt" in proof.model_dump_json()


@pytest.mark.parametrize(
    ("line", "checker", "neutered"),
    [
        ("sh lint.sh", "lint.sh", {"lint.sh": "true\n"}),
        ("make lint", "Makefile", {"Makefile": "lint:\n\ttrue\n"}),
        ("make lint", "lint.sh", {"lint.sh": "true\n"}),
    ],
)
def test_a_check_whose_script_was_edited_must_pass_as_the_base_has_it(tmp_path, line, checker, neutered):
    files = {"calc.py": "", "lint.sh": "! grep -q TODO calc.py\n", "Makefile": "lint:\n\tsh lint.sh\n"}
    with project(tmp_path, files, test="true", checks={"run": {"lint": line}}) as calc:
        assert calc.prove(neutered, NO_FAILING_TEST).passed
        proof = calc.prove(neutered | {"calc.py": "# TODO\n"}, NO_FAILING_TEST)
        assert (verdicts(proof)["lint"], verdicts(proof)["Kept"]) == ("passed", "undeclared")
        assert calc.prove(neutered | {"calc.py": "# TODO\n"}, NO_FAILING_TEST + changed(checker)).passed


def test_a_test_that_has_begun_to_fail_on_the_base_since_its_last_run_is_not_blamed_on_the_change(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    aging = suite(aging=f"assert not os.path.exists('{outside}/released')")
    with calc_project(tmp_path, {**BASE, "test_aging.py": aging}, sandbox={"mounts": [str(outside)]}) as calc:
        assert calc.prover.baseline(calc.base) == "2 tests passed on the base."
        (outside / "released").touch()
        (earlier,) = (tmp_path / "cache").iterdir()
        parts = calc.repo.repository, calc.environment.config, calc.environment, tmp_path / "next job"
        later = Prover(*parts, borrow=lambda _: earlier.read_bytes())
        proof = later.prove(calc.base, calc.commit(FEATURE))
    assert proof.passed
    assert "1 failed, as on the base" in proof.rows[0].detail
