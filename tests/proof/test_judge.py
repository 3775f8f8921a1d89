"""The judge, over results made up for the purpose."""

import pytest

from bot.proof.change import Change, Edit
from bot.proof.declarations import Subject
from bot.proof.evidence import Evidence
from bot.proof.green import green
from bot.proof.judge import after_green, conclude
from bot.proof.pinned.row import Pinning
from bot.proof.results import Case, Observation
from tests.rigs.proof import NO_FAILING_TEST, changed, verdicts


def run(passed=(), failed=(), code=None):
    cases = [Case(*test.split("::", 1), "passed") for test in passed]
    cases += [Case(*test.split("::", 1), "failed", "x" * 400) for test in failed]
    code = int(bool(failed)) if code is None else code
    return Observation(code, runners=("pytest",), cases={case.id: case for case in cases})


def judge(base, after, edits, declares=NO_FAILING_TEST):
    change = Change({path: Edit(path, *texts) for path, texts in edits.items()}, tests=frozenset(edits))
    return conclude("tree", "base", *after_green(Evidence(change, base, after), Pinning(), declares))


PYTHON = Subject("tests/unit/test_calc.py", "TestAdd::test_sum[1-2]")
JAVASCRIPT = Subject("src/calc.test.ts", "add > with negatives > gives a sum")
GO = Subject("example.invalid/calc/add", "TestAdd/negative_numbers", ("add/add_test.go",))


@pytest.mark.parametrize(
    ("subject", "name"),
    [
        (PYTHON, "tests/unit/test_calc.py::TestAdd::test_sum[1-2]"),
        (PYTHON, "./tests/unit/test_calc.py::test_sum"),
        (PYTHON, "tests.unit.test_calc.TestAdd.test_sum"),
        (PYTHON, "test_sum (tests.unit.test_calc.TestAdd)"),
        (PYTHON, "`test_sum()`"),
        (PYTHON, "test_sum[*]"),
        (PYTHON, "TestAdd"),
        (PYTHON, "test_calc.py"),
        (PYTHON, "tests/unit/test_calc.py::TestAdd::test_s*"),
        (JAVASCRIPT, "gives a sum"),
        (JAVASCRIPT, "add with negatives gives a sum"),
        (JAVASCRIPT, "src/calc.test.ts > add › with negatives › gives a sum"),
        (GO, "TestAdd"),
        (GO, "add.TestAdd/negative_numbers"),
        (GO, "add/add_test.go::TestAdd"),
    ],
)
def test_a_test_can_be_named_in_any_runners_spelling(subject, name):
    assert subject.is_named_by(name)


@pytest.mark.parametrize(
    "name",
    [
        "*",
        "test*",
        "tests",
        "tests/unit/",
        "tests/**",
        "*::*",
        "sum",
        "test_sum[3-4]",
        "test_summary",
        "other.py::test_sum",
    ],
)
def test_a_blanket_or_a_near_miss_names_nothing(name):
    assert not PYTHON.is_named_by(name)


def test_a_declaration_that_covers_many_tests_says_so():
    tests = [f"test_a.py::test_{letter}" for letter in "abcdefghijkl"]
    proof = judge(run(tests), run(), {"test_a.py": ("...", None)}, NO_FAILING_TEST + changed("test_a.py"))
    assert proof.passed
    assert proof.declares[1].covered == 12
    assert proof.declares[1].covers[0] == "test_a.py::test_a: removed"
    assert proof.notices == ("One declaration excuses several tests: test_a.py (12).",)


def test_a_short_name_that_fits_several_files_excuses_none():
    tests = ["a/test_calc.py::test_sum", "b/test_calc.py::test_sum"]
    edits = dict.fromkeys(["a/test_calc.py", "b/test_calc.py"], ("...", None))
    proof = judge(run(tests), run(), edits, changed("test_sum", "test_calc.py", "a/test_calc.py"))
    assert [one.covered for one in proof.declares] == [0, 0, 1]


