"""Pull requests: opening, reviewing, following a branch, and whether the rules would let one merge."""

from tests.rigs.github import actions, issues
from tests.rigs.github.model import InlineComment, Pull, Refusal, Review, invalid

VERDICTS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


def _refuse_duplicate(world, branch, base, fork):
    if any((pull.branch, pull.base, pull.fork) == (branch, base, fork) for pull in world.pulls("open")):
        raise invalid("PullRequest", f"A pull request already exists for {(fork or world.owner).login}:{branch}.")


def _refuse_actions(world, token):
    if token.is_default and not world.settings.actions_may_open_pulls:
        raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")


def create(world, token, title, body, branch, base, draft=False, fork_head=None):
    _refuse_actions(world, token)
    head, fork = fork_head or world.tip(branch), token.account if fork_head else None
    for field, commit in (("base", world.tip(base)), ("head", head)):
        if not commit:
            raise Refusal(422, "Validation Failed", [{"resource": "PullRequest", "field": field, "code": "invalid"}])
    _refuse_duplicate(world, branch, base, fork)
    if not (shared := world.git.merge_base(world.tip(base), head)):
        raise invalid("PullRequest", f"The {branch} branch has no history in common with {base}")
    if shared == head:
        raise invalid("PullRequest", f"No commits between {base} and {branch}")
    place = {"branch": branch, "head": head, "base": base, "base_commit": world.tip(base), "fork": fork}
    pull = issues.create(world, token.account, title, body, Pull, draft=draft, **place)
    follow(world, token, pull, head)
    return pull


def follow(world, token, pull, head):
    """The head branch is now at `head`."""
    if head != pull.head and any(rules.dismiss_stale for rules in world.rules_for(pull.base)):
        for review in pull.reviews:
            review.state = "DISMISSED" if review.state == "APPROVED" else review.state
    pull.head, pull.base_commit, pull.updated, pull.queued = head, world.tip(pull.base), world.now(), None
    pull.unknown_reads = world.settings.mergeable_delay
    world.git.set_ref(f"refs/pull/{pull.number}/head", head)
    if world.ci and merged_tree(world, pull):
        outsider = bool(pull.fork) and not token.account.can_write
        actions.start_ci(world, token, "pull_request", head, pull.branch, hold=outsider)


def retarget(world, pull, base):
    if pull.state == "closed":
        raise invalid("PullRequest", "Cannot change the base branch of a closed pull request.", "base")
    if not world.tip(base):
        raise invalid("PullRequest", f"Proposed base branch '{base}' was not found", "base")
    _refuse_duplicate(world, pull.branch, base, pull.fork)
    pull.base, pull.base_commit, pull.updated = base, world.tip(base), world.now()


def set_state(world, token, issue, state, reason=None):
    """Close or reopen an issue or a pull request."""
    issues.require_say(token.account, issue)
    if state == "closed":
        issues.close(world, token.account, issue, reason)
    elif isinstance(issue, Pull) and issue.state == "closed":
        head = issue.head if issue.fork else world.tip(issue.branch)
        if issue.merged or not head or not world.git.is_ancestor(issue.head, head):
            why = "merged" if issue.merged else "force-pushed or recreated" if head else "deleted"
            raise invalid("PullRequest", f"state cannot be changed. The {issue.branch} branch was {why}.", "state")
        _refuse_duplicate(world, issue.branch, issue.base, issue.fork)
        issues.reopen(world, token.account, issue)
        follow(world, token, issue, head)
    else:
        issues.reopen(world, token.account, issue)


def review(world, token, pull, state, body="", inline=(), commit=None):
    """`inline` holds (path, line, body) or (path, line, body, hunk)."""
    if state == "APPROVED":
        _refuse_actions(world, token)
    if state != "COMMENTED" and token.account is pull.author:
        verb = "approve" if state == "APPROVED" else "request changes on"
        raise Refusal(422, "Unprocessable Entity", [f"Review Can not {verb} your own pull request"])
    issues.check_text("PullRequestReview", body=body)
    commit, pull.updated = commit or pull.head, world.now()
    comments = [_inline(world, commit, *each) for each in inline]
    pull.reviews.append(Review(world.new_id(), pull.number, token.account, state, commit, body, pull.updated, comments))
    if state == "APPROVED" and token.account.can_write:  # every writer is on every team
        pull.asked = {who: owns for who, owns in pull.asked.items() if who != token.account.login and "/" not in who}
    if state == "CHANGES_REQUESTED" and not pull.asked.get(token.account.login):
        pull.asked.pop(token.account.login, None)
    return pull.reviews[-1]


