"""A pull request as GitHub's GraphQL gives it, turned into a snapshot."""

from collections.abc import Iterator, Sequence

from bot.forge.github.accounts import ACTIONS, Accounts, is_bot, login_of, unmarked
from bot.forge.github.api import Json, nodes, seconds
from bot.forge.github.checks import checks_of
from bot.forge.github.merging import BranchRules, other_needs
from bot.forge.snapshot import Check, Pull, Review, Rules
from bot.text import plural

# Under a maintainer's token, the account that closed a pull request does not say whether the bot did.
CLOSED_MARK = "\n<!-- closed by autodev -->"

# Such an entry would hold up everybody behind it until the queue timed out.
_QUEUE_BY_HAND = (
    'a maintainer to click "Merge when ready". GitHub runs no workflow for a pull request that the default token adds '
    "to the merge queue. If autodev runs as a GitHub App, it adds pull requests itself"
)

_RULES: dict[str, Rules] = {
    "CLEAN": "met",
    "HAS_HOOKS": "met",
    "UNSTABLE": "met",  # an optional check is not green; the gate weighs those itself
    "BLOCKED": "unmet",
    "BEHIND": "behind",
    "DIRTY": "conflict",
}


def long_lists(node: Json) -> dict[str, Json]:
    """The lists that may need more pages, by the name of their cursor variable."""
    head = _head(node)
    contexts = (head.get("statusCheckRollup") or {}).get("contexts")
    lists = {"reviews": node["reviews"], "contexts": contexts, "suites": head.get("checkSuites")}
    return {name: connection for name, connection in lists.items() if connection}


def is_ours(node: Json, accounts: Accounts) -> bool:
    author = login_of(node["author"])
    return not node["isCrossRepository"] and accounts.opened(author, node["body"], node["headRefName"])


def pull_of(node: Json, base: BranchRules, accounts: Accounts) -> Pull:
    lists = long_lists(node)
    reviews = _reviews(nodes(node["reviews"]))
    checks = checks_of(nodes(lists.get("contexts")), nodes(lists.get("suites")), base.checks, base.red)
    rules, missing = _rules_and_missing(node, base, reviews, checks, accounts.viewer)
    closer, remover = _closer(node), _last(node, "remover")
    return Pull(
        number=node["number"],
        url=node["url"],
        state=node["state"].lower(),
        ours=is_ours(node, accounts),
        branch=node["headRefName"],
        head=node["headRefOid"],
        target=node["baseRefName"],
        rules=rules,
        missing=missing,
        reviews=reviews,
        checks=checks,
        whole=not any(listed["pageInfo"]["hasNextPage"] or None in listed["nodes"] for listed in lists.values()),
        has_queue=node["isMergeQueueEnabled"],
        queued=node["isInMergeQueue"],
        dequeued_by=None if is_bot(remover) else remover,
        closed_by=closer,
        closed_by_us=_closed_by_us(node, closer, accounts),
        landed=(node["mergeCommit"] or {}).get("oid"),
        title=node["title"],
        body=unmarked(node["body"]),
        from_fork=node["isCrossRepository"],
        has_threads=bool(nodes(node["reviewThreads"])),
        awaits_review=bool(nodes(node["reviewRequests"])),
    )


def _head(node: Json) -> Json:
    return next((entry["commit"] for entry in nodes(node["commits"])), {})


def _reviews(listed: list[Json]) -> tuple[Review, ...]:
    """In the order of submission, which differs from GitHub's when a review was begun long before it was sent."""
    sent = (review for review in listed if review["state"] != "PENDING")
    return tuple(_review(review) for review in sorted(sent, key=lambda review: review["submittedAt"] or ""))


