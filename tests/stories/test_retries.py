"""A run that something outside it has blocked goes on by itself once that has changed."""

import json

import pytest

from tests.rigs.model import Fault, ModelServer, finish
from tests.rigs.runner import TICK
from tests.rigs.sample import BACKLOG, CONFIG, TEST, answers, backlog, project, settings
from tests.stories.test_leases import thinking

BREAKABLE = f"test ! -e broken && {TEST}"


def codes(bot):
    return [run["code"] for run in bot.runs().values()]


def test_a_red_main_gives_one_notice_and_fills_no_place(hosted):
    names = [f"r{number}" for number in range(4)]
    github, runner = hosted(project(*names, test=BREAKABLE, max_open_prs=2) | {"broken": ""}, answers(*names))
    github.add_workflow(TICK, inputs=("watch",))
    runner.settle()
    assert codes(runner.laptop) == ["red_base"] * 2
    assert runner.dashboard().body.count("On the base") == 1
    assert "max_open_prs" not in runner.dashboard().body
    assert [run.inputs for run in github.dispatches(TICK)] == [{"watch": github.tip()}]

    runner.wait(3600)
    runner.tick()
    assert runner.queued() == []
    github.commit({"broken": None})
    runner.tick()
    assert [job.inputs["run"] for job in runner.queued()] == names[:2]


@pytest.mark.real
def test_approved_pull_requests_wait_out_a_red_main_in_one_job_and_then_land(hosted):
    names = ["two", "three", "four"]
    github, runner = hosted(project(*names, test=BREAKABLE), answers(*names))
    runner.settle()
    github.commit({"broken": ""})
    for pull in github.pulls():
        github.approve(pull)
    jobs = len(github.dispatches())
    runner.settle()
    assert len(github.dispatches()) == jobs + 1
    assert codes(runner.laptop) == ["red_base", "", ""]

    github.commit({"broken": None})
    runner.settle()
    assert all(pull.merged for pull in github.pulls())
    assert len(github.dispatches()) == jobs + 2


def test_a_missing_grant_is_tried_again_when_the_config_changes(hosted):
    graph = {"name": "says", "nodes": [{"id": "say", "type": "command", "command": "uname"}]}
    files = project(grants={"command": {"mode": "deny"}}) | {"graphs/says.json": json.dumps(graph)}
    github, runner = hosted(files | {BACKLOG: backlog({"id": "a", "title": "Say it", "graph": "says"})})
    runner.settle()
    github.commit({"other.txt": ""})
    runner.tick()
    assert codes(runner.laptop) == ["permission_denied"]

    github.commit({CONFIG: settings(grants={"command": {"allow": ["uname"]}})})
    runner.settle()
    assert runner.laptop.status("a")["status"] == "done"


@pytest.mark.real
def test_an_outage_is_tried_again_at_growing_intervals(hosted):
    with ModelServer() as model:
        model.script(Fault(401, "No such key."))
        _, runner = hosted(thinking(model, "a"))
        runner.settle()
        for seconds, requests in [(200, 1), (200, 2), (100, 2)]:
            runner.wait(seconds)
            runner.settle()
            assert len(model.requests) == requests
        model.script(finish())
        runner.wait(600)
        runner.settle()
    assert runner.laptop.status("a")["status"] == "done"


def test_the_next_command_goes_on_once_a_key_is_exported(local):
    with ModelServer() as model:
        model.script(finish())
        files = thinking(model, "a") | {CONFIG: settings(lanes={"default": model.lane(key_env="MY_KEY")})}
        _, bot = local(files)
        assert bot.run().code == 2
        bot.env["MY_KEY"] = "a-key-for-this-test"
        assert bot.run().code == 0
    assert bot.status("a")["status"] == "done"
