"""A run that was cancelled by mistake goes on with its work."""

import json

import pytest

from tests.rigs.sample import BACKLOG, SEEDS, adds, answers, backlog, project
from tests.stories.test_backlog_changes import SEED, mining, proposes
from tests.stories.test_github_commands import asking


def status_in(text):
    return [entry.get("status") for entry in json.loads(text)]


def test_resume_takes_up_a_cancelled_run_with_its_unpublished_files(local):
    script = answers("two", review=[{"status": "failed"}, {"outcome": "pass"}])
    repo, bot = local(project("two"), script)
    bot.run()
    bot("cancel", "two")
    assert status_in(repo.read(BACKLOG)) == ["cancelled"]
    repo.git("gc", "--quiet", "--prune=now")

    assert bot.resume("two").code == 0
    assert status_in(repo.read(BACKLOG)) == ["queued"]
    bot("cancel", "two")
    repo.git("branch", "-D", "autodev/two")
    repo.commit({BACKLOG: backlog("two")})
    assert "resume that run" in bot.run(), "only a person's word takes back a person's cancel"

    bot.resume("two")
    bot("decide", "two", "approve")
    assert bot.run().code == 0
    assert "return 2" in repo.read("two.py")
    assert status_in(repo.read(BACKLOG)) == ["done"]
    assert len(bot.results("two", "implement")) == 1


def test_a_question_is_asked_again_when_its_entry_comes_back(local):
    repo, bot = local(asking("a", "b"))
    bot.run()
    both = repo.read(BACKLOG)
    repo.commit({BACKLOG: backlog(json.loads(both)[1])})
    bot.run()
    assert "Put its entry back" in bot.resume("a")

    repo.commit({BACKLOG: both})
    bot.run()
    bot("decide", "a", "approve")
    bot.run()
    assert bot.status("a")["status"] == "done"


@pytest.mark.real
def test_an_approved_pull_request_is_reopened_and_merged_when_its_entry_comes_back(hosted):
    github, runner = hosted(project("two"), answers("two"))
    runner.settle()
    (pull,) = github.pulls()
    github.approve(pull)
    github.commit({BACKLOG: backlog({"title": "Something else", "status": "draft"})})
    runner.settle()
    assert pull.state == "closed"

    github.commit({BACKLOG: backlog("two")})
    runner.settle()
    assert github.pulls() == [pull]
    assert pull.merged


@pytest.mark.real
def test_an_issue_that_lost_its_label_is_resumed_and_waits_for_the_label(hosted):
    github, runner = hosted(project(), answers(implement=[adds("two")]))
    issue = github.open_issue("Add two()", labels=["autodev"])
    runner.settle()
    (pull,) = github.pulls()
    github.unlabel(issue, "autodev")
    runner.settle()
    assert "/autodev resume" in runner.said(pull)[0]

    assert "Resumed" in runner.command(pull, "/autodev resume")
    assert pull.state == "open"
    assert "lacks the label" in runner.said(pull)[0]
    github.label(issue, "autodev")
    github.approve(pull)
    runner.settle()
    assert pull.merged
    assert len(runner.laptop.runs()) == 1


@pytest.mark.real
def test_a_mined_run_is_reopened_in_both_files(local):
    repo, bot = local(project() | {SEEDS: json.dumps([SEED])}, mining(proposes()))
    bot.run()
    bot("cancel", "numbers")
    assert status_in(repo.read(SEEDS)) == ["rejected"]
    assert bot.resume("numbers").code == 0
    assert status_in(repo.read(SEEDS)) == ["claimed"]
    bot("decide", "numbers", "approve")
    assert bot.run().code == 0
    assert status_in(repo.read(BACKLOG)) == status_in(repo.read(SEEDS)) == ["done"]


@pytest.mark.real
def test_a_resume_outlasts_a_backlog_file_that_is_gone_for_a_while(hosted):
    github, runner = hosted(project() | {SEEDS: json.dumps([SEED])}, mining(proposes()))
    runner.settle()
    (pull,) = github.pulls()
    runner.command(pull, "/autodev cancel")
    cancelled = github.read(BACKLOG)
    github.before("git push refs/heads/main", lambda _: github.commit({BACKLOG: None}))
    runner.command(pull, "/autodev resume")
    runner.settle()

    github.commit({BACKLOG: cancelled})
    runner.settle()
    assert pull.state == "open"
    assert status_in(github.read(BACKLOG)) == ["queued"]
