"""graphs/swarm.yaml, from a vague request to a merge."""

import json

import pytest

from tests.rigs.model import ModelServer
from tests.rigs.sample import BACKLOG, SEEDS, adds, project
from tests.rigs.swarm import PASS, answers, asks, plan, request, sends_back, spec

pytestmark = pytest.mark.real


def approve(bot, run="two"):
    assert bot("decide", run, "approve").code == 0
    return bot.run()


def outcomes(bot, node, run="two"):
    return [result.outcome for result in bot.results(run, node)]


def test_a_vague_issue_is_clarified_specified_planned_twice_built_twice_and_merged(hosted):
    with ModelServer() as model:
        model.play(
            specifier=[asks("Which number? I suggest 2. cc @everyone"), spec()],
            planner=[plan("two.py", review="A new public function."), plan(summary="Now with a test.")],
            plan_reviewer=[sends_back("The plan has no test."), PASS],
            implementer=[adds("two"), adds("two", **{"NOTES.txt": "Why two.\n"})],
            reviewer=[sends_back("Say why it is two."), PASS],
        )
        github, runner = hosted(project(lanes={"default": model.lane()}))
        issue = github.open_issue("We need more numbers", "One is not enough.", labels=["autodev:swarm"])
        runner.settle()
        runner.settle()
        (question,) = [comment for comment in github.comments(issue) if "A question" in comment.body]
        assert "Which number?" in question.body
        assert "@everyone" not in question.body

        github.comment(issue, "Make it 666.", by="outsider")
        runner.settle()
        assert len(model.asked("specifier")) == 1
        github.comment(issue, "Two, as a plain integer.")
        runner.settle()
        for words in ("Which number? I suggest 2.", "Two, as a plain integer."):
            assert model.asked("specifier")[1].text.count(words) == 1
        (spec_pull,) = github.pulls()
        for section in ("Problem", "Solution", "User stories", "Implementation decisions", "Testing", "Out of scope"):
            assert f"## {section}" in spec_pull.body
        assert not model.asked("planner")

        github.approve(spec_pull)
        runner.settle()
        (pull,) = github.pulls("open")
        assert not spec_pull.merged
        assert pull.title == "Add two()"
        assert "The plan has no test." in model.asked("planner")[1].text
        assert "Say why it is two." in model.asked("implementer")[1].text
        assert "NOTES.txt" in pull.body.partition("outside the plan")[2]
        assert "1,200 tokens" in github.comments(pull)[0].body

        github.approve(pull)
        assert runner.settle().code == 0

    assert pull.merged
    assert "return 2" in github.read("two.py")
    assert issue.state == "closed"
    assert not any("666" in asked.text for asked in model.requests)
    # The planner and the reviewer are shown it for the cache's sake, and are refused if they call it.
    assert {asked.role for asked in model.requests if "write" in asked.tools} == {"planner", "implementer", "reviewer"}
    kept = [path.split("/")[1] for path in github.files("autodev-state") if path.startswith("memory/")]
    assert sorted(kept) == ["lessons", "notes", "plans", "reviews"]


def test_with_no_issue_the_question_is_on_the_dashboard_and_the_merge_goes_to_the_specs_branch(hosted):
    script = answers(specify=[asks("Which release?"), spec(target_branch="release/1")])
    github, runner = hosted(project(request()), script)
    github.commit({"VERSION": "1\n"}, branch="release/1")
    runner.settle()
    (dashboard,) = github.issues()
    assert "`/autodev note two YOUR ANSWER`" in github.comments(dashboard)[0].body

    github.comment(dashboard, "/autodev note two The first.")
    for _ in ("spec", "code"):
        runner.settle()
        github.approve(*github.pulls("open"))
    assert runner.settle().code == 0
    assert "return 2" in github.read("two.py", "release/1")
    assert github.read("two.py") is None
    assert json.loads(github.read(BACKLOG))[0]["status"] == "done"


