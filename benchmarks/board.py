"""The board in Chromium, with 1,000 runs."""

import re
import statistics
import subprocess
import tempfile
import time

from benchmarks.samples import with_history
from bot.loop import run_commands
from bot.loop.project import Project
from tests.rigs.board import chromium
from tests.rigs.bot import AUTODEV, Bot
from tests.rigs.sample import BACKLOG, answers, backlog

WHEN_SHOWN = """text => new Promise(resolve => {
  const look = () => (document.body.textContent.includes(text) ? resolve(Date.now() / 1000) : setTimeout(look, 2));
  look();
})"""


def first_view(browser, url):
    page = browser.new_page()
    began = time.time()
    page.goto(url, wait_until="domcontentloaded")
    return page, page.evaluate(WHEN_SHOWN, "Add done") - began


def event(page, project, title):
    """From before another process's append, to the page's showing it."""
    began = time.time()
    run_commands.rename(project, "two", "maintainer", title)
    return page.evaluate(WHEN_SHOWN, title) - began


def rows():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        repo = with_history(folder, 1000)
        repo.commit({BACKLOG: backlog("two")})
        Bot(folder, answers("two")).run()
        with subprocess.Popen([AUTODEV, "board"], cwd=folder, stdout=subprocess.PIPE, text=True) as board:
            try:
                url = re.search(r"http\S+", board.stdout.readline())[0]
                pages, seconds = zip(*(first_view(browser, url) for _ in range(5)), strict=True)
                for page in pages[1:]:
                    page.close()
                delays = [event(pages[0], Project.at(repo.path), f"Title {number}.") for number in range(20)]
            finally:
                board.terminate()
    yield (
        "Board, first view with 1,000 runs (median)",
        f"{statistics.median(seconds):.2f} s",
        f"worst {max(seconds):.2f} s",
    )
    yield (
        "Board, an event to the page (median)",
        f"{statistics.median(delays) * 1000:.0f} ms",
        f"worst {max(delays) * 1000:.0f} ms",
    )
