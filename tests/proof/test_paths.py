"""What the proof makes of a change's paths, and of files that hold two things at once."""

import json
import tomllib

import pytest

from bot.config.model import Config
from bot.proof.grafts import graft
from bot.proof.paths import PathKinds, protected
from bot.proof.risk import signals


@pytest.mark.parametrize(
    "path",
    [".github", ".GITHUB/x.yml", ".autodev/runs/a", "CODEOWNERS", "docs/CodeOwners", "graphs/swarm.json", "graphs",
     "requirements/Seeds.json", "Deploy/prod.yml", "a/b.pem"],
)  # fmt: skip
def test_protected_paths(path):
    config = Config(protected=("deploy/", "*.pem", "!.github/**"))
    assert protected(config, [path, None], ["swarm"]) == [path]


def test_the_users_own_files_beside_ours_are_not_protected():
    paths = ["graphs/sales.yaml", "requirements/dev.txt", "src/CODEOWNERS", "src/.github/x", ".githubx"]
    assert protected(Config(), paths, ["swarm"]) == []


@pytest.mark.parametrize(
    ("path", "risk"),
    [("app/migrations/0002.py", "high"), ("src/userAuth.ts", "high"), ("Dockerfile", "high"), ("web/yarn.lock", "mid"),
     ("tests/conftest.py", "mid"), ("authors.py", None), ("calc.py", None)],
)  # fmt: skip
def test_signals(path, risk):
    assert [signal.risk for signal in signals([path])] == ([risk] if risk else [])


def test_test_paths_add_to_the_defaults_and_take_from_them():
    kinds = PathKinds(Config(test_paths=("qa/", "!src/shop/test/")), lambda _: "")
    paths = ["qa/smoke.py", "src/shop/test/client.py", "tests/data/a.md", "web/a.spec.tsx", "latest.js", "contest.py"]
    assert [path for path in paths if kinds.is_test(path)] == ["qa/smoke.py", "tests/data/a.md", "web/a.spec.tsx"]


def test_a_script_is_the_runner_only_where_the_tests_start_it():
    base = {"Makefile": "run:\n\tpython app.py\ntest: deps\n\t@./scripts/ci.sh && mypy calc.py\n"}
    kinds = PathKinds(Config(test="make test"), lambda path: base.get(path, ""))
    paths = ["Makefile", "app.py", "calc.py", "scripts/ci.sh"]
    assert [path for path in paths if kinds.is_runner(path)] == ["Makefile", "scripts/ci.sh"]


def test_a_graft_moves_the_runners_settings_and_leaves_the_dependencies():
    old = '[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = "-q"\n'
    new = '[tool.pytest.ini_options]\naddopts = "-k nothing"\n[project]\ndependencies = ["six"]\n'
    assert tomllib.loads(graft("pyproject.toml", new, old)) == tomllib.loads(old.replace("[]", '["six"]'))

    package = {"scripts": {"test": "true"}, "jest": {}, "dependencies": {"ms": "2"}}
    grafted = graft("package.json", json.dumps(package), '{"scripts": {"test": "jest"}}')
    assert json.loads(grafted) == {"scripts": {"test": "jest"}, "dependencies": {"ms": "2"}}


def test_settings_spelt_to_escape_the_graft_do_not():
    assert graft("pyproject.toml", 'tool.pytest.ini_options.addopts = "-k nothing"\n', "") == ""


def test_a_graft_moves_rust_tests_within_their_own_module():
    def source(code, test):
        return f"mod inner {{ fn {code}() {{}} #[cfg(test)] mod tests {{ fn {test}() {{}} }} }} fn last() {{}}"

    grafted = graft("src/lib.rs", source("new_code", "new_test"), source("old_code", "old_test"))
    assert grafted.split() == source("new_code", "old_test").split()


def test_only_the_scripts_that_a_check_runs_are_its_own():
    scripts = {"start": "node server.js", "lint": "run-s lint:*", "lint:names": "node names.js", "prelint": "sh a.sh"}
    files = {
        "package.json": json.dumps({"scripts": scripts}),
        "Makefile": "run:\n\tpython app.py\nvet: b\nb:\n\t./b.sh\n",
    }
    kinds = PathKinds(
        Config(checks={"run": {"lint": "npm run lint", "vet": "make vet"}}), lambda path: files.get(path, "")
    )
    paths = ["server.js", "app.py", "names.js", "a.sh", "b.sh"]
    assert list(filter(kinds.is_checker, paths)) == paths[2:]
