"""Merging: at once, in the background or through the queue; and bringing a branch up to date."""

import uuid

from tests.rigs.github import actions, issues, pulls, refs
from tests.rigs.github.model import MergeRequest, Refusal

METHOD_NAMES = {"merge": "Merge commits", "squash": "Squash merges", "rebase": "Rebase merges"}


def has_queue(world, branch):
    return any(rules.queue for rules in world.rules_for(branch))


def allowed_methods(world, all_rules):
    methods = [m for m in world.settings.merge_methods if all(m in rules.merge_methods for rules in all_rules)]
    return [method for method in methods if method != "merge" or not any(rules.linear for rules in all_rules)]


def _require_push(token):
    token.require("contents", "write")
    if not token.can_push:
        raise Refusal(404, "Not Found")


def _check(world, token, pull, sha, queueing=False):
    if pull.state == "closed" or not pulls.merged_tree(world, pull):
        raise Refusal(405, "Pull Request is not mergeable")
    if pull.draft:
        raise Refusal(405, "Pull Request is still a draft")
    if sha not in (None, pull.head):
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    all_rules = world.rules_for(pull.base, token.account)
    unmet = pulls.unmet_rules(world, pull, all_rules)
    if pulls.must_update(world, pull, all_rules):
        unmet.append("Head branch is out of date.")
    if not queueing and any(rules.queue for rules in all_rules):
        unmet.append("Changes must be made through the merge queue")
    if unmet:
        heading = [] if all(rules.classic for rules in all_rules) else ["Repository rule violations found"]
        raise Refusal(405, "\n\n".join(heading + unmet))


def merge(world, token, pull, sha=None, merge_method=None, commit_title=None, commit_message=None):
    _require_push(token)
    _check(world, token, pull, sha)
    method = merge_method or "merge"
    if method not in METHOD_NAMES:
        raise Refusal(422, f"Invalid request.\n\n{method} is not a member of {list(METHOD_NAMES)}.")
    if method not in allowed_methods(world, world.rules_for(pull.base, token.account)):
        raise Refusal(405, f"{METHOD_NAMES[method]} are not allowed on this repository.")
    return _land(world, token, pull, method, commit_title, commit_message)


def _land(world, token, pull, method, title=None, message=None):
    base = world.tip(pull.base)
    commit = _rebase(world, token, pull) if method == "rebase" else _join(world, token, pull, method, title, message)
    if refused := refs.workflow_objection(world, token, base, commit):
        raise Refusal(403, refused)
    pull.base_commit = base
    refs.mark_merged(world, token, pull, commit)
    refs.move(world, token, f"refs/heads/{pull.base}", commit)
    if world.settings.delete_branch_on_merge and not pull.fork:
        for stacked in world.pulls("open"):  # only this deletion, GitHub's own, retargets them
            if stacked.base == pull.branch:
                pulls.retarget(world, stacked, pull.base)
        refs.move(world, token, f"refs/heads/{pull.branch}", None)
    return commit


def _join(world, token, pull, method, title, message):
    parents, author = [world.tip(pull.base)], pull.author
    if method == "merge":
        parents, author = [*parents, pull.head], token.account
        usual = f"Merge pull request #{pull.number} from {(pull.fork or world.owner).login}/{pull.branch}", pull.title
    elif len(commits := pulls.commits(world, pull)) == 1:
        subject, _, rest = commits[0].message.partition("\n")
        usual = f"{subject} (#{pull.number})", rest.strip()
    else:
        usual = f"{pull.title} (#{pull.number})", "\n\n".join(f"* {commit.message.strip()}" for commit in commits)
    text = f"{title or usual[0]}\n\n{usual[1] if message is None else message}".strip()
    return world.commit(pulls.merged_tree(world, pull), parents, text, author)


