"""The commands that a person waits for."""

import tempfile

from benchmarks.samples import with_history
from benchmarks.timing import best, measure
from tests.rigs.bot import AUTODEV

COMMANDS = ("--help", "status", "status --metrics", "show done0", "validate", "add Title", "run")


def seconds(command, folder):
    return best(lambda _: measure([AUTODEV, *command.split()], folder), rounds=5).seconds


def rows():
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        with_history(small, 1)
        with_history(large, 1000)
        for command in COMMANDS:
            yield (
                f"`{command}`, with 1,000 runs",
                f"{seconds(command, large):.2f} s",
                f"one run {seconds(command, small):.2f} s",
            )
