"""GitHub refuses one run's commit. The state is still saved, and the other runs go on."""

import pytest

from tests.rigs.sample import adds, answers, project

CI = ".github/workflows/ci.yml"


def test_a_workflow_changes_during_a_work_job_and_the_run_still_reaches_its_pull_request(hosted):
    github, runner = hosted(project("two") | {CI: "on: push\n"}, answers("two"))
    runner.tick()
    runner.work(*runner.queued(), then_tick=False)
    runner.laptop("pause", "two")  # so that the outdated commit itself has to be stored, and fetched by a later job
    github.commit({CI: "on: pull_request\n"})
    assert runner.tick().code == 0
    assert list(github.files(github.refs()["refs/autodev/two"])) == ["change.bundle"]

    runner.command(runner.dashboard(), "/autodev resume two")
    assert runner.settle().code == 0
    (pull,) = github.pulls()
    assert github.read(CI, pull) == "on: pull_request\n"
    assert "return 2" in github.read("two.py", pull)
    assert len(runner.laptop.results("two", "implement")) == 1


@pytest.mark.real
def test_an_outdated_commit_is_stored_in_place_of_an_earlier_one(hosted):
    script = answers(**{"two/implement": [adds("two"), adds("two", 22)]})
    github, runner = hosted(project("two") | {CI: "on: push\n"}, script)
    runner.settle()
    github.request_changes(*github.pulls())
    runner.tick()
    runner.work(*runner.queued(), then_tick=False)
    runner.laptop("pause", "two")
    github.commit({CI: "on: pull_request\n"})
    runner.tick()
    assert runner.laptop.status("two")["status"] != "blocked"
    assert list(github.files(github.refs()["refs/autodev/two"])) == ["change.bundle"]


@pytest.mark.real
def test_a_workflow_changes_before_rework_and_the_pull_request_is_still_updated_and_merged(hosted):
    script = answers(**{"two/implement": [adds("two"), adds("two", 22)]})
    github, runner = hosted(project("two") | {CI: "on: push\n"}, script)
    runner.settle()
    (pull,) = github.pulls()
    github.commit({CI: "on: pull_request\n"})
    github.request_changes(pull)
    runner.settle()
    github.approve(pull)
    runner.settle()
    assert "return 22" in github.read("two.py")
    assert github.read(CI) == "on: pull_request\n"


@pytest.mark.real
def test_a_change_that_push_protection_refuses_blocks_its_run_alone_and_is_not_stored(hosted):
    script = answers("three", **{"two/implement": [adds("two", **{"key.pem": "A key.\n"})]})
    github, runner = hosted(project("two", "three"), script)
    github.world.git.refused_files = ("key.pem",)
    runner.tick()
    for job in runner.queued():
        runner.work(job, then_tick=False)
    assert runner.tick().code == 0
    assert [pull.branch for pull in github.pulls()] == ["autodev/three"]
    assert "GitHub would not store the change" in runner.laptop.status("two")["reason"]
    assert "refs/autodev/two" not in github.refs()
