"""The loop's own state, which belongs to no one run."""

from datetime import UTC, datetime

from pydantic import BaseModel, ValidationError

from bot.engine.result import Usage
from bot.errors import AutodevError
from bot.journal.store import Store

NAME = "control.json"


class Said(BaseModel):
    """A comment of ours, and a digest of what it says, so that it is edited only when that changes."""

    id: int
    digest: str


class Control(BaseModel):
    on: bool = True  # the continuous switch
    day: str = ""
    spent: Usage = Usage()  # on that day
    active: dict[str, dict[int, Said]] = {}  # runs not yet wrapped up -> their status comments
    mined: list[str] = []  # mined runs that the backlog files do not yet show as ended
    rejected: list[str] = []  # titles that mining must not propose again
    records_pull: int | None = None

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
