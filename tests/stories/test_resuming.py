"""An agent's step breaks off, for an outage, a budget, a stop or a question, and goes on with its work."""

import signal
import threading

import pytest

from bot.loop import run_commands
from bot.loop.project import Project
from tests.rigs.model import Fault, ModelServer, call, delivers, finish, say
from tests.rigs.sample import CONFIG, adds, project, settings
from tests.rigs.swarm import PASS

DOWN = Fault(529, "Overloaded", {"retry-after-ms": 1})
CODE, TEST = adds("two")["files"].values()
HALF = say("The test is still to write.") + call("write", path="two.py", text=CODE)
REST = delivers({"summary": "Added two().", "files": {"test_two.py": TEST}})


@pytest.fixture
def model():
    with ModelServer() as server:
        server.play(planner=[{"summary": "A plan."}], reviewer=[PASS])
        yield server


@pytest.fixture
def files(model):
    return lambda **config: project("two", lanes={"default": model.lane()}, **config)


def test_after_an_outage_the_step_has_its_files_and_notes_on_a_base_that_moved(local, model, files):
    repo, bot = local(files() | {"old.txt": "Unused.\n"})
    others = call("delete", path="old.txt") + call("write", path=".github/x.yml", text="")
    model.script(HALF + others, DOWN, role="implementer")
    assert bot.run().code == 2
    repo.commit({"README.md": "Moved on.\n"})

    model.script(DOWN, role="implementer")  # an attempt that adds nothing loses nothing
    assert bot.resume("two").code == 2
    model.script(REST, role="implementer")
    assert bot.resume("two").code == 0
    told = model.asked("implementer")[-1].last
    assert "The test is still to write." in told
    assert "+def two():" in told
    assert repo.git("diff", "--name-status", "main", "autodev/two").split() == [
        "D",
        "old.txt",
        "A",
        "test_two.py",
        "A",
        "two.py",
    ]


@pytest.mark.real
def test_in_actions_a_step_that_spent_the_days_budget_goes_on_in_another_job(hosted, model, files):
    github, runner = hosted(files(budgets={"day": {"tokens": 200}}))
    model.script(HALF, REST, role="implementer")
    runner.settle()
    assert len(model.asked("implementer")) == 1
    assert not github.pulls()

    github.commit({CONFIG: settings(lanes={"default": model.lane()})})
    runner.settle()
    assert "The test is still to write." in model.asked("implementer")[-1].last
    assert len(model.asked("implementer")) == 2
    assert len(github.pulls()) == 1


@pytest.mark.real
def test_ctrl_c_loses_no_edit(local, model, files, request):
    # A shell starts its background jobs with this signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def interrupts(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return finish().but(delay=600)

    _, bot = local(files())
    model.script(HALF, interrupts, REST, role="implementer")
    assert bot.run().code == 130
    assert bot.run().code == 0
    assert "+def two():" in model.asked("implementer")[-1].last


def test_a_question_is_put_once_and_the_step_goes_on_with_the_answer(hosted, model, files):
    github, runner = hosted(project(lanes={"default": model.lane()}))
    issue = github.open_issue("Add two()", labels=["autodev"])
    model.script(HALF + finish(question="An int or a float?"), REST, role="implementer")
    runner.settle()
    runner.tick()
    assert sum("An int or a float?" in comment.body for comment in github.comments(issue)) == 1
    assert len(model.asked("implementer")) == 1

    github.comment(issue, "An int, please.")
    runner.settle()
    assert "An int or a float?" in model.asked("implementer")[-1].last
    assert "An int, please." in model.asked("implementer")[-1].last
    assert "An int, please." in model.asked("reviewer")[-1].last
    assert len(github.pulls()) == 1


def test_an_agent_that_gives_up_at_a_denial_asks_for_the_grant_and_is_told_of_it(local, model, files):
    repo, bot = local(files())
    gives_up = finish(status="failed", summary="I need seq.")
    model.script(HALF + call("run", command="seq 2"), gives_up, REST, role="implementer")
    said = bot.run()
    assert "I need seq." in said
    assert "grants.command.allow" in said
    assert bot.status("two")["code"] == "question"

    repo.commit({CONFIG: settings(lanes={"default": model.lane()}, grants={"command": {"allow": ["seq"]}})})
    assert bot.run().code == 0
    assert "has since granted: the command seq." in model.asked("implementer")[-1].last


def test_a_note_reaches_the_running_agent_and_every_later_one_and_a_denial_reaches_the_maintainer(local, model, files):
    _, bot = local(files())

    def plans_while_a_note_comes(_):
        run_commands.note(Project.at(bot.path), "two", "maintainer", "Return an int.")
        return finish(summary="A plan.")

    model.script(plans_while_a_note_comes, finish(summary="A plan for an int."), role="planner")
    model.script(HALF + call("run", command="seq 2") + REST, role="implementer")
    assert bot.run().code == 0
    assert "Not granted: `seq`" in bot("show", "two")
    assert "Return an int." in model.asked("planner")[1].last
    for role in ("implementer", "reviewer"):
        assert model.asked(role)[0].text.count("Return an int.") == 1
