"""Watching a running command: its deadline, its silence, and as much of its output as is worth keeping."""

import os
import selectors
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from socket import socket

_POLL_SECONDS = 0.05  # seconds between looks at the clock and the stop signal
_COUNT_SECONDS = 0.2  # between counts of its memory and processes


@dataclass(frozen=True)
class Ran:
    code: int
    stdout: str
    stderr: str
    timed_out: bool = False
    denied: tuple[str, ...] = ()
    seconds: float = 0


class Output:
    """The first and last bytes of a stream, in bounded memory."""

    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._head, self._tail = bytearray(), bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        excess = max(0, len(self._tail) - self._half)
        del self._tail[:excess]
        self._dropped += excess

    def __str__(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace")


class Watch:
    def __init__(self, process: subprocess.Popen[bytes], limit: int, exceeded: Callable[[], str | None]) -> None:
        """`exceeded` says why the command has used too much of the machine, if it has."""
        assert process.stdout and process.stderr
        self.stdout, self.stderr = Output(limit), Output(limit)
        self._process, self._exceeded = process, exceeded
        self.excess: str | None = None
        self._open = {process.stdout.fileno(): self.stdout, process.stderr.fileno(): self.stderr}
        self._heard = time.monotonic()
        self._selector = selectors.PollSelector()
        for pipe in self._open:
            self._selector.register(pipe, selectors.EVENT_READ)

    def serve(self, listeners: Mapping[socket, Callable[[socket], None]]) -> None:
        for listener, accept in listeners.items():
            self._selector.register(listener, selectors.EVENT_READ, accept)

    def wait(self, timeout: float, silence: float | None, stop: threading.Event | None) -> bool:
        """Returns when the command ends or must be killed. True means that it ran out of time."""
        deadline = time.monotonic() + timeout
        count_at = time.monotonic() + _COUNT_SECONDS
        while self._process.poll() is None and not (stop and stop.is_set()):
            now = time.monotonic()
            if now >= deadline or (silence is not None and now >= self._heard + silence):
                return True
            if now >= count_at:
                if excess := self._exceeded():
                    self.excess = excess
                    return False
                count_at = now + _COUNT_SECONDS
            self._listen(_POLL_SECONDS if self._open else 0.001)
        return False

    def drain(self) -> None:
        """Takes what is still in the pipes. Without a sandbox, a daemon may hold them open for ever."""
        deadline = time.monotonic() + 1
        while self._open and time.monotonic() < deadline:
            self._listen(_POLL_SECONDS)

    def _listen(self, seconds: float) -> None:
        for key, _ in self._selector.select(seconds):
            if key.data:
                key.data(key.fileobj)
            elif data := os.read(key.fd, 2**16):
                self._open[key.fd].add(data)
                self._heard = time.monotonic()
            else:
                self._selector.unregister(key.fd)
                del self._open[key.fd]
