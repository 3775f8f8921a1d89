"""REST: the repository, its people, its rules and its git data."""

import base64
import re
from datetime import datetime

from tests.rigs.github import pulls, refs, rulesets, shapes
from tests.rigs.github.model import Refusal, not_found
from tests.rigs.github.repository import EMPTY_TREE, FOLDER
from tests.rigs.github.routing import route

LEGACY_PERMISSION = {"maintain": "write", "triage": "read"}
RANKS = ("read", "triage", "write", "maintain", "admin")
KINDS = {"100644": "blob", "100755": "blob", "120000": "blob", "040000": "tree", "160000": "commit"}


def _permissions(role):
    rank = RANKS.index(role) if role in RANKS else -1
    return {name: index <= rank for index, name in enumerate(("pull", "triage", "push", "maintain", "admin"))}


@route("GET", "metadata")
def get_repository(call):
    settings = call.world.settings
    # An installation has no role, so all of these are false for it, whatever its scopes.
    shown = shapes.repository(call.world) | {"permissions": _permissions(call.account.role)}
    if not call.token.can_push:  # only then does GitHub show the merge settings
        return shown
    keys = {"merge": "allow_merge_commit", "squash": "allow_squash_merge", "rebase": "allow_rebase_merge"}
    shown |= {key: method in settings.merge_methods for method, key in keys.items()}
    return shown | {"delete_branch_on_merge": settings.delete_branch_on_merge}


@route("GET /collaborators/{username}/permission", "metadata")
def get_permission(call, login):
    world = call.world
    if not (call.account.is_bot or call.account.can_write):
        raise Refusal(403, "Must have push access to view collaborator permission.")
    account = world.accounts.get(login.lower())
    if not account or account.deleted:
        raise Refusal(404, f"{login} is not a user")
    role = account.role or ("" if world.settings.private or account.is_bot else "read")
    user = shapes.user(world, account) | {"role_name": role, "permissions": _permissions(role)}
    return {"permission": LEGACY_PERMISSION.get(role, role) or "none", "role_name": role, "user": user}


@route("GET /commits", "contents")
def list_commits(call):
    world, path = call.world, call.query.get("path")

    def changes_path(commit):
        before = [world.git.entry(parent, path) for parent in commit.parents] or [None]
        return world.git.entry(commit.sha, path) not in before

    def shape(world, commit):
        login = re.search(r"\+(.+)@users\.noreply\.github\.com", commit.author)
        return shapes.commit(world, commit.sha) | {"author": login and shapes.user(world, world.account(login[1]))}

    history = map(world.git.commit, reversed(world.git.history(world.resolve(call.query.get("sha", "HEAD")))))
    return call.page([commit for commit in history if not path or changes_path(commit)], shape)


@route("GET /rules/branches/{branch}", "metadata")
def list_rules(call, branch):
    def shape(world, rule):
        rules, kind, parameters = rule
        source = {"ruleset_source_type": "Repository", "ruleset_source": world.full_name, "ruleset_id": rules.id}
        return {"type": kind} | source | ({"parameters": parameters} if parameters else {})

    return call.page(rulesets.typed_rules(call.world, branch), shape)


@route("GET /branches/{branch}", "contents")
def get_branch(call, name):
    world = call.world
    if not world.tip(name):
        raise Refusal(404, "Branch not found")
    classic = [rules for rules in world.rules_for(name) if rules.classic]
    contexts, url = pulls.required_checks(classic), shapes.api(world, f"/branches/{name}")
    checks = {"contexts": contexts, "checks": [{"context": context, "app_id": None} for context in contexts]}
    checks["enforcement_level"] = "everyone" if contexts else "off"
    return {
        "name": name,
        "commit": shapes.commit(world, world.tip(name)),
        "protected": bool(world.rules_for(name)),
        "protection": {"enabled": bool(classic), "required_status_checks": checks},
        "protection_url": f"{url}/protection",
        "_links": {"self": url, "html": shapes.web(world, f"/tree/{name}")},
    }


def _require(call, sha, kind):
    if call.world.git.kind(sha) != kind:
        raise Refusal(422, f"{sha} is not a valid {kind}")
    return sha


def _writable(call):
    if not call.token.can_push:
        raise not_found()
    return call.world.git


