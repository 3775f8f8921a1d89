"""What the released version stored opens whole, and the runs that it began finish with today's code."""

import json
import subprocess

import pytest

from tests.rigs import outside
from tests.rigs.bot import Bot, Said, environment
from tests.rigs.checkout import ROOT
from tests.rigs.github.site import GitHub
from tests.rigs.repo import Repo
from tests.rigs.runner import Runner
from tests.rigs.sample import BACKLOG, adds, answers, backlog, project

pytestmark = pytest.mark.real

RELEASE = "e9da45b"
LEFT = {"merged": "done", "waiting": "waiting", "blocked": "blocked"}  # how the release leaves each run
NAMES = tuple(LEFT)
SCRIPT = answers(*NAMES, "leased", **{"blocked/implement": [{"status": "failed", "summary": "No."}, adds("blocked")]})


def released_program():
    """Built from this repository's own history, with the pins that it had then."""
    history = Repo(ROOT)
    commit = history.head(f"{RELEASE}^{{commit}}")  # a shallow clone lacks it: `git fetch --unshallow`
    outside.TOOLS.mkdir(exist_ok=True)
    pins = outside.TOOLS / f"constraints-{RELEASE}.txt"
    pins.write_text(history.git("show", f"{commit}:constraints.txt"))
    return outside.pip(f"git+{history.url}@{commit}", f"--constraint={pins}") / "bin/autodev"


class ReleasedBot(Bot):
    def __call__(self, *arguments):
        command = [released_program(), *map(str, arguments)]
        ran = subprocess.run(command, cwd=self.path, env=environment(**self.env), capture_output=True, text=True)
        print(f"$ released autodev {' '.join(command[1:])}\n{ran.stdout}{ran.stderr}")
        return Said(ran.returncode, ran.stdout + ran.stderr)


class ReleasedRunner(Runner):
    def _checkout(self, token, **env):
        bot = super()._checkout(token, **env)
        return ReleasedBot(bot.path, bot.answers, bot.env)


def statuses(bot):
    return {name: run["status"] for name, run in bot.runs().items()}


def test_a_local_repository_goes_on_after_an_upgrade(tmp_path):
    repo = Repo.create(tmp_path / "repo", project(*NAMES))
    old, new = ReleasedBot(repo.path, SCRIPT), Bot(repo.path, SCRIPT)
    old.run()
    old("decide", "merged", "approve")
    old.run()
    old("loop", "off")
    assert statuses(old) == LEFT
    stored = {name: old.events(name) for name in NAMES}
    pages = sorted(path.name for path in repo.path.glob(".autodev/memory/**/*.md"))
    assert pages

    assert statuses(new) == LEFT
    assert sorted(path.name for path in repo.path.glob(".autodev/memory/**/*.md")) == pages
    assert "Added merged()" in new("show", "merged", "implement")

    repo.commit({BACKLOG: backlog(*json.loads(repo.read(BACKLOG)), "leased")})
    new.resume("blocked")
    for name in ("waiting", "blocked"):
        assert new("decide", name, "approve").code == 0
    new.run()
    assert statuses(new) == dict.fromkeys(NAMES, "done"), "the loop is still off, so nothing new starts"
    for name in NAMES:
        assert "return 2" in repo.read(f"{name}.py")
        assert new.events(name)[: len(stored[name])] == stored[name]
        assert len(new.results(name, "plan")) == 1
    assert repo.git("status", "--porcelain") == ""


def test_a_repository_on_github_goes_on_after_an_upgrade(tmp_path):
    with GitHub(tmp_path / "github", project(*NAMES)) as github:

        def pull(name):
            (found,) = [pull for pull in github.pulls() if pull.branch == f"autodev/{name}"]
            return found

        old = ReleasedRunner(github, tmp_path / "old", SCRIPT)
        old.settle()
        github.approve(pull("merged"))
        old.settle()
        github.commit({BACKLOG: backlog(*json.loads(github.read(BACKLOG)), "leased")})
        old.tick()
        (job,) = old.queued()
        old.work(job, then_tick=False)  # its parcel waits for the new version
        assert statuses(old.laptop) == LEFT | {"leased": "running"}

        new = Runner(github, tmp_path / "new", SCRIPT)
        new.settle()
        new.command(new.dashboard(), "/autodev resume blocked")
        new.settle()
        for name in ("waiting", "blocked", "leased"):
            github.approve(pull(name))
        new.settle()
        new.settle()

        assert statuses(new.laptop) == dict.fromkeys((*NAMES, "leased"), "done")
        assert {entry["status"] for entry in json.loads(github.read(BACKLOG))} == {"done"}
        assert len(github.issues()) == 1, "the dashboard is the same one"
        for name in (*NAMES, "leased"):
            assert pull(name).merged
            assert len(new.said(pull(name))) == 1
            assert len(new.laptop.results(name, "plan")) == 1
