"""Real changes, from one release of a project to the next, handed in as an agent's work. None may be wrongly stopped.

Run with -s to see what each had to declare.
"""

from contextlib import ExitStack
from functools import cache
from itertools import pairwise

import pytest

from tests.rigs import outside
from tests.rigs.proof import NO_FAILING_TEST, QUICK, changed, project, verdicts

pytestmark = pytest.mark.real


def tape():
    folder = outside.npm("tape@5")
    modules = folder / "node_modules"
    return {
        "test": f"{modules}/.bin/tape test/*.js",
        "env": {"NODE_PATH": str(modules)},
        "sandbox": {"mounts": [str(folder)]},
    }


def with_dependencies():
    return {"test": "node --test", "setup": "npm install --omit=dev --legacy-peer-deps --no-audit --no-package-lock"}


PROJECTS = {
    "cachetools": (
        outside.sdist,
        "5.3.2 5.3.3 5.4.0 5.5.0 5.5.1 5.5.2 6.0.0",
        lambda: {"env": {**QUICK, "PYTHONPATH": "src"}},
    ),
    "sqlparse": (outside.sdist, "0.4.4 0.5.0 0.5.1 0.5.2 0.5.3", dict),
    "parse": (outside.sdist, "1.19.1 1.20.0 1.20.1 1.20.2", lambda: {"test": "python -m pytest -q -o addopts="}),
    "@fastify/merge-json-schemas": (outside.npm_source, "0.1.0 0.1.1 0.2.0 0.2.1", with_dependencies),
    "@fastify/error": (outside.npm_source, "4.1.0 4.2.0", lambda: {"test": "node --test"}),
    "minimist": (outside.npm_source, "1.2.2 1.2.3 1.2.4 1.2.5 1.2.6", tape),
}
CHANGES = [(name, *pair) for name, (_, versions, _) in PROJECTS.items() for pair in pairwise(versions.split())]


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    with ExitStack() as stack:

        @cache
        def history(name):
            _, versions, settings = PROJECTS[name]
            config = {"pinned_budget": 3, **settings()}  # a whole release would use all of its usual minute
            made = stack.enter_context(project(tmp_path_factory.mktemp("upstream"), {"empty": ""}, **config))
            commits, files = {}, {"empty": ""}
            for version in versions.split():
                gone, files = dict.fromkeys(files), outside.release_files(PROJECTS[name][0](name, version))
                commits[version] = made.repo.commit(gone | files)
            return made.prover, commits

        yield history


def asked_for(proof):
    """What an implementer would declare after reading the feedback, and nothing more."""
    asked = list(NO_FAILING_TEST) if verdicts(proof)["Red"] == "undeclared" else []
    kept = proof.feedback.partition("Pinned: ")[0]
    listed = [line[2:] for line in kept.split("\n") if line.startswith("- ") and not line.endswith(" more")]
    names = [line.partition(": ")[0] for line in listed]
    return asked + changed(*(names if len(names) < 10 else {name.partition("::")[0] for name in names}))


@pytest.mark.parametrize(("name", "old", "new"), CHANGES)
def test_an_upstream_change_is_proved_once_it_declares_what_it_must(upstream, name, old, new):
    prover, commits = upstream(name)
    declares = []
    proof = prover.prove(commits[old], commits[new])
    for _ in range(3):  # the feedback lists only so many tests at a time
        if proof.undeclared:
            declares += asked_for(proof)
            proof = prover.prove(commits[old], commits[new], declares)
    assert proof.passed, proof.feedback
    assert all(one.covered for one in proof.declares if one.test)
    print(f"\n{name} {old} to {new}: {proof.headline}", *(f"\n  {one.covers or one.kind}" for one in proof.declares))
