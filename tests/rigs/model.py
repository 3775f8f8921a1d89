"""A scripted model server on loopback, for all three wire formats.

    with ModelServer() as model:
        model.script(call("read", path="a.py"), finish(summary="Read it."))   # in order, for any role
        model.script(finish(outcome="pass"), role="reviewer")                 # for one role; these win
        config = {"lanes": {"default": model.lane("anthropic")}}
        ...
        assert "the requirement" in model.asked("reviewer")[0].text

A script's last turn repeats. A turn is `say`, `call`, `finish`, `Fault`, `Raw`, or a function from an `Asked` to one.
`call(...) + call(...)` makes two calls in one reply, and `.but(delay=1)` changes any field of `Turn`.
"""

import json
import re
import threading
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.rigs.model_streams import STREAMS, chat_unstreamed


@dataclass(frozen=True)
class Turn:
    text: str = ""
    calls: tuple = ()  # (name, arguments); arguments given as text are sent as they are
    thinking: str = ""
    ending: str = "whole"  # or "cut" (out of tokens), "refused"
    tokens: tuple | None = (100, 20)  # input, output; None reports none on chat completions
    cached: int = 0
    delay: float = 0
    breaks: str | None = None  # halfway: "close", "stall", "drip" (keep-alives for ever) or "error" (an error event)

    def but(self, **changes):
        return replace(self, **changes)

    def __add__(self, other):
        return self.but(text=self.text + other.text, calls=self.calls + other.calls)


@dataclass(frozen=True)
class Fault:
    status: int
    message: str = "scripted fault"
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    """A reply with status 200, byte for byte."""

    body: bytes
    kind: str = "text/event-stream"


def events(*each):
    return Raw("".join(map(_frame, each)).encode())


def say(text):
    return Turn(text=text)


def call(tool, /, **arguments):
    return Turn(calls=((tool, arguments),))


def finish(**result):
    return call("finish", **{"summary": "Done.", **result})


def delivers(answer):
    """The turn in which the built-in agent does what one answer of a `--fake` script does."""
    writes = (call("write", path=path, text=text) for path, text in answer.get("files", {}).items())
    return sum(writes, Turn()) + finish(**{key: value for key, value in answer.items() if key != "files"})


@dataclass(frozen=True)
class Asked:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        """Every string in the request."""
        return "\n".join(_strings(self.body))

    @property
    def role(self):
        """The latest, since an implementer goes on with the planner's conversation."""
        return next(reversed(re.findall(r"^Your role: (.+)$", self.text, re.MULTILINE)), None)

    @property
    def history(self):
        return self.body.get("messages") or self.body["input"]

    @property
    def last(self):
        """The text of the newest message: usually a tool's output."""
        return "\n".join(_strings(self.history[-1]))

    @property
    def tools(self):
        return [tool.get("function", tool).get("name") for tool in self.body.get("tools", ())]


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.closing = threading.Event()
        self._scripts = {}
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def lane(self, adapter="anthropic", **settings):
        """A lane for the config, at $1 and $5 for a million tokens in and out. It needs no key."""
        price = {"input": 1, "output": 5}
        return {"adapter": adapter, "model": "scripted", "base_url": f"{self.url}/v1", "price": price, **settings}

    def script(self, *turns, role=None):
        """Replace the script of one role, or the one for every other."""
        with self._lock:
            self._scripts[role] = list(turns)

    def play(self, **answers):
        """Script roles with `--fake` answers. Write `_` for a `-` in a role's name."""
        for role, each in answers.items():
            self.script(*map(delivers, each), role=role.replace("_", "-"))

    def asked(self, role):
        return [asked for asked in self.requests if asked.role == role]

    def next_turn(self, asked):
        with self._lock:
            self.requests.append(asked)
            turns = (
                self._scripts.get(asked.role) or self._scripts.get(None) or [Fault(400, f"unscripted: {asked.role}")]
            )
            turn, number = turns.pop(0) if len(turns) > 1 else turns[0], len(self.requests)
        return turn(asked) if callable(turn) else turn, number


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        if path not in STREAMS:
            return self._fault(Fault(404, "no such endpoint"))
        headers = {name.lower(): value for name, value in self.headers.items()}
        turn, number = self.server.next_turn(Asked(self.path, headers, body))
        if isinstance(turn, Fault):
            return self._fault(turn)
        if isinstance(turn, Raw):
            self._head(200, {"content-type": turn.kind, "content-length": len(turn.body)})
            return self.wfile.write(turn.body)
        self.server.closing.wait(turn.delay)
        if path == "/v1/chat/completions" and not body.get("stream"):
            return self._json(200, chat_unstreamed(turn, body["model"], number), {})
        return self._stream(list(STREAMS[path](turn, body["model"], number)), turn.breaks)

    def _fault(self, fault):
        error = {"type": "error", "error": {"type": "api_error", "message": fault.message}}
        self._json(fault.status, error, fault.headers)

    def _json(self, status, value, headers):
        body = json.dumps(value).encode()
        self._head(status, {"content-type": "application/json", "content-length": len(body), **headers})
        self.wfile.write(body)

    def _stream(self, events, breaks):
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        if breaks:
            events = events[: len(events) // 2]
        if breaks == "error":
            events.append({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
        self._chunk("".join(map(_frame, events)))
        if breaks == "stall":
            self.server.closing.wait()
        while breaks == "drip" and not self.server.closing.wait(0.02):
            self._chunk(": keep-alive\n\n")
        self._chunk("")

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _chunk(self, text):
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def _frame(event):
    if event == "[DONE]":
        return "data: [DONE]\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"
