"""The example in docs/memory.md as it is written, and the credential that it relies on."""

import json
import re
from pathlib import Path

import pytest
import yaml

from tests.rigs.sample import CONFIG
from tests.rigs.web import web

PAGE = Path(__file__).parents[2] / "docs/memory.md"
GRAPH, TOKEN = "graphs/plan-to-wiki.yaml", "made-up-id:made-up-secret"
WANTED = '{"requirement": {"title": "Add slugify()"}}'


@pytest.fixture
def sync(local):
    def sync(wiki, token=TOKEN, also_granted=()):
        text = PAGE.read_text(encoding="utf-8").replace("https://wiki.example.com", wiki.url)
        graph, config = re.findall(r"```yaml\n(.*?)```", text.replace("wiki.example.com", f'"{wiki.host}"'), re.DOTALL)
        config = yaml.safe_load(config)
        config["grants"]["http"]["allow"] += also_granted
        repo, bot = local({GRAPH: graph, CONFIG: yaml.safe_dump(config)}, {"plan": [{"summary": "One module."}]})
        bot.env["WIKI_TOKEN"] = token
        said = bot.run(GRAPH, "--input", WANTED)
        return said, "".join(path.read_text() for path in repo.path.glob(".autodev/runs/**/*.*"))

    return sync


def test_a_plan_reaches_the_wiki_with_a_token_that_the_journal_never_holds(sync):
    with web({"/api/pages": (200, {}, f"You sent {TOKEN}")}) as wiki:
        said, journal = sync(wiki)
    ((method, path, headers, body),) = wiki.asked
    assert (said.code, method, path, headers["Authorization"]) == (0, "POST", "/api/pages", f"Token {TOKEN}")
    assert json.loads(body)["name"] == "Add slugify()"
    assert "One module." in json.loads(body)["markdown"]
    assert "You sent [redacted]" in journal
    assert TOKEN not in journal + said.text


def test_the_token_does_not_follow_a_redirect_to_another_granted_host(sync):
    with web() as other, web({"/api/pages": (307, {"Location": other.url}, "")}) as wiki:
        said, _ = sync(wiki, also_granted=[other.host])
    assert said.code == 0
    assert [headers["Authorization"] for _, _, headers, _ in wiki.asked + other.asked] == [f"Token {TOKEN}", None]


@pytest.mark.parametrize("token", ["", "short"])
def test_nothing_is_sent_without_a_usable_token(sync, token):
    with web() as wiki:
        said, _ = sync(wiki, token)
    assert said.code == 2
    assert "WIKI_TOKEN" in said
    assert wiki.asked == []
