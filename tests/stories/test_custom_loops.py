"""The shipped loop as a maintainer might edit it."""

import json

import pytest

from bot.loop.default_branch import SHIPPED
from tests.rigs.sample import BACKLOG, adds, answers, project

LOOP = "graphs/auto-dev.yaml"


def edited(*replacements, nodes=(), edges=()):
    text = (SHIPPED / "auto-dev.yaml").read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    listed = ["".join(f"  - {json.dumps(each)}\n" for each in items) for items in (nodes, edges)]
    return {LOOP: text.replace("\nedges:\n", "{}\nedges:\n{}".format(*listed))}


@pytest.mark.parametrize("between", [{"type": "command", "command": "true"}, {"prompt": "Sum up.", "writes": []}])
def test_a_review_finds_its_pull_request_across_other_nodes(local, between):
    graph = edited(
        ("{ from: pr, to: pr_review }", "{ from: pr, to: preview }"),
        nodes=[{"id": "preview", **between}],
        edges=[{"from": "preview", "to": "pr_review"}],
    )
    script = answers("two") | ({"preview": [{"summary": "Summed up."}]} if "prompt" in between else {})
    repo, bot = local(project("two", grants={"command": {"allow": ["true"]}}) | graph, script)
    bot.run()
    assert repo.git("branch", "--list", "autodev/*").split() == ["autodev/two"]

    bot("decide", "two", "approve")
    bot.run()
    assert bot.status("two")["status"] == "done"
    assert repo.read("two.py") == adds("two")["files"]["two.py"]


def test_a_question_about_a_new_plan_is_not_taken_for_a_review_of_the_code(local):
    graph = edited(
        ("{ from: pr_review, to: implement, on: reject }", "{ from: pr_review, to: rethink, on: reject }"),
        nodes=[{"id": "rethink", "prompt": "Plan again.", "writes": []}, {"id": "agree", "type": "human"}],
        edges=[
            {"from": "rethink", "to": "agree"},
            {"from": "agree", "to": "implement", "on": "approve"},
            {"from": "agree", "to": "rethink", "on": "reject"},
        ],
    )
    repo, bot = local(project("two") | graph, answers("two", rethink=[{"summary": "Another way."}]))
    bot.run()
    bot("decide", "two", "reject", "-m", "Think again.")
    bot.run()
    assert bot.status("two")["node"] == "agree"
    assert "autodev/two+agree" in repo.git("branch", "--list")


def test_mining_works_whatever_its_node_role_and_input_are_called(local):
    graph = edited(("role: analyst", "role: general"), ("analyst", "scout"), ("rejected_before:", "not_again:"))
    files = project(mine_without_seeds=True) | graph
    files[BACKLOG] = json.dumps([{"id": "old", "title": "Rewrite it all", "status": "rejected"}])
    _, bot = local(files, {"scout": [{"summary": "An idea.", "output": {"title": "rewrite it ALL", "body": ""}}]})
    assert "was rejected before" in bot.run()
