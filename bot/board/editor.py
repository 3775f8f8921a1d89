"""Opens, checks and saves graphs for the editor, and keeps unsaved edits as drafts. Nothing here starts an agent."""

import hashlib
import json
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from bot import disk
from bot.board.graph_form import Form, NodeForm, document_of, form_of, node_outcomes, with_entry
from bot.board.layout import Link, branches, drawing
from bot.document.yaml_write import to_yaml
from bot.errors import AutodevError, Invalid, Problem
from bot.graph.load import check_graph
from bot.graph.model import Graph
from bot.loop.authoring import graph_files
from bot.loop.authoring.validate import check_graph_here
from bot.loop.project import Project

_WRITING = threading.Lock()


class Edit(BaseModel):
    """What the editor holds."""

    form: Form
    name: str = ""  # to save it under
    opened: str = ""  # the graph that the edit began from. Empty for a new one
    version: str | None = None  # of that graph's file, when it was opened or last saved
    unsaved: bool = False
    has_draft: bool = False  # without this, a draft is another tab's, and is left alone
    overwrite: str | None = None  # the version of a file that the person chose to replace


class Conflict(AutodevError):
    """Saving would replace a file that the person has not seen."""

    def __init__(self, message: str, version: str) -> None:
        self.version = version
        super().__init__(message)


def graph_names(project: Project) -> list[str]:
    return sorted({*graph_files.names(project), *(path.stem for path in project.local.glob("drafts/*.json"))} - {"-"})


def open_graph(project: Project, name: str) -> dict[str, Any]:
    """Returns the graph as it is on disk, and the draft of it, if there is one. No name opens a new graph."""
    path, draft = graph_files.find(project, name) if name else None, None
    with suppress(ValidationError):
        draft = Edit.model_validate_json(disk.read(_draft_path(project, name)) or b"").model_dump()
    if not path:
        if name and not draft:
            raise AutodevError(f'There is no graph "{name}" in graphs/.')
        return {"form": Form().model_dump(), "version": None, "draft": draft}
    data, shown = path.read_bytes(), f"graphs/{path.name}"
    try:
        form = form_of(data.decode(), path.suffix == ".json")
    except (ValueError, Invalid) as error:
        _, problems = check_graph(data, shown)
        raise Invalid([Problem(shown, "The editor cannot open this file.", "Fix it by hand."), *problems]) from error
    shipped = not graph_files.own_file(project, name)
    return {"form": form.model_dump(), "version": _version(data), "shipped": shipped, "draft": draft}


def preview(project: Project, edit: Edit) -> dict[str, Any]:
    """Keeps the edit as a draft. Returns its problems, its drawing, and the version of the file on disk."""
    on_disk = graph_files.find(project, edit.opened) if edit.opened else None
    _keep_draft(project, edit)
    form, entry = edit.form, edit.form.fields.get("entry")
    try:
        document = _document(form)
        entry = str(document.get("entry") or "")
        problems = check_graph_here(project, json.dumps(document).encode(), "graph.json")[1]
        found = [_problem(form, each, f"{each.message} {each.fix}") for each in problems]
    except Invalid as invalid:
        found = [_problem(form, each, str(each)) for each in invalid.problems]
    pinned = {id: (place.x, place.y) for id, place in form.layout.items()}
    return {
        "problems": found,
        "entry": entry,
        "outcomes": {_id(node): node_outcomes(node) for node in form.nodes},
        "drawing": drawing([_id(node) for node in form.nodes], _links(form), entry, pinned),
        "on_disk": on_disk and _version(on_disk.read_bytes()),
    }


