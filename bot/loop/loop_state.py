"""The loop's own state, in control.json. It belongs to no one run."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from bot.engine.result import Usage
from bot.errors import AutodevError
from bot.forge.snapshot import Comment, Issue
from bot.journal.store import Store

Hold = Literal["unvouched", "over", "edited", "covered"]
NAME = "control.json"
FORMAT = 1  # a file that names no format is in format 1


class IssueApproval(BaseModel):
    """What is known of one issue, so that an idle tick need not ask about anybody's rights."""

    weighed: str = ""  # a digest of the issue as it was then
    by_maintainer: bool = False
    vouched: float = 0  # when a maintainer last labelled it, or said `start` or `include`
    spent: float = 0  # a go-ahead up to this time has had its run, or was taken back
    anyway: bool = False  # although a person's pull request covers it

    def hold(self, issue: Issue) -> Hold | None:
        if not self.vouched:
            return "unvouched"
        if self.vouched <= self.spent:
            return "over"
        if not self.trusts_text(issue):
            return "edited"
        return "covered" if issue.covered_by and not self.anyway else None

    def trusts_text(self, issue: Issue) -> bool:
        """GitHub's times are whole seconds, so an edit in the very second of the label may have come after it."""
        return self.by_maintainer or issue.edited_at is None or issue.edited_at < self.vouched


def unedited_since(comment: Comment, moment: float) -> bool:
    """Whether it read then as it does now."""
    return (comment.edited or comment.created) < moment


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


class PostedComment(BaseModel):
    """A comment or issue of ours, and a digest of what it says, so that it is edited only when that changes."""

    id: int | None = None  # None when GitHub refused it
    digest: str


class Reply(BaseModel):
    """A comment that has yet to be posted. It is saved first, so that a crash loses none."""

    on: int
    thread: int | None = None
    text: str


class Record(BaseModel):
    """What the backlog files should say of a run. Kept until they do, so that its journal need not be read again."""

    status: str
    seed: str | None = None
    entry: dict[str, Any] | None = None  # a mined requirement
    filed: bool = False  # the entry has been seen in the file, so its absence means that somebody removed it
    reopened: bool = False  # the files may still say that it is cancelled
    compared: str = ""  # a digest of the entry that was last compared with the ended run
    problem: str = ""  # why that entry must not take the run's status


class _Format(BaseModel):
    format: int = 1


class Control(BaseModel):
    on: bool = True  # the continuous switch
    day: str = ""
    spent: Usage = Usage()  # on that day
    active: dict[str, dict[int, PostedComment]] = {}  # runs not yet wrapped up -> their status comments
    rejected: list[str] = []  # titles that mining must not propose again

    records: dict[str, Record] = {}  # by run
    records_pull: int | None = None
    records_offered: str = ""  # a digest of the files that were last put on that pull request

    issues: dict[int, IssueApproval] = {}  # the open, labelled ones
    told: dict[int, PostedComment] = {}  # the status comments of those that have no run yet
    dashboard: PostedComment | None = None  # its id is the issue's number

    results: dict[str, str] = {}  # the latest results of test suites -> the lease whose parcel has each

    watched: str = ""  # the commit of the default branch that a job is watching, to wake the loop when it moves
    watched_until: float = 0

    heard_until: float | None = None  # earlier comments are not read again
    heard: dict[int, float] = {}  # later ones that have been dealt with -> when they were made
    owed: dict[str, Reply] = {}  # by a key that is the same for the same reply

    @property
    def dashboard_number(self) -> int | None:
        return self.dashboard.id if self.dashboard else None

    def spent_today(self, now: float) -> Usage:
        return self.spent if self.day == _day(now) else Usage()

    def spend(self, usage: Usage, now: float) -> None:
        self.spent, self.day = self.spent_today(now) + usage, _day(now)


def read_control(store: Store) -> Control:
    text = store.read(NAME) or "{}"
    try:
        if (found := _Format.model_validate_json(text).format) > FORMAT:
            raise AutodevError(f"{NAME} is in format {found}, and this autodev reads up to {FORMAT}. Upgrade autodev.")
        return Control.model_validate_json(text)
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise AutodevError(f"The state file {NAME} is damaged ({cause}). Restore it, or delete it.") from error


def write_control(store: Store, control: Control) -> None:
    if control != read_control(store):
        fields = {"format": FORMAT, **control.model_dump(mode="json", exclude_defaults=True)}
        store.write(NAME, json.dumps(fields, indent=1, ensure_ascii=False) + "\n")


def charge_day(store: Store, usage: Usage, now: float) -> None:
    """Counts what was spent outside any lease."""

    def add() -> None:
        control = read_control(store)
        control.spend(usage, now)
        write_control(store, control)

    store.transact(add)


def _day(now: float) -> str:
    return datetime.fromtimestamp(now, UTC).date().isoformat()
