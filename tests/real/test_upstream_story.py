"""A real change to a real project, from the queue to the merge, made through the built-in agent's tools."""

import difflib
import shutil

import pytest
import yaml

from tests.rigs import outside
from tests.rigs.bot import Bot
from tests.rigs.model import ModelServer, call, finish
from tests.rigs.repo import Repo
from tests.rigs.sample import BACKLOG, CONFIG, backlog

pytestmark = pytest.mark.real

CHANGED = ("test_inflection.py", "inflection.py")


def edits(path, old, new):
    """The calls that turn one text into the other."""
    old, new = old.splitlines(keepends=True), new.splitlines(keepends=True)
    for hunk in difflib.SequenceMatcher(a=old, b=new, autojunk=False).get_grouped_opcodes(4):
        before, after = old[hunk[0][1] : hunk[-1][2]], new[hunk[0][3] : hunk[-1][4]]
        yield call("edit", path=path, old="".join(before), new="".join(after))


def test_a_release_of_inflection_is_made_again(tmp_path):
    old, new = (outside.sdist("inflection", version) for version in ("0.3.0", "0.3.1"))
    shutil.copytree(old, tmp_path / "repo")
    repo = Repo.create(tmp_path / "repo")
    repo.git("add", "--all")
    test, code = ([*edits(name, (old / name).read_text(), (new / name).read_text())] for name in CHANGED)
    run_tests = call("run", command="python -m pytest -q")

    with ModelServer() as model:
        model.script(call("search", pattern="def pluralize"), finish(summary="Fix the rules."), role="planner")
        model.script(*test, run_tests, *code, run_tests, finish(summary="Fixed."), role="implementer")
        model.script(call("read", path="inflection.py"), finish(outcome="pass"), role="reviewer")
        config = {"test": "python -m pytest -q", "lanes": {"default": model.lane("anthropic")}}
        repo.commit(
            {
                CONFIG: yaml.safe_dump(config),
                BACKLOG: backlog({"id": "fix", "title": "Fix the plurals of human and potato"}),
            }
        )
        bot = Bot(repo.path)
        assert bot.run().code == 0
        seen = model.asked("implementer")[-1].text

    assert seen.index(" failed, ") < seen.rindex(" passed in ")
    rows = bot.results("fix", "verify")[-1].output["rows"]
    assert [row["name"] for row in rows] == ["Green", "Red", "Kept", "Pinned"]
    assert {row["verdict"] for row in rows[:3]} == {"passed"}
    bot("decide", "fix", "approve")
    assert bot.run().code == 0
    assert bot.status("fix")["status"] == "done"
    assert [repo.read(name) for name in CHANGED] == [(new / name).read_text() for name in CHANGED]
