"""The parts of GitHub's event payloads that workflows read, and the filters under `on`, which act does not apply."""

from fnmatch import fnmatchcase

REPOSITORY = "acme/widgets"


def sender(login):
    return {"sender": {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}}


def push(*paths, branch="main", message="Change files", by="maintainer"):
    commit = {"message": message, "modified": paths}
    return "push", {"ref": f"refs/heads/{branch}", "head_commit": commit, **sender(by)}


def issue(action, *labels, label=None, body="", by="maintainer"):
    about = {"issue": {"body": body, "labels": [{"name": name} for name in labels]}}
    return "issues", {"action": action, **about, **({"label": {"name": label}} if label else {}), **sender(by)}


def comment(body, *labels, on="", by="maintainer"):
    return "issue_comment", issue("created", *labels, body=on, by=by)[1] | {"comment": {"body": body}}


def pull(action, branch, repository=REPOSITORY, by="maintainer"):
    head = {"ref": branch, "repo": {"full_name": repository}}
    return "pull_request", {"action": action, "number": 1, "pull_request": {"head": head}, **sender(by)}


def review(branch, **details):
    return "pull_request_review", pull("submitted", branch, **details)[1] | {"review": {"state": "approved"}}


def workflow_run(name, branch, conclusion="success", repository=REPOSITORY):
    run = {"name": name, "head_branch": branch, "conclusion": conclusion, "head_repository": {"full_name": repository}}
    return "workflow_run", {"action": "completed", "workflow_run": run}


def check_suite(branch):
    return "check_suite", {"action": "completed", "check_suite": {"head_branch": branch}}


def status(state, branch, context="other/ci"):
    return "status", {"state": state, "context": context, "branches": [{"name": branch}]}


def listens(definition, event, payload):
    if event not in definition["on"]:
        return False
    run = payload.get("workflow_run", {})
    facts = {
        "types": [payload.get("action")],
        "branches": [run.get("head_branch") or payload.get("ref", "").removeprefix("refs/heads/")],
        "paths": payload.get("head_commit", {}).get("modified"),
        "workflows": [run.get("name")],
    }
    filters = definition["on"][event] if isinstance(definition["on"], dict) else None
    return all(
        any(fnmatchcase(fact, pattern) for fact in facts[key] for pattern in patterns)
        for key, patterns in (filters.items() if isinstance(filters, dict) else ())
        if key != "inputs"
    )
