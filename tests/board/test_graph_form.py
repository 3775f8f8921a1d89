"""The editor's form loses nothing of a graph."""

import json

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from bot.board.graph_form import document_of, form_of
from bot.document.yaml_edit import edit_yaml
from bot.document.yaml_write import to_yaml
from bot.graph.load import load_graph

TRICKY = [
    "on",
    "no",
    "true",
    "null",
    "~",
    "1.10",
    "010",
    "7",
    "1e-07",
    "<<",
    "=",
    "a: b",
    "#",
    " a\n\n",
    "a\r\n",
    "\x85",
]
TEXT = st.sampled_from(TRICKY) | st.text(st.characters(codec="utf-8", exclude_characters="$"), max_size=12)
WORD = TEXT.filter(str.strip)
SCALAR = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT
VALUE = SCALAR | st.lists(SCALAR, max_size=2) | st.dictionaries(TEXT, SCALAR, max_size=2) | st.just("$input.a")
TIMEOUT = st.integers(1, 10**8)
ROUTE = {"lane": WORD, "model": WORD, "reasoningEffort": WORD, "maxTokens": st.integers(1, 9)}
IDS = ["a", "on", "010", "1", "true", "null", "名"]


def node(kind, required=None, **optional):
    shared = {"title": TEXT, "inputs": st.dictionaries(TEXT, VALUE, max_size=2), "attempts": st.integers(1, 3)}
    return st.fixed_dictionaries({"type": st.just(kind), **(required or {})}, optional=shared | optional)


PLAIN = st.one_of(
    node(
        "agent",
        prompt=TEXT,
        writes=st.sampled_from([[], ["docs"]]),
        schema=st.sampled_from([{}, {"type": ["object", "null"], "maximum": 1e21}]),
        models=st.lists(st.fixed_dictionaries({}, optional=ROUTE), max_size=2),
        timeoutMs=TIMEOUT,
        **ROUTE,
    ),
    node("command", {"command": WORD}, timeoutMs=TIMEOUT),
    node("http", {"url": st.just("$input.url")}, body=VALUE, headers=st.dictionaries(TEXT, TEXT, max_size=2)),
    node("human", {"outcomes": st.lists(WORD, max_size=2).map(lambda words: ["complete", *words])}),
    node("join", mode=st.sampled_from(["all", "any", "quorum"])),
    node("gate", newCycle=st.booleans(), consumeInput=st.lists(WORD, max_size=2)),
    node("action", {"uses": st.just("prove")}),
)


@st.composite
def graphs(draw, nodes):
    ids = draw(st.lists(st.sampled_from(IDS), min_size=1, max_size=3, unique=True))
    graph = {"name": draw(WORD), "entry": ids[0], "nodes": [{"id": name, **draw(nodes)} for name in ids], "edges": []}
    for before, after in zip(ids, graph["nodes"][1:], strict=False):
        if draw(st.booleans()):
            after["needs"] = [before]
        else:
            graph["edges"].append({"from": before, "to": after["id"]})
    if draw(st.booleans()):
        fanout = {"id": "f", "type": "fanout", "needs": ids, "items": [draw(VALUE)], "target": "w", "join": "j"}
        graph["nodes"] += [fanout, {"id": "w"}, {"id": "j", "type": "join", "mode": "quorum", "count": 1}]
        graph["edges"].append({"from": "w", "to": "w", "on": "fail"})
        graph |= {"budget": {"maxNodeRuns": 9, "reworkPerEdge": 1}, "concurrency": 3}
    return graph


GRAPHS = graphs(PLAIN | node("subworkflow", {"definition": graphs(PLAIN)}))


@settings(max_examples=40, phases=[Phase.generate], derandomize=True, deadline=None, database=None)
@given(GRAPHS, GRAPHS)
def test_any_graph_can_be_edited_into_any_other(old, new):
    source = to_yaml(old)
    assert repr(document_of(form_of(source))) == repr(old)
    form = form_of(to_yaml(new)).model_copy(update={"source": source})
    saved = edit_yaml(source, document_of(form))
    assert load_graph(saved.encode(), "g.yaml") == load_graph(json.dumps(new).encode(), "g.json")
