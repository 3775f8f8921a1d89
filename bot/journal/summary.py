"""A run's summary. It is stored beside the journal, so that listing runs needs no replay and no heavy import."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from bot.engine.state import Run

# The fields of `loop.run_state.Facts` that lists of runs show. Loading that class would slow `status` down.
ListedFact = Literal["origin", "seed", "vouched", "asker", "branch", "pull", "url", "questions", "landed"]


@dataclass(frozen=True)
class Summary:
    id: str
    title: str
    status: str
    graph: str = ""  # its name
    node: str | None = None  # the one that matters now; None once the run has ended
    code: str = ""
    reason: str = ""
    paused: bool = False
    archived: bool = False
    facts: dict[str, Any] = field(default_factory=dict)
    usage: dict[str, float] = field(default_factory=dict)  # the fields of Usage
    started_at: float = 0
    updated_at: float = 0
    seq: int = 0
    outcomes: dict[str, list[str]] = field(default_factory=dict)  # by node path, oldest first
    proposed_at: float | None = None  # when its pull request was first opened
    reworks: int = 0  # how often the change went back to be made again
    checksum: int | None = None  # of the journal that it was made from

    @property
    def tokens(self) -> float:
        return self.usage.get("input_tokens", 0) + self.usage.get("output_tokens", 0)

    @property
    def state(self) -> str:
        """The word that people see, but for `stopped`, which only `run_view.state_of` can tell."""
        return "paused" if self.paused and self.status == "waiting" else self.status

    def fact(self, name: ListedFact) -> Any:
        return self.facts.get(name)

    def dump(self) -> bytes:
        return json.dumps(vars(self), separators=(",", ":")).encode() + b"\n"

    @classmethod
    def load(cls, data: bytes | None) -> Summary | None:
        """None if it is missing or broken: it can be made again."""
        try:
            return cls(**json.loads(data or b""))
        except (ValueError, TypeError):
            return None


def summarize(run: Run, checksum: int | None = None) -> Summary:
    from bot.graph.actions import opens_pull

    outcomes: dict[str, list[str]] = {}
    delivered = [step for step in run.steps.values() if step.outcome and not step.request]
    for step in delivered:
        outcomes.setdefault(step.path, []).append(str(step.outcome))
    proposals = (step for step in delivered if opens_pull(step.node))
    changes = [(step.frame.id, step.path) for step in delivered if step.node.may_write]
    return Summary(
        id=run.id,
        title=run.title,
        status=run.status,
        graph=run.graph.name,
        node=run.current.path if run.current else None,
        code=run.code,
        reason=run.reason,
        paused=run.paused,
        archived=run.archived,
        facts=run.facts,
        usage=dict(run.usage),
        started_at=run.started_at,
        updated_at=run.updated_at,
        seq=run.seq,
        outcomes=outcomes,
        proposed_at=next((step.ended_at for step in proposals if step.outcome == "complete"), None),
        reworks=len(changes) - len(set(changes)),
        checksum=checksum,
    )
