"""What the loop asks of a forge. Every effect may be repeated without harm."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from bot.errors import AutodevError
from bot.forge.snapshot import Annotation, Check, Comment, Commit, Image, Pull, Topic, View

RECENT_COMMITS = 60


class ForgeUnavailable(AutodevError):
    """A passing fault: an outage, a rate limit or an expired token. The next tick tries again."""


class ForgeRefused(AutodevError):
    """The forge said no, and will say so again until a person changes something."""


class BranchMoved(ForgeRefused):
    """The branch is not where we left it, so nothing was pushed."""


class UnsoundParcel(ForgeRefused):
    """A job's artifact is at fault, not the token's rights."""


@dataclass(frozen=True)
class MergeAnswer:
    state: Literal["merged", "queued", "later"]
    commit: str | None = None  # what landed
    reason: str = ""  # why later

    @property
    def is_too_soon(self) -> bool:
        """GitHub says this for a few seconds after another merge."""
        return self.reason.startswith("Base branch was modified")


class Conversation(Protocol):
    """Issues and comments. Issues and pull requests share one series of numbers."""

    def can_write(self, login: str | None, *, if_unknown: bool = False) -> bool:
        """`if_unknown` is the answer when the token may not ask."""

    def comments(self, number: int) -> list[Comment]:
        """Other people's comments on one issue or pull request, oldest first."""

    def inline_comments(self, number: int) -> list[Comment]:
        """The comments on a pull request's code, oldest first. Our own replies are among them."""

    def shown(self, body: str) -> str:
        """What a reader sees of a text that was written here."""

    def topic(self, number: int) -> Topic | None: ...

    def images(self, source: Comment | int, limit: int) -> list[Image]:
        """Those in a comment, or in the description of an issue or pull request. At most `limit` are fetched."""

    def reply_in_thread(self, number: int, thread: int, key: str, text: str) -> None:
        """Once for each key."""

    def say(self, number: int, key: str, text: str, known_id: int | None = None) -> int:
        """Keeps one comment for each key, edited in place. Returns its id."""

    def dashboard(self, text: str, known_number: int | None = None) -> int:
        """Keeps one issue that shows this text. Returns its number."""

    def close_issue(self, number: int) -> None: ...

    def labels(self, number: int) -> set[str] | None:
        """In lower case, and read afresh, since a list can lag. None when the issue is closed or gone."""

    def covered_by(self, number: int) -> tuple[int, ...]:
        """People's open pull requests that would close the issue."""


class Jobs(Protocol):
    """Work that runs on the forge's own machines. A job is known by the nonce of its lease."""

    def dispatch(self, run_id: str, nonce: str) -> None: ...

    def state(self, nonce: str, ended: str | None = None) -> Literal["pending", "over", "unknown"]:
        """`unknown` is also the answer for some seconds after a dispatch. Ask this first, then for the parcel.

        `ended` is a workflow run whose work job is known to be over, though the run is not.
        """

    def parcel(self, nonce: str, dest: Path, leased_on: str = "") -> bool:
        """Unpacks the lease's parcel into a folder. False when there is none yet, or none any more.

        The job must have run from the default branch, or from `leased_on`, which a force push may have removed since.
        """

    def watch_default_branch(self, commit: str) -> None:
        """Starts a job that wakes the loop when the default branch leaves this commit, or after 20 minutes."""

    def is_double(self, nonce: str, actions_run_id: str) -> bool:
        """Whether an older workflow run was dispatched for the same lease."""

    def alive(self, actions_run_id: str) -> bool | None:
        """Whether a workflow run is still going. None when there is no telling."""


class Forge(Protocol):
    """Commits that a forge names are in the local repository by the time that `tip` or `fetch` returns."""

    conversation: Conversation
    jobs: Jobs

    def default_branch(self) -> str: ...

    def tip(self, branch: str) -> str | None:
        """Where the branch is right now."""

    def fetch(self, *commits: str) -> None:
        """Make commits available here, with enough history to merge them."""

    def look(
        self,
        pulls: Collection[int],
        comments_since: float | None,
        outside_reviews: Collection[str] = (),
        opening: str | None = None,
    ) -> View:
        """These pull requests in whatever state, the labelled issues, and comments made since then.

        `outside_reviews` are known to be by people without write access, which saves asking again. `opening` is a
        branch that is about to get a pull request, so that what `find_pull` and `recent_commits` need is read now.
        """

    def pull(self, number: int) -> Pull:
        """One pull request, read afresh."""

    def find_pull(self, branch: str) -> Pull | None:
        """Our newest pull request from this branch, in any state. Never one from a fork."""

    def persons_pull(self, branch: str, usual_target: str) -> int:
        """The number of the open pull request from a person's branch."""

    def publish(self, branch: str, commit: str, expected: str | None, *, rewrite: bool = False) -> str:
        """Move a branch forward from `expected` (None: it must not exist), or raise `BranchMoved`.

        With `rewrite` the commit need not descend from `expected`, so use it only to replace the bot's own commits.
        Returns the new head. Where commits are signed, that is another commit with the same tree and parents.
        """

    def delete_branch(self, branch: str, expected: str) -> None:
        """Leaves a branch that somebody has moved, or that an open pull request still needs.

        Pull requests that target a merged branch are first pointed at the branch that it was merged into.
        """

    def open_pull(self, branch: str, target: str, title: str, body: str) -> Pull:
        """Opens a pull request, or returns the open one that we made from this branch."""

    def edit_pull(self, number: int, title: str | None, body: str | None) -> None:
        """None leaves that one as it is."""

    def close_pull(self, number: int) -> None: ...

    def reopen_pull(self, number: int) -> None: ...

    def merge(self, pull: Pull, base: str, title: str, message: str) -> MergeAnswer:
        """Merge exactly `pull.head`. A forge that can pin the target does so at `base`."""

    def merges_by_rebase(self, target: str) -> bool: ...

    def dequeue(self, pull: Pull) -> None:
        """Take a pull request out of the merge queue."""

    def request_review(self, number: int, reviewers: Collection[str]) -> None:
        """Each is a login, or a team as `org/team`."""

    def recent_commits(self, branch: str, path: str = "") -> list[Commit]:
        """Newest first. With `path`, only those that changed it."""

    def mark_proved(self, commit: str, description: str) -> None:
        """Show a passing proof on a commit."""

    def annotate(self, commit: str, title: str, summary: str, lines: Sequence[Annotation]) -> None:
        """Marks lines in a commit's diff. It is a check that neither passes nor fails, and holds nothing up."""

    def rerun(self, check: Check) -> bool:
        """False when this check cannot be run again from here."""

    def log(self, check: Check) -> str:
        """The end of a check's log."""

    def run_workflow(self, name: str, branch: str, commit: str) -> None:
        """Start a workflow on a branch, unless the bot has started it there since `commit` landed."""
