"""Whatever git can hold comes through intact, and bad input gets a message that names the cause."""

import json
import subprocess

import pytest

from tests.rigs.bot import Bot, environment
from tests.rigs.repo import Executable, Link, Repo
from tests.rigs.sample import BACKLOG, CONFIG, adds, answers, backlog, project

IDS = ["добавить два", "../a/b.lock", "-x $(y) 'z' @{1}", "二" * 150]


@pytest.mark.parametrize(("run", "branch"), list(zip(IDS, ["trunk", "release/1.x", "主要", "autodev"], strict=True)))
def test_any_id_title_and_default_branch(local, run, branch):
    title = f"{run} {{title}} \x1b[31m\u202e"
    repo, bot = local(project({"id": run, "title": title}), answers(implement=[adds("two")]), branch=branch)
    said = bot.run()
    if branch == "autodev":  # git cannot hold both `autodev` and `autodev/...`
        assert said.code == 2
        assert "autodev" in bot.status(run)["reason"]
        return
    assert said.code == 0
    assert "\x1b" not in said
    assert "\u202e" not in said
    bot("decide", "--", run, "approve")
    assert bot.run().code == 0
    assert json.loads(repo.git("show", f"{branch}:{BACKLOG}")) == [{"id": run, "title": title, "status": "done"}]


def test_the_tree_that_merges_is_the_tree_that_was_tested(local):
    before = {"old name.txt": "text\n" * 50, "tool": Executable("#!/bin/sh\n"), "link": Link("tool"), "gone": "x"}
    shell = (
        "mv 'old name.txt' 'nouveau é.txt'; chmod -x tool; ln -sf one.py link; rm gone; mkdir gone; echo > gone/in;"
        r"printf '\0\377\r\n' > data.bin; echo run > script; chmod +x script; echo > $'caf\xe9'; echo > $'a\nb\"'"
    )
    repo, bot = local(project("two") | before, answers(implement=[adds("two") | {"shell": shell}]))
    assert bot.run().code == 0
    assert bot("show", "two").code == 0
    bot("decide", "two", "approve")
    assert bot.run().code == 0
    assert repo.head("HEAD~^{tree}") == bot.results("two", "verify")[-1].output["tree"]
    assert (repo.path / "data.bin").read_bytes() == b"\0\xff\r\n"
    assert (repo.path / "link").readlink().name == "one.py"
    assert [bool((repo.path / name).stat().st_mode & 0o100) for name in ("tool", "script")] == [False, True]
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(("shell", "reason"), [("mkfifo pipe", "pipe"), ("git init -q inner; echo > inner/a", "inner")])
def test_what_git_cannot_carry_is_refused_with_the_reason(local, shell, reason):
    _, bot = local(project("two"), answers(implement=[adds("two") | {"shell": shell}]))
    assert bot.run().code == 2
    assert reason in bot.status("two")["reason"]


def test_one_bad_entry_is_named_and_holds_up_no_other(local):
    entries = [{"id": "bad", "title": "Bad", "priority": "soon"}, "two"]
    repo, bot = local(project(*entries), answers("two"))
    said = bot.run()
    assert said.code == 1
    assert f"{BACKLOG}:5:" in said
    assert '"bad"' in said
    bot("decide", "two", "approve")
    bot.run()
    assert json.loads(repo.read(BACKLOG)) == [entries[0], {"id": "two", "title": "Add two()", "status": "done"}]


def test_a_syntax_error_is_located_and_cancels_nothing(local):
    repo, bot = local(project("two"), answers("two"))
    bot.run()
    repo.commit({BACKLOG: (broken := '[\n  {"id": "two" "title": "Add two()"}\n]\n')})
    for said in (bot.run(), bot("validate"), bot("add", "More")):
        assert said.code == 1
        assert f"{BACKLOG}:2:16" in said
    assert bot.status("two")["code"] == "held"
    assert repo.read(BACKLOG) == broken


@pytest.mark.parametrize(
    ("config", "cause"), [("test: a: b", f"{CONFIG}:1:8"), ("tset: pytest", "`test`"), (None, "No test command")]
)
def test_a_bad_config_starts_nothing(local, config, cause):
    files = project("two") | {CONFIG: config}
    _, bot = local({name: text for name, text in files.items() if text}, answers("two"))
    said = bot.run()
    assert said.code == 1
    assert cause in said
    assert bot.runs() == {}


def test_files_as_windows_saves_them_are_read_and_kept_so(local):
    files = project("two")
    for name in (CONFIG, BACKLOG):
        files[name] = files[name].replace("\n", "\r\n").encode("utf-8-sig")
    repo, bot = local(files, answers("two"))
    bot.run()
    bot("decide", "two", "approve")
    assert bot.run().code == 0
    done = backlog({"id": "two", "title": "Add two()", "status": "done"})
    assert (repo.path / BACKLOG).read_bytes() == done.replace("\n", "\r\n").encode("utf-8-sig")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["status", "tow"], 'Did you mean "two"'),
        (["show", "two", "nothing"], "implement"),
        (["decide", "two", "maybe"], "approve, reject"),
        (["note", "two", " "], "A note needs"),
        (["run", "--fake", "missing.json"], "missing.json"),
        (["run", "--input", "{}"], "goes with a graph"),
        (["tick"], "autodev run"),
        (["stats"], "No such command"),
    ],
)
def test_bad_usage_exits_with_1(waiting, arguments, cause):
    said = waiting(*arguments)
    assert said.code == 1
    assert cause in said


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    bot = Bot(Repo.create(tmp_path_factory.mktemp("repo"), project("two")).path, answers("two"))
    bot.run()
    return bot


def test_a_repository_with_no_commit_says_so(local):
    _, bot = local(None, answers())
    said = bot.run()
    assert said.code == 1
    assert "no commits" in said


def test_the_users_own_bot_package_is_not_imported(local):
    repo, _ = local(project() | {"bot/__init__.py": "raise SystemExit(7)", "click.py": "raise SystemExit(7)"})
    assert subprocess.run(["autodev", "run"], cwd=repo.path, env=environment()).returncode == 0
