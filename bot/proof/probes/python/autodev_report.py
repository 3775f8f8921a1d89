"""Reads the request and writes one process's report. The probes run on the project's own Python, which may be old."""

import json
import os
import sys
import tempfile
from pathlib import Path

from autodev_startup import HERE, PROBES, UnittestFinder

REQUEST, _ONLY = {}, {}
_HOOKS = [
    ("AUTODEV_PROBES", ":", PROBES),
    ("PATH", ":", PROBES + "/bin"),
    ("PYTHONPATH", ":", HERE),
    ("PYTEST_PLUGINS", ",", "autodev_pytest"),
    ("NODE_OPTIONS", " ", '--require "' + PROBES + '/node/preload.cjs"'),
]
_hidden = {}  # the variables as they were with the hooks in them


def read_request():
    REQUEST.update(json.loads(Path(PROBES, "request.json").read_text()))
    _ONLY.clear()
    _ONLY.update({os.path.realpath(file): names for file, names in (REQUEST["only"] or {}).items()})


read_request()


def is_wanted(path, name=None):
    """Whether to run this test or, with no name, any test of this file."""
    if not _ONLY:
        return True
    names = _ONLY.get(os.path.realpath(path), ())
    return names is None or (bool(names) if name is None else name.partition("[")[0] in names)


def hide_hooks():
    """Takes the probes out of all that a test, or a runner that a test starts, could see."""
    for variable, separator, entry in _HOOKS:
        value = os.environ.get(variable, "")
        padded = separator + value + separator
        rest = padded.replace(separator + entry + separator, separator)
        if rest != padded:
            _hidden[variable] = os.environ.pop(variable)
            if rest[1:-1]:
                os.environ[variable] = rest[1:-1]
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not UnittestFinder]


class Report:
    is_open = False  # a runner that a test starts is that test's business, and its failures may be expected

    def __init__(self, runner):
        self._file, _ = tempfile.mkstemp(prefix=runner + ".", dir=PROBES + "/reports")
        # Held now, since tests replace such things.
        self._write, self._dumps = os.write, json.dumps
        self._failed = False
        Report.is_open = True
        hide_hooks()

    @property
    def exits_with_0(self):
        return REQUEST["on_failure"] == "continue" if self._failed else REQUEST["tests_only"]

    def case(self, file, name, outcome, detail="", seconds=0):
        self._failed |= outcome in ("failed", "unloaded")
        self._event(file=str(file), name=name, outcome=outcome, detail=detail[-400:], seconds=seconds)

    def close(self, finished):
        self._event(finished=finished or (self._failed and REQUEST["on_failure"] == "stop"))
        os.close(self._file)
        Report.is_open = False
        os.environ.update(_hidden)  # the program may go on to start another runner
        sys.path.append(HERE)

    def _event(self, **fields):
        self._write(self._file, self._dumps(fields).encode() + b"\n")
