import json
import re
from pathlib import Path

import pytest

from bot.graph.actions import ACTIONS
from bot.graph.format import NODE_KEYS, GraphKeys
from bot.graph.load import check_graph, load_graph
from bot.graph.model import Route

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/graphs.md").read_text(encoding="utf-8")
LANES = ("default", "local")


def load(text, lanes=LANES):
    return load_graph(text.encode(), "graphs/g.yaml", lanes)


def check(text, lanes=LANES, **options):
    graph, problems = check_graph(text.encode(), "g.yaml", lanes, **options)
    return graph, [str(problem).removeprefix("g.yaml:") for problem in problems]


@pytest.mark.parametrize("path", sorted(ROOT.glob("graphs/*.yaml")), ids=lambda path: path.name)
def test_shipped_graphs_are_clean(path):
    assert check_graph(path.read_bytes(), path.name, ["default"])[1] == []


@pytest.mark.parametrize("example", re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL), ids=lambda text: text[:14])
def test_documented_graphs_are_clean(example):
    assert check(example)[1] == []


def test_every_key_and_action_is_documented():
    keys = {field.alias for model in (GraphKeys, *NODE_KEYS.values()) for field in model.model_fields.values()}
    assert [word for word in (*keys, *NODE_KEYS, *ACTIONS) if not re.search(f"`{re.escape(word)}[`:]", PAGE)] == []


def test_keys_mean_the_same_on_a_node_and_under_its_config():
    keys = "title: T, attempts: 2, maxFailures: 5, timeoutMs: 1500, writes: docs, schema: {type: object}, outcome: done"
    graph = load(f"nodes: [{{id: a, {keys}}}]")
    assert graph == load(f"nodes: [{{id: a, type: agent, config: {{{keys}}}}}]")
    node = graph.by_id["a"]
    assert (graph.name, node.attempts, node.max_failures, node.timeout) == ("g", 2, 5, 1.5)
    assert (node.writes, node.contract, node.outcomes) == (("docs",), {"type": "object"}, ("done",))


def test_yaml_means_what_its_author_meant():
    graph = load("""
        name: 2027-01-31
        entry: 1
        x-shared: &shared {attempts: 2}
        nodes:
          - {id: 1, type: human, outcomes: [yes, no, true]}
          - {id: 010, type: command, command: true, inputs: {version: 1.10, count: 3}, needs: , <<: *shared}
        edges:
          - {from: 1, to: 010, on: no}
    """)
    assert (graph.name, graph.targets) == ("2027-01-31", {("1", "no"): ["010"]})
    assert graph.by_id["1"].outcomes == ("yes", "no", "true")
    node = graph.by_id["010"]
    assert (node.command, node.inputs, node.attempts) == ("true", {"version": "1.10", "count": 3}, 2)


@pytest.mark.parametrize(
    ("provider", "keys", "routes"),
    [
        ("id: default, adapter: other, model: host-default", "lane: default", [Route(lane="default")]),
        ("id: local, model: m, maxTokens: 9", "lane: local", [Route(lane="local", model="m", max_tokens=9)]),
        ("id: p, adapter: local, model: m", "provider: p, model: host-default", [Route(lane="local")]),
        (
            "id: p, lane: local, reasoningEffort: low",
            "lane: p, model: m",
            [Route(lane="local", model="m", reasoning_effort="low")],
        ),
        ("id: p, adapter: other", "lane: p", []),
        (
            "id: p, lane: local",
            "models: [{provider: p, model: a}, {model: b}]",
            [Route(lane="local", model="a"), Route(model="b")],
        ),
    ],
)
def test_a_provider_picks_a_lane_and_a_model(provider, keys, routes):
    assert list(load(f"providers: [{{{provider}}}]\nnodes: [{{id: a, {keys}}}]").by_id["a"].routes) == routes


