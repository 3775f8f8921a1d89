"""Who may talk to the board. Any page in the browser, and any user of the machine, can reach its port."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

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
    """The token is never a cookie, since a browser sends cookies to every port of a host."""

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
