"""The HTTP interface. Handlers are plain functions from a request's values to JSON, and run off the event loop."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from bot.board import editor, run_page
from bot.board.commands import Command, Commands
from bot.board.diff import run_diff
from bot.board.feed import Feed
from bot.board.graph_form import Form, inspector
from bot.board.watcher import Reader
from bot.document.parse import parse
from bot.errors import AutodevError
from bot.loop.authoring.validate import config_on_disk

STATIC = Path(__file__).with_name("static")

Asked = TypeVar("Asked", bound=BaseModel)


class Nothing(BaseModel):
    pass


class Named(BaseModel):
    id: str  # never part of a path: it may hold any character
    node: str = ""
    attempt: int = 0


class Work(BaseModel):
    only: str | None = None


class Switch(BaseModel):
    on: bool


class Launch(editor.Edit):
    input: str = ""


def application(feed: Feed, reader: Reader, commands: Commands) -> Starlette:
    async def events(request: Request) -> Response:
        after = request.query_params.get("after", "")
        number = int(after) if after.isdecimal() and len(after) < 20 else -1
        return StreamingResponse(feed.stream(number), media_type="text/event-stream")

    routes = [
        Route("/", lambda request: FileResponse(STATIC / "index.html")),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/api/events", events),
        _route("GET", "snapshot", Nothing, lambda _: feed.snapshot()),
        _route("POST", "command", Command, commands.run),
        _route("POST", "loop", Switch, lambda switch: commands.switch(on=switch.on)),
        _route("POST", "work", Work, lambda work: commands.start_work(work.only)),
    ]
    return Starlette(routes=[*routes, *_run_routes(reader), *_editor_routes(reader, commands)])


def _run_routes(reader: Reader) -> list[Route]:
    def run(asked: Named) -> Any:
        with reader.journal(asked.id) as journal:
            return run_page.run_details(reader.project, journal, asked.node)

    def node(asked: Named) -> Any:
        with reader.journal(asked.id) as journal:
            return run_page.node_details(journal.run, asked.node, asked.attempt)

    def diff(asked: Named) -> Any:
        with reader.journal(asked.id) as journal:
            checkpoint = journal.run.checkpoint
        return run_diff(reader.project, checkpoint)

    return [_route("GET", handler.__name__, Named, handler) for handler in (run, node, diff)]


def _editor_routes(reader: Reader, commands: Commands) -> list[Route]:
    project = reader.project

    def catalog(_: Nothing) -> Any:
        fields = inspector(list(config_on_disk(project).lanes))
        return {"root": str(project.root), "graphs": editor.graph_names(project), **fields}

    def launch(edit: Launch) -> Any:
        given = parse(edit.input.encode(errors="replace"), "The input").value
        if not isinstance(given, dict | None):
            raise AutodevError("The input must be keys with values, such as `request: Add dark mode`.")
        graph, saved = editor.save(project, edit)
        if not graph:
            return saved
        try:
            return saved | {"run": commands.start(graph, given or {})}
        except AutodevError as error:  # the page must still learn that the file is saved
            return saved | {"failure": str(error)}

    return [
        _route("GET", "catalog", Nothing, catalog),
        _route("GET", "graph", Named, lambda asked: editor.open_graph(project, asked.id)),
        _route("POST", "preview", editor.Edit, lambda edit: editor.preview(project, edit)),
        _route("POST", "text", Form, lambda form: {"text": editor.file_text(form, form.is_json)}),
        _route("POST", "save", editor.Edit, lambda edit: editor.save(project, edit)[1]),
        _route("POST", "launch", Launch, launch),
    ]


def _route(method: str, name: str, shape: type[Asked], handler: Callable[[Asked], Any]) -> Route:
    def answer(given: bytes) -> Response:
        try:
            asked = shape.model_validate_json(given)
        except ValidationError as error:
            fault = error.errors()[0]
            return _json({"error": f"Bad request: {'.'.join(map(str, fault['loc']))} {fault['msg']}."}, 400)
        try:
            return _json(handler(asked))
        except editor.Conflict as conflict:
            return _json({"error": str(conflict), "version": conflict.version}, 409)
        except (AutodevError, OSError) as error:
            return _json({"error": str(error)}, 400)

    async def endpoint(request: Request) -> Response:
        given = await request.body() if method == "POST" else json.dumps(dict(request.query_params)).encode()
        return await run_in_threadpool(answer, given or b"{}")

    return Route(f"/api/{name}", endpoint, methods=[method])


def _json(value: Any, status: int = 200) -> Response:
    """In ASCII, which even a file name that is not UTF-8 survives."""
    return Response(json.dumps(value, separators=(",", ":")), status, media_type="application/json")
