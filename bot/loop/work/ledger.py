"""The ledger that agents read. It is rendered only when one is about to start."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock

from bot.engine.events import Event
from bot.engine.fold import apply, replay
from bot.engine.state import Run


class LedgerCopy:
    """Follows the journal with a run of its own, so that any step's thread can bring the pages up to date."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = Lock()
        self._run: Run | None = None
        self._events: list[Event] = []
        self._written: dict[str, str] = {}

    def of(self, events: Sequence[Event]) -> Path:
        from bot.journal.ledger import pages

        with self._lock:
            run = self._follow(list(events))
            for name, text in pages(run, self._events).items():
                if self._written.get(name) != text:
                    self._write(self._folder / name, text)
                    self._written[name] = text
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

    @staticmethod
    def _write(path: Path, text: str) -> None:
        """Whole or not at all, since an agent beside this one may be reading."""
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(".draft")
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(path)
