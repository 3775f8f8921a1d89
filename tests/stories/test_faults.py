"""Real processes that are killed, share a repository, or run out of disk."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import pytest

from bot.loop import run_commands
from bot.loop.project import Project
from tests.rigs.bot import AUTODEV, environment
from tests.rigs.model import ModelServer, delivers, finish
from tests.rigs.sample import adds, answers, project


def start(repo, *arguments):
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([AUTODEV, *arguments], cwd=repo.path, env=environment(), process_group=0, **quiet)


def kill(process):
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


@pytest.fixture
def model():
    with ModelServer() as server:
        server.script(finish(summary="Plan."), role="planner")
        server.script(lambda asked: delivers(adds("three" if "three()" in asked.text else "two")), role="implementer")
        server.script(finish(outcome="pass"), role="reviewer")
        yield server


def calls(model):
    return [len(model.asked(role)) for role in ("planner", "implementer", "reviewer")]


def test_after_kill_9_only_the_interrupted_step_runs_again(local, model):
    model.script(finish(outcome="pass").but(delay=60), finish(outcome="pass"), role="reviewer")
    repo, bot = local(project("two", lanes={"default": model.lane()}))
    process = start(repo, "run")
    while not model.asked("reviewer"):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.02)
    kill(process)
    assert bot.run().code == 0
    assert (bot.status("two")["node"], calls(model)) == ("pr_review", [1, 1, 2])


@pytest.mark.real
def test_a_process_that_is_killed_again_and_again_still_merges_exactly_once(local, model):
    repo, bot = local(project("two", lanes={"default": model.lane()}))
    for lifetime in (0.3 * 1.12**number for number in range(60)):
        process = start(repo, "run")
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=lifetime)
        if process.returncode is None:
            kill(process)
        run = bot.runs().get("two", {})
        if run.get("status") == "waiting":
            bot("decide", "two", "approve")
        elif run.get("status") == "blocked":
            assert run["code"] == "dead_leases"
            run_commands.resume(Project.at(repo.path), "two", "maintainer")
        elif run.get("status") == "done":
            break
    assert bot.run().code == 0
    assert repo.git("log", "--first-parent", "--format=%B").count("Autodev-Requirement: two") == 1
    assert repo.git("status", "--porcelain") == ""
    assert len(bot.results("two", "implement")) == 1


@pytest.mark.real
def test_two_processes_in_one_repository_share_the_work_and_repeat_none(local, model):
    repo, bot = local(project("two", "three", parallel=1, lanes={"default": model.lane()}))
    for process in [start(repo, "run"), start(repo, "run")]:
        said, _ = process.communicate()
        assert process.returncode == 0, said
    assert [run["node"] for run in bot.runs().values()] == ["pr_review", "pr_review"]
    assert calls(model) == [2, 2, 2]


def test_a_damaged_journal_blocks_that_run_alone_and_says_where(local):
    repo, bot = local(project("two", "three"), answers("two", "three"))
    bot.run()
    journal = repo.path / ".autodev/runs/two/events.jsonl"
    sound = journal.read_bytes()
    journal.write_bytes(sound.replace(b'"step_started"', b'"step_st', 1))
    bot("decide", "three", "approve")
    said = bot.run()
    assert said.code == 2
    assert "events.jsonl" in said
    assert bot.status("three")["status"] == "done"

    journal.write_bytes(sound)
    assert bot.status("two")["status"] == "waiting"


FILL_AND_RUN = """
cp -a {seed}/. . && autodev=$1 && shift
for room in 0 8 16 32 64 96 128 192 256 384; do
    head -c ${{room}}k /dev/zero > room; cat /dev/zero > ballast 2> /dev/null; rm room
    (cd repo && "$autodev" "$@"); rm ballast
done
cd repo && echo "== with room" && "$autodev" "$@"
"$autodev" resume two "$2" "$3" "$4" > /dev/null; "$autodev" decide two approve && "$autodev" "$@" && cat two.py
"""


@pytest.mark.real
def test_a_disk_that_fills_at_any_point_loses_nothing_and_shows_no_traceback(local, tmp_path):
    repo, _ = local(project("two"))
    shutil.copytree(repo.path, tmp_path / "seed/repo")
    (tmp_path / "script.json").write_text(json.dumps({"nodes": answers("two")}))
    (disk := tmp_path / "disk").mkdir()
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(4 << 20), "--tmpfs", disk, "--chdir", disk]
    script = ["sh", "-c", FILL_AND_RUN.format(seed=tmp_path / "seed"), "sh", AUTODEV]
    ran = subprocess.run(
        [*small, *script, "run", "--no-sandbox", "--fake", tmp_path / "script.json"],
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(ran.stdout)
    assert "No space left" in ran.stdout
    assert "Traceback" not in ran.stdout
    assert ran.stdout.endswith("return 2\n")
