"""What work has at hand: the tools of the whole lease, and the state of one attempt at a step."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from threading import Event as Signal
from threading import Lock
from typing import TYPE_CHECKING, Any

from bot.agents.meter import Meter
from bot.agents.script import Script
from bot.agents.task import Trace
from bot.config.model import Config
from bot.engine.briefing import Briefing
from bot.engine.events import Event, Leased, Noted
from bot.engine.fold import apply, replay
from bot.engine.result import Progress, Result
from bot.engine.state import Run, Step
from bot.errors import StepError
from bot.git.repository import Repository
from bot.journal.ledger.files import write_pages
from bot.loop.default_branch import DefaultBranch
from bot.loop.project import Project
from bot.sandbox.redact import Redactor

if TYPE_CHECKING:
    from bot.agents.lane_failover import Lanes
    from bot.agents.memory import Memory
    from bot.git.remote import Remote
    from bot.loop.work.workspaces import RunFiles
    from bot.proof.prover import Prover
    from bot.sandbox.box import Sandbox
    from bot.sandbox.environment import Environment

# Work ends this long before its lease does, which leaves time to hand the parcel over.
HAND_OVER_SECONDS = 600


@dataclass(frozen=True)
class Options:
    """What the command line decides. None of it can come from committed files."""

    script: Script | None = None
    sandbox: bool = True


@dataclass
class Tools:
    root: Path
    local: Path  # this machine's own files, such as transcripts
    found_repo: Repository | None
    default_branch: DefaultBranch
    tip_of: Callable[[str], str | None]
    options: Options
    clock: Callable[[], float] = time.time
    read_memory: Callable[[], Mapping[str, str]] = dict
    remote: Callable[[], "Remote | None"] = lambda: None
    read_notes: Callable[[str], list[str]] = lambda run_id: []
    borrow: Callable[[str], bytes | None] | None = None  # a test result from an earlier job
    cleanup: ExitStack = field(default_factory=ExitStack)

    @property
    def config(self) -> Config:
        return self.default_branch.config

    @property
    def repo(self) -> Repository:
        if self.found_repo is None:
            raise StepError("no_repository", "This step needs a git repository. Run the graph inside one.")
        return self.found_repo

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor.from_environment(self.config)

    @cached_property
    def sandbox(self) -> "Sandbox":
        from bot.sandbox.box import Sandbox

        return self.cleanup.enter_context(Sandbox(self.config, enabled=self.options.sandbox))

    @cached_property
    def environment(self) -> "Environment":
        from bot.sandbox.environment import Environment

        return Environment(self.repo, self.config, self.sandbox, remote=self.remote())

    @cached_property
    def prover(self) -> "Prover":
        from bot.proof.prover import Prover

        cache, graphs = self.local / "proofs", self.default_branch.graph_names
        return Prover(self.repo, self.config, self.environment, cache, graphs, borrow=self.borrow)

    @cached_property
    def agents(self) -> "Script | Lanes":
        if self.options.script:
            return self.options.script
        from bot.agents.lane_failover import Lanes

        return Lanes(self.config, self.redactor)

    @cached_property
    def memory(self) -> "Memory":
        from bot.agents.memory import Memory

        return Memory(self.read_memory())

    def working_time(self, lease: Leased) -> float:
        return lease.expires - HAND_OVER_SECONDS - self.clock()


def tools_for(project: Project, default_branch: DefaultBranch, options: Options) -> Tools:
    place = project.root, project.local, project.repo
    remote = partial(_remote_for_checkouts, project)
    readers = (lambda: project.store.memory()), remote, partial(_notes_of, project)
    return Tools(*place, default_branch, project.tip_of, options, project.clock, *readers)


def _notes_of(project: Project, run_id: str) -> list[str]:
    """From the journal as this process last saw it. Both kinds of job keep that fresh while a step runs."""
    events = project.store.transact(lambda: list(project.store.load(run_id).events), catch_up=False)
    return [event.text for event in events if isinstance(event, Noted)]


def _remote_for_checkouts(project: Project) -> "Remote | None":
    if not project.is_remote:
        return None
    if project.environ.get("GITHUB_ACTIONS"):  # a job's clone is shallow, and ours to deepen
        project.remote.complete_history()
    return project.remote


@dataclass
class Attempt:
    tools: Tools
    files: "RunFiles"
    run: Run  # changes while steps run: read it when preparing, not when performing
    events: list[Event]
    ledger: Callable[[], Path]  # renders it, and gives its folder
    step: Step
    briefing: Briefing
    meter: Meter
    stop: Signal
    trace: Trace | None = None
    progress: Progress | None = None  # set when an agent breaks off
    excused: bool = False

    @property
    def inputs(self) -> dict[str, Any]:
        return self.briefing.inputs


# Prepares a step on work's own thread, and gives back the slow part.
Performer = Callable[[Attempt], Callable[[], Result]]


class LedgerCopy:
    """Follows the journal with a run of its own, so that any step's thread can bring the pages up to date."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        self._run: Run | None = None
        self._events: list[Event] = []
        self._written: dict[str, str] = {}

    def of(self, events: Sequence[Event]) -> Path:
        from bot.journal.ledger.pages import pages

        with self._lock:
            run = self._follow(list(events))
            fresh = pages(run, self._events)
            changed = {name: text for name, text in fresh.items() if self._written.get(name) != text}
            write_pages(self._folder, {name: text.encode(errors="replace") for name, text in changed.items()})
            self._written = fresh
        return self._folder

    def _follow(self, events: list[Event]) -> Run:
        known = len(self._events)
        if self._run and events[:known] == self._events:
            for event in events[known:]:
                apply(self._run, event)
        else:  # somebody else has written to the journal meanwhile
            self._run = replay(events)
        self._events = events
        return self._run
