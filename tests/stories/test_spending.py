"""Lanes and budgets, through the whole loop. Each scripted reply costs 120 tokens."""

import json
import time
from dataclasses import replace
from unittest import mock

import pytest

from bot.loop.project import Project
from tests.rigs.model import Fault, ModelServer, call, finish, say
from tests.rigs.sample import CONFIG, adds, project, settings
from tests.rigs.swarm import PASS, request

BUSY = call("read", path="one.py")
DOWN = Fault(529, "Overloaded", {"retry-after-ms": 1})


@pytest.fixture
def model():
    with ModelServer() as server:
        server.play(planner=[{"summary": "A plan."}], implementer=[adds("two")], reviewer=[PASS])
        yield server


@pytest.fixture
def start(local, model):
    def start(*requirements, **config):
        return local(project(*requirements, **{"lanes": {"default": model.lane()}, **config}))

    return start


def tokens(run):
    return run["usage"]["input_tokens"] + run["usage"]["output_tokens"]


def test_what_was_spent_shows_in_status_and_in_the_metrics(start, model):
    _, bot = start("two", lanes={"default": model.lane(price={"input": 1000, "output": 5000})})
    bot.run()
    assert "360 tokens $0.60" in bot("status")
    bot("decide", "two", "reject", "-m", "Again.")
    model.play(implementer=[adds("two", 22) | {"output": {"replies": [{"point": 1, "text": "Done."}]}}])
    bot.run()
    bot("decide", "two", "approve")
    bot.run()

    figures = json.loads(bot("status", "--metrics", "--json").text)["metrics"]
    assert (
        figures.items() >= {"merge_rate": 1, "first_pass_rate": 0, "rework_rounds": 1, "tokens_per_merge": 600}.items()
    )
    assert figures["seconds_to_pr"] > 0
    assert "$1.00, 600 tokens" in bot("status", "--metrics")


@pytest.mark.parametrize("limit", [{"tokens": 300}, {"tool_calls": 3}, {"usd": 0.0005}], ids=str)
@pytest.mark.parametrize("scope", ["step", "run"])
def test_a_budget_stops_an_agent_mid_step_and_only_a_person_renews_it(start, model, scope, limit):
    model.script(BUSY, role="planner")
    _, bot = start("two", budgets={scope: limit})
    said = bot.run()
    assert said.code == 2
    assert f"budgets.{scope}" in said
    assert bot.status("two")["code"] == "budget"
    bot.run()
    assert (len(model.requests), tokens(bot.status("two"))) == (3, 360)
    bot.resume("two")
    assert (len(model.requests), tokens(bot.status("two"))) == (6, 720)


def test_a_runs_budget_is_not_renewed_by_a_restart(start, model):
    _, bot = start("two", budgets={"run": {"tokens": 500}})
    bot.run()
    bot("decide", "two", "reject", "-m", "Again.")
    model.script(BUSY, role="implementer")
    assert bot.run().code == 2
    assert (bot.status("two")["code"], len(model.requests)) == ("budget", 5)


def test_runs_side_by_side_share_the_days_budget_and_go_on_tomorrow(start, model):
    model.script(BUSY, role="planner")
    _, bot = start("two", "three", "four", budgets={"day": {"tokens": 1000}})
    said = bot.run()
    spent = len(model.requests) * 120
    assert 1000 <= spent < 1000 + 3 * 120  # each may have had one reply on its way
    assert said.code == 0
    assert "budgets.day" in said
    assert sum(map(tokens, bot.runs().values())) == spent
    bot.run()
    assert len(model.requests) * 120 == spent

    model.script(finish(status="failed"), role="planner")
    at = Project.at
    with mock.patch.object(Project, "at", lambda path: replace(at(path), clock=lambda: time.time() + 86_400)):
        bot.run()
    assert {run["code"] for run in bot.runs().values()} == {"failed"}


@pytest.mark.real
def test_jobs_in_actions_cannot_overspend_the_day_between_them(hosted, model):
    model.script(BUSY, role="planner")
    _, runner = hosted(project("two", "three", lanes={"default": model.lane()}, budgets={"day": {"tokens": 700}}))
    runner.tick()
    for job in runner.queued():  # neither hears what the other spends
        runner.work(job, then_tick=False)
    runner.settle()
    runner.settle()
    assert len(model.requests) == 6


def test_a_fallback_is_recorded(start, model):
    model.script(lambda asked: finish() if asked.body["model"] == "spare" else DOWN, role="planner")
    lanes = {"default": model.lane(fallbacks=["spare"]), "spare": model.lane("openai", model="spare")}
    _, bot = start("two", lanes=lanes)
    assert bot.run().code == 0
    (planned,) = [event for event in bot.events("two", "step_finished") if event.get("fallbacks")]
    assert planned["model"] == "spare"
    assert "HTTP 529" in planned["fallbacks"][0]
    assert "HTTP 529" in bot("show", "two", "plan")


def test_an_outage_blocks_as_model_unavailable_and_uses_up_none_of_the_agents_tries(start, model):
    model.script(DOWN, role="specifier")
    _, bot = start(request())
    assert bot.run().code == 2
    assert (bot.status("two")["code"], len(model.requests)) == ("model-unavailable", 16)

    model.script(
        finish(status="failed"), finish(status="failed"), finish(output={"question": "Why?"}), role="specifier"
    )
    assert bot.resume("two").code == 0


def test_half_a_reply_is_paid_for_and_the_finished_steps_are_kept(start, model):
    model.script(finish().but(breaks="close"), role="implementer")
    _, bot = start("two")
    with mock.patch("bot.agents.deadline.Deadline.sleep"):  # the back-off
        assert bot.run().code == 2
    assert bot.status("two")["code"] == "model-unavailable"
    assert tokens(bot.status("two")) > 120
    model.play(implementer=[adds("two")])
    assert bot.resume("two").code == 0
    assert len(model.asked("planner")) == 1


def test_with_no_lane_the_run_says_what_to_add_and_goes_on_once_it_is_there(start, model):
    repo, bot = start("two", lanes={})
    said = bot.run()
    assert said.code == 2
    assert "lanes: {default:" in said
    assert CONFIG in said
    repo.commit({CONFIG: settings(lanes={"default": model.lane()})})
    assert bot.resume("two").code == 0


@pytest.mark.parametrize(
    ("role", "turn", "code", "asked"),
    [
        ("implementer", finish(summary="All done."), "needs_no_change", 1),
        ("reviewer", say("Verdict: pass\nVerdict: needs_revision"), "bad_result", 3),
    ],
    ids=["done with an empty diff", "two verdicts that disagree"],
)
def test_an_agents_word_alone_opens_no_pull_request(start, model, role, turn, code, asked):
    model.script(turn, role=role)
    repo, bot = start("two")
    assert bot.run().code == 2
    assert (bot.status("two")["code"], len(model.asked(role))) == (code, asked)
    assert "autodev/two" not in repo.git("branch")
