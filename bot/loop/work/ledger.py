"""The ledger that agents read. It is rendered only when one is about to start."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock

from bot.engine.events import Event
from bot.engine.fold import apply, replay
from bot.engine.state import Run
from bot.journal.ledger.files import write_pages


class LedgerCopy:
    """Follows the journal with a run of its own, so that any step's thread can bring the pages up to date."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        self._run: Run | None = None
        self._events: list[Event] = []
        self._written: dict[str, str] = {}

    def of(self, events: Sequence[Event]) -> Path:
        from bot.journal.ledger.pages import pages

        with self._lock:
            run = self._follow(list(events))
            fresh = pages(run, self._events)
            changed = {name: text for name, text in fresh.items() if self._written.get(name) != text}
            write_pages(self._folder, {name: text.encode(errors="replace") for name, text in changed.items()})
            self._written = fresh
        return self._folder

    def _follow(self, events: list[Event]) -> Run:
        known = len(self._events)
        if self._run and events[:known] == self._events:
            for event in events[known:]:
                apply(self._run, event)
        else:  # somebody else has written to the journal meanwhile
            self._run = replay(events)
        self._events = events
        return self._run
