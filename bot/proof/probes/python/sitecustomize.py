"""Python imports this as it starts. It installs the probes, then runs the `sitecustomize` that it hides."""

import importlib.machinery
import importlib.util
import sys

import autodev_startup


def _run_the_shadowed_one():
    others = [folder for folder in sys.path if folder != autodev_startup.HERE]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


autodev_startup.install(getattr(sys, "orig_argv", [])[1:])
_run_the_shadowed_one()
