"""What checkouts cost: with a large warm environment, over many merges, and for changes of many files or lines."""

import json
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.samples import instant_project
from benchmarks.timing import measure, require
from bot.config.model import Config
from bot.proof.prover import Prover
from bot.sandbox.box import Sandbox
from bot.sandbox.environment import Environment
from tests.rigs.bot import AUTODEV
from tests.rigs.repo import Repo
from tests.rigs.sample import answers

INSTALLED, MERGES, IN_ONE_FOLDER, LINES = 200_000, 50, (1250, 2500, 5000), 6_000_000
TEST = 'for test in tests/*; do . "./$test" || exit 1; done'
INSTALL = f"for n in $(seq {INSTALLED // 1000}); do mkdir -p node_modules/$n; touch node_modules/$n/{{1..1000}}; done"
PYPROJECT = '[project]\nname = "calc"\nversion = "1"\nreadme = "README.md"\ndependencies = ["six"]\n'


@contextmanager
def prover(repo, config, folder):
    """As a new process would have it, with only the cache on disk."""
    with Sandbox(config, folder / "scratch") as sandbox:
        environment = Environment(repo.repository, config, sandbox, folder / "cache")
        yield Prover(repo.repository, config, environment, folder / "proofs")


def prove_a_change(repo, config, folder, name, files=()):
    base, began = repo.head(), time.perf_counter()
    change = repo.commit({f"src/calc/{name}.py": "", f"tests/{name}": f"[ -f src/calc/{name}.py ]\n", **dict(files)})
    with prover(repo, config, folder) as proving:
        require(proving.prove(base, change).passed, "a change was not proved")
    return time.perf_counter() - began


def warm_proof(folder):
    repo = Repo.create(folder / "repo", {"tests/one": "[ -f node_modules/1/1 ]\n"})
    config = Config(setup=INSTALL, test=TEST)
    return min([prove_a_change(repo, config, folder, f"change{number}") for number in range(4)][1:])


def installs_over_merges(folder):
    start = {"pyproject.toml": PYPROJECT, "README.md": "", "src/calc/__init__.py": "", "tests/one": "true\n"}
    repo, config = Repo.create(folder / "repo", start), Config(setup="pip install -e .", test=TEST)
    made = set()
    for number in range(MERGES):
        prove_a_change(repo, config, folder, f"change{number}", {"README.md": f"Version {number}"})
        made |= set(folder.glob("cache/*/built"))
    return len(made), len(list(folder.glob("cache/*/built")))


def run_with(folder, line):
    """The whole command, for an agent that runs this line."""
    Repo.create(folder / "repo", instant_project("r0"))
    files = {"src/r0": "", "tests/r0": "[ -f src/r0 ]\n"}
    nodes = answers(implement=[{"summary": "Done.", "files": files, "shell": line}])
    (script := folder / "script.json").write_text(json.dumps({"nodes": nodes}))
    command = ["sh", "-c", '"$@" 2>&1 || true', "sh", AUTODEV, "run", "--fake", script]
    return measure(command, folder / "repo", AUTODEV_CACHE=str(folder / "cache"))


def many_files(folder, count):
    taken = run_with(folder, f"mkdir data; for n in $(seq {count}); do echo $n > data/$n.py; done")
    require("Your review" in taken.said, f"it ended with {taken.said[-500:]}")
    return taken.cpu


def many_lines(folder):
    taken = run_with(folder, f"seq {LINES} > src/numbers")
    require("too large" in taken.said, f"it ended with {taken.said[-500:]}")
    return taken


def in_a_folder(subject, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        return subject(Path(folder).resolve(), *arguments)


def rows():
    yield f"A proof with instant tests and {INSTALLED:,} installed files", f"{in_a_folder(warm_proof):.2f} s", ""
    made, kept = in_a_folder(installs_over_merges)
    yield f"Runs of `pip install -e .` over {MERGES} merges, and copies kept", f"{made} and {kept}", ""
    seconds = ", ".join(f"{in_a_folder(many_files, count):.1f}" for count in IN_ONE_FOLDER)
    counts = ", ".join(f"{count:,}" for count in IN_ONE_FOLDER)
    yield f"Queue to pull request, with {counts} new files in one folder", f"{seconds} CPU seconds", ""
    taken = in_a_folder(many_lines)
    yield f"Refusing a change of {LINES:,} lines", f"{taken.seconds:.1f} s, {taken.megabytes:.0f} MB", ""
