"""However a lease ends, what it spent is counted and nothing is sent twice. Each scripted reply costs $1."""

import json
import os
import signal
import subprocess
import threading
from unittest import mock

import pytest

from tests.rigs.bot import AUTODEV, environment
from tests.rigs.model import ModelServer, call, finish
from tests.rigs.sample import BACKLOG, backlog, project

BUSY = call("read", path="one.py")
THINKS = {"name": "thinks", "nodes": [{"id": "think", "config": {"writes": []}}]}


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


def thinking(model, *names, **config):
    """Requirements whose runs are one agent step."""
    lane = model.lane(price={"input": 0, "output": 50_000})
    entries = ({"id": name, "title": f"Do {name}", "graph": "thinks"} for name in names)
    return project(*entries, lanes={"default": lane}, **config) | {"graphs/thinks.json": json.dumps(THINKS)}


def spent_today(bot):
    bot("status")  # on GitHub, this fetches the state
    return json.loads((bot.path / ".autodev/control.json").read_text()).get("spent", {}).get("usd", 0)


class Hanging:
    """`autodev run` as a process of its own, which has paid for two replies and waits for the third."""

    def __init__(self, repo, model):
        waiting = threading.Event()
        model.script(BUSY, BUSY, lambda _: waiting.set() or finish().but(delay=60), finish())
        self.process = subprocess.Popen([AUTODEV, "run"], cwd=repo.path, env=environment(), process_group=0)
        assert waiting.wait(60)

    def end(self, number):
        os.killpg(self.process.pid, number)
        self.process.wait(60)


@pytest.mark.parametrize(
    "number", [signal.SIGTERM, pytest.param(signal.SIGHUP, marks=pytest.mark.real), signal.SIGKILL]
)
def test_a_signal_loses_no_paid_call(local, model, number):
    repo, bot = local(thinking(model, "a"))
    Hanging(repo, model).end(number)
    assert bot.run().code == 0
    assert spent_today(bot) == 3
    usage = bot.status("a")["usage"]
    assert usage["usd"] == 3
    assert usage["input_tokens"] > 300, "the prompt of the call that was cut off is paid for too"


def test_resume_respects_anothers_reservation_and_a_cancel_stops_and_charges_the_job(local, model):
    repo, bot = local(thinking(model, "a", "b", parallel=1, budgets={"day": {"usd": 3}}))
    hanging = Hanging(repo, model)
    assert "budgets.day" in bot.resume("b")
    assert len(model.requests) == 3

    bot("cancel", "a")
    hanging.process.wait(60)
    assert bot.status("a")["usage"]["usd"] == 2
    assert bot.status("b")["status"] == "done"
    assert spent_today(bot) == 3


def test_a_job_in_actions_stops_when_its_run_is_cancelled_and_is_charged(hosted, model):
    github, runner = hosted(thinking(model, "a", "b"))
    runner.tick()
    working, unstarted = runner.queued()

    def cancel_both(_):
        entries = [entry | {"status": "cancelled"} for entry in json.loads(github.read(BACKLOG))]
        github.commit({BACKLOG: backlog(*entries)})
        subprocess.run([AUTODEV, "tick"], cwd=runner.laptop.path, env=environment(**runner.laptop.env), check=True)
        return finish().but(delay=60)

    model.script(BUSY, BUSY, cancel_both)
    with mock.patch("bot.loop.run_in_actions.POLL_SECONDS", 0.5):
        runner.work(working)
    runner.work(unstarted)
    assert len(model.requests) == 3
    assert spent_today(runner.laptop) == 2
    assert runner.laptop.status(working.inputs["run"])["usage"]["usd"] == 2
    assert "$2.00" in runner.dashboard().body


def test_a_cancelled_runs_job_that_is_lost_forfeits_its_reservation(hosted, model):
    github, runner = hosted(thinking(model, "a", budgets={"run": {"usd": 7}}))
    runner.tick()
    (job,) = runner.queued()
    runner.command(runner.dashboard(), "/autodev cancel a")
    assert spent_today(runner.laptop) == 0
    github.finish_run(job, "failure")
    runner.tick()
    assert spent_today(runner.laptop) == 7


def test_a_force_push_during_a_job_loses_none_of_its_results(hosted, model):
    github, runner = hosted(thinking(model, "a"))
    model.script(finish())
    clean = github.tip()
    github.commit({".env": "KEY=1\n"})
    runner.tick()
    runner.work(*runner.queued(), then_tick=False)
    github.force_push(clean)
    runner.settle()
    assert runner.laptop.status("a")["status"] == "done"
    assert spent_today(runner.laptop) == len(model.requests) == 1


def test_in_actions_a_post_is_sent_once_or_a_person_is_asked(hosted, model):
    post = {"id": "post", "type": "http", "needs": ["think"], "method": "POST", "url": f"{model.url}/v1/messages"}
    post["body"] = {"model": "hook", "messages": []}
    files = thinking(model, "a", grants={"http": {"allow": [model.url.removeprefix("http://")]}})
    github, runner = hosted(files | {"graphs/thinks.json": json.dumps(THINKS | {"nodes": [*THINKS["nodes"], post]})})
    model.script(finish())

    def posts():
        return sum(asked.body["model"] == "hook" for asked in model.requests)

    runner.tick()
    runner.work(*runner.queued())
    assert posts() == 0, "the journal must know of the request before it is sent"
    (job,) = runner.queued()
    with mock.patch.object(github, "upload_artifact"):  # the runner is lost
        runner.work(job, then_tick=False)
    with mock.patch.dict(runner.env, GITHUB_RUN_ATTEMPT="2"):  # somebody presses "Re-run jobs"
        runner.work(job)
    runner.settle()
    assert posts() == 1
    assert runner.laptop.status("a")["code"] == "interrupted"
