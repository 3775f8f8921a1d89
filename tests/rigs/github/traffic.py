"""Requests and responses, the log of them, and the hooks that make faults and races."""

import json
import re
import threading
from dataclasses import dataclass, field
from http import HTTPStatus


@dataclass
class Response:
    status: int
    data: object = None  # bytes, or anything that JSON holds
    headers: dict = field(default_factory=dict)

    def body(self):
        if self.data is None or isinstance(self.data, bytes):
            return self.data or b""
        return json.dumps(self.data).encode()


DROP = Response(0)  # close the connection without a word


def error(status, message=None, headers=None, errors=None):
    message = message or HTTPStatus(status).phrase
    data = {"message": message, "documentation_url": "https://docs.github.com/rest", "status": str(status)}
    return Response(status, data | ({"errors": errors} if errors else {}), dict(headers or {}))


@dataclass(repr=False)
class Request:
    """`line` is what hooks match:

    PUT /pulls/3/merge                  REST, with /repos/OWNER/NAME left out, and no query
    POST /graphql View                  the operation's name
    git push refs/heads/a refs/heads/b  the request that carries the commits
    git fetch, git refs                 the other requests of git
    GET /download/...                   where logs and artifacts redirect to
    """

    method: str
    path: str
    query: dict
    headers: object
    body: bytes
    kind: str = "rest"  # or graphql, git, download
    line: str = ""
    is_write: bool = False
    login: str | None = None
    route: str | None = None  # as GitHub's description names it
    response: Response | None = None

    def __repr__(self):
        return f"<{self.line} -> {self.status}>"

    @property
    def json(self):
        return json.loads(self.body) if self.body else {}

    @property
    def status(self):
        return self.response and self.response.status

    def matches(self, pattern):
        return pattern(self) if callable(pattern) else re.search(pattern, self.line)


@dataclass(eq=False)
class Hook:
    pattern: object
    action: object
    after: bool
    times: int | None
    skip: int
    fired: int = 0

    def cancel(self):
        self.times = self.fired

    def claims(self, request):
        if self.fired == self.times or not request.matches(self.pattern):
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.fired += 1
        return True


class Traffic:
    """A pattern is a regular expression searched in `Request.line`, or a function of the request.

    A hook fires `times` times (None: always) after letting `skip` matches by. Its action gets the request and holds
    no lock, so it may do anything, even run the bot. If it returns a Response, the client gets that instead.
    """

    def __init__(self):
        self.log = []
        self._hooks, self._hook_lock = [], threading.RLock()

    def before(self, pattern, action, times=1, skip=0):
        return self._add(Hook(pattern, action, False, times, skip))

    def after(self, pattern, action, times=1, skip=0):
        return self._add(Hook(pattern, action, True, times, skip))

    def fail(self, pattern, status=500, message=None, *, headers=None, after=False, times=1, skip=0):
        """With `after`, the request takes effect all the same."""
        return self._add(Hook(pattern, lambda _: error(status, message, headers), after, times, skip))

    def drop(self, pattern, *, after=False, times=1, skip=0):
        """Git sends a request again by itself when a reused connection drops, so it takes `times=2` to stop it."""
        return self._add(Hook(pattern, lambda _: DROP, after, times, skip))

    def requests(self, pattern=""):
        return [request for request in self.log if request.matches(pattern)]

    def api_requests(self, pattern=""):
        return [request for request in self.requests(pattern) if request.kind in ("rest", "graphql")]

    def git_requests(self, pattern=""):
        return [request for request in self.requests(pattern) if request.kind == "git"]

    def writes(self, pattern=""):
        """Attempts to change something, by API or by push."""
        return [request for request in self.requests(pattern) if request.is_write]

    def _add(self, hook):
        with self._hook_lock:
            self._hooks = [*(each for each in self._hooks if each.fired != each.times), hook]
        return hook

    def _fire(self, request, after):
        for hook in self._hooks:
            with self._hook_lock:
                claimed = hook.after == after and hook.claims(request)
            if claimed and isinstance(answer := hook.action(request), Response):
                return answer
        return None

    def _pass(self, request, serve):
        self.log.append(request)
        request.response = self._fire(request, after=False)
        if request.response is None:
            request.response = serve(request)
            request.response = self._fire(request, after=True) or request.response
        return request.response
