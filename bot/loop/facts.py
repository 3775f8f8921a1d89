"""What the loop has noted about a run, beside the results of its steps. `recorded` events in the journal set these."""

from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from bot.engine.events import Recorded
from bot.engine.result import Checkpoint
from bot.engine.state import Run
from bot.forge.wording.merging import WhyUnproved


class Question(BaseModel):
    pull: int
    url: str
    branch: str
    head: str


class Title(BaseModel):
    source: str  # the requirement's or the spec's
    styled: str  # the same, worded as the repository's commits are
    written: str  # what the bot put on the pull request. Any other title there is a person's


class Point(BaseModel):
    """Something that a maintainer said, which is owed a reply."""

    by: str
    quote: str
    thread: int | None = None


class ReviewRound(BaseModel):
    """A rework of a pull request, from the maintainers' words until its commit is pushed."""

    head: str  # the commit that they read
    since: int = 0  # the event before it began
    points: tuple[Point, ...] = ()
    briefing: dict[str, Any] = {}  # for each of its agents


class Asker(BaseModel):
    """Where a question was asked, and so where its answer goes."""

    on: int  # 0 when it is only printed
    thread: int | None = None
    url: str = ""
    question: str


CheckCause = Literal["title", "commits", "sign-off", "pull request", "unchanged"]


class Batch(BaseModel):
    """Approved pull requests that are proved together."""

    base: str
    heads: dict[str, str]  # by run, in the order of their merges
    fixed_tests: tuple[str, ...] = ()  # those that any of them made pass


class Facts(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    origin: Literal["backlog", "issue", "seed", "mining"] | None = None  # None: a graph started by hand
    issue: int | None = None
    vouched: float = 0  # the issue's author was heard up to this time
    issue_text: str = ""  # a digest of the title and body that the requirement was made from
    seed: str | None = None
    edited: int | None = None  # the event that last changed the requirement
    asked: tuple[str, ...] = ()  # the agents' steps whose questions have been posted
    remembered: int = 0  # the last event that the memory has learned from
    renamed: int = 0  # the last renaming that its pull request has followed
    settings: str = ""  # a digest of the config and the workflow that it was last leased or tried again under
    retried_on: str | None = None  # the commit of its target that it was last tried again on
    awaits_label: bool = False  # it was reopened, and its issue has not been seen with the label since

    asker: Asker | None = None  # the run only answers a question
    persons_pull: bool = False  # the branch and the pull request are a person's, which the run only repairs
    branch: str | None = None
    pull: int | None = None
    url: str | None = None
    published: str | None = None  # the commit that was put to the person
    early: tuple[str, ...] = ()  # the reviews that were there before it
    title: Title | None = None
    heeded: tuple[str, ...] = ()  # the reviews and comments that went to the implementer
    scanned: tuple[str, ...] = ()  # the reviews that were searched for questions and commands
    outside_reviews: tuple[str, ...] = ()  # those known to be by people without write access
    rework: ReviewRound | None = None
    fix_asked_by: str | None = None  # with `/autodev fix`, until the rework begins
    manual_checks: dict[str, CheckCause] = {}  # failing checks that wait for a person, by name
    reworked_checks: tuple[str, ...] = ()  # those that went to the implementer for the published commit
    checked: bool = False  # CI has been seen on its pull request
    reruns: dict[str, str] = {}  # by check, the id of the failure that was run again
    enqueued: int = 0  # how often the published commit has joined the merge queue
    questions: dict[str, Question] = {}  # by step

    landing: bool = False  # it is this run's turn to merge into its target
    trials: int = 0  # trial merges proved since it was published
    batch: Batch | None = None  # that this run leads
    suspected_by: str | None = None  # the run that led a red batch, for as long as this one may be the culprit
    merge_now: str | None = None  # the maintainer who said to merge on the latest proof
    landed: str | None = None
    why_unproved: WhyUnproved | None = None  # why what landed has to be proved afterwards
    report: str | None = None  # something about the merge that a person should know

    @property
    def pulls(self) -> list[int]:
        return [*filter(None, [self.pull]), *(question.pull for question in self.questions.values())]

    @property
    def numbers(self) -> list[int]:
        """Of its issue and its pull requests."""
        return [*filter(None, [self.issue]), *self.pulls]


def facts_of(run: Run) -> Facts:
    return Facts.model_validate(run.facts) if run.facts else _no_facts()


def facts_event(changes: Facts, checkpoint: Checkpoint | None = None) -> Recorded:
    """The event that sets the facts that `changes` was given. A fact set back to its default is forgotten."""
    kept = changes.model_dump(mode="json", exclude_defaults=True)
    return Recorded(facts={name: kept.get(name) for name in sorted(changes.model_fields_set)}, checkpoint=checkpoint)


_no_facts = cache(Facts)
