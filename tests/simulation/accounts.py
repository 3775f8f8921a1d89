"""The invariants on money and on dispatches. Every model call costs $1, and the simulation keeps its own books."""

import json
from collections import Counter

from tests.rigs.runner import WORK
from tests.simulation.invariants import Broken
from tests.simulation.sample import DEPLOY, RUN_BUDGET

DAY = 86_400
OVERSHOOT = 6  # dollars: each job that runs beside the others may begin a call with only cents left


class Accounts:
    def __init__(self, github, day_budget, invariants):
        self.github, self.day_budget = github, day_budget
        self._events, self._is_vouched = invariants.events, invariants.is_vouched
        self.paid_by_day, self.paid_by_job = Counter(), Counter()
        self.uploaders = []  # the jobs that uploaded a parcel
        self.charged = {}  # by day, as control.json last had it
        self.doubt = 0  # dollars that the bot may fairly charge though nobody paid them
        self.dispatched = set()

    def on_model_call(self, job, run):
        if self._open_lease(run) != job.run.inputs["nonce"]:
            raise Broken(f"spend: {job} pays for {run} with no reservation")
        day = self.github.now() // DAY
        self.paid_by_job[job] += 1
        self.paid_by_day[day] += 1
        if self.day_budget and self.paid_by_day[day] > self.day_budget + OVERSHOOT:
            raise Broken(f"spend: ${self.paid_by_day[day]} was paid on a day of ${self.day_budget}")

    def on_work_end(self, job, uploaded):
        if uploaded:
            self.uploaders.append(job)
            self.doubt += job.dead  # the call that it may have been about to make
        else:
            self.on_lost_job()

    def on_lost_job(self):
        self.doubt += RUN_BUDGET

    def on_state_push(self):
        control = json.loads(self._state("control.json") or "{}")
        self.charged[control.get("day")] = control.get("spent", {}).get("usd", 0)

    def on_dispatch(self, request):
        inputs = json.loads(request.body)["inputs"]
        if inputs["nonce"] in self.dispatched:
            raise Broken(f"dispatch: a lease of {inputs['run']} was dispatched twice")
        self.dispatched.add(inputs["nonce"])
        if not any(event.get("nonce") == inputs["nonce"] for event in self._events(inputs["run"])):
            raise Broken(f"dispatch: {inputs['run']} was dispatched before its lease was saved")

    def at_rest(self, runs, merges):
        """`merges` is the pull requests that the bot merged."""
        paid, charged = self.paid_by_day.total(), round(sum(self.charged.values()), 6)
        reported, doubt = Counter(), self.doubt
        for job in self.uploaders:
            if self._is_vouched(job.run.inputs["run"], job.run.commit):
                reported[job.run.inputs["run"]] += self.paid_by_job[job]
            else:
                doubt += RUN_BUDGET
        if not paid <= charged <= paid + doubt:
            raise Broken(f"spend: ${paid} was paid, and ${charged} is on the books, with ${doubt} in doubt")
        for run in runs:
            if run["usage"]["usd"] < reported[run["id"]]:
                raise Broken(f"spend: {run['id']} shows ${run['usage']['usd']} of ${reported[run['id']]}")
        self._check_deploys(runs, merges)

    def _check_deploys(self, runs, merges):
        deploys, git = self.github.dispatches(DEPLOY), self.github.world.git
        landed = [pull for pull in self.github.pulls() if pull.merged and "+" not in pull.branch]
        if len(deploys) > len(landed) or len({run.commit for run in deploys}) < len(deploys):
            raise Broken(f"dispatch: {len(landed)} merges led to {len(deploys)} deploys, or to two of one commit")
        completed = {run["facts"].get("pull") for run in runs if "complete" in run["outcomes"]}
        for pull in (pull for pull in merges if pull.number in completed):
            still_there = git.is_ancestor(pull.merge_commit, self.github.tip())
            if still_there and not any(git.is_ancestor(pull.merge_commit, run.commit) for run in deploys):
                raise Broken(f"dispatch: #{pull.number} was never deployed")

    def _open_lease(self, run):
        leases = [event for event in self._events(run) if event["type"] in ("leased", "released")]
        return leases[-1]["nonce"] if leases and leases[-1]["type"] == "leased" else None

    def _state(self, name):
        return self.github.tip("autodev-state") and self.github.read(f"live/state/{name}", "autodev-state")


def is_work_dispatch(request):
    return request.line == f"POST /actions/workflows/{WORK}/dispatches" and request.status == 204
