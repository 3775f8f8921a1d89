"""A maintainer approves many pull requests at once, on the test GitHub."""

import tempfile
import time
from pathlib import Path

from benchmarks import samples
from benchmarks.timing import require
from tests.rigs.sample import BACKLOG, answers
from tests.rigs.scene import Scene

SIZES = (10, 20, 40)


def published(folder, count):
    names = [f"r{number:02}" for number in range(count)]
    script = answers() | {f"{name}/implement": [samples.adds(name)] for name in names}
    with Scene(folder, samples.instant_project(*names, parallel=count, max_open_prs=count), script) as scene:
        scene.tick()
        for job in scene.runner.queued():
            scene.runner.work(job, then_tick=False)
        scene.tick()
        require(len(scene.github.pulls("open")) == count, "a pull request is missing")
    return scene, names


def land(scene, names):
    """Approves them all. Gives how many landed, and what that took."""
    github, before = scene.github, scene.github.tip()
    for name in names:
        github.approve(scene.pull(name))
    github.log.clear()
    jobs, began = len(scene.runner.summaries), time.perf_counter()
    scene.settle()
    seconds, requests = time.perf_counter() - began, len(github.api_requests())
    jobs = len(scene.runner.summaries) - jobs
    commits = int(github.world.git.git("rev-list", "--count", f"{before}..main", "--", BACKLOG).stdout)
    proofs = sum(len(scene.results("reprove", name)) for name in names)
    landed = sum(scene.pull(name).merged for name in names)
    return landed, f"proofs: {proofs}, jobs: {jobs}, requests: {requests}, backlog commits: {commits}, {seconds:.1f} s"


def rows():
    with tempfile.TemporaryDirectory() as top:
        for count in SIZES:
            original, names = published(Path(top, str(count)), count)
            with original.copy(Path(top, f"{count}-green")) as scene:
                landed, cost = land(scene, names)
                require(landed == count, "a pull request was not merged")
                yield f"{count} pull requests approved at once", cost, ""
            if count == 20:
                with original.copy(Path(top, f"{count}-red")) as scene:
                    culprit = names[12]
                    scene.github.push(scene.pull(culprit), {"tests/alone": f"[ ! -f src/{names[3]} ]\n"})
                    scene.settle()
                    scene.then({"status": "failed", "summary": "Gave up."}, run=culprit)
                    landed, cost = land(scene, names)
                    require(landed == count - 1, "the rest did not land")
                    yield "The same, with one that is red only together with another", cost, ""
