"""The workflows that `init` writes, and this repository's own, under actionlint, zizmor and act's own expressions."""

import os
import re
import subprocess

import pytest
import yaml

from tests.onboarding.test_init import PIN, TICK
from tests.rigs import outside
from tests.rigs.act import events
from tests.rigs.act.program import play, programs
from tests.rigs.bot import Bot
from tests.rigs.checkout import ROOT
from tests.rigs.github.site import GitHub
from tests.rigs.repo import Repo

pytestmark = pytest.mark.real

BOT = "autodev[bot]"


def written(path, server="https://github.com"):
    repo = Repo.create(path, {"package.json": '{"scripts": {"test": "x"}}', ".nvmrc": "22", "test_a.py": ""})
    repo.git("remote", "add", "origin", f"{server}/{events.REPOSITORY}")
    assert Bot(path, env={"GITHUB_SERVER_URL": server})("init", "--from", PIN).code == 0
    return path


@pytest.mark.parametrize("server", ["https://github.com", "https://github.example.invalid", None])
def test_the_linters_pass(tmp_path, server):
    root = written(tmp_path, server) if server else ROOT
    if server:
        assert Bot(root, env={"GITHUB_SERVER_URL": server})("init", "--prove", "--from", PIN).code == 0
    shellcheck = ["-shellcheck", programs() / "shellcheck"]
    newer_than_it = ["-ignore", 'unexpected key "cache-mode"']
    audited = [path for path in (".github", "action.yml") if (root / path).exists()]
    for command in (
        [programs() / "actionlint", *shellcheck, *newer_than_it],
        [outside.pip("zizmor") / "bin/zizmor", "--offline", *audited],
    ):
        ran = subprocess.run(command, cwd=root, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr


WAKES = [
    events.issue("labeled", "autodev", label="autodev"),
    events.issue("edited", "autodev:swarm"),
    events.comment("/autodev resume"),
    events.comment("Why 2?", on="<!-- autodev:pull -->"),
    events.comment("The first release.", "autodev"),
    events.push("requirements/requirements.json"),
    events.workflow_run("CI", "autodev/two"),
    events.check_suite("autodev/two"),
]
STARTS_NO_JOB = [
    events.issue("labeled", "bug", label="bug"),
    events.issue("edited"),
    events.issue("closed", "autodev", by=BOT),
    events.comment("Thanks!"),
    events.comment("Why 2?"),
    events.comment("Comment `/autodev resume`.", "autodev", by=BOT),
    events.comment("<!-- autodev:status -->\nComment `/autodev resume`.", "autodev"),
    events.push("requirements/requirements.json", message="chore: record the backlog's progress", by=BOT),
    events.workflow_run("autodev review", "autodev/two", conclusion="skipped"),
    events.workflow_run("CI", "autodev/two", repository="outsider/widgets"),
    events.check_suite("main"),
]


def test_only_events_that_can_matter_start_a_job(tmp_path):
    workflow = (written(tmp_path / "repo") / TICK).read_text()
    hollow = re.sub(r"(?s)    steps:.*", '    steps: [{run: "true"}]\n', workflow)
    place = f"--env=GITHUB_REPOSITORY={events.REPOSITORY}"
    played = [play(tmp_path / str(n), hollow, *event, place) for n, event in enumerate(WAKES + STARTS_NO_JOB)]
    assert [bool(each.jobs) for each in played] == [True] * len(WAKES) + [False] * len(STARTS_NO_JOB)


def test_the_watch_job_wakes_the_loop_once_the_rerun_has_ended(tmp_path):
    (step,) = yaml.safe_load((written(tmp_path / "repo") / TICK).read_text())["jobs"]["watch"]["steps"]
    with GitHub(tmp_path / "github") as github:
        github.add_workflow("autodev.yml")
        rerun = github.start_run("ci.yml")
        github.after(f"GET /actions/runs/{rerun.id}", lambda _: github.finish_run(rerun), skip=1)
        variables = {**github.environ(), "WATCH": str(rerun.id), "GITHUB_REF_NAME": "main", "PATH": os.environ["PATH"]}
        subprocess.run(["bash", "-ec", f"sleep() {{ :; }}\n{step['run']}"], env=variables, check=True, timeout=60)
        assert len(github.requests("GET /actions/runs")) == 3
        assert len(github.dispatches("autodev.yml")) == 1
