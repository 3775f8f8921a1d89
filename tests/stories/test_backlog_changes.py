"""The backlog files change while runs are under way, and seeds become requirements."""

import json
import shutil

import pytest

from tests.rigs.model import ModelServer, finish
from tests.rigs.sample import BACKLOG, SEEDS, adds, answers, backlog, project
from tests.stories.test_github_commands import asking

SEED = {"id": "numbers", "title": "More numbers", "status": "ready"}


def proposes(title="Add two()", *files):
    return {"output": {"title": title, "body": "It returns 2.", "files": list(files)}}


def mining(*proposals, risk="low"):
    return answers(analyst=list(proposals), risk=[{"outcome": risk}], implement=[adds("two")])


def test_an_edited_entry_reaches_the_implementer_and_a_removed_one_cancels_its_run(local):
    script = answers("three", **{"two/implement": [adds("two"), adds("two", 22)]})
    repo, bot = local(project("two", "three"), script)
    bot.run()
    repo.commit({BACKLOG: backlog({"id": "two", "title": "Add two()", "body": "It is 22."})})
    bot.run()
    assert "22" in repo.git("show", "autodev/two:two.py")
    assert "removed from" in bot.status("three")["reason"]
    assert bot.status("three")["status"] == "cancelled"


def statuses(bot):
    return {name: run["code"] or run["status"] for name, run in bot.runs().items()}


def test_a_slip_in_the_backlog_holds_runs_and_they_go_on(local):
    repo, bot = local(asking("a", "b"))
    bot.run()
    bot("decide", "a", "approve")
    sound, (a, b) = repo.read(BACKLOG), json.loads(repo.read(BACKLOG))
    for slip in (None, "", "[]", sound[:-5], backlog(a | {"status": "blocked"}, b | {"status": "blokked"})):
        repo.commit({BACKLOG: slip})
        bot.run()
        assert statuses(bot) == {"a": "held", "b": "held"}, slip
        assert BACKLOG in bot.status("a")["reason"]

    repo.commit({BACKLOG: sound})
    assert bot.run().code == 0
    assert statuses(bot) == {"a": "done", "b": "waiting"}


@pytest.mark.parametrize("state", ["kept", "lost"])
def test_a_reused_id_is_a_problem_and_is_not_marked_done(local, state):
    repo, bot = local(project({"id": 1, "title": "Add two()"}), answers(implement=[adds("two")]))
    bot.run()
    bot("decide", "1", "approve")
    bot.run()
    if state == "lost":
        shutil.rmtree(repo.path / ".git/autodev")
    replaced = backlog({"id": 1, "title": "Add three()"}, {"id": 2, "title": "Add four()", "needs": [1]})
    repo.commit({BACKLOG: replaced})
    for _ in range(2):
        said = bot.run()
        assert said.code == 1
        assert 'The id "1" was used before' in said
        assert "Add two()" in said
    assert repo.read(BACKLOG) == replaced
    assert "2" not in bot.runs()

    repo.commit({BACKLOG: backlog({"id": 1, "title": "Add  two()"})})  # as after a revert of the bot's record
    assert bot.run().code == 0
    assert json.loads(repo.read(BACKLOG))[0]["status"] == "done"


def test_a_need_is_done_first_and_a_follow_up_joins_the_seed_pool(local):
    first = {"id": "two", "title": "Add two()", "addToSeedPool": True}
    repo, bot = local(project({"id": "three", "title": "Add three()", "needs": ["two"]}, first, max_open_prs=1))
    bot.answers = answers("two", "three")
    bot.run()
    assert list(bot.runs()) == ["two"]
    bot("decide", "two", "approve")
    bot.run()
    assert list(bot.runs()) == ["two", "three"]
    assert [(seed["id"], seed["status"]) for seed in json.loads(repo.read(SEEDS))] == [("two-follow-up", "ready")]


def test_a_low_risk_seed_goes_on_by_itself_and_both_files_record_it(local):
    repo, bot = local(project() | {SEEDS: json.dumps([SEED])}, mining(proposes()))
    bot.run()
    assert bot.status("numbers")["node"] == "pr_review"
    assert json.loads(repo.read(SEEDS))[0]["status"] == "claimed"

    bot("decide", "numbers", "approve")
    bot.run()
    (entry,) = json.loads(repo.read(BACKLOG))
    assert (entry["title"], entry["source"], entry["status"]) == ("Add two()", "mined", "done")
    assert json.loads(repo.read(SEEDS))[0]["status"] == "done"


@pytest.mark.real
def test_the_systems_signals_outrank_the_risk_agent_and_a_rejection_is_always_asked_again(hosted):
    script = mining(proposes("Add a table", "migrations/0002.sql"), proposes())
    github, runner = hosted(project() | {SEEDS: json.dumps([SEED])}, script)
    runner.settle()
    (first,) = github.pulls()
    assert "migrations" in first.body
    (page,) = github.files(first).keys() - github.files().keys()
    assert page.endswith(".md")

    github.request_changes(first, "No schema changes.")
    runner.settle()
    (second,) = github.pulls("open")
    assert first.state == "closed"
    assert not first.merged
    assert "Add two()" in second.body

    github.merge(second)  # merging a question by hand is an approval
    runner.tick()
    assert runner.laptop.status("numbers")["node"] == "record"


def test_user_work_goes_before_mining_and_an_empty_pool_is_not_mined_unasked(local):
    _, bot = local(project("two", max_open_prs=1) | {SEEDS: json.dumps([SEED | {"status": "done"}])}, answers("two"))
    bot.run()
    bot("cancel", "two")
    bot.run()
    assert list(bot.runs()) == ["two"]


def test_mining_with_no_seeds_never_proposes_again_what_was_rejected(local):
    with ModelServer() as model:
        model.script(*(finish(**proposes(title)) for title in ("Add a", "add A!", "Add b")), role="analyst")
        model.script(finish(outcome="high"), role="risk")
        _, bot = local(project(mine_without_seeds=True, lanes={"default": model.lane()}))
        bot.run()
        bot("cancel", "mined-1")
        bot.run()
        assert "was rejected before" in model.asked("analyst")[-1].last
    assert bot.results("mined-2", "analyst")[0].output["title"] == "Add b"


def test_a_seed_is_not_claimed_in_its_file_before_its_run_is_safe(hosted):
    github, runner = hosted(project() | {SEEDS: json.dumps([SEED])})
    saved = []
    github.before("git push refs/heads/main", lambda _: saved.extend(github.files("autodev-state")))
    runner.tick()
    assert "live/state/runs/numbers/events.jsonl" in saved
