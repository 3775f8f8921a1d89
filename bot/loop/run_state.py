"""Reads the loop's view of a run from its journal: its facts, its requirement and what its actions gave."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from bot.engine.events import Recorded
from bot.engine.names import safe_name
from bot.engine.result import Checkpoint
from bot.engine.state import Run, Step
from bot.errors import StepError
from bot.graph.model import ActionNode

TRAILER = "Autodev-Requirement"


class Question(BaseModel):
    pull: int
    url: str
    branch: str
    head: str


class Facts(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    origin: Literal["backlog", "issue", "seed", "mining"] | None = None  # None: a graph started by hand
    issue: int | None = None
    vouched: float = 0  # the issue's author was heard up to this time
    issue_text: str = ""  # a digest of the title and body that the requirement was made from
    seed: str | None = None
    edited: int | None = None  # the event that last changed the requirement
    remembered: int = 0  # the last event that the memory has learned from

    branch: str | None = None
    pull: int | None = None
    url: str | None = None
    published: str | None = None  # the commit that was put to the person
    early: tuple[str, ...] = ()  # the reviews that were there before it
    heeded: tuple[str, ...] = ()  # reviews that went to the implementer, besides those that decided a step
    checked: bool = False  # CI has been seen on its pull request
    reruns: dict[str, str] = {}  # by check, the id of the failure that was run again
    enqueued: int = 0  # how often the published commit has joined the merge queue
    questions: dict[str, Question] = {}  # by step

    landing: bool = False  # holds the target branch's landing lease
    trials: int = 0  # trial merges proved since it was published
    landed: str | None = None
    report: str | None = None  # something about the merge that a person should know

    @property
    def pulls(self) -> list[int]:
        return [*filter(None, [self.pull]), *(question.pull for question in self.questions.values())]

    @property
    def numbers(self) -> list[int]:
        """Of its issue and its pull requests."""
        return [*filter(None, [self.issue]), *self.pulls]


def facts_of(run: Run) -> Facts:
    return Facts.model_validate(run.facts)


def facts_event(changes: Facts, checkpoint: Checkpoint | None = None) -> Recorded:
    """The event that sets the facts that `changes` was given. A fact set back to its default is forgotten."""
    kept = changes.model_dump(mode="json", exclude_defaults=True)
    return Recorded(facts={name: kept.get(name) for name in sorted(changes.model_fields_set)}, checkpoint=checkpoint)


def work_branch(run_id: str) -> str:
    return f"autodev/{safe_name(run_id)}"


def trailer(run_id: str) -> str:
    return f"{TRAILER}: {safe_name(run_id)}"


def uses(step: Step | None, *actions: str) -> bool:
    return step is not None and isinstance(step.node, ActionNode) and step.node.uses in actions


def outputs(run: Run, *actions: str) -> list[Any]:
    """What these actions have given so far, oldest first."""
    return [step.result.output for step in run.steps.values() if uses(step, *actions) and step.result]


def requirement_of(run: Run) -> dict[str, Any]:
    """The requirement as it now stands: the person's latest text, or what was mined and recorded."""
    found = run.input.get("requirement") or next(reversed(outputs(run, "record")), None)
    return found if isinstance(found, dict) else {}


def title_of(run: Run) -> str:
    return str(requirement_of(run).get("title") or run.title)


def checkpoint_of(run: Run) -> Checkpoint:
    if run.checkpoint is None:
        raise StepError("no_change", "No step has worked on a repository yet, so there is nothing to publish.")
    return run.checkpoint
