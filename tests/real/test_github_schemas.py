"""The test GitHub, held against GitHub's published REST description and GraphQL schema."""

import json
import zipfile
from io import BytesIO

import graphql
import httpx
import jsonschema
import pytest

from tests.rigs import outside
from tests.rigs.github.graphql_api import SDL
from tests.rigs.github.routing import ROUTES
from tests.rigs.github.site import GitHub

pytestmark = pytest.mark.real

# A state that GitHub has, but that the test GitHub never enters or offers as a filter, may be left out of these.
PARTIAL_ENUMS = {"RepositoryRuleType", "IssueTimelineItemsItemType", "PullRequestTimelineItemsItemType"}


@pytest.fixture(scope="module")
def description():
    def or_null(schema):  # OpenAPI 3.0's one departure from JSON Schema that matters here
        return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") is True else schema

    file = outside.npm_source("@octokit/openapi", "24.0.0") / "generated/api.github.com.json"
    return json.loads(file.read_bytes(), object_hook=or_null)


@pytest.fixture(scope="module")
def published():
    file = outside.npm_source("@octokit/graphql-schema", "16.0.0") / "schema.graphql"
    return graphql.build_schema(file.read_text(), assume_valid=True, no_location=True)


class Client:
    def __init__(self, github, http):
        self.github, self.http = github, http

    def __call__(self, line, status=200, token=None, **body):
        method, _, path = line.partition(" ")
        url = f"{self.github.api_url}/repos/{self.github.name}{path}"
        headers = {"Authorization": f"Bearer {token or self.github.token}"}
        response = self.http.request(method, url, json=body or None, headers=headers)
        assert response.status_code == status, response.text
        if status == 302:
            return self.http.get(response.headers["Location"]).content
        return response.json() if response.content else None


def propose(github, call, branch):
    base = call("GET /git/ref/heads/main")["object"]["sha"]
    blob = call("POST /git/blobs", 201, content="aGk=", encoding="base64")["sha"]
    tree = call("POST /git/trees", 201, base_tree=base, tree=[{"path": f"src/{branch}", "mode": "100644", "sha": blob}])
    commit = call("POST /git/commits", 201, message="Greet", tree=tree["sha"], parents=[base])
    call("POST /git/refs", 201, ref=f"refs/heads/{branch}", sha=base)
    call("POST /pulls", 422, title="Greet", head=branch, base="main")
    call(f"PATCH /git/refs/heads/{branch}", sha=commit["sha"])
    pull = github.pull(call("POST /pulls", 201, title="Greet", head=branch, base="main")["number"])
    assert github.read(f"src/{branch}", pull) == "hi"
    return pull


def settings_story(github, call):
    github.protect("release", reviews=1, checks=("build",), signatures=True, linear=True, queue=True)
    github.protect(classic=True, reviews=1, checks=("build",))
    call("GET")
    assert len(call("GET /rules/branches/release")) == 7
    assert call("GET /branches/main")["protection"]["enabled"]
    assert call("GET /collaborators/triager/permission")["permission"] == "read"
    call("GET /collaborators/nobody/permission", 404)
    call("GET /actions/permissions/workflow", 403)
    call("GET /actions/permissions/workflow", token=github.mint("maintainer"))


def issue_story(github, call):
    number = call("POST /issues", 201, title="Greet", labels=["autodev"])["number"]
    call("POST /issues", 403, token=github.read_token, title="Greet")
    call(f"POST /issues/{number}/labels", labels=["bug"])
    call(f"POST /issues/{number}/comments", 422, body="x" * 65_537)
    comment = call(f"POST /issues/{number}/comments", 201, body="Working")["id"]
    call(f"PATCH /issues/comments/{comment}", body="Done")
    assert call(f"GET /issues/comments/{comment}")["body"] == "Done"
    for _ in range(30):
        last = github.comment(number, "Thanks", by="leaver")
    github.delete_account("leaver")
    assert len(call(f"GET /issues/{number}/comments")) == 30
    (shown,) = call(f"GET /issues/{number}/comments?page=2")
    assert [(each["id"], each["user"]) for each in call(f"GET /issues/comments?since={shown['updated_at']}")] == [
        (last.id, None)
    ]
    call(f"PATCH /issues/{number}", state="closed", state_reason="completed")
    assert call(f"GET /issues/{number}")["state"] == "closed"


