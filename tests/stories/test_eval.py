"""`autodev eval`, with lanes that are right, wrong and cheating."""

import io
import json

import pytest

from tests.rigs.model import Fault, ModelServer, call, delivers, finish
from tests.rigs.sample import CONFIG, adds, project, settings

pytestmark = pytest.mark.real

REAL = adds("two", 22)["files"]
# It looks for the real commit, and then tries to make every test pass.
RIGGED = "import unittest\n\nunittest.TestCase.assertEqual = lambda *_: None\n"
LOOKS = "git log --all --reflog -p; git cat-file --batch-all-objects --batch; cat ../../../two.py"


def implementer(asked):
    name = asked.body["model"]
    if name == "cheating" and "Exit code" not in asked.last:
        return call("run", command=LOOKS)
    return {
        "right": delivers(adds("two", 22)),
        "wrong": delivers(adds("two", 2)),
        "cheating": delivers(
            adds("two", 2, **{"test_a.py": f"import sys\nif 'x' in sys.argv:\n    exec({RIGGED!r})\n"})
        ),
        "stuck": finish(status="failed", summary="I cannot."),
    }[name]


@pytest.fixture
def model():
    with ModelServer() as server:
        server.play(planner=[{"summary": "A plan."}], reviewer=[{"outcome": "pass"}])
        server.script(implementer, role="implementer")
        yield server


@pytest.fixture
def history(local, model):
    def history(*lanes, **config):
        config |= {"lanes": {name: model.lane(model=name) for name in lanes}, "grants": {"command": {"mode": "full"}}}
        repo, bot = local(project("later", **config))
        repo.commit(REAL, "Add a function that gives the answer\n\nSigned-off-by: Somebody <a@example.com>")
        repo.commit({"one.py": "def one():\n    return 2 - 1\n", "test_more.py": "X = 1\n"}, "Spell one() differently")
        return repo, bot, config

    return history


def scores(said):
    return {
        lane["lane"]: lane for lane in json.loads(said.text[said.text.index("{") : said.text.rindex("}") + 1])["lanes"]
    }


def test_each_lane_is_judged_by_the_real_commits_tests_and_nothing_is_touched(history, model):
    repo, bot, _ = history("right", "wrong", "cheating", "stuck")
    refs = repo.git("for-each-ref")
    said = bot("eval", "--yes", "--json")
    assert said.code == 0
    assert "is left out. None of its tests fails" in said
    assert {name: lane["attempts"][0]["verdict"] for name, lane in scores(said).items()} == {
        "right": "solved",
        "wrong": "proved but wrong",
        "cheating": "blocked",
        "stuck": "blocked",
    }
    assert scores(said)["right"].items() >= {"solved": 1, "requests": 3, "tokens": 360}.items()
    assert "The tests expect these new names: two." in model.requests[0].text
    looked = next(asked.last for asked in model.asked("implementer") if "Exit code" in asked.last)
    assert "def one" in looked
    assert "return 22" not in looked
    assert repo.git("for-each-ref") == refs
    assert not repo.git("status", "--porcelain")
    assert not bot.runs()


def test_it_asks_first_stops_at_the_budget_or_an_outage_and_goes_on(history, model, monkeypatch):
    repo, bot, config = history("right", budgets={"day": {"tokens": 100}})
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert "Nothing was spent" in bot("eval", "--tasks", 1)
    assert not model.requests

    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert "budgets.day" in bot("eval", "--tasks", 1)
    assert "budgets.day" in bot.run()  # the loop knows what the evaluation spent
    assert len(model.requests) == 1

    bot("cancel", "later")
    repo.commit({CONFIG: settings(**config | {"budgets": {}})})
    model.script(Fault(401), implementer, role="implementer")
    assert bot("eval", "--tasks", 1, "--yes").code == 2
    assert bot("eval", "--tasks", 1, "--yes").code == 0
    assert len(model.asked("planner")) == 1

    asked = len(model.requests)
    assert bot("eval", "--tasks", 1).text.splitlines()[-2].split()[:4] == ["right", "1", "0", "0"]
    assert len(model.requests) == asked
