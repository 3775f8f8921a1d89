"""`autodev doctor`."""

import pytest

from tests.onboarding.test_init import PIN, WORK
from tests.rigs.bot import Bot
from tests.rigs.github.site import GitHub
from tests.rigs.model import Fault, ModelServer, call
from tests.rigs.repo import Repo
from tests.rigs.sample import CONFIG, project, settings


@pytest.fixture
def model():
    with ModelServer() as server:
        server.script(call("read", path="probe.txt"))
        yield server


@pytest.fixture
def set_up(tmp_path, model):
    with GitHub(tmp_path / "github", project(lanes={"default": model.lane()})) as github:
        repo = Repo(github.clone(tmp_path / "laptop"))
        bot = Bot(repo.path, env=github.environ(github.mint("maintainer")))
        bot("init", "--from", f"{github.url}/acme/autodev@{PIN[-40:]}")
        yield github, repo, bot


def test_a_sound_set_up_passes_and_nothing_is_changed_on_github(set_up):
    github, _, bot = set_up
    said = bot("doctor")
    assert said.code == 0
    assert github.writes() == []
    assert all(words in said for words in ("1 test passed", "answers", "run in the sandbox", "Commit and push"))


def test_each_fault_comes_with_its_fix(set_up, model):
    github, repo, bot = set_up
    github.settings.actions_may_open_pulls = False
    github.protect("autodev*")
    github.protect(signatures=True)
    model.script(Fault(401, "bad key"))
    leaky = "on: pull_request\njobs: {a: {steps: [{run: x, env: {K: '${{ secrets.DEPLOY_KEY }}'}}]}}\n"
    config = settings(
        test="no-such-runner", lanes={"default": model.lane()}, after_merge=["gone.yml"], protected=["deplyo/"]
    )
    repo.write({".github/workflows/ci.yml": leaky, CONFIG: config})
    repo.write({WORK: repo.read(WORK).replace("contents: read", "contents: write")})
    said = bot("doctor")
    fixes = [
        "Allow GitHub Actions to create",
        "Exclude autodev-state from that ruleset",
        "`pull_requests.signed`",
        "Check the key",
        "ci.yml runs on autodev's branches with DEPLOY_KEY",
        "gone.yml, which does not exist",
        "`deplyo/` in `protected` matches no file",
        "not limited to reading",
        "could not be started",
    ]
    assert said.code == 1
    assert [fix for fix in fixes if fix not in said] == []


def test_with_no_config_it_points_to_init(tmp_path):
    said = Bot(tmp_path)("doctor")
    assert said.code == 1
    assert "autodev init" in said
