"""`/autodev fix`: a proved commit on a person's own pull request."""

import pytest

from tests.rigs.bot import Bot
from tests.rigs.repo import Repo
from tests.rigs.sample import adds, answers, project
from tests.rigs.snapshots import assert_snapshot, without_proof

pytestmark = pytest.mark.real

WRONG = adds("three", 3, returns=4)["files"]
MENDED = adds("three", 3) | {"summary": "`three()` returned 4.", "output": {"replies": [{"point": 1, "text": "Done."}]}}


def test_a_persons_pull_request_gets_one_proved_commit_and_is_left_to_them(scene):
    github, scene.answers["implement"] = scene.github, [MENDED]
    pull = github.open_pull("Add three", WRONG, body="My words.")
    theirs = pull.head
    github.report_check(pull, "build", "failure", log="AssertionError: 4 != 3")
    (remark,) = github.review(pull, inline=[("three.py", 2, "This is off by one.")]).inline
    github.comment(pull, "/autodev fix Make the build pass", by="colleague")
    github.approve(pull)
    scene.settle()

    (problem,) = scene.runner.laptop.events(f"fix-{pull.number}", "started")[0]["input"]["problems"]
    assert "4 != 3" in problem
    assert github.history(pull)[0].parents == (theirs,)
    assert "return 3" in github.read("three.py", pull)
    assert (pull.state, pull.title, pull.body) == ("open", "Add three", "My words.")
    said = {f"comment {n}": without_proof(each.body) for n, each in enumerate(github.comments(pull)[1:], 1)}
    assert_snapshot("story_fix", said | {"thread": github.thread(pull, remark)[0].body})


def test_a_conflict_is_resolved_by_a_merge_and_a_push_meanwhile_is_kept(scene):
    github = scene.github
    pull = github.open_pull("Add three", adds("three", 3)["files"] | {"one.py": "def one():\n    return 0 + 1\n"})
    base = github.commit({"one.py": "def one():\n    return 1 * 1\n"})
    scene.answers["implement"] = [{"summary": "Resolved.", "files": {"one.py": "def one():\n    return 0 + 1 * 1\n"}}]
    github.comment(pull, "/autodev fix")
    scene.tick()
    late = github.push(pull, {"NOTES.md": "Mine"}, by="colleague")
    scene.settle()
    assert github.history(pull)[0].parents == (late, base)
    assert github.read("NOTES.md", pull) == "Mine"
    assert github.read("one.py", pull) == "def one():\n    return 0 + 1 * 1\n"


def test_cancelling_or_refusing_a_fix_leaves_the_pull_request_alone(scene):
    github, runner = scene.github, scene.runner
    fork, own = github.open_pull("Mine", WRONG, by="stranger"), github.open_pull("Add three", WRONG)
    assert "comes from a fork" in runner.command(fork, "/autodev fix")
    assert "write access" in runner.command(own, "/autodev fix", by="stranger")
    assert "is for a pull request" in runner.command(runner.dashboard(), "/autodev fix")
    assert "Started" in runner.command(own, "/autodev fix")
    assert "Cancelled" in runner.command(own, "/autodev cancel")
    assert own.state == "open"
    assert github.tip(own.branch) == own.head


def test_on_the_bots_own_pull_request_it_starts_a_rework(scene, told):
    scene.runner.command(scene.pull(), "/autodev fix Return 22.")
    assert told()["said"] == "From maintainer:\nReturn 22."
    assert len(scene.runner.queued()) == 1


def test_a_local_branch_is_fixed_from_the_terminal(tmp_path):
    repo = Repo.create(tmp_path / "repo", project())
    main = repo.head()
    repo.git("switch", "-qc", "mine")
    theirs = repo.commit(WRONG)
    bot = Bot(repo.path, answers(implement=[MENDED]))
    assert bot.scripted("fix", "mine", "Make the test pass").code == 0
    assert repo.git("rev-parse", "HEAD^", "main").split() == [theirs, main]
    assert "return 3" in repo.read("three.py")
    assert "adds no commits to main" in bot.scripted("fix", "main")
