"""Requests to GitHub: which may be sent again, what each failure means, and how to put it right."""

import json
import re
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from github import Github
from github.Requester import Requester

from bot.forge.github.address import Address
from bot.forge.protocol import ForgeRefused, ForgeUnavailable

API_VERSION = "2022-11-28"
PAGE = 100
TIMEOUT = 30  # seconds
MAX_RETRY_WAIT = (
    60  # seconds of Retry-After that one request may sit out; the next tick is a cheaper way to wait longer
)
_ATTEMPTS = 4
# Only what explains a wait. GitHub's verdict on its own rules is in `mergeStateStatus` either way.
_OPTIONAL_FIELDS = frozenset({"refUpdateRule", "rules", "requestedReviewer", "closedByPullRequestsReferences"})

Json = Any


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    data: Json

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def errors(self) -> list[Json]:
        errors = self.data.get("errors") if isinstance(self.data, dict) else None
        return [error if isinstance(error, dict) else {"message": error} for error in errors or ()]

    @property
    def message(self) -> str:
        parts = [self.data, self.data.get("details") or {}, *self.errors] if isinstance(self.data, dict) else []
        said = dict.fromkeys(str(part["message"]) for part in parts if part.get("message"))
        return ": ".join(said)[:500] or f"HTTP {self.status}"

    @property
    def limited(self) -> bool:
        """GraphQL reports its limit with a 200."""
        if self.status == 403:
            spent = self.headers.get("x-ratelimit-remaining") == "0"
            return spent or "retry-after" in self.headers or "rate limit" in self.message.lower()
        return self.status == 429 or any(str(error.get("type")).startswith("RATE_LIMIT") for error in self.errors)


