"""The records that the test GitHub keeps. They are live: a test holds one and watches it change."""

from dataclasses import dataclass, field


class Refusal(Exception):
    """GitHub says no, to a client or to a person in a test."""

    def __init__(self, status, message, errors=None, headers=None):
        super().__init__(f"{status} {message} {errors or ''}".strip())
        self.status, self.message, self.errors, self.headers = status, message, errors, headers or {}


def not_found():
    return Refusal(404, "Not Found")


def invalid(resource, message, field=None):
    error = {"resource": resource, "code": "custom", "message": message}
    return Refusal(422, "Validation Failed", [error | ({"field": field} if field else {})])


@dataclass(slots=True)
class Settings:
    private: bool = False
    merge_methods: tuple = ("merge", "squash", "rebase")
    delete_branch_on_merge: bool = False
    actions_may_open_pulls: bool = True
    bot_merges_close_issues: bool = False  # GitHub does this only sometimes
    approvals_move: bool = False  # after update-branch, old approvals report the new head
    mergeable_delay: int = 0  # reads that answer "unknown" after a head or base moves
    stale_run_lists: bool = False  # a filtered list of workflow runs comes from an index that has none of them yet
    wrongly_blocked: bool = False  # a pull request that can be merged shows as BLOCKED
    push_flag: bool | None = None  # what `authorCanPushToRepository` says of everybody, when it is wrong
    hold_merges: bool = False  # merge-async stays pending until `finish_merges`
    requests_per_hour: int | None = None  # by default 1,000 for Actions and 5,000 for others
    writes_per_minute: int | None = None  # the secondary limit; GitHub's is 80


@dataclass(slots=True)
class Rules:
    """A ruleset or, with `classic`, a branch protection. Either forbids force pushes and deletion."""

    branch: str  # a pattern
    classic: bool = False
    pull_request: bool = True
    reviews: int = 0
    dismiss_stale: bool = False
    code_owners: bool = False
    resolve_threads: bool = False
    checks: tuple = ()
    up_to_date: bool = False
    signatures: bool = False
    linear: bool = False
    queue: bool = False
    merge_methods: tuple = ("merge", "squash", "rebase")
    bypass: tuple = ()  # logins
    id: int = 0


@dataclass(eq=False)
class Account:
    id: int
    login: str
    role: str | None = None  # admin, maintain, write, triage, read; None is no collaborator
    deleted: bool = False

    @property
    def is_bot(self):
        return self.login.endswith("[bot]")

    @property
    def can_write(self):
        return self.role in ("admin", "maintain", "write")


@dataclass(eq=False)
class Comment:
    id: int
    on: int
    author: Account
    body: str
    created: float
    edited: float | None = None


@dataclass(eq=False)
class InlineComment:
    id: int
    path: str
    line: int
    body: str
    hunk: str
    resolved: bool = False
    reply_to: int | None = None  # the first comment of its thread
    edited: float | None = None


@dataclass(eq=False)
class Review:
    id: int
    on: int
    author: Account
    state: str  # APPROVED, CHANGES_REQUESTED, COMMENTED or DISMISSED
    commit: str
    body: str
    submitted: float
    inline: list
    edited: float | None = None


@dataclass(eq=False)
class Event:
    id: int
    kind: str  # labeled, unlabeled, renamed, closed, reopened or merged
    actor: Account
    at: float
    label: str | None = None
    titles: tuple | None = None  # before and after


@dataclass(eq=False, kw_only=True)
class Issue:
    id: int
    number: int
    title: str
    body: str
    author: Account
    created: float
    updated: float
    edited: float | None = None  # of the body alone: a new title is an event
    state: str = "open"  # or closed; a merged pull request is closed
    state_reason: str | None = None
    closed: float | None = None
    closed_by: Account | None = None
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list, repr=False)
    events: list = field(default_factory=list, repr=False)


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    branch: str
    head: str
    base: str
    base_commit: str  # as of the last push to the head, like GitHub's; not the base's tip
    fork: Account | None = None
    draft: bool = False
    reviews: list = field(default_factory=list, repr=False)
    asked: dict = field(default_factory=dict)  # login or org/team -> whether as a code owner
    unknown_reads: int = 0
    queued: tuple | None = None  # the token that queued it, and its turn
    merge_commit: str | None = None

    @property
    def merged(self):
        return self.merge_commit is not None


@dataclass(eq=False)
class MergeRequest:
    uuid: str
    pull: Pull
    token: object
    head: str
    options: dict
    status: str = "pending"
    message: str = "Merge request is in progress."


@dataclass(eq=False)
class Status:
    id: int
    commit: str
    context: str
    state: str
    description: str | None
    url: str | None
    creator: Account
    created: float


@dataclass(eq=False)
class Job:
    """A job of a workflow run, which is also its check run."""

    id: int
    run: "WorkflowRun" = field(repr=False)
    name: str
    started: float
    attempt: int = 1
    status: str = "queued"
    conclusion: str | None = None
    log: str = ""


@dataclass(eq=False)
class Artifact:
    id: int
    run: "WorkflowRun" = field(repr=False)
    name: str
    archive: bytes = field(repr=False)
    created: float
    expired: bool = False


@dataclass(eq=False)
class WorkflowRun:
    """A workflow run, which is also its check suite."""

    id: int
    workflow: str  # the file's name
    name: str
    title: str
    event: str
    commit: str
    branch: str | None
    actor: Account
    created: float
    inputs: dict = field(default_factory=dict)
    updated: float | None = None
    status: str = "queued"
    conclusion: str | None = None
    attempt: int = 1
    attempts: list = field(default_factory=list, repr=False)  # every job, replaced ones too
    artifacts: list = field(default_factory=list)

    @property
    def jobs(self):
        return list({job.name: job for job in self.attempts}.values())

    @property
    def held(self):
        return self.conclusion == "action_required" and not self.attempts
