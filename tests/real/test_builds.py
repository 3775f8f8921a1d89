"""With real build tools, a checkout runs what is built from its own tree, and dependencies are installed once."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from bot.config.model import Config
from bot.sandbox.box import Sandbox
from bot.sandbox.environment import Environment
from tests.rigs.bot import environment
from tests.rigs.repo import Repo

pytestmark = pytest.mark.real

PYPROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "calc"
version = "1"
readme = "README.md"
dependencies = ["six"]
"""
PYTHON = {"pyproject.toml": PYPROJECT, "README.md": "", "src/calc/__init__.py": "", "src/calc/value.py": "N = 111"}
EXTENSION = """#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "value"};
PyMODINIT_FUNC PyInit_value(void) { PyObject *m = PyModule_Create(&module); PyModule_AddIntConstant(m, "N", 111); return m; }
"""  # noqa: E501
SETUP_PY = "from setuptools import *\nsetup(ext_modules=[Extension('calc.value', ['value.c'])])"
PRINT = "cd /tmp && python -c 'import six; from calc.value import N; print(N)'"
PACKAGE = {"name": "calc", "scripts": {"prepare": "mkdir -p dist && cp src/* dist"}, "dependencies": {"ms": "2.1.3"}}


@dataclass
class Build:
    files: dict
    source: str
    setup: str
    command: str
    rebuilds: bool = True


BUILDS = {
    "editable pip": Build(PYTHON, "src/calc/value.py", "pip install -e .", PRINT, rebuilds=False),
    "plain pip": Build(PYTHON, "src/calc/value.py", "pip install .", PRINT),
    "C extension": Build(
        {**PYTHON, "src/calc/value.py": "", "setup.py": SETUP_PY, "value.c": EXTENSION},
        "value.c",
        "pip install -e .",
        PRINT,
    ),
    "npm prepare": Build(
        {"package.json": json.dumps(PACKAGE), "src/value.js": "require('ms'); console.log(111)", ".gitignore": "dist"},
        "src/value.js",
        "npm install --package-lock-only --ignore-scripts && npm ci",
        "node dist/value.js",
    ),
    "make": Build(
        {"Makefile": "value: value.c\n", "value.c": '#include <stdio.h>\nint main() { puts("111"); }'},
        "value.c",
        "make",
        "./value",
    ),
}


@contextmanager
def opened(folder, files, monkeypatch, **settings):
    monkeypatch.setenv("PATH", environment()["PATH"])
    repo, config = Repo.create(folder / "repo", files), Config(**settings)
    with Sandbox(config, folder / "scratch") as sandbox:
        yield repo, Environment(repo.repository, config, sandbox, folder / "cache")


def run(checkout, line):
    ran = checkout.box.run(line, timeout=600)
    assert ran.code == 0, ran.stdout + ran.stderr
    return ran.stdout + ran.stderr


@pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)
def test_a_change_runs_its_own_build_on_the_bases_dependencies(tmp_path, monkeypatch, build):
    with opened(tmp_path, build.files, monkeypatch, setup=build.setup) as (repo, place):
        base = repo.head()
        change = repo.commit({build.source: build.files[build.source].replace("111", "222"), "tests/new.txt": ""})
        for revision, expected in ((change, "222\n"), (base, "111\n")):
            with place.checkout(revision, base) as checkout:
                assert run(checkout, build.command) == expected
        with place.checkout(change, change) as merged:
            assert run(merged, build.command) == "222\n"
    assert len(list(tmp_path.glob("cache/install-*"))) == 1
    assert len(list(tmp_path.glob("cache/rebuild-*"))) == build.rebuilds
    assert not [path for path in tmp_path.glob("cache/rebuild-*/**/*") if path.name in ("six.py", "ms")]


def test_cargo_compiles_dependencies_once_and_the_project_each_time(tmp_path, monkeypatch):
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n'
    main = 'fn main() { println!("{}", itoa::Buffer::new().format(111)); }'
    files = {"Cargo.toml": manifest, "src/main.rs": main, ".gitignore": "target"}
    with opened(tmp_path, files, monkeypatch, setup="cargo fetch") as (repo, place):
        base, change = repo.head(), repo.commit({"src/main.rs": main.replace("111", "222")})
        with place.checkout(base, base) as checkout:
            assert "Compiling itoa" in run(checkout, "cargo run")
            checkout.keep_compiler_caches("test")
        with place.checkout(change, base) as checkout:
            said = run(checkout, "touch -d 2001-01-01 src/main.rs; cargo run")
    assert said.startswith("222\n")
    assert "Compiling itoa" not in said


def test_go_keeps_its_build_cache_but_no_test_result(tmp_path, monkeypatch):
    test = 'package calc\nimport "testing"\nfunc TestNothing(t *testing.T) {}\n'
    with opened(tmp_path, {"go.mod": "module calc\n", "calc_test.go": test}, monkeypatch) as (repo, place):
        with place.checkout(repo.head(), repo.head()) as checkout:
            run(checkout, "go test ./...")
            checkout.keep_compiler_caches("test")
        with place.checkout(repo.head(), repo.head()) as checkout:
            said = run(checkout, "go test -x ./...")
    assert "(cached)" not in said
    assert "-p testing " not in said


POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>t</groupId><artifactId>calc</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source>
<maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
</dependencies></project>"""
JAVA_TEST = "public class CalcTest { @org.junit.Test public void adds() { org.junit.Assert.assertEquals(2, 1 + 1); } }"


def test_maven_fetches_its_plugins_once(tmp_path, monkeypatch):
    files = {"pom.xml": POM, "src/test/java/CalcTest.java": JAVA_TEST, ".gitignore": "target"}
    with opened(tmp_path, files, monkeypatch, setup="mvn -B -q dependency:resolve") as (repo, place):
        with place.checkout(repo.head(), repo.head()) as checkout:
            run(checkout, "mvn -B test")
            checkout.keep_compiler_caches("test")
        with place.checkout(repo.head(), repo.head()) as checkout:
            assert "Tests run: 1" in run(checkout, "mvn -B --offline test")


def test_an_agent_can_add_a_dependency_but_reach_nothing_otherwise(tmp_path, monkeypatch):
    build = BUILDS["npm prepare"]
    with (
        opened(tmp_path, build.files, monkeypatch, setup="npm install") as (repo, place),
        place.checkout_to_edit(repo.head(), repo.head(), "main") as checkout,
    ):
        run(checkout, "npm install is-number@7.0.0")
        assert run(checkout, "node -p 'require(`is-number`)(1)'") == "true\n"
        assert b"is-number" in repo.repository.read(checkout.snapshot(), "package-lock.json")
        assert checkout.box.run("npm ping --fetch-retries=0", timeout=60).denied
