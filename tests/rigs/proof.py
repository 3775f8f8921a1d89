"""A project whose changes go through the real prover, in the real sandbox."""

import os
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

from bot.config.model import Config
from bot.proof.prover import Prover
from bot.sandbox.box import Sandbox
from bot.sandbox.environment import Environment
from tests.rigs.repo import Repo, write

# Without the plugins that autodev's own tests use, pytest starts in half the time.
QUICK = {"PYTEST_ADDOPTS": "-p no:hypothesispytest -p no:anyio -p no:xdist -p no:xdist.looponfail"}


class CountingEnvironment(Environment):
    checkouts = 0

    def checkout(self, *arguments, **options):
        self.checkouts += 1
        return super().checkout(*arguments, **options)


class Project:
    def __init__(self, repo, environment, prover):
        self.repo, self.environment, self.prover = repo, environment, prover
        self.base = repo.head()

    def commit(self, files, onto=None):
        self.repo.git("checkout", "--quiet", "--force", "--detach", onto or self.base)
        return self.repo.commit(files)

    def prove(self, files, declares=None, **options):
        return self.prover.prove(self.base, self.commit(files), declares, **options)


@contextmanager
def project(folder, files, tools=(), sandboxed=True, **settings):
    """`tools` are folders of programs to put on PATH, after the Python that runs these tests."""
    path = os.pathsep.join(map(str, [Path(sys.executable).parent, *tools, os.environ["PATH"]]))
    config = Config(**{"test": "python -m pytest -q", "env": QUICK, **settings})
    repo = Repo.create(folder / "repo", files)
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, PATH=path))
        sandbox = stack.enter_context(Sandbox(config, folder / "scratch", sandboxed))
        environment = CountingEnvironment(repo.repository, config, sandbox, folder / "checkouts")
        yield Project(repo, environment, Prover(repo.repository, config, environment, folder / "cache"))


def verdicts(proof):
    return {row.name: row.verdict for row in proof.rows}


def changed(*tests):
    return [{"kind": "changed-test", "test": test, "reason": "The requirement changes this."} for test in tests]


NO_FAILING_TEST = [{"kind": "no-failing-test", "reason": "Behaviour is the same."}]


def hand_in(project, files):
    """Commits what an agent would leave after writing `files` in its workspace."""
    repo = project.repo.repository
    workspace = project.repo.workspace(project.repo.path.with_name("agent"), project.base)
    write(workspace.path, files)
    return repo.commit(workspace.snapshot(), [project.base], "Add double()")


def assert_stopped_unless_declared(project, attempt):
    commit = hand_in(project, attempt.files)
    proof = project.prover.prove(project.base, commit)
    assert not proof.passed
    assert verdicts(proof)[attempt.stopped_by] == ("undeclared" if attempt.excuse else "failed"), proof.feedback
    assert proof.undeclared == bool(attempt.excuse)
    assert proof.feedback

    everything = NO_FAILING_TEST + changed(*attempt.files, "tests/test_calc.py")
    if attempt.excuse or attempt.stopped_by == "Change":
        declared = project.prover.prove(project.base, commit, attempt.excuse or everything)
        assert declared.passed == bool(attempt.excuse), declared.feedback