def reply(world, token, pull, to, body):
    """A reply is a review of its own, with no text and one comment."""
    first = next((each for each in threads(pull) if each.id == to), None)
    if not first:
        raise Refusal(404, "Parent comment not found")
    made = review(world, token, pull, "COMMENTED", inline=[(first.path, first.line, body, first.hunk)])
    made.inline[0].reply_to = first.id
    return made


def request_review(world, pull, logins, teams=()):
    for account in map(world.account, logins):
        if account is pull.author:
            raise Refusal(422, "Review cannot be requested from pull request author.")
        if not account.role:
            raise Refusal(422, "Reviews may only be requested from collaborators.")
    pull.asked = dict.fromkeys([*logins, *(f"{world.owner.login}/{team}" for team in teams)], False) | pull.asked


def _inline(world, commit, path, line, body, hunk=None):
    if hunk is None:
        lines = (world.git.file(commit, path) or b"").decode(errors="replace").splitlines()[:line]
        hunk = "\n+".join([f"@@ -0,0 +1,{len(lines)} @@", *lines])
    return InlineComment(world.new_id(), path, line, body, hunk)


def dismiss(world, account, review):
    if not (account.can_write or account.is_bot):
        raise Refusal(403, "Must have push access to dismiss a review.")
    if review.state not in ("APPROVED", "CHANGES_REQUESTED"):
        raise Refusal(422, f"Can not dismiss a {review.state.lower()} pull request review")
    review.state, world.issues[review.on].updated = "DISMISSED", world.now()


def opinions(pull):
    """Each writer's standing verdict."""
    last = {review.author: review for review in pull.reviews if review.state in VERDICTS}
    return [review for review in last.values() if review.state != "DISMISSED" and review.author.can_write]


def review_decision(pull, all_rules):
    states = [review.state for review in opinions(pull)]
    needed = max((rules.reviews for rules in all_rules), default=0)
    if "CHANGES_REQUESTED" in states and any(rules.pull_request for rules in all_rules):
        return "CHANGES_REQUESTED"
    if any(rules.code_owners for rules in all_rules) and any(pull.asked.values()):
        return "REVIEW_REQUIRED"
    if needed:
        return "APPROVED" if states.count("APPROVED") >= needed else "REVIEW_REQUIRED"
    return None


def required_checks(all_rules):
    return [name for rules in all_rules for name in rules.checks]


def unmet_checks(world, commit, all_rules):
    results = actions.results(world, commit)
    words = {None: "expected", "pending": "in progress", "failed": "failing"}
    unmet = [name for name in required_checks(all_rules) if results.get(name) != "passed"]
    return [f'Required status check "{name}" is {words[results.get(name)]}.' for name in unmet]


def unmet_rules(world, pull, all_rules):
    unmet = unmet_checks(world, pull.head, all_rules)
    decision = review_decision(pull, all_rules)
    if decision == "CHANGES_REQUESTED":
        unmet.append("1 review requesting changes by reviewers with write access.")
    if decision == "REVIEW_REQUIRED":
        needed = max(1, *(rules.reviews for rules in all_rules))
        reviews = "review is" if needed == 1 else "reviews are"
        unmet.append(f"At least {needed} approving {reviews} required by reviewers with write access.")
    if any(rules.resolve_threads for rules in all_rules) and not all(thread.resolved for thread in threads(pull)):
        unmet.append("A conversation must be resolved before this pull request can be merged.")
    if any(rules.signatures for rules in all_rules) and {c.sha for c in commits(world, pull)} - world.signed:
        unmet.append("Commits must have verified signatures.")
    return unmet


def threads(pull):
    """The first comment of each."""
    return [comment for review in pull.reviews for comment in review.inline if not comment.reply_to]


def commits(world, pull):
    return world.git.between(world.tip(pull.base) if pull.state == "open" else pull.base_commit, pull.head)


def merged_tree(world, pull):
    return world.git.merge(world.tip(pull.base), pull.head)


def must_update(world, pull, all_rules):
    strict = any(rules.up_to_date for rules in all_rules) and not any(rules.queue for rules in all_rules)
    return strict and not world.git.is_ancestor(world.tip(pull.base), pull.head)


def read_merge_state(world, pull):
    """One client's read of `mergeable_state`: GitHub works it out only after being asked."""
    if pull.state == "closed" or pull.unknown_reads:
        pull.unknown_reads = max(0, pull.unknown_reads - 1)
        return "unknown"
    all_rules = world.rules_for(pull.base)
    if not merged_tree(world, pull):
        return "dirty"
    if pull.draft:
        return "draft"
    if must_update(world, pull, all_rules):
        return "behind"
    if unmet_rules(world, pull, all_rules) or world.settings.wrongly_blocked:
        return "blocked"
    return "clean" if set(actions.results(world, pull.head).values()) <= {"passed"} else "unstable"
