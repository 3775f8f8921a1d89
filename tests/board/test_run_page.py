"""How a run stands, as the board, `status` and `show` tell it."""

import json
import os
import signal
import subprocess
import threading

import pytest

from bot.engine.fold import replay
from bot.loop.project import Project
from bot.loop.run_view import proofs_of
from tests.rigs.board import Page, client_of, serving
from tests.rigs.bot import AUTODEV, Bot, environment
from tests.rigs.github.site import GitHub
from tests.rigs.model import ModelServer, delivers, finish
from tests.rigs.repo import Repo, write
from tests.rigs.sample import CONFIG, adds, answers, project

SCRIPT = answers(implement=[adds("two") | {"warnings": ["Breaking."]}, adds("two", 22, returns=21), adds("two", 22)])
SCRIPT["answer"] = [{"summary": "It is called two."}]


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path, project("two"))


@pytest.fixture
def bot(tmp_path):
    return Bot(tmp_path, SCRIPT, {"LOGNAME": "maintainer"})


@pytest.fixture
def two(repo, bot):
    """The page of a run that waits for its review."""
    bot.run()
    with serving(repo.path, json.dumps({"nodes": SCRIPT})) as server, client_of(server) as client:
        yield Page(client, "two")


def texts(page):
    return " ".join(notice["text"] for notice in page.get()["notices"])


def run_graph(bot, board, nodes, edges=()):
    graph = {"entry": nodes[0]["id"], "nodes": nodes, "edges": list(edges)}
    write(bot.path, {"g.json": json.dumps(graph)})
    bot.run("g.json")
    (run,) = bot.runs()
    board.post("/api/command", json={"run": run, "verb": "rename", "text": "Seen at once"})
    return Page(board, run)


def fanout(items, target):
    return [
        {"id": "split", "type": "fanout", "items": items, "target": target["id"], "join": "gather"},
        target,
        {"id": "gather", "type": "join"},
    ]


def test_an_answer_from_the_terminal_shows_and_is_not_replaced_unseen(two, bot):
    assert texts(two) == "implement warns: Breaking."
    bot("decide", "two", "approve", "-m", "fine")
    assert "replaces your earlier answer, approve. fine" in bot("decide", "two", "reject", "-m", "unsafe")
    assert "reject: unsafe" in two.decide("approve")
    (question,) = two.get()["questions"]
    assert question["answer"]["note"] == "unsafe"
    assert "retry" in two.get()["commands"]
    assert "answered reject" in bot("status", "two")

    assert two.decide("approve", replaces=question["answer"]["id"]) is None
    assert two.get()["state"] == "done"
    assert [answer["note"] for answer in two.get()["replaced"]] == ["fine", "unsafe"]

    for verb in ("archive", "unarchive"):
        two.send(verb)
        assert ("1 archived run" in bot("status")) == (verb == "archive")


def test_a_rework_is_told_the_comments_on_lines_and_no_old_proof_stands_beside_its_diff(two, bot, repo):
    (file,) = [file for file in two.get("diff")["files"] if file["path"] == "two.py"]
    code, _, line = file["lines"][-1]
    bot("note", "two", "Keep it short.")
    two.decide("reject", text="Not yet.", comments=[{"path": "two.py", "line": line, "code": code, "text": "22."}])

    second, third = (dict(two.get("node", node="implement", attempt=n)["attempt"]["told"]) for n in (2, 3))
    assert "Not yet.\n\ntwo.py:2\n> return 2\n22." in second["Why it ran"]
    assert second["Notes from a maintainer"] == "Keep it short."
    assert "verify ended with fail" in third["Why it ran"]
    assert "Not yet." in bot("show", "two", "implement", "--attempt", 2)
    assert "Not proved" in bot("show", "two", "implement")

    repo.commit({"other.py": "x = 1\n"})
    two.decide("approve")
    proofs = two.get()["proofs"]
    assert "Red" in [row["name"] for row in proofs["change"]["rows"]]
    assert proofs["merge"]["passed"]

    events = Project.at(repo.path).store.load("two").events
    for run in (replay(events[:count]) for count in range(1, len(events))):
        if (proof := proofs_of(run).change) and not run.facts.get("trials"):
            assert proof.tree == repo.repository.tree(run.checkpoint.commit)


@pytest.mark.real
def test_an_approval_after_a_push_says_why_it_does_not_count(two, bot, repo):
    repo.git("switch", "--quiet", "autodev/two")
    repo.commit({"NOTES.md": "Mine.\n"})
    repo.git("switch", "--quiet", "main")
    assert "commits that are not shown here" in two.get()["questions"][0]["why"]
    two.decide("approve")
    assert "came before this commit was proved" in two.get()["questions"][0]["why"]
    assert "does not count" in bot("show", "two").text.split("\n\n")[0]


@pytest.mark.real
def test_a_merge_that_was_held_up_can_be_tried_again(two, repo):
    repo.write({"two.py": "in the way"})
    two.decide("approve")
    assert "two.py" in texts(two)
    assert "retry" in two.get()["commands"]

    config = repo.read(CONFIG)
    repo.write({"two.py": None})
    repo.commit({CONFIG: "test: ["})
    two.send("retry")
    assert CONFIG in two.until(lambda values: True)["work"]["errors"][0]
    repo.commit({CONFIG: config})
    two.send("retry")
    assert two.get()["state"] == "done"
    assert two.until(lambda values: True)["work"]["errors"] == []