def test_every_problem_is_listed_at_once_with_its_line():
    graph, problems = check("""entry: write
nodes:
  - id: write
    config:
      promt: x
      lane: locl
    inputs:
      notes: $nodes.reveiw.output
  - {id: review, outcomes: [pass, needs_revision]}
  - {id: lost}
edges:
  - {from: write, to: review}
  - {from: review, to: write, on: needs_revison}
  - {from: review, to: wrte, on: pass}
concurrency: 0
""")
    assert graph is None
    assert problems == [
        '5:7: Node "write": unknown key `promt`. Did you mean `prompt`?',
        '6:7: Node "write": there is no lane `locl`. Did you mean `local`? Lanes are in .github/autodev.yml.',
        '8:7: Node "write": there is no node `reveiw`. Did you mean `review`?',
        '10:5: Node "lost": it cannot be reached from the entry, "write". Add an edge that leads to it, or remove it.',
        '13:31: Edge review → write: node "review" never ends with `needs_revison`. Did you mean `needs_revision`?',
        "14:20: Edge review → wrte: there is no node `wrte`. Did you mean `write`?",
        "15:1: `concurrency` should be greater than or equal to 1. The most steps that run at once.",
    ]


@pytest.mark.parametrize(
    ("keys", "lines"),
    [("promt: x", [3, 6]), ("attempts: 0", [3, 6]), ("outcoms: [pass]", [3]), ("outcomes: {pass: 1}", [3])],
)
def test_an_edge_is_judged_unless_its_sources_outcomes_are_at_fault(keys, lines):
    _, problems = check(f"entry: a\nnodes:\n- {{id: a, {keys}}}\n- id: b\nedges:\n- {{from: a, to: b, on: pass}}")
    assert [int(problem.split(":")[0]) for problem in problems] == lines


def test_a_broken_part_hides_no_other_problem_and_invents_none():
    _, problems = check("""entry: a
nodes:
  - {id: a, type: comand}
  - {id: b, needs: [a, c]}
  - {id: c, needs: [b]}
  - {id: f, type: fanout, target: w, join: j}
  - {id: w, inputs: {x: $item}}
  - {id: j, type: join}
  - {id: d}
  - {id: lost}
edges:
  - {form: j, to: d}
""")
    assert sorted({int(problem.split(":")[0]) for problem in problems}) == [3, 4, 6, 10, 12]


