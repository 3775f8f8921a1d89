"""Forwards an agent CLI's requests to its model. It runs outside the sandbox, adds the key and counts the spend."""

import json
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from typing import Any, Self

import httpx

from bot.agents.client import Client
from bot.agents.meter import priced
from bot.agents.wire import chat, messages, responses
from bot.agents.wire.errors import ProviderError, Refused, cut_off
from bot.agents.wire.protocol import Json, Wire
from bot.agents.wire.stream import Stream
from bot.engine.result import Usage
from bot.errors import StepError

_MAX_REQUEST_BYTES = 32 * 2**20
_MAX_IN_FLIGHT = 4  # a reply is charged when it ends, so this bounds how far past the budget an agent can get
_REQUEST_HEADERS = ("accept", "anthropic-version", "anthropic-beta", "openai-beta", "user-agent", "originator")
_RESPONSE_HEADERS = ("content-type", "retry-after", "retry-after-ms", "x-should-retry")
# Any other kind of tool runs at the provider, which would give the sandbox a network.
_LOCAL_TOOLS = ("function", "custom", "namespace", "tool_search", "local_shell", "apply_patch", "bash_", "text_editor_")
_UNMETERED = ("mcp_servers", "web_search_options", "background")


class ModelProxy(ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, socket: Path, client: Client, halt: threading.Event) -> None:
        """`halt` is set when the agent cannot go on; `fatal` then says why."""
        super().__init__(str(socket), _Handler)
        self.client = client
        self.halt = halt
        self.fatal: Exception | None = None
        self.outage: ProviderError | None = None  # how the latest request failed, if it did
        wires: list[Wire] = [client.endpoint.wire]
        if client.endpoint.lane.adapter == "command":
            wires = [messages, responses, chat]
        self.wires = {wire.PATH: wire for wire in wires}
        self.slots = threading.Semaphore(_MAX_IN_FLIGHT)
        self._open: dict[Stream, str] = {}  # replies not yet charged, and their models
        self._tool_calls: Counter[Stream] = Counter()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.halt.set()
        self.shutdown()
        self.server_close()
        for stream in list(self._open):
            self.charge(stream, abandoned=True)

    def admit(self, stream: Stream, model: str) -> None:
        """Raises StepError once the budget is spent."""
        with self._lock:
            # A CLI asks again as soon as it has a reply's last event, which may be before that reply's stream closes.
            ended = [other for other in self._open if other.ended]
        for other in ended:
            self.charge(other)
        with self._lock:
            self.client.deadline.meter.check()
            self._open[stream] = model
            self.client.deadline.meter.begin_call(stream, priced(stream.tokens(), self.client.endpoint.lane, model))

    def charge(self, stream: Stream, *, abandoned: bool = False) -> None:
        """The prompt of a call that nobody waited for is paid for too."""
        with self._lock:
            if (model := self._open.pop(stream, None)) is None:
                return
            usage = Usage(tool_calls=self._tool_calls.pop(stream, 0))
            if stream.is_billed or abandoned:
                usage += priced(stream.tokens(), self.client.endpoint.lane, model)
            self.client.deadline.meter.end_call(stream, usage)

    def count_tool_calls(self, stream: Stream, events: list[Json]) -> None:
        with self._lock, suppress(LookupError, TypeError, AttributeError):  # the CLI will find such an event malformed
            self._tool_calls[stream] += sum(map(_tool_calls, events))

    def give_up(self, why: Exception) -> None:
        self.fatal = self.fatal or why
        self.halt.set()


