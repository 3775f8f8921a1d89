"""What Green, Red and Kept cost together, in runs of the suite, for a change from one real release to the next."""

import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

from benchmarks.timing import require
from bot.proof.crossed_runs import CrossedRuns
from bot.proof.prover import Prover
from tests.rigs import outside
from tests.rigs.proof import project, verdicts

NPM_INSTALL = "npm install --no-audit --no-fund --no-package-lock --legacy-peer-deps"
PROJECTS = [
    (outside.sdist, "more-itertools", "10.6.0", "10.7.0", {"test": "python -m unittest"}),
    (outside.sdist, "packaging", "24.2", "25.0", {"setup": "pip install -e . pytest pretend", "test": "pytest -q"}),
    (outside.npm_source, "find-my-way", "9.2.0", "9.3.0", {"setup": NPM_INSTALL, "test": "npm test"}),
]


def seconds_by_row(calc, change):
    """Green's checkouts from start to end, so with `setup`, compiling and reruns, and then Red's and Kept's."""
    seconds = Counter()

    def timed(owner, name, row):
        def call(*arguments):
            began = time.perf_counter()
            result = original(*arguments)
            seconds[row] += time.perf_counter() - began
            return result

        original = getattr(owner, name)
        return mock.patch.object(owner, name, call)

    with timed(Prover, "_green", "Green"), timed(CrossedRuns, "added_to", "Red and Kept"):
        proof = calc.prover.prove(calc.base, change)
    require(verdicts(proof)["Green"] != "failed", proof.feedback)
    return seconds


def rows():
    for download, name, old, new, settings in PROJECTS:
        before, after = (outside.release_files(download(name, version)) for version in (old, new))
        with (
            tempfile.TemporaryDirectory() as folder,
            project(Path(folder), before, env={}, pinned_budget=5, **settings) as calc,
        ):
            change = calc.commit(dict.fromkeys(before) | after)
            calc.prover.baseline(calc.base)  # in a run, this is over before the agent starts
            seconds = seconds_by_row(calc, change)
            with calc.environment.checkout(change, calc.base) as checkout:
                suite = checkout.box.run(settings["test"], timeout=900).seconds
        total = seconds.total()
        parts = ", ".join(f"{row} {seconds[row]:.1f} s" for row in seconds)
        yield (
            f"Green, Red and Kept: {name} {old} to {new}",
            f"{total:.1f} s ({parts})",
            f"{total / seconds['Green']:.2f}× Green; {total / suite:.2f}× a run without probes, {suite:.1f} s",
        )
