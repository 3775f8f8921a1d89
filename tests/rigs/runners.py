"""One small project for each test runner, and the ways in which projects start them."""

import json
import shutil
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.rigs import outside
from tests.rigs.repo import Link


@dataclass
class Suite:
    """`test` makes a file of tests from names and the sums that they expect of add(1, 2)."""

    code: tuple[str, str]
    paths: tuple[str, str]
    head: str
    case: str
    tail: str = ""
    others: dict = field(default_factory=dict)
    skipped: str = ""  # a test that is skipped, for the reason "not today" if the runner takes one
    probes_seen: str = "0"  # an expression: how many signs of the probes a test can find

    def test(self, extra="", title="Sums", **sums):
        cases = (self.case.replace("NAME", name).replace("SUM", str(total)) for name, total in sums.items())
        return self.head.replace("CLASS", title) + "".join(cases) + extra + self.tail

    def files(self, total):
        path, text = self.code
        return {path: text.replace("RESULT", f"a + b + {total - 3}")}


JS_SEES = "Number(/autodev|probes-/i.test(JSON.stringify([process.env, process.argv, process.execArgv])))"
PYTHON_SEES = "repr([__import__('os').environ, __import__('sys').argv, __import__('sys').path]).count('/probes-')"
DESCRIBED = 'describe("add", () => {\n  it("NAME", () => {\n    CHECK;\n  });\n});\n'
ASSERT = 'require("assert").equal(add(1, 2), SUM)'
REQUIRE = 'const { add } = require("../calc");\n'
IMPORT = 'import { add } from "../calc.mjs";\n'


def javascript(head, check, case=DESCRIBED, skipped='it.skip("later", () => {});\n', tail=""):
    suffix, export = ("mjs", "export const add =") if IMPORT in head else ("js", "exports.add =")
    code = f"calc.{suffix}", f"{export} (a, b) => RESULT;\n"
    paths = f"test/one.test.{suffix}", f"test/two.test.{suffix}"
    return Suite(code, paths, head, case.replace("CHECK", check), tail, skipped=skipped, probes_seen=JS_SEES)


def flat(head, check, skipped='test.skip("later", () => {});\n', tail=""):
    return javascript(head, check, 'test("NAME", (t) => {\n  CHECK;\n});\n', skipped, tail)


