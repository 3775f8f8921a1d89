"""Sends the page its values by key: one snapshot, and then numbered changes."""

import asyncio
import json
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial
from typing import Any

MAX_CHANGES = 500  # a page that is further behind takes a new snapshot


class Feed:
    """Any thread may publish."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._seq = 0
        self._recent: deque[tuple[int, dict[str, Any]]] = deque(maxlen=MAX_CHANGES)
        self._listeners: set[Callable[[], object]] = set()
        self._closed = False
        self._lock = threading.Lock()

    def publish(self, values: Mapping[str, Any]) -> None:
        """None removes a key. Values that are as they were make no event."""
        with self._lock:
            if changes := {key: value for key, value in values.items() if self._values.get(key) != value}:
                self._values = {key: value for key, value in (self._values | changes).items() if value is not None}
                self._seq += 1
                self._recent.append((self._seq, changes))
                self._wake()

    def snapshot(self) -> dict[str, Any]:
        with self._lock:
            return {"seq": self._seq, "values": self._values}

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._wake()

    async def stream(self, after: int) -> AsyncIterator[str]:
        """Server-sent events: each change after a number, or one `resync` if they are no longer all here."""
        news = asyncio.Event()
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, news.set)
        with self._lock:
            self._listeners.add(wake)
        try:
            yield ": connected\n\n"
            while not self._closed:
                news.clear()
                if (missed := self._since(after)) is None:
                    yield "event: resync\ndata: {}\n\n"
                    return
                for after, changes in missed:
                    yield f"id: {after}\ndata: {json.dumps(changes)}\n\n"
                await news.wait()
        finally:
            with self._lock:
                self._listeners.discard(wake)

    def _since(self, after: int) -> list[tuple[int, dict[str, Any]]] | None:
        with self._lock:
            missed = [change for change in self._recent if change[0] > after]
            return missed if len(missed) == self._seq - after else None

    def _wake(self) -> None:
        for wake in self._listeners:
            wake()
