"""Writes one process's report. The probes run on the project's own Python, so they use nothing recent."""

import json
import os
import tempfile
from pathlib import Path


def is_outermost():
    """A runner that a test starts is that test's business, and its failures may be expected."""
    return "AUTODEV_REPORTS" in os.environ and "AUTODEV_TESTING" not in os.environ


def wanted_files():
    """The real paths of the files to run, or None for all."""
    only = os.environ.get("AUTODEV_ONLY")
    return {os.path.realpath(path) for path in json.loads(only)} if only else None


class Report:
    def __init__(self, runner):
        self._file, _ = tempfile.mkstemp(prefix=runner + ".", dir=os.environ["AUTODEV_REPORTS"])
        # Held now, since tests replace such things.
        self._write, self._dumps = os.write, json.dumps
        self._go_on = "AUTODEV_GO_ON" in os.environ
        self.explains_exit = self._go_on and wanted_files() is not None  # none of those files may be this run's
        os.environ["AUTODEV_TESTING"] = "1"

    def case(self, file, name, outcome, detail=""):
        self.explains_exit |= self._go_on and outcome in ("failed", "unloaded")
        self._event(file=str(file), name=name, outcome=outcome, detail=detail[-400:])

    def close(self, finished):
        self._event(finished=finished)
        os.close(self._file)
        os.environ.pop("AUTODEV_TESTING", None)

    def _event(self, **fields):
        self._write(self._file, self._dumps(fields).encode() + b"\n")


def is_wanted(path, wanted):
    return wanted is None or str(Path(path).resolve()) in wanted
