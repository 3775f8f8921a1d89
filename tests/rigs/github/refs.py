"""Moving a ref: who may, and what follows. Pushes, the git data API and people all come through here."""

import re

from tests.rigs.github import actions, issues, pulls

FORBIDDEN_IN_NAME = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$")


def objection(world, token, ref, new):
    """Why the token may not set the ref to `new` (None deletes), in GitHub's words; None if it may."""
    if not re.match("refs/[^/]+/.", ref) or FORBIDDEN_IN_NAME.search(ref):
        return "funny refname"
    if ref.startswith("refs/pull/"):
        return "deny updating a hidden ref"
    if clash := next((r for r in world.git.refs if r.startswith(ref + "/") or ref.startswith(r + "/")), None):
        return f"cannot lock ref '{ref}': '{clash}' exists; cannot create '{ref}'"
    if new is None and ref == f"refs/heads/{world.default_branch}":
        return f"refusing to delete the current branch: {ref}"
    if new and (refused := workflow_objection(world, token, world.git.refs.get(ref), new)):
        return refused
    if new and (refused := _outdated_workflow(world, token, ref, new)):
        return refused
    if new and _holds_refused_file(world, new):
        return "push declined due to repository rule violations"
    if broken := broken_rules(world, token, ref, new):
        classic = broken[0][0].classic
        return "protected branch hook declined" if classic else "push declined due to repository rule violations"
    return None


def workflow_objection(world, token, old, new):
    """Without the workflows right, a workflow file may only become what it already is on some branch."""
    if token.allows("workflows", "write") or world.git.kind(new) != "commit":
        return None
    after = actions.workflow_files(world, new)
    if old and after == actions.workflow_files(world, old):
        return None
    branches = {sha for ref, sha in world.git.refs.items() if ref.startswith("refs/heads/")}
    unknown = set(after.items())
    for tip in (world.tip(world.default_branch), *branches):
        unknown -= actions.workflow_files(world, tip).items() if unknown else set()
    removed = actions.workflow_files(world, old).keys() & actions.workflow_files(world).keys() if old else set()
    if not (names := sorted({name for name, _ in unknown} | (removed - after.keys()))):
        return None
    return _no_workflows_right(token, names[0])


def _outdated_workflow(world, token, ref, new):
    """As users report it: any ref is refused whose commit lags behind a change to a workflow on the default branch."""
    if token.allows("workflows", "write") or world.git.kind(new) != "commit":
        return None
    ours, current = actions.workflow_files(world, new), actions.workflow_files(world)
    differing = sorted(name for name, _ in ours.items() ^ current.items()) if ours else []
    return _no_workflows_right(token, differing[0]) if differing else None


def _holds_refused_file(world, new):
    """Push protection and push rules cover every ref."""
    return any(world.git.file(new, path) is not None for path in world.git.refused_files)


def _no_workflows_right(token, name):
    holder, right = ("GitHub App", "`workflows` permission")
    if not token.account.is_bot:
        holder, right = ("Personal Access Token", "`workflow` scope")
    return f"refusing to allow a {holder} to create or update workflow `{actions.WORKFLOWS}/{name}` without {right}"


def broken_rules(world, token, ref, new):
    """(rules, what they say) for each rule that the move would break."""
    if not ref.startswith("refs/heads/"):
        return []
    all_rules = world.rules_for(ref.removeprefix("refs/heads/"), token.account)
    return [(rules, text) for rules in all_rules for text in _breaches(world, rules, world.git.refs.get(ref), new)]


def _breaches(world, rules, old, new):
    if new is None:
        yield "Cannot delete this branch"
        return
    if old and not world.git.is_ancestor(old, new):
        yield "Cannot force-push to this branch"
    if old and (rules.pull_request or rules.queue):
        yield "Changes must be made through a pull request."
    yield from pulls.unmet_checks(world, new, [rules])
    added = world.git.between(old or world.tip(world.default_branch), new)
    if rules.signatures and any(commit.sha not in world.signed for commit in added):
        yield "Commits must have verified signatures."
    if rules.linear and any(len(commit.parents) > 1 for commit in added):
        yield "This branch must not contain merge commits."


def move(world, token, ref, new):
    old = world.git.refs.get(ref)
    if old == new:
        return
    world.git.set_ref(ref, new)
    if not ref.startswith("refs/heads/"):
        return
    branch = ref.removeprefix("refs/heads/")
    for pull in world.pulls("open"):
        is_head = pull.branch == branch and not pull.fork
        if new is None and (is_head or pull.base == branch):
            issues.close(world, token.account, pull)
        elif is_head:
            pulls.follow(world, token, pull, new)
    if new:
        _base_moved(world, token, branch, old, new)


def _base_moved(world, token, branch, old, new):
    waiting = [pull for pull in world.pulls("open") if pull.base == branch]
    landed = world.git.history(new) if waiting else ()
    for pull in waiting:
        pull.unknown_reads = world.settings.mergeable_delay
        if pull.head in landed:
            mark_merged(world, token, pull, new)
    if branch == world.default_branch:
        actions.start_ci(world, token, "push", new, branch)
        for commit in world.git.between(old, new) if old else ():
            _close_issues(world, token, issues.named_by_keyword(world, commit.message))


def mark_merged(world, token, pull, commit):
    pull.merge_commit = commit
    issues.record(world, pull, "merged", token.account)
    issues.close(world, token.account, pull)
    _close_issues(world, token, issues.closed_by(world, pull))


def _close_issues(world, token, named):
    if world.settings.bot_merges_close_issues or not token.account.is_bot:
        for issue in named:
            issues.close(world, token.account, issue)
