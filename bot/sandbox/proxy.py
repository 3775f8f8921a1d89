"""The only ways out of a sandbox: an HTTP proxy that checks each host, and ports forwarded to one place each."""

import base64
import io
import math
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException, parse_headers
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass

from bot.errors import StepError
from bot.sandbox.hosts import Access, Host

if TYPE_CHECKING:
    from bot.sandbox.private_indexes import PrivateIndexes

MAX_CONNECTIONS = 256
MAX_DENIALS = 20
_CONNECT_SECONDS = 30
_ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"
_OURS = {"host", "connection", "keep-alive", "proxy-connection", "proxy-authorization", "content-length"}


def upstream_proxy(scheme: str, host: Host) -> str | None:
    """The proxy through which this machine itself reaches the host."""
    proxies = getproxies_environment()
    url = proxies.get(scheme) or proxies.get("all")
    if not url or proxy_bypass(str(host)):
        return None
    return url if "://" in url else f"http://{url}"


class Egress:
    """The connections of one command."""

    def __init__(self, access: Access, indexes: "PrivateIndexes | None" = None) -> None:
        self.denied: dict[str, None] = {}
        self._access, self._indexes = access, indexes
        self._room = threading.Semaphore(MAX_CONNECTIONS)
        self._remotes: set[socket.socket] = set()

    def proxy(self, listener: socket.socket) -> None:
        self._accept(listener, self._proxy)

    def forward(self, target: int | Path, listener: socket.socket) -> None:
        self._accept(listener, lambda client: self._join(client, _connect_locally(target)))

    def forward_to_host(self, host: Host, listener: socket.socket) -> None:
        """For a host on loopback, which may be a private index."""
        if (indexes := self._indexes) and indexes.has(host):
            self._accept(listener, lambda client: indexes.answer(client, host))
        elif host.port:
            self.forward(host.port, listener)

    def close(self) -> None:
        for remote in self._remotes.copy():
            with suppress(OSError):
                remote.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener: socket.socket, serve: Callable[[socket.socket], None]) -> None:
        def attend(client: socket.socket) -> None:
            with client, suppress(OSError):
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                serve(client)
            self._room.release()

        with suppress(OSError):
            client, _ = listener.accept()
            if self._room.acquire(blocking=False):
                threading.Thread(target=attend, args=[client], daemon=True).start()
            else:
                client.close()

    def _proxy(self, client: socket.socket) -> None:
        try:
            opened = self._open(client)
        except StepError as denial:
            if len(self.denied) < MAX_DENIALS:
                self.denied[str(denial)] = None
            _refuse(client, HTTPStatus.FORBIDDEN, denial)
        except (ValueError, HTTPException) as error:
            _refuse(client, HTTPStatus.BAD_REQUEST, error)
        except OSError as error:
            _refuse(client, HTTPStatus.BAD_GATEWAY, error)
        else:
            if opened:
                self._join(client, *opened)

    def _open(self, client: socket.socket) -> tuple[socket.socket, float] | None:
        """A connection for the client's request, and how many more bytes it may send. None if it has its answer."""
        head = read_head(client)
        first, _, rest = head.partition(b"\r\n")
        method, target, _ = first.decode("ascii").split()
        tunnel = method == "CONNECT"
        host = Host.parse(target)
        if host.port is None or not (tunnel or target.startswith("http://")):
            raise ValueError("send CONNECT host:port, or a request for an http:// URL")
        if self._indexes and self._indexes.has(host):
            if tunnel:
                client.sendall(_ESTABLISHED)
            self._indexes.answer(client, host, None if tunnel else head)
            return None
        upstream = upstream_proxy("https" if tunnel else "http", host)
        via = urlsplit(upstream) if upstream else None
        request, length = _tunnel(host, via) if tunnel else _plain(method, urlsplit(target), rest, host, via)
        remote = self._connect(host, via)
        self._access.reached.add(host)
        remote.sendall(request)
        if tunnel and not via:
            client.sendall(_ESTABLISHED)
        return remote, length

    def _connect(self, host: Host, via: SplitResult | None) -> socket.socket:
        try:
            addresses = self._access.addresses(host)
        except socket.gaierror:
            if not via:  # behind a proxy, it is often the only one that can look names up
                raise
        if via:
            return _connect_upstream(via)
        for address in addresses[:-1]:
            with suppress(OSError):
                return socket.create_connection((address, host.port), _CONNECT_SECONDS)
        return socket.create_connection((addresses[-1], host.port), _CONNECT_SECONDS)

    def _join(self, client: socket.socket, remote: socket.socket, length: float = math.inf) -> None:
        with remote:
            remote.settimeout(None)
            if remote.family != socket.AF_UNIX:
                remote.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._remotes.add(remote)
            sending = threading.Thread(target=_pump, args=[client, remote, length], daemon=True)
            sending.start()
            _pump(remote, client, math.inf)
            sending.join()
            self._remotes.discard(remote)


