"""The simulated repository. Its tests take a millisecond, and write down the files that they ran on."""

import json

from tests.rigs.sample import BACKLOG, CONFIG, backlog, settings

DECLARED = ("no-failing-test", "changed-test")
VERSIONS = 12
RUN_BUDGET = 20  # dollars
DEPLOY = "deploy.yml"

CHECK = """\
code=0 seen=
for test in tests/*; do . "./$test" || code=1; done
for file in src/* tests/*; do read -r line < "$file"; seen="$seen|$file=$line"; done
echo "$code$seen" >> "$TEST_LOG"
exit $code
"""


def files(test_log, day_budget):
    budgets = {"day": {"usd": day_budget}, "run": {"usd": RUN_BUDGET}}
    config = settings(test="sh check.sh", env={"TEST_LOG": str(test_log)}, budgets=budgets, after_merge=[DEPLOY])
    return {"check.sh": CHECK, CONFIG: config, BACKLOG: backlog(), **version("base", 1)}


def version(name, number):
    return {f"src/{name}": f"{number}\n", f"tests/{name}": f'read -r v < src/{name} && [ "$v" = {number} ]\n'}


def clash(name):
    """A test that passes until the first version of `name` arrives, though git merges the two cleanly."""
    return {f"tests/not-{name}": f'[ ! -f src/{name} ] || {{ read -r v < src/{name}; [ "$v" != 1 ]; }}\n'}


def script(name):
    """Each try of the implementer writes a new version, which also settles any conflict."""
    declares = [{"kind": kind, "test": f"tests/{name}", "reason": "Rework."} for kind in DECLARED]
    tries = [{"files": version(name, number), "output": {"declares": declares}} for number in range(1, VERSIONS + 1)]
    nodes = {
        "analyst": [{"output": {"title": f"Add {name}, idea {number}", "body": "."}} for number in range(VERSIONS)],
        "risk": [{"outcome": "mid"}],
        "plan": [{"summary": "Add it, with a test."}],
        "implement": tries,
        "review": [{"outcome": "pass"}],
    }
    return json.dumps({"nodes": nodes})


def passing_line(git, tree):
    """What CHECK writes down when it passes on this tree."""
    tested = sorted((path, sha) for path, _, sha in git.walk(tree) if path.startswith(("src/", "tests/")))
    return "0" + "".join(f"|{path}={git.read(sha)[1].decode().splitlines()[0]}" for path, sha in tested)
