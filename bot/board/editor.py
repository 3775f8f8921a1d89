"""Opens, previews and saves graphs for the editor. Nothing here starts an agent."""

import hashlib
import re
import threading
from itertools import takewhile
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from bot import disk
from bot.board.graph_form import BadField, Form, document_of, form_of
from bot.board.layout import Link, branches, drawing
from bot.document.parse import parse
from bot.document.report import Report
from bot.errors import AutodevError, Invalid, Problem
from bot.graph.actions import ACTIONS, outcomes_of
from bot.graph.canonical import to_yaml
from bot.graph.compile import Compiler
from bot.graph.load import check_graph
from bot.graph.model import Graph
from bot.loop.authoring import graph_files
from bot.loop.authoring.validate import check_graph_here
from bot.loop.project import Project

_SAVING = threading.Lock()
_SUBJECT = re.compile(r'node "([^"]+)"|edge (\S+) → ')


class Edit(BaseModel):
    name: str
    form: Form
    opened: str | None = None  # the version of this name's file that the edit began from
    accepted: str | None = None  # the version that the person agreed to replace


class Concerns(AutodevError):
    """Saving would lose something, so the person is asked first."""

    def __init__(self, concerns: list[str], version: str) -> None:
        self.concerns, self.version = concerns, version
        super().__init__(" ".join(concerns))


def open_graph(project: Project, name: str) -> dict[str, Any]:
    if not (path := graph_files.find(project, name)):
        raise AutodevError(f'There is no graph "{name}" in graphs/.')
    data, shown = path.read_bytes(), f"graphs/{path.name}"
    try:
        form = form_of(parse(data, shown).value)
    except ValueError as error:
        _, problems = check_graph(data, shown)
        raise Invalid([Problem(shown, "The editor cannot hold this file.", "Mend it by hand."), *problems]) from error
    shipped = not graph_files.own_file(project, name)
    return {"name": name, "form": form.model_dump(), "version": _version(data), "shipped": shipped}


def save(project: Project, edit: Edit) -> tuple[Graph, dict[str, Any]]:
    destination = graph_files.destination(project, edit.name)
    text = to_yaml(document_of(edit.form))
    with _SAVING:
        present = graph_files.find(project, edit.name)
        old = present.read_bytes() if present else b""
        text = (_heading(old) if edit.opened else "") + text
        graph, problems = check_graph_here(project, text.encode(errors="replace"), f"graphs/{destination.name}")
        if not graph:
            raise Invalid(problem for problem in problems if not problem.warning)
        kept = None
        if present and (concerns := _concerns(edit, present, old, destination)):
            if edit.accepted != _version(old):
                raise Concerns(concerns, _version(old))
            if present == destination:
                kept = project.local / "replaced" / f"{present.stem}-{_version(old)[:8]}{present.suffix}"
                project.store.transact(lambda: disk.replace(kept, old))
        path = graph_files.write(project, edit.name, text)
    copy = kept and str(kept.relative_to(project.root))
    return graph, {"path": path, "version": _version(text.encode()), "kept": copy}


def _concerns(edit: Edit, present: Path, old: bytes, destination: Path) -> list[str]:
    shown, concerns = f"graphs/{present.name}", []
    if present != destination and present.suffix != ".json":
        return [f'"{edit.name}" ships with autodev. Once it is committed, your file replaces it in this repository.']
    if edit.opened is None:
        concerns.append(f"{shown} exists already, and would be replaced.")
    elif edit.opened != _version(old):
        concerns.append(f"{shown} has changed on disk since you opened it. Those changes would be lost.")
    if present.suffix == ".json":
        concerns.append(f"{shown} stays as it is, but graphs/{destination.name} would be used in its place.")
    elif extras := _extras(old.decode("utf-8-sig", "replace").removeprefix(_heading(old))):
        concerns.append(f"{shown} has {' and '.join(extras)}, which canonical YAML does not keep.")
    return concerns


def _heading(data: bytes) -> str:
    """The comments that open a file. They belong to no key, so they can be kept."""
    lines = data.decode("utf-8-sig", "replace").splitlines(keepends=True)
    heading = "".join(takewhile(lambda line: line.endswith("\n") and line.strip()[:1] in ("#", ""), lines))
    return heading if heading.strip() else ""


def _extras(text: str) -> list[str]:
    """What YAML can say besides values. A `#` is a comment unless it is inside a scalar."""
    try:
        tokens = list(yaml.scan(text))
    except yaml.YAMLError:
        return []  # then it has changed since it was opened, which is said already
    outside, position = "", 0
    for token in tokens:
        if isinstance(token, yaml.ScalarToken) and token.start_mark and token.end_mark:
            start, end = token.start_mark.index, token.end_mark.index
            outside += text[position:start] + (text[start:end].partition("\n")[0] if token.style in ("|", ">") else "")
            position = end
    aliased = any(isinstance(token, yaml.AliasToken) for token in tokens)
    found = {"comments": "#" in outside + text[position:], "anchors": aliased}
    return [name for name, there in found.items() if there]


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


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
