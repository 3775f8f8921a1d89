"""The board's process: a socket on loopback, the web application, and the threads behind it."""

import secrets
import socket
from contextlib import suppress

import uvicorn

from bot.board.acts import Acts
from bot.board.feed import Feed
from bot.board.guard import Guard
from bot.board.routes import application
from bot.board.watcher import Watcher
from bot.errors import AutodevError
from bot.loop.project import Project
from bot.loop.work.tools import Options


class Server(uvicorn.Server):
    """Listens from the moment that it is made, so its address works as soon as it is printed."""

    def __init__(self, project: Project, options: Options, who: str, port: int = 0) -> None:
        self.feed = Feed()
        self._watcher = Watcher(project, self.feed)
        self._acts = Acts(project, options, who, self.feed, self._watcher.nudge)
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise AutodevError(f"Port {port} cannot be used ({error.strerror}). Give another --port.") from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port, token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{port}/?token={token}"
        app = Guard(application(self.feed, self._watcher.reader, self._acts), port, token)
        # No access log: every line of it would hold the token.
        settings = uvicorn.Config(
            app, log_config=None, access_log=False, proxy_headers=False, lifespan="off", ws="none"
        )
        super().__init__(settings)

    def run_until_stopped(self) -> None:
        with self._socket, self._watcher, self._acts, suppress(KeyboardInterrupt):
            self.run([self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.feed.close()  # uvicorn waits for open responses, and an event stream never ends by itself
        await super().shutdown(sockets)
