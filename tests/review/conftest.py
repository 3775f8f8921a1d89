import pytest

from tests.rigs.sample import adds, answers, project
from tests.rigs.scene import Scene

IMPLEMENTED = adds("two") | {
    "summary": "Adds `two()`.\n\n# Notes\n\n- It returns a Vec<String>\n- Fixes #7, thanks @colleague",
    "warnings": ["Breaking: `one()` now raises on a string."],
    "notChecked": ["I did not run tsc."],
    "decisions": [{"title": "Kept the name", "body": "It matches `one()`."}],
}
REVIEWED = {"outcome": "pass", "summary": "Sound.", "openIssues": ["The docstring is thin."]}


@pytest.fixture(scope="session")
def _published(tmp_path_factory):
    script = answers(**{"two/implement": [IMPLEMENTED], "review": [REVIEWED]})
    with Scene(tmp_path_factory.mktemp("review"), project("two"), script) as scene:
        scene.settle()
    return scene


@pytest.fixture
def scene(_published, tmp_path):
    """The pull request that adds two() waits for its review."""
    with _published.copy(tmp_path) as twin:
        yield twin


@pytest.fixture
def told(scene):
    """What the agents of the latest rework are given."""

    def told(run="two"):
        recorded = [event.get("facts", {}).get("rework") for event in scene.runner.laptop.events(run, "recorded")]
        return [rework for rework in recorded if rework][-1].get("briefing", {})

    return told
