"""What a step gives back, and what it cost."""

from typing import Literal, Self

from pydantic import ConfigDict, JsonValue
from pydantic.alias_generators import to_camel

from bot.graph.model import Frozen


class Rework(Frozen):
    target: str = ""
    problem: str
    evidence: tuple[str, ...] = ()
    acceptance: str = ""


class Finding(Frozen):
    """A decision or a pitfall that an agent puts in the ledger."""

    title: str
    body: str = ""


class Result(Frozen):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    status: Literal["ok", "needs_rework", "failed"] = "ok"
    outcome: str = "complete"
    summary: str = ""
    output: JsonValue = None
    artifacts: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # what a reviewer must know, such as a breaking change
    not_checked: tuple[str, ...] = ()
    open_issues: tuple[str, ...] = ()
    decisions: tuple[Finding, ...] = ()
    pitfalls: tuple[Finding, ...] = ()
    todo: tuple[str, ...] = ()
    question: str = ""  # the agent cannot go on until a person has answered this
    rework: Rework | None = None
    rework_outcome: Literal["provided", "declined"] | None = None
    addendum: str = ""
    decline_reason: str = ""


class Progress(Frozen):
    """What an agent had done when its step broke off. Only that step sees it, when it is taken up again."""

    notes: str = ""
    files: str = ""  # a git bundle in base64: the changed files as they were, and as the agent left them
    files_lost: bool = False  # there were changes, and they could not be kept
    question: str = ""
    grants: tuple[str, ...] = ()  # as they were then


class Usage(Frozen):
    input_tokens: int = 0  # cached ones included
    cached_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0
    requests: int = 0
    tool_calls: int = 0
    seconds: float = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: value + getattr(other, name) for name, value in self})


class Budget(Frozen):
    """Limits on usage. None is no limit."""

    tokens: int | None = None
    usd: float | None = None
    tool_calls: int | None = None
    minutes: float | None = None


class Checkpoint(Frozen):
    """A workspace as recorded.

    Unpublished work is always one commit on `parents`, so a failed attempt never enters history.
    """

    target: str  # the branch that the change is meant for
    base: str  # the newest commit of `target` that the change contains
    parents: tuple[str, ...]
    commit: str

    @property
    def commits(self) -> tuple[str, ...]:
        """All that it names. A shallow clone needs enough history to merge any two."""
        return self.commit, self.base, *self.parents

    @property
    def has_changes(self) -> bool:
        return self.commit != self.base