def test_not_run_is_told_from_removed():
    old = "def test_gone():\n    assert f()\ndef test_idle():\n    assert f()\n"
    proof = judge(run(["t.py::test_gone", "t.py::test_idle"]), run(), {"t.py": (old, old.partition("f()\n")[2])})
    assert "t.py::test_gone: removed" in proof.feedback
    assert "t.py::test_idle: not run" in proof.feedback


def test_names_that_differ_between_runs_are_the_same_tests():
    assert judge(run(["t.py::test_at[0x7f12]"]), run(["t.py::test_at[0x7fab]"]), {"calc.py": ("a", "b")}).passed


def test_fewer_assertions_are_noticed():
    old = "def test_a():\n    assert f()\n    assert g()\n"
    tests = run(["t.py::test_a"])
    proof = judge(tests, tests, {"t.py": (old, old.replace("assert g", "# assert g"))})
    assert proof.passed
    assert proof.notices == ("Fewer assertions than before: t.py::test_a.",)


@pytest.mark.parametrize(
    ("declares", "reminder"),
    [
        ("it is a refactor", "Declaration 1 is not an object."),
        ([{"kind": "refactor", "reason": "r"}], "Declaration 1 has no known `kind`."),
        ([{"kind": "no-failing-test", "reason": " "}], "Declaration 1 gives no `reason`."),
        ([*NO_FAILING_TEST, *changed("*")], "Declaration 2 does not name one test or file"),
        (NO_FAILING_TEST * 201, "more than 200"),
    ],
)
def test_a_malformed_declaration_gets_a_reminder(declares, reminder):
    proof = judge(run(), run(), {"calc.py": ("a", "b")}, declares)
    assert proof.undeclared
    assert verdicts(proof)["Declarations"] == "undeclared"
    assert reminder in proof.feedback


def test_failures_count_whatever_the_exit_code():
    assert green(run(["t.py::a"]), run(failed=["t.py::a"], code=0), must_report=False).row.verdict == "failed"


def test_a_proof_stays_small_however_much_is_wrong():
    tests = [f"test_{number % 500}.py::test_{'n' * 300}_{number}" for number in range(5000)]
    failing = conclude("tree", "base", [green(run(tests), run(failed=tests), must_report=False)])
    lost = judge(run(tests), run(), {"calc.py": ("a", "b")})
    assert max(len(proof.model_dump_json()) for proof in (failing, lost)) < 15_000


BODY = "    cart = Cart()\n    cart.add('pen', 3)\n    assert cart.total() == 3\n"


@pytest.mark.parametrize(
    ("body", "ids", "is_kept"),
    [
        (BODY, ["test_new[1]", "test_new[2]"], True),
        (BODY + "    assert cart.items\n", ["test_new[1]", "test_new[2]"], True),
        (BODY, ["test_new[1]"], False),
        (BODY.replace("== 3", "> 0"), ["test_new[1]", "test_new[2]"], False),
        ("    assert cart.total() == 3\n", ["test_new[1]", "test_new[2]"], False),
    ],
    ids=["as it was", "with more", "less a parameter", "another assertion", "another test"],
)
def test_a_renamed_test_is_kept_if_it_checks_all_that_it_did(body, ids, is_kept):
    edits = {"t.py": (f"def test_old(n):\n{BODY}", f"def test_new(n):\n{body}")}
    proof = judge(run(["t.py::test_old[1]", "t.py::test_old[2]"]), run([f"t.py::{name}" for name in ids]), edits)
    assert proof.passed == is_kept


def test_a_renamed_suite_is_noticed_and_one_new_test_stands_for_one_old():
    one = "it('%s', () => { expect(add(1, 2)).toBe(3) });"
    old = f"describe('ad', () => {{ {one % 'sums'} {one % 'adds'} }})"
    before = run(["a.test.js::ad > sums", "a.test.js::ad > adds"])
    edits = {"a.test.js": (old, f"describe('add', () => {{ {one % 'sums'} }})")}
    proof = judge(before, run(["a.test.js::add > sums"]), edits)
    assert proof.notices == ("Renamed: a.test.js::ad > sums to add > sums.",)
    assert proof.rows[1].detail == "Removed: a.test.js::ad > adds."
