import re
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.rigs.bot import Bot
from tests.rigs.repo import Repo

pytestmark = pytest.mark.real


@pytest.fixture
def demo(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def run(**env):
        said = Bot(tmp_path, env=env)("demo")
        assert said.code == 0
        assert "recorded" in said
        return said, Repo(re.search(r"repository is (\S+)\.", said.text)[1])

    return run


def test_the_demo_repairs_a_failure_shows_the_proof_and_merges(demo):
    said, repo = demo(APPROVE="1")
    assert re.search(r"Not proved.*\| Red \|.*\+def parse_duration.*is done", said.text, re.DOTALL)
    assert "re.findall" in repo.read("timer.py")


def test_it_merges_nothing_unasked_and_can_do_without_a_sandbox(demo, tmp_path):
    (programs := tmp_path / "programs").mkdir()
    for name in ("git", "sh", "bash", "env", "python3", "sed", "mv", "cat", "rm"):
        (programs / name).symlink_to(Path(shutil.which(name, path="/usr/bin:/bin") or shutil.which(name)))
    said, repo = demo(PATH=str(programs))
    assert "no working sandbox" in said
    assert "autodev decide parse-duration approve" in said
    assert "parse_duration" not in repo.read("timer.py")
