"""What is read from a project's files, before anything is tried."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.onboarding.discovery.model import Candidate, Package, Tree
from bot.onboarding.discovery.packages import find_packages
from bot.onboarding.discovery.trial import Outcome

CI = ".github/workflows/ci.yml"
PYTHON = {"pyproject.toml": '[project]\nname = "a"\n', "tests/test_a.py": ""}
EXTRAS = PYTHON | {
    "pyproject.toml": '[project.optional-dependencies]\ntest = ["pytest"]\nyaml = ["pyyaml"]\ndocs = ["sphinx"]'
}
GO = {"go.mod": "", "a_test.go": ""}


def packages(files):
    return find_packages(Tree(sorted(files), lambda path: files[path].encode()))


def workflow(*runs, **job):
    steps = [run if isinstance(run, dict) else {"run": run} for run in runs]
    return {CI: json.dumps({"on": "pull_request", "jobs": {"test": {"steps": steps, **job}}})}


def scripts(manifest=None, **bodies):
    return {"package.json": json.dumps({"scripts": bodies, **(manifest or {})})}


@pytest.mark.parametrize(
    ("files", "setup", "test"),
    [
        (EXTRAS, "pip install -e '.[test]'", "python -m pytest"),
        (
            PYTHON
            | {"a/b.py": "", "tox.ini": "[testenv]\nchangedir=.tox\ncommands=pytest {envsitepackagesdir}/a tests"},
            "pip install -e . pytest",
            "python -m pytest a tests",
        ),
        (
            PYTHON
            | {"tox.ini": "[testenv]\ndeps = pytest\n  yaml\ncommands = pytest\n[testenv:old]\ndeps = b=={env:B}"}
            | workflow("tox -e old"),
            "pip install -e . pytest yaml",
            "python -m pytest",
        ),
        (
            PYTHON | {"bench/test_b.py": ""} | workflow("pytest --doctest-modules tests/", "pytest bench/"),
            "pip install -e . pytest",
            "python -m pytest --doctest-modules tests/",
        ),
        (
            PYTHON
            | {"tox.ini": "[testenv]\ndeps = django\nsetenv = MODE=a b\ncommands = coverage run runtests.py {posargs}"},
            "pip install -e . django",
            "MODE='a b' python runtests.py",
        ),
        (
            PYTHON | {"tox.toml": '[env_run_base]\ncommands = [["pytest", {replace = "posargs", default = ["unit"]}]]'},
            "pip install -e . pytest",
            "python -m pytest unit",
        ),
        (
            PYTHON | {"noxfile.py": "def tests(session):\n session.install('mock')\n session.run('pytest', *x)"},
            "pip install -e . mock pytest",
            "python -m pytest",
        ),
        (
            PYTHON | {"uv.lock": ""} | workflow("uv run --with x pytest -v --cov a --cov-report=xml -W error"),
            "pip install --prefix ~/.local uv && uv sync --frozen --inexact && uv pip install pytest",
            "python -m pytest -W error",
        ),
        (
            PYTHON | {"Makefile": "PY ?= python3\nci: unit\nunit:\n\t@$(PY) -m unittest\n"} | workflow("make ci"),
            "pip install -e .",
            "python -m unittest",
        ),
        (
            PYTHON | {".gitlab-ci.yml": "unit:\n  script:\n    - python -m unittest discover tests"},
            "pip install -e .",
            "python -m unittest discover tests",
        ),
        (
            PYTHON | workflow("pip install 'six==${{ matrix.six }}'", "pytest", strategy={"matrix": {"six": [1, 2]}}),
            "pip install -e . six pytest",
            "python -m pytest",
        ),
        (
            PYTHON | {"pyproject.toml": '[project]\nname = "a"\n[tool.hatch.envs.test]\ndependencies = ["six>=1"]'},
            "pip install -e . 'six>=1' pytest",
            "python -m pytest",
        ),
        (
            PYTHON | {"pytest.ini": "[pytest]\naddopts = --cov a"},
            "pip install -e . pytest pytest-cov",
            "python -m pytest",
        ),
        (
            PYTHON | {"tox.ini": "[a]\nb =\n x\n y\n[testenv]\ndeps =\n six\n next: {[a]b}\ncommands = pytest"},
            "pip install -e . six pytest",
            "python -m pytest",
        ),
        (scripts(test="xo && tsc && ava && npm audit"), "npm install --no-package-lock", "npx tsc && npx ava"),
        (scripts(test="eslint . && node run.js"), "npm install --no-package-lock", "node run.js"),
        (
            scripts(pretest="eslint .", test="npm run unit", unit="tape test/*.js") | {"package-lock.json": ""},
            "npm ci",
            "npm run unit",
        ),
        (
            scripts({"packageManager": "yarn@4.1.0"}, test="jest"),
            "npm install --global --prefix ~/.local @yarnpkg/cli-dist@4.1.0 && yarn install",
            "yarn test",
        ),
        (
            scripts() | {"pnpm-workspace.yaml": "", "packages/a/package.json": scripts(test="jest")["package.json"]},
            "npm install --global --prefix ~/.local pnpm@10 && pnpm install",
            "pnpm --recursive --no-bail run test",
        ),
        (GO | workflow("go test -race ./... | tee log"), "go mod download", "go test ./..."),
        ({"Cargo.toml": "[workspace]", "a/Cargo.toml": ""}, "cargo fetch", "cargo test --workspace"),
        ({"pom.xml": "", "a/pom.xml": ""}, "mvn -B -q dependency:resolve --fail-never", "mvn -B test"),
        (
            {"build.gradle": "", "gradlew": ""},
            "./gradlew --no-daemon testClasses",
            "./gradlew --no-daemon test --continue",
        ),
        ({"Makefile": "check:\n\ttrue\n"}, "", "make check"),
    ],
)
def test_the_first_candidate_is_what_the_project_says_of_itself(files, setup, test):
    (package,) = packages(files)
    assert package.candidates[0].test == test
    assert package.candidates[0].setup == setup


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        (EXTRAS, "pip install -e '.[test,yaml]'"),
        (PYTHON | {"setup.py": "setup(extras_require={'fast': ['ujson']})"}, "'.[fast]'"),
        ({"Cargo.toml": "[features]\nserde = []\nnightly = []"}, "cargo test --all-features"),
        ({"Cargo.toml": "[features]\nserde = []\nnightly = []"}, "cargo test --features serde"),
        (GO | workflow("go test -tags=sqlite ./..."), "go test -tags sqlite ./..."),
    ],
)
def test_extras_features_and_tags_are_always_tried(files, wanted):
    (package,) = packages(files)
    assert any(wanted in f"{each.setup} {each.test}" for each in package.candidates if each.when != "broken")


def test_a_part_of_the_suite_is_not_tried_once_the_whole_works():
    (package,) = packages(PYTHON | workflow("pytest -m stress", "pytest"))
    assert [each.test for each in package.candidates if each.when != "broken"] == ["python -m pytest"]


def test_features_that_ci_excludes_are_left_out():
    files = {"Cargo.toml": "[features]\nkv = []\nquiet = []"} | workflow("cargo hack test --exclude-features quiet")
    assert "cargo test --features kv" in [each.test for each in packages(files)[0].candidates]


HOOKS = "repos:\n- rev: abc # frozen: v0.9.1\n  hooks: [{id: ruff-format}, {id: unknown}]"


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        (PYTHON | workflow("black .", "ruff check --fix", "flake8 --exit-zero", "mypy src"), ["mypy src"]),
        (PYTHON | {".pre-commit-config.yaml": HOOKS} | workflow("pre-commit run -a"), ["ruff format --check ."]),
        (PYTHON | {".pre-commit-config.yaml": HOOKS} | workflow("pytest"), []),
        (
            scripts(test="jest", lint="eslint .", types="tsc", release="np")
            | workflow("npm run ${{ matrix.task }}", strategy={"matrix": {"task": ["lint", "types", "release"]}}),
            ["npm run lint", "npm run types"],
        ),
        (GO | workflow("go vet ./...", **{"runs-on": "windows-latest"}), []),
        (GO | workflow("go vet ${{ steps.find.outputs.packages }}"), []),
        ({"Cargo.toml": ""} | workflow("cargo fmt", "cargo clippy -- -D warnings"), ["cargo clippy -- -D warnings"]),
    ],
)
def test_checks_are_those_that_ci_runs_and_that_can_fail(files, checks):
    (package,) = packages(files)
    assert [check.line for check in package.checks] == checks


def test_a_monorepo_has_a_package_for_each_part_with_tests():
    files = {f"api/{path}": text for path, text in PYTHON.items()}
    files |= {f"{folder}/{path}": text for folder in ("cli", "cli/plugin", "examples/a") for path, text in GO.items()}
    files |= {"web/package.json": scripts(test="vitest")["package.json"]} | scripts(format="prettier -c .")
    files |= workflow({"run": "python -m unittest", "working-directory": "./api"})
    assert {package.folder: package.candidates[0].test for package in packages(files)} == {
        "api": "python -m unittest",
        "web": "npm test",
        "cli": "go test ./...",
        "cli/plugin": "go test ./...",
    }


KEY_NAMES = "jobs steps run uses with env strategy matrix include scripts test repos hooks id"
WORDS = "tox nox make npm run uv pip install coverage env cd -e -m && | ( ) ' $X ${{ }} test sh cargo python"
KEYS = st.sampled_from(KEY_NAMES.split())
LINES = st.lists(st.sampled_from(WORDS.split()), max_size=5).map(" ".join)
VALUES = st.recursive(st.none() | LINES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(LINES, st.dictionaries(KEYS, VALUES, max_size=3))
def test_files_of_any_shape_are_read(line, value):
    files = PYTHON | GO | scripts(test=line) | workflow(line, value, **value) | {"Cargo.toml": line}
    files |= {".pre-commit-config.yaml": json.dumps(value), "tox.ini": f"[testenv]\ncommands = {line}"}
    assert {"Go", "Rust", "Python (pip)"} <= {package.toolchain for package in packages(files)}


def test_a_setup_may_repeat_a_step_in_several_folders():
    setup = "(cd api && npm ci) && (cd web && npm ci)"
    assert Outcome(Package("your tests", "", ()), Candidate(setup, "make test", "")).setup == setup


def java(*versions):
    step = {"uses": "actions/setup-java@v4", "with": {"java-version": "${{ matrix.java }}"}}
    return {"pom.xml": ""} | workflow(step, "mvn test", strategy={"matrix": {"java": versions}})


@pytest.mark.parametrize(
    ("files", "step"),
    [
        (java(8), "JAVA_HOME_8_X64"),
        (java(11, 17), None),
        (scripts({"engines": {"node": "^22.12 || >=24"}}, test="mocha"), "node-version-file: ./package.json"),
        (scripts({"engines": {"node": "^18.20 || >=22"}}, test="mocha"), None),
        (PYTHON | {"pyproject.toml": '[project]\nrequires-python = ">=3.13"'}, "python-version-file: ./pyproject.toml"),
    ],
)
def test_a_toolchain_step_is_written_where_the_runners_default_would_not_do(files, step):
    steps = "".join(packages(files)[0].steps)
    assert step in steps if step else not steps