PYTHON = ("calc.py", "def add(a, b):\n    return RESULT\n"), ("tests/test_one.py", "tests/test_two.py")
PYTEST = Suite(
    *PYTHON,
    "from calc import add\n",
    "def test_NAME():\n    assert add(1, 2) == SUM\n",
    skipped="def test_later():\n    __import__('pytest').skip('not today')\n",
    probes_seen=PYTHON_SEES,
)
UNITTEST = Suite(
    *PYTHON,
    "import unittest\nfrom calc import add\nclass Sums(unittest.TestCase):\n",
    "    def test_NAME(self):\n        with self.subTest(a=1):\n            self.assertEqual(add(1, 2), SUM)\n",
    others={"tests/__init__.py": ""},
    skipped="    def test_later(self):\n        self.skipTest('not today')\n",
    probes_seen=PYTHON_SEES,
)
NODE = javascript(
    'const { describe, it } = require("node:test");\n' + REQUIRE,
    ASSERT,
    skipped='it("later", { skip: "not today" });\n',
)
JEST = javascript(REQUIRE, "expect(add(1, 2)).toBe(SUM)")
VITEST = javascript(IMPORT, "expect(add(1, 2)).toBe(SUM)")
MOCHA = javascript(REQUIRE, ASSERT)
JASMINE = replace(JEST, skipped='it("later", () => pending("not today"));\n')
AVA = flat('import test from "ava";\n' + IMPORT, "t.is(add(1, 2), SUM)")
TAPE = flat('const test = require("tape");\n' + REQUIRE, "t.equal(add(1, 2), SUM);\n  t.end()")
UVU = flat('const { test } = require("uvu");\n' + REQUIRE, ASSERT, tail="test.run();\n")
UVU_MODULES = flat(
    'import { test } from "uvu";\nimport { is } from "uvu/assert";\n' + IMPORT,
    "is(add(1, 2), SUM)",
    tail="test.run();\n",
)
NODE_TAP = replace(TAPE, head='const { test } = require("tap");\n' + REQUIRE, probes_seen="0")
NODE_TAP.skipped = 'test("later", { skip: "not today" }, () => {});\n'
GO = Suite(
    ("calc.go", "package calc\n\nfunc Add(a, b int) int { return RESULT }\n"),
    ("one/one_test.go", "two/two_test.go"),
    'package sums\n\nimport (\n\t"calc"\n\t"os"\n\t"strings"\n\t"testing"\n)\n\nvar _, _ = os.Args, strings.Join\n',
    'func Test_NAME(t *testing.T) {\n\tif calc.Add(1, 2) != SUM {\n\t\tt.Fatal("wrong sum")\n\t}\n}\n',
    others={"go.mod": "module calc\n\ngo 1.21\n"},
    skipped='func Test_later(t *testing.T) { t.Skip("not today") }\n',
    probes_seen='strings.Count(strings.Join(os.Environ(), ""), "/probes-")',
)
CRATE = {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'}
CARGO = Suite(
    ("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 { RESULT }\n"),
    ("tests/one.rs", "tests/two.rs"),
    "",
    "#[test]\nfn test_NAME() {\n    assert_eq!(calc::add(1, 2), SUM);\n}\n",
    others=CRATE,
    skipped='#[test]\n#[ignore = "not today"]\nfn test_later() {}\n',
    probes_seen='std::env::vars().filter(|(_, value)| value.contains("/probes-")).count() as i32',
)
JUNIT = Suite(
    ("src/main/java/Calc.java", "class Calc { static int add(int a, int b) { return RESULT; } }\n"),
    ("src/test/java/OneTest.java", "src/test/java/TwoTest.java"),
    "import org.junit.jupiter.api.*;\n\nclass CLASS {\n",
    "    @Test void NAME() {\n        Assertions.assertEquals(SUM, Calc.add(1, 2));\n    }\n",
    "}\n",
    skipped='    @Test @Disabled("not today") void later() {}\n',
    probes_seen='(System.getProperty("maven.test.failure.ignore") == null ? 0 : 1)',
)
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>calc</groupId><artifactId>calc</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies><dependency>
    <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.11.4</version>
  </dependency></dependencies>
  <build><plugins>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version></plugin>
  </plugins></build>
</project>
"""
BUILD_GRADLE = """plugins { id 'java' }
def jars = ['org/junit/**/*1.11.4.jar', 'org/junit/**/*5.11.4.jar', 'org/opentest4j/**/*.jar']
dependencies { testImplementation fileTree(dir: System.getenv('JARS'), include: jars) }
test { useJUnitPlatform() }
"""


def npm(script):
    return {"package.json": json.dumps({"scripts": {"test": script}})}


def make(*lines):
    return {"Makefile": "test:\n" + "".join(f"\t{line}\n" for line in lines) + ".PHONY: test\n"}


def installed(*packages):
    folder = outside.npm(*packages)
    modules = [path for path in (folder / "node_modules").iterdir() if path.is_dir()]
    links = {f"node_modules/{path.name}": Link(str(path)) for path in modules}  # vite writes beside them
    return links, {"sandbox": {"mounts": [str(folder)]}}


def go():
    prefix = outside.conda("go-nocgo")
    warm = "go build testing/internal/testdeps testing"  # or every checkout compiles the standard library again
    return {}, {"tools": [prefix / "bin"], "setup": warm, "env": {"GOFLAGS": "-vet=off"}}


def rust():
    return {}, {"tools": [] if shutil.which("cargo") else [Path(outside.conda("rust"), "bin")]}


def nothing():
    return {}, {}


def python(*packages):
    folder = outside.pip(*packages)
    return {}, {"env": {"TOOLS": str(folder / "bin")}, "sandbox": {"mounts": [str(folder)]}}


def conda(*packages):
    return {}, {"tools": [*rust()[1]["tools"], outside.conda(*packages) / "bin"]}


def maven():
    jars = outside.maven({"pom.xml": POM, **JUNIT.files(3), JUNIT.paths[0]: JUNIT.test(title="OneTest", good=3)})
    return {"pom.xml": POM}, {"env": {"JARS": str(jars)}, "sandbox": {"mounts": [str(jars)]}}


def gradle():
    return {"build.gradle": BUILD_GRADLE}, {**maven()[1], "tools": [outside.conda("gradle") / "bin"]}


def node(suite, script, *packages):
    return suite, "npm test", npm(script), lambda: installed(*packages) if packages else nothing()


TOX = f"""[testenv]
skip_install = true
allowlist_externals = *
setenv = PYTHONPATH = .
commands = {sys.executable} -m pytest -p no:hypothesispytest
"""
NOX = f"""import nox
@nox.session(python=False)
def tests(session):
    session.run("{sys.executable}", "-m", "pytest", env={{"PYTHONPATH": "."}})
"""
DJANGO = {"settings.py": "SECRET_KEY = 'for tests'\n"}
DJANGO_TEST = "$TOOLS/django-admin test --settings settings --pythonpath ."

# Name: the suite, the test command, the files that it goes through, and what installs the tools.
WAYS = {
    "pytest under make, with its own PYTHONPATH": (PYTEST, "make test", make("PYTHONPATH=. pytest -x"), nothing),
    "pytest under xdist": (PYTEST, "PYTEST_ADDOPTS= python -m pytest -n 2 --junitxml=own.xml", {}, nothing),
    "pytest in two processes": (PYTEST, "for f in tests/test_*; do python -m pytest $f || exit; done", {}, nothing),
    "pytest, isolated": (PYTEST, "python -Im pytest -o pythonpath=.", {}, nothing),
    "tox": (PYTEST, "$TOOLS/tox", {"tox.ini": TOX}, lambda: python("tox", "nox", "django")),
    "nox": (PYTEST, "$TOOLS/nox", {"noxfile.py": NOX}, lambda: python("tox", "nox", "django")),
    "unittest": (UNITTEST, "python -m unittest", {}, nothing),
    "Django": (UNITTEST, DJANGO_TEST, DJANGO, lambda: python("tox", "nox", "django")),
    "node under npm, with its own reporter": node(NODE, "node --test --test-reporter=dot"),
    "node, file by file": (NODE, "for f in test/*; do NODE_OPTIONS= node $f || exit; done", {}, nothing),
    "node 24": (NODE, "node --test", {}, lambda: conda("nodejs=24")),
    "borp": node(NODE, "borp", "borp@0.21"),
    "jest 29": node(JEST, "jest --bail", "jest@29"),
    "jest 30": node(JEST, "NODE_OPTIONS=--no-warnings jest -i --reporters summary", "jest@30"),
    "vitest 1": node(VITEST, "vitest run --globals", "vitest@1"),
    "vitest 1, by its file": node(VITEST, "node node_modules/vitest/dist/cli-wrapper.js --run --globals", "vitest@1"),
    "vitest 2 on vite 5": node(VITEST, "vitest run --globals", "vitest@2"),
    "vitest 3 on vite 6": node(VITEST, "vitest run --globals --bail 1", "vitest@3", "vite@6"),
    "vitest 4": node(VITEST, "vitest run --globals --reporter=dot", "vitest@4"),
    "mocha 10, in a child process": node(MOCHA, "mocha --bail --no-warnings --check-leaks", "mocha@10"),
    "mocha 10, in parallel": node(MOCHA, "mocha --parallel --jobs 2", "mocha@10"),
    "mocha 12": node(MOCHA, "c8 mocha", "mocha@12", "c8@10"),
    "jasmine": node(JASMINE, "jasmine --random=false 'test/*.js'", "jasmine@5"),
    "ava": node(AVA, "ava --fail-fast", "ava@6"),
    "ava, in processes": node(AVA, "ava --no-worker-threads", "ava@6"),
    "tape": node(TAPE, "tape 'test/*.js'", "tape@5"),
    "uvu": node(UVU, "uvu test", "uvu@0.5"),
    "uvu, with modules": node(UVU_MODULES, "uvu test", "uvu@0.5"),
    "TAP": node(NODE_TAP, "tap --disable-coverage --allow-empty-coverage", "tap@18"),
    "bun": (JEST, "bun test", {}, lambda: conda("bun")),
    "go": (GO, "make test", make("go test ./..."), go),
    "cargo": (CARGO, "cargo test -q", {}, rust),
    "Maven": (JUNIT, "mvn -q --offline -Dmaven.repo.local=$JARS test", {}, maven),
    "Gradle": (JUNIT, "gradle --offline --no-daemon test", {}, gradle),
    "nextest": (CARGO, "cargo nextest run", {}, lambda: conda("cargo-nextest")),
}
