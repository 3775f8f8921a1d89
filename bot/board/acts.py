"""A person's acts, by the same verbs as the command line's, and the work that follows from them."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

from pydantic import BaseModel

from bot.board.feed import Feed
from bot.board.reader import twin
from bot.errors import AutodevError
from bot.graph.model import Graph
from bot.loop import verbs
from bot.loop.drive import drive
from bot.loop.facts import facts_of
from bot.loop.project import Project
from bot.loop.work.tools import Options


class Act(BaseModel):
    verb: Literal["decide", "resume", "pause", "cancel", "note", "rename", "archive"]
    run: str
    text: str = ""
    outcome: str = ""
    step: str = ""  # the question that the person saw, so that an answer never lands on a later one


class Acts:
    def __init__(
        self, project: Project, options: Options, who: str, feed: Feed, show: Callable[[str | None], None]
    ) -> None:
        self._project, self._options, self._who, self._feed, self._show = project, options, who, feed, show
        self._idle: list[Project] = []
        self._drives: set[threading.Thread] = set()
        self._stop = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        """Steps under way are interrupted, and run again the next time."""
        self._stop.set()
        for thread in list(self._drives):
            thread.join()

    def do(self, act: Act) -> None:
        with self._borrowed() as project:
            match act.verb:
                case "decide":
                    verbs.decide(project, act.run, self._who, act.outcome, act.text.strip(), act.step or None)
                case "note" | "rename":
                    getattr(verbs, act.verb)(project, act.run, self._who, act.text)
                case _:
                    getattr(verbs, act.verb)(project, act.run, self._who)
            run = verbs.journal_of(project, act.run).run
            # Here the board is the loop, so a merge makes room for the next requirement. On GitHub, Actions is.
            whole = facts_of(run).origin and not project.address and act.verb != "cancel"
            answers = act.verb == "note" and any(getattr(step.node, "uses", "") == "ask" for step in run.open.values())
        self._show(act.run)
        if answers or act.verb in ("decide", "resume", "cancel"):
            self.go_on(None if whole else act.run)

    def switch(self, *, on: bool) -> None:
        with self._borrowed() as project:
            verbs.switch(project, on=on)
        self._show(None)
        if on and not self._project.address:
            self.go_on(None)

    def start(self, graph: Graph, given: dict[str, Any]) -> str:
        with self._borrowed() as project:
            run_id = verbs.start_graph(project, graph, given)
        self._show(run_id)
        self.go_on(run_id)
        return run_id

    def go_on(self, only: str | None) -> None:
        """What `autodev run` does, on a thread."""
        thread = threading.Thread(target=self._drive, args=(only,), daemon=True)
        with self._lock:
            self._drives.add(thread)
            self._feed.publish({"work": {"busy": True, "notices": [], "errors": []}})
            thread.start()

    def _drive(self, only: str | None) -> None:
        notices: list[str] = []
        try:
            with self._borrowed() as project:
                report = drive(project, self._options, only, stop=self._stop)
            notices, errors = report.notices, [*map(str, report.problems), *report.faults]
        except (AutodevError, OSError) as error:
            errors = [str(error)]
        except Exception as error:
            logging.getLogger(__name__).exception("The work stopped.")
            errors = [f"The work stopped on {error!r}. The board's terminal has the details."]
        self._show(only)
        with self._lock:
            self._drives.remove(threading.current_thread())
            self._feed.publish({"work": {"busy": bool(self._drives), "notices": notices, "errors": errors}})

    @contextmanager
    def _borrowed(self) -> Iterator[Project]:
        """A project for one thread alone. Two drives under one holder's name would take each other's work for dead."""
        with self._lock:
            project = self._idle.pop() if self._idle else twin(self._project)
        try:
            yield project
        finally:
            self._idle.append(project)
