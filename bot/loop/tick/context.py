"""What one tick has in front of it."""

from dataclasses import dataclass, field
from functools import cached_property

from bot.config.model import Config
from bot.engine.events import Cancelled, Decided, Event, StepFinished, StepWaiting
from bot.engine.result import Checkpoint, Result
from bot.engine.state import Run, Step
from bot.errors import Problem, StepError
from bot.forge.protocol import Conversation, Forge
from bot.forge.reviews import Voters
from bot.forge.snapshot import Issue, Pull, View
from bot.git.repository import Repository
from bot.journal.journal import Journal
from bot.loop.default_branch import DefaultBranch
from bot.loop.facts import Facts, facts_event
from bot.loop.loop_state import Control, read_control, write_control
from bot.loop.project import Project
from bot.sandbox.redact import Redactor


@dataclass
class Report:
    """What a tick has to tell a person, besides what its journals say."""

    problems: list[Problem] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    waits: set[str] = field(default_factory=set)  # those notices that say why something waits, as of this tick
    damaged: dict[str, str] = field(default_factory=dict)  # run -> what is wrong with its journal
    transient_errors: list[str] = field(default_factory=list)  # what the forge would not do this time
    lasting_errors: dict[str, str] = field(default_factory=dict)  # by the run or file that each concerns
    touched: set[str] = field(default_factory=set)

    def add_wait(self, notice: str) -> None:
        if notice not in self.waits:
            self.waits.add(notice)
            self.notices.append(notice)

    @property
    def needs_attention(self) -> list[str]:
        """What stays wrong until a person acts."""
        errors = (f"{subject}: {reason}" for subject, reason in self.lasting_errors.items())
        return [*map(str, self.problems), *self.damaged.values(), *errors]


class Tick:
    def __init__(self, project: Project, default_branch: DefaultBranch | None = None) -> None:
        self.project, self.store = project, project.store
        self.default_branch = default_branch or project.read_default_branch()
        self.view = View()
        self.report = Report()
        self.journals: dict[str, Journal] = {}  # the runs in hand, oldest first
        self.started_by_hand: float | None = None  # when a person began this process. None in Actions
        self._pulls: dict[int, Pull] = {}

    @property
    def config(self) -> Config:
        return self.default_branch.config

    @cached_property
    def control(self) -> Control:
        return read_control(self.store)

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor.from_environment(self.config)

    @cached_property
    def issues(self) -> dict[int, Issue]:
        """The labelled ones, once the forge has been looked at."""
        return {issue.number: issue for issue in self.view.issues if issue.number != self.control.dashboard_number}

    @property
    def conversation(self) -> Conversation:
        return self.forge.conversation

    @property
    def forge(self) -> Forge:
        return self.project.forge

    @property
    def voters(self) -> Voters:
        return frozenset(name.lower().removeprefix("@") for name in self.config.reviewers)

    @property
    def repo(self) -> Repository:
        if self.project.repo is None:
            raise StepError("no_repository", "This step needs a git repository. Run the graph inside one.")
        return self.project.repo

    @property
    def time(self) -> float:
        return self.project.clock()

    @property
    def unfinished(self) -> list[Run]:
        return [journal.run for journal in self.journals.values() if not journal.run.ended]

    def append(self, journal: Journal, *events: Event) -> None:
        journal.append(*(event if event.at else event.model_copy(update={"at": self.time}) for event in events))
        self.report.touched.add(journal.run.id)

    def set_facts(self, journal: Journal, facts: Facts, checkpoint: Checkpoint | None = None) -> None:
        self.append(journal, facts_event(facts, checkpoint))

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


Ending = StepFinished | StepWaiting | Decided | Cancelled


def finished(step: Step, outcome: str, summary: str) -> StepFinished:
    return StepFinished(step=step.id, result=Result(outcome=outcome, summary=summary))


def waits(step: Step, reason: str) -> StepWaiting:
    return StepWaiting(step=step.id, reason=reason)
