import json

import pytest

from bot.config.model import Config
from bot.errors import StepError
from bot.sandbox.http_request import LARGEST_BODY, send
from tests.rigs.web import web


def granting(*servers):
    return Config(grants={"http": {"allow": [server.host for server in servers]}})


def test_json_goes_out_and_comes_back_parsed():
    with web({"/a": (201, {"Content-Type": "application/json"}, '{"id": 7}')}) as server:
        answer = send(granting(server), "POST", f"{server.url}/a", {"X-Why": "test"}, {"title": "é"}, 30)
    assert answer == {"status": 201, "ok": True, "body": {"id": 7}}
    ((_, _, headers, body),) = server.asked
    assert (headers["X-Why"], headers["Host"], json.loads(body)) == ("test", server.host, {"title": "é"})


def test_the_grant_is_checked_at_every_redirect():
    with web() as other, web({"/": (302, {"Location": other.url}, "")}) as first:
        with pytest.raises(StepError, match=f"{other.host} is not granted") as denied:
            send(granting(first), "GET", first.url, {}, None, 30)
        assert (denied.value.code, other.asked) == ("permission_denied", [])
        assert send(granting(first, other), "GET", first.url, {}, None, 30)["body"] == "hello"


def test_a_header_cannot_hold_another():
    with web() as server, pytest.raises(StepError, match="request failed"):
        send(granting(server), "GET", server.url, {"X-Title": "a\r\nX-Other: b"}, None, 30)
    assert server.asked == []


def test_an_answer_past_the_limit_is_refused():
    with web({"/": (200, {}, "x" * (LARGEST_BODY + 1))}) as server, pytest.raises(StepError, match="over 4 MB"):
        send(granting(server), "GET", server.url, {}, None, 30)
