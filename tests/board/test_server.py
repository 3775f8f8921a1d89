"""The board's HTTP interface: who may use it, and how changes reach the page."""

import json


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
    assert number == f"id: {seq + 1}"
    assert json.loads(data.removeprefix("data: "))["loop"]["on"] is False
    assert "event: resync" in board.get("/api/events", params={"after": seq + 99}).text
