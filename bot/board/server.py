"""The board's server: its socket on loopback, who may use it, and the threads behind it."""

import secrets
import socket
import zlib
from contextlib import suppress

import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bot.board.commands import Commands
from bot.board.feed import Feed
from bot.board.routes import application
from bot.board.watcher import Watcher
from bot.errors import AutodevError
from bot.loop.project import Project
from bot.loop.work.context import Options

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    """Refuses requests without the token, since any web page and any user of the machine can reach the port.

    The token is never a cookie: a browser sends cookies to every port of a host.
    """

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token.encode()
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Request(scope))
        await (PlainTextResponse(refusal, 403) if refusal else self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> str | None:
        host = request.headers.get("host")
        if host not in self._hosts:
            return "The board answers only to 127.0.0.1 and localhost, at its own port."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The board takes no request from another site."
        if request.scope["path"].startswith("/static/"):
            return None  # the page's code holds no data, and an import cannot carry a token
        given = request.query_params.get("token", "")
        if not secrets.compare_digest(given.encode(errors="replace"), self._token):
            return "This needs the board's token. Open the whole address that `autodev board` printed."
        return None


class Server(uvicorn.Server):
    """Starts listening in the constructor, so that its address works as soon as it is printed."""

    def __init__(self, project: Project, options: Options, who: str, port: int = 0) -> None:
        self.feed = Feed()
        self._watcher = Watcher(project, self.feed)
        self._commands = Commands(project, options, who, self.feed, self._watcher.refresh_now)
        self._socket = _listen(project, port)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{port}/?token={token}"
        app = Guard(application(self.feed, self._watcher.reader, self._commands), port, token)
        # No access log: every line of it would hold the token.
        settings = uvicorn.Config(
            app, log_config=None, access_log=False, proxy_headers=False, lifespan="off", ws="none"
        )
        super().__init__(settings)

    def run_until_stopped(self) -> None:
        with self._socket, self._watcher, self._commands, suppress(KeyboardInterrupt):
            self.run([self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.feed.close()  # uvicorn waits for open responses, and an event stream never ends by itself
        await super().shutdown(sockets)


def _listen(project: Project, port: int) -> socket.socket:
    """With no port given, tries this project's usual one first: a browser keeps unsent edits by port."""
    if not port:
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", 20_000 + zlib.crc32(bytes(project.root)) % 10_000))
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise AutodevError(f"Port {port} cannot be used ({error.strerror}). Give another --port.") from error
