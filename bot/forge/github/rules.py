"""A branch's rules, gathered from classic protection, rulesets and the repository's settings."""

from dataclasses import dataclass

from bot.forge.github.api import Json, nodes
from bot.forge.github.checks import failing

# Best first. A rebase has no message of its own to carry the requirement's trailer.
_METHODS = {"squash": "squashMergeAllowed", "merge": "mergeCommitAllowed", "rebase": "rebaseMergeAllowed"}
_ALSO_NEEDED = {
    "REQUIRED_SIGNATURES": "signed commits (pull_requests.signed)",
    "REQUIRED_DEPLOYMENTS": "a successful deployment",
    "CODE_SCANNING": "code scanning results",
    "WORKFLOWS": "the required workflows",
    "UPDATE": "an account that may update the branch",
}


@dataclass(frozen=True)
class Base:
    """What a branch asks of the pull requests that target it."""

    methods: tuple[str, ...]
    checks: frozenset[str]
    approvals: int
    code_owners: bool
    resolved_threads: bool
    kinds: frozenset[str]  # GitHub's names for the rules that apply, such as MERGE_QUEUE
    red: frozenset[tuple[str, str]]  # the workflow and name of each check that fails on its tip


def base_of(repository: Json, ref: Json) -> Base:
    ref = ref or {}
    classic, rules = ref.get("refUpdateRule") or {}, nodes(ref.get("rules"))
    settings = [rule["parameters"] for rule in rules if rule["parameters"]]
    flags = {"REQUIRED_LINEAR_HISTORY": "requiresLinearHistory", "REQUIRED_SIGNATURES": "requiresSignatures"}
    kinds = {rule["type"] for rule in rules} | {kind for kind, flag in flags.items() if classic.get(flag)}

    def values(*keys: str) -> list[Json]:
        return [part[key] for part in (classic, *settings) for key in keys if part.get(key)]

    methods = [
        method
        for method, setting in _METHODS.items()
        if repository[setting]
        and all(method.upper() in allowed for allowed in values("allowedMergeMethods"))
        and not (method == "merge" and "REQUIRED_LINEAR_HISTORY" in kinds)
    ]
    checks = {check["context"] for listed in values("requiredStatusChecks") for check in listed}
    rollup = (ref.get("target") or {}).get("statusCheckRollup") or {}
    return Base(
        methods=tuple(methods),
        checks=frozenset(checks.union(*values("requiredStatusCheckContexts"))),
        approvals=max(values("requiredApprovingReviewCount"), default=0),
        code_owners=bool(values("requiresCodeOwnerReviews", "requireCodeOwnerReview")),
        resolved_threads=bool(values("requiresConversationResolution", "requiredReviewThreadResolution")),
        kinds=frozenset(kinds),
        red=failing(nodes(rollup.get("contexts"))),
    )


def other_needs(base: Base) -> list[str]:
    """Rules whose state GitHub does not show."""
    return [words for kind, words in _ALSO_NEEDED.items() if kind in base.kinds]
