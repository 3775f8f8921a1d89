"""A change can be meant for another branch than the default one, from the start or after a retargeting."""

import pytest

from bot.backlog.issue_form import target_in
from tests.rigs.sample import adds, answers, project
from tests.rigs.scene import Scene


def develop_from_before(github):
    """`develop` lacks main's latest commit, and has one of its own."""
    github.commit({"develop.txt": "d"}, branch="develop")
    github.commit({"only-on-main.txt": "m"})


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("Do it.\n\nTarget branch: `release/2.x`", "release/2.x"),
        ("### Target branch\n\ndevelop\n\n### More", "develop"),
        ("**Base branch:** v1.", "v1"),
        ("### Target branch\n\n_No response_", None),
        ("The target branch is wrong.", None),
    ],
)
def test_an_issue_names_its_target(text, target):
    assert target_in(text) == target


@pytest.mark.real
def test_the_requirement_or_else_the_config_names_the_target(tmp_path):
    entries = ["two", {"id": "three", "title": "Three", "target": "stable"}, {"id": "x", "title": "X", "target": "no"}]
    with Scene(tmp_path, project(*entries, target="develop"), answers("two")) as scene:
        github, runner = scene.github, scene.runner
        develop_from_before(github)
        github.commit({"stable.txt": "s"}, branch="stable")
        scene.tick()
        assert 'There is no branch "no"' in runner.dashboard().body
        assert "Target: stable" in runner.laptop("show", "three")

        runner.work(next(job for job in runner.queued() if job.inputs["run"] == "two"))
        github.approve(scene.pull())
        scene.tick()
        assert github.read("two.py", "develop")
        assert github.read("two.py") is None
        assert github.read("only-on-main.txt", "develop") is None


@pytest.mark.parametrize("when", ["after the approval", pytest.param("during a rework", marks=pytest.mark.real)])
def test_a_retargeted_pull_request_takes_only_its_change_along_and_asks_again(scene, when):
    github, pull = scene.github, scene.pull()
    develop_from_before(github)
    github.update_branch(pull)
    if when == "during a rework":
        scene.then(adds("two", 22))
        github.request_changes(pull)
        scene.tick()
    else:
        github.approve(pull)
    github.retarget(pull, "develop")
    scene.settle()
    assert not pull.merged
    assert "needs a maintainer's review" in scene.says()

    github.approve(pull)
    scene.settle()
    assert pull.merged
    assert ("22" in github.read("two.py", "develop")) == (when == "during a rework")
    assert github.read("only-on-main.txt", "develop") is None


def test_show_names_the_target(scene):
    assert "Target: main" in scene.runner.laptop("show", "two")