def _rebase(world, token, pull):
    """Always new commits, and unsigned ones."""
    tip = world.tip(pull.base)
    if any(rules.signatures for rules in world.rules_for(pull.base, token.account)):
        raise Refusal(
            405, "Base branch requires signed commits. Rebase merges cannot be automatically signed by GitHub"
        )
    for commit in pulls.commits(world, pull):
        if len(commit.parents) > 1:
            continue
        if not (tree := world.git.pick(commit, world.git.commit(tip).tree)):
            raise Refusal(405, "This branch can't be rebased")
        tip = world.git.write_commit(tree, [tip], commit.message, commit.author, world.identity(token.account))
    return tip


def pending_request(world, pull):
    return next((r for r in world.merge_requests.values() if r.pull is pull and r.status == "pending"), None)


def request_merge(world, token, pull, options):
    _require_push(token)
    name = str(uuid.UUID(int=world.new_id(), version=4))
    world.merge_requests[name] = MergeRequest(name, pull, token, options.get("sha") or pull.head, options)
    return world.merge_requests[name]


def carry_out(world, request):
    """Rules are evaluated here, not when the request was accepted."""
    pull, action = request.pull, request.options.get("merge_action", "default")
    try:
        if action == "merge_queue" or (action == "default" and has_queue(world, pull.base)):
            enqueue(world, request.token, pull, request.head)
            request.status, request.message = "enqueued", "Pull request is in the merge queue."
        else:
            method = request.options.get("merge_method") or allowed_methods(world, world.rules_for(pull.base))[0]
            texts = [request.options.get(key) for key in ("commit_title", "commit_message")]
            merge(world, request.token, pull, request.head, method, *texts)
            request.status, request.message = "merged", "Pull request was merged."
    except Refusal as refusal:
        request.status, request.message = "failed", refusal.message


def enqueue(world, token, pull, sha):
    _require_push(token)
    if not has_queue(world, pull.base):
        raise Refusal(405, "The base branch has no merge queue.")
    _check(world, token, pull, sha, queueing=True)
    pull.queued = pull.queued or (token, world.new_id())


def dequeue(world, account, pull):
    pull.queued = None
    issues.record(world, pull, "removed_from_merge_queue", account)


def queue(world):
    return sorted((pull for pull in world.pulls("open") if pull.queued), key=lambda pull: pull.queued[1])


def run_queue(world, passes):
    for pull in queue(world):
        (token, _), pull.queued = pull.queued, None
        # The default token's entry starts no `merge_group` workflow, so checks that Actions runs time out.
        required = pulls.required_checks(world.rules_for(pull.base))
        times_out = token.is_default and any(job.name in required for job in actions.jobs(world, pull.head))
        if passes and not times_out and pulls.merged_tree(world, pull):
            _land(world, token, pull, allowed_methods(world, world.rules_for(pull.base))[0])
        else:
            dequeue(world, world.account("github-merge-queue[bot]"), pull)


def update_branch(world, token, pull, expected_head=None, resolution=None):
    """`resolution` holds files that a person changes by hand while merging."""
    _require_push(token)
    base = world.tip(pull.base)
    if expected_head not in (None, pull.head):
        raise Refusal(422, "expected head sha didn't match current head ref.")
    if pull.state == "closed" or world.git.is_ancestor(base, pull.head):
        raise Refusal(422, "There are no new commits on the base branch.")
    tree = pulls.merged_tree(world, pull)
    if resolution:
        with_markers = world.git.git("merge-tree", "--write-tree", pull.head, base, check=False).stdout[:40].decode()
        tree = world.git.with_files(with_markers, resolution)
    if not tree:
        raise Refusal(422, "merge conflict between base and head")
    old = pull.head
    new = world.commit(tree, [old, base], f"Merge branch '{pull.base}' into {pull.branch}", token.account)
    if refused := refs.workflow_objection(world, token, old, new):
        raise Refusal(403, refused)
    move_head(world, token, pull, new)
    for review in pull.reviews:
        if world.settings.approvals_move and (review.state, review.commit) == ("APPROVED", old):
            review.commit = new
    return new


def move_head(world, token, pull, commit):
    """A fork shares the repository's objects, as on GitHub, and has no branch in it."""
    if pull.fork:
        pulls.follow(world, token, pull, commit)
    else:
        refs.move(world, token, f"refs/heads/{pull.branch}", commit)
