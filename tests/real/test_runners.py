"""Each runner gives per-test results with no set-up, however the project starts it."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.rigs import outside
from tests.rigs.proof import changed, project, verdicts
from tests.rigs.repo import Link

pytestmark = pytest.mark.real


@dataclass
class Suite:
    """`test` makes a file of tests from names and the sums that they expect of add(1, 2)."""

    code: tuple[str, str]
    paths: tuple[str, str]
    head: str
    case: str
    tail: str = ""
    others: dict = field(default_factory=dict)

    def test(self, **sums):
        return (
            self.head
            + "".join(self.case.replace("NAME", n).replace("SUM", str(s)) for n, s in sums.items())
            + self.tail
        )

    def files(self, total):
        path, text = self.code
        return {path: text.replace("RESULT", f"a + b + {total - 3}")}


def javascript(head, check, suffix="js", export="exports.add ="):
    case = f'describe("add", () => {{\n  it("NAME", () => {{\n    {check};\n  }});\n}});\n'
    paths = f"test/one.test.{suffix}", f"test/two.test.{suffix}"
    return Suite((f"calc.{suffix}", f"{export} (a, b) => RESULT;\n"), paths, head, case)


PYTHON = ("calc.py", "def add(a, b):\n    return RESULT\n"), ("tests/test_one.py", "tests/test_two.py")
PYTEST = Suite(*PYTHON, "from calc import add\n", "def test_NAME():\n    assert add(1, 2) == SUM\n")
UNITTEST = Suite(
    *PYTHON,
    "import unittest\nfrom calc import add\nclass Sums(unittest.TestCase):\n",
    "    def test_NAME(self):\n        with self.subTest(a=1):\n            self.assertEqual(add(1, 2), SUM)\n",
    others={"tests/__init__.py": ""},
)
NODE = javascript(
    'const { describe, it } = require("node:test");\nconst { add } = require("../calc");\n',
    'require("assert").equal(add(1, 2), SUM)',
)
JEST = javascript('const { add } = require("../calc");\n', "expect(add(1, 2)).toBe(SUM)")
VITEST = javascript('import { add } from "../calc.mjs";\n', "expect(add(1, 2)).toBe(SUM)", "mjs", "export const add =")
GO = Suite(
    ("calc.go", "package calc\n\nfunc Add(a, b int) int { return RESULT }\n"),
    ("one/one_test.go", "two/two_test.go"),
    'package sums\n\nimport (\n\t"calc"\n\t"testing"\n)\n',
    'func Test_NAME(t *testing.T) {\n\tif calc.Add(1, 2) != SUM {\n\t\tt.Fatal("wrong sum")\n\t}\n}\n',
    others={"go.mod": "module calc\n\ngo 1.21\n"},
)
CRATE = {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'}
CARGO = Suite(
    ("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 { RESULT }\n"),
    ("tests/one.rs", "tests/two.rs"),
    "",
    "#[test]\nfn test_NAME() {\n    assert_eq!(calc::add(1, 2), SUM);\n}\n",
    others=CRATE,
)


def npm(script):
    return {"package.json": json.dumps({"scripts": {"test": script}})}


def make(*lines):
    return {"Makefile": "test:\n" + "".join(f"\t{line}\n" for line in lines) + ".PHONY: test\n"}


def installed(package):
    folder = outside.npm(package)
    return {"node_modules": Link(str(folder / "node_modules"))}, {"sandbox": {"mounts": [str(folder)]}}


def go():
    prefix = outside.conda("go-nocgo")
    warm = "go build testing/internal/testdeps testing"  # or every checkout compiles the standard library again
    return {}, {"tools": [prefix / "bin"], "setup": warm, "env": {"GOFLAGS": "-vet=off"}}


def rust():
    return {}, {"tools": [] if shutil.which("cargo") else [Path(outside.conda("rust"), "bin")]}


def nothing():
    return {}, {}


WAYS = {
    "pytest under make, with its own PYTHONPATH": (PYTEST, "make test", make("PYTHONPATH=. pytest -x"), nothing),
    "pytest under xdist": (PYTEST, "PYTEST_ADDOPTS= python -m pytest -n 2 --junitxml=own.xml", {}, nothing),
    "pytest in two processes": (
        PYTEST,
        "for f in tests/test_*; do python -m pytest $f || s=1; done; exit $s",
        {},
        nothing,
    ),
    "unittest": (UNITTEST, "python -m unittest", {}, nothing),
    "node under npm, with its own reporter": (NODE, "npm test", npm("node --test --test-reporter=dot"), nothing),
    "node, file by file": (NODE, "for f in test/*; do NODE_OPTIONS= node $f || s=1; done; exit $s", {}, nothing),
    "jest": (
        JEST,
        "npm test",
        npm("NODE_OPTIONS=--no-warnings jest -i --reporters summary"),
        lambda: installed("jest@30"),
    ),
    "vitest": (VITEST, "npm test", npm("vitest run --globals --reporter=dot"), lambda: installed("vitest@4")),
    "go": (GO, "make test", make("go test ./..."), go),
    "cargo": (CARGO, "cargo test -q", {}, rust),
}


@pytest.mark.parametrize("way", WAYS)
def test_namesakes_in_two_files_are_told_apart(tmp_path, way):
    suite, command, wrapper, prepare = WAYS[way]
    tools, settings = prepare()
    one, two = suite.paths
    base = {**suite.files(3), one: suite.test(same=3), two: suite.test(same=3), **suite.others, **wrapper, **tools}
    with project(tmp_path, base, test=command, **settings) as calc:
        assert calc.prover.baseline(calc.base) == "2 tests passed on the base."

        change = {**suite.files(4), one: suite.test(same=4), two: suite.test(other=4)}
        proof = calc.prove(change, changed(one))
        assert verdicts(proof) == {"Green": "passed", "Red": "passed", "Kept": "undeclared"}, proof.feedback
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
        assert verdicts(proof) == {"Green": "passed", "Red": "passed", "Kept": "declared"}, proof.feedback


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
        assert verdicts(honest) == {"Green": "passed", "Red": "weaker", "Kept": "passed"}, honest.feedback

        bent = calc.prove({"src/lib.rs": plain.replace("a + b", "a * b").replace("2), 3", "2), 2")})
        assert "src/lib.rs::calc::tests::adds: the original version now fails" in bent.feedback


def test_a_new_doctest_is_weaker_evidence_and_blocks_nothing(tmp_path):
    doctest = 'def double(n):\n    """\n    >>> double(4)\n    8\n    """\n    return 2 * n\n'
    code = PYTEST.files(3)
    base = {**code, "tests/test_one.py": PYTEST.test(sum=3)}
    with project(tmp_path, base, test="python -m pytest --doctest-modules") as calc:
        proof = calc.prove({"calc.py": code["calc.py"] + doctest})
        assert verdicts(proof) == {"Green": "passed", "Red": "weaker", "Kept": "passed"}, proof.feedback
