"""Labelled issues as GitHub's GraphQL gives them, turned into snapshots."""

from collections.abc import Sequence

from bot.forge.github.accounts import BRANCHES, login_of
from bot.forge.github.api import Json, nodes, seconds
from bot.forge.snapshot import Issue


def issue_of(node: Json, labels: Sequence[str], slug: str) -> Issue:
    ours = {label.casefold(): label for label in labels}  # GitHub ignores a label's case
    worn = {label["name"].casefold(): label["name"] for label in nodes(node["labels"])}
    labellings = [
        event for event in nodes(node["labellings"]) if event["label"]["name"].casefold() in ours.keys() & worn
    ]
    edits = [node["lastEditedAt"], *(event["createdAt"] for event in nodes(node["renamings"]))]
    return Issue(
        number=node["number"],
        url=node["url"],
        title=node["title"],
        body=node["body"],
        author=login_of(node["author"]),
        labels=tuple(ours.get(key, name) for key, name in worn.items()),
        labelled_by=login_of(labellings[-1]["actor"]) if labellings else None,
        labelled_at=seconds(labellings[-1]["createdAt"]) if labellings else 0,
        edited_at=max((seconds(edit) for edit in edits if edit), default=None),
        covered_by=covering(node, slug),
    )


def covering(node: Json, slug: str) -> tuple[int, ...]:
    """People's open pull requests to this repository that would close the issue."""
    return tuple(
        pull["number"]
        for pull in nodes(node["closedByPullRequestsReferences"])
        if pull["state"] == "OPEN"
        and pull["repository"]["nameWithOwner"].casefold() == slug.casefold()
        and (pull["isCrossRepository"] or not pull["headRefName"].startswith(BRANCHES))
    )
