"""From the queue to a pull request, through the built-in agent and the sandbox, with a model server that is instant."""

import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.agent_step import MINI_SWE_AGENT, MINI_WORDS, SUBMIT
from benchmarks.samples import instant_project, model
from benchmarks.timing import best, measure, require
from tests.rigs import outside
from tests.rigs.bot import AUTODEV
from tests.rigs.model import ModelServer, call
from tests.rigs.repo import Repo

FILES, AT_ONCE, WAIT = 50_000, 20, 10


def to_pull_requests(folder, count=1):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:  # empty, as in a job
        taken = measure([AUTODEV, "run"], folder, AUTODEV_CACHE=cache)
    require(taken.said.count("autodev decide") == count, f"it ended with {taken.said[-500:]}")
    return taken


def small(server, count, folder):
    names = (f"r{number}" for number in range(count))
    Repo.create(folder, instant_project(*names, lanes={"default": server.lane()}, parallel=count, max_open_prs=count))
    return to_pull_requests(folder, count)


def mini_swe_agent(folder):
    with ModelServer() as server:
        server.script(*[call("bash", command="true")] * 10, SUBMIT)
        path = f"{outside.pip(MINI_SWE_AGENT) / 'bin'}:{os.environ['PATH']}"
        variables = {"PATH": path, "HOME": str(folder), "OPENAI_BASE_URL": f"{server.url}/v1", "OPENAI_API_KEY": "none"}
        taken = measure(["sh", "-c", MINI_WORDS], folder, **variables)
        require(len(server.requests) == 11, "mini-swe-agent did not take ten steps")
        return taken


def large(server):
    with tempfile.TemporaryDirectory() as top:
        repo = Repo.create(Path(top, "origin"), instant_project("r0", lanes={"default": server.lane()}))
        repo.write({f"lib/{n % 50}/{n % 1000}/file{n}.txt": f"line {n}\n" * (n % 200) for n in range(FILES)})
        repo.git("add", "--all")
        repo.git("-c", "gc.auto=0", "commit", "--quiet", "--message", "Many files")
        repo.git("repack", "-adq")

        def checkout(folder):
            repo.git("clone", "--quiet", "--no-checkout", ".", str(folder))
            return measure(["git", "checkout", "--quiet", "main"], folder)

        def ours(_):
            shutil.rmtree(repo.path / ".git/autodev", ignore_errors=True)
            repo.git("update-ref", "-d", "refs/heads/autodev/r0")
            return to_pull_requests(repo.path)

        return best(ours), best(checkout)


def rows():
    with model() as server:
        ours, theirs = best(partial(small, server, 1), rounds=5), best(mini_swe_agent)
        beside = f"mini-swe-agent, ten steps {theirs.seconds:.1f} s: {theirs.seconds / ours.seconds:.1f}×"
        yield "One requirement, queue to pull request", f"{ours.seconds:.2f} s", beside
        ours, checkout = large(server)
        beside = f"{ours.seconds / checkout.seconds:.1f}× one `git checkout`, {checkout.seconds:.1f} s"
        yield f"The same among {FILES:,} files", f"{ours.seconds:.1f} s", beside
    with model(delay=WAIT) as server:
        one, many = (best(partial(small, server, count), rounds=1) for count in (1, AT_ONCE))
        beside = f"{many.seconds / one.seconds:.2f}× one, {one.seconds:.1f} s"
        yield f"{AT_ONCE} requirements whose three model steps wait {WAIT} s each", f"{many.seconds:.1f} s", beside
