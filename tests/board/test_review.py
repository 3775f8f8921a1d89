"""Reviewing a change in Chromium, in a window of 1280 by 800."""

import json
import re

import pytest

from bot.demo.sample import ANSWERS, make_sample
from tests.rigs.board import expect, node, press, serving
from tests.rigs.bot import Bot
from tests.rigs.repo import Repo, write
from tests.rigs.sample import adds, answers, check, project

pytestmark = pytest.mark.real

LONG_NAME = "test_" + "a_very_long_name_" * 12
FIRST = adds("two", **{"test_two.py": check("two", 2).replace("test_two", LONG_NAME)})
SCRIPT = answers(implement=[FIRST, adds("two", 22)], answer=[{"summary": "Because it is called two."}])


@pytest.fixture
def bot(tmp_path):
    return Bot(tmp_path, SCRIPT, {"LOGNAME": "maintainer"})


@pytest.fixture
def repo(page, bot, tmp_path):
    """Opens the page of a run that waits for its review."""
    repo = Repo.create(tmp_path, project("two"))
    bot.run()
    with serving(tmp_path, json.dumps({"nodes": SCRIPT})) as server:
        page.goto(f"{server.url}#/run/two")
        expect(page.get_by_role("button", name="Approve", exact=True)).to_be_visible()
        yield repo


def heading(page):
    return page.get_by_role("heading", level=1)


def test_a_comment_on_a_line_outlasts_back_and_reaches_the_rework(page, repo):
    press(page, "Diff")
    page.get_by_label("Comment on line 2 of two.py").click()
    page.keyboard.type("Make it 22.")
    page.get_by_label("Your note").fill("Nearly.")
    page.get_by_role("link", name="Runs").click()
    page.go_back()
    expect(page.get_by_label("Your note")).to_have_value("Nearly.")

    press(page, "Approve")
    expect(page.locator("dialog")).to_contain_text("no agent acts on them")
    press(page, "Close")
    press(page, "Request changes")
    expect(node(page, "pr_review")).to_contain_text("×2")
    expect(page.locator(".answer")).not_to_contain_text("comment")
    expect(page.get_by_label("Your note")).to_have_value("")
    node(page, "implement").press("Enter")
    expect(page.locator(".panel")).to_contain_text(re.compile(r"Nearly.*two.py:2\s+> return 2\s+Make it 22", re.S))


def test_the_diff_and_the_buttons_are_in_view_and_large_text_fits(page, repo):
    press(page, "Diff")
    expect(page.locator(".code.added").first).to_be_in_viewport()
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_in_viewport()
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    for tab in ("Review", "Proof"):
        press(page, tab)
        expect(page.locator(".panel table")).to_contain_text("a_very_long_name")
        assert page.locator(".panel").evaluate("(panel) => panel.scrollWidth <= panel.clientWidth")


def test_an_answer_from_the_terminal_takes_the_place_of_the_buttons(page, repo, bot):
    bot("decide", "two", "reject", "-m", "unsafe")
    expect(page.locator(".answer")).to_contain_text("unsafe")
    expect(page.get_by_role("button", name="Approve", exact=True)).to_have_count(0)
    press(page, "Go on")
    expect(node(page, "pr_review")).to_contain_text("×2")


def test_a_question_is_answered_and_a_held_up_merge_goes_on_under_its_new_name(page, repo):
    for button, text, send in (("Ask", "Why 2?", "Send"), ("Rename", "Count to two", "Rename")):
        press(page, button)
        page.locator("dialog").get_by_role("textbox").fill(text)
        press(page, send)
        expect(page.locator("dialog")).to_have_count(0)
    expect(page.locator(".panel")).to_contain_text("Because it is called two.")

    repo.write({"two.py": "in the way"})
    press(page, "Approve")
    expect(page.locator(".notices")).to_contain_text("two.py")
    repo.write({"two.py": None})
    press(page, "Go on")
    expect(heading(page)).to_contain_text("merged")
    assert "Count to two" in repo.git("log", "--merges", "--format=%s")
    press(page, "Archive")
    expect(heading(page)).to_contain_text("archived")
    press(page, "Unarchive")
    expect(heading(page)).not_to_contain_text("archived")


def test_a_subworkflow_opens_and_each_item_has_its_own_question(page, tmp_path):
    nodes = [{"id": "split", "type": "fanout", "items": ["a.py", "b.py"], "target": "ok", "join": "gather"}]
    nodes += [{"id": "ok", "type": "human", "outcomes": ["keep", "drop"]}, {"id": "gather", "type": "join"}]
    inner = {"id": "inner", "type": "subworkflow", "definition": {"entry": "split", "nodes": nodes}}
    write(tmp_path, {"g.json": json.dumps({"nodes": [inner]})})
    Bot(tmp_path).run("g.json")
    with serving(tmp_path) as server:
        page.goto(server.url)
        page.locator("a.card").click()
        page.locator(".question", has_text="b.py").get_by_role("button", name="drop").click()
        expect(page.locator(".question")).to_have_count(1)
        expect(page.locator(".question")).to_contain_text("a.py")
        expect(page.locator("main")).not_to_contain_text("/autodev")
        node(page, "inner").click()
        node(page, "ok").click()
        expect(page.get_by_label("Attempt 2: drop #1 b.py")).to_be_visible()
        press(page, "Diff")
        expect(page.locator(".panel")).to_contain_text("not a git repository")


def test_a_line_that_no_test_pins_is_listed_in_the_proof_and_marked_on_the_diff(page, tmp_path):
    Repo.create(tmp_path, project("two"))
    code = "def two(double=False):\n    if double:\n        return 4\n    return 2\n"
    Bot(tmp_path, answers(implement=[adds("two", **{"two.py": code})])).run()
    with serving(tmp_path) as server:
        page.goto(f"{server.url}#/run/two")
        press(page, "Proof")
        press(page, "two.py:3")
        expect(page.locator(".code.unpinned", has_text="return 4")).to_be_in_viewport()
        expect(page.locator(".code.unpinned", has_text="return 2")).to_have_count(0)
        expect(page.locator(".finding").last).to_contain_text("No test runs")


def test_the_demos_mined_requirement_is_built(page, tmp_path):
    make_sample(tmp_path, None, whole=True)
    Repo(tmp_path).commit({"requirements/requirements.json": "[]"})
    Bot(tmp_path)("run", "--fake", ANSWERS)
    with serving(tmp_path, ANSWERS.read_text()) as server:
        page.goto(f"{server.url}#/run/translations")
        press(page, "Approve")
        expect(node(page, "pr_review")).to_contain_text("waiting")
