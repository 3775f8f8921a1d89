"""Records as GraphQL shows them. A field that costs something is a function, called only when it is asked for."""

import base64
import re
from functools import cache

from graphql import GraphQLError

from tests.rigs.github import actions, issues, merging, pulls, rulesets, shapes
from tests.rigs.github.model import Issue, Job, Pull
from tests.rigs.github.shapes import stamp

ORDERS = {"CREATED_AT": lambda i: i.number, "UPDATED_AT": lambda i: i.updated, "COMMENTS": lambda i: len(i.comments)}


def problem(kind, message):
    return GraphQLError(message, extensions={"type": kind})


def connection(items, shape, first=None, last=None, after=None, before=None):
    if first is None and last is None:
        raise problem("MISSING_PAGINATION_BOUNDARIES", "You must provide a `first` or `last` value to paginate.")
    start, end = _place(after) + 1 if after else 0, _place(before) if before else len(items)
    end = end if first is None else min(end, start + first)
    start = start if last is None else max(start, end - last)
    cursors = [base64.b64encode(b"cursor:%d" % at).decode() if start < end else None for at in (start, end - 1)]
    page = {"hasPreviousPage": start > 0, "hasNextPage": end < len(items)}
    page |= {"startCursor": cursors[0], "endCursor": cursors[1]}
    return {"nodes": [shape(item) for item in items[start:end]], "pageInfo": page, "totalCount": len(items)}


def _place(cursor):
    return int(base64.b64decode(cursor).removeprefix(b"cursor:"))


def listing(items, shape):
    return lambda _, **paging: connection(items(), shape, **paging)


def actor(account):
    if account is None or account.deleted:
        return None
    return {"__typename": "Bot" if account.is_bot else "User", "login": account.login.removesuffix("[bot]")}


def _camel(name):
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def _state(issue):
    return "MERGED" if isinstance(issue, Pull) and issue.merged else issue.state.upper()


def _event_type(event):
    return "renamed_title_event" if event.kind == "renamed" else f"{event.kind}_event"


def _event(event):
    shown = {"__typename": _camel("_" + _event_type(event)), "actor": actor(event.actor), "createdAt": stamp(event.at)}
    before, after = event.titles or (None, None)
    return shown | {"label": {"name": event.label}, "previousTitle": before, "currentTitle": after}


def _rule(rule):
    _, kind, parameters = rule
    if parameters:
        parameters = {_camel(key): value for key, value in parameters.items()}
        parameters["__typename"] = _camel(f"_{kind}_parameters")
        parameters["allowedMergeMethods"] = [method.upper() for method in parameters.get("allowedMergeMethods", ())]
    return {"type": kind.upper(), "parameters": parameters}


def _thread(first):
    comments = listing(lambda: [first], lambda comment: {"fullDatabaseId": str(comment.id)})
    return {"isResolved": first.resolved, "comments": comments}


def _review_request(asked):
    who, as_code_owner = asked
    reviewer = {"__typename": "Team" if "/" in who else "User", "login": who, "combinedSlug": who}
    return {"asCodeOwner": as_code_owner, "requestedReviewer": reviewer}


