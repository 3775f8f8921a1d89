"""The board's HTTP interface: who may use it, and how changes reach the page."""

import json

import pytest

from tests.rigs.bot import Bot
from tests.rigs.repo import Repo
from tests.rigs.sample import adds, answers, project


def test_it_needs_its_token_its_own_host_and_its_own_origin(board):
    assert board.base_url.host == "127.0.0.1"
    assert "default-src 'none'" in board.get("/").headers["content-security-policy"]
    assert board.get("/api/snapshot").status_code == 200
    refused = [
        board.get("/", params={"token": ""}),
        board.get("/api/snapshot", params={"token": "guess"}),
        board.get("/api/events", params={"token": "guess"}),
        board.get("/api/snapshot", headers={"Host": "example.invalid"}),
        board.post("/api/loop", json={"on": False}, headers={"Origin": "http://example.invalid"}),
    ]
    assert [answer.status_code for answer in refused] == [403] * 5
    assert board.get("/api/snapshot").json()["values"]["loop"]["on"] is True


def test_changes_come_by_number_and_a_gap_asks_for_a_snapshot(board):
    seq = board.get("/api/snapshot").json()["seq"]
    board.post("/api/loop", json={"on": False})
    with board.stream("GET", "/api/events", params={"after": seq}) as stream:
        lines = filter(None, stream.iter_lines())
        _, number, data = next(lines), next(lines), next(lines)
    assert (number, json.loads(data.removeprefix("data: "))["loop"]["on"]) == (f"id: {seq + 1}", False)
    assert "event: resync" in board.get("/api/events", params={"after": seq + 99}).text


@pytest.fixture
def waiting(tmp_path):
    bot = Bot(Repo.create(tmp_path, project("two")).path, answers(implement=[adds("two"), adds("two", 22)]))
    bot.run()
    return bot


def test_an_answer_shows_until_it_takes_effect_or_is_replaced(waiting, board):
    def shown():
        return [question["answer"] for question in board.get("/api/run", params={"id": "two"}).json()["questions"]]

    assert shown() == [None]
    for outcome in ("approve", "reject"):
        waiting("decide", "two", outcome)
        assert shown() == [outcome]
    waiting.run()
    assert shown() == [None]
