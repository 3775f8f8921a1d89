from contextlib import ExitStack

import pytest

from tests.rigs.sample import answers, project
from tests.rigs.scene import Scene


def _published(folder, *names):
    with Scene(folder, project(*names), answers(*names)) as scene:
        scene.settle()
        assert len(scene.github.pulls("open")) == len(names)
    return scene


@pytest.fixture(scope="session")
def _one(tmp_path_factory):
    return _published(tmp_path_factory.mktemp("one"), "two")


@pytest.fixture(scope="session")
def _pair(tmp_path_factory):
    return _published(tmp_path_factory.mktemp("pair"), "two", "three")


@pytest.fixture(scope="session")
def _team(tmp_path_factory):
    return _published(tmp_path_factory.mktemp("team"), "two", "three", "four", "five", "six")


@pytest.fixture(scope="session")
def _proved(tmp_path_factory):
    with Scene(tmp_path_factory.mktemp("proved"), project("two"), answers("two")) as scene:
        scene.tick()
        (job,) = scene.runner.queued()
        scene.runner.work(job, then_tick=False)
    return scene


@pytest.fixture
def scene(_one, tmp_path):
    """The pull request that adds two() waits for its review."""
    with _one.copy(tmp_path) as twin:
        yield twin


@pytest.fixture
def pair(_pair, tmp_path):
    """So do the ones that add two() and three()."""
    with _pair.copy(tmp_path) as twin:
        yield twin


@pytest.fixture
def team(_team, tmp_path):
    """So do five."""
    with _team.copy(tmp_path) as twin:
        yield twin


@pytest.fixture
def proved(_proved, tmp_path):
    """Work has proved two() and uploaded its parcel. The next tick publishes it."""
    with _proved.copy(tmp_path) as twin:
        yield twin


@pytest.fixture
def fresh(tmp_path):
    """`fresh(files, answers)`: nothing has run yet."""
    with ExitStack() as stack:
        yield lambda *given, **settings: stack.enter_context(Scene(tmp_path, *given, **settings))


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr("bot.loop.tick.merge_state.PAUSES", (0, 0))
