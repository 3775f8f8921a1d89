import pytest

from bot import cache
from bot.errors import StepError
from bot.proof.probing import run_tests
from bot.sandbox import files
from bot.sandbox.box import Sandbox
from bot.sandbox.environment import Environment
from tests.rigs.repo import Executable, Repo
from tests.rigs.web import web

# Leaves a value that differs at each run, in the home and in an ignored file.
STAMP = "mkdir -p build/deep && echo $RANDOM$RANDOM | tee ~/stamp > build/deep/stamp"
BUILD = f"{STAMP} && cat src/*.txt > build/all && cp src/a.txt ~/installed && cp src/a.txt src/a.generated"
OUTPUTS = "cat build/all ~/installed src/a.generated"


@pytest.fixture
def repo(tmp_path):
    start = {".gitignore": "build/\n", "src/a.txt": "a", "src/a.h": "", "tests/t.txt": "", "package.json": "{}"}
    return Repo.create(tmp_path / "repo", start)


@pytest.fixture
def environment(repo, sandbox, tmp_path):
    def with_config(**config):
        made = sandbox(**config)
        return Environment(repo.repository, made.config, made, tmp_path / "cache")

    return with_config


@pytest.fixture(params=["overlays", "copies", "no sandbox"])
def anywhere(request, environment, monkeypatch):
    if request.param == "copies":
        monkeypatch.setattr(Sandbox, "has_overlays", False)
    return lambda **config: environment(enabled=request.param != "no sandbox", **config)


def say(checkout, line):
    return checkout.box.run(line, timeout=30).stdout


def run(environment, revision, line, base=None):
    with environment.checkout(revision, base or revision) as checkout:
        return say(checkout, line)


def test_setup_runs_once_and_no_checkout_sees_what_another_wrote(repo, anywhere):
    place, base = anywhere(setup=STAMP), repo.head()
    stamp = run(place, base, "cat ~/stamp; rm -r build; echo spoiled | tee ~/stamp stray $TMPDIR/stray >/dev/null")
    change = repo.commit({"src/a.txt": "new"})
    assert run(place, change, "cat ~/stamp build/deep/stamp src/a.txt stray $TMPDIR/stray", base) == f"{stamp * 2}new"


def test_one_install_serves_later_bases_and_processes_until_a_manifest_changes(repo, environment, tmp_path):
    stamp = run(environment(setup=STAMP), repo.head(), "cat ~/stamp")
    for change in ({"src/a.txt": "b", "new.txt": ""}, {"tests/t.txt": None, "src/more/c.txt": ""}):
        assert run(environment(setup=STAMP), repo.commit(change), "cat ~/stamp") == stamp
    assert len(list(tmp_path.glob("cache/*/built"))) == 1
    assert run(environment(setup=STAMP), repo.commit({"package.json": "{ }"}), "cat ~/stamp") not in (stamp, "")


def test_what_setup_builds_comes_from_the_checkouts_own_tree(repo, anywhere):
    place, base = anywhere(setup=BUILD), repo.head()
    edited, added = repo.commit({"src/a.txt": "b"}), repo.commit({"src/z.txt": "z"})
    assert run(place, edited, OUTPUTS, base) == "bbb"
    with place.checkout(added, base) as checkout:
        assert say(checkout, OUTPUTS) == "bzbb"
        checkout.switch(base)
        assert say(checkout, OUTPUTS) == "aaa"
        assert checkout.snapshot() == repo.head(f"{base}^{{tree}}")


def test_old_code_with_new_tests_needs_no_build_of_its_own(repo, environment):
    place, base = environment(setup=BUILD), repo.head()
    crossed = repo.commit({"tests/t.txt": "new", "tests/u.txt": ""})
    assert run(place, crossed, "cat ~/stamp", base) == run(place, base, "cat ~/stamp")


@pytest.mark.parametrize(
    ("setup", "change", "expected"),
    [
        ("git show HEAD:src/a.txt > ~/out", {"src/a.txt": "b"}, "b"),
        ("ls tests > ~/out", {"tests/t.txt": None, "tests/u.txt": ""}, "u.txt\n"),
        ("if test -f extra.cfg; then cp extra.cfg ~/out; fi", {"extra.cfg": "b"}, "b"),
        ("cat src/b.h > ~/out || cat src/a.h > ~/out", {"src/b.h": "b"}, "b"),
        ("mv src/a.txt ~/out", {"src/a.txt": "b"}, "b"),
        ("ln src/a.txt linked; mv linked ~/out", {"src/a.txt": "b"}, "b"),
    ],
)
def test_a_file_that_setup_uses_without_plainly_reading_it_counts_too(repo, environment, setup, change, expected):
    base = repo.head()
    assert run(environment(setup=setup), repo.commit(change), "cat ~/out", base) == expected