def _tunnel(host: Host, via: SplitResult | None) -> tuple[bytes, float]:
    return _head([f"CONNECT {host} HTTP/1.1", f"Host: {host}"], via) if via else b"", math.inf


def _plain(method: str, url: SplitResult, head: bytes, host: Host, via: SplitResult | None) -> tuple[bytes, float]:
    """Exactly one request passes: an upstream proxy would take a second one to any host."""
    headers = parse_headers(io.BytesIO(head))
    size = headers.get("content-length", "0")
    chunked = "transfer-encoding" in headers
    if not size.isdecimal() or (chunked and via):
        raise ValueError("send the body with a Content-Length")
    authority = Host(host.name) if host.port == 80 else host
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    lines = [f"{method} {f'http://{authority}' if via else ''}{path} HTTP/1.1", f"Host: {authority}"]
    lines += [f"{name}: {' '.join(value.split())}" for name, value in headers.items() if name.lower() not in _OURS]
    lines += [f"Content-Length: {size}"] if "content-length" in headers else []
    return _head([*lines, "Connection: close"], via), math.inf if chunked else int(size)


def _head(lines: list[str], via: SplitResult | None) -> bytes:
    if via and via.username:
        login = base64.b64encode(unquote(f"{via.username}:{via.password or ''}").encode()).decode()
        lines = [*lines, f"Proxy-Authorization: Basic {login}"]
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def read_head(client: socket.socket) -> bytes:
    head = bytearray()
    while not head.endswith(b"\r\n\r\n"):  # byte by byte, since what follows belongs to the remote
        byte = client.recv(1)
        if not byte or len(head) > 2**16:
            raise ValueError("the request's head is cut short or too long")
        head += byte
    return bytes(head)


def _connect_upstream(via: SplitResult) -> socket.socket:
    if via.scheme != "http":
        raise OSError(f"this machine's proxy is {via.scheme}://, and only http:// proxies are supported")
    return socket.create_connection((via.hostname, via.port or 80), _CONNECT_SECONDS)


def _connect_locally(target: int | Path) -> socket.socket:
    if isinstance(target, int):
        return socket.create_connection(("localhost", target), _CONNECT_SECONDS)
    remote = socket.socket(socket.AF_UNIX)
    try:
        remote.connect(str(target))
    except OSError:
        remote.close()
        raise
    return remote


def _pump(source: socket.socket, sink: socket.socket, length: float) -> None:
    with suppress(OSError):
        while length and (data := source.recv(int(min(length, 2**16)))):
            sink.sendall(data)
            length -= len(data)
    if length:  # servers take an early end for a client that has left
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)


def _refuse(client: socket.socket, status: HTTPStatus, reason: Exception) -> None:
    body = f"{reason}\n".encode(errors="replace")
    lines = [f"HTTP/1.1 {status.value} {status.phrase}", f"Content-Length: {len(body)}", "Connection: close"]
    client.sendall(_head(lines, None) + body)
    client.shutdown(socket.SHUT_WR)
    while client.recv(2**16):  # closing on unread data would reset the connection and lose the answer
        pass
