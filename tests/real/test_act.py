"""The files that `init` writes, run by act against the test GitHub, with a real install in every job."""

import json
from contextlib import ExitStack

import pytest

from tests.rigs.act import events
from tests.rigs.act.hosted import Hosted
from tests.rigs.bot import Bot
from tests.rigs.checkout import copy_of_autodev
from tests.rigs.github.site import GitHub
from tests.rigs.model import ModelServer, call, finish
from tests.rigs.repo import Repo
from tests.rigs.sample import BACKLOG, CONFIG, SEEDS, TEST, check

pytestmark = pytest.mark.real

KEY = "key-of-the-scripted-model"
TICK, WORK, AFTER, RELAY = (
    "autodev.yml tick",
    "autodev-work.yml work",
    "autodev-work.yml tick",
    "autodev-review.yml relay",
)


@pytest.fixture
def model():
    with ModelServer() as server:
        server.script(finish(summary="Add it, with a test."), role="planner")
        server.script(finish(outcome="pass"), role="reviewer")
        yield server


@pytest.fixture
def initialised(tmp_path, model):
    """The test GitHub, holding what `init` wrote for a repository on `server`."""
    with ExitStack() as stack:

        def make(server, source):
            repo = Repo.create(
                tmp_path / "repo", {"one.py": "def one():\n    return 1\n", "test_one.py": check("one", 1)}
            )
            repo.git("remote", "add", "origin", f"{server}/{events.REPOSITORY}")
            lane = model.lane(key_env="MODEL_KEY")
            repo.write({CONFIG: json.dumps({"test": TEST, "lanes": {"default": lane}})})
            assert Bot(repo.path, env={"GITHUB_SERVER_URL": server})("init", "--from", source).code == 0
            repo.git("add", "--all")
            repo.commit({}, "Set autodev up")
            return stack.enter_context(GitHub(tmp_path / "github", source=repo.path, private=True))

        yield make


def implements(model, value):
    code = call("write", path="two.py", text=f"def two():\n    return {value}\n")
    test = call("write", path="test_two.py", text=check("two", value))
    model.script(code + test, finish(summary="Added two()."), role="implementer")


def test_a_labelled_issue_is_reworked_merged_and_closed_with_the_default_token(initialised, model, tmp_path):
    github = initialised("https://github.com", f"acme/autodev@{'a' * 40}")
    hosted = Hosted(github, tmp_path / "runs", {"MODEL_KEY": KEY}, autodev=copy_of_autodev(tmp_path / "autodev"))

    implements(model, 2)
    issue = github.open_issue("Add two()", "It returns a number.", by="outsider")
    github.label(issue, "autodev")
    assert hosted.happen(*events.issue("labeled", "autodev", label="autodev")) == [TICK, WORK, AFTER]
    (pull,) = github.pulls()
    assert github.statuses(pull)["autodev/proof"].state == "success"
    assert model.requests[0].headers["x-api-key"] == KEY
    (work,) = github.dispatches("autodev-work.yml")
    assert [artifact.name.partition("-")[0] for artifact in work.artifacts] == ["parcel", "transcripts"]

    implements(model, 22)
    github.request_changes(pull, "It should be 22.")
    assert hosted.happen(*events.review(pull.branch)) == [RELAY, TICK, WORK, AFTER]
    assert "It should be 22." in model.asked("implementer")[-1].text
    assert not pull.merged

    github.approve(pull)
    assert hosted.happen(*events.review(pull.branch)) == [RELAY, TICK]
    assert pull.merged
    assert "22" in github.read("two.py")
    assert issue.state == "closed"


def test_a_mid_risk_seed_waits_on_its_question_with_an_app_on_enterprise_server(initialised, model, tmp_path):
    github = initialised("https://github.example.invalid", copy_of_autodev(tmp_path / "autodev"))
    hosted = Hosted(github, tmp_path / "runs", {"MODEL_KEY": KEY}, app=True)

    model.script(finish(output={"title": "Add two()", "body": "It returns 2."}), role="analyst")
    model.script(finish(outcome="mid", summary="It widens the interface."), role="risk")
    github.commit({SEEDS: json.dumps([{"id": "numbers", "title": "More numbers"}])})
    hosted.happen(*events.push(SEEDS))
    (question,) = github.pulls()
    assert question.author.login == "autodev[bot]"
    assert not model.asked("planner")

    implements(model, 2)
    github.approve(question)
    hosted.happen(*events.review(question.branch))
    assert question.state == "closed"
    assert not bool(question.merged)
    (pull,) = github.pulls("open")
    assert "return 2" in github.read("two.py", pull)
    (mined,) = json.loads(github.read(BACKLOG))["requirements"]
    assert (mined["title"], mined["source"], mined["risk"]) == ("Add two()", "mined", "mid")


def test_a_contributors_pull_request_is_proved_with_no_config_and_no_secret(tmp_path):
    repo = Repo.create(tmp_path / "repo", {"one.py": "def one():\n    return 1\n", "test_one.py": check("one", 1)})
    repo.git("remote", "add", "origin", f"https://github.com/{events.REPOSITORY}")
    assert Bot(repo.path)("init", "--prove", "--from", f"acme/autodev@{'a' * 40}").code == 0
    repo.git("add", "--all")
    repo.commit({}, "Prove pull requests")
    half_tested = "def two(big=False):\n    if big:\n        return 2000\n    return 2\n"
    with GitHub(tmp_path / "github", source=repo.path, private=True) as github:
        head = github.commit({"two.py": half_tested, "test_two.py": check("two", 2)}, branch="add-two")
        hosted = Hosted(github, tmp_path / "runs", {}, autodev=copy_of_autodev(tmp_path / "autodev"))
        event, payload = events.pull("opened", "add-two", by="outsider")
        payload["pull_request"] |= {"base": {"ref": "main"}, "user": {"login": "outsider"}}
        payload["pull_request"]["head"]["sha"] = head
        assert hosted.happen(event, payload) == ["autodev-prove.yml prove"]
    assert "::warning title=Not pinned by a test,file=two.py,line=3,endLine=3::No test runs" in hosted.log
