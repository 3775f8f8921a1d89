"""Leases, parcels and what a tick costs."""

import pytest

from tests.rigs.sample import TEST, adds, answers, project
from tests.rigs.web import web
from tests.stories.test_github_commands import asking


@pytest.mark.real
def test_a_slow_run_delays_no_other_runs_pull_request_or_merge(hosted):
    github, runner = hosted(project("two", "three"), answers("two", "three"))
    runner.tick()
    slow, quick = runner.queued()
    slow.status = "in_progress"
    runner.work(quick)
    (pull,) = github.pulls()
    github.approve(pull)
    runner.tick()
    assert pull.merged
    assert runner.laptop.status(slow.inputs["run"])["status"] == "running"


def test_a_dead_jobs_lease_is_reclaimed_and_three_block_the_run(hosted):
    github, runner = hosted(project("two"), answers("two"))
    for _ in range(3):
        runner.tick()
        (job,) = runner.queued()
        github.finish_run(job, "failure")
    runner.tick()
    assert (runner.laptop.status("two")["code"], runner.queued()) == ("dead_leases", [])
    assert "`/autodev resume two`" in runner.dashboard().body


@pytest.mark.real
def test_a_parcel_that_comes_after_its_lease_was_reclaimed_is_refused(hosted):
    github, runner = hosted(project("two"), answers("two"))
    runner.tick()
    (late,) = runner.queued()
    runner.work(late, then_tick=False)
    (parcel,), late.artifacts, late.status = late.artifacts, [], "in_progress"
    runner.wait(6 * 3600)
    runner.tick()
    late.artifacts.append(parcel)
    runner.tick("--after", late.inputs["nonce"])
    assert github.pulls() == []
    assert [event["dead"] for event in runner.laptop.events("two", "released")] == [True]


def test_a_requirement_takes_three_jobs_to_its_pull_request_and_few_requests_to_its_merge(hosted):
    github, runner = hosted(project("two"), answers("two"))
    runner.settle()
    (pull,) = github.pulls()
    assert len(runner.summaries) == 3
    assert "```mermaid" in runner.summaries[-1].read_text()

    github.approve(pull)
    runner.settle()
    assert pull.merged
    assert len(github.api_requests()) <= 30
    assert sum(len(data) for path, data in github.files("autodev-state").items() if "two" in path) <= 50_000


def test_an_issue_takes_few_requests_from_its_label_to_its_merge(hosted):
    github, runner = hosted(project(), answers(implement=[adds("two")]))
    runner.tick()  # a repository's first tick makes the dashboard
    github.log.clear()
    issue = github.open_issue("Add two()", "Please.", labels=["autodev"])
    runner.settle()
    (pull,) = github.pulls()
    github.approve(pull)
    runner.settle()
    assert pull.merged
    assert issue.state == "closed"
    assert len(github.api_requests()) <= 30


@pytest.mark.real
def test_an_idle_tick_with_fifty_open_pull_requests_asks_little_and_writes_nothing(hosted):
    github, runner = hosted(asking(*(f"r{number}" for number in range(50)), max_open_prs=50))
    runner.tick()
    assert len(github.pulls("open")) == 50
    github.log.clear()
    runner.wait(3 * 3600)
    assert runner.tick().code == 0
    assert len(github.api_requests()) <= 3
    assert (github.writes(), runner.queued()) == ([], [])


def test_the_cap_on_open_pull_requests_holds_the_queue_in_its_order(hosted):
    entries = [{"id": "last", "title": "Last", "priority": 9}, {"id": "first", "title": "First", "priority": 1}]
    entries += [
        {"id": "needy", "title": "Needy", "priority": 0, "needs": ["last"]},
        {"id": "next", "title": "Next", "priority": 2},
    ]
    _, runner = hosted(project(*entries, max_open_prs=2))
    runner.tick()
    assert sorted(job.inputs["run"] for job in runner.queued()) == ["first", "next"]
    assert all(words in runner.dashboard().body for words in ("max_open_prs", "`last`", "after `last`"))


@pytest.mark.real
def test_after_the_state_branch_is_deleted_a_pull_request_is_adopted_and_a_merge_is_remembered(hosted):
    github, runner = hosted(project("two", "three"), answers("two", "three"))
    runner.settle()
    merged, waiting = github.pulls()
    github.protect()  # so that the backlog file does not say that it is done
    github.approve(merged)
    runner.settle()
    github.delete_branch("autodev-state")
    runner.settle()
    assert [pull for pull in github.pulls() if "+" not in pull.branch] == [merged, waiting]

    github.approve(waiting)
    runner.settle()
    assert waiting.merged
    assert len(github.issues()) == 1


@pytest.mark.real
def test_the_base_is_not_tested_again_after_the_same_code_was_proved_and_merged(hosted):
    with web() as counter:
        report = f"urlopen('{counter.url}/' + '+'.join(sorted(glob('t[wh]*.py') + glob('test_t*.py'))))"
        test = f'python -c "from glob import glob; from urllib.request import urlopen; {report}"; {TEST}'
        config = {"test": test, "services": {"counter": counter.server_port}, "max_open_prs": 1}
        github, runner = hosted(project("two", "three", **config), answers("two", "three"))
        runner.settle()
        github.approve(github.pulls()[0])
        counter.asked.clear()
        runner.settle()
    trees = [path for _, path, *_ in counter.asked]
    assert "/test_three.py+test_two.py+three.py+two.py" in trees
    assert "/test_two.py+two.py" not in trees
    assert "2 passing tests still passed." in github.pulls("open")[0].body
