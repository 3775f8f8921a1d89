"""HTTP on loopback: a thread for each connection, and no polling, so that it starts and stops at once."""

import gzip
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from tests.rigs.github.traffic import DROP, Request


class Server:
    def __init__(self, answer):
        self.answer = answer
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self._connections, self._closed = set(), False
        self.address = self._listener.getsockname()
        self.url = "http://{}:{}".format(*self.address)
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self):
        self._closed = True
        socket.create_connection(self.address).close()  # wakes accept()
        self._thread.join()
        self._listener.close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while True:
            connection, peer = self._listener.accept()
            if self._closed:
                return connection.close()
            self._connections.add(connection)
            threading.Thread(target=self._converse, args=(connection, peer), daemon=True).start()

    def _converse(self, connection, peer):
        with connection, suppress(ConnectionError):  # clients get killed
            _Handler(connection, peer, self)
        self._connections.discard(connection)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def _serve(self):
        url = urlsplit(self.path)
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, self._body())
        response = self.server.answer(request)
        if response is DROP:
            self.close_connection = True
            return
        body = response.body()
        self.send_response_only(response.status)
        headers = {"Content-Type": "application/json; charset=utf-8", "Content-Length": len(body)} | response.headers
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _body(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            body = b"".join(iter(self._chunk, b""))
        else:
            body = self._exactly(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def _chunk(self):
        return self._exactly(int(self.rfile.readline() or b"0", 16) + 2)[:-2]

    def _exactly(self, size):
        if len(data := self.rfile.read(size)) < size:
            raise ConnectionAbortedError
        return data
