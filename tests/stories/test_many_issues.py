"""A team labels its whole tracker at once."""

import pytest

from tests.rigs.sample import project


@pytest.mark.real
def test_three_hundred_labelled_issues_take_thirty_requests_and_then_three(hosted):
    github, runner = hosted(project())
    issues = [github.open_issue(f"Add f{number}()", by=f"user{number}") for number in range(300)]
    for issue in issues:
        github.label(issue, "autodev")
    runner.wait(0.1)
    assert runner.tick().code == 0
    assert len(github.api_requests()) <= 30
    assert [job.inputs["run"] for job in runner.queued()] == [f"issue-{issue.number}" for issue in issues[:4]]
    assert "Queue (295)" in runner.dashboard().body

    for job in runner.queued():
        runner.command(github.issue(int(job.inputs["run"][6:])), "/autodev pause")
        runner.work(job)
    runner.command(issues[4], "/autodev pause")
    runner.settle()
    github.log.clear()
    runner.tick()
    assert len(github.api_requests()) <= 3
    assert github.writes() == []

    late = github.open_issue("One more", labels=["autodev"])
    runner.tick()
    assert "Queued" in runner.said(late)[0]


def test_outsiders_who_label_their_own_issues_keep_no_maintainer_waiting(hosted):
    github, runner = hosted(project())
    wanted = github.open_issue("Add two()", labels=["autodev"])
    for number in range(40):
        github.open_issue("Please", by=f"user{number}", labels=["autodev"])
    runner.wait(0.1)
    runner.tick()
    assert [job.inputs["run"] for job in runner.queued()] == [f"issue-{wanted.number}"]
    assert len([each for each in github.api_requests() if each.line.endswith("/permission")]) <= 10
