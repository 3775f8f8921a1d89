"""`autodev init`."""

import json

import pytest
import yaml

from tests.rigs.bot import Bot
from tests.rigs.repo import Repo
from tests.rigs.sample import BACKLOG, CONFIG

PIN = f"acme/autodev@{'a' * 40}"
TICK, WORK = ".github/workflows/autodev.yml", ".github/workflows/autodev-work.yml"
PACKAGE = json.dumps({"scripts": {"test": "node --test"}})
PYPROJECT = '[project]\nname = "a"\n[project.optional-dependencies]\ntest = ["pytest"]\n'


def initialised(path, files, *arguments, branch="main"):
    repo = Repo.create(path, files, branch=branch)
    repo.git("remote", "add", "origin", "git@github.com:acme/widgets.git")
    return repo, Bot(path)("init", "--from", PIN, *arguments)


@pytest.mark.parametrize(
    ("files", "test", "setup"),
    [
        ({"pyproject.toml": PYPROJECT, "test_a.py": ""}, "python -m pytest -q", 'pip install -e ".[test]" pytest'),
        ({"pyproject.toml": PYPROJECT, "uv.lock": 'name = "pytest"'}, "python -m pytest -q", "uv sync --extra test"),
        ({"package.json": PACKAGE, "package-lock.json": "{}"}, "npm test", "npm ci"),
        ({"package.json": PACKAGE, "pnpm-lock.yaml": ""}, "pnpm test", "pnpm install"),
        ({"go.mod": ""}, "go test ./...", "go mod download"),
        ({"Cargo.toml": "[workspace]"}, "cargo test --workspace", "cargo fetch"),
        ({"Makefile": "check:\n\ttrue\n"}, "make check", None),
    ],
)
def test_the_toolchain_is_detected_and_what_is_written_validates(tmp_path, files, test, setup):
    repo, said = initialised(tmp_path, files)
    config = yaml.safe_load(repo.read(CONFIG))
    assert (said.code, config["test"], config.get("setup")) == (0, test, setup)
    assert Bot(tmp_path)("validate").code == 0


def test_with_no_terminal_it_asks_nothing_and_lists_what_is_left(tmp_path):
    _, said = initialised(tmp_path, {"README.md": ""})
    assert all(step in said for step in ("Set `test`", "Name a model", "/settings/secrets", "autodev doctor"))


def test_the_workflows_are_pinned_and_fit_the_repository(tmp_path):
    ci = {".github/workflows/ci.yml": "name: CI\non: [pull_request]\njobs: {}\n"}
    repo, _ = initialised(tmp_path, ci, "--adapter", "openai", "--model", "some-model", branch="trunk")
    tick, work = (yaml.load(repo.read(path), yaml.BaseLoader) for path in (TICK, WORK))
    assert (tick["on"]["push"]["branches"], tick["on"]["workflow_run"]["workflows"]) == (
        ["trunk"],
        ["autodev review", "CI"],
    )
    used = [
        step["uses"]
        for flow in (tick, work)
        for job in flow["jobs"].values()
        for step in job["steps"]
        if "uses" in step
    ]
    assert PIN in used
    assert all(len(action.partition("@")[2]) == 40 for action in used)
    assert set(work["jobs"]["work"]["permissions"].values()) == {"read"}
    assert "OPENAI_API_KEY" in str(work["jobs"]["work"])
    assert "API_KEY" not in str([tick, work["jobs"]["tick"]])


def test_nothing_is_overwritten(tmp_path):
    mine = {CONFIG: "test: mine\n", BACKLOG: '[{"title": "Mine"}]', TICK: "# mine\n"}
    repo, said = initialised(tmp_path, mine)
    assert {path: repo.read(path) for path in mine} == mine
    assert (f"kept  {TICK}" in said, f"wrote {WORK}" in said) == (True, True)


def test_a_bare_package_name_is_refused(tmp_path):
    Repo.create(tmp_path, {"a": ""})
    said = Bot(tmp_path)("init", "--from", "autodev")
    assert (said.code, "bare name" in said, (tmp_path / ".github").exists()) == (1, True, False)