FAN = "{id: f, type: fanout, items: [1], target: w, join: j}, {id: w}"
PR = "entry: pr\nnodes: [{id: pr, type: action, uses: open-pr}, {id: ask, type: human}]\nedges: [{from: pr, to: ask}, "


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "`nodes` is missing"),
        ("nodes: []", "`nodes` is empty"),
        ("[a]", "must be a mapping"),
        ("nodes: [a]", "Node 1: this must be a mapping"),
        ("apiVersion: 1\nnodes: [{id: a}]", "Choose from `2`."),
        ("nodes: [{prompt: x}]", "`id` is missing"),
        ("nodes: [{id: a/b}]", "`id` is malformed"),
        ("nodes: [{id: a}, {id: a}]", "same id"),
        ("nodes: [{id: a, type: comand}]", "Did you mean `command`?"),
        ("nodes: [{id: a, command: make}]", "Add `type: command`"),
        ("nodes: [{id: a, type: command}, {id: b, needs: a}]", "`command` is missing"),
        ("nodes: [{id: a, prompt: do this, then that}]", "put the whole text in quotes"),
        ("nodes: [{id: a, role: x, config: {role: y}}]", "on the node and in its `config`"),
        ("nodes: [{id: a, writes: [../up]}]", "leaves the workspace"),
        ("nodes: [{id: a, cwd: /tmp}]", "leaves the workspace"),
        ("nodes: [{id: a, outcomes: []}]", "at least one outcome"),
        ("nodes: [{id: a, type: http, url: example.com}]", "is not a URL"),
        ("nodes: [{id: a, needs: [a]}]", "needs itself"),
        ("nodes: [{id: a, needs: [b]}, {id: b, needs: [a]}, {id: c, needs: [a]}]", "cycle: a → b → a"),
        ("nodes: [{id: spec}, {id: b, needs: [spek]}]", "Did you mean `spec`?"),
        ("entry: stat\nnodes: [{id: start}]", "Did you mean `start`?"),
        ("nodes: [{id: a}, {id: b}]\nedges: [{from: a, to: b}]", "`entry: a`"),
        ("entry: a\nnodes: [{id: a, type: human}]\nedges: [{from: a, to: a}]", "Choose from `approve`, `reject`"),
        ("nodes: [{id: a}]\nbudget: {maxNodeRuns: 0}", "`budget.maxNodeRuns` should be greater"),
        ("nodes: [{id: a, inputs: {x: [$inputs.x]}}]", "Did you mean `$input`?"),
        ("nodes: [{id: a, inputs: {x: $nodes.a.files}}]", "Did you mean `$nodes.a.output.files`?"),
        ("nodes: [{id: a, inputs: {x: $item}}]", "only in the branches of a fanout"),
        ("nodes: [{id: a, schema: {type: strng}}]", "not a usable JSON Schema"),
        ("nodes: [{id: a, schema: {items: {$ref: other.json}}}]", "Nothing is fetched"),
        ("nodes: [{id: a, type: action, uses: proof}]", "Did you mean `prove`?"),
        (PR + "{from: ask, to: pr, on: changed}]", "`from: pr` and `on: changed`"),
        (PR + "{from: pr, to: pr, on: changed}]", "`from: ask` and `on: changed`"),
        (f"entry: f\nnodes: [{FAN}, {{id: j}}]", "is not a join"),
        (f"entry: f\nnodes: [{FAN}]", "no node `j`"),
        ("nodes: [{id: a}, {id: j, type: join, needs: [a], mode: quorum, count: 2}]", "Lower `count`"),
        (
            "nodes: [{id: a, type: subworkflow, definition: {nodes: [{id: b, needs: a}]}}]",
            '1:65: Node "b": there is no',
        ),
        ("nodes: [{id: a}]\npermissions: {command: {mode: full}}", "A graph cannot grant anything"),
        ("nodes: [{id: a}]\nproviders: [{id: local, baseUrl: x}]", "unknown key `baseUrl`"),
    ],
)
def test_one_mistake_gives_one_problem(text, words):
    graph, (problem,) = check(text)
    assert graph is None
    assert words in problem


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("nodes: [{id: a, type: command, command: echo $input.name}]", "$INPUT_<NAME>"),
        ("nodes: [{id: a, type: http, url: 'https://example.com/$input.id'}]", "whole value"),
        ("nodes: [{id: a, lane: fast}]", "no lane `fast`"),
        ("nodes: [{id: a}]\nproviders: [{id: fast, adapter: other}]", "usual lane"),
        ("entry: a\nnodes: [{id: a}, {id: b}]\nedges: [{from: a, to: b}, {from: a, to: b}]", "starts twice"),
    ],
)
def test_a_likely_slip_is_a_warning(text, words):
    graph, (problem,) = check(text, lanes=())
    assert graph
    assert "warning" in problem
    assert words in problem


def test_a_missing_grant_is_a_warning_in_subworkflows_too():
    text = (
        "nodes:\n- id: s\n  type: subworkflow\n  definition:\n    nodes:\n    - {id: c, type: command, command: twine}"
    )
    graph, problems = check(text, denial=lambda node: "`twine` is not granted." if node.type == "command" else None)
    assert graph
    assert problems == ['6:30: warning: Node "c": `twine` is not granted.']


def chain(length):
    return [{"id": f"n{n}", "needs": [f"n{n - 1}"] * (n > 0)} for n in range(length)]


def test_a_long_chain_loads_and_a_long_cycle_is_told_briefly():
    nodes = chain(3000)
    assert len(load(json.dumps({"entry": "n0", "nodes": nodes})).nodes) == 3000
    nodes[0]["needs"] = ["n2999"]
    (problem,) = check(json.dumps({"nodes": nodes}))[1]
    assert "cycle" in problem
    assert len(problem) < 200


@pytest.mark.parametrize("name", ["g.json", "g.yaml"])
def test_too_many_nodes_are_refused(name):
    graph, (problem,) = check_graph(json.dumps({"nodes": ["x"] * 100_000}).encode(), name)
    assert graph is None
    assert "more than 20,000" in problem.message


def test_subworkflows_nest_eight_deep():
    def nested(depth):
        node = {"id": "s", "type": "subworkflow", "config": {"definition": nested(depth - 1)}} if depth else {"id": "a"}
        return {"nodes": [node]}

    assert check(json.dumps(nested(8)))[1] == []
    (problem,) = check(json.dumps(nested(9)))[1]
    assert "more than 8 deep" in problem