def test_a_proof_runs_committed_code_as_setup_generates_it(repo, environment):
    base, change = repo.commit({"generated.txt": "a"}), repo.commit({"src/a.txt": "b"})
    place = environment(setup="cp src/a.txt generated.txt")
    assert run(place, change, "cat generated.txt", base) == "b"
    with place.checkout_to_edit(change, base, "main") as checkout:
        assert say(checkout, "env git diff --name-only") == "src/a.txt\n"


@pytest.mark.parametrize("first", ["mkdir node_modules", "test ! -d node_modules || exit 0; mkdir node_modules"])
def test_a_setup_that_cannot_run_twice_in_one_place_starts_from_nothing(repo, environment, first):
    base, change = repo.commit({"main.c": "a"}), repo.commit({"main.c": "b"})
    assert run(environment(setup=f"{first}; cp main.c ~/out"), change, "cat ~/out", base) == "b"


def test_a_rebuild_keeps_node_modules_and_learns_what_it_newly_copied(repo, environment):
    setup = "test -d node_modules/a || { mkdir -p node_modules/a; echo $RANDOM$RANDOM > node_modules/a/b; }; sleep 0.02"
    place, base = environment(setup=f"{setup}; cp $(cat pick/*) ~/out"), repo.commit({"pick/a.js": "src/a.txt"})
    installed = run(place, base, "cat node_modules/a/b")
    for change, expected in (({"pick/a.js": "tests/t.txt"}, "\n"), ({"tests/t.txt": "t"}, "t")):
        assert run(place, repo.commit(change), "cat node_modules/a/b ~/out", base).endswith(expected)
    assert run(place, repo.head("HEAD~"), "cat node_modules/a/b", base) == installed


def test_on_a_disk_that_cannot_tell_what_was_read_every_tree_is_set_up(repo, environment, monkeypatch):
    monkeypatch.setattr("bot.sandbox.setups.CANARY", "true")
    place, base = environment(setup=STAMP), repo.head()
    assert run(place, repo.commit({"tests/t.txt": "t"}), "cat ~/stamp", base) != run(place, base, "cat ~/stamp")


def test_an_agents_commands_run_what_is_built_from_its_edits(repo, anywhere):
    base = repo.head()
    with anywhere(setup=BUILD).checkout_to_edit(base, base, "main") as checkout:
        files.write(checkout.box.root, "src/a.txt", "b")
        assert say(checkout, f"env {OUTPUTS}") == "bbb"
        files.delete(checkout.box.root, "src/a.txt")
        broken = checkout.box.run(f"env {OUTPUTS}", timeout=30)
        assert broken.stdout == ""
        assert "What `setup` builds is missing" in broken.stderr
        files.write(checkout.box.root, "src/a.txt", "c")
        assert say(checkout, f"env {OUTPUTS}") == "ccc"
        assert checkout.box.read("build/all") == b"c"
        assert [change.path for change in repo.repository.changes(base, checkout.snapshot())] == ["src/a.txt"]


def test_a_rebuild_loses_no_edit_to_what_setup_had_made(repo, anywhere):
    setup = "mkdir -p made; cp src/a.txt made/copy; test -f pins || echo old > pins"
    with anywhere(setup=setup).checkout_to_edit(repo.head(), repo.head(), "main") as checkout:
        say(checkout, "echo new > pins; echo mine > made/mine; printf b > src/a.txt")
        assert say(checkout, "env cat pins made/mine made/copy") == "new\nmine\nb"
        changes = repo.repository.changes(repo.head(), checkout.snapshot())
    assert [change.path for change in changes] == ["made/mine", "pins", "src/a.txt"]


