"""Sends a request to a model over HTTP, retries it, and meters the reply."""

import json
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import httpx

from bot.agents.deadline import Deadline
from bot.agents.endpoint import Endpoint
from bot.agents.meter import priced
from bot.agents.wire.errors import ProviderError, Refused, from_event, from_response
from bot.agents.wire.protocol import Reply, Request
from bot.agents.wire.stream import Stream
from bot.sandbox.redact import Redactor

_ERROR_BYTES = 65_536


@dataclass(frozen=True)
class Timeouts:
    """How long a provider or an agent CLI is waited for, in seconds."""

    tries: int = 5
    backoff: float = 1  # doubles with each try
    longest_wait: float = 120  # a provider that asks for more is given up on
    stall: float = 300  # without a byte
    reply: float = 1200  # for one whole reply
    silence: float = 900  # without output from an agent CLI


@dataclass
class Client:
    endpoint: Endpoint
    http: httpx.Client
    deadline: Deadline
    redactor: Redactor
    timeouts: Timeouts
    context_used: int = 0  # tokens, as of the last reply

    def send(self, request: Request) -> Reply:
        if not self.endpoint.lane.model:
            raise self.endpoint.lacks("model")
        body = json.dumps(self.endpoint.wire.encode(request, self.endpoint.lane)).encode()
        tries = 0
        while True:
            tries += 1
            self.deadline.check()
            try:
                return self._try(body)
            except ProviderError as error:
                wait = error.after or self.timeouts.backoff * 2 ** (tries - 1) * random.uniform(0.75, 1)
                if not error.retry or tries == self.timeouts.tries or wait > self.timeouts.longest_wait:
                    raise
            self.deadline.sleep(wait)

    @contextmanager
    def post(self, url: str, headers: dict[str, str], body: bytes) -> Iterator[httpx.Response]:
        """One request, with whatever goes wrong on the way turned into a ProviderError."""
        timeout = httpx.Timeout(self.timeouts.stall, connect=min(self.timeouts.stall, 15))
        headers = headers | {"content-type": "application/json"}
        try:
            with self.http.stream("POST", url, headers=headers, content=body, timeout=timeout) as response:
                yield response
        except httpx.ReadTimeout:
            raise ProviderError(f"nothing arrived for {self.timeouts.stall:g} s", retry=True) from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise ProviderError(f"lanes.{self.endpoint.name}.base_url is not an http or https address") from None
        except httpx.HTTPError as error:
            raise ProviderError(f"the connection to {url} failed: {error}", retry=True) from None

    def failure(self, response: httpx.Response) -> tuple[ProviderError, str]:
        """The error in a response, and its body. Providers do quote the key back."""
        body = self.redactor.text(next(response.iter_bytes(_ERROR_BYTES), b"").decode(errors="replace"))
        error = from_response(response.status_code, response.headers, body)
        if response.status_code == 401:
            name, variable = self.endpoint.name, self.endpoint.key_env
            error = Refused(f"{error}. " + (f"Check {variable}" if variable else f"Add lanes.{name}.key_env"))
        return error, body

    def _try(self, body: bytes) -> Reply:
        stream = Stream(self.endpoint.wire, len(body))
        try:
            # A read in progress cannot be interrupted, so it is left to end by itself.
            self.deadline.run(partial(self._receive, body, stream), abandon=True)
            if error := next(filter(None, map(from_event, stream.events)), None):
                raise error
            return self.endpoint.wire.decode(stream.events)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ProviderError(f"the reply is not in the lane's wire format ({error!r})", retry=True) from None
        finally:
            if stream.events:  # half a reply is paid for too
                usage = priced(stream.tokens(), self.endpoint.lane)
                self.context_used = usage.tokens
                self.deadline.meter.add(usage)

    def _receive(self, body: bytes, stream: Stream, halt: threading.Event) -> None:
        wire, ends = self.endpoint.wire, time.monotonic() + self.timeouts.reply
        with self.post(wire.url(self.endpoint.base_url), wire.headers(self.endpoint.key()), body) as response:
            if not response.is_success:
                raise self.failure(response)[0]
            if "text/event-stream" not in response.headers.get("content-type", ""):
                raise ProviderError(f"the reply is not an event stream. Check lanes.{self.endpoint.name}.base_url")
            for chunk in response.iter_bytes():
                stream.feed(chunk)
                if halt.is_set() or time.monotonic() > ends:
                    raise ProviderError(f"the reply took over {self.timeouts.reply:g} s", retry=True)
