"""What only GitHub has: issues, other people's comments and jobs."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from bot.forge.protocol import Conversation, ForgeRefused, Jobs
from bot.forge.snapshot import Comment, Image, Topic


class LocalConversation(Conversation):
    """There are no issues, and whoever has the checkout can write to it."""

    def __init__(self, keep_comment: Callable[[int, str, str], None]) -> None:
        self._keep_comment = keep_comment

    def can_write(self, login: str | None, *, if_unknown: bool = False) -> bool:
        return True

    def comments(self, number: int) -> list[Comment]:
        return []

    def inline_comments(self, number: int) -> list[Comment]:
        return []

    def shown(self, body: str) -> str:
        return body.strip()  # a terminal hides nothing

    def topic(self, number: int) -> Topic | None:
        return None

    def images(self, source: Comment | int, limit: int) -> list[Image]:
        return []

    def reply_in_thread(self, number: int, thread: int, key: str, text: str) -> None:
        self.say(number, key, text)

    def say(self, number: int, key: str, text: str, known_id: int | None = None) -> int:
        self._keep_comment(number, key, text)
        return 0

    def dashboard(self, text: str, known_number: int | None = None) -> int:
        return 0

    def close_issue(self, number: int) -> None:
        """There is none to close."""

    def labels(self, number: int) -> set[str] | None:
        return None

    def covered_by(self, number: int) -> tuple[int, ...]:
        return ()


class NoJobs(Jobs):
    """Work runs in the process that called `autodev run`."""

    def dispatch(self, run_id: str, nonce: str) -> None:
        raise ForgeRefused("Jobs need a repository on GitHub. Here, use `autodev run`.")

    def state(self, nonce: str, ended: str | None = None) -> Literal["pending", "over", "unknown"]:
        return "unknown"

    def parcel(self, nonce: str, dest: Path, leased_on: str = "") -> bool:
        return False

    def watch_default_branch(self, commit: str) -> None:
        """The next `autodev run` looks again."""

    def is_double(self, nonce: str, actions_run_id: str) -> bool:
        return False

    def alive(self, actions_run_id: str) -> bool | None:
        return None
