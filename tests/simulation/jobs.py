"""Jobs that stand still at each request, model call and pause, so that the schedule alone decides who moves next."""

import json
import os
import queue
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from tests.rigs.github.access import ACTIONS, READ
from tests.rigs.github.repository import git_environ
from tests.rigs.github.site import secret_of
from tests.simulation import sample

PATIENCE = 120  # real seconds for a job to reach its next stop
_PATH = f"{Path(shutil.which('git')).parent}:{os.defpath}"


@dataclass(eq=False)
class Job:
    kind: str  # tick or work
    run: object  # its workflow run
    token: str
    folder: object
    machine: object
    inbox: queue.SimpleQueue = field(default_factory=queue.SimpleQueue)
    stop: tuple = ()  # where it stands: ("before" or "after", request, gate), ("model", run, step) or ("sleep", until)
    seen: dict = field(default_factory=dict)  # what GitHub held when this job last read it
    dead: bool = False

    def __str__(self):
        return f"{self.kind} {self.folder.name}"

    @property
    def line(self):
        return self.stop[1].line if self.stop[0] in ("before", "after") else self.stop[0]

    @property
    def parcel(self):
        return self.folder / "parcel"

    def finished_steps(self):
        file = self.parcel / "parcel.json"
        parcel = json.loads(file.read_bytes()) if file.exists() else {"events": []}
        return {(parcel["run"], event["step"]) for event in parcel["events"] if event["type"] == "step_finished"}


class Jobs:
    def __init__(self, github, folder, machines, account, sabotage):
        self.github, self.folder, self.machines = github, folder, machines
        self.account, self.sabotage = account, sabotage
        self.started, self._by_token = 0, {}
        github.before(_is_a_stop, lambda request: self._hold("before", request), times=None)
        github.after(lambda request: request.is_write, lambda request: self._hold("after", request), times=None)

    def start(self, kind, run, arguments, seed):
        self.started += 1
        folder = self.folder / str(self.started)
        shutil.copytree(self._clone(), folder / "checkout")
        token = self.github.mint(ACTIONS, READ) if kind == "work" else self.github.mint(self.account)
        job = self._by_token[token] = Job(kind, run, token, folder, self.machines.take())
        if kind == "work":
            (folder / "script.json").write_text(sample.script(run.inputs["run"]))
            options = ["--no-sandbox", "--fake", str(folder / "script.json"), "--parcel", str(job.parcel)]
            arguments = [*options, *arguments]
        # Few variables and a short PATH, since a job starts some sixty processes.
        own = {"GITHUB_RUN_ID": str(run.id), "HOME": str(folder), "TMPDIR": str(folder), "PATH": _PATH}
        variables = git_environ() | self.github.environ(token) | own
        job.machine.inbox = job.inbox
        self.machines.set_clock(self.github.now())
        job.machine.connection.send((folder / "checkout", variables, [kind, *arguments], seed, self.sabotage))
        self._await(job)
        return job

    def advance(self, job, answer=None):
        """Lets a job go on to its next stop. `answer` takes the place of GitHub's."""
        self.machines.set_clock(self.github.now())
        if job.stop[0] in ("before", "after"):
            job.stop[2].put(answer)
        else:
            job.machine.connection.send(None)
        self._await(job)

    def kill(self, job, answer):
        """The request that it was making gets `answer`, and so never takes effect."""
        job.dead = True
        job.machine.kill()
        if job.stop[0] in ("before", "after"):
            job.stop[2].put(answer)
        job.stop = ("killed",)

    def clear_away(self, job):
        if not job.dead:
            self.machines.give_back(job.machine)
        shutil.rmtree(job.folder, ignore_errors=True)

    def _await(self, job):
        stop = job.inbox.get(timeout=PATIENCE)
        job.stop = ("sleep", self.github.now() + stop[1]) if stop[0] == "sleep" else stop

    def _hold(self, when, request):
        job = self._by_token.get(secret_of(request.headers.get("Authorization", "")))
        if not job or job.dead:
            return None
        job.inbox.put((when, request, gate := queue.SimpleQueue()))
        return gate.get()

    def _clone(self):
        """Of the default branch as it is now, and one commit deep, as actions/checkout makes it."""
        path = self.folder / f"clone-{self.github.tip()}"
        if not path.exists():
            clone = ["git", "clone", "-q", "--template=", "--depth=1", "--no-checkout", self.github.path.as_uri(), path]
            subprocess.run(clone, env=git_environ(), check=True)
            config = path / ".git/config"
            config.write_text(config.read_text().replace(self.github.path.as_uri(), self.github.git_url))
        return path


def _is_a_stop(request):
    """Each of git's exchanges has several requests. The one that reads or moves refs stands for it."""
    return request.kind != "git" or request.is_write or (request.line == "git refs" and request.method == "POST")
