"""Where nodes and lines go. Graphviz decides, and is given only numbers: no text from a graph reaches it."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pygraphviz

from bot.graph.model import FanoutNode, Graph

WIDTH, HEIGHT = 200, 48  # of a node
MAX_NODES, MAX_LINES = 200, 500  # Graphviz cannot be interrupted, and its time grows steeply
_LETTER = 6.2  # the width of one, in a label
_MAX_LABEL_CHARS = 32
_GRAPHVIZ = threading.Lock()  # it keeps global state

Point = tuple[float, float]


class Link(NamedTuple):
    source: str
    target: str
    kind: str  # edge, needs or branch
    on: str = "complete"


def links_of(graph: Graph) -> list[Link]:
    links = [Link(edge.source, edge.target, "edge", edge.on) for edge in graph.edges]
    links += [Link(needed, node.id, "needs") for node in graph.nodes for needed in node.needs]
    for node in graph.nodes:
        if isinstance(node, FanoutNode):
            links += branches(node.id, node.target, node.join)
    return links


def branches(fanout: str, target: str, join: str) -> list[Link]:
    return [Link(fanout, target, "branch", "each item"), Link(target, join, "branch", "gathered")]


def drawing(
    ids: Sequence[str], links: Iterable[Link], entry: str | None = None, pinned: Mapping[str, Point] | None = None
) -> dict[str, Any] | None:
    """Centres of nodes, and a curve for the links between each pair. None for a graph that is too large to draw."""
    order = sorted(dict.fromkeys(ids), key=lambda id: id != entry)  # Graphviz finds loops by walking from the first
    number = {id: index for index, id in enumerate(order)}
    lines: dict[tuple[str, str, str], list[str]] = {}
    for link in links:
        if link.source in number and link.target in number:
            lines.setdefault((link.source, link.target, link.kind), []).append(link.on)
    if len(order) > MAX_NODES or len(lines) > MAX_LINES:
        return None
    labels = [_label(outcomes) for outcomes in lines.values()]
    pairs = tuple((number[line[0]], number[line[1]], len(label)) for line, label in zip(lines, labels, strict=True))
    centres, curves = _lay_out(len(order), pairs, _places(order, pinned) if pinned else None) if order else ([], [])
    return {
        "size": [WIDTH, HEIGHT],
        "nodes": dict(zip(order, centres, strict=True)),
        "lines": [
            {"from": source, "to": target, "kind": kind, "on": outcomes, "label": label, **curve}
            for ((source, target, kind), outcomes), label, curve in zip(lines.items(), labels, curves, strict=True)
        ],
    }


def _label(outcomes: list[str]) -> str:
    text = "" if outcomes == ["complete"] else ", ".join(outcomes)
    return text if len(text) <= _MAX_LABEL_CHARS else f"{text[: _MAX_LABEL_CHARS - 1]}…"


def _places(order: list[str], pinned: Mapping[str, Point]) -> tuple[Point, ...]:
    """Nodes that were never placed go in a column to the right."""
    right, top = max(x for x, _ in pinned.values()) + 1.4 * WIDTH, min(y for _, y in pinned.values())
    loose = {id: (right, top + 2 * HEIGHT * row) for row, id in enumerate(id for id in order if id not in pinned)}
    return tuple(pinned.get(id) or loose[id] for id in order)


@lru_cache(maxsize=64)
def _lay_out(
    count: int, pairs: tuple[tuple[int, int, int], ...], places: tuple[Point, ...] | None
) -> tuple[list[Point], list[dict[str, Any]]]:
    """In layers, or around nodes that a person has placed."""
    with _GRAPHVIZ:
        graph = pygraphviz.AGraph(directed=True, strict=False, splines="true", nodesep=0.35, ranksep=0.4)
        graph.graph_attr.update(notranslate="true", esep="+6", sep="+8", nslimit=20, nslimit1=20)
        graph.node_attr.update(shape="box", fixedsize="true", width=WIDTH / 72, height=HEIGHT / 72, label="")
        graph.edge_attr.update(arrowsize=0.7)
        for index in range(count):
            graph.add_node(index, **({"pos": f"{places[index][0]},{-places[index][1]}"} if places else {}))
        for key, (source, target, letters) in enumerate(pairs):
            # The main path is the one with no labels, so that is the one to keep straight.
            graph.add_edge(source, target, key=key, **({"label": _blank(letters)} if letters else {"weight": 4}))
        graph.layout("nop2" if places else "dot")
        centres = [_point(graph.get_node(index).attr["pos"]) for index in range(count)]
        curves = [_curve(graph.get_edge(a, b, key).attr, centres[a], centres[b]) for key, (a, b, _) in enumerate(pairs)]
        graph.close()
    return centres, curves


def _blank(letters: int) -> str:
    """Room for a label. Real text would make Graphviz look for fonts."""
    size = f'width="{letters * _LETTER + 10:.0f}" height="14"'
    return f'<<table border="0" fixedsize="true" {size}><tr><td></td></tr></table>>'


def _curve(attributes: Mapping[str, str], start: Point, end: Point) -> dict[str, Any]:
    """`points` are those of joined cubic Béziers, and `tip` is where the arrow ends."""
    words = (attributes.get("pos") or "").split()
    if not words:  # between nodes that overlap
        return {"points": [start, start, end, end], "tip": end, "at": None}
    points = [_point(word) for word in words if not word.startswith("e,")]
    tip = _point(words[0][2:]) if words[0].startswith("e,") else points[-1]
    return {"points": points, "tip": tip, "at": _point(attributes["lp"]) if attributes.get("lp") else None}


def _point(text: str) -> Point:
    x, y = map(float, text.split(","))
    return round(x, 1), round(-y, 1)  # Graphviz counts upwards