def _review(node: Json) -> Review:
    author = login_of(node["author"])
    return Review(
        id=str(node["fullDatabaseId"]),
        author=author,
        state=node["state"].lower(),
        commit=(node["commit"] or {}).get("oid"),
        body=node["body"],
        can_write=author is not None and node["authorCanPushToRepository"] is True,
        is_bot=is_bot(author),
        submitted=seconds(node["submittedAt"]) if node["submittedAt"] else None,
        edited=seconds(node["lastEditedAt"]) if node["lastEditedAt"] else None,
    )


def _rules_and_missing(
    node: Json, base: BranchRules, reviews: Sequence[Review], checks: Sequence[Check], viewer: str
) -> tuple[Rules, str]:
    rules = _merge_state(node)
    if rules == "unmet":
        # BLOCKED can be wrong, so with no unmet rule in sight the merge is tried, and GitHub may refuse it. Only the
        # default token is sure to be refused, though: any other may be allowed to bypass the rules that we cannot read.
        unread = "" if viewer == ACTIONS else " or ".join(other_needs(base))
        if missing := _missing(node, base, reviews, checks) or unread:
            return "unmet", missing
        rules = "met"
    joins_queue = rules == "met" and node["isMergeQueueEnabled"] and not node["isInMergeQueue"]
    if joins_queue and viewer == ACTIONS and any(check.required and check.run for check in checks):
        return "unmet", _QUEUE_BY_HAND
    return rules, ""


def _merge_state(node: Json) -> Rules:
    if node["isDraft"]:
        return "draft"
    if node["mergeable"] == "CONFLICTING":
        return "conflict"
    # Just after a push, the checks that GitHub lists may still be those of the commit before.
    if node["mergeable"] != "MERGEABLE" or _head(node).get("oid") != node["headRefOid"]:
        return "unknown"
    if node["reviewDecision"] == "REVIEW_REQUIRED":
        return "unmet"
    return _RULES.get(node["mergeStateStatus"], "unknown")


def _missing(node: Json, base: BranchRules, reviews: Sequence[Review], checks: Sequence[Check]) -> str:
    needs = list(_missing_reviews(node, base, reviews))
    unresolved = sum(not thread["isResolved"] for thread in nodes(node["reviewThreads"]))
    if base.resolved_threads and unresolved:
        needs.append(f"{plural(unresolved, 'review thread')} to be resolved")
    if names := [check.name for check in checks if check.required and check.state not in ("passed", "skipped")]:
        needs.append(f"a pass from {', '.join(names)}")
    return " and ".join(needs)


def _missing_reviews(node: Json, base: BranchRules, reviews: Sequence[Review]) -> Iterator[str]:
    verdicts = {review.author: review.state for review in reviews if review.can_write and review.state != "commented"}
    short = base.approvals - list(verdicts.values()).count("approved")
    if short > 0:
        yield f"{plural(short, 'more approving review')} ({base.approvals} in all)"
    asked = [request["requestedReviewer"] or {} for request in nodes(node["reviewRequests"]) if request["asCodeOwner"]]
    if base.code_owners and asked:
        owners = ", ".join(filter(None, (owner.get("login") or owner.get("combinedSlug") for owner in asked)))
        yield f"a code owner's approval ({owners})" if owners else "a code owner's approval"
    elif short <= 0 and node["reviewDecision"] == "REVIEW_REQUIRED":
        yield "a code owner's approval" if base.code_owners else "an approval of the latest push"
    if node["reviewDecision"] == "CHANGES_REQUESTED":
        yield "a request for changes to be withdrawn"


def _closer(node: Json) -> str | None:
    if node["state"] == "CLOSED":
        return _last(node, "closer")
    return login_of(node["mergedBy"])


def _last(node: Json, role: str) -> str | None:
    return next((login_of(event[role]) for event in reversed(nodes(node["stops"])) if role in event), None)


def _closed_by_us(node: Json, closer: str | None, accounts: Accounts) -> bool:
    if is_bot(closer):
        return closer in (ACTIONS, accounts.viewer, login_of(node["author"]))
    return node["state"] == "CLOSED" and CLOSED_MARK in node["body"]
