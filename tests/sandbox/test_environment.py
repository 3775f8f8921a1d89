import pytest

from bot.errors import StepError
from bot.sandbox.environment import Environment
from tests.rigs.repo import Repo
from tests.rigs.web import web

# Leaves a value that differs at each run, in the home and in an ignored file.
STAMP = "mkdir -p build/deep && echo $RANDOM$RANDOM | tee ~/stamp > build/deep/stamp"


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo", {".gitignore": "build/\n", "code.txt": "old", "package.json": "{}"})


@pytest.fixture
def run(repo, sandbox, tmp_path):
    base = repo.head()

    def with_config(**config):
        made = sandbox(**config)
        environment = Environment(repo.repository, made.config, made, tmp_path / "cache")

        def at(revision, line):
            with environment.checkout(revision, base) as checkout:
                return checkout.box.run(line, timeout=30).stdout

        return at

    return with_config


@pytest.mark.parametrize("enabled", [True, False])
def test_setup_runs_once_and_every_checkout_gets_a_fresh_copy(repo, run, enabled):
    at, base = run(setup=STAMP, enabled=enabled), repo.head()
    stamp = at(base, "cat ~/stamp; echo spoiled | tee ~/stamp build/deep/stamp stray $TMPDIR/stray >/dev/null")
    change = repo.commit({"code.txt": "new"})
    assert at(change, "cat ~/stamp build/deep/stamp code.txt stray $TMPDIR/stray") == f"{stamp}{stamp}new"


def test_its_result_serves_later_processes_until_a_manifest_changes(repo, run):
    stamp = run(setup=STAMP)(repo.head(), "cat ~/stamp")
    assert run(setup=STAMP)(repo.head(), "cat ~/stamp") == stamp
    assert run(setup=STAMP)(repo.commit({"package.json": "{ }"}), "cat ~/stamp") not in (stamp, "")


def test_a_changes_setup_reaches_no_new_host(repo, run):
    with web() as server:
        fetch = f"printf 'GET {server.url}/ HTTP/1.1\\r\\n\\r\\n' >&3; cat <&3; exit 1"
        at = run(setup="test ! -f fetch.sh || bash fetch.sh 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}")
        change = repo.commit({"package.json": "{ }", "fetch.sh": fetch})
        with pytest.raises(StepError, match=f"{server.host} is not granted") as failed:
            at(change, "true")
    assert (failed.value.code, server.asked) == ("setup_failed", [])


def test_git_works_in_a_checkout_and_the_users_own_is_not_there(repo, run):
    assert run()(repo.head(), f"git log --format=%s; git status --short; cat {repo.path}/code.txt") == "Start\n"
