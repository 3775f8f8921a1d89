"""A graph drawn in Mermaid, coloured by how far a run has come."""

import re
from collections import defaultdict
from collections.abc import Iterator

from bot.engine.state import Run
from bot.graph.model import FanoutNode, Graph, Node

SHAPES = {
    "human": '(["{}"])',
    "gate": '{{"{}"}}',
    "fanout": '[/"{}"\\]',
    "join": '[\\"{}"/]',
    "subworkflow": '[["{}"]]',
}
COLOURS = {"finished": "#2da44e", "running": "#0969da", "waiting": "#bf8700", "failed": "#cf222e"}


def diagram(graph: Graph, run: Run | None = None) -> str:
    """Nodes go by number, since an id such as `end` is a word of Mermaid's own."""
    names = {node.id: f"n{number}" for number, node in enumerate(graph.nodes)}
    lines = [names[node.id] + SHAPES.get(node.type, '["{}"]').format(_label(node.id)) for node in graph.nodes]
    lines += [f"{names[source]} {arrow} {names[target]}" for source, arrow, target in _arrows(graph)]
    if run:
        lines += _colours(run, names)
    return "\n  ".join(["flowchart TD", *lines])


def _arrows(graph: Graph) -> Iterator[tuple[str, str, str]]:
    outcomes = defaultdict(list)
    for edge in graph.edges:
        outcomes[edge.source, edge.target].append(edge.on)
    for (source, target), on in outcomes.items():
        yield source, "-->" if on == ["complete"] else f'-->|"{_label(", ".join(on))}"|', target
    for node in graph.nodes:
        yield from _own_arrows(node)


def _own_arrows(node: Node) -> Iterator[tuple[str, str, str]]:
    yield from ((upstream, "-->", node.id) for upstream in node.needs)
    if isinstance(node, FanoutNode):
        yield node.id, '-.->|"each"|', node.target
        yield node.id, '-.->|"gather"|', node.join


def _colours(run: Run, names: dict[str, str]) -> Iterator[str]:
    statuses = {step.path: step.status for step in (*run.steps.values(), *run.open.values())}
    for status, colour in COLOURS.items():
        if members := [name for id, name in names.items() if statuses.get(id) == status]:
            yield f"classDef {status} stroke:{colour},stroke-width:3px"
            yield f"class {','.join(members)} {status}"


def _label(text: str) -> str:
    return re.sub(r"[^\w ,.-]", lambda mark: f"#{ord(mark[0])};", text)
