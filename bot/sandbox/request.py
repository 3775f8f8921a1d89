"""An `http` node's request, with the HTTP grant checked at every redirect."""

import json
import socket
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

import httpx

from bot.config.model import Config
from bot.errors import StepError
from bot.sandbox.credentials import with_credential
from bot.sandbox.hosts import Access, Host
from bot.sandbox.proxy import upstream_proxy

LARGEST_BODY = 4 * 2**20


def send(config: Config, method: str, url: str, headers: Mapping[str, str], body: Any, timeout: float) -> Any:
    """Gives `{status, ok, body}`. A body that is not text goes as JSON, and an answer in JSON comes back parsed."""
    deadline = time.monotonic() + timeout
    content: dict[str, Any] = {"content": body} if isinstance(body, str) else {"json": body}
    try:
        with (
            httpx.Client(transport=_Granted(config), follow_redirects=True, timeout=timeout) as client,
            client.stream(method, url, headers=dict(headers), **content) as response,
        ):
            text = _read(response, deadline)
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        raise StepError("http_failed", f"The request failed: {error or type(error).__name__}.") from error
    answer: Any = text
    if "json" in response.headers.get("content-type", ""):
        with suppress(ValueError, RecursionError):
            answer = json.loads(text, parse_constant=str)
    return {"status": response.status_code, "ok": response.is_success, "body": answer}


def _read(response: httpx.Response, deadline: float) -> str:
    parts, size = [], 0
    for part in response.iter_text():
        parts.append(part)
        if (size := size + len(part)) > LARGEST_BODY:
            raise ValueError(f"its answer is over {LARGEST_BODY // 2**20} MB")
        if time.monotonic() > deadline:
            raise TimeoutError("its answer did not end in time")
    return "".join(parts)


class _Granted(httpx.BaseTransport):
    """Connects to the very address that was checked, so a second look-up cannot lead elsewhere."""

    def __init__(self, config: Config) -> None:
        self._config, self._access = config, Access.granted(config)
        self._open = ExitStack()

    def close(self) -> None:
        self._open.close()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if request.url.scheme not in ("http", "https"):
            raise ValueError("its URL must begin with http:// or https://")
        host = Host.parse(str(request.url))
        request = with_credential(self._config, host, request)
        proxy = upstream_proxy(request.url.scheme, host)
        transport = self._open.enter_context(httpx.HTTPTransport(proxy=proxy))
        if proxy:
            with suppress(socket.gaierror):  # behind a proxy, it is often the only one that can look names up
                self._access.addresses(host)
            return transport.handle_request(request)
        *others, last = self._access.addresses(host)
        for address in others:
            with suppress(httpx.ConnectError):
                return transport.handle_request(_pinned(request, address))
        return transport.handle_request(_pinned(request, last))


def _pinned(request: httpx.Request, address: str) -> httpx.Request:
    extensions = {**request.extensions, "sni_hostname": request.url.raw_host.decode()}
    url = request.url.copy_with(host=address)
    return httpx.Request(request.method, url, headers=request.headers, stream=request.stream, extensions=extensions)
