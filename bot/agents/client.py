"""Sends a request to a model over HTTP, retries it, and meters the reply."""

import json
import random
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import httpx

from bot.agents.deadline import Deadline
from bot.agents.endpoint import Endpoint
from bot.agents.meter import priced
from bot.agents.wire.errors import Malformed, ProviderError, Refused, Rejected, Unreachable, from_response
from bot.agents.wire.protocol import Reply, Request, UserMessage, Wire
from bot.agents.wire.stream import Stream
from bot.engine.result import Usage
from bot.errors import StepError
from bot.sandbox.redact import Redactor

_ERROR_BYTES = 65_536
_MAX_BACKOFF = 60  # seconds
_FEW_TRIES = 5  # for a fault that looks more like a wrong setting than an outage


@dataclass(frozen=True)
class Timeouts:
    """How long a provider or an agent CLI is waited for, in seconds."""

    tries: int = 16
    backoff: float = 1  # doubles with each try, up to a minute
    outage: float = 600  # from the first failure of a request until it is given up
    stall: float = 300  # without a byte
    reply: float = 1200  # for one whole reply
    silence: float = 900  # without output from an agent CLI

    def shortened(self) -> "Timeouts":
        """For when a fallback or a person is waiting."""
        return replace(self, tries=min(self.tries, 7), outage=min(self.outage, 120))


@dataclass
class ServerFacts:
    """What has been learned about one model on one server. It lasts as long as the process."""

    answered: bool = False
    without: frozenset[str] = frozenset()  # the wire's optional features that it rejects
    wants_bearer: bool = False


@dataclass
class Client:
    endpoint: Endpoint
    http: httpx.Client
    deadline: Deadline
    redactor: Redactor
    timeouts: Timeouts
    server: ServerFacts = field(default_factory=ServerFacts)
    context_used: int = 0  # tokens, as of the last reply

    def send(self, request: Request) -> Reply:
        """A request that is rejected for an optional feature is sent again without it."""
        if not self.endpoint.lane.model:
            raise self.endpoint.lacks("model")
        request = replace(request, without=self.server.without)
        while True:
            try:
                reply = self._send_until_answered(request)
            except Rejected as error:
                if not (simpler := self._simplified(request, error)):
                    raise
                request = simpler
            else:
                self.server.answered, self.server.without = True, request.without
                return reply

    @contextmanager
    def post(self, wire: Wire, body: bytes, passed_on: dict[str, str] | None = None) -> Iterator[httpx.Response]:
        """One request, with whatever goes wrong on the way turned into a ProviderError."""
        url, stall = self.endpoint.url(wire), self.timeouts.stall
        timeout = httpx.Timeout(stall, connect=min(stall, 15))

        def send(bearer: bool) -> httpx.Response:
            headers = self.endpoint.headers(wire, passed_on or {}, bearer)
            request = self.http.build_request("POST", url, headers=headers, content=body, timeout=timeout)
            return self.http.send(request, stream=True)

        try:
            response = send(self.server.wants_bearer)
            if response.status_code == 401 and not self.server.wants_bearer and self.endpoint.may_want_bearer(wire):
                response.close()
                response = send(bearer=True)
                self.server.wants_bearer = response.status_code != 401
            try:
                yield response
            finally:
                response.close()
        except httpx.ReadTimeout:
            raise ProviderError(f"nothing arrived for {stall:g} s", retry=True) from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise ProviderError(f"lanes.{self.endpoint.name}.base_url is not an http or https address") from None
        except httpx.HTTPError as error:
            kind = Unreachable if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) else ProviderError
            raise kind(f"the connection to {url} failed: {error}", retry=True) from None

    def failure(self, response: httpx.Response) -> tuple[ProviderError, str]:
        """The error in a response, and its body. Providers do quote the key back."""
        body = self.redactor.text(next(response.iter_bytes(_ERROR_BYTES), b"").decode(errors="replace"))
        error = from_response(response.status_code, response.headers, body)
        if response.status_code == 401:
            name, variable = self.endpoint.name, self.endpoint.key_env
            error = Refused(f"{error}. " + (f"Check {variable}" if variable else f"Add lanes.{name}.key_env"))
        return error, body

    def _encode(self, request: Request) -> bytes:
        return json.dumps(self.endpoint.wire.encode(request, self.endpoint.lane)).encode()

    def _simplified(self, request: Request, error: Rejected) -> Request | None:
        """The request without the first feature that it uses and that the error names."""
        for feature, pattern in self.endpoint.wire.OPTIONAL.items():
            simpler = replace(request, without=request.without | {feature})
            if re.search(pattern, error.body, re.IGNORECASE) and self._encode(simpler) != self._encode(request):
                return simpler
        return None

    def _send_until_answered(self, request: Request) -> Reply:
        body, gives_up = self._encode(request), 0.0
        messages = [item for item in request.history if isinstance(item, UserMessage)]
        text_bytes = len(body) - sum(len(image.data) for each in messages for image in request.images_of(each))
        tries = 0
        while True:
            tries += 1
            self.deadline.check()
            try:
                return self._try(body, Stream(self.endpoint.wire, text_bytes))
            except ProviderError as error:
                gives_up = gives_up or time.monotonic() + self.timeouts.outage
                backoff = min(self.timeouts.backoff * 2 ** (tries - 1), _MAX_BACKOFF) * random.uniform(0.75, 1)
                wait = error.after or backoff
                if not error.retry or tries >= self._tries_for(error) or time.monotonic() + wait > gives_up:
                    raise
            self.deadline.sleep(wait)

    def _tries_for(self, error: ProviderError) -> int:
        misconfigured = isinstance(error, Malformed) or (isinstance(error, Unreachable) and not self.server.answered)
        return min(self.timeouts.tries, _FEW_TRIES) if misconfigured else self.timeouts.tries

    def _try(self, body: bytes, stream: Stream) -> Reply:
        meter, lane, abandoned = self.deadline.meter, self.endpoint.lane, False
        meter.begin_call(stream, priced(stream.tokens(), lane))
        try:
            # A read in progress cannot be interrupted, so it is left to end by itself.
            self.deadline.run(partial(self._receive, body, stream), abandon=True)
            if stream.error:
                raise stream.error
            return self.endpoint.wire.decode(stream.events(), stream.ended)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Malformed(f"the reply is not in the lane's wire format ({error!r:.200})", retry=True) from None
        except StepError as error:
            abandoned = error.code in ("stopped", "timeout", "budget")
            raise
        finally:
            # Half a reply is paid for too, and so is the prompt of a call that nobody waited for.
            usage = priced(stream.tokens(), lane) if stream.is_billed or abandoned else Usage()
            self.context_used = usage.tokens or self.context_used
            meter.end_call(stream, usage)

    def _receive(self, body: bytes, stream: Stream, halt: threading.Event) -> None:
        ends = time.monotonic() + self.timeouts.reply

        def chunks(response: httpx.Response) -> Iterator[bytes]:
            for chunk in response.iter_bytes():
                yield chunk
                if halt.is_set() or time.monotonic() > ends:
                    raise ProviderError(f"the reply took over {self.timeouts.reply:g} s", retry=True)

        with self.post(self.endpoint.wire, body) as response:
            kind = response.headers.get("content-type", "")
            if not response.is_success:
                raise self.failure(response)[0]
            if "html" in kind:
                raise ProviderError(f"the reply is a web page. Check lanes.{self.endpoint.name}.base_url")
            if kind.startswith("application/json"):
                stream.feed_whole(chunks(response))
                return
            for chunk in chunks(response):
                stream.feed(chunk)
            stream.close()
