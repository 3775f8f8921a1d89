"""The whole of `autodev prove` beside mutmut and Stryker, on the changed lines of real releases."""

import ast
import json
import os
import re
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import yaml

from benchmarks.timing import measure, require
from bot.disk import delete
from tests.rigs import outside
from tests.rigs.bot import AUTODEV
from tests.rigs.repo import Repo
from tests.rigs.sample import CONFIG

# The package, two releases, and where its code is.
PYTHON = [
    ("cachetools", "5.4.0", "5.5.0", "src/cachetools"),
    ("cachetools", "5.5.2", "6.0.0", "src/cachetools"),
    ("cachetools", "6.0.0", "6.1.0", "src/cachetools"),
]
NODE = [
    ("minimist", "1.2.2", "1.2.3", "index.js", "tape test/*.js"),
    ("minimist", "1.2.5", "1.2.6", "index.js", "tape test/*.js"),
]
_MISSED = ("Survived", "NoCoverage")
_MUTANT = re.compile(r"(.*__mutmut)_(\d+|orig)")

Mutant = namedtuple("Mutant", "file line source")


def rows():
    with tempfile.TemporaryDirectory() as folder:
        for name, old, new, code in PYTHON:
            yield _python(Path(folder, name + new), name, old, new, code)
        for name, old, new, code, command in NODE:
            yield _node(Path(folder, name + new), name, old, new, code, command)


def _python(folder, name, old, new, code):
    tools = outside.pip("mutmut==3.*")
    path = f"{tools}/bin:{os.environ['PATH']}"
    config = {"test": "python -m pytest -q -o addopts= tests", "env": {"PYTHONPATH": "src"}}
    repo, lines = _history(folder, outside.sdist, name, old, new, code, config)
    ours, listed = _prove(repo, path)

    for settings in ("pyproject.toml", ".pytest.ini", "tox.ini"):
        delete(repo.path / settings)
    repo.write({"setup.cfg": f"[mutmut]\npaths_to_mutate={code}\ntests_dir=tests\ndo_not_mutate=\n"})
    unchanged = [str(file.relative_to(repo.path)) for file in (repo.path / code).rglob("*.py")]
    with (repo.path / "setup.cfg").open("a") as file:
        file.writelines(f"    {one}\n" for one in unchanged if one not in lines)
    # mutmut can be told mutants and not lines, so a first, untimed run finds out which are on the changed lines.
    measure(["sh", "-c", "mutmut run none || true"], repo.path, PATH=path)
    mutants = {name: one for file in lines for name, one in _mutants(repo.path, file) if one.line in lines[file]}
    delete(repo.path / "mutants")
    theirs = measure(["mutmut", "run", *mutants], repo.path, PATH=path)
    results = measure(["mutmut", "results"], repo.path, PATH=path).said
    gaps = set()
    for one in filter(None, map(mutants.get, re.findall(r"(\S+): (?:survived|no tests)", results))):
        place = one.file, one.line
        if place not in gaps and _really_survives(repo, one, config, path):
            gaps.add(place)
    return _row(f"{name} {old} to {new}", ours, listed, "mutmut", theirs, gaps)


def _really_survives(repo, mutant, config, path):
    """mutmut turns a mutant on after the imports, so one in a decorator survives whatever the tests check."""
    repo.write({mutant.file: mutant.source})
    line = f"PYTHONPATH=src timeout 10 {config['test']} -x > /dev/null; echo $?"
    code = measure(["sh", "-c", line], repo.path, PATH=path).said
    repo.git("checkout", "--", mutant.file)
    return int(code) == 0


