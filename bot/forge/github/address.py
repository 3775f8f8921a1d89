"""Which GitHub repository a git remote names, and where its APIs are."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

_REMOTE = re.compile(
    r"(?:(?:https?|git|ssh|git\+ssh)://(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?/|(?:[^/@]+@)?(?P<scp_host>[^/:]+):/?)"
    r"(?P<owner>[\w.-]+)/(?P<name>[\w.-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Address:
    owner: str
    name: str
    server: str
    api: str
    graphql: str

    @classmethod
    def of(cls, remote_url: str | None, environ: Mapping[str, str]) -> "Address | None":
        """None unless the remote is on github.com or on the server that `GITHUB_SERVER_URL` names."""
        match = _REMOTE.fullmatch(remote_url or "")
        if not match:
            return None
        host = (match["host"] or match["scp_host"]).lower()
        server = environ.get("GITHUB_SERVER_URL", "").rstrip("/")
        if host != urlsplit(server).hostname:
            if host not in ("github.com", "www.github.com", "ssh.github.com"):
                return None
            server, environ = "https://github.com", {}  # the variables describe some other server
        api = (environ.get("GITHUB_API_URL") or _usual_api(server)).rstrip("/")
        graphql = environ.get("GITHUB_GRAPHQL_URL") or f"{api.removesuffix('/v3')}/graphql"
        return cls(match["owner"], match["name"], server, api, graphql)

    @property
    def slug(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def url(self) -> str:
        return f"{self.server}/{self.slug}"

    @property
    def git_url(self) -> str:
        """Where the token works, whatever the remote's own protocol."""
        return f"{self.url}.git"


def _usual_api(server: str) -> str:
    host = urlsplit(server).netloc
    return f"https://api.{host}" if host == "github.com" or host.endswith(".ghe.com") else f"{server}/api/v3"
