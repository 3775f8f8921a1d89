"""The place that autodev runs in: a plain folder, a repository, or a repository on GitHub."""

import difflib
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from bot.errors import AutodevError
from bot.forge.github.address import Address
from bot.forge.links import Links
from bot.git.repository import Repository
from bot.journal.location import add_link, state_folder
from bot.journal.store import Store
from bot.loop import live_processes

if TYPE_CHECKING:
    from bot.forge.github.forge import GitHubForge
    from bot.forge.local.forge import LocalForge
    from bot.forge.protocol import Forge
    from bot.git.remote import Remote
    from bot.loop.default_branch import DefaultBranch


@dataclass
class Project:
    """Its parts are made when first asked for, so a command pays only for what it uses."""

    root: Path
    repo: Repository | None
    environ: Mapping[str, str]
    clock: Callable[[], float] = time.time
    _last_read: "DefaultBranch | None" = field(default=None, repr=False)
    _github: "GitHubForge | None" = field(default=None, repr=False)

    @classmethod
    def at(cls, path: Path, environ: Mapping[str, str] = os.environ) -> Self:
        repo = Repository.find(path)
        return cls(repo.root if repo else path.resolve(), repo, environ)

    @cached_property
    def state_folder(self) -> Path:
        return state_folder(self.root, self.repo)

    @property
    def local(self) -> Path:
        """What belongs to this machine alone."""
        return self.state_folder / "local"

    @cached_property
    def address(self) -> Address | None:
        return Address.of(self._remote_url, self.environ)

    @property
    def is_remote(self) -> bool:
        """Whether the state and the branches live on a server, where other machines change them too."""
        return self.address is not None

    @property
    def links(self) -> Links:
        return Links(self.address.url if self.address else "")

    @cached_property
    def _remote_url(self) -> str:
        return (self.repo and self.repo.remote_url()) or ""

    @cached_property
    def store(self) -> Store:
        store = self._branch_store() if self.is_remote else Store(self.state_folder)
        if self.repo:
            store.on_first_write = partial(add_link, self.repo, self.state_folder)
        return store

    def _branch_store(self) -> Store:
        from bot.journal.state_branch.store import BranchStore

        return BranchStore(self.state_folder, self.remote, self.is_alive, self.holder, clock=self.clock)

    @cached_property
    def holder(self) -> str:
        """This process's name on the locks and leases that it takes."""
        run = self.environ.get("GITHUB_RUN_ID")
        return f"actions:{run}" if run else f"process:{live_processes.announce(self.local / 'holders')}"

    def is_alive(self, holder: str) -> bool | None:
        """None when there is no telling, and then what it holds has to run out."""
        kind, _, name = holder.partition(":")
        if kind == "actions":
            return self.forge.jobs.alive(name)
        present = live_processes.check(self.local / "holders", name)
        return present if self.is_remote else bool(present)  # otherwise there is no other machine

    @cached_property
    def remote(self) -> "Remote":
        from bot.git.remote import Remote

        assert self.repo
        return Remote(self.repo, self._remote_url, self.token)

    @property
    def token(self) -> str | None:
        return self.environ.get("GITHUB_TOKEN") or self.environ.get("GH_TOKEN")

    @property
    def forge(self) -> "Forge":
        return self.github or self.local_forge

    @cached_property
    def local_forge(self) -> "LocalForge":
        from bot.forge.local.forge import LocalForge

        return LocalForge(self.repo, self.local / "pulls")

    @property
    def github(self) -> "GitHubForge | None":
        if not (self.address and self.repo):
            return None
        config = self.default_branch.config
        if self._github is None or self._github.config != config:
            from bot.forge.github.forge import GitHubForge

            self._github = GitHubForge(self.address, self._need_token, self.remote, self.repo, config, self.store.claim)
        return self._github

    def known(self, run_id: str) -> str:
        """The id, if there is such a run."""
        if self.store.has(run_id):
            return run_id
        near = difflib.get_close_matches(run_id, [summary.id for summary in self.store.summaries()], n=1)
        hint = f'Did you mean "{near[0]}"?' if near else "`autodev status` lists the runs."
        raise AutodevError(f'There is no run "{run_id}". {hint}')

    def tip_of(self, branch: str) -> str | None:
        """Reads it without the config, which the forge needs and which is on a branch."""
        return (self.remote if self.is_remote else self.local_forge).tip(branch)

    @property
    def default_branch(self) -> "DefaultBranch":
        return self._last_read or self.read_default_branch()

    def read_default_branch(self) -> "DefaultBranch":
        """The default branch as it is right now."""
        from bot.loop.default_branch import DefaultBranch

        if not self.repo:
            self._last_read = self.on_disk()
            return self._last_read
        if self.is_remote and not self._last_read:
            branch, commit = self.remote.default_tip()
        else:
            branch = self._last_read.name if self._last_read else self.local_forge.default_branch()
            commit = self.tip_of(branch)
        if not commit:
            raise AutodevError(f"The branch {branch} has no commits. Commit something first.")
        if not self._last_read or self._last_read.commit != commit:
            self._last_read = DefaultBranch(branch, commit, partial(self.repo.read, commit))
        return self._last_read

    def on_disk(self) -> "DefaultBranch":
        """The files as they are in the folder, committed or not."""
        from bot.loop.default_branch import DefaultBranch

        return DefaultBranch("", "", self.read_file)

    def read_file(self, path: str) -> bytes | None:
        """A file as it is on disk, committed or not."""
        file = self.root / path
        return file.read_bytes() if file.is_file() else None

    def _need_token(self) -> str:
        if not self.token:
            raise AutodevError("This repository is on GitHub. Set GITHUB_TOKEN, for example to `$(gh auth token)`.")
        return self.token
