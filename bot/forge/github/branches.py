"""Branches are read and moved with git, which costs no API request."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from bot.forge.github.api import Api
from bot.forge.github.refusals import fix_for
from bot.forge.github.signing import signed_copy
from bot.forge.protocol import BranchMoved, ForgeRefused, ForgeUnavailable
from bot.git.remote import Rejected, Remote, Stale, Unreachable
from bot.git.repository import Repository


class Branches:
    def __init__(self, api: Api, remote: Remote, repo: Repository, before_write: Callable[[], None]) -> None:
        self._api = api
        self._remote = remote
        self._repo = repo
        self._before_write = before_write

    def default(self) -> str:
        with self._git():
            return self._remote.default_branch()

    def tip(self, branch: str) -> str | None:
        with self._git():
            return self._remote.tip(branch)

    def fetch(self, *commits: str) -> None:
        with self._git():
            self._remote.fetch(*commits)

    def landed(self, commit: str) -> bool:
        """Whether a commit is in the default branch's history."""
        tip = self.tip(self.default())
        return tip is not None and self._leads_to(commit, tip)

    def publish(self, branch: str, commit: str, expected: str | None, *, signed: bool) -> str:
        # A lease on a push would allow rewriting history, and with it dropping a person's commit.
        if expected and not self._leads_to(expected, commit):
            raise BranchMoved(f"{branch} has commits that {commit[:12]} lacks, so nothing was pushed.")
        head = self._signed(commit) if signed else commit
        try:
            self._push(branch, head, expected)
        except BranchMoved:
            if signed and (earlier := self.tip(branch)) and self._same_change(earlier, head):
                return earlier
            raise
        return head

    def delete(self, branch: str, expected: str) -> None:
        with suppress(BranchMoved):
            self._push(branch, None, expected)

    def _leads_to(self, older: str, newer: str) -> bool:
        if older != newer:
            self.fetch(older, newer)
        return self._repo.is_ancestor(older, newer)

    def _signed(self, commit: str) -> str:
        self.fetch(*self._repo.parents(commit))
        copy = signed_copy(self._api, self._repo, commit)
        self.fetch(copy)
        return copy

    def _same_change(self, one: str, other: str) -> bool:
        """Signing again after a crash gives a commit that differs only in its time."""
        return all(part(one) == part(other) for part in (self._repo.tree, self._repo.parents, self._repo.message))

    def _push(self, branch: str, commit: str | None, expected: str | None) -> None:
        self._before_write()
        with self._git():
            self._remote.push({f"refs/heads/{branch}": (commit, expected)})

    @contextmanager
    def _git(self) -> Iterator[None]:
        try:
            yield
        except Stale as error:
            raise BranchMoved(str(error)) from error
        except Rejected as error:
            fix = fix_for(self._api.address, str(error)) or "Check that the token has `contents: write`."
            raise ForgeRefused(f"{error}\n{fix}") from error
        except Unreachable as error:
            raise ForgeUnavailable(str(error)) from error
