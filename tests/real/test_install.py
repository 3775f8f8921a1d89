"""Installed outside the checkout, as users get it."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rigs import outside
from tests.rigs.bot import environment
from tests.rigs.repo import Repo
from tests.rigs.sample import answers, project

pytestmark = pytest.mark.real

ROOT = Path(__file__).resolve().parents[2]


def call(*command, cwd, **env):
    ran = subprocess.run(command, cwd=cwd, env=environment(**env), text=True, capture_output=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture
def source(tmp_path):
    """A repository of this project's files as they are now, committed or not."""
    repo = Repo.create(tmp_path / "source")
    for name in Repo(ROOT).git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]:
        if (ROOT / name).exists():
            (repo.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repo.path / name, follow_symlinks=False)
    repo.git("add", "--all")
    repo.commit({})
    return repo


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_demo_and_the_loop_work(way, source, tmp_path):
    uv, venv = outside.pip("uv") / "bin/uv", tmp_path / "venv"
    call(uv, "venv", "--python", sys.executable, venv, cwd=tmp_path)
    package = f"git+{source.url}"
    if way == "wheel":
        call(uv, "build", "--out-dir", tmp_path / "dist", cwd=source.path)  # by way of a source archive
        (package,) = tmp_path.glob("dist/*.whl")
    call(uv, "pip", "install", "--python", venv, "--constraint", ROOT / "constraints.txt", package, cwd=tmp_path)
    shutil.rmtree(source.path)
    autodev = venv / "bin/autodev"

    assert "parse-duration is done" in call(autodev, "demo", cwd=tmp_path, APPROVE="1", TMPDIR=str(tmp_path))

    repo = Repo.create(tmp_path / "repo", project("two"))
    (script := tmp_path / "script.json").write_text(json.dumps({"nodes": answers("two")}))
    assert "two is waiting" in call(autodev, "run", "--fake", script, cwd=repo.path)
