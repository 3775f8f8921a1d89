"""Reading a graph file."""

from collections.abc import Collection

from bot.document.parse import parse_with_flaws
from bot.document.report import Report
from bot.errors import Invalid, Problem
from bot.graph.compile import Compiler, Denial
from bot.graph.format import MAX_EDGES, MAX_NODES
from bot.graph.model import Graph


def load_graph(data: bytes, name: str, lanes: Collection[str] | None = None) -> Graph:
    """`lanes` are the config's. Without them, any name is taken for a lane."""
    graph, problems = check_graph(data, name, lanes)
    if graph is None:
        raise Invalid(problems)
    return graph


def check_graph(
    data: bytes, name: str, lanes: Collection[str] | None = None, denial: Denial | None = None
) -> tuple[Graph | None, list[Problem]]:
    """Every problem of a file, and its graph if they are all warnings."""
    try:
        report = Report(parse_with_flaws(data, name, max_items={"nodes": MAX_NODES, "edges": MAX_EDGES}))
        given = {} if report.document.value is None else report.document.value
        stem = name.rpartition("/")[2].rsplit(".", 1)[0]
        graph = Compiler(lanes, denial).graph(given, report.top, stem or "graph")
    except Invalid as invalid:
        return None, list(invalid.problems)
    problems = report.problems
    return graph if all(problem.warning for problem in problems) else None, problems
