"""REST: issues, their labels and their comments."""

from datetime import datetime

from tests.rigs.github import issues, pulls, shapes
from tests.rigs.github.model import Pull, invalid
from tests.rigs.github.routing import route
from tests.rigs.github.world import found

EITHER = "issues|pull_requests"


def _to_change(call, number):
    issue = call.world.issue(number)
    call.token.require("pull_requests" if isinstance(issue, Pull) else "issues", "write")
    return issue


def _since(call, items, updated):
    """GitHub's times are whole seconds, and `since` includes its own."""
    try:
        since = datetime.fromisoformat(call.query.get("since", "1970-01-01T00:00:00Z")).timestamp()
    except ValueError:
        raise invalid("Issue", "The since parameter needs to be in ISO 8601 format", "since") from None
    return [item for item in items if int(updated(item)) >= since]


def _last_change(comment):
    return comment.edited or comment.created


@route("GET /issues", EITHER)
def list_issues(call):
    query = call.query
    labels = set(filter(None, query.get("labels", "").lower().split(",")))
    shown = [
        issue
        for issue in _since(call, call.world.issues.values(), lambda issue: issue.updated)
        if query.get("state", "open") in ("all", issue.state)
        and query.get("creator", issue.author.login).lower() == issue.author.login.lower()
        and labels <= {name.lower() for name in issue.labels}
    ]
    if query.get("sort") == "updated":
        shown.sort(key=lambda issue: issue.updated)
    return call.page(shown if query.get("direction") == "asc" else shown[::-1], shapes.issue)


@route("POST /issues", "issues", 201)
def create_issue(call):
    issue = issues.create(call.world, call.account, call.need("title"), call.body.get("body"))
    if issues.can_triage(call.account):
        issues.set_labels(call.world, call.account, issue, call.body.get("labels", ()))
    return shapes.issue(call.world, issue)


@route("GET /issues/{issue_number}", EITHER)
def get_issue(call, number):
    return call.rendered(shapes.issue(call.world, call.world.issue(number)))


@route("PATCH /issues/{issue_number}", EITHER)
def update_issue(call, number):
    issue = _to_change(call, number)
    update(call, issue)
    if "labels" in call.body and issues.can_triage(call.account):
        issues.set_labels(call.world, call.account, issue, call.body["labels"])
    return shapes.issue(call.world, issue)


def update(call, issue):
    issues.edit(call.world, call.account, issue, call.body.get("title"), call.body.get("body"))
    if "state" in call.body:
        pulls.set_state(call.world, call.token, issue, call.body["state"], call.body.get("state_reason"))


@route("POST /issues/{issue_number}/labels", EITHER)
def add_labels(call, number):
    issue = _to_change(call, number)
    issues.relabel(call.world, call.account, issue, call.body if isinstance(call.body, list) else call.need("labels"))
    return [shapes.label(call.world, name) for name in issue.labels]


@route("GET /issues/comments", EITHER)
def list_all_comments(call):
    shown = _since(call, call.world.comments.values(), _last_change)
    if call.query.get("sort") == "updated":
        shown.sort(key=_last_change)
    backwards = "sort" in call.query and call.query.get("direction") == "desc"  # ignored without `sort`
    return call.page(shown[::-1] if backwards else shown, shapes.comment)


@route("GET /issues/{issue_number}/comments", EITHER)
def list_comments(call, number):
    return call.page(_since(call, call.world.issue(number).comments, _last_change), shapes.comment)


@route("POST /issues/{issue_number}/comments", EITHER, 201)
def create_comment(call, number):
    comment = issues.comment(call.world, call.account, _to_change(call, number), call.need("body"))
    return shapes.comment(call.world, comment)


@route("GET /issues/comments/{comment_id}", EITHER)
def get_comment(call, id):
    return call.rendered(shapes.comment(call.world, found(call.world.comments, id)))


@route("PATCH /issues/comments/{comment_id}", EITHER)
def update_comment(call, id):
    comment = found(call.world.comments, id)
    _to_change(call, comment.on)
    issues.edit_comment(call.world, call.account, comment, call.need("body"))
    return shapes.comment(call.world, comment)
