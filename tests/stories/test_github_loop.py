"""From a committed requirement to a merge, over real HTTP and real git."""

import json

import pytest

from tests.rigs.sample import BACKLOG, adds, answers, project


def test_changes_are_requested_reworked_approved_and_merged_in_actions(hosted):
    github, runner = hosted(project("two"), answers(implement=[adds("two"), adds("two", 22)]))
    runner.settle()
    (pull,) = github.pulls()
    assert github.statuses(pull)["autodev/proof"].state == "success"

    github.request_changes(pull, "It should be 22.")
    runner.settle()
    assert "22" in github.read("two.py", pull)
    assert not pull.merged

    github.approve(pull)
    assert runner.settle().code == 0
    assert pull.merged
    assert "22" in github.read("two.py")
    assert json.loads(github.read(BACKLOG))[0]["status"] == "done"
    assert len(github.comments(pull)) == 2  # the status, and the reply to the review
    assert github.branches() == ["autodev-state", "main"]


@pytest.mark.real
def test_the_same_story_from_a_maintainers_own_machine(hosted):
    github, runner = hosted(project("two"), answers(implement=[adds("two"), adds("two", 22)]))
    bot = runner.laptop
    assert bot.run().code == 0
    (pull,) = github.pulls()
    assert f"/pull/{pull.number}" in bot("decide", "two", "approve")

    github.request_changes(pull, "It should be 22.")
    bot.run()
    github.approve(pull)
    assert bot.run().code == 0
    assert "22" in github.read("two.py")
    assert bot.status("two")["status"] == "done"