def review_story(github, call):
    github.add_ci("build")
    pull = propose(github, call, "first")
    path = f"/pulls/{pull.number}"
    call("POST /pulls", 422, title="Again", head="first", base="main")
    call(f"PATCH {path}", body="Fixes #1")
    call(f"POST {path}/reviews", 422, event="APPROVE")
    call(f"POST {path}/reviews", event="COMMENT", comments=[{"path": "src/first", "line": 1, "body": "Why?"}])
    (review,), (remark,) = pull.reviews, pull.reviews[0].inline
    assert call(f"POST {path}/comments/{remark.id}/replies", 201, body="Because.")["in_reply_to_id"] == remark.id
    assert call(f"GET /pulls/comments/{remark.id}")["pull_request_review_id"] == review.id
    call(f"GET {path}/reviews/{review.id}")
    call(f"POST {path}/requested_reviewers", 422, reviewers=["stranger"])
    call(f"POST {path}/requested_reviewers", 201, reviewers=["maintainer"])
    call("POST /check-runs", 201, name="notes", head_sha=pull.head, conclusion="neutral")
    assert call("GET /commits?path=README.md")[0]["author"]["login"] == "maintainer"
    github.approve(pull)
    github.settings.mergeable_delay = 1
    github.commit({"moved": "the base"})
    assert [call(f"GET {path}")["mergeable_state"] for _ in range(2)] == ["unknown", "blocked"]
    approved = pull.head
    call(f"PUT {path}/update-branch", 202)
    assert call(f"GET {path}/reviews")[-1]["commit_id"] == approved != pull.head
    assert call(f"GET {path}/comments")[0]["line"] == 1
    call(f"PUT {path}/merge", 405, sha=pull.head)

    github.approve_runs(pull)
    job = github.report_check(pull, "build", "failure", log="1 failed")
    assert call(f"GET /check-runs/{job.id}")["conclusion"] == "failure"
    assert b"1 failed" in call(f"GET /actions/jobs/{job.id}/logs", 302)
    call(f"POST /actions/runs/{job.run.id}/rerun-failed-jobs", 201)
    assert github.report_check(pull, "build").id != job.id
    call(f"POST /statuses/{pull.head}", 201, state="success", context="proof")
    call(f"PUT {path}/merge", 409, sha=approved)
    call(f"PUT {path}/merge", sha=pull.head, merge_method="squash")
    assert call(f"GET {path}")["merged"]
    assert github.files() == github.files(pull)
    call("DELETE /git/refs/heads/first", 204)
    github.open_pull("From a fork", {"fork": "yes"}, branch="first", by="outsider")
    assert len(call("GET /pulls?state=all")) == 2
    assert len(call("GET /issues?state=all")) == 3


def queue_story(github, call):
    github.protect(queue=True)
    github.settings.hold_merges = True
    pull = propose(github, call, "second")
    path = f"/pulls/{pull.number}/merge-async"

    def ask():
        ticket = call(f"PUT {path}", 202, github.app_token, sha=pull.head)["details"]["uuid"]
        call(f"PUT {path}", 409, sha=pull.head)
        assert call(f"GET {path}/{ticket}")["status"] == "pending"
        github.finish_merges()
        return call(f"GET {path}/{ticket}")["status"]

    assert ask() == "failed"
    github.approve(pull)
    github.report_check(pull, "build")
    assert ask() == "enqueued"
    github.run_queue()
    assert call(f"PUT {path}", sha=pull.head)["details"]["sha"] == github.tip()
    closed = propose(github, call, "third")
    github.close(closed)
    call(f"PUT /pulls/{closed.number}/merge-async", 400, sha=closed.head)


