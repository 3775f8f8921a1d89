"""Runs a person's commands, with the same code as the command line, and starts the work that follows."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from pydantic import BaseModel

from bot.board.feed import Feed
from bot.board.watcher import reopen
from bot.engine.state import QUESTION
from bot.errors import AutodevError
from bot.graph.model import Graph
from bot.loop import run_commands
from bot.loop.facts import facts_of
from bot.loop.project import Project
from bot.loop.run_locally import run_locally
from bot.loop.run_state import is_ask
from bot.loop.run_view import view_of
from bot.loop.work.context import Options


class LineComment(BaseModel):
    path: str
    line: int
    code: str  # the line as the diff shows it, with its `+`, `-` or space
    text: str


class Command(BaseModel):
    verb: Literal["decide", "ask", "resume", "retry", "pause", "cancel", "note", "rename", "archive", "unarchive"]
    run: str
    text: str = ""
    comments: list[LineComment] = []
    outcome: str = ""
    step: str = ""  # the question that the person saw, so that an answer never lands on a later one
    replaces: str | None = None  # the earlier answer that they saw, so that none is replaced unseen

    @property
    def message(self) -> str:
        """The text and the comments on lines, as the agent reads them."""
        parts = [self.text.strip()]
        for each in self.comments:
            removed = " (a removed line)" if each.code.startswith("-") else ""
            parts.append(f"{each.path}:{each.line}{removed}\n> {each.code[1:300].strip()}\n{each.text.strip()}")
        return "\n\n".join(filter(None, parts))


class Commands:
    def __init__(
        self, project: Project, options: Options, who: str, feed: Feed, refresh: Callable[[str | None], None]
    ) -> None:
        self._project, self._options, self._who, self._feed, self._refresh = project, options, who, feed, refresh
        self._idle: list[Project] = []
        self._threads: set[threading.Thread] = set()
        self._stop = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        """Interrupts the steps under way. They run again the next time."""
        self._stop.set()
        for thread in list(self._threads):
            thread.join()

    def run(self, command: Command) -> None:
        with self._own_project() as project:
            if command.verb == "ask":
                self.start_work(run_commands.ask(project, command.run, self._who, command.message))
                return
            before = run_commands.journal_of(project, command.run).run
            answers = command.verb == "note" and (QUESTION in before.blocks or any(map(is_ask, before.open.values())))
            match command.verb:
                case "decide":
                    project.store.transact(lambda: self._decide(project, command))
                case "note" | "rename":
                    getattr(run_commands, command.verb)(project, command.run, self._who, command.message)
                case "retry":
                    pass
                case _:
                    getattr(run_commands, command.verb)(project, command.run, self._who)
            run = run_commands.journal_of(project, command.run).run
            # Here the board is the loop, so a merge makes room for the next requirement. On GitHub, Actions is.
            whole = facts_of(run).origin and not project.is_remote and command.verb != "cancel"
        if answers or command.verb in ("decide", "resume", "retry", "cancel"):
            self.start_work(None if whole else command.run)
        self._refresh(command.run)

    def _decide(self, project: Project, command: Command) -> None:
        questions = view_of(project, run_commands.journal_of(project, command.run).run).questions
        answer = next((question.answer for question in questions if question.step == command.step), None)
        if answer and answer.id != command.replaces:
            said = f": {answer.note}" if answer.note else "."
            raise AutodevError(f"Your answer was not recorded. {answer.by} has just answered {answer.outcome}{said}")
        run_commands.decide(project, command.run, self._who, command.outcome, command.message, command.step or None)

    def switch(self, *, on: bool) -> None:
        with self._own_project() as project:
            run_commands.switch(project, on=on)
        self._refresh(None)
        if on and not self._project.is_remote:
            self.start_work(None)

    def start(self, graph: Graph, given: dict[str, Any]) -> str:
        with self._own_project() as project:
            run_id = run_commands.start_graph(project, graph, given)
        self._refresh(run_id)
        self.start_work(run_id)
        return run_id

    def start_work(self, only: str | None) -> None:
        """Does what `autodev run` does, on a thread."""
        thread = threading.Thread(target=self._work, args=(only,), daemon=True)
        with self._lock:
            self._threads.add(thread)
            self._feed.publish({"work": {"busy": True, "notices": [], "errors": []}})
            thread.start()

    def _work(self, only: str | None) -> None:
        notices: list[str] = []
        try:
            with self._own_project() as project:
                report = run_locally(project, self._options, only, stop=self._stop)
            notices, errors = report.notices, [*map(str, report.problems), *report.transient_errors]
        except (AutodevError, OSError) as error:
            errors = [str(error)]
        except Exception as error:
            logging.getLogger(__name__).exception("The work stopped.")
            errors = [f"The work stopped on {error!r}. The board's terminal has the details."]
        self._refresh(only)
        with self._lock:
            self._threads.remove(threading.current_thread())
            self._feed.publish(
                {"work": {"busy": bool(self._threads), "notices": notices, "errors": errors, "only": only}}
            )

    @contextmanager
    def _own_project(self) -> Iterator[Project]:
        """Lends a project to one thread. Threads that shared one would take each other's leases for abandoned."""
        with self._lock:
            project = self._idle.pop() if self._idle else reopen(self._project)
        try:
            project.read_default_branch()  # the config may have been fixed since this project was last used
            yield project
        finally:
            self._idle.append(project)
