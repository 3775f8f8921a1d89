from contextlib import ExitStack

import pytest

from tests.rigs.bot import Bot
from tests.rigs.github.site import GitHub
from tests.rigs.repo import Repo
from tests.rigs.runner import Runner


@pytest.fixture
def local(tmp_path):
    """`repo, bot = local(files, answers)`: a repository with no GitHub remote."""

    def make(files, answers=None, **options):
        repo = Repo.create(tmp_path / "repo", files, **options)
        return repo, Bot(repo.path, answers)

    return make


@pytest.fixture
def hosted(tmp_path):
    """`github, runner = hosted(files, answers)`: a repository on the test GitHub, with the bot in Actions."""
    with ExitStack() as stack:

        def make(files, answers=None, **settings):
            github = stack.enter_context(GitHub(tmp_path / "github", files, **settings))
            return github, Runner(github, tmp_path / "jobs", answers)

        yield make
