"""What CI and the repository's rules say before a merge."""

import json

import pytest

from tests.rigs.sample import BACKLOG, adds, answers, project

MERGE = "PUT .*/merge"


def test_a_required_job_that_was_skipped_after_a_failure_is_no_pass(scene):
    github, pull = scene.github, scene.pull()
    scene.configure(checks={"ignore": ["build"]})
    github.protect(checks=("gate",))
    github.report_check(pull, "build", "failure")
    github.report_check(pull, "gate", "skipped")
    github.approve(pull)
    scene.tick()
    assert not github.requests(MERGE)
    assert "skipped after a failure: gate" in scene.says()


def test_an_optional_job_that_was_skipped_or_is_red_on_the_base_too_holds_nothing_up(scene):
    github, pull = scene.github, scene.pull()
    github.report_check(pull, "docs", "skipped")
    for target in ("main", pull):
        github.report_check(target, "nightly", "failure")
    github.approve(pull)
    scene.tick()
    assert pull.merged


def test_a_required_check_that_never_reported_is_waited_for_and_named_once(scene):
    github, pull = scene.github, scene.pull()
    github.protect(checks=("build",), bypass=("github-actions[bot]",))
    github.approve(pull)
    scene.tick()
    said = len(github.writes("/comments"))
    scene.tick()
    assert "waiting for checks: build" in scene.says()
    assert len(github.writes("/comments")) == said
    assert not pull.merged

    github.report_check(pull, "build")
    scene.tick()
    assert pull.merged


def test_with_the_default_token_the_comment_asks_for_the_click_that_starts_ci(proved):
    github = proved.github
    github.add_ci("build", result="success")
    proved.tick()
    pull = proved.pull()
    github.approve(pull)
    proved.tick()
    assert "Approve workflows to run" in proved.says()
    assert not pull.merged

    github.approve_runs(pull)
    proved.tick()
    assert pull.merged


def test_unknown_mergeability_is_neither_a_conflict_nor_consent(scene):
    github, pull = scene.github, scene.pull()
    github.approve(pull)
    pull.unknown_reads = 100
    scene.tick()
    assert (github.requests(MERGE), scene.runner.queued()) == ([], [])

    pull.unknown_reads = 2
    scene.tick()
    assert pull.merged


def test_a_check_that_is_red_twice_goes_back_with_its_log_and_needs_a_new_approval(scene):
    github, pull = scene.github, scene.pull()
    github.approve(pull)
    github.report_check(pull, "lint", "failure", log="two.py:1: unused import")
    scene.tick()
    assert (len(github.writes("rerun-failed-jobs")), scene.runner.queued()) == (1, [])

    github.report_check(pull, "lint", "failure", log="two.py:1: unused import")
    scene.then(adds("two", 22))
    scene.settle()
    assert "unused import" in scene.results("merge")[0].summary
    assert "22" in github.read("two.py", pull)
    assert scene.status()["node"] == "pr_review"
    assert not pull.merged


def test_a_flaky_check_is_run_again_and_costs_no_model_call(scene):
    github, pull = scene.github, scene.pull()
    github.approve(pull)
    github.report_check(pull, "build", "failure")
    scene.tick()
    github.report_check(pull, "build")
    scene.tick()
    assert pull.merged
    assert scene.runner.queued() == []


def test_a_wait_names_the_reviews_that_the_rules_need(scene):
    github, pull = scene.github, scene.pull()
    github.protect(reviews=2)
    github.approve(pull)
    scene.tick()
    assert "1 more approving review (2 in all)" in scene.says()

    github.approve(pull, by="colleague")
    scene.tick()
    assert pull.merged
    (records,) = github.pulls("open")  # the rules forbid a direct push too
    assert json.loads(github.read(BACKLOG, records))[0]["status"] == "done"
    assert scene.status()["status"] == "done"


