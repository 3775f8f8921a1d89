"""What the editor shows as a person types."""

import re
from typing import Any

from bot.board.forms import BadField, Form, document_of
from bot.board.layout import Link, branches, drawing
from bot.document.parse import parse
from bot.document.report import Report
from bot.errors import Invalid, Problem
from bot.graph.actions import ACTIONS, outcomes_of
from bot.graph.canonical import to_yaml
from bot.graph.compile import Compiler
from bot.loop.checking import check_graph_here
from bot.loop.project import Project

_SUBJECT = re.compile(r'node "([^"]+)"|edge (\S+) → ')


def preview(project: Project, form: Form) -> dict[str, Any]:
    """What would be saved, what is wrong with it, and how it looks."""
    try:
        text = to_yaml(document_of(form))
        problems = check_graph_here(project, text.encode(errors="replace"), "graph.yaml")[1]
        found = [_problem(problem) for problem in problems]
    except BadField as bad:
        text, found = "", [{"text": str(bad), "node": bad.node, "warning": False}]
    pinned = {id: (place.x, place.y) for id, place in form.layout.items()}
    ids = [node.fields.get("id", "") for node in form.nodes]
    drawn = drawing(ids, _links(form), form.fields.get("entry"), pinned)
    return {"yaml": text, "problems": found, "outcomes": _outcomes(text), "drawing": drawn}


def _outcomes(text: str) -> dict[str, tuple[str, ...]]:
    """Of each node that can be read, however wrong the rest of the graph is."""
    try:
        report = Report(parse(text.encode(errors="replace"), "graph.yaml"))
        graph = Compiler(None, None).graph(report.document.value or {}, report.top, "graph")
    except Invalid:
        return {}
    nodes = (node for node in (graph.nodes if graph else ()) if node.type != "action" or node.uses in ACTIONS)
    return {node.id: outcomes_of(node) for node in nodes}


def _links(form: Form) -> list[Link]:
    links = [Link(edge.get("from", ""), edge.get("to", ""), "edge", edge.get("on", "complete")) for edge in form.edges]
    for node in form.nodes:
        id, fields = node.fields.get("id", ""), node.fields
        links += [Link(needed, id, "needs") for needed in node.needs]
        if fields.get("type") == "fanout":
            links += branches(id, fields.get("target", ""), fields.get("join", ""))
    return links


def _problem(problem: Problem) -> dict[str, Any]:
    subject = _SUBJECT.match(problem.message)
    node = subject and (subject[1] or subject[2])
    return {"text": f"{problem.message} {problem.fix}".strip(), "node": node, "warning": problem.warning}
