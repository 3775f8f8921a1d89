"""Who is who on GitHub, and which texts are the bot's own."""

import re
from urllib.parse import quote

from bot.forge.github.api import Api, Json, document
from bot.forge.markup import BODY_LIMIT, fit

ACTIONS = "github-actions[bot]"
BRANCHES = "autodev/"

# Only at the very start, so that quoting one of our texts copies nothing that counts.
_MARKER = re.compile(r"<!-- autodev:(\S+) -->")


def marked(key: str, text: str, limit: int = BODY_LIMIT) -> str:
    marker = f"{_marker(key)}\n"
    return marker + fit(text, limit - len(marker))


def unmarked(body: str) -> str:
    """A pull request's description without its marker, wherever a person's edit has left that."""
    return re.sub(rf"{_marker('pull')}\s*", "", body)


def _marker(key: str) -> str:
    return f"<!-- autodev:{quote(key, safe='/:')} -->"


def login_of(account: Json) -> str | None:
    """As REST spells it. GraphQL leaves `[bot]` off, which would let an App pass for the person of the same name."""
    if not account:
        return None
    login: str = account["login"]
    return f"{login.removesuffix('[bot]')}[bot]" if account.get("__typename") == "Bot" else login


def is_bot(login: str | None) -> bool:
    return login is not None and login.endswith("[bot]")


class Accounts:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._viewer: str | None = None
        self._writers: dict[str, bool | None] = {}

    @property
    def viewer(self) -> str:
        """The account that the token acts as."""
        return self._viewer or self.remember_viewer(self._api.query(document("viewer")))

    def remember_viewer(self, answer: Json) -> str:
        """Take the viewer from a query that was made anyway."""
        login: str = answer["viewer"]["login"]
        self._viewer = login
        return login

    def forget_rights(self) -> None:
        """Rights may have changed since the last tick."""
        self._writers.clear()

    def can_write(self, login: str | None) -> bool:
        return bool(self.write_permission(login))

    def write_permission(self, login: str | None) -> bool | None:
        """None if the token may not ask. An outage is raised, so that it is taken neither for a yes nor for a no."""
        if not login or is_bot(login):
            return False
        if login not in self._writers:
            reply = self._api.get(f"collaborators/{quote(login, safe='')}/permission", expect=(403, 404))
            allowed = reply.ok and reply.data["permission"] in ("admin", "write")
            self._writers[login] = None if reply.status == 403 else allowed
        return self._writers[login]

    def wrote(self, author: str | None, body: str | None, key: str | None = None) -> bool:
        """Whether autodev wrote this, under any token: an App's, which only an admin can install, or a maintainer's."""
        match = _MARKER.match(body or "")
        if not match or (key is not None and match[0] != _marker(key)):
            return False
        return author is not None and (is_bot(author) or author == self._viewer or self.can_write(author))

    def opened(self, author: str | None, body: str | None, branch: str) -> bool:
        """Of a pull request from this repository. It stays ours when somebody rewrites its description."""
        return self.wrote(author, body, "pull") or (branch.startswith(BRANCHES) and author in (ACTIONS, self.viewer))
