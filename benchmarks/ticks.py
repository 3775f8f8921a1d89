"""Jobs against the test GitHub. Each tick is a process of its own in a fresh shallow clone, as in Actions."""

import json
import tempfile
from pathlib import Path

from benchmarks import samples
from benchmarks.timing import best, measure, require
from bot.journal.state_branch.layout import run_folder
from tests.rigs.bot import AUTODEV
from tests.rigs.github.site import GitHub
from tests.rigs.runner import Runner
from tests.rigs.sample import BACKLOG, answers, project

FINISHED, OPEN = 10_000, 50


def idle_tick(github):
    def tick(folder):
        github.clone(folder, depth=1)
        github.log.clear()
        return measure([AUTODEV, "tick"], folder, **github.environ(), GITHUB_RUN_ID="1")

    taken = best(tick, rounds=5)
    require(not github.writes(), "the tick was not idle")
    return taken


def add_history(github):
    names = [f"done{number}" for number in range(FINISHED)]
    pages = {f"{run_folder(name)}/{page}": text for name in names for page, text in samples.finished_run(name).items()}
    index = github.read("live/runs.txt", "autodev-state") + "".join(f"{name}\n" for name in names)
    github.commit(pages | {"live/runs.txt": index}, branch="autodev-state")
    done = [{"id": name, "title": f"Add {name}()", "body": "Some words. " * 20, "status": "done"} for name in names]
    github.commit({BACKLOG: json.dumps(done + json.loads(github.read(BACKLOG)), indent=2)})
    github.world.git.git("repack", "-adq")


def idle(folder, names):
    script = answers() | {f"{name}/implement": [samples.adds(name)] for name in names}
    with GitHub(folder / "github", samples.instant_project(*names, parallel=OPEN, max_open_prs=OPEN)) as github:
        runner = Runner(github, folder / "jobs", script)
        runner.tick()
        for job in runner.queued():
            runner.work(job, then_tick=False)
        runner.tick()
        require(len(github.pulls("open")) == len(names), "a pull request is missing")
        if names:
            add_history(github)
        return idle_tick(github), len(github.api_requests())


def one_requirement(folder):
    with GitHub(folder / "github", project("two")) as github:
        runner = Runner(github, folder / "jobs", answers("two"))
        runner.settle()
        github.approve(*github.pulls())
        runner.settle()
        require(github.pulls()[0].merged, "it was not merged")
        kept = sum(len(data) for path, data in github.files("autodev-state").items() if "/two" in path)
        return len(github.api_requests()), len(runner.summaries), kept


def rows():
    with tempfile.TemporaryDirectory() as top:
        (bare, _), (full, requests) = (idle(Path(top, str(n)), [f"r{i}" for i in range(n)]) for n in (0, OPEN))
        name = f"Idle tick, {FINISHED:,} finished and {OPEN} open pull requests"
        beside = (
            f"{full.seconds / bare.seconds:.1f}× one with none, {bare.seconds:.2f} s; in CPU {full.cpu / bare.cpu:.1f}×"
        )
        yield name, f"{full.seconds:.2f} s, {requests} requests, {full.megabytes:.0f} MB", beside
        requests, jobs, kept = one_requirement(Path(top, "one"))
        yield "One requirement, queue to merge", f"{requests} requests, {jobs} jobs, {kept / 1000:.0f} KB of state", ""