@route("POST /git/blobs", "contents", 201)
def create_blob(call):
    content = call.need("content")
    data = base64.b64decode(content) if call.body.get("encoding") == "base64" else content.encode()
    sha = _writable(call).write("blob", data)
    return {"sha": sha, "url": shapes.api(call.world, f"/git/blobs/{sha}")}


@route("POST /git/trees", "contents", 201)
def create_tree(call):
    git, base = _writable(call), call.body.get("base_tree") or EMPTY_TREE
    base = git.commit(base).tree if git.kind(base) == "commit" else _require(call, base, "tree")
    if not call.need("tree"):
        raise Refusal(422, "Invalid tree info")
    sha = git.edit(base, {entry["path"]: _tree_entry(call, entry) for entry in call.body["tree"]})
    modes = [(path, "040000" if mode == FOLDER else mode, each) for path, (mode, each) in git.entries(sha).items()]
    entries = [{"path": path, "mode": mode, "type": KINDS[mode], "sha": each} for path, mode, each in modes]
    return {"sha": sha, "url": shapes.api(call.world, f"/git/trees/{sha}"), "tree": entries, "truncated": False}


def _tree_entry(call, entry):
    if (mode := entry.get("mode")) not in KINDS:
        raise Refusal(422, "Must supply a valid tree.mode")
    if ("content" in entry) == ("sha" in entry):
        raise Refusal(422, "Must supply either tree.sha or tree.content.")
    if "content" in entry:
        return mode, call.world.git.write("blob", entry["content"].encode())
    if entry["sha"] is None:
        return None
    return mode.lstrip("0"), entry["sha"] if mode == "160000" else _require(call, entry["sha"], KINDS[mode])


@route("POST /git/commits", "contents", 201)
def create_commit(call):
    """GitHub signs for a bot, and only when it names no author, committer or signature of its own."""
    git, world, body = _writable(call), call.world, call.body
    parents = [_require(call, sha, "commit") for sha in body.get("parents", ())]
    content = (_require(call, call.need("tree"), "tree"), parents, call.need("message"))
    if body.keys() & {"author", "committer", "signature"}:
        author = _identity(call, body.get("author"))
        committer = _identity(call, body["committer"]) if "committer" in body else author
        sha = git.write_commit(*content, author, committer, body.get("signature"))
    else:
        sha = world.commit(*content, call.account, signed=call.account.is_bot)
    return shapes.git_commit(world, sha)


def _identity(call, person):
    if not person:
        return call.world.identity(call.account)
    seconds = datetime.fromisoformat(person["date"]).timestamp() if "date" in person else call.world.now()
    return f"{person['name']} <{person['email']}> {int(seconds)} +0000"


@route("POST /git/refs", "contents", 201)
def create_ref(call):
    name = call.need("ref")
    if name in call.world.git.refs:
        raise Refusal(422, "Reference already exists")
    _move(call, name, _require(call, call.need("sha"), "commit"))
    return shapes.ref(call.world, name)


@route("GET /git/ref/{ref}", "contents")
def get_ref(call, name):
    if f"refs/{name}" not in call.world.git.refs:
        raise not_found()
    return shapes.ref(call.world, f"refs/{name}")


@route("PATCH /git/refs/{ref}", "contents")
def update_ref(call, name):
    name, sha = _existing(call, name), _require(call, call.need("sha"), "commit")
    if not (call.body.get("force") or call.world.git.is_ancestor(call.world.git.refs[name], sha)):
        raise Refusal(422, "Update is not a fast forward")
    _move(call, name, sha)
    return shapes.ref(call.world, name)


@route("DELETE /git/refs/{ref}", "contents", 204)
def delete_ref(call, name):
    _move(call, _existing(call, name), None)


def _existing(call, name):
    if f"refs/{name}" not in call.world.git.refs:
        raise Refusal(422, "Reference does not exist")
    return f"refs/{name}"


def _move(call, name, sha):
    _writable(call)
    if broken := refs.broken_rules(call.world, call.token, name, sha):
        raise Refusal(422, "\n\n".join(["Repository rule violations found", *(text for _, text in broken)]))
    if why := refs.objection(call.world, call.token, name, sha):
        raise Refusal(403 if why.startswith("refusing to allow") else 422, why)
    refs.move(call.world, call.token, name, sha)