class _Handler(BaseHTTPRequestHandler):
    server: ModelProxy
    _begun = False

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # the agent hung up
            super().handle()

    def do_POST(self) -> None:
        wire = self.server.wires.get(self.path.partition("?")[0])
        try:
            request = self._request()
            if wire is None:
                return self._refuse(404, f"Only POST {', '.join(self.server.wires)} is served.")
            if hosted := _hosted(request):
                return self._refuse(400, f"`{hosted}` runs at the provider, which is not allowed.")
        except (ValueError, TypeError, AttributeError, RecursionError):
            return self._refuse(400, f"Send one JSON request of at most {_MAX_REQUEST_BYTES // 2**20} MB.")
        with self.server.slots:
            return None if self.server.halt.is_set() else self._serve(wire, request)

    def _request(self) -> Json:
        length = int(self.headers.get("content-length", ""))
        if not 0 < length <= _MAX_REQUEST_BYTES:
            raise ValueError(length)
        request: Any = self.server.client.redactor.value(json.loads(self.rfile.read(length)))
        return dict(request)

    def _serve(self, wire: Wire, request: Json) -> None:
        body = json.dumps(request).encode()
        stream = Stream(wire, len(body))
        try:
            self.server.admit(stream, str(request.get("model", "")))
            self._forward(wire, body, stream)
        except (StepError, Refused) as error:
            self.server.give_up(error)
        except (ProviderError, ValueError) as error:
            self.server.outage = ProviderError(str(error))
            if not self._begun:
                self._refuse(502, self.server.client.redactor.text(str(error)))
        finally:
            self.server.charge(stream)

    def _forward(self, wire: Wire, body: bytes, stream: Stream) -> None:
        client = self.server.client
        passed_on = {name: self.headers[name] for name in _REQUEST_HEADERS if name in self.headers}
        with client.post(wire, body, passed_on) as response:
            if response.is_success:
                self.server.outage = None
                return self._relay(response, stream)
            error, text = client.failure(response)
            if isinstance(error, Refused):
                raise error
            self.server.outage = error
            self._begin(response.status_code, response.headers)
            self.wfile.write(text.encode())
        return None

    def _relay(self, response: httpx.Response, stream: Stream) -> None:
        self._begin(response.status_code, response.headers)
        if "text/event-stream" not in response.headers.get("content-type", ""):
            body, events = stream.feed_whole(response.iter_bytes())
            self.server.count_tool_calls(stream, events)
            self.wfile.write(body)
            return
        for chunk in response.iter_bytes():
            self.server.count_tool_calls(stream, stream.feed(chunk))
            self.server.outage = stream.error or self.server.outage
            with suppress(ConnectionError):  # read on: the cost comes last, and hanging up must not hide it
                self.wfile.write(chunk)
            if self.server.halt.is_set():
                return
        if not stream.ended:
            self.server.outage = self.server.outage or cut_off()

    def _refuse(self, status: int, reason: str) -> None:
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": f"autodev: {reason}"}}
        self._begin(status, httpx.Headers({"content-type": "application/json"}))
        self.wfile.write(json.dumps(error).encode())

    def _begin(self, status: int, headers: httpx.Headers) -> None:
        self._begun = True
        self.send_response(status)
        for name in _RESPONSE_HEADERS:
            if name in headers:
                self.send_header(name, headers[name])
        self.end_headers()


def _hosted(request: Json) -> str | None:
    kinds = (tool.get("type") or "custom" for tool in request.get("tools") or ())
    hosted = [kind for kind in kinds if not kind.startswith(_LOCAL_TOOLS)]
    return next(iter(hosted + [name for name in _UNMETERED if request.get(name) not in (None, False, [])]), None)


def _tool_calls(event: Json) -> int:
    """The calls that one event begins, or that one unstreamed reply holds, on any wire."""
    items = [event.get("content_block") or {}, *(event.get("content") or ()), *(event.get("output") or ())]
    if event.get("type") == "response.output_item.done":
        items.append(event["item"])
    said = [choice.get("delta") or choice.get("message") or {} for choice in event.get("choices") or ()]
    chat_calls = [call for message in said for call in message.get("tool_calls") or () if call.get("id")]
    return len(chat_calls) + sum(item.get("type", "").endswith(("tool_use", "_call")) for item in items)
