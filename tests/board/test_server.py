"""The board's HTTP interface: who may use it, and what the editor does to files."""

import json
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest

from bot.graph.load import load_graph
from bot.loop.default_branch import SHIPPED
from tests.rigs.board import serving
from tests.rigs.bot import Bot
from tests.rigs.repo import Repo, write
from tests.rigs.sample import adds, answers, project


@pytest.fixture
def board(tmp_path):
    with serving(tmp_path) as server:
        url = urlsplit(server.url)
        with httpx.Client(
            base_url=f"http://{url.netloc}", params=dict(parse_qsl(url.query)), trust_env=False
        ) as client:
            yield client


def save(board, name, opened=None, **more):
    opened = opened or board.get("/api/graph", params={"id": name}).json()
    return board.post("/api/save", json={"name": name, "form": opened["form"], "opened": opened["version"], **more})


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


@pytest.mark.parametrize("name", ["auto-dev", "swarm", "feature-delivery"])
def test_opening_and_saving_changes_no_meaning_and_starts_nothing(board, tmp_path, name):
    warned = save(board, name)
    assert (warned.status_code, "ships with autodev" in warned.text) == (409, True)
    assert save(board, name, accepted=warned.json()["version"]).status_code == 200
    saved, shipped = (load_graph((at / f"{name}.yaml").read_bytes(), name) for at in (tmp_path / "graphs", SHIPPED))
    assert saved == shipped
    assert not list(tmp_path.glob(".autodev/runs/*"))


def test_saving_loses_no_edit_made_on_disk_and_no_comment_without_asking(board, tmp_path):
    write(tmp_path, {"graphs/mine.yaml": "nodes: [{id: a}]\n"})
    opened = board.get("/api/graph", params={"id": "mine"}).json()
    write(tmp_path, {"graphs/mine.yaml": (edited := "nodes: [{id: b}] # why\n")})
    asked = save(board, "mine", opened).json()
    assert ["changed on disk" in asked["concerns"][0], "comments" in asked["concerns"][1]] == [True, True]
    kept = save(board, "mine", opened, accepted=asked["version"]).json()["kept"]
    assert Path(tmp_path, kept).read_text() == edited


@pytest.mark.parametrize("name", ["../escape", "a/b", ".github", ""])
def test_a_graph_is_saved_under_graphs_or_not_at_all(board, tmp_path, name):
    answer = board.post("/api/save", json={"name": name, "form": {"nodes": [{"fields": {"id": "a"}}]}})
    assert (answer.status_code, list(tmp_path.parent.glob("escape*")), list(tmp_path.rglob("*.yaml"))) == (400, [], [])


def test_no_line_of_the_loop_cuts_through_a_node(board):
    form = board.get("/api/graph", params={"id": "auto-dev"}).json()["form"]
    drawing = board.post("/api/preview", json=form).json()["drawing"]
    (width, height), lines = drawing["size"], drawing["lines"]
    curves = [line["points"][at : at + 4] for line in lines for at in range(0, len(line["points"]) - 1, 3)]
    weights = [[(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3] for t in (n / 20 for n in range(21))]
    points = [
        [sum(w * p[axis] for w, p in zip(each, curve, strict=True)) for axis in (0, 1)]
        for curve in curves
        for each in weights
    ]
    assert len(lines) > 25
    for left, top in drawing["nodes"].values():
        assert not any(abs(x - left) < width / 2 - 2 and abs(y - top) < height / 2 - 2 for x, y in points)