def _mutants(root, file):
    """Each mutant, by its name."""
    module = file.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    source, mutated = (root / file).read_text().split("\n"), (root / "mutants" / file).read_text()
    text = mutated.split("\n")
    functions = [node for node in ast.walk(ast.parse(mutated)) if isinstance(node, ast.FunctionDef)]
    bodies = {node.name: text[node.lineno : node.end_lineno] for node in functions if _MUTANT.fullmatch(node.name)}
    for name, body in bodies.items():
        original = bodies[f"{_MUTANT.fullmatch(name)[1]}_orig"]
        start = next((row for row in range(len(source)) if source[row : row + len(original)] == original), None)
        if start is not None and not name.endswith("_orig"):
            first = next((row for row, pair in enumerate(zip(original, body, strict=False)) if len({*pair}) > 1), -1)
            whole = "\n".join([*source[:start], *body, *source[start + len(original) :]])
            yield f"{module}.{name}", Mutant(file, start + first + 1, whole)


def _node(folder, name, old, new, code, command):
    tools = outside.npm("@stryker-mutator/core@10", "@stryker-mutator/tap-runner@10", "tape@5")
    modules = tools / "node_modules"
    path = f"{outside.conda('nodejs=24')}/bin:{modules}/.bin:{os.environ['PATH']}"
    config = {"test": command, "env": {"NODE_PATH": str(modules)}}
    repo, lines = _history(folder, outside.npm_source, name, old, new, code, config)
    ours, listed = _prove(repo, path)

    settings = {
        "testRunner": "tap",
        "tap": {"testFiles": [command.split()[-1]]},
        "mutate": [f"{file}:{span[0]}-{span[-1]}" for file in lines for span in _spans(lines[file])],
        "reporters": ["json"],
    }
    repo.write({"stryker.config.json": json.dumps(settings)})
    (repo.path / "node_modules").symlink_to(modules)
    theirs = measure(["stryker", "run"], repo.path, PATH=path)
    report = json.loads(repo.read("reports/mutation/mutation.json"))["files"]
    missed = ((file, one) for file in report for one in report[file]["mutants"])
    gaps = {(file, one["location"]["start"]["line"]) for file, one in missed if one["status"] in _MISSED}
    return _row(f"{name} {old} to {new}", ours, listed, "Stryker", theirs, gaps)


def _spans(numbers):
    """The first and the last of each run of numbers."""
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    return zip(firsts, lasts, strict=True)


def _history(folder, download, name, old, new, code, config):
    """A repository with both releases, and the numbers of the changed lines in each file of code."""
    repo = Repo.create(folder, {CONFIG: yaml.safe_dump(config | {"pinned_budget": "1h"})})
    files = {}
    for version in (old, new):
        root, gone = download(name, version), dict.fromkeys(files)
        files = {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}
        files = {path: data for path, data in files.items() if "PKG-INFO" not in path and ".egg-info/" not in path}
        repo.commit(gone | files)
    lines = {}
    for file in repo.git("diff", "--name-only", "HEAD~", "--", code).split():
        hunks = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", repo.git("diff", "-U0", "HEAD~", "--", file))
        lines[file] = {int(start) + step for start, count in hunks for step in range(int(count or 1))}
    return repo, lines


def _prove(repo, path):
    """With an empty cache, so the base's tests run too, and with no sandbox, as the peers have none."""
    with tempfile.TemporaryDirectory() as cache:
        line = f"{AUTODEV} prove HEAD --base HEAD~ --json --no-sandbox || [ $? = 2 ]"
        taken = measure(["sh", "-c", line], repo.path, PATH=path, AUTODEV_CACHE=cache)
    proof = json.loads(taken.said)
    require("Pinned" in [row["name"] for row in proof["rows"]] and not proof["untried"], proof["rows"])
    return taken, {(one["path"], line) for one in proof["unpinned"] for line in range(one["line"], one["end"] + 1)}


def _row(change, ours, listed, peer, theirs, gaps):
    print(change, f"only {peer}:", sorted(gaps - listed), "only autodev:", sorted(listed - gaps), file=sys.stderr)
    return (
        f"The proof of {change}",
        f"{ours.seconds:.1f} s, {ours.cpu:.1f} s of CPU; lists {len(gaps & listed)} of those lines",
        f"{peer}: {theirs.seconds:.1f} s, {theirs.cpu:.1f} s of CPU; survivors on {len(gaps)} lines",
    )
