"""The test GitHub itself: setting it up, pointing a client at it, and reading back what happened."""

import base64
import re
import subprocess
import time
from email.utils import formatdate
from pathlib import Path

import yaml

from tests.rigs.github import actions, graphql_api, rest_api, smart_http
from tests.rigs.github.access import ACTIONS, APP, EVERYTHING, READ, WRITE
from tests.rigs.github.model import Issue, Rules, Settings
from tests.rigs.github.people import People
from tests.rigs.github.repository import FOLDER, git_environ
from tests.rigs.github.server import Server
from tests.rigs.github.traffic import Response, Traffic, error
from tests.rigs.github.world import World

ROLES = {"maintainer": "admin", "colleague": "write", "triager": "triage"}


class GitHub(People, Traffic):
    """Starts from `files`, or from the history of the repository at `source`. Other keywords are `Settings`.

    A crash of the rig or of a hook answers 500, and is raised by `stop`, which leaving the `with` block calls.
    """

    def __init__(
        self,
        folder,
        files=None,
        *,
        source=None,
        name="acme/widgets",
        default_branch="main",
        clock=time.time,
        **settings,
    ):
        super().__init__()
        self.settings = Settings(**settings)
        self.world = world = World(Path(folder), name, default_branch, self.settings, clock)
        self.name, self.default_branch, self.path = name, default_branch, world.git.path
        self._crashes = []
        self._git_path = re.compile(rf"/{re.escape(name)}(\.git)?/(info/refs|git-[a-z]+-pack)$", re.IGNORECASE)
        for login, role in ROLES.items():
            self.set_role(login, role)
        self.token = self.mint(ACTIONS)
        self.read_token = self.mint(ACTIONS, READ)
        self.app_token = self.mint(APP)
        if source:
            world.git.git("fetch", "--quiet", "--no-tags", str(Path(source).resolve()), "HEAD")
            world.git.set_ref(f"refs/heads/{default_branch}", (self.path / "FETCH_HEAD").read_text()[:40])
        if files or not source:
            self.commit(files or {"README.md": "# Widgets\n"}, message="Start the project")
            world.skew = 0.0
        self._servers = [Server(self._answer), Server(self._answer)]  # downloads come from another origin
        world.url, world.storage_url = (server.url for server in self._servers)
        self.url, self.git_url = world.url, f"{world.url}/{name}.git"
        self.api_url, self.graphql_url = f"{world.url}/api/v3", f"{world.url}/api/graphql"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        while self._servers:
            self._servers.pop().close()
        with self.world.lock:
            self.world.git.close()
        if self._crashes:
            raise self._crashes.pop(0)

    # Pointing a client at it

    def environ(self, token=None):
        return {
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": self.api_url,
            "GITHUB_GRAPHQL_URL": self.graphql_url,
            "GITHUB_REPOSITORY": self.name,
            "GITHUB_TOKEN": token or self.token,
        }

    def clone(self, path, depth=None, filter=None):
        """A checkout whose origin is here. It holds no credentials."""
        header = base64.b64encode(f"x-access-token:{self.read_token}".encode()).decode()
        options = [f"--{key}={value}" for key, value in (("depth", depth), ("filter", filter)) if value]
        git = ["git", "-c", f"http.extraHeader=Authorization: Basic {header}"]
        subprocess.run(
            [*git, "clone", "-q", "--template=", *options, self.git_url, path], env=git_environ(), check=True
        )
        return Path(path)

    def mint(self, login=ACTIONS, scopes=None, lifetime=None):
        """A new token. A bot's has every ordinary write scope, and not `workflows`; a person's can do what they can."""
        with self.world.lock:
            account = self.world.account(login)
            usual = WRITE if account.is_bot else EVERYTHING
            return self.world.access.mint(account, usual if scopes is None else scopes, lifetime)

    def expire(self, token):
        self.world.access.tokens[token].expires = float("-inf")

    def exhaust(self, token=None, resource="core", *, leave=0, seconds=60):
        """Use up a token's `core` or `graphql` quota, which comes back after `seconds`."""
        with self.world.lock:
            quota = self.world.access.quota(self.world.access.tokens[token or self.token], resource)
            quota.used, quota.reset = quota.limit - leave, int(self.now()) + seconds

    def now(self):
        return self.world.now()

    def advance(self, seconds):
        with self.world.lock:
            self.world.skew += seconds

    # Setting it up

    def set_role(self, login, role):
        self.world.account(login).role = role

    def delete_account(self, login):
        account = self.world.account(login)
        account.deleted, account.role = True, None

    def protect(self, branch=None, **rules):
        """See `Rules`. With nothing more said, changes must come through a pull request."""
        self.world.rules.append(Rules(branch or self.default_branch, id=len(self.world.rules) + 1, **rules))
        return self.world.rules[-1]

    def add_ci(self, *jobs, workflow="ci.yml", result=None):
        """CI that starts on pull requests and default-branch pushes, and is held when the default token caused it.

        Its jobs run until `report_check`, unless `result` is a conclusion, or a function that gives one for a Job.
        """
        self.world.ci[workflow] = (jobs or ("build",), result)

    def add_workflow(self, file, *, inputs=(), run_name=None):
        """Commit a workflow that can be dispatched."""
        trigger = {"workflow_dispatch": {"inputs": {name: {"type": "string"} for name in inputs}}}
        workflow = {"name": Path(file).stem, "on": trigger} | ({"run-name": run_name} if run_name else {})
        return self.commit({f"{actions.WORKFLOWS}/{file}": yaml.safe_dump(workflow)}, message=f"Add {file}")

    # Reading it back

    def pulls(self, state=None):
        with self.world.lock:
            return self.world.pulls(state)

    def pull(self, number):
        return self.world.pull(number)

    def issues(self, state=None):
        return [each for each in [*self.world.issues.values()] if type(each) is Issue and state in (None, each.state)]

    def issue(self, number):
        return self.world.issue(number)

    def comments(self, issue=None, by=None):
        found = self._issue(issue).comments if issue else [*self.world.comments.values()]
        return [comment for comment in found if by in (None, comment.author.login)]

    def thread(self, pull, first):
        """The replies to an inline comment."""
        return [each for review in self._issue(pull).reviews for each in review.inline if each.reply_to == first.id]

    def annotations(self, target):
        return self.world.annotations.get(self._commit_of(target), [])

    def statuses(self, target):
        """context -> the latest Status on a pull request's head, a branch or a commit."""
        with self.world.lock:
            return {status.context: status for status in actions.statuses(self.world, self._commit_of(target))}

    def runs(self, workflow=None):
        return [run for run in [*self.world.runs.values()] if workflow in (None, run.workflow)]

    def dispatches(self, workflow=None):
        return [run for run in self.runs(workflow) if run.event == "workflow_dispatch"]

    def refs(self):
        return dict(self.world.git.refs)

    def branches(self):
        return sorted(ref.removeprefix("refs/heads/") for ref in self.refs() if ref.startswith("refs/heads/"))

    def tip(self, branch=None):
        return self.world.tip(branch or self.default_branch)

    def history(self, target="HEAD"):
        """Commits, newest first."""
        with self.world.lock:
            return [self.world.git.commit(sha) for sha in reversed(self.world.git.history(self._commit_of(target)))]

    def files(self, target="HEAD"):
        """path -> bytes, at a pull request's head, a branch or a commit."""
        git = self.world.git
        with self.world.lock:
            entries = git.walk(git.commit(self._commit_of(target)).tree)
            return {path: git.read(sha)[1] for path, mode, sha in entries if mode != FOLDER}

    def read(self, path, target="HEAD"):
        """A file's text, or None."""
        with self.world.lock:
            data = self.world.git.file(self._commit_of(target), path)
        return None if data is None else data.decode()

    # Serving

    def _answer(self, request):
        secret = secret_of(request.headers.get("Authorization", ""))
        if token := self.world.access.tokens.get(secret):
            request.login = token.account.login
        try:
            service = self._service(request)
            response = self._pass(request, lambda _: service(self.world, request, secret))
        except BaseException as crash:  # pytest's own failures are no Exception
            self._crashes.append(crash)
            response = error(500, f"the test GitHub crashed: {crash!r}")
        if response.status:
            response.headers.setdefault("Date", formatdate(self.now(), usegmt=True))
        return response

    def _service(self, request):
        if self._git_path.match(request.path):
            smart_http.describe(request)
            return smart_http.serve
        if request.path == "/api/graphql":
            graphql_api.describe(request)
            return graphql_api.serve
        if request.path.startswith("/download/"):
            request.kind, request.line = "download", f"GET {request.path}"
            return _download
        rest_api.describe(self.world, request)
        return rest_api.serve


def secret_of(authorization):
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        user, _, password = base64.b64decode(value).decode().partition(":")
        return password or user
    return value or None


def _download(world, request, _):
    """A link that the API gave out; it lasts a minute."""
    data, kind, expires = world.downloads.get(request.path, (None, None, float("-inf")))
    return Response(200, data, {"Content-Type": kind}) if world.now() < expires else error(403)
