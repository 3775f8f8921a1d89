"""The folder that holds every run.

    runs/<name>/    events.jsonl, and what is made from it: summary.json and the ledger
    open/<name>     the id of each run that may be unfinished
    memory/         pages that runs leave for later runs
    local/          this machine's alone; everything else is state

A run is marked open before its journal exists, and unmarked after its last summary is written, so no crash hides one.
"""

from __future__ import annotations

import fcntl
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, TypeVar

from bot import disk
from bot.engine.names import safe_name
from bot.errors import AutodevError
from bot.journal.ledger.files import write_pages
from bot.journal.summary import Summary, summarize

if TYPE_CHECKING:
    from bot.engine.events import Event, Started
    from bot.engine.result import Checkpoint
    from bot.journal.journal import Journal

T = TypeVar("T")

EVENTS, SUMMARY = "events.jsonl", "summary.json"
MEMORY = "memory"


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.changed: set[str] = set()  # files written or removed, relative to root; a mirror clears it
        self.on_first_write: Callable[[], None] = lambda: None
        self._journals: dict[str, Journal] = {}
        self._rendered: dict[str, int | None] = {}  # the checksum of the journal that each ledger shows
        self._threads = threading.RLock()
        self._depth = 0

    # A store that is mirrored elsewhere overrides these five.

    def sync(self) -> None:
        """Catch up with the mirror."""

    def claim(self) -> None:
        """Become the only writer, before the first effect on the forge."""

    def save(self) -> None:
        """Make what was written durable in the mirror."""

    def keep(self, run_id: str, checkpoint: Checkpoint | None) -> None:
        """Hold a run's checkpoint in the mirror, or drop it."""

    def check_storable(self, checkpoint: Checkpoint) -> None:
        """Raise if the mirror has refused this checkpoint."""

    def transact(self, fn: Callable[[], T], *, catch_up: bool = True) -> T:
        """Call `fn` while no other thread or process writes.

        Without `catch_up` it may read what a mirror held a while ago. It starts over if it then writes.
        """
        with self._exclusive():
            return fn()

    def folder(self, id: str) -> Path:
        return self.root / "runs" / safe_name(id)

    def has(self, id: str) -> bool:
        return (self.folder(id) / EVENTS).exists()

    def open_ids(self) -> list[str]:
        """The runs that are unfinished, still leased or damaged, oldest first."""
        from bot.journal.journal import Damaged

        ages: dict[str, float] = {}
        for id in filter(self.has, (self.read(name) or "" for name in self.names("open/"))):
            try:
                run = self.load(id).run
            except Damaged:
                ages[id] = 0
                continue
            if run.lease or not run.ending:
                ages[id] = run.started_at
        return sorted(ages, key=ages.__getitem__)

    def start(self, event: Started, *more: Event) -> Journal:
        """Begin a run with all of these events, or not at all."""
        from bot.journal.journal import Journal

        def create() -> Journal:
            if self.has(event.run):
                raise AutodevError(f'There is already a run "{event.run}".')
            self._journals.pop(event.run, None)
            self.write(_marker(event.run), event.run)
            Journal.create(self.folder(event.run) / EVENTS, event, *more)
            self._mark_changed(self.folder(event.run) / EVENTS)
            return self.load(event.run)

        return self.transact(create)

    def load(self, id: str) -> Journal:
        """A run's journal, caught up with its file. Raises Damaged."""
        from bot.journal.journal import Journal

        try:
            if journal := self._journals.get(id):
                journal.refresh()
                return journal
            return self._journals.setdefault(id, Journal(self.folder(id) / EVENTS, self._guard(id)))
        except FileNotFoundError:
            raise AutodevError(f'There is no run "{id}". `autodev status` lists them.') from None

    def summary(self, id: str) -> Summary:
        return self._summary(self.folder(id), id)

    def summaries(self) -> list[Summary]:
        """The summary of every run, oldest first."""
        found = [self._summary(events.parent) for events in self.root.glob(f"runs/*/{EVENTS}")]
        return sorted(found, key=lambda summary: (summary.started_at, summary.id))

    def read(self, name: str) -> str | None:
        data = disk.read(self._shared(name))
        return None if data is None else data.decode(errors="replace")

    def write(self, name: str, text: str | None) -> None:
        """Set a small shared file, or remove it."""
        path, data = self._shared(name), None if text is None else text.encode(errors="replace")

        def put() -> None:
            if data is None:
                path.unlink()
            else:
                disk.replace(path, data)
            self._mark_changed(path)

        self.transact(lambda: put() if disk.read(path) != data else None)

    def names(self, prefix: str) -> list[str]:
        """The shared files whose names begin with a prefix that includes their folder."""
        paths = self._shared(prefix.rpartition("/")[0] or prefix).rglob("[!.]*")
        names = (path.relative_to(self.root).as_posix() for path in paths if path.is_file())
        return sorted(name for name in names if name.startswith(prefix))

    def memory(self) -> dict[str, str]:
        """Every page, by name."""
        names = (name for name in self.names(f"{MEMORY}/") if name.endswith(".md"))
        return {name.removeprefix(f"{MEMORY}/"): self.read(name) or "" for name in names}

    def remember(self, name: str, page: str) -> None:
        self.write(f"{MEMORY}/{name}", page)

    def flush(self, *ids: str) -> None:
        """Bring the ledger and summary up to date for these runs, or for all that were loaded."""
        for id in ids or list(self._journals):
            if journal := self._readable(id):
                self._flush(id, journal)

    def _flush(self, id: str, journal: Journal) -> None:
        if id not in self._rendered:
            stored = Summary.load(disk.read(self.folder(id) / SUMMARY))
            self._rendered[id] = stored.checksum if stored else None
        if self._rendered[id] != journal.checksum:
            self.transact(lambda: self._render(id, journal))
        marker = None if journal.run.ending and not journal.run.lease else id
        if self.read(_marker(id)) != marker:
            self.write(_marker(id), marker)

    def _render(self, id: str, journal: Journal) -> None:
        """Pages are not synced: the summary is written last, and until then they count as stale."""
        from bot.journal.ledger.pages import pages

        journal.refresh()
        folder = self.folder(id)
        files = {name: text.encode(errors="replace") for name, text in pages(journal.run, journal.events).items()}
        files[SUMMARY] = summarize(journal.run, journal.checksum).dump()
        with disk.writing(folder):
            written = write_pages(folder, files)
        if written:
            self._mark_changed(folder / written[-1])  # a mirror sends a run whole
        self._rendered[id] = journal.checksum

    def _readable(self, id: str) -> Journal | None:
        """A run's journal, or None if it is damaged or gone."""
        try:
            return self.load(id)
        except AutodevError:
            return None

    def _summary(self, folder: Path, id: str | None = None) -> Summary:
        """The stored summary if it matches the journal, or else a new one."""
        stored = Summary.load(disk.read(folder / SUMMARY))
        if stored and stored.checksum == zlib.crc32(disk.read(folder / EVENTS) or b""):
            return stored
        from bot.journal.journal import Damaged, Journal

        try:
            journal = Journal(folder / EVENTS) if id is None else self.load(id)
        except Damaged as error:
            id = id or self.read(f"open/{folder.name}") or folder.name
            return replace(stored or Summary(id, id, ""), status="blocked", code=error.code, reason=str(error))
        return summarize(journal.run, journal.checksum)

    def _guard(self, id: str) -> Callable[[Callable[[], None]], None]:
        name = f"runs/{safe_name(id)}/{EVENTS}"

        def guard(write: Callable[[], None]) -> None:
            def recorded() -> None:
                write()
                self.changed.add(name)

            self.transact(recorded)

        return guard

    def _mark_changed(self, path: Path) -> None:
        self.changed.add(path.relative_to(self.root).as_posix())

    def _shared(self, name: str) -> Path:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise AutodevError(f"{name!r} is not a name inside {self.root}.")
        return self.root / path

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        with self._threads:
            self._depth += 1
            try:
                if self._depth > 1:
                    yield
                else:
                    with self._lock_file.open("ab", buffering=0) as lock:
                        fcntl.flock(lock, fcntl.LOCK_EX)
                        yield
            finally:
                self._depth -= 1

    @cached_property
    def _lock_file(self) -> Path:
        """The first write makes the folder, and hides it from git."""
        path = self.root / "local" / "store.lock"
        with disk.writing(self.root):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            if not disk.read(ignore := self.root / ".gitignore"):
                ignore.write_text("*\n")
        self.on_first_write()
        return path


def _marker(id: str) -> str:
    return f"open/{safe_name(id)}"