def file_text(form: Form, as_json: bool) -> str:
    """Returns the opened file's text, with the form's edits."""
    from bot.document.yaml_edit import edit_yaml

    document = _document(form)
    if not as_json:
        return to_yaml(document) if form.is_json else edit_yaml(form.source, document)
    if form.is_json and json.loads(form.source.lstrip("\ufeff") or "null") == document:
        return form.source
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def save(project: Project, edit: Edit) -> tuple[Graph | None, dict[str, Any]]:
    """Writes the graph, even an unfinished one. Returns it if it can run, and what the page needs to know."""
    path = graph_files.destination(project, edit.name)
    shown, data = f"graphs/{path.name}", file_text(edit.form, path.suffix == ".json").encode(errors="replace")
    with _WRITING:
        old, backup = disk.read(path), None
        expected = edit.version if edit.name == edit.opened else None
        if old is not None and old != data and _version(old) != expected:
            if edit.overwrite != _version(old):
                cause = "has changed on disk since you opened it" if expected else "exists already"
                raise Conflict(f"{shown} {cause}, so nothing was saved.", _version(old))
            backup = project.local / "replaced" / f"{path.stem}-{_version(old)[:8]}{path.suffix}"
            _write_local(project, backup, old)
        disk.replace(path, data)
        _draft_path(project, edit.opened).unlink(missing_ok=True)
    graph, problems = check_graph_here(project, data, shown)
    return graph, {
        "path": shown,
        "version": _version(data),
        "problems": sum(not problem.warning for problem in problems),
        "backup": backup and str(backup.relative_to(project.root)),
    }


def _draft_path(project: Project, name: str) -> Path:
    return project.local / "drafts" / f"{graph_files.checked_name(name) if name else '-'}.json"


def _keep_draft(project: Project, edit: Edit) -> None:
    path = _draft_path(project, edit.opened)
    with _WRITING:
        if edit.unsaved:
            _write_local(project, path, edit.model_dump_json().encode())
        elif edit.has_draft:
            path.unlink(missing_ok=True)


def _write_local(project: Project, path: Path, data: bytes) -> None:
    """Writes a file that git must not see, even in a project that has had no run yet."""
    if not (ignore := project.local / ".gitignore").exists():
        disk.replace(ignore, b"*\n")
    disk.replace(path, data)


def _document(form: Form) -> dict[str, Any]:
    """The form's values. Edges need an entry: without one, it is the first of the nodes that lead to most others."""
    document = document_of(form)
    if "entry" in document or not form.edges:
        return document
    needing = {_id(node) for node in form.nodes if node.needs}
    branching = {link.target for link in _links(form) if link.kind == "branch"}
    if all(edge.get("to") in needing | branching for edge in form.edges):
        return document
    following = defaultdict(list)
    for link in _links(form):
        following[link.source].append(link.target)
    return with_entry(document, max(map(_id, form.nodes), key=lambda id: _reach(id, following), default=""))


def _reach(start: str, following: dict[str, list[str]]) -> int:
    found, pending = set(), [start]
    while pending:
        if (id := pending.pop()) not in found:
            found.add(id)
            pending += following[id]
    return len(found)


def _id(node: NodeForm) -> str:
    return node.fields.get("id", "")


def _links(form: Form) -> list[Link]:
    links = [Link(edge.get("from", ""), edge.get("to", ""), "edge", edge.get("on", "complete")) for edge in form.edges]
    for node in form.nodes:
        links += [Link(needed, _id(node), "needs") for needed in node.needs]
        if node.fields.get("type") == "fanout":
            links += branches(_id(node), node.fields.get("target", ""), node.fields.get("join", ""))
    return links


def _problem(form: Form, problem: Problem, text: str) -> dict[str, Any]:
    """Adds what to select for a problem, a node or a link, and the field to put the cursor in."""
    place: dict[str, str] | None = None
    keys = problem.path
    match problem.path:
        case ["nodes", int(index), *rest]:
            place, keys = {"node": _id(form.nodes[index])}, tuple(key for key in rest if key != "config")
        case ["edges", int(index), *_]:
            edge = form.edges[index]
            place, keys = {"from": edge.get("from", ""), "to": edge.get("to", ""), "kind": "edge"}, ()
    return {"text": text.strip(), "warning": problem.warning, "place": place, "field": keys[0] if keys else None}


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
