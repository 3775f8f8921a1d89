"""Python imports this as it starts. It hooks unittest where that may be the runner, then gives way to the real one."""

import importlib.machinery
import importlib.util
import os
import sys


def _may_run_unittest():
    words = " ".join(word.rpartition("/")[2] for word in getattr(sys, "orig_argv", ())[1:])
    return "test" in words and "pytest" not in words and "AUTODEV_TESTING" not in os.environ


def _run_the_shadowed_one():
    here = __file__.rpartition("/")[0]
    spec = importlib.machinery.PathFinder.find_spec(__name__, [folder for folder in sys.path if folder != here])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if _may_run_unittest():
    importlib.import_module("autodev_unittest").install()
_run_the_shadowed_one()
