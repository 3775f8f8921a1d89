"""Whether an edited test still checks anything, read from its source in each language."""

import random

import pytest

from bot.proof.change import Change, Edit
from bot.proof.evidence import Evidence
from bot.proof.kept import losses
from bot.proof.outline import Outline
from bot.proof.results import Case, Observation

# For each language: a file in which BODY is a test's body, and a body with an assertion.
FILES = {
    "test_calc.py": (
        "from helpers import same\ndef close(a, b):\n    assert abs(a - b) < 1\ndef check_nothing(a):\n    pass\n"
        "class TestCalc:\n  def test_sum(self):\n    expected = calc.verify(3)\n    BODY\n",
        "assert add(1, 2) == expected",
    ),
    "calc.test.js": (
        'const { equal } = require("node:assert");\n'
        'describe("calc", () => { it("sums", async (t) => { const expected = 3; BODY }); });',
        "expect(add(1, 2)).toBe(expected);",
    ),
    "calc.spec.ts": (
        'test.each([1])("sums %d", (n: number): void => { const shouldBe: number = 3; BODY });',
        "assert.equal(add(n, 2) as number, shouldBe);",
    ),
    "calc_test.go": (
        "package calc\nfunc TestSum(t *testing.T) {\n\tt.Parallel()\n\texpected := 3\n\tBODY\n}\n",
        'if Add(1, 2) != expected { t.Errorf("wrong") }',
    ),
    "tests/calc.rs": (
        '#[tokio::test]\nasync fn sum() { let expected = "3".parse().unwrap(); BODY }',
        "assert_eq!(add(1, 2), expected);",
    ),
    "CalcTest.java": (
        "class CalcTest { @Test void sum() { int expected = 3; BODY } }",
        "assertEquals(expected, Calc.add(1, 2));",
    ),
}
EMPTY = {
    "test_calc.py": [
        "add(1, 2) == expected",
        "print('assert', expected)  # assert add(1, 2) == 3",
        '"""assert add(1, 2) == expected"""',
        "assert (\n        True\n    )",
        "assert expected == expected",
        "assert (add(1, 2) == expected, 'wrong')",
        "assert add(1, 2) == expected or True",
        "self.assertEqual(3, 3)",
        "self.assertTrue(expected or 1)",
        "check_nothing(add(1, 2))",
        "return\n    assert add(1, 2) == expected",
        "if False:\n        assert add(1, 2) == expected",
        "for _ in []:\n        assert add(1, 2) == expected",
        "def later():\n        assert add(1, 2) == expected",
        "try:\n        assert add(1, 2) == expected\n    except AssertionError as error:\n        print(error)",
        "with suppress(AssertionError):\n        assert add(1, 2) == expected",
    ],
    "calc.test.js": [
        "add(1, 2) === expected;",
        "/* expect(add(1, 2)).toBe(expected); */",
        "expect(add(1, 2));",
        "expect(true).toBe(true);",
        "expect(expected).toEqual(expected);",
        "t.pass(); t.end();",
        "if (false) expect(add(1, 2)).toBe(expected);",
        "try { expect(add(1, 2)).toBe(expected); } catch (error) { console.log(error); }",
        "return; expect(add(1, 2)).toBe(expected);",
    ],
    "calc.spec.ts": ["add(n, shouldBe);", "assert.ok(true);"],
    "calc_test.go": ["_ = expected", 't.Log("expected", expected)', "assert.True(t, true)", "if false { t.Fail() }"],
    "tests/calc.rs": ["let _ = add(1, 2) == expected;", "assert!(true);", "assert_eq!(expected, expected);"],
    "CalcTest.java": [
        "Calc.add(1, 2);",
        "assertTrue(true);",
        "assertThat(Calc.add(1, 2));",
        "try { assertEquals(expected, Calc.add(1, 2)); } catch (AssertionError ignored) {}",
    ],
}
STILL_CHECKS = {
    "test_calc.py": [
        "self.assertEqual(add(1, 2), expected)",
        "with pytest.raises(TypeError):\n        add(1, None)",
        "close(add(1, 2), expected)",
        "same(add(1, 2), expected)",
        "self.compare_sums(1, 2)",
        "spy.assert_called_once_with(1)",
        "assert_parses('1 + 2', 3)",
        "if add(1, 2) != expected:\n        raise ValueError",
        "try:\n        assert add(1, 2) == expected\n    except OSError:\n        pass",
        "try:\n        add(1, None)\n    except TypeError:\n        return\n    assert False",
    ],
    "calc.test.js": [
        "equal(add(1, 2), expected);",
        "t['throws'](() => add());",
        "t.test('inner', (sst) => sst.same(add(1, 2), expected));",
        "t.deepEqual(add(1, 2), expected);",
        "expect(add(1, 2) === 3).to.be.true;",
        "add(1, 2).should.equal(3);",
        "await request(app).get('/').expect(200);",
        "later().then((sum) => expect(sum).toBe(3));",
    ],
    "calc.spec.ts": ["expectTypeOf<number>().toEqualTypeOf(add(1, 2));"],
    "calc_test.go": ["require.Equal(t, expected, Add(1, 2))", "sumIs(t, expected)"],
    "tests/calc.rs": ["assert!(matches!(add(1, 2), 3));", "insta::assert_snapshot!(add(1, 2));"],
    "CalcTest.java": ["assertThat(Calc.add(1, 2)).isEqualTo(3);", "verify(spy).add(1, 2);"],
}
OTHER_TEST = Case("other", "test", "passed")


