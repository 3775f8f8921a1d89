"""What one tick has in front of it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from bot.engine.events import Event
from bot.engine.state import Run
from bot.errors import Problem, StepError
from bot.forge.protocol import Forge
from bot.forge.snapshot import Issue, Pull, View
from bot.git.repository import Repository
from bot.journal.journal import Journal
from bot.loop.control import Control, read_control, write_control
from bot.loop.project import Project
from bot.loop.tip import Tip
from bot.sandbox.redact import Redactor

if TYPE_CHECKING:
    from bot.forge.github.conversation import Conversation


@dataclass
class Report:
    """What a tick has to tell a person, besides what its journals say."""

    problems: list[Problem] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)  # run -> what is wrong with its journal
    faults: list[str] = field(default_factory=list)  # what the forge would not do this time
    troubles: dict[str, str] = field(default_factory=dict)  # what it will go on refusing, by what that concerns
    touched: set[str] = field(default_factory=set)

    @property
    def complaints(self) -> list[str]:
        """What stays wrong until a person acts."""
        troubles = (f"{subject}: {reason}" for subject, reason in self.troubles.items())
        return [*map(str, self.problems), *self.damaged.values(), *troubles]


class Tick:
    def __init__(self, project: Project, tip: Tip | None = None) -> None:
        self.project, self.store = project, project.store
        self.tip = tip or project.tip()
        self.view = View()
        self.report = Report()
        self.journals: dict[str, Journal] = {}  # the runs in hand, oldest first
        self._pulls: dict[int, Pull] = {}

    @cached_property
    def control(self) -> Control:
        return read_control(self.store)

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor.from_environment(self.tip.config)

    @cached_property
    def issues(self) -> dict[int, Issue]:
        """The labelled ones, once the forge has been looked at."""
        return {issue.number: issue for issue in self.view.issues if issue.number != self.control.dashboard_number}

    @property
    def conversation(self) -> "Conversation":
        assert self.project.github
        return self.project.github.conversation

    @property
    def forge(self) -> Forge:
        return self.project.forge

    @property
    def repo(self) -> Repository:
        if self.project.repo is None:
            raise StepError("no_repository", "This step needs a git repository. Run the graph inside one.")
        return self.project.repo

    @property
    def now(self) -> float:
        return self.project.clock()

    @property
    def unfinished(self) -> list[Run]:
        return [journal.run for journal in self.journals.values() if not journal.run.ended]

    def append(self, journal: Journal, *events: Event) -> None:
        journal.append(*(event if event.at else event.model_copy(update={"at": self.now}) for event in events))
        self.report.touched.add(journal.run.id)

    def pull(self, number: int) -> Pull:
        """As this tick last saw it."""
        return self._pulls.get(number) or self.view.pulls.get(number) or self.saw(self.forge.pull(number))

    def saw(self, pull: Pull) -> Pull:
        self._pulls[pull.number] = pull
        return pull

    def keep_control(self) -> None:
        write_control(self.store, self.control)

    def save(self) -> None:
        """Make everything so far durable, before an effect that cannot be taken back."""
        self.keep_control()
        self.store.save()
