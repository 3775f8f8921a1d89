"""Records as the REST API shows them."""

import hashlib
import re
import time

from tests.rigs.github import pulls
from tests.rigs.github.model import Account, Pull

USER_LINKS = "avatar events followers following gists organizations received_events repos starred subscriptions"
REPOSITORY_LINKS = """archive assignees blobs branches collaborators comments commits compare contents contributors
deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams
trees"""
REPOSITORY_COUNTS = """forks forks_count network_count open_issues open_issues_count size stargazers_count
subscribers_count watchers watchers_count"""
REPOSITORY_FLAGS = "archived disabled has_discussions has_downloads has_pages has_projects has_wiki"
GHOST = Account(10137, "ghost")


def stamp(seconds):
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def api(world, path=""):
    return f"{world.url}/api/v3/repos/{world.full_name}{path}"


def web(world, path=""):
    return f"{world.url}/{world.full_name}{path}"


def page(world, issue):
    return web(world, f"/{'pull' if isinstance(issue, Pull) else 'issues'}/{issue.number}")


def _node(kind, id, url, html_url=None):
    return {"id": id, "node_id": f"{kind}_{id}", "url": url} | ({"html_url": html_url} if html_url else {})


def _links(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def _times(created, updated=None):
    return {"created_at": stamp(created), "updated_at": stamp(updated or created)}


def _hrefs(**urls):
    return {"_links": {name: {"href": url} for name, url in urls.items()}}


def _by(world, account):
    return {"user": user(world, account), "author_association": "COLLABORATOR" if account.role else "NONE"}


def user(world, account):
    if account is None or account.deleted:
        return None
    name = account.login.replace("[bot]", "%5Bbot%5D")
    url = f"{world.url}/api/v3/users/{name}"
    kind = "Bot" if account.is_bot else "Organization" if account is world.owner and not account.role else "User"
    facts = {"login": account.login, "type": kind, "site_admin": False, "gravatar_id": ""}
    return _node("U", account.id, url, f"{world.url}/{name}") | _links(url, USER_LINKS) | facts


def repository(world, fork=None):
    owner = fork or world.owner
    name = f"{owner.login}/{world.name}"
    url, html_url = f"{world.url}/api/v3/repos/{name}", f"{world.url}/{name}"
    return {
        **_node("R", owner.id, url, html_url),
        **_links(url, REPOSITORY_LINKS),
        **_times(world.created),
        **dict.fromkeys(REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(["description", "homepage", "language", "license", "mirror_url"]),
        **dict.fromkeys(["clone_url", "git_url", "ssh_url", "svn_url"], f"{html_url}.git"),
        "name": world.name,
        "full_name": name,
        "owner": user(world, owner) or user(world, GHOST),
        "fork": bool(fork),
        "private": world.settings.private,
        "visibility": "private" if world.settings.private else "public",
        "has_issues": True,
        "default_branch": world.default_branch,
        "pushed_at": stamp(world.created),
    }


def label(world, name):
    known = world.labels[name.lower()]
    unarchived = {"default": False, "archived_at": None, "archived_by": None}
    return _node("LA", known["id"], api(world, f"/labels/{known['id']}")) | known | unarchived


def _topic(world, issue):
    return {
        **_by(world, issue.author),
        **_times(issue.created, issue.updated),
        "number": issue.number,
        "title": issue.title,
        "body": issue.body or None,
        "state": issue.state,
        "closed_at": stamp(issue.closed),
        "labels": [label(world, name) for name in issue.labels],
        "locked": False,
        "assignee": None,
        "milestone": None,
        "comments": len(issue.comments),
        "comments_url": api(world, f"/issues/{issue.number}/comments"),
    }


def issue(world, issue):
    url = api(world, f"/issues/{issue.number}")
    shown = _node("I", issue.id, url, page(world, issue)) | _topic(world, issue) | _links(url, "events labels")
    shown |= {"repository_url": api(world), "state_reason": issue.state_reason}
    if isinstance(issue, Pull):
        shown["pull_request"] = _pull_links(world, issue)
    return shown | {"closed_by": user(world, issue.closed_by)}


def _pull_links(world, pull):
    html_url = page(world, pull)
    return {
        "url": api(world, f"/pulls/{pull.number}"),
        "html_url": html_url,
        "diff_url": f"{html_url}.diff",
        "patch_url": f"{html_url}.patch",
        "merged_at": stamp(pull.closed) if pull.merged else None,
    }


def _end(world, branch, commit, fork=None):
    shown = repository(world, fork)
    label = f"{(fork or world.owner).login}:{branch}"
    return {"label": label, "ref": branch, "sha": commit, "repo": shown, "user": shown["owner"]}


def listed_pull(world, pull):
    links = _pull_links(world, pull)
    url, issue_url = links["url"], api(world, f"/issues/{pull.number}")
    related = {name: f"{url}/{name}" for name in ("commits", "statuses", "review_comment", "review_comments")}
    topic = _topic(world, pull)
    del topic["comments"]
    return {
        **_node("PR", pull.id, url),
        **topic,
        **links,
        **{f"{name}_url": link for name, link in related.items()},
        **_hrefs(self=url, html=links["html_url"], issue=issue_url, comments=topic["comments_url"], **related),
        "user": topic["user"] or user(world, GHOST),
        "issue_url": issue_url,
        "head": _end(world, pull.branch, pull.head, pull.fork),
        "base": _end(world, pull.base, pull.base_commit),
        "draft": pull.draft,
        "merge_commit_sha": pull.merge_commit,
        "auto_merge": None,
    }


def pull(world, pull, merge_state="unknown"):
    counts = world.git.line_counts(pull.base_commit, pull.head).values()
    return listed_pull(world, pull) | {
        "merged": pull.merged,
        "merged_by": user(world, pull.closed_by) if pull.merged else None,
        "mergeable": None if merge_state == "unknown" else merge_state != "dirty",
        "mergeable_state": merge_state,
        "maintainer_can_modify": bool(pull.fork),
        "comments": len(pull.comments),
        "review_comments": len(pulls.threads(pull)),
        "commits": len(pulls.commits(world, pull)),
        "changed_files": len(counts),
        "additions": sum(added for added, _ in counts),
        "deletions": sum(removed for _, removed in counts),
    }


def comment(world, comment):
    html_url = f"{page(world, world.issues[comment.on])}#issuecomment-{comment.id}"
    shown = _node("IC", comment.id, api(world, f"/issues/comments/{comment.id}"), html_url)
    shown |= _by(world, comment.author) | _times(comment.created, comment.edited)
    return shown | {"body": comment.body, "issue_url": api(world, f"/issues/{comment.on}")}


def review(world, review):
    pull_url = api(world, f"/pulls/{review.on}")
    html_url = web(world, f"/pull/{review.on}#pullrequestreview-{review.id}")
    return {
        **_node("PRR", review.id, f"{pull_url}/reviews/{review.id}", html_url),
        **_by(world, review.author),
        **_hrefs(html=html_url, pull_request=pull_url),
        "pull_request_url": pull_url,
        "state": review.state,
        "body": review.body,
        "commit_id": review.commit,
        "submitted_at": stamp(review.submitted),
    }


def inline_comment(world, review, comment):
    url, pull_url = api(world, f"/pulls/comments/{comment.id}"), api(world, f"/pulls/{review.on}")
    html_url = web(world, f"/pull/{review.on}#discussion_r{comment.id}")
    head = world.issues[review.on].head
    outdated = world.git.entry(head, comment.path) != world.git.entry(review.commit, comment.path)
    return {
        **_node("PRRC", comment.id, url, html_url),
        **_by(world, review.author),
        **_times(review.submitted, comment.edited),
        **({"in_reply_to_id": comment.reply_to} if comment.reply_to else {}),
        **_hrefs(self=url, html=html_url, pull_request=pull_url),
        **({} if outdated else {"line": comment.line}),  # GitHub sends null; its description allows only absence
        "pull_request_url": pull_url,
        "pull_request_review_id": review.id,
        "body": comment.body,
        "path": comment.path,
        "original_line": comment.line,
        "diff_hunk": comment.hunk,
        "commit_id": review.commit if outdated else head,
        "original_commit_id": review.commit,
    }


def status(world, status):
    return {
        **_node("SC", status.id, api(world, f"/statuses/{status.commit}")),
        **_times(status.created),
        "context": status.context,
        "state": status.state,
        "description": status.description,
        "target_url": status.url,
        "avatar_url": None,
        "creator": user(world, status.creator),
    }


def run_page(world, run):
    return web(world, f"/actions/runs/{run.id}")


def job_page(world, job):
    return f"{run_page(world, job.run)}/job/{job.id}"


def check_run(world, job):
    url = api(world, f"/check-runs/{job.id}")
    output = {"title": None, "summary": None, "text": None, "annotations_count": 0} | _links(url, "annotations")
    return {
        **_node("CR", job.id, url, job_page(world, job)),
        "name": job.name,
        "head_sha": job.run.commit,
        "status": job.status,
        "conclusion": job.conclusion,
        "started_at": stamp(job.started),
        "completed_at": job.conclusion and stamp(job.started),
        "details_url": job_page(world, job),
        "external_id": "",
        "check_suite": {"id": suite_id(job.run)},
        "output": output,
        "app": _actions_app(world),
        "pull_requests": [],
    }


def suite_id(run):
    """Never the run's own id, so that a client cannot mix the two up unnoticed."""
    return run.id + 10**10


def _actions_app(world):
    url = f"{world.url}/apps/github-actions"
    facts = {"slug": "github-actions", "name": "GitHub Actions", "description": None, "permissions": {}, "events": []}
    owner = user(world, Account(9919, "github"))
    return _node("A", 15368, url, url) | _times(world.created) | facts | {"owner": owner, "external_url": url}


def workflow_run(world, run):
    url, here = api(world, f"/actions/runs/{run.id}"), repository(world)
    fork = next((pull.fork for pull in world.pulls() if pull.head == run.commit), None)
    return {
        **_node("WFR", run.id, url, run_page(world, run)),
        **_links(url, "jobs logs check_suite cancel rerun artifacts workflow"),
        **_times(run.created, run.updated),
        "name": run.name,
        "display_title": run.title,
        "path": f".github/workflows/{run.workflow}",
        "workflow_id": int(hashlib.sha256(run.workflow.encode()).hexdigest()[:7], 16),
        "event": run.event,
        "status": run.status,
        "conclusion": run.conclusion,
        "run_number": run.id % 10**6,
        "run_attempt": run.attempt,
        "check_suite_id": suite_id(run),
        "actor": user(world, run.actor) or user(world, GHOST),
        "head_branch": run.branch,
        "head_sha": run.commit,
        "head_commit": None,
        "repository": here,
        "head_repository": repository(world, fork) if fork else here,
        "pull_requests": [],
    }


def artifact(world, artifact):
    url = api(world, f"/actions/artifacts/{artifact.id}")
    return {
        **_node("AR", artifact.id, url),
        **_times(artifact.created),
        "name": artifact.name,
        "size_in_bytes": len(artifact.archive),
        "digest": f"sha256:{hashlib.sha256(artifact.archive).hexdigest()}",
        "archive_download_url": f"{url}/zip",
        "expired": artifact.expired,
        "workflow_run": {"id": artifact.run.id, "head_sha": artifact.run.commit},
        "expires_at": stamp(artifact.created + 90 * 86_400),
    }


def _person(line):
    name, email, seconds = re.fullmatch(r"(.*?) ?<(.*)> (\d+) \S+", line).groups()
    return {"name": name, "email": email, "date": stamp(int(seconds))}


def git_commit(world, sha):
    commit, signed = world.git.commit(sha), sha in world.signed
    verification = {"verified": signed, "reason": "valid" if signed else "unsigned"}
    return {
        **_commit_links(world, sha),
        "node_id": f"C_{sha}",
        "message": commit.message.rstrip("\n"),
        "author": _person(commit.author),
        "committer": _person(commit.committer),
        "tree": {"sha": commit.tree, "url": api(world, f"/git/trees/{commit.tree}")},
        "parents": [_commit_links(world, parent) for parent in commit.parents],
        "verification": verification | dict.fromkeys(["signature", "payload", "verified_at"]),
    }


def _commit_links(world, sha):
    return {"sha": sha, "url": api(world, f"/git/commits/{sha}"), "html_url": web(world, f"/commit/{sha}")}


def commit(world, sha):
    inner = git_commit(world, sha)
    shown = {key: inner[key] for key in ("sha", "node_id", "url", "html_url", "parents")}
    shown |= {"author": None, "committer": None, "comments_url": api(world, f"/commits/{sha}/comments")}
    return shown | {"commit": inner | {"comment_count": 0}}


def ref(world, name):
    sha = world.git.refs[name]
    target = {"type": "commit", "sha": sha, "url": api(world, f"/git/commits/{sha}")}
    return {"ref": name, "node_id": f"REF_{name}", "url": api(world, f"/git/{name}"), "object": target}
