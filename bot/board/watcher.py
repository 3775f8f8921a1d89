"""Watches the journals and the backlog, and publishes what any process changes in them.

It compares file stamps. A recursive watch by the kernel would need one handle for each folder of each ledger.
"""

import logging
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from bot.board.feed import Feed
from bot.board.overview import card, loop_values
from bot.engine.names import safe_name
from bot.errors import AutodevError
from bot.journal.journal import Damaged, Journal
from bot.journal.store import EVENTS
from bot.journal.summary import Summary, summarize
from bot.loop.default_branch import DefaultBranch
from bot.loop.project import Project

POLL_SECONDS = 0.04  # between looks at the unfinished runs
SCAN_SECONDS = 2.0  # between looks at every run, and at the default branch
GITHUB_SCAN_SECONDS = 15.0  # between fetches of the state branch


def reopen(project: Project) -> Project:
    """Opens the project again, with no state in common."""
    return Project(project.root, project.repo, project.environ, project.clock)


class Reader:
    """The board's own copies of journals. Loading one changes its run in place, so none is shared with work."""

    def __init__(self, project: Project) -> None:
        self.project = reopen(project)
        self._lock = threading.RLock()
        self._open = lru_cache(maxsize=64)(Journal)

    @contextmanager
    def journal(self, run_id: str) -> Iterator[Journal]:
        """Gives the up-to-date journal, which does not change until the block ends."""
        store = self.project.store
        self.project.known(run_id)
        if self.project.is_remote:
            store.summary(run_id)  # downloads a finished run
        with self._lock:
            journal = self._open(store.folder(run_id) / EVENTS)
            journal.refresh()
            yield journal


class Watcher:
    def __init__(self, project: Project, feed: Feed) -> None:
        self.reader, self._feed = Reader(project), feed
        self._project = self.reader.project
        self._store = self._project.store
        self._tip: DefaultBranch | None = None
        self._folders: set[str] | None = None  # as of the last listing
        self._stamps: dict[str, tuple[int, int] | None] = {}  # by folder
        self._runs: dict[str, Summary] = {}
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._threads = [
            threading.Thread(target=loop, daemon=True) for loop in (self._keep_polling, self._keep_scanning)
        ]

    def __enter__(self) -> None:
        self._scan()
        for thread in self._threads:
            thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        for thread in self._threads:
            thread.join(timeout=5)

    def refresh_now(self, run_id: str | None) -> None:
        """Publishes a command's effect at once, even on a finished run."""
        with self._lock:
            self._publish(self._refresh([run_id] if run_id else []) | self._running())

    def _keep_polling(self) -> None:
        while not self._stopped.wait(POLL_SECONDS):
            # Whatever goes wrong here, the next scan meets it too and reports it.
            with suppress(Exception), self._lock:
                unfinished = (id for id, run in self._runs.items() if run.status not in ("done", "cancelled"))
                if changed := self._refresh({*self._open_ids(), *unfinished}):
                    self._publish(changed)
                # A review on this machine changes no journal until it takes effect.
                self._feed.publish({"reviews": str((self._project.local / "pulls").stat().st_mtime_ns)})

    def _keep_scanning(self) -> None:
        while not self._stopped.wait(GITHUB_SCAN_SECONDS if self._project.is_remote else SCAN_SECONDS):
            try:
                self._scan()
            except Exception as error:  # the page must not go stale without a word
                logging.getLogger(__name__).exception("The board could not read the runs.")
                self._feed.publish({"trouble": f"The board could not read the runs: {error}"})

    def _scan(self) -> None:
        """Reads every run. The slow parts are outside the lock, so a live run is not held up by them."""
        trouble, listing = None, None
        folders = set(self._listed("runs"))
        try:
            self._store.sync()
            if self._project.is_remote or folders != self._folders:
                listing = {name: self._stamp(name) for name in folders}, self._store.summaries()
            self._tip = self._project.read_default_branch()
        except (AutodevError, OSError) as error:
            trouble = str(error)
        with self._lock:
            changed = set()
            if listing:
                before, self._runs = self._runs, {run.id: run for run in listing[1]}
                self._stamps, self._folders = listing[0], folders
                changed = {id for id in {*before, *self._runs} if before.get(id) != self._runs.get(id)}
            self._publish(changed | self._refresh({*self._runs, *self._open_ids()}) | self._running())
        self._feed.publish({"trouble": trouble, "graphs": self._graph_stamps()})

    def _running(self) -> set[str]:
        """A run stops with no change to its journal when its process is killed, so these are looked at again."""
        return {id for id, run in self._runs.items() if run.status == "running"}

    def _refresh(self, ids: Iterable[str]) -> set[str]:
        """Returns the runs whose journals have changed."""
        changed = set()
        for id in ids:
            name = safe_name(id)
            if (stamp := self._stamp(name)) and stamp != self._stamps.get(name):
                self._runs[id], self._stamps[name] = self._summary(id), stamp
                changed.add(id)
        return changed

    def _summary(self, id: str) -> Summary:
        try:
            with self.reader.journal(id) as journal:
                return summarize(journal.run, journal.checksum)
        except Damaged:
            return self._store.summary(id)

    def _publish(self, ids: set[str]) -> None:
        cards = {f"run:{id}": self._card(id) if id in self._runs else None for id in ids}
        self._feed.publish(cards | loop_values(self._project, self._tip, self._runs))

    def _card(self, id: str) -> dict[str, Any]:
        summary = self._runs[id]
        if summary.status in ("running", "waiting"):
            with suppress(AutodevError), self.reader.journal(id) as journal:
                return card(self._project, summary, journal.run)
        return card(self._project, summary, None)

    def _open_ids(self) -> list[str]:
        """Lists the open runs that the board has not seen yet."""
        new = (name for name in self._listed("open") if not self._stamps.get(name) and not name.startswith("."))
        return [id for name in new if (id := self._store.read(f"open/{name}"))]

    def _stamp(self, folder: str) -> tuple[int, int] | None:
        try:
            stat = os.stat(f"{self._store.root}/runs/{folder}/{EVENTS}")  # noqa: PTH116 - pathlib would triple the cost
        except OSError:
            return None
        return stat.st_size, stat.st_mtime_ns

    def _graph_stamps(self) -> str:
        """Text that changes whenever a file in graphs/ does."""
        stamps = []
        for path in sorted(self._project.root.glob("graphs/*")):
            with suppress(OSError):
                stamps.append((path.name, path.stat().st_size, path.stat().st_mtime_ns))
        return str(hash(tuple(stamps)))

    def _listed(self, folder: str) -> list[str]:
        return [path.name for path in self._store.root.glob(f"{folder}/*")]
