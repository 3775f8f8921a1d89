"""What the editor does to files, through the board's HTTP interface."""

import json
from pathlib import Path

import pytest

from bot.loop.default_branch import SHIPPED
from tests.rigs.bot import Bot
from tests.rigs.repo import write

NESTED = """\
concurrency: 6 # we have the quota
nodes:
  - id: a
    prompt: Go.
    inputs: &shared { x: 1 }
  # Gently.
  - id: inner
    type: subworkflow
    inputs: *shared
    config:
      definition: { concurrency: 2, nodes: [{ id: b, attempts: 1 }] }
"""


def opened(board, name):
    found = board.get("/api/graph", params={"id": name}).json()
    return {"name": name, "opened": name, "form": found["form"], "version": found["version"]}


def form(*nodes, edges=()):
    return {"nodes": [{"fields": fields} for fields in nodes], "edges": [{"from": a, "to": b} for a, b in edges]}


def preview(board, form):
    return board.post("/api/preview", json={"form": form}).json()


@pytest.mark.parametrize("name", ["auto-dev", "swarm", "feature-delivery"])
def test_opening_and_saving_changes_no_byte_and_starts_nothing(board, tmp_path, name):
    assert board.post("/api/save", json=opened(board, name)).status_code == 200
    assert (tmp_path / f"graphs/{name}.yaml").read_bytes() == (SHIPPED / f"{name}.yaml").read_bytes()
    assert not list(tmp_path.glob(".autodev/runs/*"))


def test_saving_changes_only_the_edit_and_may_be_repeated(board, tmp_path):
    write(tmp_path, {"graphs/mine.yaml": NESTED})
    (path := tmp_path / "graphs/mine.yaml").chmod(0o640)
    edit = opened(board, "mine")
    edit["form"]["nodes"][0]["fields"]["prompt"] = "Stop."
    assert [board.post("/api/save", json=edit).status_code for _ in range(2)] == [200, 200]
    assert path.read_text() == NESTED.replace("Go.", "Stop.")
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_json_graph_is_saved_as_json(board, tmp_path):
    write(tmp_path, {"graphs/mine.json": '{"nodes": [{"id": "a", "config": {"prompt": "Go."}}]}'})
    edit = opened(board, "mine")
    edit["form"]["nodes"][0]["fields"] |= {"title": "A", "outcomes": "pass, needs_revision"}
    board.post("/api/save", json=edit)
    (path,) = tmp_path.glob("graphs/*")
    config = {"prompt": "Go.", "outcomes": ["pass", "needs_revision"]}
    assert json.loads(path.read_text()) == {"nodes": [{"id": "a", "title": "A", "config": config}]}


@pytest.mark.parametrize(("began_from", "cause"), [("mine", "has changed on disk"), ("", "exists already")])
def test_a_file_that_was_not_seen_is_replaced_only_on_request_and_is_kept(board, tmp_path, began_from, cause):
    write(tmp_path, {"graphs/mine.yaml": "nodes: [{id: a}]\n"})
    edit = opened(board, "mine") | {"opened": began_from}
    write(tmp_path, {"graphs/mine.yaml": (theirs := "nodes: [{id: b}] # why\n")})
    refused = board.post("/api/save", json=edit).json()
    assert cause in refused["error"]
    backup = board.post("/api/save", json=edit | {"overwrite": refused["version"]}).json()["backup"]
    assert Path(tmp_path, backup).read_text() == theirs


def test_a_problem_names_its_node_or_link_and_its_field(board):
    split = {"id": "split", "type": "fanout", "items": "[1]", "target": "each", "join": "deleted"}
    each = {"id": "each", "inputs": "x: $context.nodes.deleted.output"}
    problems = preview(board, form(split, each, edges=[("each", "deleted")]))["problems"]
    assert [(problem["place"], problem["field"]) for problem in problems] == [
        ({"node": "split"}, "join"),
        ({"node": "each"}, "inputs"),
        ({"from": "each", "to": "deleted", "kind": "edge"}, None),
    ]
    (problem,) = preview(board, form({"id": "a", "inputs": "x: [1"}))["problems"]
    assert (problem["place"], problem["field"]) == ({"node": "a"}, "inputs")


def test_a_node_offers_its_outcomes_before_it_is_filled_in(board):
    nodes = [
        {"id": "c", "type": "command"},
        {"id": "h", "type": "human", "outcomes": "yes, no"},
        {"id": "?", "type": "x"},
    ]
    found = preview(board, form(*nodes))["outcomes"]
    assert found == {"c": ["complete", "fail"], "h": ["yes", "no", "fail", "changed"], "?": ["complete"]}


def test_the_entry_does_not_depend_on_the_order_of_the_edges(board):
    edges = [("b", "c"), ("a", "b")]
    for drawn in (edges, edges[::-1]):
        found = preview(board, form({"id": "c"}, {"id": "b"}, {"id": "a"}, edges=drawn))
        assert found["entry"] == "a"
        assert found["problems"] == []


def test_an_unfinished_graph_can_be_saved_and_does_not_start(board, tmp_path):
    answer = board.post("/api/launch", json={"name": "later", "form": form({"id": "a", "type": "command"})}).json()
    assert answer["problems"] == 1
    assert opened(board, "later")["form"]["nodes"][0]["fields"] == {"id": "a", "type": "command"}
    assert Bot(tmp_path).runs() == {}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"name": "flow", "concurrency": 2}', "flow.json:1:1: `nodes` is missing"),
        ('{"nodes": [{"id": "a", "inputs": {"x": "$context.nodes.b"}}]}', "there is no node `b`"),
        ('{"entry": "a", "nodes": [{"id": "a"}], "edges": [{"from": "a", "to": "a"}]}', "the loop a → a repeats"),
        ('{"test": ["x"], "lanes": 1}', "flow.json:1:17: `lanes`"),
    ],
)
def test_validate_finds_the_same_problems(tmp_path, text, said):
    write(tmp_path, {"flow.json": text})
    assert said in Bot(tmp_path)("validate", "flow.json")


@pytest.mark.parametrize("name", ["../escape", "a/b", ".github", ""])
def test_a_graph_is_saved_under_graphs_or_not_at_all(board, tmp_path, name):
    answer = board.post("/api/save", json={"name": name, "form": {"nodes": [{"fields": {"id": "a"}}]}})
    assert answer.status_code == 400
    assert [*tmp_path.parent.glob("escape*"), *tmp_path.rglob("*.yaml")] == []


def test_no_line_of_the_loop_cuts_through_a_node(board):
    form = board.get("/api/graph", params={"id": "auto-dev"}).json()["form"]
    drawing = board.post("/api/preview", json={"form": form}).json()["drawing"]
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
