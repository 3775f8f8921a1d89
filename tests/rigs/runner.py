"""Actions, played by hand against the test GitHub: every job gets a fresh shallow clone and its own token."""

import itertools
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

from bot.loop.project import Project
from tests.rigs.bot import Bot

TICK, WORK = "autodev.yml", "autodev-work.yml"


class Runner:
    def __init__(self, github, folder, answers=None, token=None, env=None):
        self.github, self.folder, self.answers = github, Path(folder), answers
        self.token, self.env = token, env or {}
        self._numbers = itertools.count(1)
        self.summaries = []  # the file that each job was given for its summary, oldest first
        self._waited = 0
        if not github.read(f".github/workflows/{WORK}"):
            github.add_workflow(WORK, inputs=("run", "nonce"), run_name="autodev ${{ inputs.nonce }}")
        self.laptop = self._checkout(token)  # a maintainer's own clone, for `status` and the like

    def tick(self, *arguments):
        run = self.github.start_run(TICK)
        try:
            return self._job(run, self.token)("tick", *arguments)
        finally:
            self.github.finish_run(run)

    def queued(self):
        """The dispatched work that has not run yet."""
        return [run for run in self.github.dispatches(WORK) if run.status == "queued"]

    def work(self, run, then_tick=True):
        """Both jobs of a dispatched workflow run."""
        run.status, nonce = "in_progress", run.inputs["nonce"]
        bot = self._job(run, self.github.read_token)
        parcel = bot.path.with_name(f"{bot.path.name}-parcel")
        said = bot.scripted("work", "--parcel", parcel, "--", run.inputs["run"], nonce)
        if parcel.exists():
            self.github.upload_artifact(run, f"parcel-{nonce}", parcel)
        if then_tick:
            said = self._job(run, self.token)("tick", "--after", nonce)
        self.github.finish_run(run)
        return said

    def settle(self):
        """A tick, and all the work that follows from it."""
        said = self.tick()
        while queued := self.queued():
            said = self.work(queued[0])
        return said

    def wait(self, seconds):
        """Time passes, for GitHub and for every later job."""
        self.github.advance(seconds)
        self._waited += seconds

    def dashboard(self):
        (issue,) = [issue for issue in self.github.issues() if issue.body.startswith("<!-- autodev:dashboard -->")]
        return issue

    def said(self, issue, key="status"):
        """The bot's comments of one kind on an issue or pull request, oldest first."""
        return [each.body for each in self.github.comments(issue) if each.body.startswith(f"<!-- autodev:{key}")]

    def command(self, issue, text, by="maintainer"):
        """Comments, lets a tick come, and gives the answer."""
        asked = self.github.comment(issue, text, by=by)
        self.tick()
        (answer,) = self.said(issue, f"answer:{asked.id} ")
        return answer

    def _job(self, run, token):
        self.summaries.append(self.folder / f"summary-{len(self.summaries) + 1}.md")
        variables = {"GITHUB_RUN_ID": str(run.id), "GITHUB_STEP_SUMMARY": str(self.summaries[-1])}
        return self._checkout(token, GITHUB_ACTIONS="true", **variables)

    def _checkout(self, token, **env):
        path = self.github.clone(self.folder / f"job-{next(self._numbers)}", depth=1)
        variables = {**self.github.environ(token), **self.env, **env}
        return (
            _Later(path, self.answers, variables, self._waited) if self._waited else Bot(path, self.answers, variables)
        )


class _Later(Bot):
    def __init__(self, path, answers, env, seconds):
        super().__init__(path, answers, env)
        self.seconds = seconds

    def __call__(self, *arguments):
        at = Project.at
        with mock.patch.object(Project, "at", lambda path: replace(at(path), clock=lambda: time.time() + self.seconds)):
            return super().__call__(*arguments)
