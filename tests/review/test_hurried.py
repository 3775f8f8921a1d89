"""What a hurried maintainer does, and what a flaky GitHub does meanwhile."""

import pytest

from tests.rigs.sample import BACKLOG, adds, backlog

pytestmark = pytest.mark.real


def test_a_suggestion_with_no_other_word_and_an_emptied_description(scene, told):
    github, pull = scene.github, scene.pull()
    github.edit_issue(pull, body="", by="maintainer")
    (remark,) = github.request_changes(pull, "", inline=[("two.py", 2, "```suggestion\r\n    return 22\r\n```")]).inline
    github.fail("replies", 502, after=True)
    scene.then(adds("two", 22))
    scene.settle()
    scene.tick()
    assert "```suggestion\n    return 22\n```" in told()["said"]
    assert len(github.thread(pull, remark)) == 1
    assert "### Proof" in pull.body


def test_answers_under_a_maintainers_own_token_start_no_further_answers(scene):
    github, pull = scene.github, scene.pull()
    scene.runner.token, scene.answers["answer"] = github.mint("colleague"), [{"summary": "Why not? It is even."}]
    (first,) = github.review(pull, inline=[("two.py", 2, "Hm.")]).inline
    github.reply(pull, first, "/autodev ask why 2")
    scene.settle()
    scene.settle()
    assert len(github.thread(pull, first)) == 2
    (started,) = scene.runner.laptop.events(f"ask-{github.thread(pull, first)[0].id}", "started")
    assert started["input"]["request"]["earlier_comments"][0]["text"] == "Hm."


def test_a_question_on_any_issue_is_answered(scene):
    issue = scene.github.open_issue("Odd", "It is slow.")
    scene.answers["answer"] = [{"summary": "It sleeps."}]
    scene.github.comment(issue, "/autodev ask What could cause this?")
    scene.settle()
    assert "It sleeps." in scene.runner.said(issue, "answer")[0]
    assert scene.github.branches() == ["autodev-state", "autodev/two", "main"]


def test_a_comment_reaches_a_rework_that_a_red_check_began_and_a_deleted_thread_stops_nothing(scene, told):
    github, pull = scene.github, scene.pull()
    review = github.review(pull, "Please return 22.", inline=[("two.py", 1, "Nit.")])
    github.report_status(pull, "other/ci", "failure")
    scene.then(adds("two", 22))
    scene.tick()
    review.inline.clear()
    scene.settle()
    assert "Please return 22." in told()["said"]
    assert scene.status()["status"] == "waiting"


def test_a_backlog_entry_gets_the_issue_that_it_names(scene):
    issue = scene.github.open_issue("Numbers", "They are all 22.")
    scene.github.commit({BACKLOG: backlog("two", {"id": "three", "title": f"Do as agreed in #{issue.number}"})})
    scene.tick()
    before = len(scene.github.requests("Topic"))
    scene.tick()
    assert "They are all 22." in str(scene.runner.laptop.events("three"))
    assert len(scene.github.requests("Topic")) == before == 1


def test_a_pull_request_that_changes_a_protected_file_and_a_test_is_fixed_twice(scene):
    github = scene.github
    files = adds("one", 11)["files"] | {"CODEOWNERS": "* @maintainer\n"}
    pull = github.open_pull("One is eleven", files)
    (remark,) = github.review(pull, inline=[("one.py", 1, "Add a docstring.")]).inline
    declares = [{"kind": "changed-test", "test": "test_one", "reason": "The pull request makes it 11."}]
    for text in ("Eleven.", "Still eleven."):
        output = {"declares": declares, "replies": [{"point": 1, "text": "Done."}]}
        code = f'def one():\n    """{text}"""\n    return 11\n'
        scene.answers["implement"] = [{"summary": "Documented.", "files": {"one.py": code}, "output": output}]
        github.comment(pull, "/autodev fix Add a docstring")
        scene.settle()
        assert github.read("one.py", pull) == code
    assert len(github.thread(pull, remark)) == 1


def test_a_fix_that_the_token_may_not_push_stops_at_once_and_says_why(scene):
    files = adds("three", 3, returns=4)["files"] | {".github/workflows/ci.yml": "on: push\n"}
    pull, scene.answers["implement"] = scene.github.open_pull("Add three", files), [adds("three", 3)]
    scene.github.comment(pull, "/autodev fix")
    scene.settle()
    assert "Workflows permission" in scene.runner.said(pull)[0]
    assert len(scene.results("verify", f"fix-{pull.number}")) == 1


def test_a_fix_that_finds_nothing_to_do_does_not_claim_one(scene):
    pull = scene.github.open_pull("Add three", adds("three", 3)["files"])
    head, scene.answers["implement"] = pull.head, [{"summary": "It is right as it is."}]
    scene.github.comment(pull, "/autodev fix")
    scene.settle()
    assert pull.head == head
    assert "**Nothing was changed.**" in scene.github.comments(pull)[-1].body


def test_retargeting_to_a_branch_at_the_same_commit_asks_again(scene):
    github, pull = scene.github, scene.pull()
    github.world.git.set_ref("refs/heads/develop", github.tip())
    github.approve(pull)
    github.retarget(pull, "develop")
    scene.settle()
    assert not pull.merged
    assert "needs a maintainer's review" in scene.says()
