"""The board, served from the test's own process, and a browser to look at it."""

import json
import os
import shutil
import socket
import threading
from contextlib import contextmanager, suppress
from unittest import mock
from urllib.parse import parse_qsl, urlsplit

import httpx

from bot.agents.script import Script
from bot.board.server import Server
from bot.loop.project import Project
from bot.loop.work.context import Options
from tests.rigs.bot import environment

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@contextmanager
def serving(path, script=None, **variables):
    """`script` is the text of a `--fake` script."""
    with mock.patch.dict(os.environ, environment(**variables), clear=True):
        options = Options(script=script and Script.load(script.encode(), "script.yaml"))
        server = Server(Project.at(path, dict(os.environ)), options, "maintainer")
        thread = threading.Thread(target=server.run_until_stopped)
        thread.start()
        try:
            yield server
        finally:
            server.should_exit = True
            thread.join()


def client_of(server):
    url = urlsplit(server.url)
    token = dict(parse_qsl(url.query))

    def add_token(request):
        request.url = request.url.copy_with(params=token | dict(request.url.params))

    return httpx.Client(
        base_url=f"http://{url.netloc}", event_hooks={"request": [add_token]}, trust_env=False, timeout=60
    )


class Page:
    """What a run's page asks of the board, without a browser."""

    def __init__(self, client, run):
        self.client, self.run = client, run

    def get(self, name="run", **more):
        answer = self.client.get(f"/api/{name}", params={"id": self.run, **more})
        assert answer.status_code == 200, answer.text
        return answer.json()

    def send(self, verb, **more):
        """Returns the refusal, if there is one, or else waits until the work that follows has ended."""
        if refusal := (self.client.post("/api/command", json={"run": self.run, "verb": verb, **more}).json() or {}):
            return refusal["error"]
        self.until(lambda values: not values.get("work", {}).get("busy"))
        return None

    def decide(self, outcome, **more):
        (question,) = self.get()["questions"]
        return self.send("decide", step=question["step"], outcome=outcome, **more)

    def until(self, holds):
        """Follows the feed until its values are as wanted, and returns them."""
        snapshot = self.client.get("/api/snapshot").json()
        values = snapshot["values"]
        with self.client.stream("GET", "/api/events", params={"after": snapshot["seq"]}) as stream:
            changes = (line.removeprefix("data: ") for line in stream.iter_lines() if line.startswith("data: "))
            while not holds(values):
                values |= json.loads(next(changes))
        return values


def cut_connections(server):
    for connection in list(server.server_state.connections):
        with suppress(OSError):  # an idle one may have closed by itself
            connection.transport.get_extra_info("socket").shutdown(socket.SHUT_RDWR)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.path.realpath(shutil.which("chromium")), args=QUIET)
        yield browser
        browser.close()


def expect(locator):
    from playwright.sync_api import expect

    expect.set_options(timeout=20_000)
    return expect(locator)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def node(page, id):
    return page.locator(f'[data-node="{id}"]')


def centre(node):
    box = node.locator("rect").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, source, to):
    grab(page, source, to)
    page.mouse.up()


def grab(page, source, to):
    """Begins a drag, and leaves the button down."""
    source.hover()
    page.mouse.down()
    page.mouse.move(*to, steps=4)