class Api:
    """Paths are relative to the repository. A status in `expect` is returned; any other failure is raised."""

    def __init__(self, address: Address, token: Callable[[], str], before_write: Callable[[], None]) -> None:
        self.address = address
        self._token = token
        self._before_write = before_write
        self._requesters: dict[str, Requester] = {}
        self._lock = threading.Lock()  # a requester keeps the request in flight on itself

    def get(self, path: str, /, expect: Collection[int] = (), accept: str = "", **parameters: str | int) -> Reply:
        """With `accept="html"`, texts come as GitHub renders them."""
        reply = self._send("GET", self._url(path), parameters, None, repeatable=True, accept=accept)
        return self._checked("GET", path, reply, expect)

    def pages(self, path: str, key: str | None = None, **parameters: str | int) -> Iterator[Json]:
        """A list's items. A page is fetched only when it is reached."""
        page, more = 1, True
        while more:
            reply = self.get(path, (), "", per_page=PAGE, page=page, **parameters)
            yield from reply.data[key] if key else reply.data
            page, more = page + 1, 'rel="next"' in reply.headers.get("link", "")

    def write(self, verb: str, path: str, body: Json = None, expect: Collection[int] = ()) -> Reply:
        """After `ForgeUnavailable` the write may or may not have happened."""
        self._before_write()
        reply = self._send(verb, self._url(path), {}, body, repeatable=False)
        return self._checked(verb, path, reply, expect)

    def query(self, document: str, **variables: Json) -> Json:
        """An item that does not exist comes back as None."""
        place = {"owner": self.address.owner, "name": self.address.name} if "$owner" in document else {}
        body = {"query": document, "variables": place | variables}
        reply = self._checked(
            "POST", "graphql", self._send("POST", self.address.graphql, {}, body, repeatable=True), ()
        )
        for error in reply.errors:
            kind, path = error.get("type"), error.get("path") or ()
            if (kind == "NOT_FOUND" and len(path) == 2) or (
                kind == "FORBIDDEN" and _OPTIONAL_FIELDS.intersection(path)
            ):
                continue
            if kind in ("FORBIDDEN", "INSUFFICIENT_SCOPES", "NOT_FOUND") or "extensions" in error:
                raise ForgeRefused(explain(self.address, "GET", "graphql", 403, str(error.get("message"))))
            raise ForgeUnavailable(f"GitHub could not answer a query: {reply.message}")
        return reply.data["data"]

    def mutate(self, document: str, **variables: Json) -> None:
        """Only for a mutation that may be sent twice."""
        self._before_write()
        self.query(document, **variables)

    @contextmanager
    def download(self, path: str) -> Iterator[Iterator[bytes] | None]:
        """None when the file has expired. The storage that GitHub points to is never shown the token."""
        import httpx

        reply = self.get(path, expect=(302, 404, 410))
        if reply.status != 302:
            yield None
            return
        try:
            with httpx.stream("GET", reply.headers["location"], timeout=TIMEOUT, follow_redirects=True) as response:
                yield response.raise_for_status().iter_bytes()
        except httpx.HTTPError as error:  # its text holds the signed address
            raise ForgeUnavailable(f"Could not download {path} from GitHub ({type(error).__name__}).") from None

    def _url(self, path: str) -> str:
        return f"{self.address.api}/repos/{self.address.slug}/{path}".rstrip("/")

    def _checked(self, verb: str, path: str, reply: Reply, expect: Collection[int]) -> Reply:
        if reply.status == 401:
            raise ForgeUnavailable("GitHub did not accept the token. If it has expired, put a new one in GITHUB_TOKEN.")
        if reply.limited:
            raise ForgeUnavailable(f"GitHub's rate limit is reached ({reply.message}). A later tick carries on.")
        if reply.status >= 500:
            raise ForgeUnavailable(f"GitHub is not answering ({reply.message}). A later tick carries on.")
        if not reply.ok and reply.status not in expect:
            raise ForgeRefused(explain(self.address, verb, path, reply.status, reply.message))
        return reply

    def _send(self, verb: str, url: str, parameters: Json, body: Json, *, repeatable: bool, accept: str = "") -> Reply:
        """A write is sent again only after an answer that says it was turned away."""
        token, waited, renewed = self._token(), 0, False
        for attempts_left in reversed(range(_ATTEMPTS)):
            reply = self._exchange(verb, url, parameters, body, token, accept)
            pause = reply.headers.get("retry-after", "")
            if not attempts_left:
                break
            if reply.status == 401 and not renewed and (fresh := self._token()) != token:
                token, renewed = fresh, True
            elif reply.limited and pause.isdigit() and (waited := waited + int(pause)) <= MAX_RETRY_WAIT:
                time.sleep(int(pause))
            elif reply.status >= 500 and repeatable and not pause:
                repeatable = False  # one more try covers a dropped connection; an outage is left to the next tick
            else:
                break
        return reply

    def _exchange(self, verb: str, url: str, parameters: Json, body: Json, token: str, accept: str) -> Reply:
        parts = urlsplit(url)
        media_type = f"application/vnd.github.{accept}+json" if accept else "application/vnd.github+json"
        headers = {"Authorization": f"Bearer {token.strip()}", "Accept": media_type}
        try:
            with self._lock:
                requester = self._requester(f"{parts.scheme}://{parts.netloc}")
                status, answered, text = requester.requestJson(verb, parts.path, parameters, headers, body)
        except (OSError, ValueError) as error:  # its text may quote the headers
            return Reply(503, {}, {"message": f"{type(error).__name__} from {parts.netloc}"})
        try:
            return Reply(status, answered, json.loads(text or "null"))
        except ValueError:  # a proxy's page, or an answer cut short
            return Reply(502 if status < 300 else status, answered, None)

    def _requester(self, origin: str) -> Requester:
        if origin not in self._requesters:
            self._requesters[origin] = Github(
                base_url=origin,
                user_agent="autodev",
                api_version=API_VERSION,
                timeout=TIMEOUT,
                retry=None,  # the default sends a POST again after a 5xx
                seconds_between_requests=None,
                seconds_between_writes=None,
            ).requester
        return self._requesters[origin]