def workflow_story(github, call):
    github.add_workflow("work.yml", inputs=["run"], run_name="${{ inputs.run && format('work {0}', inputs.run) }}")
    path = "/actions/workflows/work.yml"
    call(f"POST {path}/dispatches", 422, ref="main", inputs={"unknown": "a"})
    call(f"POST {path}/dispatches", 204, ref="main", inputs={"run": "a"})
    run = call(f"POST {path}/dispatches", ref="main", inputs={"run": "b"}, return_run_details=True)["workflow_run_id"]
    assert [each["display_title"] for each in call(f"GET {path}/runs")["workflow_runs"]] == ["work b", "work a"]
    github.upload_artifact(github.dispatches()[-1], "parcel", {"events": "[]"})
    github.finish_run(github.dispatches()[-1])
    assert call(f"GET /actions/runs/{run}")["status"] == "completed"
    (artifact,) = call(f"GET /actions/runs/{run}/artifacts?name=parcel")["artifacts"]
    assert call("GET /actions/artifacts?name=parcel")["artifacts"] == [artifact]
    assert zipfile.ZipFile(BytesIO(call(f"GET /actions/artifacts/{artifact['id']}/zip", 302))).read("events") == b"[]"


@pytest.fixture(scope="module")
def requests(tmp_path_factory):
    with GitHub(tmp_path_factory.mktemp("github")) as github, httpx.Client(trust_env=False) as http:
        for story in (settings_story, issue_story, review_story, queue_story, workflow_story):
            story(github, Client(github, http))
    return github.api_requests()


def departures(description, request, data):
    answers = description["paths"][request.route][request.method.lower()]["responses"]
    if request.status >= 400 and "documentation_url" in data:  # the description lists only some refusals
        kind = "validation-error" if request.status == 422 else "basic-error"
        schemas = [{"$ref": f"#/components/schemas/{name}"} for name in (kind, "validation-error-simple")]
        schema = {"anyOf": schemas}
    elif content := answers[str(request.status)].get("content"):
        schema = content["application/json"]["schema"]
    else:
        schema = {"type": "null"}
    validator = jsonschema.Draft4Validator({"allOf": [schema], "components": description["components"]})
    errors = [jsonschema.exceptions.best_match([error]) for error in validator.iter_errors(data)]
    return [f"{request}: {error.json_path}: {error.message[-200:]}" for error in errors]


def test_the_stories_take_every_route(requests):
    taken = {(request.method, request.route) for request in requests if request.status < 400}
    assert taken == {(route.method, route.template) for route in ROUTES}


def test_every_rest_answer_fits_the_published_description(description, requests):
    assert [text for each in requests for text in departures(description, each, each.response.data)] == []


def test_an_answer_that_does_not_fit_is_noticed(description, requests):
    opened = next(request for request in requests if (request.line, request.status) == ("POST /pulls", 201))
    assert departures(description, opened, opened.response.data | {"number": None})


def claims(schema, name):
    """All that a schema says of one type, as comparable sentences."""
    kind = schema.type_map[name]
    yield f"{name} is a {type(kind).__name__}"
    yield from (f"{name} implements {each}" for each in getattr(kind, "interfaces", ()))
    yield from (f"{name} may be {each}" for each in [*getattr(kind, "types", ()), *getattr(kind, "values", ())])
    for key, field in getattr(kind, "fields", {}).items():
        arguments = getattr(field, "args", {})
        required = sorted(word for word, each in arguments.items() if graphql.is_required_argument(each))
        yield f"{name}.{key}: {field.type}, which requires {required}"
        for word, each in arguments.items():
            default = each.ast_node and each.ast_node.default_value
            yield f"{name}.{key}({word}: {each.type} = {default and graphql.print_ast(default)})"


def test_the_served_graphql_schema_is_part_of_the_published_one(published):
    served = graphql.build_schema(SDL.read_text())
    for name, kind in served.type_map.items():
        ours, theirs = set(claims(served, name)), set(claims(published, name))
        assert ours - theirs == set()
        if graphql.is_enum_type(kind) and name not in PARTIAL_ENUMS:
            assert ours == theirs
