"""Timing whole processes. Each figure is the best of a few runs."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.rigs import outside
from tests.rigs.bot import environment
from tests.rigs.checkout import ROOT

SETTINGS = {
    "PYTHONPATH": str(ROOT),
    "PYTHONDONTWRITEBYTECODE": "",  # everybody starts from compiled modules, as an installed program does
    "PYTHONPYCACHEPREFIX": str(outside.TOOLS / "bytecode"),
    "LANGSMITH_TRACING": "false",  # or LangGraph reports to a service
    "LANGCHAIN_TRACING_V2": "false",
}
# A child's peak memory starts at its parent's, so a small process stands between.
_BETWEEN = """
import contextlib, ctypes, os, sys, time
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER, so that the time of processes that were killed counts too
began = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = time.perf_counter() - began
with contextlib.suppress(ChildProcessError):
    while os.waitpid(-1, os.WNOHANG)[0]:
        pass
print(f"\\n{seconds} {sum(os.times()[2:4])} {used.ru_maxrss / 1024}", end="")
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Measure:
    seconds: float
    cpu: float
    megabytes: float
    said: str


def measure(words, folder, **variables):
    """The whole process, from before its interpreter starts."""
    command = [sys.executable, "-IS", "-c", _BETWEEN, *words]
    ran = subprocess.run(command, cwd=folder, env=environment(**SETTINGS, **variables), capture_output=True, text=True)
    said, _, figures = ran.stdout.rpartition("\n")
    if ran.returncode:
        raise SystemExit(f"{words} failed:\n{said[-2000:]}{ran.stderr[-2000:]}")
    return Measure(*map(float, figures.split()), said)


def best(subject, rounds=3):
    """`subject` is given a fresh folder each time."""
    taken = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            taken.append(subject(Path(folder)))
    return min(taken, key=lambda each: each.seconds)


def one_sync():
    """Milliseconds. No engine that syncs every step can be faster."""
    with tempfile.TemporaryFile(buffering=0) as file:
        began = time.perf_counter()
        for _ in range(1000):
            file.write(b"x" * 200)
            os.fsync(file.fileno())
        return time.perf_counter() - began  # for a thousand


def require(condition, what):
    if not condition:
        raise SystemExit(f"The benchmark did not do its job: {what}.")
