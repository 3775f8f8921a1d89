"""Reads a reply's events as they arrive, and keeps count of what it has cost so far."""

import io
from collections.abc import Iterator
from dataclasses import replace

from pydantic_core import from_json, to_json

from bot.agents.wire.errors import ProviderError, from_event
from bot.agents.wire.protocol import Json, Tokens, Wire

MAX_REPLY_BYTES = 64 * 2**20
_MAX_EVENT_BYTES = 8 * 2**20
_MAX_EVENT_LINES = 500
_BYTES_PER_TOKEN = 4
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")


class Stream:
    def __init__(self, wire: Wire, request_bytes: int) -> None:
        self.count = 0  # of events
        self.ended = False  # its last event has come
        self.error: ProviderError | None = None  # the first that an event carried
        self._wire = wire
        self._request_bytes = request_bytes
        self._size = 0
        self._line = bytearray()
        self._data = bytearray()  # of an event that spans several lines
        self._data_lines = 0
        self._usage: Json = {}
        # One line of JSON for each event. As Python objects they would take twenty times the memory.
        self._events = io.BytesIO()

    def feed(self, chunk: bytes) -> list[Json]:
        """Takes more of a stream of server-sent events, and gives the events that it completes."""
        self._size += len(chunk)
        if self._size > MAX_REPLY_BYTES:
            raise ProviderError(f"the reply is over {MAX_REPLY_BYTES // 2**20} MB")
        # Split as bytes: text has line breaks, such as U+2028, that JSON strings may hold unescaped.
        *ends, rest = chunk.split(b"\n")
        events = []
        for end in ends:
            line, self._line = self._line + end, bytearray()
            events += self._read_line(bytes(line))
        self._line += rest
        _check_size(len(self._line) + len(self._data))
        return events

    def close(self) -> list[Json]:
        """Takes the last line, which not every server ends. One that was cut off is left out."""
        return self._read_line(bytes(self._line)) if self._line.strip() else []

    def feed_whole(self, chunks: Iterator[bytes]) -> tuple[bytes, list[Json]]:
        """Takes a reply that was not streamed, and gives its body and the one event that it stands for."""
        body = bytearray()
        for chunk in chunks:
            body += chunk
            _check_size(len(body))
        events = self._add(from_json(body))
        self.ended = True
        return bytes(body), events

    @property
    def is_billed(self) -> bool:
        """Whether the model began to answer. An error by itself costs nothing."""
        return self.count > (1 if self.error else 0) or bool(self._usage)

    def events(self) -> Iterator[Json]:
        self._events.seek(0)
        return map(from_json, self._events)

    def tokens(self) -> Tokens:
        """As the server reported them. Where it did not, an estimate, so that budgets still bind."""
        reported = self._wire.tokens(self._usage)
        written = self.count if self._size else self._events.tell() // _BYTES_PER_TOKEN  # a streamed event is a token
        return replace(
            reported,
            input=max(reported.input or self._request_bytes // _BYTES_PER_TOKEN, reported.cache_read),
            output=reported.output if self.ended and reported.output else max(reported.output, written),
        )

    def _read_line(self, line: bytes) -> list[Json]:
        line = line.removeprefix(b"\xef\xbb\xbf").strip()
        if self._data and not line:
            raise ValueError("an event is not JSON")
        data = line[5:].strip() if line.startswith(b"data:") else b""
        self.ended |= data == b"[DONE]"
        if data in (b"", b"[DONE]"):
            return []
        self._data += data
        self._data_lines += 1
        try:
            event = from_json(self._data)
        except ValueError:
            if self._data_lines > _MAX_EVENT_LINES:
                raise
            return []  # it may go on in the next line
        self._data, self._data_lines = bytearray(), 0
        return self._add(event)

    def _add(self, event: object) -> list[Json]:
        if not isinstance(event, dict):
            return []
        self.count += 1
        self._events.write(to_json(event) + b"\n")
        self.ended |= event.get("type") in _LAST_EVENTS
        self.error = self.error or from_event(event)
        for holder in (event, event.get("message"), event.get("response"), event.get("x_groq")):
            if isinstance(holder, dict) and isinstance(holder.get("usage"), dict):
                self._usage |= {name: count for name, count in holder["usage"].items() if count}
        return [event]


def _check_size(size: int) -> None:
    if size > _MAX_EVENT_BYTES:
        raise ProviderError(f"one part of the reply is over {_MAX_EVENT_BYTES // 2**20} MB")
