"""Whatever value stands in whatever place, a reader answers in words."""

import json

import pytest

from bot.backlog.read import read_backlog
from bot.config.load import load_config
from bot.errors import Invalid
from bot.graph.load import load_graph

WRONG = [None, "", "x", "$x.y", -1, 1.5, True, [], [None], [[]], {}, {"x": None}, {"$ref": "#/x"}]
GRAPH = {
    "entry": "a",
    "budget": {"maxNodeRuns": 9},
    "providers": [{"id": "p", "lane": "default"}],
    "layout": {"a": {"x": 1, "y": 1}},
    "nodes": [
        {"id": "a", "config": {"models": [{"provider": "p"}], "schema": {"$schema": "x", "$id": "x", "items": {}}}},
        {"id": "f", "type": "fanout", "needs": ["a"], "items": [1], "target": "h", "join": "j"},
        {"id": "h", "type": "http", "url": "$item", "method": "get", "headers": {"a": "b"}, "timeoutMs": 5},
        {"id": "j", "type": "join", "mode": "quorum", "count": 1},
        {"id": "s", "type": "subworkflow", "definition": {"nodes": [{"id": "u", "type": "action", "uses": "prove"}]}},
    ],
    "edges": [{"from": "j", "to": "s", "on": "complete"}],
}
CONFIG = {
    "test_timeout": "1m",
    "env": {"A": "b"},
    "lanes": {"a": {"adapter": "codex", "fallbacks": [], "price": {"input": 1, "output": 1}}},
    "roles": {"r": "a"},
    "grants": {"http": {"mode": "full", "allow": ["example.com"]}},
    "budgets": {"run": {"usd": 1}},
    "pull_requests": {"title": "{title}"},
}
BACKLOG = {"seeds": [{"id": "a", "title": "A", "body": "", "status": "ready", "needs": ["b"]}, {"title": "b"}]}


def read_strictly(data):
    if problems := read_backlog(data, "seeds.json").problems:
        raise Invalid(problems)


def spoiled(value):
    yield from WRONG
    if isinstance(value, dict):
        yield from (value | {key: wrong} for key in value for wrong in spoiled(value[key]))
    if isinstance(value, list):
        yield from ([*value[:at], wrong, *value[at + 1 :]] for at in range(len(value)) for wrong in spoiled(value[at]))


@pytest.mark.parametrize(
    ("read", "sound"),
    [(lambda data: load_graph(data, "g.json", ["default"]), GRAPH), (load_config, CONFIG), (read_strictly, BACKLOG)],
    ids=["graph", "config", "backlog"],
)
def test_a_wrong_value_gets_a_line_and_a_fix(read, sound):
    read(json.dumps(sound).encode())
    problems = []
    for value in spoiled(sound):
        try:
            read(json.dumps(value).encode())
        except Invalid as invalid:
            assert invalid.problems, value
            problems += invalid.problems
    assert len(problems) > 50
    assert {str(problem) for problem in problems if not (problem.line and problem.fix)} == set()