def test_a_failure_shows_beside_an_open_question(bot, board):
    nodes = [{"id": "start", "type": "gate"}, {"id": "ok", "type": "human"}]
    nodes += [{"id": "why", "type": "action", "uses": "ask", "inputs": {"question": "Which colour?"}}]
    nodes += [{"id": "broken", "type": "command", "command": "echo no disk >&2; false"}]
    page = run_graph(bot, board, nodes, [{"from": "start", "to": node["id"]} for node in nodes[1:]])
    assert "no disk" in texts(page)
    assert [question["kind"] for question in page.get()["questions"]] == ["decision", "text"]
    said = bot("status", page.run)
    for words in ("no disk", "Which colour?", "Decide:"):
        assert words in said
    assert page.get("diff")["in_repository"] is False


def test_an_agents_question_is_answered_on_the_board_and_its_step_goes_on(tmp_path):
    script = {"write": [{"status": "failed", "question": "Which colour?"}, {"summary": "Painted."}]}
    with serving(tmp_path, json.dumps({"nodes": script})) as server, client_of(server) as board:
        page = run_graph(Bot(tmp_path, script), board, [{"id": "write"}])
        assert "Which colour?" in page.get()["questions"][0]["why"]
        assert page.until(lambda values: True)[f"run:{page.run}"]["stage"] == "review"
        page.send("note", text="Green.")
        assert page.get()["state"] == "done"
        assert ["Notes from a maintainer", "Green."] in page.get("node", node="write")["attempt"]["told"]


def test_each_question_of_a_fanout_names_its_item(bot, board):
    page = run_graph(bot, board, fanout(["a.py", {"b": 1}], {"id": "ok", "type": "human", "outcomes": ["yes", "no"]}))
    questions = page.get()["questions"]
    assert [question["item"] for question in questions] == ["#0 a.py", '#1 {"b": 1}']
    assert "/autodev" not in json.dumps(page.get())
    assert "(item #0 a.py)" in bot("status", page.run)


def test_one_failed_item_among_many_is_found_even_in_a_subworkflow(tmp_path, board):
    bot = Bot(tmp_path, {"inner/each": [{}, {"outcome": "fail", "summary": "Bad file."}, {}]})
    inner = {"entry": "split", "concurrency": 1, "nodes": fanout(list(range(60)), {"id": "each", "writes": []})}
    inner["edges"] = [{"from": "each", "to": "gather", "on": "fail"}]
    page = run_graph(bot, board, [{"id": "inner", "type": "subworkflow", "definition": inner}])
    assert texts(page) == "inner/each failed for 1 item: #1 1"
    assert list(page.get(node="inner/each")["drawing"]["nodes"]) == ["split", "each", "gather"]
    node = page.get("node", node="inner/each")
    assert len(node["attempts"]) == 60
    assert node["attempt"]["summary"] == "Bad file."
    assert "Bad file." in bot("show", page.run, "inner/each")


@pytest.mark.real
def test_a_run_whose_process_is_killed_is_stopped_and_can_be_resumed(tmp_path):
    asked, killed = threading.Event(), threading.Event()
    with ModelServer() as model:
        model.play(planner=[{"summary": "Plan."}], reviewer=[{"outcome": "pass"}])
        model.script(lambda _: (asked.set(), killed.wait(60), delivers(adds("two")))[-1], role="implementer")
        Repo.create(tmp_path, project("two", lanes={"default": model.lane()}))
        with serving(tmp_path) as server, client_of(server) as client:
            page = Page(client, "two")
            with subprocess.Popen([AUTODEV, "run"], cwd=tmp_path, env=environment(), process_group=0) as process:
                assert asked.wait(60)
                assert page.get()["state"] == "running"
                os.killpg(process.pid, signal.SIGKILL)
            killed.set()
            page.until(lambda values: values.get("run:two", {}).get("state") == "stopped")
            assert Bot(tmp_path).status("two")["state"] == "stopped"
            assert "stopped" in Bot(tmp_path)("status")
            assert "resume" in page.get()["commands"]
            page.send("resume")
            assert page.get()["state"] == "waiting"


@pytest.mark.real
def test_on_github_a_note_from_the_board_reaches_the_model_and_a_review_there_merges(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.board.watcher.GITHUB_SCAN_SECONDS", 0.3)
    with ModelServer() as model:
        model.play(planner=[{"summary": "Plan."}], reviewer=[{"outcome": "pass"}])
        model.script(finish(status="failed", summary="Which number?"), delivers(adds("two", 22)), role="implementer")
        with GitHub(tmp_path / "github", project("two", lanes={"default": model.lane()})) as github:
            elsewhere = Bot(github.clone(tmp_path / "elsewhere"), None, github.environ())
            elsewhere.run()
            with serving(github.clone(tmp_path / "laptop"), **github.environ()) as server, client_of(server) as client:
                page = Page(client, "two")
                assert "Which number?" in texts(page)
                page.send("note", text="Twenty-two.")
                page.send("resume")
                assert "Twenty-two." in model.asked("implementer")[-1].text

                (pull,) = github.pulls()
                assert f"/pull/{pull.number}" in page.get()["questions"][0]["url"]
                assert "a decision is a review" in page.decide("approve")
                assert "two.py" in [file["path"] for file in page.get("diff")["files"]]
                github.approve(pull)
                elsewhere.run()
                page.until(lambda values: values["run:two"]["merged"])
                assert page.get()["proofs"]["change"]["passed"]


@pytest.mark.real
def test_a_question_about_the_change_is_answered_and_its_run_is_put_away(two, bot):
    two.send("ask", text="Why 2?")
    assert "It is called two." in json.dumps(two.get()["questions"])
    assert bot.run().code == 0
    assert "1 archived run" in bot("status")
