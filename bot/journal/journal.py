"""A run's journal: a file with one event on each line, and the run that those events add up to."""

import json
import os
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bot import disk
from bot.engine.events import FORMAT, Event, Started
from bot.engine.fold import apply, replay, start
from bot.engine.rules import IllegalEvent
from bot.engine.state import Run
from bot.errors import AutodevError

Guard = Callable[[Callable[[], None]], None]

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Unreadable(AutodevError):
    """A line is not an event."""


class NewerFormat(Unreadable):
    """A line was written by a later version of autodev."""


class Damaged(AutodevError):
    """A journal cannot be replayed."""

    def __init__(self, path: Path, line: int, error: AutodevError) -> None:
        self.line = line
        if isinstance(error, NewerFormat):
            self.code, fix = "newer_format", "Upgrade autodev."
        elif line == 1:
            self.code, fix = "damaged", "Restore the file, or delete its folder to start the run afresh."
        else:
            self.code, fix = "damaged", f"Restore the file, or delete line {line} and all after it to go on from there."
        super().__init__(f"{path}:{line}: the journal cannot be read. {error} {fix}")


class Journal:
    """Reads and appends a run's events. `run` is updated in place, so a caller may keep it."""

    run: Run

    def __init__(self, path: Path, guard: Guard = lambda write: write()) -> None:
        """`guard` runs each write, while it keeps other writers out."""
        self.path = path
        self.events: list[Event] = []
        self.checksum = 0  # of the bytes that `events` came from
        self._size = 0
        self._stamp: tuple[int, ...] = ()
        self._guard = guard
        self._lock = threading.RLock()
        self.refresh()

    @staticmethod
    def create(path: Path, *events: Event) -> None:
        data, recorded = _as_recorded(events, first=1)
        replay(recorded)
        disk.replace(path, data)

    def append(self, *events: Event) -> None:
        """Record all of the events, or raise and record none."""
        if events:
            self._guard(lambda: self._append(events))

    def refresh(self) -> None:
        """Catch up with what others wrote."""
        with self._lock:
            if (stamp := _stamp(self.path.stat())) == self._stamp:
                return
            data = self.path.read_bytes()
            data = data[: data.rfind(b"\n") + 1]  # a last line with no end was torn by a crash
            if not self._size or zlib.crc32(data[: self._size]) != self.checksum:
                self.events, self._size = [], 0
            new = data[self._size :]
            self._size, self._stamp = 0, ()  # if the new lines are damaged, the next call starts over
            self._read(new)
            self._size, self.checksum, self._stamp = len(data), zlib.crc32(data), stamp

    def _read(self, data: bytes) -> None:
        try:
            for line in data.split(b"\n")[:-1]:
                self._fold(decode(line))
            if not self.events:
                raise Unreadable("It holds no event.")
        except (Unreadable, IllegalEvent) as error:
            raise Damaged(self.path, len(self.events) + 1, error) from None
        except LookupError as error:  # graphs are validated before a run starts, so the stored one was altered
            raise Damaged(self.path, 1, Unreadable(f"Its graph refers to {error}, which is unknown.")) from None

    def _append(self, events: tuple[Event, ...]) -> None:
        with self._lock:
            self.refresh()
            count = len(self.events)
            data, recorded = _as_recorded(events, first=count + 1)
            try:
                for event in recorded:
                    self._fold(event)
                self._stamp = _stamp(disk.extend(self.path, self._size, data))
            except BaseException:
                if len(self.events) > count:
                    del self.events[count:]
                    self._adopt(replay(self.events))
                raise
            self._size, self.checksum = self._size + len(data), zlib.crc32(data, self.checksum)

    def _fold(self, event: Event) -> None:
        if event.seq != len(self.events) + 1:
            raise Unreadable(f"Event {len(self.events) + 1} should be here, not event {event.seq}.")
        if self.events:
            apply(self.run, event)
        else:
            self._adopt(start(event))
        self.events.append(event)

    def _adopt(self, run: Run) -> None:
        if hasattr(self, "run"):
            vars(self.run).update(vars(run))
        else:
            self.run = run


def encode(event: Event, seq: int, at: float) -> bytes:
    """Defaults are left out, which makes them part of the format. A lone surrogate becomes `?`."""
    head = {"seq": seq, "at": round(at, 3), "type": event.type}
    if isinstance(event, Started):
        head["format"] = event.format
    fields = head | event.model_dump(exclude_defaults=True, exclude={"seq", "at"})
    return _compact(fields).encode(errors="replace") + b"\n"


def decode(line: bytes) -> Event:
    try:
        event = _adapter().validate_json(line)
    except ValidationError as error:
        # A newer format is likely to fail in other ways too, and is the better explanation.
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            _check_format(json.loads(line)["format"])
        first = error.errors()[0]
        raise Unreadable(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.".removeprefix(": ")) from None
    if isinstance(event, Started):
        _check_format(event.format)
    return event


def _check_format(format: int) -> None:
    if format > FORMAT:
        raise NewerFormat(f"It is in journal format {format}, and this autodev reads up to format {FORMAT}.")


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


def _as_recorded(events: tuple[Event, ...], first: int) -> tuple[bytes, list[Event]]:
    """Encodes events, and decodes them again. Folding the decoded ones keeps the run equal to its replay."""
    now = time.time()
    try:
        lines = [encode(event, seq, event.at or now) for seq, event in enumerate(events, first)]
        return b"".join(lines), [decode(line) for line in lines]
    except (Unreadable, ValueError) as error:
        raise IllegalEvent("unrecordable", f"The journal cannot hold this event. {error}") from None


def _stamp(stat: os.stat_result) -> tuple[int, ...]:
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
