"""Reads pull requests, their rules and the labelled issues, in one query unless a list is long."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial

from bot.forge.github.accounts import Accounts, is_bot, login_of
from bot.forge.github.api import PAGE, Api, Json, document, look_document, nodes
from bot.forge.github.conversation import issue_of
from bot.forge.github.merging import BranchRules, rules_of
from bot.forge.github.pulls import is_ours, long_lists, pull_of
from bot.forge.protocol import RECENT_COMMITS, ForgeUnavailable
from bot.forge.snapshot import Commit, Issue, Pull

_BATCH = 50  # pull requests in one query; GitHub gives a query ten seconds
_MORE_PAGES = 9  # of one pull request's reviews and checks


class Reader:
    def __init__(self, api: Api, accounts: Accounts) -> None:
        self._api = api
        self._accounts = accounts
        self._bases: dict[str, BranchRules] = {}
        self._histories: dict[str, list[Commit]] = {}
        self._unused_branch: str | None = None  # it had no pull request at the last look

    def look(
        self, numbers: Collection[int], labels: Sequence[str] = (), opening: str | None = None
    ) -> tuple[dict[int, Pull], list[Issue]]:
        """A pull request that does not exist is left out. For `opening`, see `Forge.look`."""
        self._bases.clear()
        self._histories.clear()
        self._unused_branch = None
        extra = {"opening": True, "branch": opening, "commits": RECENT_COMMITS} if opening else {}
        wanted, issues = sorted(set(numbers)), None
        pulls: dict[int, Pull] = {}
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            repository = self._ask(look_document(batch), labels=labels, withIssues=bool(labels) and not start, **extra)
            extra = {}
            issues = repository.get("issues") or issues
            pulls |= {number: self._pull(node) for number in batch if (node := repository[f"pull{number}"])}
        return pulls, self._issues(issues, labels, extra) if labels else []

    def find(self, branch: str) -> Pull | None:
        if branch == self._unused_branch:
            self._unused_branch = None  # the caller may open one now
            return None
        cursor = None
        while True:
            listed = self._ask(document("find"), branch=branch, pulls=cursor)["pullRequests"]
            if node := next((node for node in nodes(listed) if is_ours(node, self._accounts)), None):
                return self._pull(node)
            if not (cursor := _next_page(listed)):
                return None

    def base(self, branch: str) -> BranchRules:
        """As of the last look."""
        if not (base := self._bases.get(branch)):
            repository = self._ask(document("base"), ref=f"refs/heads/{branch}")
            base = self._bases[branch] = rules_of(repository, repository["ref"])
        return base

    def recent_commits(self, branch: str, path: str) -> list[Commit]:
        """From the API, since a job's checkout has no history."""
        if not path and branch in self._histories:
            return self._histories[branch]
        only = {"path": path} if path else {}
        listed = self._api.get("commits", (), "", sha=branch, per_page=RECENT_COMMITS, **only).data
        authors = [login_of(each["author"]) for each in listed]
        return [Commit(each["commit"]["message"], by, is_bot(by)) for each, by in zip(listed, authors, strict=True)]

    def _ask(self, query: str, **variables: Json) -> Json:
        answer = self._api.query(query, **variables)
        self._accounts.remember_viewer(answer)
        repository = answer["repository"]
        if default := repository["defaultBranchRef"]:
            self._bases[default["name"]] = rules_of(repository, default)
        if recent := repository.get("recent"):
            self._histories[recent["name"]] = [_commit(node) for node in nodes(recent["target"]["history"])]
        if (earlier := repository.get("earlierPulls")) and not earlier["totalCount"]:
            self._unused_branch = variables["branch"]
        return repository

    def _issues(self, page: Json, labels: Sequence[str], extra: Json) -> list[Issue]:
        """A page holds 100, so the second request also asks for the last 100. That makes two requests for 300."""
        found = {node["number"]: node for node in nodes(page)}
        while page is None or (_next_page(page) and len(found) < page.get("totalCount", math.inf)):
            ask = partial(self._ask, document("issues"), labels=labels, issues=page and _next_page(page), **extra)
            extra = {}
            answer = None
            if 0 < len(found) <= PAGE:
                with suppress(ForgeUnavailable):  # 200 may take longer than GitHub allows a query
                    answer = ask(withNewest=True)
            answer = answer or ask(withNewest=False)
            page = answer["issues"]
            found |= {node["number"]: node for node in (*nodes(page), *nodes(answer.get("newest")))}
        return [issue_of(found[number], labels, self._api.address.slug) for number in sorted(found)]

    def _pull(self, node: Json) -> Pull:
        for _ in range(_MORE_PAGES):
            if not self._extend(node):
                break
        return pull_of(node, self.base(node["baseRefName"]), self._accounts)

    def _extend(self, node: Json) -> bool:
        """Add the next page to each list that has one."""
        number, lists = node["number"], long_lists(node)
        cursors = {name: cursor for name, listed in lists.items() if (cursor := _next_page(listed))}
        if not cursors:
            return False
        more = self._ask(look_document([number]), withIssues=False, **cursors)[f"pull{number}"]
        if not more or more["headRefOid"] != node["headRefOid"]:
            raise ForgeUnavailable(f"Pull request {number} changed while it was read. A later tick carries on.")
        for name, page in long_lists(more).items():
            if name in cursors:
                lists[name].update(nodes=lists[name]["nodes"] + page["nodes"], pageInfo=page["pageInfo"])
        return True


def _commit(node: Json) -> Commit:
    author = node["author"] or {}
    login = login_of(author.get("user"))
    return Commit(node["message"], login, is_bot(login) or is_bot(author.get("name")))


def _next_page(connection: Json) -> str | None:
    page = connection["pageInfo"]
    return page["endCursor"] if page["hasNextPage"] else None
