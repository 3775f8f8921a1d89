"""The real Claude Code and Codex, in our sandbox, against a scripted model on loopback."""

import re

import pytest

from bot.agents.cli.adapters import DUMMY_KEY
from bot.errors import StepError
from tests.rigs.agent_clis import CLAUDE_CODE, CODEX
from tests.rigs.desk import open_desk
from tests.rigs.model import Fault, call, finish, say

pytestmark = pytest.mark.real
both = pytest.mark.parametrize("cli", [CLAUDE_CODE, CODEX], ids=lambda cli: cli.adapter)
KEY = "made-up-key-0123456789abcdef"


@pytest.fixture
def desk(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("TEST_MODEL_KEY", KEY)
    with open_desk(tmp_path) as desk:
        desk.config["lanes"]["default"] = cli.lane(desk.model, key_env="TEST_MODEL_KEY", reasoning_effort="low")
        yield desk


@both
def test_a_cli_implements_a_step_and_never_sees_the_real_key(desk, cli):
    desk.default_branch["AGENTS.md"] = "From the default branch."
    desk.write({"AGENTS.md": "From the workspace.", "CLAUDE.md": "From the workspace."})
    desk.model.script(
        cli.shell("echo 'def slugify(title): ...' > slug.py"),
        cli.shell("env > seen.txt"),
        cli.finish(summary="Added slugify().", output={"declares": []}),
    )
    result = desk.answer(inputs={"requirement": "Add slugify."}, timeout=120)
    assert (result.summary, result.output) == ("Added slugify().", {"declares": []})
    assert desk.read("slug.py") == "def slugify(title): ...\n"
    assert DUMMY_KEY in desk.read("seen.txt")
    assert KEY not in desk.read("seen.txt")
    first = desk.model.requests[0]
    assert KEY in first.headers.get("x-api-key", first.headers.get("authorization"))
    assert "Add slugify." in first.text
    assert "From the default branch." in first.text
    assert "From the workspace." not in first.text
    assert desk.task.meter.usage.tokens == 120 * len(desk.model.requests)
    assert desk.task.meter.usage.tool_calls >= 2


@both
def test_a_cli_is_cut_off_at_the_budget_and_held_to_read_only(desk, cli):
    desk.budget = {"tokens": 300}
    desk.model.script(cli.shell("touch x && ls x*.none"))
    with pytest.raises(StepError) as raised:
        desk.answer(writes=[], timeout=120)
    assert (raised.value.code, len(desk.model.requests)) == ("budget", 3)
    assert "No such file" in desk.model.requests[-1].text  # so `touch` worked, in the copy
    assert not (desk.root / "x").exists()


@both
@pytest.mark.parametrize("status", [401, 500])
def test_an_outage_behind_a_cli_falls_back(desk, status):
    desk.wait(tries=1)
    desk.config["lanes"]["default"]["fallbacks"] = ["spare"]
    desk.config["lanes"]["spare"] = desk.model.lane(model="spare")
    desk.model.script(lambda asked: finish() if asked.body["model"] == "spare" else Fault(status))
    desk.answer(timeout=120)
    assert f"HTTP {status}" in desk.task.trace.fallbacks[0]


@both
def test_a_cli_that_only_says_done_gives_no_result(desk):
    desk.model.script(say("Done!"))
    with pytest.raises(StepError) as raised:
        desk.answer(timeout=120)
    assert raised.value.code in ("bad_result", "agent_failed")


@pytest.mark.parametrize("cli", [CLAUDE_CODE])
def test_claude_code_is_given_the_command_grant(desk, cli):
    desk.config["grants"] = {"command": {"mode": "allowlist", "allow": ["git init"]}}
    desk.write({"a.txt": "old\n"})
    desk.model.script(
        cli.shell("git init -q granted"),
        cli.shell("git init -q first && touch denied"),
        call("Read", file_path="a.txt"),
        call("Edit", file_path="a.txt", old_string="old", new_string="new"),
        cli.finish(summary="Done."),
    )
    desk.answer(timeout=120)
    assert sorted(path.name for path in desk.root.glob("[!.]*")) == ["a.txt", "granted"]
    assert desk.read("a.txt") == "new\n"


@both
def test_a_cli_is_given_the_requirements_images(desk, cli):
    png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

    def looks(asked):
        return call("Read", file_path=re.search(r"attached images: (\S+)", asked.text)[1])

    desk.model.script(*[looks] * (cli is CLAUDE_CODE), cli.finish(summary="Seen."))
    images = [{"name": "shot.png", "media_type": "image/png", "data": png}]
    assert desk.answer(inputs={"requirement": {"images": images}}, timeout=120).not_checked == ()
    assert "image/png" in desk.model.requests[-1].text