def nodes(connection: Json) -> list[Json]:
    """A GraphQL list's items, without those that the token may not see."""
    return [node for node in (connection or {}).get("nodes") or () if node]


def seconds(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


_FIXES = {
    "not permitted to create or approve pull requests": (
        'Turn on "Allow GitHub Actions to create and approve pull requests" at {url}/settings/actions.'
    ),
    "create or update workflow": (
        "This token may not carry a change to .github/workflows/, even one that comes from the base. "
        "Update the branch by hand. Or run autodev as a GitHub App with the Workflows permission, "
        "and set the variable AUTODEV_APP_WORKFLOWS to `write`."
    ),
    "verified signatures": "Set pull_requests.signed to true in .github/autodev.yml.",
    "rule violations": "Exempt this branch, or autodev's account, from that rule at {url}/settings/rules.",
    "protected branch": "Exempt this branch, or autodev's account, from its protection at {url}/settings/branches.",
    "issues has been disabled": "Turn on Issues at {url}/settings, or set issues.dashboard to false.",
    "issues are disabled": "Turn on Issues at {url}/settings, or set issues.dashboard to false.",
    "disabled workflow": "Enable the workflow at {url}/actions.",
    "'workflow_dispatch' trigger": "Add `workflow_dispatch` under `on` in that workflow.",
    "archived": "Unarchive the repository at {url}/settings.",
    "is locked": "Unlock the conversation.",
}

# The first word that a path holds names the permission that it needs.
_PERMISSIONS = {
    "graphql": "contents, pull-requests, issues, checks, statuses and actions",
    "actions": "actions",
    "merge": "contents",
    "merge-async": "contents",
    "pulls": "pull-requests",
    "comments": "issues and pull-requests",
    "issues": "issues",
    "statuses": "statuses",
    "check-runs": "checks",
    "git": "contents",
}


def fix_for(address: Address, message: str) -> str:
    fixes = (fix for words, fix in _FIXES.items() if words in message.lower())
    return next(fixes, "").format(url=address.url)


def explain(address: Address, verb: str, path: str, status: int, message: str) -> str:
    what = f"to show {address.slug}" if path in ("", "graphql") else f"{verb} {path} in {address.slug}"
    fix = fix_for(address, message) or _general_fix(verb, path, status)
    return f"GitHub refused {what}: {message.rstrip('.')}. {fix}".rstrip()


def _general_fix(verb: str, path: str, status: int) -> str:
    if status < 400:
        return "The repository has moved: point the git remote at its new address."
    if status == 404 and path.startswith("actions/workflows/"):
        return "Commit that workflow to the default branch; `autodev init` writes autodev's own."
    if status not in (403, 404):
        return ""
    permission = next((name for word, name in _PERMISSIONS.items() if word in path.split("/")), "metadata")
    grant = f"{permission}: {'read' if verb == 'GET' else 'write'}"
    return f"The token needs `{grant}`, under `permissions` in the workflow or in the App's or token's settings."


def _query_text(name: str) -> str:
    text = files("bot.forge.github").joinpath("queries", f"{name}.graphql").read_text(encoding="utf-8")
    return re.sub(r"(?m)^\s*#.*\n", "", text)


@cache
def document(name: str) -> str:
    """A query from `queries/` with the fragments that it uses. GitHub refuses one with an unused fragment."""
    spare = {match[1]: match[0] for match in re.finditer(r"(?ms)^fragment (\w+) .*?^}\n", _query_text("fragments"))}
    parts = [_query_text(name)]
    for part in parts:  # grows as fragments use fragments
        parts.extend(spare.pop(used) for used in re.findall(r"\.\.\.(\w+)", part) if used in spare)
    return "\n".join(parts)


def look_document(pulls: Iterable[int]) -> str:
    """GraphQL cannot select by a list of numbers, so each pull request is a field of its own."""
    field = "pull{0:d}: pullRequest(number: {0:d})"
    return document("look").replace(field.format(0), " { ...Pull }\n    ".join(map(field.format, pulls)))
