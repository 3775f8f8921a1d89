"""Fetches from and pushes to a server. A token travels in git's environment, as a header for that server alone."""

import os
import re
import tempfile
import threading
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from urllib.parse import urlsplit

from bot.git.command import Answer, Git, GitError, lines, quoted, split
from bot.git.repository import Repository

ANY = "*"  # as the expected value of a push: wherever the ref is
TIPS = "refs/autodev/+tips/"  # no run's name has a plus, so no checkpoint is in the way

_NAME = "autodev"  # a remote that exists only in the environment, so none of the user's refs track it
_DEPTHS = (32, 512)  # how far a shallow clone is deepened before it is made whole
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--stdin")
_PUSH = ("push", "--porcelain", "--atomic", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_SETTINGS = {
    "protocol.version": "2",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
    "fetch.writeCommitGraph": "false",
}
_NO_PROMPT = {"GIT_ASKPASS": "", "SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force", "GCM_INTERACTIVE": "never"}
_REFUSAL = re.compile(r"\[remote rejected\]|returned error: 403|Permission to .* denied")
# Rights are checked at a push's first request. A 403 for the second, which git calls RPC, is a rate limit.
_PASSING = re.compile(
    r"cannot lock ref|failed to (lock|update ref)|Internal Server Error|unpacker error|rate limit|RPC failed"
)

Updates = Mapping[str, tuple[str | None, str | None]]


class Stale(GitError):
    """A ref was not where it was expected, so none was changed."""


class Rejected(GitError):
    """The server refuses this push, and will until a person changes something."""


class Unreachable(GitError):
    """The server cannot be reached, or does not take the credentials just now."""


class Unknown(Unreachable):
    """The server does not have an object that was asked for."""


class Remote:
    def __init__(self, repo: Repository, url: str, token: str | None, access: Sequence[tuple[str, str]] = ()) -> None:
        self.repo = repo
        self.url = url
        self.token = token
        self._access = access
        self._default_name: str | None = None
        self._fetching = threading.Lock()  # git lets one fetch at a time change a shallow clone

    def seen_from(self, other: Repository) -> "Remote":
        """The same server for another repository, reached with this one's credentials and proxies."""
        names = r"^(credential\.|http\.|url\.|core\.sshcommand)"
        rows = split(self.repo.git.attempt("config", "--local", "--includes", "-z", "--get-regexp", names).out)
        return Remote(other, self.url, self.token, [row.partition("\n")[::2] for row in rows])

    def default_branch(self) -> str:
        return self._default_name or self._head()[0]

    def default_tip(self) -> tuple[str, str | None]:
        """The default branch and where it is now. If that commit is a job's checkout, nothing is fetched."""
        name, commit = self._head()
        return name, commit if self.repo.resolve("HEAD") == commit else self.tip(name)

    def _head(self) -> tuple[str, str]:
        listing = self._ask("ls-remote", "--symref", _NAME, "HEAD")
        if found := re.search(r"^ref: refs/heads/(.+)\tHEAD\n(\w+)\tHEAD$", listing, re.MULTILINE):
            self._default_name = found[1]
            return found[1], found[2]
        raise GitError(f"{self._clean(self.url)} has no commits yet. Push a first commit, then run autodev again.")

    def refs(self, *names: str) -> dict[str, str]:
        """Where these refs are on the server. Fetches nothing."""
        narrow = ["--heads"] if all(name.startswith("refs/heads/") for name in names) else []  # skips refs/pull/
        rows = (row.split("\t") for row in self._ask("ls-remote", *narrow, _NAME, *names).split("\n") if row)
        return {name: commit for commit, name in rows if name in names}

    def tip(self, branch: str) -> str | None:
        """Where the branch is now. That commit is here afterwards."""
        # One flat name each, so that a deleted `a` is never in the way of a new `a/b`.
        return self.track(f"refs/heads/{branch}", TIPS + branch.replace("%", "%25").replace("/", "%2F"))

    def track(self, name: str, copy: str, *options: str) -> str | None:
        """Fetch the server's ref into one of ours. None if the server has no such ref."""
        with self._fetching:
            answer = self._git.attempt(*_FETCH, *options, _NAME, stdin=lines([f"+{name}:{copy}"]))
            if "couldn't find remote ref" in answer.error:
                return None
            self._check(answer)
            return self.repo.refs(copy)[copy]

    def download(self, objects: Iterable[str], *options: str) -> None:
        with self._fetching:
            self._check(self._git.attempt(*_FETCH, *options, _NAME, stdin=lines(objects)))

    def fetch(self, *commits: str) -> None:
        """Bring commits here, with enough history to merge each with the first. A full clone stays full."""
        if missing := self.repo.missing(commits):
            self.download(missing)
        for option in (*(f"--deepen={depth}" for depth in _DEPTHS), "--unshallow"):
            if not (edge := self._edge_between(commits)):
                return
            self.download(edge, option)

    def download_lfs(self, commit: str) -> str:
        """Fetch the commit's Git LFS files. Returns what git said, since it may have got only some."""
        answer = self._git.attempt("lfs", "fetch", "--include=", "--exclude=", _NAME, commit)
        return self._clean(answer.error.partition("\n")[0])

    def complete_history(self) -> None:
        """Give a shallow clone the tags that builds take their version from, with the history that leads to them."""
        if self.repo.edge() and self._ask("ls-remote", "--tags", _NAME):
            self.download([*self.repo.edge(), "refs/tags/*:refs/tags/*"], "--unshallow")

    def push(self, updates: Updates, borrowing: Repository | None = None) -> None:
        """Set each ref to (new, expected), all or none. None means absent. Some commits may be in `borrowing`."""
        leases = [f"--force-with-lease={name}:{old or ''}" for name, (_, old) in updates.items() if old != ANY]
        moves = [f"{'+' * (old == ANY)}{new or ''}:{name}" for name, (new, old) in updates.items()]
        with self._seeing(borrowing) if borrowing else nullcontext(self._git) as git:
            answer = git.attempt(*_PUSH, *leases, _NAME, *moves)
        if answer.code == 0:
            return
        refusals = [row for row in os.fsdecode(answer.out).split("\n") if row.startswith("!")]
        said = self._clean("\n".join([answer.error, *refusals]))
        now = self.refs(*updates)  # the answer may have been lost after the push took effect
        if all(now.get(name) == new for name, (new, _) in updates.items()):
            return
        if moved := [name for name, (_, old) in updates.items() if old not in (ANY, now.get(name))]:
            raise Stale(f"{', '.join(moved)} has moved on the server, so nothing was pushed.")
        if _REFUSAL.search(said) and not _PASSING.search(said):
            raise Rejected(f"The server refused the push: {said}")
        raise Unreachable(f"The push did not go through: {said}")

    @contextmanager
    def _seeing(self, other: Repository) -> Iterator[Git]:
        with tempfile.NamedTemporaryFile("w") as shallow:
            shallow.writelines(f"{commit}\n" for commit in self.repo.edge() | other.edge())
            shallow.flush()
            objects = os.fsdecode(quoted(str(other.git_dir / "objects")))
            yield self._git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=objects, GIT_SHALLOW_FILE=shallow.name)

    def _edge_between(self, commits: Sequence[str]) -> set[str]:
        """Where a shallow history ends too early to tell which commits only one of two has."""
        found: set[str] = set()
        if not (edge := self.repo.edge()):
            return found

        def ends(*revisions: str) -> set[str]:
            return set(self.repo.isolated.text("rev-list", "--max-parents=0", *revisions, "--").split())

        for other in set(commits[1:]) - {commits[0]}:
            if apart := ends(f"{commits[0]}...{other}"):
                cut_short = set(filter(self.repo.parents, edge & apart))
                # One side goes back to the first commit. The other may too, behind where their shared history is cut.
                found |= cut_short or set(filter(self.repo.parents, edge & ends(commits[0], other)))
        return found

    @cached_property
    def _git(self) -> Git:
        url, settings = self.url, [*self._access]
        if self.token and url.startswith(("http://", "https://")):
            parts = urlsplit(url)
            parts = parts._replace(netloc=parts.netloc.rpartition("@")[2])
            url, scope = parts.geturl(), f"http.{parts.scheme}://{parts.netloc}/"
            settings += [
                (f"{scope}.extraHeader", ""),  # drops the one that actions/checkout leaves behind
                (f"{scope}.extraHeader", f"Authorization: Basic {self._basic}"),
                (f"{scope}.followRedirects", "false"),  # git would send the header on to the new host
                ("credential.helper", ""),
            ]
        settings += [*_SETTINGS.items(), (f"remote.{_NAME}.url", url)]
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        environment = {**_NO_PROMPT, "GIT_CONFIG_COUNT": str(first + len(settings))}
        for number, (key, value) in enumerate(settings, first):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return self.repo.git.using(**environment)

    @property
    def _basic(self) -> str:
        return b64encode(f"x-access-token:{self.token}".encode()).decode()

    def _ask(self, *arguments: str) -> str:
        return os.fsdecode(self._check(self._git.attempt(*arguments)).out)

    def _check(self, answer: Answer) -> Answer:
        if answer.code:
            fix = "Check the network, the remote's address and the credentials."
            fault = Unknown if "not our ref" in answer.error else Unreachable
            raise fault(self._clean(f"git cannot read from {self.url}: {answer.error}\n{fix}"))
        return answer

    def _clean(self, text: str) -> str:
        if self.token:
            text = text.replace(self.token, "***").replace(self._basic, "***")
        return re.sub(r"(?<=://)[^/\s]*@", "", text)
