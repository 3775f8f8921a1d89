"""Commits that are removed from the target after a run began on them."""

import pytest

from tests.rigs.bot import Bot
from tests.rigs.repo import Repo
from tests.rigs.sample import adds, answers, check, project


def begin(fresh, files=None):
    """A repository whose last commit adds `.env` by mistake, and a function that removes that commit."""
    scene = fresh(project("two"), answers("two"))
    clean = scene.runner.github.tip()
    scene.github.commit({".env": "KEY=1\n"} | (files or {}), message="A mistake")
    return scene, lambda: scene.github.force_push(clean)


def messages(github, pull):
    return [commit.message.strip() for commit in github.history(pull)]


def test_an_approved_change_is_moved_to_the_new_base_and_asked_about_again(fresh):
    scene, remove = begin(fresh)
    scene.settle()
    github, pull = scene.github, scene.pull()
    remove()
    github.approve(pull)
    scene.settle()
    assert not pull.merged
    assert "A mistake" not in messages(github, pull)

    github.approve(pull)
    scene.settle()
    assert pull.merged
    assert github.read(".env") is None
    assert github.read("two.py")


def test_a_commit_that_is_removed_while_the_agent_works_is_never_pushed_again(fresh):
    scene, remove = begin(fresh)
    scene.tick()
    scene.runner.work(*scene.runner.queued(), then_tick=False)
    remove()
    scene.settle()
    assert "A mistake" not in messages(scene.github, scene.pull())
    assert scene.github.read(".env", scene.pull()) is None


@pytest.mark.real
def test_a_removed_commit_that_came_in_by_update_branch_is_left_out_too(fresh):
    scene = fresh(project("two"), answers("two"))
    scene.settle()
    github, pull = scene.github, scene.pull()
    clean = github.tip()
    github.commit({".env": "KEY=1\n"}, message="A mistake")
    github.update_branch(pull)
    github.force_push(clean)
    scene.settle()
    assert "A mistake" not in messages(github, pull)
    assert github.read(".env", pull) is None
    assert github.read("two.py", pull)


@pytest.mark.real
def test_a_persons_commit_moves_along_under_their_name(fresh):
    scene, remove = begin(fresh)
    scene.settle()
    github, pull = scene.github, scene.pull()
    remove()
    github.push(pull, {"four.py": "def four():\n    return 4\n", "test_four.py": check("four", 4)}, message="Add four")
    scene.settle()
    assert "A mistake" not in messages(github, pull)
    assert github.read(".env", pull) is None
    (theirs,) = [commit for commit in github.history(pull) if commit.message.strip() == "Add four"]
    assert "maintainer" in theirs.author


@pytest.mark.real
def test_what_conflicts_with_the_removal_goes_to_the_implementer(fresh):
    scene, remove = begin(fresh, {"two.py": "KEY = 1\n"})
    scene.answers["two/implement"][0]["files"]["two.py"] = "KEY = 1\ndef two():\n    return 2\n"
    scene.settle()
    github, pull = scene.github, scene.pull()
    remove()
    github.approve(pull)
    scene.then(adds("two"))
    scene.settle()
    assert not pull.merged
    assert "A mistake" not in messages(github, pull)
    assert github.read("two.py", pull) == adds("two")["files"]["two.py"]


@pytest.mark.real
def test_a_commit_that_came_in_with_update_branch_is_taken_out_too(scene):
    github, pull, clean = scene.github, scene.pull(), scene.github.tip()
    github.commit({".env": "KEY=1\n"})
    github.update_branch(pull)
    scene.tick()
    github.force_push(clean)
    github.approve(pull)
    scene.settle()
    assert not pull.merged
    assert github.read(".env", pull) is None


def test_on_one_machine_a_change_outlives_a_whole_new_history(tmp_path):
    repo = Repo.create(tmp_path, project("two") | {".env": "KEY=1\n"})
    bot = Bot(repo.path, answers("two"))
    bot.run()
    repo.git("checkout", "--orphan", "clean")
    repo.git("rm", "-f", ".env")
    repo.git("commit", "-m", "Start again")
    repo.git("branch", "-M", "main")
    bot.run()
    bot("decide", "two", "approve")
    bot.run()
    assert bot.status("two")["status"] == "done"
    assert repo.git("log", "main", "--", ".env") == ""


@pytest.mark.real
def test_a_persons_edit_that_conflicts_with_the_removal_stays_on_the_branch(fresh):
    scene, remove = begin(fresh)
    scene.settle()
    github, pull = scene.github, scene.pull()
    remove()
    theirs = github.push(pull, {".env": "KEY=2\n"})
    scene.settle()
    assert scene.status()["code"] == "needs_rebase"
    assert pull.head == theirs


def test_update_branch_after_the_force_push_hides_no_removed_commit(fresh):
    scene, remove = begin(fresh)
    scene.settle()
    github, pull = scene.github, scene.pull()
    remove()
    github.commit({"later.txt": "1\n"}, message="Later")
    github.update_branch(pull)
    for _ in range(2):
        github.approve(pull)
        scene.settle()
    assert pull.merged
    assert github.read(".env") is None
    assert github.read("two.py")
    assert "A mistake" not in messages(github, pull)
    assert messages(github, pull).count("Later") == 1