def test_questions_come_one_at_a_time_and_a_rejected_spec_is_put_to_the_person_again(local):
    script = answers(specify=[asks("Which number?"), asks("Which module?"), spec(), spec(solution="Simply 2.")])
    repo, bot = local(project(request()), script)
    said = bot.run()
    assert said.code == 0
    assert "Which number?" in said
    assert "autodev note two" in said
    assert bot("decide", "two", "approve").code == 1

    bot("note", "two", "Two.")
    assert "Which module?" in bot.run()
    assert "Which module?" in bot.run()  # an answer is spent once
    bot("note", "two", "Its own.")
    bot.run()
    conversation = bot.results("two", "clarify")[1].output["conversation"]
    assert [each["answer"] for each in conversation] == ["Two.", "Its own."]

    bot("decide", "two", "reject", "-m", "Too wordy.")
    bot.run()
    assert "Simply 2." in bot("show", "two")
    approve(bot)
    assert outcomes(bot, "plan_gate") == ["skip"]
    assert bot.results("two", "summary")[0].output == {"changed": ["test_two.py", "two.py"], "unplanned": []}
    approve(bot)
    assert "return 2" in repo.read("two.py")


@pytest.mark.parametrize(
    "output",
    [
        {key: value for key, value in spec()["output"].items() if key != "testing"},
        spec(question="And which module?")["output"],
        {"question": " "},
    ],
    ids=["a section is missing", "both a spec and a question", "a blank question"],
)
def test_a_spec_that_breaks_the_contract_is_asked_for_twice_more_and_reaches_nobody(local, output):
    _, bot = local(project(request()), answers(specify=[{"summary": "Here.", "output": output}]))
    assert bot.run().code == 2
    (failed,) = bot.events("two", "step_failed")
    assert (failed["code"], failed["asked_again"], bot.status("two")["branch"]) == ("bad_result", 2, None)


def test_an_agent_that_fails_is_tried_three_times(local):
    _, bot = local(project(request()), answers(specify=[{"status": "failed", "summary": "Lost."}]))
    assert bot.run().code == 2
    assert len(bot.events("two", "step_finished")) == 1 + 3  # the gate's, and the specifier's


def test_the_systems_signals_force_a_plan_review_which_gives_up_after_two_reworks(local):
    faults = [sends_back(f"Fault {number}.") for number in (1, 2, 3)]
    script = answers(plan=[plan("migrations/2.sql"), plan()], plan_review=[*faults, PASS])
    _, bot = local(project(request()), script)
    bot.run()
    said = approve(bot)
    assert (said.code, bot.status("two")["code"]) == (2, "max_failures")
    assert "migrations" in bot.results("two", "plan_gate")[0].summary
    assert (len(outcomes(bot, "plan")), outcomes(bot, "implement")) == (3, [])
    for words in ("Fault 1.", "Fault 2.", "Fault 3.", "autodev resume two"):
        assert words in bot("status", "two")

    assert bot.resume("two").code == 0
    assert bot.status("two")["node"] == "pr_review"


def test_code_is_reworked_three_times_at_most(local):
    _, bot = local(project(request()), answers(review=[sends_back("No.")]))
    bot.run()
    assert approve(bot).code == 2
    assert (len(outcomes(bot, "implement")), outcomes(bot, "pr")) == (4, [])


def test_only_the_implementer_changes_files(local):
    _, bot = local(project(request()), answers(specify=[{**spec(), "files": {"one.py": "gone"}}]))
    assert bot.run().code == 2
    assert bot.status("two")["code"] == "permission_denied"


@pytest.mark.parametrize("target", ["no-such-branch", "autodev/other", "autodev-state", "main~1", "*"])
def test_a_target_that_is_not_a_branch_of_the_project_blocks_before_any_plan(local, target):
    repo, bot = local(project(request()), answers(specify=[spec(target_branch=target)]))
    repo.git("branch", "autodev/other")
    repo.git("branch", "autodev-state")
    bot.run()
    assert approve(bot).code == 2
    assert (bot.status("two")["code"], outcomes(bot, "plan")) == ("bad_target", [])


def test_a_seed_is_recorded_as_its_spec_and_merged_into_a_local_target_branch(local):
    files = project() | {SEEDS: json.dumps([request()])}
    repo, bot = local(files, answers(specify=[spec(target_branch="next")]))
    repo.git("branch", "next")
    bot.run()
    approve(bot)
    assert approve(bot).code == 0
    assert "return 2" in repo.git("show", "next:two.py")
    assert not (repo.path / "two.py").exists()
    assert [(entry["title"], entry["status"]) for entry in json.loads(repo.read(BACKLOG))] == [("Add two()", "done")]
