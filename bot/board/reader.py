"""The board's own copies of journals. Loading one changes its run in place, so none is shared with a moving run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from bot.journal.journal import Journal
from bot.journal.store import EVENTS
from bot.loop.project import Project


def twin(project: Project) -> Project:
    """The same place, as another process would see it."""
    return Project(project.root, project.repo, project.environ, project.clock)


class Reader:
    def __init__(self, project: Project) -> None:
        self.project = twin(project)
        self._lock = threading.RLock()
        self._open = lru_cache(maxsize=64)(Journal)

    @contextmanager
    def journal(self, run_id: str) -> Iterator[Journal]:
        """It stands still until the block ends."""
        store = self.project.store
        self.project.known(run_id)
        if self.project.address:
            store.summary(run_id)  # downloads a finished run
        with self._lock:
            journal = self._open(store.folder(run_id) / EVENTS)
            journal.refresh()
            yield journal
