"""A base that moves, and changes that land side by side."""

import pytest

from tests.rigs.sample import adds, answers, check, forbids, project

MERGE = "PUT .*/merge"


def test_one_run_lands_at_a_time_and_the_next_is_proved_on_top_without_a_push(pair):
    github, first, second = pair.github, pair.pull("two"), pair.pull("three")
    head = second.head
    for pull in (second, first):
        github.approve(pull)
    pair.tick()
    assert sorted([first.merged, second.merged]) == [False, True]

    pair.settle()
    assert first.merged
    assert second.merged
    assert second.head == head
    assert len(pair.results("reprove", "two") + pair.results("reprove", "three")) == 1


def test_changes_that_are_green_apart_do_not_land_red_together(pair):
    github = pair.github
    github.push(pair.pull("three"), {"test_alone.py": forbids("two")})
    pair.settle()
    for run in ("two", "three"):
        github.approve(pair.pull(run))
    pair.settle()
    (held,) = [run for run in ("two", "three") if not pair.pull(run).merged]
    assert "test_alone" in pair.results("reprove", held)[0].summary
    assert None in (github.read("two.py"), github.read("test_alone.py"))


def test_a_base_that_moves_under_the_merge_is_proved_afterwards_and_reported(scene):
    github, pull = scene.github, scene.pull()
    github.approve(pull)
    github.before(MERGE, lambda _: github.commit({"test_alone.py": forbids("two")}))
    scene.settle()
    assert pull.merged
    assert "moved during the merge" in scene.says()
    assert "Its tests FAIL" in scene.says()
    assert scene.status()["code"] == "landed_red"


def test_a_conflict_goes_to_the_implementer_and_the_result_needs_a_new_approval(scene):
    github, pull = scene.github, scene.pull()
    github.approve(pull)
    theirs = github.commit({"two.py": "TWO = 2\n"})
    resolved = adds("two")
    resolved["files"]["two.py"] = "TWO = 2\n\n\n" + resolved["files"]["two.py"]
    scene.then(resolved)
    scene.settle()
    assert "conflicts with main in two.py" in scene.results("pr_review")[0].summary
    assert theirs in [commit.sha for commit in github.history(pull)]
    assert not pull.merged

    github.approve(pull)
    scene.tick()
    assert github.read("two.py") == resolved["files"]["two.py"]


def test_a_commit_that_a_person_pushes_during_rework_is_kept_and_proved(scene):
    github, pull = scene.github, scene.pull()
    github.request_changes(pull, "Make it 22.")
    scene.then(adds("two", 22))
    scene.tick()
    theirs = github.push(pull, {"four.py": "def four():\n    return 4\n", "test_four.py": check("four", 4)})
    scene.settle()
    assert theirs in [commit.sha for commit in github.history(pull)]
    assert "22" in github.read("two.py", pull)
    assert "3 tests passed" in pull.body


def test_a_shallow_job_whose_base_is_far_ahead_shows_only_our_change(scene):
    github, pull = scene.github, scene.pull()
    for number in range(5):
        github.commit({f"other{number}.py": ""})
    github.request_changes(pull)
    scene.then(adds("two", 22))
    scene.settle()
    assert "**Size:** 2 files" in pull.body
    assert "22" in github.read("two.py", pull)


def lose_three_races(scene):
    github, runner = scene.github, scene.runner
    github.approve(scene.pull())
    github.commit({"other.py": "OTHER = 0\n"})
    scene.tick()
    for number in range(1, 4):
        (job,) = runner.queued()
        github.commit({"other.py": f"OTHER = {number}\n"})
        runner.work(job)
    assert not runner.queued()
    assert "/autodev merge" in scene.says()


def test_after_three_lost_races_no_job_is_spent_until_the_target_is_quiet(scene):
    lose_three_races(scene)
    scene.github.log.clear()
    scene.tick()
    assert not scene.github.writes()

    scene.runner.wait(3600)
    scene.settle()
    assert scene.pull().merged


@pytest.mark.real
def test_a_maintainer_can_have_an_outrun_change_merged_and_what_landed_is_proved(scene):
    lose_three_races(scene)
    assert "write access" in scene.runner.command(scene.pull(), "/autodev merge", by="stranger")
    assert not scene.pull().merged

    assert "latest proof" in scene.runner.command(scene.pull(), "/autodev merge")
    assert scene.pull().merged
    scene.settle()
    assert "on its latest proof" in scene.says()
    assert "has been proved since, and passes" in scene.says()


def test_a_change_to_prose_holds_up_no_merge(scene):
    scene.github.approve(scene.pull())
    scene.github.commit({"docs/guide.md": "Words.\n", "README.md": "More words.\n"})
    scene.tick()
    assert scene.pull().merged

    scene.settle()
    assert "has been proved since, and passes" in scene.says()


@pytest.mark.real
def test_where_only_rebase_merges_are_allowed_a_resolved_conflict_lands(fresh):
    scene = fresh(project("two"), answers("two"), merge_methods=("rebase",))
    scene.settle()
    github, pull = scene.github, scene.pull()
    github.push(pull, {"notes.txt": "Mine.\n"}, message="Add my notes")
    scene.settle()
    github.commit({"two.py": "TWO = 2\n"})
    resolved = adds("two")
    resolved["files"]["two.py"] = "TWO = 2\n\n\n" + resolved["files"]["two.py"]
    scene.then(resolved)
    scene.settle()
    github.approve(pull)
    scene.settle()
    assert pull.merged
    assert github.read("two.py") == resolved["files"]["two.py"]
    assert "Add my notes" in [commit.message.strip() for commit in github.history()]
