"""Finds how a tree is set up and tested."""

from collections.abc import Callable

from bot.config.model import Config
from bot.loop.project import Project
from bot.onboarding.toolchain import detect


def find_config(
    project: Project, revision: str, sandbox: bool = True, progress: Callable[[str], None] | None = None
) -> Config:
    """The config that `init` would write for a commit or tree."""
    assert project.repo
    found = detect(project.root, project.repo.files(revision))
    return Config(test=found.test, setup=found.setup)
