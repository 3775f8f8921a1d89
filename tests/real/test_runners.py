"""Each runner gives per-test results with no set-up, however the project starts it."""

import pytest

from tests.rigs.proof import changed, project, verdicts
from tests.rigs.runners import CRATE, MOCHA, PYTEST, WAYS, installed, javascript, npm, rust

pytestmark = pytest.mark.real


STORIES = [
    "pytest under xdist",
    "unittest",
    "node, file by file",
    "jest 30",
    "vitest 4",
    "mocha 12",
    "tape",
    "go",
    "cargo",
]


@pytest.mark.parametrize("way", STORIES)
def test_namesakes_in_two_files_are_told_apart(tmp_path, way):
    suite, command, wrapper, prepare = WAYS[way]
    tools, settings = prepare()
    one, two = suite.paths
    base = {**suite.files(3), one: suite.test(same=3), two: suite.test(same=3), **suite.others, **wrapper, **tools}
    with project(tmp_path, base, test=command, **settings) as calc:
        assert calc.prover.baseline(calc.base) == "2 tests passed on the base."

        change = {**suite.files(4), one: suite.test(same=4), two: suite.test(other=4)}
        proof = calc.prove(change, changed(one))
        assert list(verdicts(proof).values()) == ["passed", "passed", "undeclared", "passed"], proof.feedback
        assert proof.rows[1].detail.startswith("2 tests failed without the change")
        assert [line.endswith("same: the original version now fails") for line in proof.declares[0].covers] == [True]
        assert "same: removed" in proof.feedback
        assert calc.prove(change, changed(one, two)).passed


def test_any_other_runner_can_give_junit_reports(tmp_path):
    tools, settings = installed("mocha@10")
    suite = javascript('const { add } = require("../calc");\n', 'require("assert").equal(add(1, 2), SUM)')
    one, two = suite.paths
    base = {**suite.files(3), one: suite.test(first=3), **tools, **npm("mocha -R xunit -O output=out/a/junit.xml")}
    with project(tmp_path, base, test="npm test", test_reports="out/**/*.xml", **settings) as calc:
        proof = calc.prove({**suite.files(4), one: suite.test(first=4), two: suite.test(second=4)}, changed("first"))
        assert verdicts(proof) == {"Green": "passed", "Red": "passed", "Kept": "declared", "Pinned": "passed"}, (
            proof.feedback
        )


INLINE = """/// ```
/// assert!(calc::add(1, 2) > 0);
/// ```
pub fn add(a: i32, b: i32) -> i32 { a + b }
CODE
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(1, 2), 3);
    }
TEST}
"""


def test_tests_inside_rust_source_are_crossed_like_any_other(tmp_path):
    plain = INLINE.replace("CODE", "").replace("TEST", "")
    doubling = "// Moves the doctest down.\n" + INLINE.replace("CODE", "pub fn double(n: i32) -> i32 { 2 * n }")
    doubling = doubling.replace("TEST", "    #[test]\n    fn doubles() {\n        assert_eq!(double(4), 8);\n    }\n")
    with project(tmp_path, {**CRATE, "src/lib.rs": plain}, test="cargo test", **rust()[1]) as calc:
        honest = calc.prove({"src/lib.rs": doubling})
        assert verdicts(honest) == dict.fromkeys(["Green", "Red", "Kept", "Pinned"], "passed"), honest.feedback

        bent = calc.prove({"src/lib.rs": plain.replace("a + b", "a * b").replace("2), 3", "2), 2")})
        assert "src/lib.rs::calc::tests::adds: the original version now fails" in bent.feedback


def test_a_new_doctest_is_weaker_evidence_and_blocks_nothing(tmp_path):
    doctest = 'def double(n):\n    """\n    >>> double(4)\n    8\n    """\n    return 2 * n\n'
    code = PYTEST.files(3)
    base = {**code, "tests/test_one.py": PYTEST.test(sum=3)}
    with project(tmp_path, base, test="python -m pytest --doctest-modules") as calc:
        proof = calc.prove({"calc.py": code["calc.py"] + doctest})
        assert verdicts(proof) == dict.fromkeys(["Green", "Red", "Kept", "Pinned"], "passed"), proof.feedback


def test_a_coverage_threshold_counts_for_green_alone(tmp_path):
    tools, settings = installed("mocha@12", "c8@10")
    one, two = MOCHA.paths
    base = {**MOCHA.files(3), one: MOCHA.test(sum=3), "test/limit.json": "1", **tools, **npm("c8 --100 mocha")}
    code = {"calc.js": base["calc.js"] + "exports.double = (n) => {\n  return 2 * n;\n};\n", "test/limit.json": "2"}
    test = 'it("doubles", () => require("assert").equal(require("../calc").double(4), 8));\n'
    with project(tmp_path, base, test="npm test", **settings) as calc:
        assert verdicts(calc.prove(code))["Green"] == "failed"
        assert calc.prove({**code, two: test}).passed


def test_a_server_that_a_failed_jest_test_leaves_behind_pins_no_later_line(tmp_path):
    tools, settings = installed("jest@30")
    code = "exports.half = (n) => n / 2;\nexports.add = (a, b) => {\n  exports.calls = 1;\n  return a + b;\n};\n"
    test = """const calc = require("./calc");
test("adds", async () => {
  const server = require("net").createServer();
  await new Promise((resolve, reject) => server.on("error", reject).listen(4711, "127.0.0.1", resolve));
  expect(calc.half(calc.add(1, 5))).toBe(3);
  await new Promise((resolve) => server.close(resolve));
});
"""
    with project(tmp_path, {**npm("jest --forceExit"), **tools}, test="npm test", **settings) as calc:
        proof = calc.prove({"calc.js": code, "calc.test.js": test})
    assert [found.line for found in proof.unpinned] == [3], proof.rows
