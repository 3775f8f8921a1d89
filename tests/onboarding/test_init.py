"""`autodev init`."""

import json
import os

import pytest
import yaml

from tests.rigs.bot import Bot
from tests.rigs.repo import Repo
from tests.rigs.sample import BACKLOG, CONFIG

PIN = f"acme/autodev@{'a' * 40}"
TICK, WORK = ".github/workflows/autodev.yml", ".github/workflows/autodev-work.yml"
PACKAGE = json.dumps({"scripts": {"test": "node --test"}})


def initialised(path, files, *arguments, branch="main"):
    repo = Repo.create(path, files, branch=branch)
    repo.git("remote", "add", "origin", "git@github.com:acme/widgets.git")
    return repo, Bot(path)("init", "--guess", "--from", PIN, *arguments)


def test_a_guess_is_called_one_and_validates(tmp_path):
    repo, said = initialised(tmp_path, {"package.json": PACKAGE, "package-lock.json": "{}"})
    config = yaml.safe_load(repo.read(CONFIG))
    assert (config["setup"], config["test"]) == ("npm ci", "npm test")
    assert "This is a guess" in said
    assert Bot(tmp_path)("validate").code == 0


def test_it_keeps_what_works_in_the_sandbox_and_says_what_ran(tmp_path):
    steps = ["./test-all.sh", "./test-unit.sh"]
    ci = json.dumps({"on": "push", "jobs": {"test": {"steps": [{"run": f"sh {step}"} for step in steps]}}})
    results = "printf 'TAP version 13\\nok 1 - adds\\nok 2 - syncs # SKIP no server\\n1..2\\n'"
    files = {".github/workflows/ci.yml": ci, "test-all.sh": "frobnicate", "test-unit.sh": results}
    repo = Repo.create(tmp_path, files)
    said = Bot(tmp_path)("init", "--local", "--from", PIN)
    assert yaml.safe_load(repo.read(CONFIG))["test"] == "sh ./test-unit.sh"
    assert "needs `frobnicate`, which is not installed" in said
    assert "1 test passed, 1 skipped" in said
    assert "no server" in said


@pytest.mark.real
def test_a_check_that_was_found_earlier_blames_no_change_once_it_fails_on_the_base(tmp_path):
    bodies = {"test": "sh test.sh", "lint": "sh lint.sh"}
    ci = json.dumps({"on": "push", "jobs": {"test": {"steps": [{"run": "npm run lint"}]}}})
    files = {".github/workflows/ci.yml": ci, "package.json": json.dumps({"scripts": bodies}), "test.sh": "true"}
    repo = Repo.create(tmp_path, files | {"lint.sh": "true"})
    repo.commit({"lint.sh": "false", "README.md": "Broken.\n"})
    assert "lint   failed" in Bot(tmp_path)("prove", "HEAD", "--base", "HEAD~")
    repo.commit({"README.md": "Still broken.\n"})
    said = Bot(tmp_path)("prove", "HEAD", "--base", "HEAD~")
    assert said.code == 0
    assert "It fails on the base too." in said


def test_it_says_when_nothing_works(tmp_path):
    Repo.create(tmp_path, {"Makefile": "test:\n\t@echo 'error: the database is not running'; exit 1\n"})
    said = Bot(tmp_path)("init", "--local", "--from", PIN)
    assert "the database is not running" in said
    assert "nothing that was tried works" in said


def test_with_no_sandbox_it_guesses_and_says_why(tmp_path):
    repo = Repo.create(tmp_path / "repo", {"Makefile": "test:\n\ttrue\n"})
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'no namespaces here' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    said = Bot(repo.path, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})("init", "--local", "--from", PIN)
    assert yaml.safe_load(repo.read(CONFIG))["test"] == "make test"
    assert "This is a guess" in said


def test_files_that_are_not_committed_yet_are_guessed_from(tmp_path):
    repo = Repo.create(tmp_path, {"README.md": ""})
    (tmp_path / "package.json").write_text(PACKAGE)
    said = Bot(tmp_path)("init", "--local", "--from", PIN)
    assert yaml.safe_load(repo.read(CONFIG))["test"] == "npm test"
    assert "not committed" in said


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
    assert f"kept  {TICK}" in said
    assert f"wrote {WORK}" in said


def test_a_bare_package_name_is_refused(tmp_path):
    Repo.create(tmp_path, {"a": ""})
    said = Bot(tmp_path)("init", "--from", "autodev")
    assert said.code == 1
    assert "bare name" in said
    assert not (tmp_path / ".github").exists()
