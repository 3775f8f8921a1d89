"""Which of the base's tests Kept runs again. Leaving out one that matters would be a wrong yes."""

import pytest

from bot.proof.change import Change, Edit
from bot.proof.results import Case, Observation
from bot.proof.selection import kept_choice, red_choices

FILE = "tests/test_calc.py"
OLD = (
    "import calc\nfrom calc import add\nTWO = 2\nclass TestAdd:\n    def test_sum(self):\n        assert add(1, TWO)\n"
)
NEW_TEST = "def test_double():\n    assert double(1)\n"
WHOLE_FILE, EVERYTHING, NOTHING = {FILE}, None, set()


def run(*tests, runner="pytest", seconds=5):
    cases = [Case(*test.split("::", 1), "passed", seconds=seconds) for test in tests]
    return Observation(0, runners=(runner,), cases={case.id: case for case in cases})


def change(**files):
    edits = {path: Edit(path, *texts) for path, texts in files.items()}
    return Change(edits, tests=frozenset(edits))


BASE = run(f"{FILE}::TestAdd::test_sum", "tests/test_other.py::test_other")


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (OLD + NEW_TEST, NOTHING),
        (OLD.replace("import add", "import add, double") + "# why\nFOUR = 4\n" + NEW_TEST, NOTHING),
        (OLD + "class TestMore:\n    def setup_method(self):\n        self.one = 1\n", NOTHING),
        (OLD.replace("add(1,", "add(2,"), {f"{FILE}::TestAdd::test_sum"}),
        (OLD.replace("TWO = 2", "TWO = 3"), WHOLE_FILE),
        (OLD.replace("from calc", "from fakes"), WHOLE_FILE),
        (OLD + "from fakes import TWO\n", WHOLE_FILE),
        (OLD + "from fakes import test_sum\n", NOTHING),
        (OLD + "from fakes import *\n", WHOLE_FILE),
        (OLD + "def add(a, b):\n    return 1\n", WHOLE_FILE),
        (OLD + "def setup_module():\n    calc.reset()\n", WHOLE_FILE),
        (OLD + "    def setup_method(self):\n        calc.reset()\n", WHOLE_FILE),
        (OLD.replace("TestAdd:", "TestAdd(Lenient):"), WHOLE_FILE),
        (OLD + "pytestmark = lenient\n", WHOLE_FILE),
        (OLD + "def test_new():\n    calc.add = max\n", EVERYTHING),
        (OLD + "def test_new():\n    setattr(calc, 'add', max)\n", EVERYTHING),
        (OLD + "calc.use_old_rules()\n", EVERYTHING),
        (OLD + "@fixture(scope='session')\ndef rules():\n    pass\n", EVERYTHING),
    ],
)
def test_an_edited_test_file(new, expected):
    assert kept_choice(change(**{FILE: (OLD, new)}), BASE, BASE, ()) == expected


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("tests/data/new.json", None, "{}", NOTHING),
        ("tests/data/old.json", "{}", "[]", EVERYTHING),
        ("tests/data/submodule", None, None, EVERYTHING),
        ("tests/calc.py", None, "def add(a, b):\n    return 3\n", EVERYTHING),
        ("tests/helpers.py", "ONE = 1\n", "ONE = 1\nTWO = 2\n", NOTHING),
        ("tests/helpers.py", "ONE = 1\n", "ONE = 2\n", EVERYTHING),
        ("tests/__snapshots__/test_calc.py.snap", "1", "2", WHOLE_FILE),
    ],
)
def test_a_file_with_no_tests_of_its_own(path, old, new, expected):
    assert kept_choice(change(**{path: (old, new)}), BASE, BASE, ()) == expected


def test_a_test_that_others_inherit_is_run_wherever_it_is_used():
    edited = change(**{FILE: (OLD, OLD.replace("add(1,", "add(2,"))})
    assert kept_choice(edited, BASE, BASE, [FILE]) is EVERYTHING


def test_a_namesake_in_another_class_is_not_run():
    added = change(**{FILE: (OLD, OLD + "class TestMore:\n    def test_sum(self):\n        assert add(2, 2)\n")})
    green = run(*BASE.cases, f"{FILE}::TestMore::test_sum")
    assert red_choices(added, BASE, green) == [{f"{FILE}::TestMore::test_sum"}]
    assert kept_choice(added, BASE, green, ()) == NOTHING


def test_a_quick_file_is_run_whole():
    quick = run(f"{FILE}::TestAdd::test_sum", seconds=0.01)
    assert kept_choice(change(**{FILE: (OLD, OLD + NEW_TEST)}), quick, quick, ()) == WHOLE_FILE


JS = 'const calc = require("./calc");\ndescribe("calc", () => {\n  it("sums", () => ok(calc.add(1, 2)));\n  MORE\n});\n'
GO = 'package calc\nimport "testing"\nfunc TestSum(t *testing.T) { t.Fail() }\nMORE\n'
JAVA = "class CalcTest {\n  @Test void sums() { fail(); }\n  MORE\n}"


@pytest.mark.parametrize(
    ("path", "source", "test", "runner", "more", "expected"),
    [
        ("a.test.js", JS, "a.test.js::calc > sums", "jest", 'it("doubles", () => ok(1));', NOTHING),
        ("a.test.js", JS, "a.test.js::calc > sums", "jest", "beforeEach(() => calc.reset());", {"a.test.js"}),
        ("a.test.js", JS, "a.test.js::calc > sums", "jest", 'it("b", () => { calc.add = f; });', {"a.test.js"}),
        ("a.test.js", JS, "a.test.js::calc > sums", "mocha", 'it("b", () => { calc.add = f; });', EVERYTHING),
        ("a_test.go", GO, "calc::TestSum", "go", "func TestMore(t *testing.T) {}", NOTHING),
        ("a_test.go", GO, "calc::TestSum", "go", "func init() { limit = 1 }", {"calc"}),
        ("CalcTest.java", JAVA, "org.CalcTest::sums()", "JUnit", "@Test void more() {}", NOTHING),
        ("CalcTest.java", JAVA, "org.CalcTest::sums()", "JUnit", "@BeforeEach void reset() {}", {"org.CalcTest"}),
    ],
)
def test_other_languages(path, source, test, runner, more, expected):
    base = run(test, runner=runner)
    edited = change(**{path: (source.replace("MORE", ""), source.replace("MORE", more))})
    assert kept_choice(edited, base, base, ()) == expected


@pytest.mark.parametrize(
    ("more", "wider"),
    [
        ({}, []),
        ({FILE: (OLD, OLD.replace("TWO = 2", "TWO = 3") + NEW_TEST)}, [WHOLE_FILE]),
        ({"tests/data/old.json": ("{}", "[]")}, [EVERYTHING]),
    ],
)
def test_red_tries_the_new_tests_and_then_all_that_the_change_may_affect(more, wider):
    green = run(*BASE.cases, f"{FILE}::test_double")
    edited = change(**{FILE: (OLD, OLD + NEW_TEST), **more})
    assert red_choices(edited, BASE, green) == [{f"{FILE}::test_double"}, *wider]
