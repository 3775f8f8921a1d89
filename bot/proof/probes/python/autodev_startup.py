"""Installs the probes in a Python process. As a program, it stands for `python -I -m`, which ignores PYTHONPATH.

Every Python process of the test command loads this, so it imports as little as it can.
"""

import importlib.machinery
import os
import sys

HERE = __file__.rpartition("/")[0]
PROBES = HERE.rpartition("/")[0]

# These start the test runner with an environment of their own making.
_TASK_RUNNERS = {"tox", "nox", "hatch", "pdm", "poe", "pipenv", "invoke", "inv"}
_COVERAGE_REPORTS = {"report", "xml", "html", "json", "lcov", "combine"}


def install(arguments):
    words = [word.rpartition("/")[2] for word in arguments if not word.startswith("-")]
    if words and words[0] in _TASK_RUNNERS:
        _pass_hooks_to_children()
    if len(words) > 1 and words[0] == "coverage" and words[1] in _COVERAGE_REPORTS:
        from autodev_report import REQUEST

        if REQUEST["tests_only"]:
            os._exit(0)
    sys.meta_path.insert(0, UnittestFinder)


class UnittestFinder:
    """Hooks unittest if and when the program imports it."""

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        spec = name == "unittest" and importlib.machinery.PathFinder.find_spec(name)
        if not spec:
            return None
        execute = spec.loader.exec_module

        def execute_and_hook(module):
            execute(module)
            if HERE in sys.path:  # else a runner has begun, or the program has set sys.path anew
                importlib.import_module("autodev_unittest").install()

        spec.loader.exec_module = execute_and_hook
        return spec


def _pass_hooks_to_children():
    import subprocess

    start = subprocess.Popen.__init__

    def start_with_hooks(process, args, *rest, **options):
        env = dict(options.get("env") or os.environ, AUTODEV_PROBES=PROBES)
        if HERE not in env.get("PYTHONPATH", "").split(":"):
            env["PYTHONPATH"] = ":".join(filter(None, [HERE, env.get("PYTHONPATH")]))
        if isinstance(args, (list, tuple)) and "python" in str(args[0]).rpartition("/")[2]:
            for flags in (["-Im"], ["-I", "-m"]):
                if list(args[1 : 1 + len(flags)]) == flags:
                    args = [args[0], "-I", __file__, *args[1 + len(flags) :]]
        start(process, args, *rest, **dict(options, env=env))

    subprocess.Popen.__init__ = start_with_hooks


if __name__ == "__main__":
    import runpy

    sys.path.append(HERE)
    del sys.argv[0]
    importlib.import_module("autodev_startup").install(sys.argv)
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