def test_bytecode_never_outlives_its_source(repo, environment):
    base, change = repo.commit({"m.py": "x = 1"}), repo.commit({"m.py": "x = 2"})
    line = "touch -d 2020-01-01 m.py; python -Sc 'import m; print(m.x)'"
    with environment().checkout(base, base) as checkout:
        assert say(checkout, line) == "1\n"
        checkout.switch(change)
        assert say(checkout, line) == "2\n"
        files.write(checkout.box.root, "m.py", "x = 3")
        assert say(checkout, line) == "3\n"


def test_a_setup_of_several_lines_fails_at_the_first_that_does(repo, environment):
    with pytest.raises(StepError, match="exited with 1"):
        run(environment(setup="false\ntrue"), repo.head(), "true")


def test_a_changes_setup_reaches_no_new_host(repo, environment):
    with web() as server:
        fetch = f"printf 'GET {server.url}/ HTTP/1.1\\r\\n\\r\\n' >&3; cat <&3; exit 1"
        place = environment(setup="test ! -f fetch.sh || bash fetch.sh 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}")
        base, change = repo.head(), repo.commit({"fetch.sh": fetch})
        with pytest.raises(StepError, match=f"{server.host} is not granted") as failed:
            run(place, change, "true", base)
    assert failed.value.code == "setup_failed"
    assert server.asked == []


def test_a_build_tool_reaches_the_mirrors_while_it_tests_and_other_commands_do_not(repo, environment, monkeypatch):
    with web() as server:
        monkeypatch.setenv("PIP_INDEX_URL", server.url)
        script = Executable(f"#!/bin/bash\nexec 3<>/dev/tcp/127.0.0.1/{server.server_port}\n")
        head = repo.commit({"mvnw": script, "other": script})
        with environment().checkout(head, head) as checkout:
            assert run_tests(checkout.box, "./mvnw test", 30).ok
            assert not run_tests(checkout.box, "./other test", 30).ok


def test_git_works_in_a_checkout_and_the_users_own_is_not_there(repo, environment):
    line = f"git log --format=%s; git status --short; ls {repo.path} {repo.path}/.git/objects"
    assert run(environment(), repo.head(), line) == "Start\n"


def test_git_shows_an_agent_its_change_against_the_base(repo, environment):
    base, change = repo.head(), repo.commit({"src/a.txt": "b", "new.txt": "n", "tests/t.txt": None})
    with environment().checkout_to_edit(change, base, "main") as checkout:
        assert say(checkout, "git status --short") == "AM new.txt\n M src/a.txt\n D tests/t.txt\n"
        for against in ("", "main", "origin/main", "HEAD"):
            assert say(checkout, f"git diff --name-only {against}") == "new.txt\nsrc/a.txt\ntests/t.txt\n"
        assert say(checkout, "git stash -q; cat src/a.txt new.txt; git stash pop -q; cat src/a.txt new.txt") == "abn"


def test_a_throwaway_copy_is_writable_and_leaves_no_trace(repo, anywhere):
    with anywhere(setup=STAMP).checkout(repo.head(), repo.head()) as checkout:
        stamp = say(checkout, "cat ~/stamp")
        with checkout.box.throwaway() as copy:
            copy.run("echo b > src/a.txt; cp build/deep/stamp made; echo x >> ~/stamp", timeout=30, writes=())
            assert copy.run("cat src/a.txt made ~/stamp", timeout=30, writes=()).stdout == f"b\n{stamp}{stamp}x\n"
        assert say(checkout, "cat src/a.txt made ~/stamp") == f"a{stamp}"


def test_the_cache_keeps_to_its_limit_but_spares_what_is_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 250_000)
    kept = cache.Cache(tmp_path)

    def add(group):
        return kept.add(group, lambda folder: (folder / "data").write_bytes(b"x" * 100_000))

    in_use = add("a")
    for group in "bcd":
        add(group)
    assert sorted(path.name[0] for path in tmp_path.iterdir()) == ["a", "c", "d"]
    del in_use
    add("e")
    assert sorted(path.name[0] for path in tmp_path.iterdir()) == ["d", "e"]


def test_each_of_many_commands_sees_the_files_as_they_are_then(repo, environment):
    with environment(setup=STAMP).checkout(repo.head(), repo.head()) as checkout:
        for number in range(5):
            files.write(checkout.box.root, f"src/{number}", f"é{number}")
            ran = checkout.box.run(f"cat src/{number} - src/{number + 1}; rm src/{number}", timeout=30, stdin="!")
            assert ran.stdout == f"é{number}!"
