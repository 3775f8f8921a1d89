"""A reply as it arrives: its events, and what it has cost so far."""

import json

from bot.agents.wire.errors import ProviderError
from bot.agents.wire.protocol import Json, Tokens, Wire

MAX_REPLY_BYTES = 64 * 2**20
_BYTES_PER_TOKEN = 4


class Stream:
    def __init__(self, wire: Wire, request_bytes: int) -> None:
        self.events: list[Json] = []
        self.ended = False  # its last event has come
        self._wire = wire
        self._request_bytes = request_bytes
        self._size = 0
        self._line = bytearray()

    def feed(self, chunk: bytes) -> None:
        # Split as bytes: text has line breaks, such as U+2028, that JSON strings may hold unescaped.
        self._size += len(chunk)
        if self._size > MAX_REPLY_BYTES:
            raise ProviderError(f"the reply is over {MAX_REPLY_BYTES // 2**20} MB")
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line, self._line = self._line + end, bytearray()
            data = line[5:].strip() if line.startswith(b"data:") else b""
            if data == b"[DONE]":
                self.ended = True
            elif data:
                self._add(data)
        self._line += rest

    def feed_whole(self, body: bytes) -> None:
        """A reply that was not streamed."""
        self._add(body)
        self.ended = True

    def _add(self, data: bytes | bytearray) -> None:
        event = json.loads(data)
        if isinstance(event, dict):
            self.events.append(event)
            self.ended |= event.get("type") in ("message_stop", "response.completed", "response.incomplete")

    def tokens(self) -> Tokens:
        """As the server reported them. Where it did not, an estimate, so that budgets still bind."""
        usage: Json = {}
        for event in self.events:
            for holder in (event, event.get("message"), event.get("response")):
                if isinstance(holder, dict) and isinstance(holder.get("usage"), dict):
                    usage |= {name: count for name, count in holder["usage"].items() if count}
        if usage:
            return self._wire.tokens(usage)
        return Tokens(self._request_bytes // _BYTES_PER_TOKEN, len(self.events))
