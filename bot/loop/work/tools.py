"""What work has to work with. Each tool is made, and imported, when a step first needs it."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bot.agents.script import Script
from bot.engine.events import Leased
from bot.errors import StepError
from bot.git.repository import Repository
from bot.loop.project import Project
from bot.loop.tip import Tip
from bot.sandbox.redact import Redactor

if TYPE_CHECKING:
    from bot.agents.lanes import Lanes
    from bot.agents.memory import Memory
    from bot.proof.prover import Prover
    from bot.sandbox.box import Sandbox
    from bot.sandbox.environment import Environment

# Work ends this long before its lease does, which leaves time to hand the parcel over.
MARGIN = 600


@dataclass(frozen=True)
class Options:
    """What the command line decides. None of it can come from committed files."""

    script: Script | None = None
    sandbox: bool = True


@dataclass
class Tools:
    root: Path
    local: Path  # this machine's own files: workspaces, caches, transcripts
    found_repo: Repository | None
    tip: Tip
    tip_of: Callable[[str], str | None]
    options: Options
    clock: Callable[[], float] = time.time
    read_memory: Callable[[], Mapping[str, str]] = dict
    cleanup: ExitStack = field(default_factory=ExitStack)

    @property
    def repo(self) -> Repository:
        if self.found_repo is None:
            raise StepError("no_repository", "This step needs a git repository. Run the graph inside one.")
        return self.found_repo

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor.from_environment(self.tip.config)

    @cached_property
    def sandbox(self) -> "Sandbox":
        from bot.sandbox.box import Sandbox

        return self.cleanup.enter_context(Sandbox(self.tip.config, self.local / "scratch", self.options.sandbox))

    @cached_property
    def environment(self) -> "Environment":
        from bot.sandbox.environment import Environment

        return Environment(self.repo, self.tip.config, self.sandbox, self.local / "environment")

    @cached_property
    def prover(self) -> "Prover":
        from bot.proof.prover import Prover

        cache = self.local / "proofs"
        return Prover(self.repo, self.tip.config, self.environment, cache, graph_names=self.tip.graph_names)

    @cached_property
    def agents(self) -> "Script | Lanes":
        if self.options.script:
            return self.options.script
        from bot.agents.lanes import Lanes

        return Lanes(self.tip.config, self.redactor)

    @cached_property
    def memory(self) -> "Memory":
        from bot.agents.memory import Memory

        return Memory(self.read_memory())

    def working_time(self, lease: Leased) -> float:
        return lease.expires - MARGIN - self.clock()


def tools_for(project: Project, tip: Tip, options: Options) -> Tools:
    place = project.root, project.local, project.repo
    return Tools(*place, tip, project.tip_of, options, project.clock, read_memory=lambda: project.store.memory())
