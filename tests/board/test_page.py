"""The board in Chromium."""

import json
import re
import threading

import pytest

from tests.rigs.board import cut_connections, expect, node, press, serving
from tests.rigs.bot import Bot
from tests.rigs.github.site import GitHub
from tests.rigs.model import ModelServer, delivers
from tests.rigs.repo import Repo
from tests.rigs.sample import adds, answers, project

pytestmark = pytest.mark.real


def column(page, name):
    return page.get_by_role("region", name=name)


def test_a_run_is_watched_live_sent_back_with_a_note_and_approved(page, tmp_path):
    released = threading.Event()
    with ModelServer() as model:
        model.play(planner=[{"summary": "Plan."}], reviewer=[{"outcome": "pass"}])
        model.script(
            lambda _: released.wait(60) and delivers(adds("two")), delivers(adds("two", 22)), role="implementer"
        )
        repo = Repo.create(tmp_path, project("two", lanes={"default": model.lane()}))
        with serving(repo.path) as server:
            page.goto(server.url)
            expect(column(page, "Queue")).to_contain_text("Add two()")
            press(page, "Work the backlog")
            column(page, "Building").get_by_role("link").click()
            expect(node(page, "implement")).to_contain_text("running")
            released.set()
            expect(node(page, "pr_review")).to_contain_text("waiting")

            page.get_by_label("Your note").fill("It should be 22.")
            press(page, "Request changes")
            expect(node(page, "pr_review")).to_contain_text("×2")
            assert "It should be 22." in model.asked("implementer")[-1].text
            for tab, words in {"Diff": "+    return 22", "Proof": "2 tests passed", "Notes": "should be 22"}.items():
                press(page, tab)
                expect(page.locator(".panel")).to_contain_text(words)
            node(page, "implement").press("Enter")
            expect(page.locator(".panel")).to_contain_text(
                re.compile("Attempt 2.*scripted.*Handoff v2.*Why it ran.*as maintainer decided.*should be 22", re.S)
            )

            press(page, "Approve")
            expect(page.get_by_role("heading", level=1)).to_contain_text("merged")
            press(page, "Archive")
            page.get_by_role("link", name="Runs").click()
            expect(column(page, "Done")).to_contain_text("Nothing has ended yet")
    assert "22" in repo.read("two.py")
    assert [event["actor"] for event in Bot(repo.path).events("two", "decided")] == ["person:maintainer"] * 2


def test_it_catches_up_after_a_lost_connection_and_does_not_poll(page, tmp_path):
    repo = Repo.create(tmp_path, project("two"))
    bot = Bot(repo.path, answers("two"))
    bot.run()
    with serving(repo.path) as server:
        page.goto(server.url)
        expect(page.locator("#connection")).to_have_text("Live")
        asked = len(page.urls)
        page.wait_for_timeout(3000)
        assert [url for url in page.urls[asked:] if "/api/" in url] == []

        page.route("**/api/**", lambda route: route.abort())
        cut_connections(server)
        expect(page.locator("#connection")).to_have_text("Reconnecting…")
        bot("cancel", "two")
        page.unroute("**/api/**")
        expect(column(page, "Done")).to_contain_text("cancelled")
        expect(page.locator("#connection")).to_have_text("Live")


def test_a_blocked_run_takes_a_note_a_name_and_a_resume_and_all_text_stays_text(page, tmp_path):
    trick = '<img src=x onerror="throw 1"><b>bold</b>'
    repo = Repo.create(tmp_path, project({"id": "a/b #1", "title": trick, "body": trick}))
    script = answers(implement=[{"status": "failed", "summary": trick}, adds("two") | {"summary": trick}])
    Bot(repo.path, script).run()
    with serving(repo.path, json.dumps({"nodes": script})) as server:
        page.goto(server.url)
        column(page, "Blocked").get_by_role("link").press("Enter")
        expect(page.locator(".banner.bad")).to_contain_text(trick)
        for button, text, send in (("Note", "Try again.", "Send"), ("Rename", "Plain", "Rename")):
            press(page, button)
            page.locator("dialog").get_by_role("textbox").fill(text)
            press(page, send)
            expect(page.locator("dialog")).to_have_count(0)
        press(page, "Resume")
        expect(page.locator(".prose")).to_contain_text(trick)
        assert page.locator("main img, main b").count() == 0
        press(page, "Pause")
        expect(page.get_by_role("heading", level=1)).to_have_text("Plain paused")
        press(page, "Cancel run")
        press(page, "Cancel the run")
        expect(page.get_by_role("heading", level=1)).to_have_text("Plain cancelled")
        press(page, "Resume")
        expect(page.get_by_role("button", name="Approve", exact=True)).to_be_visible()


def test_on_github_it_follows_the_state_branch_and_a_decision_is_a_link(page, tmp_path, monkeypatch):
    monkeypatch.setattr("bot.board.watcher.GITHUB_SCAN_SECONDS", 0.3)
    with GitHub(tmp_path / "github", project("two")) as github:
        elsewhere = Bot(github.clone(tmp_path / "elsewhere"), answers("two"), github.environ())
        with serving(github.clone(tmp_path / "laptop"), **github.environ()) as server:
            page.goto(server.url)
            expect(column(page, "Queue")).to_contain_text("Add two()")
            elsewhere.run()
            column(page, "In review").get_by_role("link").click()
            (pull,) = github.pulls()
            link = page.get_by_role("link", name="Review on GitHub")
            expect(link).to_have_attribute("href", f"{github.url}/acme/widgets/pull/{pull.number}")
            expect(page.get_by_role("button", name="Approve", exact=True)).to_have_count(0)
            press(page, "Diff")
            expect(page.locator(".panel")).to_contain_text("return 2")
