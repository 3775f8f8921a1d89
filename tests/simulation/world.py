"""One simulated repository. A schedule is a storm of faults and races, then calm, then a check of every invariant."""

import random
import re
from collections import Counter

from tests.rigs.github import actions
from tests.rigs.github.access import ACTIONS, APP
from tests.rigs.github.site import GitHub
from tests.rigs.github.traffic import DROP, error
from tests.rigs.runner import TICK, WORK
from tests.simulation import sample
from tests.simulation.accounts import DAY, Accounts, is_work_dispatch
from tests.simulation.invariants import Broken, Invariants
from tests.simulation.jobs import Jobs
from tests.simulation.people import AT_A_MERGE, AT_A_PUSH, People

EPOCH = 1_800_000_000.0
MOST_AT_ONCE = 3
MOST_CALM_ROUNDS = 20
FAULTS = {"kill": 4, "502": 4, "drop": 2, "rate limit": 1, "retry-after": 1, "token expires": 1}


class World:
    def __init__(self, folder, seed, machines, sabotage=None):
        self.chance = chance = random.Random(seed)
        self.story, self.tally, self.live = [], Counter(), []
        (test_log := folder / "tests.log").touch()
        settings = {"merge_methods": (chance.choice(["squash", "merge", "rebase"]),)}
        settings["delete_branch_on_merge"] = chance.random() < 0.3
        day_budget = chance.choice([None, None, 25])
        self.github = GitHub(folder / "github", sample.files(test_log, day_budget), clock=lambda: EPOCH, **settings)
        self.github.add_workflow(WORK, inputs=("run", "nonce"), run_name="autodev ${{ inputs.nonce }}")
        self.github.add_workflow(sample.DEPLOY)
        if strict := chance.random() < 0.25:  # an App, required CI, up-to-date branches and no direct push
            self.github.add_ci("build", result="success")
            self.github.protect(checks=("build",), up_to_date=True)
        self.people = People(self.github, chance)
        self.invariants = Invariants(self.github, test_log, self.people)
        self.accounts = Accounts(self.github, day_budget, self.invariants)
        self.jobs = Jobs(self.github, folder / "jobs", machines, APP if strict else ACTIONS, sabotage)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for job in self.live:
            self.jobs.kill(job, DROP)
        self.github.stop()

    def play(self):
        runs = self.invariants.runs()
        self.people.tidy_up(runs)
        under_way = len(self.people.requirements) - sum(not run["node"] for run in runs)
        for _ in range(under_way, self.chance.choice([1, 2, 3, 4])):
            self._tell(self.people.queue())
        for _ in range(self.chance.randint(1, 3)):
            self._person()
        if self.chance.random() < 0.5:
            self._count("acts of people on the base", self.people.meanwhile())
        self._start_tick()
        for _ in range(self.chance.randint(30, 120)):
            if self.live or self._queued():
                self._storm()
        self.people.restore_the_backlog()
        self._calm()
        self.invariants.at_rest()
        self.accounts.at_rest(self.invariants.runs(), self.invariants.merged)
        self.tally["schedules"] += 1

    def _storm(self):
        roll, queued = self.chance.random(), self._queued()
        if roll < 0.02:
            self._person()
        elif roll < 0.03:
            self._count("acts of people on the base", self.people.meanwhile())
        elif roll < 0.04 and len(self.live) < MOST_AT_ONCE:
            self._count("doubled event")
            self._start_tick()
        elif queued and (not self.live or (roll < 0.25 and len(self.live) < MOST_AT_ONCE)):
            self._deliver(self.chance.choice(queued))
        elif self.live:
            self._disturb(self._next_job())

    def _deliver(self, run):
        roll = self.chance.random()
        if roll < 0.06:
            self._count("lost dispatch")
            self.github.finish_run(run, "cancelled")
            self.accounts.on_lost_job()
            return
        if roll < 0.12:
            self._count("doubled dispatch")
            twin = actions.start_run(self.github.world, WORK, run.event, run.commit, run.branch, run.actor)
            twin.inputs, twin.title = run.inputs, run.title
        self._start_work(run)

    def _disturb(self, job):
        """Faults gather around writes, since that is where they can do harm."""
        request = job.stop[1] if job.stop[0] in ("before", "after") else None
        if request and request.is_write and job.stop[0] == "before" and self.chance.random() < 0.5:
            self._race(request.line)
        if self.chance.random() > (0.06 if request and request.is_write else 0.025):
            return self._move(job)
        fault = self.chance.choices(list(FAULTS), list(FAULTS.values()))[0] if request else "kill"
        self._count(f"{fault}{' after a write' * (job.stop[0] == 'after')}", f"{job} at {job.line}")
        if fault == "kill":
            self.jobs.kill(job, DROP)
            return self._end(job)
        if fault == "token expires":
            self.github.expire(job.token)
        elif fault == "rate limit":
            self.github.exhaust(job.token, "graphql" if request.kind == "graphql" else "core", seconds=30)
        turned_away = error(403, "secondary rate limit", {"Retry-After": "2"}) if job.stop[0] == "before" else None
        return self._move(job, {"502": error(502), "drop": DROP, "retry-after": turned_away}.get(fault))

    def _race(self, line):
        if merging := re.fullmatch(r"PUT /pulls/(\d+)/merge", line):
            self._person(self.github.pull(int(merging[1])), AT_A_MERGE)
        for pull in (pull for pull in self.github.pulls("open") if line == f"git push refs/heads/{pull.branch}"):
            self._person(pull, AT_A_PUSH)

    def _calm(self):
        """No more faults. Time passes, and a scheduled tick comes, until one leaves no work behind."""
        self._run_everything()
        for _ in range(MOST_CALM_ROUNDS):
            self.github.advance(400)
            before = self.jobs.started, self.github.branches(), [pull.head for pull in self.github.pulls("open")]
            tick = self._start_tick()
            self._run_everything()
            if tick.stop[1]:
                raise Broken(f"stuck: a tick fails with no fault in its way: {tick.stop[2]}")
            after = self.jobs.started - 1, self.github.branches(), [pull.head for pull in self.github.pulls("open")]
            if before == after and not self._wait_for_money() and not self._dashboard_says("keeps moving"):
                return
        raise Broken("stuck: the loop does not come to rest")

    def _wait_for_money(self):
        """Lets the day end if its budget holds anything up, as the default one does after many lost jobs."""
        if waits := self._dashboard_says("budgets.day"):
            self._count("days that ran out of money")
            self.github.advance(DAY - self.github.now() % DAY)
        return waits

    def _dashboard_says(self, words):
        return any(words in issue.body for issue in self.github.issues("open") if issue.author.is_bot)

    def _run_everything(self):
        while self.live or (queued := self._queued()):
            self._move(self._next_job()) if self.live else self._start_work(queued[0])

    def _next_job(self):
        def wakes(job):
            return job.stop[1] if job.stop[0] == "sleep" else 0

        self.github.advance(max(min(map(wakes, self.live)) - self.github.now(), 0) + 0.1)
        return self.chance.choice([job for job in self.live if wakes(job) <= self.github.now()])

    def _move(self, job, answer=None):
        when, *about = job.stop
        self.story.append(f"    {job} {when} {job.line}")
        if when == "model":
            self.invariants.on_model_call(*about)
            self.accounts.on_model_call(job, about[0])
        elif when == "before" and answer is None and not about[0].is_write:
            self.invariants.on_read(job, about[0])
        self.jobs.advance(job, answer)
        if job.stop[0] == "after":
            self._wrote(job, job.stop[1])
        elif job.stop[0] == "exit":
            self._end(job)

    def _wrote(self, job, request):
        if (merge := re.fullmatch(r"PUT /pulls/(\d+)/merge", request.line)) and request.status == 200:
            self.invariants.on_merge(job, self.github.pull(int(merge[1])))
        elif is_work_dispatch(request):
            self.accounts.on_dispatch(request)
        elif "refs/heads/autodev-state" in request.line:
            self.accounts.on_state_push()

    def _end(self, job):
        """A killed job may take its machine with it, and then nothing is uploaded and no tick follows."""
        self.live.remove(job)
        if job.stop[0] == "exit":
            self.story.append(f"{job} exits with {job.stop[1]}: {job.stop[2].strip()}")
            if job.stop[1] is None:
                raise Broken(f"crash: {job.stop[2]}")
        goes_on = job.kind == "work" and (not job.dead or self.chance.random() < 0.6)
        nonce = job.run.inputs.get("nonce")
        if goes_on and job.parcel.exists():
            self.github.upload_artifact(job.run, f"parcel-{nonce}", job.parcel)
            self.invariants.delivered |= dict.fromkeys(job.finished_steps(), job.run.commit)
        if job.kind == "work":
            self.accounts.on_work_end(job, uploaded=goes_on and job.parcel.exists())
        self.jobs.clear_away(job)
        if goes_on:
            self._start("tick", job.run, ["--after", nonce])
        else:
            self.github.finish_run(job.run, "failure" if job.dead else "success")

    def _start_tick(self):
        return self._start("tick", self.github.start_run(TICK), [])

    def _start_work(self, run):
        run.status = "in_progress"
        self._start("work", run, ["--", run.inputs["run"], run.inputs["nonce"]])

    def _start(self, kind, run, arguments):
        self.live.append(job := self.jobs.start(kind, run, arguments, self.chance.random()))
        self.tally["jobs"] += 1
        self.tally["jobs beside another"] += len(self.live) > 1
        self._tell(f"{job} starts {' '.join(arguments)}")
        if job.stop[0] == "exit":
            self._end(job)
        return job

    def _queued(self):
        return [run for run in self.github.dispatches(WORK) if run.status == "queued"]

    def _person(self, pull=None, among=None):
        if act := self.people.act(pull, among):
            self._count("acts of people in mid-effect" if pull else "acts of people", act)

    def _count(self, kind, detail=""):
        self.tally[kind] += 1
        self._tell(f"{kind}: {detail}")

    def _tell(self, text):
        self.story.append(text)
