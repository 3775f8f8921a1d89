from contextlib import ExitStack

import pytest

from bot.config.model import Config
from bot.sandbox.box import Sandbox
from tests.rigs.bot import environment


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", environment()["PATH"])
    with ExitStack() as stack:
        yield lambda enabled=True, **config: stack.enter_context(
            Sandbox(Config(**config), tmp_path / "scratch", enabled)
        )


@pytest.fixture
def box(tmp_path, sandbox):
    (tmp_path / "root").mkdir()
    return lambda **config: sandbox(**config).box(tmp_path / "root", tmp_path / "home")
