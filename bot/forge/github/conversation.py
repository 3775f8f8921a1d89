"""Issues and comments: what people say to the bot, and what it says back."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from bot.forge.github.accounts import ACTIONS, BRANCHES, Accounts, is_bot, login_of, marked
from bot.forge.github.api import Api, Json, document, nodes, seconds
from bot.forge.github.images import images_in
from bot.forge.markup import visible_text
from bot.forge.protocol import Conversation, ForgeUnavailable
from bot.forge.snapshot import Comment, Image, Issue, Topic

DASHBOARD_TITLE = "autodev dashboard"
_GONE = (301, 307, 404, 410)  # deleted, or transferred to another repository


class GitHubConversation(Conversation):
    def __init__(self, api: Api, accounts: Accounts) -> None:
        self._api = api
        self._accounts = accounts
        self._lists: dict[str, list[Json]] = {}  # comments as last read, by path, so that five replies need one list

    def can_write(self, login: str | None, *, if_unknown: bool = False) -> bool:
        allowed = self._accounts.write_permission(login)
        return if_unknown if allowed is None else allowed

    def comments(self, number: int) -> list[Comment]:
        return self._theirs(self._list(f"issues/{number}/comments", afresh=True))

    def inline_comments(self, number: int) -> list[Comment]:
        if not (listed := self._list(f"pulls/{number}/comments", afresh=True)):
            return []
        pull = self._api.query(document("threads"), number=number)["repository"]["pullRequest"]
        threads = [thread for thread in nodes(pull and pull["reviewThreads"]) if thread["isResolved"]]
        resolved = {int(first["fullDatabaseId"]) for thread in threads for first in nodes(thread["comments"])}
        comments = (_inline_comment(item, number, resolved) for item in listed)
        return [replace(each, ours=self._accounts.wrote(each.author, each.body)) for each in comments]

    def reply_in_thread(self, number: int, thread: int, key: str, text: str) -> None:
        path = f"pulls/{number}/comments"
        self._post_once(path, f"{path}/{thread}/replies", key, marked(key, text))

    def forget_lists(self) -> None:
        """Another tick may have commented since they were read."""
        self._lists.clear()

    def note_no_comments(self, number: int) -> None:
        """Saves looking for an earlier comment of ours before the first one is posted."""
        self._lists[f"issues/{number}/comments"] = []

    def shown(self, body: str) -> str:
        return visible_text(body)

    def topic(self, number: int) -> Topic | None:
        found = self._api.query(document("topic"), number=number)["repository"]
        if not (node := found["issue"] or found["pullRequest"]):
            return None
        author, created = login_of(node["author"]), seconds(node["createdAt"])
        return Topic(number, node["title"], node["body"], node["state"].lower(), author, created, _last_edit(node))

    def images(self, source: Comment | int, limit: int) -> list[Image]:
        if isinstance(source, int):
            return images_in(self._api, f"issues/{source}", limit)
        lists = {"comment": "issues/comments", "inline": "pulls/comments", "review": f"pulls/{source.on}/reviews"}
        return images_in(self._api, f"{lists[source.kind]}/{source.id}", limit)

    def since(self, moment: float) -> list[Comment]:
        """Other people's comments in the whole repository. Editing an old comment does not make it new."""
        start = int(moment)  # GitHub's times are whole seconds, and it leaves out the second that `since` names
        stamp = datetime.fromtimestamp(max(start - 1, 0), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        listed = self._api.pages("issues/comments", since=stamp, sort="created", direction="asc")
        return self._theirs(comment for comment in listed if seconds(comment["created_at"]) >= start)

    def say(self, number: int, key: str, text: str, known_id: int | None = None) -> int:
        body = marked(key, text)
        if known_id and self._edit(f"issues/comments/{known_id}", body):
            return known_id
        path = f"issues/{number}/comments"
        if known_id:  # it has been deleted
            self._lists.pop(path, None)
        comment = self._post_once(path, path, key, body)
        if comment["body"].rstrip() != body.rstrip():
            self._edit(f"issues/comments/{comment['id']}", body)
            self._lists.pop(path, None)
        return int(comment["id"])

    def dashboard(self, text: str, known_number: int | None = None) -> int:
        body = marked("dashboard", text)
        if known_number and self._edit(f"issues/{known_number}", body):
            return known_number
        find = self._find_dashboard
        issue = find() or self._create("issues", {"title": DASHBOARD_TITLE, "body": body}, find)
        if issue["body"].rstrip() != body.rstrip():
            self._edit(f"issues/{issue['number']}", body)
        return int(issue["number"])

    def close_issue(self, number: int) -> None:
        self._api.write("PATCH", f"issues/{number}", {"state": "closed", "state_reason": "completed"}, expect=_GONE)

    def labels(self, number: int) -> set[str] | None:
        reply = self._api.get(f"issues/{number}", expect=_GONE)
        if not reply.ok or reply.data["state"] != "open":
            return None
        return {label["name"].casefold() for label in reply.data["labels"]}

    def covered_by(self, number: int) -> tuple[int, ...]:
        issue = self._api.query(document("covering"), number=number)["repository"]["issue"]
        return covering(issue, self._api.address.slug) if issue else ()

    def _list(self, path: str, *, afresh: bool = False) -> list[Json]:
        if afresh or path not in self._lists:
            self._lists[path] = list(self._api.pages(path))
        return self._lists[path]

    def _post_once(self, listed_at: str, path: str, key: str, body: str) -> Json:
        """Our comment with this key. It is posted if the list has none."""
        if found := self._ours(self._list(listed_at), key):
            return found
        listed = self._lists.pop(listed_at)  # after a failure, there is no telling what the list holds
        made = self._create(path, {"body": body}, lambda: self._ours(self._api.pages(listed_at), key))
        self._lists[listed_at] = [*listed, made]
        return made

    def _find_dashboard(self) -> Json:
        """By author, since search lags behind writes."""
        authors = dict.fromkeys([self._accounts.viewer, ACTIONS])
        listed = (issue for author in authors for issue in self._api.pages("issues", creator=author, state="open"))
        return self._ours((issue for issue in listed if "pull_request" not in issue), "dashboard")

    def _edit(self, path: str, body: str) -> bool:
        return self._api.write("PATCH", path, {"body": body}, expect=_GONE).ok

    def _create(self, path: str, fields: Json, find: Callable[[], Json]) -> Json:
        try:
            return self._api.write("POST", path, fields).data
        except ForgeUnavailable:
            if made := find():
                return made
            raise

    def _ours(self, items: Iterable[Json], key: str) -> Json:
        return next((item for item in items if self._accounts.wrote(login_of(item["user"]), item["body"], key)), None)

    def _theirs(self, items: Iterable[Json]) -> list[Comment]:
        comments = (_comment(item, int(item["issue_url"].rpartition("/")[2])) for item in items)
        return [comment for comment in comments if not self._accounts.wrote(comment.author, comment.body)]


def _comment(item: Json, on: int) -> Comment:
    author = login_of(item["user"])
    return Comment(
        id=item["id"],
        on=on,
        author=author,
        body=item["body"] or "",
        created=seconds(item["created_at"]),
        edited=seconds(item["updated_at"]) if item["updated_at"] != item["created_at"] else None,
        is_bot=is_bot(author),
        url=item["html_url"],
        on_pull=item["html_url"].split("/")[-2] == "pull",
    )


def _inline_comment(item: Json, on: int, resolved: Collection[int]) -> Comment:
    prefix = "" if item.get("line") else "original_"  # the line has changed since
    first, last = item.get(f"{prefix}start_line"), item.get(f"{prefix}line")
    thread = item.get("in_reply_to_id") or item["id"]
    return replace(
        _comment(item, on),
        kind="inline",
        review=str(item["pull_request_review_id"]),
        thread=thread,
        resolved=thread in resolved,
        path=item["path"],
        lines=f"lines {first}-{last}" if first and last else f"line {last}" if last else "",
        hunk=item["diff_hunk"] or "",
    )


def _last_edit(node: Json) -> float | None:
    """Of its title or its description."""
    edits = [node["lastEditedAt"], *(event["createdAt"] for event in nodes(node["renamings"]))]
    return max((seconds(edit) for edit in edits if edit), default=None)


def issue_of(node: Json, labels: Sequence[str], slug: str) -> Issue:
    ours = {label.casefold(): label for label in labels}  # GitHub ignores a label's case
    worn = {label["name"].casefold(): label["name"] for label in nodes(node["labels"])}
    labellings = [
        event for event in nodes(node["labellings"]) if event["label"]["name"].casefold() in ours.keys() & worn
    ]
    return Issue(
        number=node["number"],
        url=node["url"],
        title=node["title"],
        body=node["body"],
        author=login_of(node["author"]),
        labels=tuple(ours.get(key, name) for key, name in worn.items()),
        labelled_by=login_of(labellings[-1]["actor"]) if labellings else None,
        labelled_at=seconds(labellings[-1]["createdAt"]) if labellings else 0,
        edited_at=_last_edit(node),
        covered_by=covering(node, slug),
        by_insider=node["authorAssociation"] in ("OWNER", "MEMBER", "COLLABORATOR"),
        has_comments=node["comments"]["totalCount"] > 0,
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
