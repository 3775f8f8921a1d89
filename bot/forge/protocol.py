"""What the loop asks of a forge. Every effect may be repeated without harm."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from bot.errors import AutodevError
from bot.forge.snapshot import Check, Comment, Pull, Review, View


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


class Conversation(Protocol):
    """Issues and comments. Issues and pull requests share one series of numbers."""

    def can_write(self, login: str | None) -> bool: ...

    def comments(self, number: int) -> list[Comment]:
        """Other people's comments on one issue or pull request, oldest first."""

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

    def parcel(self, nonce: str, dest: Path) -> bool:
        """Unpacks the lease's parcel into a folder. False when there is none yet, or none any more."""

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

    def look(self, pulls: Collection[int], comments_since: float | None, outside_reviews: Collection[str] = ()) -> View:
        """These pull requests in whatever state, the labelled issues, and comments made since then.

        `outside_reviews` are known to be by people without write access, which saves asking again.
        """

    def pull(self, number: int) -> Pull:
        """One pull request, read afresh."""

    def find_pull(self, branch: str) -> Pull | None:
        """Our newest pull request from this branch, in any state. Never one from a fork."""

    def publish(self, branch: str, commit: str, expected: str | None) -> str:
        """Move a branch forward from `expected` (None: it must not exist), or raise `BranchMoved`.

        Returns the new head. Where commits are signed, that is another commit with the same tree and parents.
        """

    def delete_branch(self, branch: str, expected: str) -> None:
        """Leaves a branch that somebody has moved, or that an open pull request still needs.

        Pull requests that target a merged branch are first pointed at the branch that it was merged into.
        """

    def open_pull(self, branch: str, target: str, title: str, body: str) -> Pull:
        """Opens a pull request, or returns the open one that we made from this branch."""

    def edit_pull(self, number: int, title: str, body: str) -> None: ...

    def close_pull(self, number: int) -> None: ...

    def merge(self, pull: Pull, base: str, title: str, message: str) -> MergeAnswer:
        """Merge exactly `pull.head`. A forge that can pin the target does so at `base`."""

    def dequeue(self, pull: Pull) -> None:
        """Take a pull request out of the merge queue."""

    def note(self, pull: Pull, review: Review) -> str:
        """A review's body and inline comments as one text of bounded size."""

    def mark_proved(self, commit: str, description: str) -> None:
        """Show a passing proof on a commit."""

    def rerun(self, check: Check) -> bool:
        """False when this check cannot be run again from here."""

    def log(self, check: Check) -> str:
        """The end of a check's log."""

    def run_workflow(self, name: str, branch: str, commit: str) -> None:
        """Start a workflow on a branch, unless the bot has started it there since `commit` landed."""
