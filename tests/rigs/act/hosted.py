"""Runs the workflows on the test GitHub's default branch. Each job's token has what its `permissions` say, no more."""

import itertools
import re
from pathlib import Path

from tests.rigs.act import events
from tests.rigs.act.program import play
from tests.rigs.github import actions
from tests.rigs.github.access import ACTIONS, APP
from tests.rigs.github.server import Server
from tests.rigs.github.traffic import Response

APP_SETTINGS = {"--var": "AUTODEV_APP_CLIENT_ID=client", "--secret": "AUTODEV_APP_PRIVATE_KEY=private-key"}
_PINNED = re.compile(r"uses: ([\w-]+/([\w-]+)@[0-9a-f]{40})")


class Hosted:
    """`autodev` is the folder that stands for the bot's published action."""

    def __init__(self, github, folder, secrets, autodev=None, app=False):
        self.github, self.folder, self.autodev = github, Path(folder), autodev
        self.options = [f"--secret={name}={value}" for name, value in secrets.items()]
        self.options += ["=".join(pair) for pair in APP_SETTINGS.items()] if app else []
        self.jobs = []  # "file job", for every job that has run
        self.log = ""  # of the latest workflow run
        self._numbers = itertools.count(1)

    def happen(self, event, payload):
        """An event, and every workflow that follows from it. Gives the jobs that ran."""
        before = len(self.jobs)
        self._announce(event, payload)
        while queued := [run for run in self.github.dispatches() if run.status == "queued"]:
            self._play(queued[0], {"inputs": queued[0].inputs})
        return self.jobs[before:]

    def _announce(self, event, payload):
        with self.github.world.lock:
            files = actions.workflow_files(self.github.world)
            listening = [file for file in files if events.listens(self._definition(file), event, payload)]
        for file in listening:
            run = self.github.start_run(file, event)
            self._play(run, payload)
            branch = payload.get("pull_request", {}).get("head", {}).get("ref", self.github.default_branch)
            self._announce(*events.workflow_run(run.name, branch, run.conclusion))

    def _definition(self, file):
        with self.github.world.lock:
            return actions.definition(self.github.world, file)

    def _play(self, run, payload):
        run.status = "in_progress"
        text = self.github.read(f"{actions.WORKFLOWS}/{run.workflow}")
        stage = _Stage(self.github, run, self._definition(run.workflow), late="# v3." in _upload_line(text))
        variables = {**self.github.environ(), "RIG": stage.server.url, "GITHUB_RUN_ID": run.id}
        variables |= {"GITHUB_REF": f"refs/heads/{self.github.default_branch}", "SHA_REF": run.commit}
        options = [f"--env={name}={value}" for name, value in variables.items() if name != "GITHUB_TOKEN"]
        for pin, name in _PINNED.findall(text):
            options.append(
                f"--local-repository={pin}={self.autodev if name == 'autodev' else Path(__file__).with_name(name)}"
            )
        folder = self.folder / str(next(self._numbers))
        try:
            played = play(
                folder, text, run.event, payload, *options, *self.options, f"--secret=GITHUB_TOKEN={stage.token}"
            )
        finally:
            stage.close()
        print(f"--- {run.workflow} on {run.event}\n{played.log}")  # shown when a test fails
        self.log = played.log
        assert "failure" not in played.jobs.values(), f"a job of {run.workflow} failed"
        self.jobs += [f"{run.workflow} {job}" for job in played.jobs]
        self.github.finish_run(run, "success" if played.jobs else "skipped")


def _upload_line(text):
    return next((line for line in text.splitlines() if "upload-artifact@" in line), "")


class _Stage:
    """What one workflow run's stand-ins call. With `late`, artifacts show only after the run, as version 3's do."""

    def __init__(self, github, run, definition, late):
        self.github, self.run, self.jobs, self.late = github, run, definition["jobs"], late
        self.token = github.mint(ACTIONS, {})
        self.server = Server(self._answer)
        self._held = []
        self._grant(next(iter(self.jobs)))

    def close(self):
        self.server.close()
        self.github.expire(self.token)
        for name, files in self._held:
            self.github.upload_artifact(self.run, name, files)

    def _answer(self, request):
        if request.path == "/mint":
            asked = {key.removeprefix("permission-"): level for key, level in request.json.items()}
            assert (asked.pop("client-id"), asked.pop("private-key")) == ("client", "private-key")
            return Response(200, self.github.mint(APP, _scopes(asked)).encode())
        if request.path == "/job":
            self._grant(request.query["name"])
        else:
            self._upload(request.query["name"], Path(request.query["path"]))
        return Response(200, b"")

    def _upload(self, name, folder):
        files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        if files:
            self._held.append((name, files)) if self.late else self.github.upload_artifact(self.run, name, files)
        # act has one token for a whole workflow. Uploads end a job, and the next job may check nothing out.
        self._grant(list(self.jobs)[-1])

    def _grant(self, job):
        self.github.world.access.tokens[self.token].scopes = _scopes(self.jobs[job].get("permissions", {}))


def _scopes(permissions):
    return {name.replace("-", "_"): level for name, level in permissions.items()}
