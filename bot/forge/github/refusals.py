"""What to change when GitHub says no."""

from bot.forge.github.address import Address

_FIXES = {
    "not permitted to create or approve pull requests": (
        'Turn on "Allow GitHub Actions to create and approve pull requests" at {url}/settings/actions.'
    ),
    "create or update workflow": (
        "This token may not carry a change to .github/workflows/, even one that comes from the base. "
        "Update the branch by hand. Or run autodev as a GitHub App with the Workflows permission, "
        "and set the variable AUTODEV_APP_WORKFLOWS to `write`."
    ),
    "verified signatures": "Set pull_requests.signed to true in .github/autodev.yml.",
    "rule violations": "Exempt this branch, or autodev's account, from that rule at {url}/settings/rules.",
    "protected branch": "Exempt this branch, or autodev's account, from its protection at {url}/settings/branches.",
    "issues has been disabled": "Turn on Issues at {url}/settings, or set issues.dashboard to false.",
    "issues are disabled": "Turn on Issues at {url}/settings, or set issues.dashboard to false.",
    "disabled workflow": "Enable the workflow at {url}/actions.",
    "'workflow_dispatch' trigger": "Add `workflow_dispatch` under `on` in that workflow.",
    "archived": "Unarchive the repository at {url}/settings.",
    "is locked": "Unlock the conversation.",
}

# The first word that a path holds names the permission that it needs.
_PERMISSIONS = {
    "graphql": "contents, pull-requests, issues, checks, statuses and actions",
    "actions": "actions",
    "merge": "contents",
    "merge-async": "contents",
    "pulls": "pull-requests",
    "comments": "issues and pull-requests",
    "issues": "issues",
    "statuses": "statuses",
    "check-runs": "checks",
    "git": "contents",
}


def fix_for(address: Address, message: str) -> str:
    fixes = (fix for words, fix in _FIXES.items() if words in message.lower())
    return next(fixes, "").format(url=address.url)


def explain(address: Address, verb: str, path: str, status: int, message: str) -> str:
    what = f"to show {address.slug}" if path in ("", "graphql") else f"{verb} {path} in {address.slug}"
    fix = fix_for(address, message) or _general_fix(verb, path, status)
    return f"GitHub refused {what}: {message.rstrip('.')}. {fix}".rstrip()


def _general_fix(verb: str, path: str, status: int) -> str:
    if status < 400:
        return "The repository has moved: point the git remote at its new address."
    if status == 404 and path.startswith("actions/workflows/"):
        return "Commit that workflow to the default branch; `autodev init` writes autodev's own."
    if status not in (403, 404):
        return ""
    permission = next((name for word, name in _PERMISSIONS.items() if word in path.split("/")), "metadata")
    grant = f"{permission}: {'read' if verb == 'GET' else 'write'}"
    return f"The token needs `{grant}`, under `permissions` in the workflow or in the App's or token's settings."
