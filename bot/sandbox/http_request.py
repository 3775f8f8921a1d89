"""Sends an `http` node's request, with the HTTP grant checked at every redirect.

The config binds each credential to one host, so a graph cannot choose where a secret goes.
"""

import json
import os
import socket
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

import httpx

from bot.config.model import Config, Credential
from bot.errors import StepError
from bot.sandbox.hosts import LOOPBACK, Access, Host
from bot.sandbox.proxy import upstream_proxy
from bot.sandbox.redact import SHORTEST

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
        self._posted = False

    def close(self) -> None:
        self._open.close()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        try:
            response = self._send(request)
        except StepError as refusal:
            if self._posted:  # a missing grant or key is retried by itself, and that would send the request again
                raise StepError("http_failed", f"The request was sent, and then redirected. {refusal}") from None
            raise
        self._posted |= request.method in ("POST", "PATCH")
        return response

    def _send(self, request: httpx.Request) -> httpx.Response:
        if request.url.scheme not in ("http", "https"):
            raise ValueError("its URL must begin with http:// or https://")
        host = Host.parse(str(request.url))
        request = _with_credential(self._config, host, request)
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


def _with_credential(config: Config, host: Host, request: httpx.Request) -> httpx.Request:
    """Adds the host's credential to a copy, since a redirect is built from the original and may lead elsewhere."""
    credential = next((each for name, each in config.credentials.items() if _is_for(name, host)), None)
    if credential is None:
        return request
    if request.url.scheme != "https" and host.name not in LOOPBACK:
        raise StepError("permission_denied", f"The credential for {host} is sent only over HTTPS. Use https://.")
    headers = request.headers.copy()
    headers["Host"] = request.url.netloc.decode()  # another one could reach another site at the same address
    headers[credential.header] = " ".join(filter(None, [credential.scheme, _secret(credential)]))
    return httpx.Request(
        request.method, request.url, headers=headers, stream=request.stream, extensions=request.extensions
    )


def _is_for(name: str, host: Host) -> bool:
    bound = Host.parse(name)
    return host == Host(bound.name, bound.port or 443)


def _secret(credential: Credential) -> str:
    secret = os.environ.get(credential.env, "").strip()
    if not secret:
        fix = "Export it, or in Actions add it as a secret and pass it to the work job."
        raise StepError("no_credential", f"{credential.env} is not set. {fix}")
    if len(secret) < SHORTEST or not (secret.isascii() and secret.isprintable()):
        cause = f"must be one line of at least {SHORTEST} ASCII characters, so that it can be redacted"
        raise StepError("no_credential", f"{credential.env} {cause}.")
    return secret
