"""A web server on loopback that records what it is asked."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def web(pages=None, tls=None):
    """`pages` maps a path to (status, headers, body). Any other path answers `hello`."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            server.asked.append((self.command, self.path, self.headers, body))
            status, headers, text = (pages or {}).get(self.path, (200, {}, "hello"))
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(text.encode())}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST = do_PUT = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.host = [], f"127.0.0.1:{server.server_port}"
        server.url = f"{'https' if tls else 'http'}://{server.host}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
