"""What a pull request says, whom it asks, and what it keeps of a maintainer's edits."""

import pytest

from tests.rigs.sample import adds, answers, project
from tests.rigs.scene import Scene
from tests.rigs.snapshots import assert_snapshot, without_proof

pytestmark = pytest.mark.real

TEMPLATE = "## What does this do?\n<!-- Be brief -->\n\n## Checklist\n- [ ] I have read the guide\n"


def test_warnings_lead_markdown_renders_and_whoever_queued_it_is_asked(scene):
    pull = scene.pull()
    assert_snapshot("story_first_description", {pull.title: without_proof(pull.body), "status": scene.says()})
    assert list(pull.asked) == ["maintainer"]


def test_a_maintainers_edits_survive_a_rework_and_their_title_lands(scene):
    github, pull = scene.github, scene.pull()
    edited = pull.body.replace("Adds `two()`.", "Adds the number two.").replace("\n", "\r\n")
    github.edit_issue(pull, title="math: add two", body=f"Needed for 2.0.\r\n\r\n{edited}", by="maintainer")
    scene.then(adds("two", 22) | {"warnings": ["It is 22 now."]})
    github.request_changes(pull, "It should be 22.", by="colleague")
    scene.settle()
    assert_snapshot("story_edited_description", {pull.title: without_proof(pull.body)})
    assert "colleague" in pull.asked

    github.approve(pull, by="colleague")
    scene.settle()
    landed = next(commit for commit in github.history() if commit.sha == pull.merge_commit)
    assert landed.message.startswith(f"math: add two (#{pull.number})\n")


def test_an_ordinary_requirement_takes_at_most_30_requests_and_an_idle_tick_3(tmp_path):
    files = project("two") | {".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE}
    with Scene(tmp_path, files, answers("two")) as scene:
        github = scene.github
        for subject in ("fix: round down", "feat(cli): add --all", "docs: mend a link", "chore: tidy", "fix: trim"):
            github.commit({"notes": subject}, message=subject)
        scene.settle()
        pull = scene.pull()
        assert pull.title == "feat: add two()"
        assert github.history(pull)[0].message.startswith("feat: add two()\n")
        assert "## What does this do?\n\nAdded two().\n\n## Checklist\n\n- [ ] I have read the guide" in pull.body

        github.approve(pull, by="stranger")
        before = len(github.api_requests())
        scene.tick()
        idle = len(github.api_requests())
        scene.tick()
        assert len(github.api_requests()) - idle <= 3
        aside = len(github.api_requests()) - before
        github.approve(pull)
        scene.settle()
        assert pull.merged
        assert len(github.api_requests()) - aside <= 30


@pytest.mark.parametrize(
    ("name", "log", "title"),
    [
        ("commitlint", "", "Add two()"),
        ("lint", "✖   type may not be empty [type-empty]", "Add two()"),
        ("Validate PR title", "", "feat: add two()"),
    ],
)
def test_a_check_that_no_file_can_cure_costs_no_rework(scene, name, log, title):
    github, pull = scene.github, scene.pull()
    for _ in range(3):
        github.report_check(pull, name, "failure", log=log)
        scene.tick()
    assert scene.runner.queued() == []
    assert pull.title == title
    assert f'The check "{name}" fails, and needs a person.' in scene.says()
    github.report_check(pull, name)
    scene.tick()
    assert "needs a person" not in scene.says()


def test_a_check_about_which_the_implementer_changes_nothing_costs_one_rework(scene):
    github, pull = scene.github, scene.pull()
    scene.then({"summary": "The deploy key has expired. No file is at fault."})
    for _ in range(4):
        github.report_check(pull, "deploy preview", "failure", log="401")
        scene.settle()
    assert len(scene.results("implement")) == 2
    assert "found nothing to change" in scene.says()
