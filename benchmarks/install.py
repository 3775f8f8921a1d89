"""The step of action.yml that installs the bot in a job, with no cache. Most of it is the way to the package index."""

import yaml

from benchmarks.timing import best, measure, require
from tests.rigs.checkout import ROOT


def install(folder):
    script = yaml.safe_load((ROOT / "action.yml").read_bytes())["runs"]["steps"][0]["run"]
    job = {"RUNNER_TEMP": str(folder), "GITHUB_ACTION_PATH": str(ROOT), "GITHUB_PATH": str(folder / "path")}
    taken = measure(["bash", "-ec", script], folder, **job)
    require((folder / "autodev/bin/autodev").exists(), "nothing was installed")
    return taken


def rows():
    yield "Installing the bot in a job", f"{best(install).seconds:.1f} s", ""