class Nodes:
    """One query's view, through one token."""

    def __init__(self, world, token):
        self.world, self.token = world, token
        self._merge_state = cache(lambda pull: pulls.read_merge_state(world, pull))  # one read a query

    def root(self):
        viewer = {"login": self.token.account.login}
        return {"viewer": viewer, "repository": self._find_repository, "dequeuePullRequest": self._dequeue}

    def _dequeue(self, _, input):
        if not self.token.allows("pull_requests", "write"):
            raise problem("FORBIDDEN", "Resource not accessible by integration")
        (pull,) = [each for each in self.world.pulls() if shapes.pull(self.world, each)["node_id"] == input["id"]]
        merging.dequeue(self.world, self.token.account, pull)
        return {}

    def _require(self, scope):
        if self.world.settings.private and not self.token.allows(scope):
            raise problem("FORBIDDEN", "Resource not accessible by integration")

    def _find_repository(self, _, owner, name):
        account = self.token.account
        hidden = self.world.settings.private and not (account.is_bot or account.role)
        if hidden or f"{owner}/{name}".lower() != self.world.full_name.lower():
            raise problem("NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return self._repository()

    def _repository(self):
        world, settings = self.world, self.world.settings
        return {
            "nameWithOwner": world.full_name,
            "isPrivate": settings.private,
            "mergeCommitAllowed": "merge" in settings.merge_methods,
            "squashMergeAllowed": "squash" in settings.merge_methods,
            "rebaseMergeAllowed": "rebase" in settings.merge_methods,
            "deleteBranchOnMerge": settings.delete_branch_on_merge,
            "defaultBranchRef": lambda _: self._ref(world.default_branch),
            "ref": lambda _, qualifiedName: self._ref(qualifiedName.removeprefix("refs/heads/")),
            "issue": lambda _, number: self._issue(self._numbered(Issue, "an Issue", number)),
            "pullRequest": lambda _, number: self._pull(self._numbered(Pull, "a PullRequest", number)),
            "issues": lambda _, **arguments: self._search(Issue, self._issue, **arguments),
            "pullRequests": lambda _, **arguments: self._search(Pull, self._pull, **arguments),
        }

    def _numbered(self, kind, name, number):
        self._require("issues" if kind is Issue else "pull_requests")
        if type(found := self.world.issues.get(number)) is not kind:
            raise problem("NOT_FOUND", f"Could not resolve to {name} with the number of {number}.")
        return found

    def _search(
        self, kind, shape, states=None, labels=None, orderBy=None, headRefName=None, baseRefName=None, **paging
    ):
        self._require("issues" if kind is Issue else "pull_requests")
        wanted = {name.lower() for name in labels or ()}
        found = [
            each
            for each in self.world.issues.values()
            if type(each) is kind
            and (not states or _state(each) in states)
            and (labels is None or any(name.lower() in wanted for name in each.labels))
            and (headRefName is None or each.branch == headRefName)
            and (baseRefName is None or each.base == baseRefName)
        ]
        if orderBy:
            found.sort(key=ORDERS[orderBy["field"]], reverse=orderBy["direction"] == "DESC")
        return connection(found, shape, **paging)

    def _ref(self, branch):
        self._require("contents")
        if not (tip := self.world.tip(branch)):
            return None
        classic = next((rules for rules in self.world.rules_for(branch) if rules.classic), None)
        protection = classic and {
            "requiredApprovingReviewCount": classic.reviews,
            "requiredStatusCheckContexts": classic.checks,
            "requiresCodeOwnerReviews": classic.code_owners,
            "requiresConversationResolution": classic.resolve_threads,
            "requiresLinearHistory": classic.linear,
            "requiresSignatures": classic.signatures,
        }
        rules = listing(lambda: rulesets.typed_rules(self.world, branch), _rule)
        return {"name": branch, "target": self._commit(tip), "refUpdateRule": protection, "rules": rules}

    def _commit(self, sha):
        def rollup(_):
            contexts = [*actions.jobs(self.world, sha), *actions.statuses(self.world, sha)]
            for context in contexts:
                self._require("checks" if isinstance(context, Job) else "statuses")
            return {"contexts": listing(lambda: contexts, self._context)} if contexts else None

        def runs():
            self._require("checks")
            return self.world.runs_on.get(sha, [])

        def author(_):
            name, _, address = self.world.git.commit(sha).author.partition(" <")
            login = re.search(r"\+(.+)@users\.noreply\.github\.com", address)
            return {"name": name, "user": login and {"login": login[1]}}

        return {
            "__typename": "Commit",
            "oid": sha,
            "statusCheckRollup": rollup,
            "checkSuites": listing(runs, self._suite),
            "message": lambda _: self.world.git.commit(sha).message.rstrip("\n"),
            "author": author,
            "history": listing(lambda: list(reversed(self.world.git.history(sha))), self._commit),
        }

    def _context(self, context):
        if isinstance(context, Job):
            return {
                "__typename": "CheckRun",
                "databaseId": context.id,
                "name": context.name,
                "status": context.status.upper(),
                "conclusion": context.conclusion and context.conclusion.upper(),
                "startedAt": stamp(context.started),
                "detailsUrl": shapes.job_page(self.world, context),
                "checkSuite": self._suite(context.run),
            }
        return {
            "__typename": "StatusContext",
            "context": context.context,
            "state": context.state.upper(),
            "description": context.description,
            "targetUrl": context.url,
            "createdAt": stamp(context.created),
            "creator": actor(context.creator),
        }

    def _suite(self, run):
        def workflow_run(_):
            self._require("actions")
            workflow = {"name": run.name, "resourcePath": f"/{self.world.full_name}/actions/workflows/{run.workflow}"}
            url = shapes.run_page(self.world, run)
            return {"databaseId": run.id, "event": run.event, "url": url, "workflow": workflow}

        return {
            "databaseId": shapes.suite_id(run),
            "status": run.status.upper(),
            "conclusion": run.conclusion and run.conclusion.upper(),
            "createdAt": stamp(run.created),
            "updatedAt": stamp(run.updated or run.created),
            "workflowRun": workflow_run,
        }

    def _topic(self, issue):
        def timeline(_, itemTypes=None, **paging):
            events = [event for event in issue.events if not itemTypes or _event_type(event).upper() in itemTypes]
            return connection(events, _event, **paging)

        return {
            "number": issue.number,
            "url": shapes.page(self.world, issue),
            "title": issue.title,
            "body": issue.body,
            "state": _state(issue),
            "author": actor(issue.author),
            "authorAssociation": "COLLABORATOR" if issue.author.role else "NONE",
            "createdAt": stamp(issue.created),
            "updatedAt": stamp(issue.updated),
            "lastEditedAt": stamp(issue.edited),
            "labels": listing(lambda: issue.labels, lambda name: {"name": name}),
            "timelineItems": timeline,
        }

    def _issue(self, issue):
        def closers(_, includeClosedPrs, **paging):
            shown = [pull for pull in self.world.pulls() if includeClosedPrs or _state(pull) != "CLOSED"]
            named = [pull for pull in shown if str(issue.number) in pull.body]
            return connection([p for p in named if issue in issues.closed_by(self.world, p)], self._pull, **paging)

        comments = listing(lambda: issue.comments, lambda comment: {})
        return self._topic(issue) | {"closedByPullRequestsReferences": closers, "comments": comments}

    def _pull(self, pull):
        world, mergeable = self.world, {"unknown": "UNKNOWN", "dirty": "CONFLICTING"}
        return self._topic(pull) | {
            "repository": lambda _: self._repository(),
            "isCrossRepository": bool(pull.fork),
            "isDraft": pull.draft,
            "headRefName": pull.branch,
            "headRefOid": pull.head,
            "baseRefName": pull.base,
            "baseRefOid": pull.base_commit,
            "baseRef": lambda _: self._ref(pull.base),
            "mergeable": lambda _: mergeable.get(self._merge_state(pull), "MERGEABLE"),
            "mergeStateStatus": lambda _: self._merge_state(pull).upper(),
            "reviewDecision": pulls.review_decision(pull, world.rules_for(pull.base)),
            "isMergeQueueEnabled": merging.has_queue(world, pull.base),
            "isInMergeQueue": bool(pull.queued),
            "mergedBy": actor(pull.closed_by) if pull.merged else None,
            "mergeCommit": self._commit(pull.merge_commit) if pull.merged else None,
            "commits": listing(lambda: pulls.commits(world, pull), lambda each: {"commit": self._commit(each.sha)}),
            "reviews": listing(lambda: pull.reviews, self._review),
            "reviewRequests": listing(lambda: list(pull.asked.items()), _review_request),
            "reviewThreads": listing(lambda: pulls.threads(pull), _thread),
            "closingIssuesReferences": listing(lambda: issues.closed_by(world, pull), self._issue),
        }

    def _review(self, review):
        wrong = self.world.settings.push_flag
        return {
            "fullDatabaseId": str(review.id),
            "author": actor(review.author),
            "authorCanPushToRepository": review.author.can_write if wrong is None else wrong,
            "state": review.state,
            "body": review.body,
            "submittedAt": stamp(review.submitted),
            "lastEditedAt": stamp(review.edited),
            "commit": self._commit(review.commit),
        }
