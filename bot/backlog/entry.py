"""A requirement or seed, and the order in which they are taken."""

import hashlib
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

REQUIREMENTS_PATH = "requirements/requirements.json"
SEEDS_PATH = "requirements/seeds.json"

Status = Literal[
    "queued", "approved", "in_progress", "ready", "claimed", "done", "cancelled", "rejected", "blocked", "draft"
]


class Entry(BaseModel):
    """One requirement or seed. It has no Python validators, because every tick reads every entry."""

    model_config = ConfigDict(
        frozen=True, extra="allow", defer_build=True, alias_generator=to_camel, validate_by_name=True
    )

    id: Annotated[str, Field(min_length=1, max_length=1000)] = Field(
        default="", description="A unique name. Without one, the title decides it."
    )
    title: str = Field(min_length=1, description="The wanted change, in a line.")
    body: str = Field(default="", description="The details.")
    acceptance: tuple[str, ...] = Field(default=(), description="What must be true afterwards.")
    tags: tuple[str, ...] = Field(default=(), description="Free labels.")
    source: Literal["user", "mined"] = Field(default="user", description="User work goes before mined work.")
    priority: int = Field(default=0, description="Lower numbers go first.")
    risk: str | None = Field(default=None, description="The risk that a mined requirement was given.")
    status: Status = Field(default="queued", description="Queued, approved and in_progress are pending.")
    add_to_seed_pool: bool = Field(default=False, description="Whether follow-up ideas go to the seed pool.")
    needs: tuple[str, ...] = Field(default=(), description="The ids that must be done first.")
    target: str | None = Field(default=None, description="The branch to merge into, instead of the usual one.")
    graph: str | None = Field(default=None, description="The graph to run instead of auto-dev.")

    @property
    def pending(self) -> bool:
        return self.status in ("queued", "approved", "in_progress")

    @property
    def ended(self) -> bool:
        return self.status in ("done", "cancelled", "rejected")

    @property
    def ready(self) -> bool:
        """Whether, as a seed, it may be claimed."""
        return self.status in ("ready", "queued", "approved")


def derived_id(title: str) -> str:
    """The id of an entry that gives none. It depends on the title alone, so moving an entry never changes it.

    A digest stands in for whatever the words leave out: `Support C++` must not pass for a finished `Support C#`.
    """
    plain = " ".join(unicodedata.normalize("NFC", title).lower().split())
    words = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in plain[:48]).split()
    digest = [] if " ".join(words) == plain else [hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:8]]
    return "-".join([*words, *digest])


def queue(entries: Sequence[Entry], is_done: Callable[[str], bool]) -> list[Entry]:
    """Pending entries whose needs are met. `is_done` knows of merges that the file has not caught up with."""
    recorded = {entry.id for entry in entries if entry.status == "done"}
    pending = (entry for entry in entries if entry.pending and not is_done(entry.id))
    free = (entry for entry in pending if all(name in recorded or is_done(name) for name in entry.needs))
    return sorted(free, key=place)


def place(entry: Entry) -> tuple[bool, int]:
    """The sort key of the queue: user work first, then lower priority."""
    return entry.source != "user", entry.priority


def ready_seeds(entries: Iterable[Entry]) -> list[Entry]:
    return sorted((entry for entry in entries if entry.ready), key=lambda entry: entry.priority)
