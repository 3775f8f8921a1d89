"""Issues, and what pull requests share with them: labels, comments, edits and closing."""

import re

from tests.rigs.github.model import Comment, Event, Issue, Pull, Refusal, invalid

BODY_LIMIT = 65_536
TITLE_LIMIT = 256
CODE = re.compile(r"^(`{3,}|~{3,}).*?(?:^\1|\Z)|(`+)[^`].*?\2|<!--.*?-->", re.DOTALL | re.MULTILINE)
CLOSING = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:(?:{0})?#|https?://\S+/{0}/issues/)(\d+)\b"


def check_text(resource, title=None, body=None):
    if body and len(body) > BODY_LIMIT:
        raise invalid(resource, f"body is too long (maximum is {BODY_LIMIT} characters)", "body")
    if title is not None and not title.strip():
        raise invalid(resource, "title can't be blank", "title")
    if title and len(title) > TITLE_LIMIT:
        raise invalid(resource, f"title is too long (maximum is {TITLE_LIMIT} characters)", "title")


def create(world, account, title, body, kind=Issue, **more):
    check_text("Issue", title or "", body)
    number, now = len(world.issues) + 1, world.now()
    issue = kind(
        id=world.new_id(), number=number, title=title, body=body or "", author=account, created=now, updated=now, **more
    )
    world.issues[number] = issue
    return issue


def record(world, issue, kind, account, **more):
    issue.updated = world.now()
    issue.events.append(Event(world.new_id(), kind, account, issue.updated, **more))


def can_triage(account):
    return account.is_bot or account.can_write or account.role == "triage"


def require_say(account, issue):
    if account is not issue.author and not can_triage(account):
        raise Refusal(403, "Must have admin rights to Repository.")


def edit(world, account, issue, title=None, body=None):
    require_say(account, issue)
    check_text("Issue", title, body)
    if title not in (None, issue.title):
        record(world, issue, "renamed", account, titles=(issue.title, title))
        issue.title = title
    if body not in (None, issue.body):
        issue.body = body
        issue.edited = issue.updated = world.now()


def define_label(world, name, color="ededed", description=None):
    """Labels differ only beyond their case."""
    label = {"id": world.new_id(), "name": name, "color": color, "description": description}
    return world.labels.setdefault(name.lower(), label)


def set_labels(world, account, issue, names):
    names = list(dict.fromkeys(define_label(world, name)["name"] for name in names))
    for name in issue.labels:
        if name not in names:
            record(world, issue, "unlabeled", account, label=name)
    for name in names:
        if name not in issue.labels:
            record(world, issue, "labeled", account, label=name)
    issue.labels = names


def relabel(world, account, issue, add=(), remove=None):
    if not can_triage(account):
        raise Refusal(403, "Must have admin rights to Repository.")
    kept = [name for name in issue.labels if name.lower() != (remove or "").lower()]
    if remove and kept == issue.labels:
        raise Refusal(404, "Label does not exist")
    set_labels(world, account, issue, [*kept, *add])


def close(world, account, issue, reason=None):
    if issue.state == "closed":
        return
    issue.state, issue.closed, issue.closed_by = "closed", world.now(), account
    if isinstance(issue, Pull):
        issue.queued = None
    else:
        issue.state_reason = reason or "completed"
    record(world, issue, "closed", account)


def reopen(world, account, issue):
    if issue.state == "closed":
        issue.state, issue.closed, issue.closed_by, issue.state_reason = "open", None, None, "reopened"
        record(world, issue, "reopened", account)


def _check_comment(body):
    if not (body or "").strip():
        raise invalid("IssueComment", "Body cannot be blank", "body")
    check_text("IssueComment", body=body)


def comment(world, account, issue, body):
    _check_comment(body)
    issue.updated = world.now()
    made = Comment(world.new_id(), issue.number, account, body, issue.updated)
    issue.comments.append(made)
    world.comments[made.id] = made
    return made


def edit_comment(world, account, comment, body):
    require_say(account, comment)
    _check_comment(body)
    if body != comment.body:
        comment.body, comment.edited = body, world.now()


def delete_comment(world, account, comment):
    require_say(account, comment)
    world.issues[comment.on].comments.remove(world.comments.pop(comment.id))


def named_by_keyword(world, text):
    numbers = dict.fromkeys(map(int, re.findall(CLOSING.format(re.escape(world.full_name)), text)))
    return [world.issues[number] for number in numbers if type(world.issues.get(number)) is Issue]


def closed_by(world, pull):
    """The issues that merging the pull request would close."""
    return named_by_keyword(world, CODE.sub(" ", pull.body)) if pull.base == world.default_branch else []
