"""Whose approval counts, and of what."""

import pytest

from tests.rigs.sample import CONFIG, adds, check, settings

MERGE = "PUT .*/merge"


def test_only_a_person_with_write_access_can_approve(scene):
    github, pull = scene.github, scene.pull()
    github.approve(pull, by="colleague")
    github.delete_account("colleague")
    for login in ("triager", "helpful[bot]", "outsider"):
        github.approve(pull, by=login)
        github.review(pull, "/autodev decide approve", by=login)
    github.comment(pull, "/autodev decide approve")
    assert scene.tick().code == 0
    assert not github.requests(MERGE)
    assert "only from a person with write access" in scene.says()

    github.review(pull, "/autodev decide approve\nFine by me.")
    scene.tick()
    (request,) = github.requests(MERGE)
    assert pull.merged
    assert request.json["sha"] == pull.head
    assert not github.writes("/reviews")


def test_an_account_in_reviewers_may_approve(scene):
    scene.configure(reviewers=["Outsider"])
    scene.github.approve(scene.pull(), by="outsider")
    scene.settle()
    assert scene.pull().merged


def test_a_push_after_the_approval_is_proved_and_needs_a_new_one(scene):
    github, pull = scene.github, scene.pull()
    github.approve(pull)
    theirs = github.push(pull, {"notes.md": "Mine.\n"}, by="colleague")
    scene.settle()
    assert not pull.merged
    assert pull.head == theirs
    assert github.statuses(pull)["autodev/proof"].state == "success"
    assert "maintainer reviewed another commit" in scene.says()
    assert "Has commits by colleague" in pull.body

    github.approve(pull)
    scene.tick()
    assert github.read("notes.md") == "Mine.\n"
    assert any("\nCo-authored-by: colleague <" in commit.message for commit in github.history())


def test_a_push_between_the_last_look_and_the_merge_is_not_merged(scene):
    github, pull = scene.github, scene.pull()
    github.approve(pull)
    github.before(MERGE, lambda _: github.push(pull, {"late.py": "import os\n"}))
    scene.tick()
    assert [request.status for request in github.requests(MERGE)] == [409]
    assert not pull.merged
    assert scene.status()["node"] == "verify"


@pytest.mark.parametrize("act", ["dismiss", "object", "close"])
def test_the_forge_is_read_again_just_before_the_merge(scene, act):
    github, pull = scene.github, scene.pull()
    approval = github.approve(pull)
    acts = {
        "dismiss": lambda: github.dismiss(approval),
        "object": lambda: github.request_changes(pull, by="colleague"),
        "close": lambda: github.close(pull),
    }
    github.after("graphql Look", lambda _: acts[act]())
    assert scene.tick().code == 0
    assert not github.requests(MERGE)
    assert {"dismiss": "was dismissed", "object": "Working", "close": "maintainer closed"}[act] in scene.says()


def test_an_approval_outlives_a_clean_merge_of_the_base_which_is_proved_again(scene):
    github, pull = scene.github, scene.pull()
    github.protect(checks=("autodev/proof",))  # nobody but the bot can put this on the new head
    github.approve(pull)
    github.commit({"other.py": "OTHER = 1\n"})
    github.update_branch(pull)
    scene.tick()
    assert not pull.merged
    scene.settle()
    assert pull.merged
    assert len(scene.results("reprove")) == 1


@pytest.mark.parametrize(
    ("moves", "why"), [(False, "more than a clean merge"), (True, "before this commit was proved")]
)
def test_a_merge_made_by_hand_needs_a_new_approval_even_if_github_moves_the_old_one(scene, moves, why):
    github, pull = scene.github, scene.pull()
    github.settings.approvals_move = moves
    github.approve(pull)
    github.commit({"other.py": "OTHER = 1\n"})
    github.update_branch(pull, resolution={"other.py": "OTHER = 'slipped in'\n"})
    scene.settle()
    assert not github.requests(MERGE)
    assert why in scene.says()


def test_review_101_asks_for_changes_and_one_rework_hears_everybody(scene):
    github, pull = scene.github, scene.pull()
    for _ in range(99):
        github.review(pull, "Nice.", by="outsider")
    github.approve(pull, by="triager")
    github.review(pull, inline=[("two.py", 2, "Why two?")])
    github.request_changes(pull, "Make it 22.")
    github.request_changes(pull, "And document it.", by="colleague")
    scene.then(adds("two", 22))
    scene.settle()
    (decided,) = scene.runner.laptop.events("two", "decided")
    assert all(words in decided["note"] for words in ("Make it 22.", "Why two?", "And document it."))
    assert "Nice." not in decided["note"]
    assert "22" in github.read("two.py", pull)

    github.approve(pull)
    scene.tick()
    assert "colleague asked for changes" in scene.says()
    github.approve(pull, by="colleague")
    scene.tick()
    assert pull.merged


def test_changes_requested_after_the_approval_go_to_the_implementer_once(scene):
    github, pull = scene.github, scene.pull()
    github.report_check(pull, "build", None)
    github.approve(pull)
    scene.tick()
    github.request_changes(pull, "Wait, make it 22.", by="colleague")
    scene.then(adds("two", 22))
    scene.settle()
    assert [result.output for result in scene.results("merge")] == [{"note": "Wait, make it 22.", "by": "colleague"}]
    assert "22" in github.read("two.py", pull)
    assert (scene.status()["node"], len(scene.results("implement"))) == ("pr_review", 2)


def test_a_pull_request_cannot_change_the_test_command_that_proves_it(scene):
    github, pull = scene.github, scene.pull()
    theirs = github.push(pull, {CONFIG: settings(test="true"), "test_two.py": check("two", 3)})
    github.approve(pull)
    scene.then({"summary": "Left it."})
    scene.settle()
    assert scene.status()["status"] == "blocked"
    assert "test_two" in scene.says()
    assert not pull.merged
    assert "autodev/proof" not in github.statuses(theirs)


@pytest.mark.parametrize(("act", "status"), [("close", "Cancelled"), ("merge", "Done")])
def test_a_pull_request_that_a_person_closes_or_merges_ends_its_run(scene, act, status):
    github, pull = scene.github, scene.pull()
    github.report_check(pull, "build", None)
    github.approve(pull)
    scene.tick()
    github.commit({"other.py": "OTHER = 1\n"})
    getattr(github, act)(pull)
    scene.tick()
    assert f"**{status}.** maintainer {act}d the pull request" in scene.says()

    if act == "close":
        github.reopen(pull)
        github.report_check(pull, "build")
    scene.tick()
    assert (github.pulls(), scene.runner.queued(), github.requests(MERGE)) == ([pull], [], [])
