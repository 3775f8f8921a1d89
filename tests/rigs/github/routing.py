"""What a REST handler is given, and how it says which route it serves."""

import re
from dataclasses import dataclass
from urllib.parse import urlencode

import cmarkgfm
from cmarkgfm.cmark import Options

from tests.rigs.github.model import Refusal

REPOSITORY = "/repos/{owner}/{repo}"
ROUTES = []


@dataclass(frozen=True)
class Route:
    method: str
    template: str  # as GitHub's description writes it
    pattern: re.Pattern
    scope: str
    status: int
    handler: object


def route(line, scope, status=200):
    """`line` is a method and a path below the repository. GET needs the scope to read; the others, to write."""
    method, _, path = line.partition(" ")

    def parameter(match):
        name = match[1]
        numeric = name.endswith(("_number", "_id")) and name != "workflow_id"
        return r"(\d+)" if numeric else "(.+)" if name in ("ref", "branch") else "([^/]+)"

    def register(handler):
        pattern = re.compile(re.sub(r"\{(\w+)\}", parameter, path))
        ROUTES.append(Route(method, REPOSITORY + path, pattern, scope, status, handler))
        return handler

    return register


class Call:
    def __init__(self, world, request, token):
        self.world, self.token, self.account = world, token, token.account
        self.query, self.headers, self._path = request.query, {}, request.path
        self._wants_html = ".html+" in request.headers.get("Accept", "")
        try:
            self.body = request.json or {}
        except ValueError:
            raise Refusal(400, "Problems parsing JSON") from None

    def need(self, key):
        if self.body.get(key) is None:
            raise Refusal(422, f'Invalid request.\n\n"{key}" wasn\'t supplied.')
        return self.body[key]

    def page(self, items, shape):
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        last = -(-len(items) // size)
        pages = {"prev": number - 1, "first": 1} if number > 1 else {}
        pages |= {"next": number + 1, "last": last} if number < last else {}
        if pages:
            self.headers["Link"] = ", ".join(f'<{self._url(page)}>; rel="{name}"' for name, page in pages.items())
        return [shape(self.world, item) for item in items[(number - 1) * size : number * size]]

    def rendered(self, shown):
        """Adds `body_html` if it was asked for. Only there does an attachment have an address that works."""
        if not self._wants_html:
            return shown
        html = cmarkgfm.github_flavored_markdown_to_html(shown["body"] or "", Options.CMARK_OPT_UNSAFE)
        html = re.sub(r"(?s)<!--.*?-->", "", html)
        for address, attachment in self.world.attachments.items():
            path = f"/download/{self.world.new_id()}"
            self.world.downloads[path] = (*attachment, self.world.now() + 300)
            html = html.replace(address, f"{self.world.storage_url}{path}?jwt=a&amp;b=c")
        return shown | {"body_html": html}

    def counted_page(self, key, items, shape):
        return {"total_count": len(items), key: self.page(items, shape)}

    def _url(self, page):
        return f"{self.world.url}{self._path}?{urlencode(self.query | {'page': page})}"
