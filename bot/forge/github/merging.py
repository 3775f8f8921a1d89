"""Merges one exact commit, directly or through the merge queue."""

import time

from bot.forge.github.api import Api, Json, Reply
from bot.forge.github.rules import Base
from bot.forge.protocol import ForgeRefused, MergeAnswer
from bot.forge.snapshot import Pull

_PAUSES = (0, 1, 2, 4)  # seconds before each look at a request to join the queue


def method_for(base: Base, wanted: str | None) -> str:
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
