"""A second opinion on our REST calls, from an emulator that somebody else wrote. It has no GraphQL and no git."""

import json
import socket
import subprocess
from unittest import mock

import httpx
import pytest

from bot.config.model import Config
from bot.forge.github import merging
from bot.forge.github.address import Address
from bot.forge.github.api import Api
from bot.forge.github.forge import GitHubForge
from tests.rigs import outside

pytestmark = pytest.mark.real

LOGINS = ("maintainer", "colleague", "outsider")
SEED = {
    "tokens": {login: {"login": login, "scopes": ["repo", "user"]} for login in LOGINS},
    "github": {
        "users": [{"login": login} for login in LOGINS],
        "repos": [{"owner": "maintainer", "name": "widgets", "auto_init": True}],
    },
}
SERVE = """
import { createEmulator } from "emulate";
await createEmulator(JSON.parse(process.argv[1]));
console.log("ready");
"""


@pytest.fixture(scope="module")
def address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {"service": "github", "hostname": "127.0.0.1", "port": port, "seed": SEED}
    command = [outside.conda("nodejs=24") / "bin/node", "--input-type=module", "-e", SERVE, json.dumps(options)]
    with subprocess.Popen(command, cwd=outside.npm("emulate@0.12.2"), stdout=subprocess.PIPE, env={}) as server:
        try:
            assert server.stdout.readline() == b"ready\n"
            url = f"http://127.0.0.1:{port}"
            yield Address("maintainer", "widgets", url, url, f"{url}/graphql")
        finally:
            server.terminate()


@pytest.fixture
def call(address):
    def call(verb, path, by="maintainer", **body):
        url, headers = f"{address.api}/repos/{address.slug}/{path}", {"Authorization": f"token {by}"}
        reply = httpx.request(verb, url, headers=headers, json=body or None).raise_for_status()
        return reply.json() if reply.content else None

    return call


@pytest.fixture
def forge(address):
    return GitHubForge(address, lambda: "maintainer", None, None, Config())


def test_a_status_comment_on_an_issue(forge, call):
    number, talk = call("POST", "issues", title="Wanted")["number"], forge.conversation
    call("PUT", "collaborators/colleague", permission="admin")  # the emulator says `push` where GitHub says `write`
    assert [login for login in LOGINS if talk.can_write(login)] == ["maintainer", "colleague"]

    copy = call("POST", f"issues/{number}/comments", by="outsider", body="<!-- autodev:status -->\nMine")
    ours = talk.say(number, "status", "Working")
    assert talk.say(number, "status", "Waiting") == talk.say(number, "status", "Done", ours) == ours
    assert [comment["body"][-4:] for comment in call("GET", f"issues/{number}/comments")] == ["Mine", "Done"]
    assert [(each.id, each.on, each.author) for each in talk.comments(number)] == [(copy["id"], number, "outsider")]

    talk.close_issue(number)
    assert call("GET", f"issues/{number}")["state_reason"] == "completed"


def test_a_pull_request_from_opening_to_merge(address, forge, call):
    call("POST", "git/refs", ref="refs/heads/autodev/a", sha=call("GET", "branches/main")["commit"]["sha"])
    head = call("PUT", "contents/a.py", branch="autodev/a", message="Add a", content="YQo=")["commit"]["sha"]
    pull = forge.open_pull("autodev/a", "main", "Add a", "Why")
    forge.edit_pull(pull.number, "Add a.py", "Why")
    assert (pull.head, call("GET", f"pulls/{pull.number}")["title"]) == (head, "Add a.py")

    remark = {"path": "a.py", "line": 1, "position": 1, "body": "Rename it."}
    review = call("POST", f"pulls/{pull.number}/reviews", by="outsider", event="COMMENT", body="Hm", comments=[remark])
    with mock.patch.object(Api, "query", return_value={"repository": {"pullRequest": None}}):  # it has no GraphQL
        (inline,) = forge.conversation.inline_comments(pull.number)
    assert (inline.review, inline.path, inline.body) == (str(review["id"]), "a.py", "Rename it.")

    api = Api(address, lambda: "maintainer", lambda: None)
    answer = merging.merge_now(api, pull, {"merge_method": "squash", "commit_title": "Add a", "commit_message": "Why"})
    assert (answer.state, answer.commit) == ("merged", call("GET", "branches/main")["commit"]["sha"])
