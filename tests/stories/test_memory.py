"""What one run leaves for the next."""

import subprocess

import pytest

from tests.rigs.model import ModelServer, call, finish
from tests.rigs.sample import BACKLOG, adds, backlog, project
from tests.rigs.swarm import PASS

pytestmark = pytest.mark.real

NOTE = "Keep accents out: normalise with NFKD."
RULE = "Changelog entries must name the issue."
SLUGIFY = {"id": "slugify", "title": "Add slugify() for page titles"}
RELATED = {"id": "related", "title": "Let slugify() take a maximum length"}
UNRELATED = {"id": "unrelated", "title": "Add a function that exports invoices as CSV"}


@pytest.fixture
def model():
    with ModelServer() as server:
        pitfalls = [{"title": "Empty titles", "body": "They give an empty slug."}]
        implementer = [
            adds("slugify") | {"decisions": [{"title": "Keep the accents"}]},
            adds("slugify", 3) | {"pitfalls": pitfalls},
        ]
        server.play(planner=[{"summary": "One module, one test."}], implementer=implementer, reviewer=[PASS])
        yield server


def plan_prompt(model, requirement):
    """Later runs go no further than their plan."""
    return next(asked.text for asked in reversed(model.asked("planner")) if requirement["title"] in asked.text)


def test_a_note_reaches_a_related_run_and_not_an_unrelated_one_until_it_is_deleted(local, model):
    repo, bot = local(project(SLUGIFY, lanes={"default": model.lane()}))
    assert "empty" in bot("memory")
    bot.run()
    bot("decide", "slugify", "reject", "-m", f"{NOTE} {RULE}")
    assert "autodev add 'Add a standing rule to AGENTS.md' --body" in bot.run()
    bot("decide", "slugify", "approve", "-m", "Thanks!")
    bot.run()

    model.script(finish(status="failed"), role="planner")
    repo.commit({BACKLOG: backlog(RELATED, UNRELATED)})
    bot.run()
    for words in (NOTE, "They give an empty slug."):
        assert words in plan_prompt(model, RELATED)
        assert words not in plan_prompt(model, UNRELATED)
    assert "Keep the accents" not in plan_prompt(model, RELATED)
    assert RULE in plan_prompt(model, UNRELATED)
    assert "One module, one test." not in plan_prompt(model, RELATED)

    (page,) = repo.path.glob(".autodev/memory/notes/*/*.md")
    assert page.name in bot("memory", "accents")
    page.write_text(page.read_text().replace("NFKD", "NFC"))
    bot.resume("related")
    assert "normalise with NFC" in plan_prompt(model, RELATED)

    page.unlink()
    model.script(call("recall", query="slugify plan"), finish(status="failed"), role="planner")
    bot.resume("related")
    assert "normalise" not in plan_prompt(model, RELATED)
    assert "One module, one test." in model.requests[-1].last
    assert not page.exists()


def test_on_github_pages_are_corrected_on_the_state_branch_and_no_tick_downloads_them(hosted, model):
    github, runner = hosted(project(SLUGIFY, lanes={"default": model.lane()}))
    runner.settle()
    github.request_changes(*github.pulls(), f"{NOTE} {RULE}")
    runner.settle()
    assert sum("issues/new?title=Add+a+standing+rule" in comment.body for comment in github.comments()) == 1
    (page,) = [path for path in github.files("autodev-state") if path.startswith("memory/notes/")]
    corrected = github.read(page, "autodev-state").replace("NFKD", "NFC")
    github.commit({page: corrected}, branch="autodev-state")

    model.script(finish(status="failed"), role="planner")
    github.commit({BACKLOG: backlog(SLUGIFY, RELATED, UNRELATED)})
    runner.settle()
    assert "normalise with NFC" in plan_prompt(model, RELATED)
    assert "normalise" not in plan_prompt(model, UNRELATED)
    assert github.read(page, "autodev-state") == corrected

    assert "normalise with NFC" not in downloaded(runner.laptop, "tick")
    assert "normalise with NFC" in downloaded(runner.laptop, "memory")


def downloaded(bot, command):
    """Every object of the state branch that is on this machine after a command."""
    bot(command)
    listing = ["git", "--git-dir", bot.path / ".autodev/local/state.git", "cat-file", "--batch", "--batch-all-objects"]
    return subprocess.run(listing, check=True, capture_output=True).stdout.decode(errors="replace")
