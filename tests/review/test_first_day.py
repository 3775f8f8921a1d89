"""What github.com does that its documentation does not lead one to expect."""


def test_wrong_flags_do_not_hold_up_a_merge_and_a_stacked_pull_request_survives_it(scene):
    github, pull = scene.github, scene.pull()
    github.settings.wrongly_blocked, github.settings.push_flag = True, False
    stacked = github.open_pull("Use two", {"use.py": "x"}, base=pull.branch)
    github.approve(pull)
    scene.tick()
    assert pull.merged
    assert (stacked.state, stacked.base) == ("open", "main")


def test_a_rule_that_cannot_be_read_is_left_to_github_and_its_refusal_is_shown(scene):
    scene.github.protect(signatures=True)
    scene.github.approve(scene.pull())
    scene.tick()
    assert "Commits must have verified signatures" in scene.says()


def test_the_default_token_leaves_the_merge_queue_to_a_person_and_says_so(scene):
    github, pull = scene.github, scene.pull()
    github.protect(queue=True, checks=("build",))
    github.report_check(pull, "build")
    github.approve(pull)
    scene.tick()
    assert not pull.queued
    assert 'click "Merge when ready"' in scene.says()
    github.enqueue(pull)
    scene.tick()
    github.run_queue()
    scene.tick()
    assert scene.status()["status"] == "done"


def test_a_rerun_is_announced(scene):
    scene.github.report_check(scene.pull(), "build", "failure")
    scene.tick()
    assert "is being run once more" in scene.says()


def test_each_workflow_runs_once_across_a_refusal_and_a_resume(scene):
    github, pull = scene.github, scene.pull()
    github.add_workflow("deploy.yml")
    scene.configure(after_merge=["deploy.yml", "notify.yml"])
    github.approve(pull)
    scene.settle()
    assert scene.status()["status"] == "blocked"
    github.add_workflow("notify.yml")
    scene.runner.command(pull, "/autodev resume")
    assert scene.status()["status"] == "done"
    assert [len(github.dispatches(name)) for name in ("deploy.yml", "notify.yml")] == [1, 1]
