"""A branch's rules, and merging one exact commit under them, directly or through the merge queue."""

import time
from dataclasses import dataclass

from bot.forge.github.api import Api, Json, Reply, nodes
from bot.forge.github.checks import failing
from bot.forge.protocol import ForgeRefused, MergeAnswer
from bot.forge.snapshot import Pull

# Best first. A rebase has no message of its own to carry the requirement's trailer.
_METHODS = {"squash": "squashMergeAllowed", "merge": "mergeCommitAllowed", "rebase": "rebaseMergeAllowed"}
_ALSO_NEEDED = {
    "REQUIRED_SIGNATURES": "signed commits (pull_requests.signed)",
    "REQUIRED_DEPLOYMENTS": "a successful deployment",
    "CODE_SCANNING": "code scanning results",
    "WORKFLOWS": "the required workflows",
}


@dataclass(frozen=True)
class BranchRules:
    """What a branch asks of the pull requests that target it."""

    methods: tuple[str, ...]
    checks: frozenset[str]
    approvals: int
    code_owners: bool
    resolved_threads: bool
    kinds: frozenset[str]  # GitHub's names for the rules that apply, such as MERGE_QUEUE
    red: frozenset[tuple[str, str]]  # the workflow and name of each check that fails on its tip


def rules_of(repository: Json, ref: Json) -> BranchRules:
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
    return BranchRules(
        methods=tuple(methods),
        checks=frozenset(checks.union(*values("requiredStatusCheckContexts"))),
        approvals=max(values("requiredApprovingReviewCount"), default=0),
        code_owners=bool(values("requiresCodeOwnerReviews", "requireCodeOwnerReview")),
        resolved_threads=bool(values("requiresConversationResolution", "requiredReviewThreadResolution")),
        kinds=frozenset(kinds),
        red=failing(nodes(rollup.get("contexts"))),
    )


def other_needs(base: BranchRules) -> list[str]:
    """Rules whose state GitHub does not show."""
    return [words for kind, words in _ALSO_NEEDED.items() if kind in base.kinds]


_PAUSES = (0, 1, 2, 4)  # seconds before each look at a request to join the queue


def method_for(base: BranchRules, wanted: str | None) -> str:
    if wanted and wanted not in base.methods:
        raise ForgeRefused(
            f"The repository does not allow the merge method `{wanted}`. Allow it on GitHub, or set "
            f"pull_requests.merge_method in .github/autodev.yml to one of: {', '.join(base.methods) or 'none'}."
        )
    if not base.methods:
        raise ForgeRefused("The repository's settings and rules have no merge method in common. Allow one in both.")
    return wanted or base.methods[0]


def merge_now(api: Api, pull: Pull, fields: Json) -> MergeAnswer:
    reply = api.write("PUT", f"pulls/{pull.number}/merge", {"sha": pull.head, **fields}, expect=(405, 409))
    return MergeAnswer("merged", reply.data["sha"]) if reply.ok else MergeAnswer("later", reason=reply.message)


def enqueue(api: Api, pull: Pull) -> MergeAnswer:
    """The queue's own settings decide the method and the message."""
    path = f"pulls/{pull.number}/merge-async"
    reply = api.write("PUT", path, {"sha": pull.head, "merge_action": "merge_queue"}, expect=(400, 405, 409))
    ticket = _details(reply).get("uuid")
    for pause in _PAUSES:
        if not ticket or reply.data.get("status") != "pending":
            break
        time.sleep(pause)
        reply = api.get(f"{path}/{ticket}")
    match reply.data.get("status"):
        case "merged":
            return MergeAnswer("merged", _details(reply).get("sha"))
        case "enqueued":
            return MergeAnswer("queued")
        case "pending":
            return MergeAnswer("later", reason="GitHub is still adding it to the merge queue")
    return MergeAnswer("later", reason=reply.message)


def _details(reply: Reply) -> Json:
    return reply.data.get("details") or {}
