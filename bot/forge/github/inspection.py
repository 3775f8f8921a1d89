"""The facts about a repository and a token that `autodev doctor` judges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from bot.forge.github.accounts import BRANCHES, Accounts, is_bot
from bot.forge.github.api import Api, Json
from bot.forge.github.reader import Reader
from bot.forge.protocol import ForgeRefused

WORK_BRANCH = f"{BRANCHES}example"  # stands for them all
_HIDDEN = (403, 404)


@dataclass(frozen=True)
class Inspection:
    """None means that this token may not read it."""

    account: str
    can_push: bool | None  # GitHub does not list an App's or a job's rights
    scopes: tuple[str, ...] | None  # only a classic personal token has them
    private: bool
    has_issues: bool
    actions_may_open_pulls: bool | None
    labels: frozenset[str] | None  # in lower case
    secrets: frozenset[str] | None  # their names in lower case, the organisation's too
    default_branch: str
    merge_methods: tuple[str, ...]  # those that the default branch allows, the preferred one first
    required_checks: tuple[str, ...]
    required_approvals: int
    code_owners: bool
    # By branch, the types of its rules as GitHub names them (`pull_request`, `required_signatures`, `merge_queue`),
    # and `protected` for classic protection.
    rules: Mapping[str, frozenset[str] | None]


def inspect(api: Api, accounts: Accounts, reader: Reader, branches: Sequence[str]) -> Inspection:
    reply = api.get("")
    repository, scopes = reply.data, reply.headers.get("x-oauth-scopes")
    default = repository["default_branch"]
    base = reader.base(default)
    rules = {branch: _rules(api, branch) for branch in (default, WORK_BRANCH, *branches)}
    rules[default] = frozenset(map(str.lower, base.kinds)) | (rules[default] or set()) or rules[default]
    return Inspection(
        account=accounts.viewer,
        can_push=None if is_bot(accounts.viewer) else (repository.get("permissions") or {}).get("push"),
        scopes=None if scopes is None else tuple(scopes.replace(",", " ").split()),
        private=repository["private"],
        has_issues=repository["has_issues"],
        actions_may_open_pulls=(_read(api, "actions/permissions/workflow") or {}).get(
            "can_approve_pull_request_reviews"
        ),
        labels=_names(api, "labels"),
        secrets=_secrets(api),
        default_branch=default,
        merge_methods=base.methods,
        required_checks=tuple(sorted(base.checks)),
        required_approvals=base.approvals,
        code_owners=base.code_owners,
        rules=rules,
    )


def _rules(api: Api, branch: str) -> frozenset[str] | None:
    """Rulesets answer for a branch that does not exist yet, too."""
    rules = _read(api, f"rules/branches/{quote(branch)}")
    kinds = {rule["type"] for rule in rules or ()}
    if ((_read(api, f"branches/{quote(branch)}") or {}).get("protection") or {}).get("enabled"):
        kinds.add("protected")
    return frozenset(kinds) if kinds or rules is not None else None


def _secrets(api: Api) -> frozenset[str] | None:
    own = _names(api, "actions/secrets", "secrets")
    return None if own is None else own | (_names(api, "actions/organization-secrets", "secrets") or set())


def _names(api: Api, path: str, key: str | None = None) -> frozenset[str] | None:
    try:
        return frozenset(item["name"].lower() for item in api.pages(path, key))
    except ForgeRefused:
        return None


def _read(api: Api, path: str) -> Json:
    reply = api.get(path, expect=_HIDDEN)
    return reply.data if reply.ok else None
