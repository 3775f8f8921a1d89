"""The loop's own state, which belongs to no one run."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from bot.engine.result import Usage
from bot.errors import AutodevError
from bot.journal.store import Store
from bot.loop.standing import Standing

NAME = "control.json"


class Said(BaseModel):
    """A comment or issue of ours, and a digest of what it says, so that it is edited only when that changes."""

    id: int | None = None  # None when GitHub refused it
    digest: str


class Answer(BaseModel):
    """To a command that has been obeyed or refused."""

    on: int
    text: str


class Record(BaseModel):
    """What the backlog files should say of a run. Kept until they do, so that its journal need not be read again."""

    status: str
    seed: str | None = None
    entry: dict[str, Any] | None = None  # a mined requirement
    filed: bool = False  # the entry has been seen in the file, so its absence means that somebody removed it


class Control(BaseModel):
    on: bool = True  # the continuous switch
    day: str = ""
    spent: Usage = Usage()  # on that day
    active: dict[str, dict[int, Said]] = {}  # runs not yet wrapped up -> their status comments
    rejected: list[str] = []  # titles that mining must not propose again

    records: dict[str, Record] = {}  # by run
    records_pull: int | None = None
    records_offered: str = ""  # a digest of the files that were last put on that pull request

    issues: dict[int, Standing] = {}  # the open, labelled ones
    told: dict[int, Said] = {}  # the status comments of those that have no run yet
    dashboard: Said | None = None  # its id is the issue's number

    heard_until: float | None = None  # earlier comments are not read again
    heard: dict[int, float] = {}  # later ones that have been dealt with -> when they were made
    owed: dict[int, Answer] = {}  # by the comment that asked

    @property
    def dashboard_number(self) -> int | None:
        return self.dashboard.id if self.dashboard else None

    def spent_today(self, now: float) -> Usage:
        return self.spent if self.day == _day(now) else Usage()

    def spend(self, usage: Usage, now: float) -> None:
        self.spent, self.day = self.spent_today(now) + usage, _day(now)


def read_control(store: Store) -> Control:
    try:
        return Control.model_validate_json(store.read(NAME) or "{}")
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise AutodevError(f"The state file {NAME} is damaged ({cause}). Restore it, or delete it.") from error


def write_control(store: Store, control: Control) -> None:
    if control != read_control(store):
        store.write(NAME, control.model_dump_json(indent=1, exclude_defaults=True) + "\n")


def _day(now: float) -> str:
    return datetime.fromtimestamp(now, UTC).date().isoformat()
