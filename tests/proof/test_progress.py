"""What is said while a slow command runs."""

import queue
import re

from bot.proof import progress


def test_a_slow_command_is_named_with_its_time_so_far(monkeypatch):
    monkeypatch.setattr(progress, "FIRST_SECONDS", 0)
    said = queue.SimpleQueue()
    with progress.ticking(said.put, "Green: `make\n  test`"):
        assert re.fullmatch(r"Green: `make test` \(\d+ s so far\)", said.get(timeout=60))
