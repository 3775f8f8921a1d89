import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bot.git.remote import ANY, Rejected, Remote, Stale, Unreachable
from tests.rigs.repo import Executable, Repo

TOKEN = "token-made-up-for-this-test"


@pytest.fixture
def server(tmp_path):
    return Repo.create(tmp_path / "server", {"a": "0"}, branch="trunk")


def connect(server, path, *options):
    clone = server.clone(path, *options)
    return clone, Remote(clone.repository, server.url, None)


def test_tips_are_fetched_beside_the_users_refs(server, tmp_path):
    clone, remote = connect(server, tmp_path / "clone")
    before = clone.git("for-each-ref")
    head = server.commit({"a": "1"})
    server.git("tag", "v1")
    server.git("branch", "topic")
    assert (remote.default_branch(), remote.tip("topic"), remote.tip("gone")) == ("trunk", head, None)
    server.git("branch", "-m", "topic", "topic/two")
    assert remote.tip("topic/two") == head
    assert clone.repository.read(head, "a") == b"1"
    assert clone.git("for-each-ref", "refs/heads", "refs/remotes", "refs/tags") == before


@pytest.mark.parametrize("options", [["--depth=1"], []])
def test_history_is_deepened_until_commits_can_merge_and_a_full_clone_stays_full(server, tmp_path, options):
    for number in range(40):
        server.git("commit", "-q", "--allow-empty", "-m", str(number))
    fork = server.head()
    for number in range(5):
        server.commit({"a": str(number + 1)})
    clone, remote = connect(server, tmp_path / "clone", *options)
    server.git("switch", "-qc", "topic", fork)
    topic = server.commit({"b": ""})
    remote.fetch(clone.head(), topic)
    assert clone.repository.merge_base(clone.head(), topic) == fork
    assert clone.git("rev-parse", "--is-shallow-repository") == ("true" if options else "false")


def test_a_push_swaps_every_ref_or_none(server, tmp_path):
    clone, remote = connect(server, tmp_path / "clone", "--depth=1")
    clone.write({".git/hooks/pre-push": Executable("#!/bin/sh\nexit 1\n")})
    one, two = clone.commit({"a": "1"}), clone.commit({"a": "2"})
    remote.push({"refs/heads/x": (one, None)})
    with pytest.raises(Stale):
        remote.push({"refs/heads/x": (two, None), "refs/autodev/y": (two, ANY)})
    assert remote.refs("refs/heads/x", "refs/autodev/y") == {"refs/heads/x": one}
    remote.push({"refs/heads/x": (None, one), "refs/autodev/y": (two, ANY), "refs/autodev/never": (None, ANY)})
    assert remote.refs("refs/heads/x", "refs/autodev/y") == {"refs/autodev/y": two}


def test_a_refusal_is_told_apart_from_a_lost_answer(server, tmp_path):
    clone, remote = connect(server, tmp_path / "clone")
    commit = clone.commit({"a": "1"})
    server.write({".git/hooks/pre-receive": Executable("#!/bin/sh\necho protected branch\nexit 1\n")})
    with pytest.raises(Rejected, match="protected branch"):
        remote.push({"refs/heads/x": (commit, None)})
    hang_up = Executable('#!/bin/sh\n[ "$1" != committed ] || kill -9 $PPID\n')
    server.write({".git/hooks/pre-receive": None, ".git/hooks/reference-transaction": hang_up})
    remote.push({"refs/heads/x": (commit, None)})
    assert server.head("x") == commit


@pytest.fixture
def doorman(monkeypatch):
    """A server that turns everybody away, and notes the credentials that each path was shown."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.shown.append((self.path.split("/")[1], self.headers.get_all("Authorization")))
            self.send_response(301 if self.path.startswith("/moved") else 401)
            self.send_header("Location", self.path.replace("/moved", "/elsewhere"))
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.shown, server.address = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("path", ["repo", "moved"])
def test_the_token_is_the_only_header_follows_no_redirect_and_shows_in_no_error(server, doorman, path):
    server.git("config", f"http.http://{doorman.address}/.extraheader", "Authorization: left by checkout")
    with pytest.raises(Unreachable) as error:
        Remote(server.repository, f"http://user:password@{doorman.address}/{path}", TOKEN).tip("trunk")
    assert doorman.shown == [(path, ["Basic " + b64encode(f"x-access-token:{TOKEN}".encode()).decode()])]
    assert TOKEN not in str(error.value)
    assert "password" not in str(error.value)


def test_without_a_token_the_users_credentials_are_used_also_from_another_repository(server, doorman, tmp_path):
    server.git("config", "credential.helper", "")
    server.git("config", "--add", "credential.helper", "!f() { echo username=me; echo password=mine; }; f")
    remote = Remote(server.repository, f"http://{doorman.address}/repo", None)
    with pytest.raises(Unreachable):
        remote.seen_from(Repo.create(tmp_path / "other").repository).default_branch()
    assert doorman.shown[-1] == ("repo", ["Basic " + b64encode(b"me:mine").decode()])


def test_commits_that_a_shallow_clone_hides_behind_the_base_are_not_taken_for_a_branchs_own(server, tmp_path):
    server.git("checkout", "-q", "-b", "topic")
    own = server.commit({"b": "1"})
    server.git("checkout", "-q", "trunk")
    server.commit({"a": "1"})
    base = server.commit({"a": "2"})
    server.git("checkout", "-q", "topic")
    server.git("merge", "-q", "--no-edit", "trunk")
    head = server.head()
    server.git("checkout", "-q", "trunk")
    clone, remote = connect(server, tmp_path / "clone", "--depth=1")
    remote.fetch(head, base)
    assert clone.git("rev-list", f"{base}..{head}").split() == [head, own]
