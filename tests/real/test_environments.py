"""Real installs, with the network open for `setup` alone, and a real database."""

import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.rigs import outside
from tests.rigs.bot import Bot, environment
from tests.rigs.repo import Repo
from tests.rigs.sample import BACKLOG, CONFIG, answers, backlog

pytestmark = pytest.mark.real

PIP = {"test": "python -m pytest -q", "setup": 'pip install -e ".[test]"'}
UV = {"test": "uv run --no-sync pytest -q", "setup": "uv sync --extra test"}
REFACTOR = {"declares": [{"kind": "no-failing-test", "reason": "Behaviour is the same."}]}


def pyproject(*dependencies, description="A package"):
    return (
        '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n\n'
        f'[project]\nname = "shapes"\nversion = "1"\ndescription = "{description}"\n'
        f'dependencies = {list(dependencies)}\n\n[project.optional-dependencies]\ntest = ["pytest"]\n'
    )


CODE = "src/shapes/__init__.py"
SRC_LAYOUT = {
    "pyproject.toml": pyproject(),
    ".gitignore": "uv.lock\n",
    CODE: "SIDES = 4\n",
    "tests/test_sides.py": "import shapes\n\n\ndef test_sides():\n    assert shapes.SIDES == 4\n",
}
CORNERS = {
    CODE: "SIDES = CORNERS = 4\n",
    "tests/test_corners.py": "import shapes\n\n\ndef test_corners():\n    assert shapes.CORNERS == 4\n",
}


def work(folder, files, config, attempts, tools=()):
    """Runs one requirement for each list of attempts, and gives the outcomes of each one's proofs."""
    repo = Repo.create(folder / "repo", {**files, CONFIG: yaml.safe_dump(config), BACKLOG: backlog(*attempts)})
    script = answers(**{f"{name}/implement": each for name, each in attempts.items()})
    bot = Bot(repo.path, script, {"PATH": os.pathsep.join([*map(str, tools), environment()["PATH"]])})
    assert bot.run().code == 0
    assert {run["node"] for run in bot.runs().values()} == {"pr_review"}
    return {name: [result.outcome for result in bot.results(name, "verify")] for name in attempts}


def test_a_src_layout_with_pip(tmp_path):
    six = {
        "pyproject.toml": pyproject("six"),
        CODE: "import six\n\nSIDES = 4\nNAME = six.ensure_str(b'square')\n",
        "tests/test_name.py": "import shapes\n\n\ndef test_name():\n    assert shapes.NAME == 'square'\n",
    }
    attempts = {
        # Were the base's code imported, the first attempt would pass.
        "code": [{"files": {CODE: "SIDES = 5\n"}, "output": REFACTOR}, {"files": CORNERS}],
        "dependency": [{"files": six}],
        "manifest": [{"files": {"pyproject.toml": pyproject(description="Shapes")}, "output": REFACTOR}],
    }
    outcomes = work(tmp_path, SRC_LAYOUT, PIP, attempts)
    assert outcomes == {"code": ["fail", "complete"], "dependency": ["complete"], "manifest": ["complete"]}


@pytest.mark.parametrize("flags", ["", " --no-editable"])
def test_a_src_layout_with_uv(tmp_path, flags):
    attempts = {"code": [{"files": {CODE: "SIDES = 5\n"}, "output": REFACTOR}, {"files": CORNERS}]}
    (tools := tmp_path / "tools").mkdir()
    (tools / "uv").symlink_to(outside.pip("uv") / "bin/uv")
    config = UV | {"setup": UV["setup"] + flags}
    assert work(tmp_path, SRC_LAYOUT, config, attempts, [tools]) == {"code": ["fail", "complete"]}


def test_npm_and_a_change_that_adds_a_dependency(tmp_path):
    def package(dependencies):
        return f'{{"name": "waits", "scripts": {{"test": "node --test"}}, "dependencies": {{{dependencies}}}}}'

    def check(name, claim):
        return f'require("node:test")("{name}", () => require("node:assert").ok(require("./index").{claim}));\n'

    files = {
        "package.json": package('"ms": "2.1.3"'),
        "index.js": 'exports.second = require("ms")("1s");\n',
        "second.test.js": check("second", "second === 1000"),
    }
    change = {
        "package.json": package('"ms": "2.1.3", "bytes": "3.1.2"'),
        "index.js": files["index.js"] + 'exports.kilobyte = require("bytes")("1kb");\n',
        "kilobyte.test.js": check("kilobyte", "kilobyte === 1024"),
    }
    config = {"test": "npm test", "setup": "npm install --no-audit --no-package-lock"}
    assert work(tmp_path, files, config, {"bytes": [{"files": change}]}) == {"bytes": ["complete"]}


@pytest.fixture
def postgres():
    """The port of a PostgreSQL server, which refuses to run as root and so runs in a user namespace."""
    programs = outside.conda("postgresql") / "bin"
    unprivileged = ["bwrap", "--unshare-user", "--uid", "65534", "--dev-bind", "/", "/", "--die-with-parent"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as data:
        initdb = [programs / "initdb", "--no-sync", "--auth=trust", "--username=tester", data]
        subprocess.run([*unprivileged, *initdb], check=True, capture_output=True)
        serve = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with subprocess.Popen([*unprivileged, *serve], stderr=subprocess.PIPE, text=True) as server:
            try:
                assert any("ready to accept" in line for line in server.stderr)
                yield port
            finally:
                stop = [programs / "pg_ctl", "stop", "--mode=immediate", "-D", Path(data)]
                subprocess.run([*unprivileged, *stop], capture_output=True)
                server.kill()


def test_tests_that_need_postgresql(tmp_path, postgres):
    test = (
        "import os, pg8000.native, shapes\n\n\ndef test_area():\n"
        "    database = pg8000.native.Connection('tester', database='postgres', port=int(os.environ['PGPORT']))\n"
        "    assert database.run(shapes.AREA) == [[9]]\n"
    )
    files = SRC_LAYOUT | {"pyproject.toml": pyproject("pg8000")}
    config = PIP | {"services": {"postgres": postgres}, "env": {"PGPORT": postgres}}
    attempts = [
        {"files": {CODE: f"SIDES = 4\nAREA = 'select 3 {sign} 3'\n", "tests/test_area.py": test}} for sign in "+*"
    ]
    assert work(tmp_path, files, config, {"area": attempts}) == {"area": ["fail", "complete"]}