def test_a_merge_queue_is_joined_and_its_checks_stand_in_for_a_proof_of_the_moved_base(scene):
    github, pull = scene.github, scene.pull()
    github.commit({"other.py": "OTHER = 1\n"})
    github.protect(queue=True, checks=("build",))
    github.report_check(pull, "build")
    scene.runner.token = github.app_token
    github.approve(pull)
    scene.tick()
    assert "in the merge queue" in scene.says()
    assert not pull.merged
    assert scene.runner.queued() == []

    github.run_queue()
    scene.tick()
    assert scene.status()["status"] == "done"


@pytest.mark.real
def test_a_merge_queue_with_no_required_check_stands_in_for_no_proof(scene):
    github, pull = scene.github, scene.pull()
    github.commit({"other.py": "OTHER = 1\n"})
    github.protect(queue=True)
    github.approve(pull)
    scene.tick()
    assert not pull.queued
    scene.settle()
    assert pull.queued

    github.commit({"other.py": "OTHER = 2\n"})
    github.run_queue()
    scene.settle()
    assert scene.status()["status"] == "done"
    assert "has been proved since" in scene.says()


def test_rules_that_demand_an_up_to_date_branch_get_one_and_the_approval_holds(scene):
    github, pull = scene.github, scene.pull()
    github.protect(checks=("autodev/proof",), up_to_date=True)
    moved = github.commit({"other.py": "OTHER = 1\n"})
    github.approve(pull)
    scene.settle()
    scene.tick()
    assert pull.merged
    assert moved in [commit.sha for commit in github.history(pull)]


def test_a_teams_templates_signatures_and_workflows_after_a_merge(fresh):
    wording = {"title": "feat: {title}", "commit": "feat({id}): {title}", "sign_off": True, "signed": True}
    scene = fresh(project("two", pull_requests=wording, after_merge=["deploy.yml"]), answers("two"))
    github = scene.github
    github.add_workflow("deploy.yml")
    github.protect(signatures=True, pull_request=False)
    scene.settle()
    pull = scene.pull()
    assert pull.title == "feat: Add two()"
    assert pull.head in github.world.signed

    github.approve(pull)
    scene.settle()
    landed = github.history(pull.merge_commit)[0].message
    assert landed.startswith("feat(two): Add two()")
    assert "Autodev-Requirement: two\nSigned-off-by: " in landed
    assert len(github.dispatches("deploy.yml")) == 1


@pytest.mark.parametrize("act", ["object", "dismiss", "pause", "take out"])
def test_a_queued_pull_request_does_not_land_after_a_person_says_no(scene, act):
    github, pull = scene.github, scene.pull()
    github.protect(queue=True)
    approval = github.approve(pull)
    scene.tick()
    assert pull.queued
    acts = {
        "object": lambda: github.request_changes(pull),
        "dismiss": lambda: github.dismiss(approval),
        "pause": lambda: github.comment(pull, "/autodev pause"),
        "take out": lambda: github.dequeue(pull),
    }
    acts[act]()
    assert scene.tick().code == 0
    github.run_queue()
    assert not pull.merged

    if act in ("pause", "take out"):
        scene.runner.command(pull, "/autodev resume")
        assert pull.queued


def test_a_workflow_that_is_only_named_like_ours_counts(scene):
    scene.github.report_check(scene.pull(), "build", None, workflow="autodev-ci.yml")
    scene.github.approve(scene.pull())
    scene.tick()
    assert "waiting for checks: build" in scene.says()


def test_an_updated_branch_waits_for_the_ci_that_its_last_head_had(scene):
    github, pull = scene.github, scene.pull()
    github.report_check(pull, "build", None)
    github.approve(pull)
    scene.tick()
    github.commit({"other.py": "OTHER = 1\n"})
    github.update_branch(pull)
    scene.settle()
    assert "yet to start" in scene.says()

    scene.runner.wait(3600)
    scene.settle()
    assert pull.merged
