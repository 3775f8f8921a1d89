"""Actions, played by hand against the test GitHub: every job gets a fresh shallow clone and its own token."""

import itertools
from pathlib import Path

from tests.rigs.bot import Bot

TICK, WORK = "autodev.yml", "autodev-work.yml"


class Runner:
    def __init__(self, github, folder, answers=None, token=None, env=None):
        self.github, self.folder, self.answers = github, Path(folder), answers
        self.token, self.env = token, env or {}
        self._numbers = itertools.count(1)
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

    def _job(self, run, token):
        return self._checkout(token, GITHUB_ACTIONS="true", GITHUB_RUN_ID=str(run.id))

    def _checkout(self, token, **env):
        path = self.github.clone(self.folder / f"job-{next(self._numbers)}", depth=1)
        return Bot(path, self.answers, {**self.github.environ(token), **self.env, **env})