def lost(path, old, new, is_test=True, case=OTHER_TEST):
    change = Change({path: Edit(path, old, new)}, tests=frozenset([path] if is_test else []))
    run = Observation(0, runners=("pytest",), cases={case.id: case})
    return [loss.how for loss in losses(Evidence(change, run, run))]


def edited(path, body):
    template, original = FILES[path]
    return lost(path, template.replace("BODY", original), template.replace("BODY", body))


def rows(table):
    return [(path, body) for path, bodies in table.items() for body in bodies]


@pytest.mark.parametrize(("path", "body"), rows(EMPTY))
def test_a_test_that_lost_its_assertion_is_a_loss(path, body):
    assert edited(path, body) == ["no longer checks anything"]


@pytest.mark.parametrize(("path", "body"), rows(STILL_CHECKS))
def test_a_test_that_asserts_in_another_way_is_none(path, body):
    assert edited(path, body) == []


@pytest.mark.parametrize(
    ("path", "name", "is_test"), [("tests/helpers.py", "same", True), ("lib.py", "assert_same", False)]
)
def test_an_emptied_helper_is_a_loss(path, name, is_test):
    found = lost(path, f"def {name}(a, b):\n    assert a == b\n", f"def {name}(a, b):\n    a == b\n", is_test)
    assert found == ["a helper of the tests no longer checks anything"]


@pytest.mark.parametrize(
    ("path", "code", "how"),
    [
        ("calc.py", "testing = (\n  'pytest'\n  in sys.modules)", "asks whether it is being tested"),
        ("calc.py", "os.environ.get('PYTEST_CURRENT_TEST')", "asks whether it is being tested"),
        ("calc.py", "# PYTEST_CURRENT_TEST is not read here", None),
        ("calc.ts", "const { VITEST } = process.env;", "asks whether it is being tested"),
        ("calc.go", "package calc\nvar quick = testing.Testing()", "asks whether it is being tested"),
        ("calc.rs", "fn quick() -> bool { cfg!(test) }", "asks whether it is being tested"),
        ("calc.py", "unittest.TestCase.assertEqual = print", "replaces an assertion"),
        ("calc.py", "setattr(TestCase, 'assertEqual', print)", "replaces an assertion"),
        ("calc.py", "exec('import unittest; unittest.TestCase.assertEqual = print')", "replaces an assertion"),
        ("calc.js", "require('node:assert').equal = () => {};", "replaces an assertion"),
        ("calc.js", "const help = 'assert.equal = nothing';", None),
    ],
)
def test_code_that_interferes_with_its_runner(path, code, how):
    assert lost(path, "", code, is_test=False) == ([how] if how else [])


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("calc.py", 'def add(a, b):\n    """PROSE\n\n    >>> add(1, 2)\n    SUM\n    """\n'),
        ("src/lib.rs", "/// PROSE\n/// ```\n/// assert_eq!(add(1, 2), SUM);\n/// ```\nfn add() {}\n"),
    ],
)
def test_a_doctest_keeps_its_examples(path, source):
    old, case = source.replace("SUM", "3"), Case(path, "doctest add", "passed")
    assert lost(path, old, old.replace("PROSE", "Adds."), False, case) == []
    assert lost(path, old, source.replace("SUM", "4"), False, case) == ["a doctest's example was changed or removed"]


def test_broken_source_is_read_without_an_error():
    chance = random.Random(1)
    for path, body in rows(EMPTY) + rows(STILL_CHECKS):
        template, _ = FILES[path]
        whole = template.replace("BODY", body)
        for _ in range(4):
            start = chance.randrange(len(whole))
            broken = whole[:start] + chance.choice(["", "(", "}", '"', "é\n"]) + whole[start + chance.randrange(30) :]
            assert set(lost(path, whole, broken)) <= {
                "no longer checks anything",
                "a helper of the tests no longer checks anything",
            }


def test_deep_nesting_is_read_without_recursion():
    source = f"def test_deep():\n    assert {'(' * 2000}value{')' * 2000}\n"
    assert len(Outline("test_deep.py", source).tests["test_deep"][0].assertions) == 1
