"""A store whose contents are saved on the state branch.

A transaction runs optimistically. Its first push is a compare-and-swap on the very commit that it read, so it either
knows that what it read is current, or starts over. Before an effect on the forge, that push takes the tick lock. A
transaction with no such effect needs no lock, and is one push.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from bot.engine.names import safe_name
from bot.errors import AutodevError, StepError
from bot.git.remote import Rejected, Remote, Stale
from bot.journal.state_branch.checkpoints import checkpoint_ref, fetch_checkpoints, push_checkpoint
from bot.journal.state_branch.layout import BRANCH, LIVE, LOCK, RUNS, Lock, run_folder, run_of
from bot.journal.state_branch.mirror import Mirror
from bot.journal.state_branch.working_copy import WorkingCopy
from bot.journal.store import MEMORY, SUMMARY, Store
from bot.journal.summary import Summary

if TYPE_CHECKING:
    from bot.engine.events import Event, Started
    from bot.engine.result import Checkpoint
    from bot.journal.journal import Journal

T = TypeVar("T")

LOCK_TIMEOUT = 900.0  # seconds that a transaction goes on trying for the lock
_MAX_PAUSE = 8.0


class _StartOver(BaseException):
    """The branch moved, so the transaction runs again. It is no Exception, so that error handlers let it pass."""


class BranchStore(Store):
    """Reads outside a transaction see the branch as it was at the last `sync`."""

    def __init__(
        self,
        root: Path,
        remote: Remote,
        alive: Callable[[str], bool | None],
        holder: str,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        super().__init__(root)
        self._remote, self._alive, self._holder, self._clock, self._sleep = remote, alive, holder, clock, sleep
        self._copy = WorkingCopy(root)
        self._synced_commit: str | None = None  # the commit that the folder matches, apart from `changed`
        self._downloaded: set[str] = set()  # the finished runs whose folders are up to date
        self._thread: int | None = None  # the one that is in a transaction
        self._lock: Lock | None = None  # the lock in that commit
        self._our_locks: set[Lock | None] = set()  # every lock that we tried to set
        self._claimed = False
        self._wrote = False
        self._lock_first = False  # set after a lost race, or a slow transaction might lose every time
        self._started: set[str] = set()  # runs started since the last save
        self._checkpoints: dict[str, Checkpoint | None] = {}  # to push with the next save, by run
        self._refused: dict[str, str] = {}  # why GitHub would not take a commit, by its tree
        self._memory_pages: dict[str, bytes | None] = {}  # the folder has no copy of these

    def transact(self, fn: Callable[[], T], *, catch_up: bool = True) -> T:
        with self._exclusive():
            if self._is_transacting:
                return fn()
            deadline = self._clock() + LOCK_TIMEOUT
            if catch_up or self._synced_commit is None or self.changed:
                self.sync()
            self._lock_first = False
            while True:
                with suppress(_StartOver):
                    return self._attempt(fn)
                self._lock_first = True
                self._wait_for_lock(deadline)

    def sync(self) -> None:
        with self._exclusive():
            if self._is_transacting:
                return
            self._mirror.fetch()
            if self._mirror.tip == self._synced_commit and not self.changed:
                return
            live = self._mirror.files(LIVE)
            for name in self._started:
                self._copy.remove_run(name)
            self._copy.update(live, self.changed)
            self._lock = Lock.load(live.get(LOCK))
            for stale in (self.changed, self._started, self._downloaded, self._rendered):
                stale.clear()
            self._fetch_checkpoints()
            self._synced_commit = self._mirror.tip

    def claim(self) -> None:
        """Takes or renews the tick lock. An effect outside a transaction rests on saved state, and needs none."""
        if not self._is_transacting:
            return
        if not (self._claimed and self._lock and not self._lock.is_running_out(self._clock())):
            self._push("Take the tick lock", {}, {}, locked=True)

    def save(self) -> None:
        if self._is_transacting:
            self.flush()
            if self._has_unsaved:
                self._save(locked=True)

    def keep(self, run_id: str, checkpoint: Checkpoint | None) -> None:
        def note() -> None:
            self._before_write()
            self._checkpoints[run_id] = checkpoint

        if checkpoint:
            self.check_storable(checkpoint)
        self.transact(note)

    def check_storable(self, checkpoint: Checkpoint) -> None:
        if self._refused and (reason := self._refused.get(self._remote.repo.tree(checkpoint.commit))):
            raise StepError("push_refused", f"GitHub would not store the change. {reason}")

    def memory(self) -> dict[str, str]:
        with self._exclusive():
            files = self._mirror.files(MEMORY)
        return {name: data.decode(errors="replace") for name, data in files.items() if name.endswith(".md")}

    def remember(self, name: str, page: str) -> None:
        def note() -> None:
            self._before_write()
            self._memory_pages[f"{MEMORY}/{name}"] = page.encode(errors="replace")

        self.transact(note)

    def has(self, id: str) -> bool:
        return safe_name(id) in self._copy.runs or super().has(id)

    def start(self, event: Started, *more: Event) -> Journal:
        def begin() -> Journal:
            self._before_write()
            if not self.has(event.run):
                self._started.add(safe_name(event.run))
            return Store.start(self, event, *more)

        return self.transact(begin)

    def load(self, id: str) -> Journal:
        self._download_run(safe_name(id))
        return super().load(id)

    def summary(self, id: str) -> Summary:
        self._download_run(safe_name(id))
        return super().summary(id)

    def summaries(self) -> list[Summary]:
        """Downloads the summaries of finished runs, and nothing else of theirs."""
        with self._exclusive():
            found = {summary.id: summary for summary in super().summaries()}
            if self._copy.runs - self._copy.open - self._downloaded:
                stored = filter(None, map(Summary.load, self._mirror.files(RUNS, named=SUMMARY).values()))
                found |= {summary.id: summary for summary in stored if self._needs_download(safe_name(summary.id))}
        return sorted(found.values(), key=lambda summary: (summary.started_at, summary.id))

    def flush(self, *ids: str) -> None:
        """Skips finished runs that would have to be downloaded again."""
        if here := ids or [id for id in self._journals if not self._needs_download(safe_name(id))]:
            super().flush(*here)

    def _mark_changed(self, path: Path) -> None:
        super()._mark_changed(path)
        self._before_write()

    def _before_write(self) -> None:
        self._wrote = True
        if self._lock_first or self._lock:
            self.claim()

    def _guard(self, id: str) -> Callable[[Callable[[], None]], None]:
        guard = super()._guard(id)

        def claimed(write: Callable[[], None]) -> None:
            self._before_write()
            self._download_run(safe_name(id))
            write()

        return lambda write: guard(lambda: claimed(write))

    @cached_property
    def _mirror(self) -> Mirror:
        return Mirror(self.root / "local" / "state.git", self._remote, self._sleep)

    @property
    def _is_transacting(self) -> bool:
        return self._thread == threading.get_ident()

    @property
    def _has_unsaved(self) -> bool:
        return bool(self.changed or self._checkpoints or self._memory_pages)

    def _attempt(self, fn: Callable[[], T]) -> T:
        self._thread = threading.get_ident()
        try:
            if self._mirror.tip and not self._mirror.exists:
                self._restore()
            try:
                result = fn()
            except (Exception, KeyboardInterrupt):
                with suppress(_StartOver, AutodevError):  # the first failure is the one to show
                    self._finish()
                raise
            self._finish()
            return result
        finally:
            self._thread, self._claimed, self._wrote = None, False, False
            self._checkpoints.clear()
            self._memory_pages.clear()

    def _finish(self) -> None:
        if self._claimed or self._wrote:
            self.flush()
        if self._claimed or self._has_unsaved:
            self._save(locked=False)

    def _restore(self) -> None:
        if not self._mirror.salvage():
            self.changed |= self._copy.all_paths()
            self._copy.runs.clear()
        self._save(locked=True)

    def _save(self, *, locked: bool) -> None:
        names = sorted({name for path in self.changed if (name := run_of(path))})
        subject = f"Record {names[0]}" if len(names) == 1 else f"Record {len(names)} runs" if names else "Record a tick"
        files = self._copy.edits(self.changed) | self._memory_pages
        refs = {checkpoint_ref(id): point.commit if point else None for id, point in self._checkpoints.items()}
        try:
            self._push(subject, files, refs, locked=locked)
        except Rejected:
            self._push_checkpoints_alone()
            self._push(subject, files, {}, locked=locked)
        self._downloaded |= self._copy.mark_sent(self.changed)
        for saved in (self.changed, self._started, self._checkpoints, self._memory_pages):
            saved.clear()

    def _push_checkpoints_alone(self) -> None:
        """A push is all or nothing, so one refused commit would keep every run from being saved.

        If a commit cannot be stored, the transaction starts over, and this time `keep` raises for that commit.
        """
        self.claim()
        refused = {}
        for run_id, checkpoint in self._checkpoints.items():
            try:
                push_checkpoint(self._remote, run_id, checkpoint)
            except Rejected as refusal:
                if checkpoint:  # a ref that cannot be deleted does no harm
                    refused[self._remote.repo.tree(checkpoint.commit)] = str(refusal)
        if refused:
            self._refused |= refused
            raise _StartOver

    def _push(
        self, subject: str, files: dict[str, bytes | None], checkpoints: dict[str, str | None], *, locked: bool
    ) -> None:
        if not self._claimed and self._foreign_lock():
            raise _StartOver
        lock = Lock.new(self._holder, self._clock()) if locked else None
        self._our_locks.add(lock)
        message = f"{subject} [skip ci]"
        try:
            self._mirror.write({**files, f"{LIVE}/{LOCK}": lock.dump() if lock else None}, message, checkpoints)
        except Stale:
            self._claimed = False
            raise _StartOver from None
        self._synced_commit, self._lock, self._claimed = self._mirror.tip, lock, locked

    def _foreign_lock(self) -> Lock | None:
        """Somebody else's lock, while it holds. Our own may be left from a transaction that could not give it back."""
        lock = self._lock
        if not lock or lock in self._our_locks or not lock.holds(self._clock()):
            return None
        with suppress(AutodevError):  # then we wait for the lock to expire
            if self._alive(lock.holder) is False:
                return None
        return lock

    def _wait_for_lock(self, deadline: float) -> None:
        pause = 0.25
        while self._clock() < deadline:
            self.sync()
            if not (self._mirror.exists and self._foreign_lock()):
                return
            self._sleep(pause)
            pause = min(2 * pause, _MAX_PAUSE)
        raise AutodevError(f"Other ticks kept {BRANCH} locked for {LOCK_TIMEOUT / 60:.0f} minutes. Try again later.")

    def _needs_download(self, name: str) -> bool:
        return name in self._copy.runs and name not in self._copy.open and name not in self._downloaded

    def _download_run(self, name: str) -> None:
        if self._needs_download(name):
            with self._exclusive():
                self._copy.put(
                    {f"runs/{name}/{page}": data for page, data in self._mirror.files(run_folder(name)).items()}
                )
                self._downloaded.add(name)

    def _fetch_checkpoints(self) -> None:
        runs = [journal.run for id in self.open_ids() if (journal := self._readable(id))]
        fetch_checkpoints(self._remote, {run.id: run.checkpoint for run in runs if run.checkpoint})
