"""What a forge shows at one moment. Plain values, so that decisions about them can be pure."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Rules = Literal["met", "unmet", "behind", "conflict", "draft", "unknown", "refused"]


@dataclass(frozen=True)
class Review:
    id: str
    author: str | None  # None when the account was deleted
    state: Literal["approved", "changes_requested", "commented", "dismissed"]
    commit: str | None
    body: str = ""
    can_write: bool = False
    is_bot: bool = False
    submitted: float | None = None
    edited: float | None = None

    def as_comment(self, pull: "Pull") -> "Comment":
        """Its own text, without its inline comments."""
        return Comment(
            id=int(self.id) if self.id.isdigit() else 0,
            on=pull.number,
            author=self.author,
            body=self.body,
            created=self.submitted or 0,
            edited=self.edited,
            is_bot=self.is_bot,
            url=pull.url and f"{pull.url}#pullrequestreview-{self.id}",
            on_pull=True,
            kind="review",
            review=self.id,
        )


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["passed", "failed", "pending", "held", "skipped"]
    required: bool = False
    ours: bool = False
    red_on_base: bool = False
    id: str = ""  # differs after a rerun
    url: str = ""
    run: int | None = None  # the workflow run that it belongs to
    detail: str = ""  # what a check with no log says of itself


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    state: Literal["open", "closed", "merged"]
    ours: bool  # opened by the bot, from a branch of this repository
    branch: str
    head: str
    target: str
    # The forge's own view of its rules. `behind` means that they demand an up-to-date branch, and `refused`
    # that it turned a merge down although it showed them as met.
    rules: Rules = "unknown"
    missing: str = ""  # who or what unmet rules are waiting for, in words
    reviews: tuple[Review, ...] = ()  # oldest first
    checks: tuple[Check, ...] = ()  # a required check that has not reported is here as pending
    whole: bool = True  # False when a list could not be read to its end
    has_queue: bool = False
    queued: bool = False
    dequeued_by: str | None = None  # the person who last took it out of the queue, unless the queue did
    closed_by: str | None = None  # who closed or merged it
    closed_by_us: bool = False
    landed: str | None = None  # the commit that the merge made
    title: str = ""
    body: str = ""
    from_fork: bool = False
    has_threads: bool = False  # of comments on its code
    awaits_review: bool = False  # somebody has been asked for one

    @property
    def queue_runs_checks(self) -> bool:
        """A merge queue waits only for the required checks. With none, it merges whatever joins it."""
        return self.has_queue and any(check.required and not check.ours for check in self.checks)


@dataclass(frozen=True)
class Comment:
    id: int
    on: int  # the issue or pull request
    author: str | None
    body: str
    created: float
    edited: float | None = None
    is_bot: bool = False
    url: str = ""
    on_pull: bool = False
    kind: Literal["comment", "review", "inline"] = "comment"  # `review` is a review's own text
    review: str = ""  # the id of the review that it belongs to
    ours: bool = False
    # Of an inline comment:
    thread: int | None = None  # the id of its thread's first comment
    resolved: bool = False
    path: str = ""
    lines: str = ""  # in words
    hunk: str = ""


@dataclass(frozen=True)
class Topic:
    """An issue or a pull request that somebody has referred to."""

    number: int
    title: str
    body: str
    state: str
    author: str | None
    created_at: float
    edited_at: float | None


@dataclass(frozen=True)
class Image:
    media_type: str = ""
    data: bytes = b""
    problem: str = ""  # why it could not be fetched


class Annotation(NamedTuple):
    path: str
    line: int
    end: int
    message: str


@dataclass(frozen=True)
class Commit:
    message: str
    author: str | None  # their account, where the forge knows it
    is_bot: bool = False


@dataclass(frozen=True)
class Issue:
    """An open issue that carries one of our labels."""

    number: int
    url: str
    title: str
    body: str
    author: str | None
    labels: tuple[str, ...]
    labelled_by: str | None  # who last put one of our labels on it
    labelled_at: float
    edited_at: float | None  # the last edit of its title or body
    covered_by: tuple[int, ...] = ()  # people's open pull requests that would close it
    by_insider: bool = False  # its author is likely to have write access. Only a hint, which grants nothing
    has_comments: bool = True


@dataclass(frozen=True)
class View:
    """All that a tick needs to know whether there is anything to do."""

    pulls: Mapping[int, Pull] = field(default_factory=dict)
    issues: tuple[Issue, ...] = ()
    comments: tuple[Comment, ...] = ()  # oldest first; never our own
