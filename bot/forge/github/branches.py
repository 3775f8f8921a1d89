"""Reads and moves branches with git, which costs no API request. Signed commits go through the API."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from bot.forge.github.api import Api, Json, document, fix_for, nodes
from bot.forge.protocol import BranchMoved, ForgeRefused, ForgeUnavailable
from bot.git.remote import Rejected, Remote, Stale, Unreachable
from bot.git.repository import Repository
from bot.git.trees import SUBMODULE, Entry, differences


class Branches:
    def __init__(self, api: Api, remote: Remote, repo: Repository, before_write: Callable[[], None]) -> None:
        self._api = api
        self._remote = remote
        self._repo = repo
        self._before_write = before_write

    def default(self) -> str:
        with self._git():
            return self._remote.default_branch()

    def tip(self, branch: str) -> str | None:
        with self._git():
            return self._remote.tip(branch)

    def fetch(self, *commits: str) -> None:
        with self._git():
            self._remote.fetch(*commits)

    def landed(self, commit: str) -> bool:
        """Whether a commit is in the default branch's history."""
        tip = self.tip(self.default())
        return tip is not None and self.contains(tip, commit)

    def publish(self, branch: str, commit: str, expected: str | None, *, signed: bool, rewrite: bool) -> str:
        # A lease on a push would allow rewriting history, and with it dropping a person's commit.
        if expected and not rewrite and not self.contains(commit, expected):
            raise BranchMoved(f"{branch} has commits that {commit[:12]} lacks, so nothing was pushed.")
        head = self._signed(commit) if signed else commit
        try:
            self._push(branch, head, expected)
        except BranchMoved:
            if signed and (earlier := self.tip(branch)) and self._same_change(earlier, head):
                return earlier
            raise
        return head

    def delete(self, branch: str, expected: str) -> None:
        if self.tip(branch) == expected and self._free_dependents(branch):
            with suppress(BranchMoved):
                self._push(branch, None, expected)

    def _free_dependents(self, branch: str) -> bool:
        """Points the pull requests that target a merged branch at its own target. False if one still needs it.

        GitHub closes every open pull request from or onto a branch that is deleted with git.
        """
        found = self._api.query(document("dependents"), branch=branch)["repository"]
        own = [pull for pull in nodes(found["from"]) if not pull["isCrossRepository"]]
        if any(pull["state"] == "OPEN" for pull in own) or found["onto"]["pageInfo"]["hasNextPage"]:
            return False
        target = next((pull["baseRefName"] for pull in own if pull["state"] == "MERGED"), None)
        for pull in nodes(found["onto"]):
            if not target or not self._api.write("PATCH", f"pulls/{pull['number']}", {"base": target}, (422,)).ok:
                return False
        return True

    def contains(self, commit: str, older: str) -> bool:
        """Whether `older` is the commit or one of its ancestors."""
        if older != commit:
            self.fetch(older, commit)
        return self._repo.is_ancestor(older, commit)

    def _signed(self, commit: str) -> str:
        self.fetch(*self._repo.parents(commit))
        copy = signed_copy(self._api, self._repo, commit)
        self.fetch(copy)
        return copy

    def _same_change(self, one: str, other: str) -> bool:
        """Signing again after a crash gives a commit that differs only in its time."""
        return all(part(one) == part(other) for part in (self._repo.tree, self._repo.parents, self._repo.message))

    def _push(self, branch: str, commit: str | None, expected: str | None) -> None:
        self._before_write()
        with self._git():
            self._remote.push({f"refs/heads/{branch}": (commit, expected)})

    @contextmanager
    def _git(self) -> Iterator[None]:
        try:
            yield
        except Stale as error:
            raise BranchMoved(str(error)) from error
        except Rejected as error:
            fix = fix_for(self._api.address, str(error)) or "Check that the token has `contents: write`."
            raise ForgeRefused(f"{error}\n{fix}") from error
        except Unreachable as error:
            raise ForgeUnavailable(str(error)) from error


_INLINE = 100_000  # bytes of text that travel inside the tree's request instead of in one of their own


def signed_copy(api: Api, repo: Repository, commit: str) -> str:
    """GitHub must have the commit's parents, which stay as they are. Moves no branch."""
    parents = repo.parents(commit)
    # Naming an author or a committer would turn signing off.
    fields = {"message": repo.message(commit), "tree": _send_tree(api, repo, commit), "parents": parents}
    made = api.write("POST", "git/commits", fields).data
    if made["tree"]["sha"] != repo.tree(commit) or [parent["sha"] for parent in made["parents"]] != parents:
        raise ForgeRefused(f"GitHub's signed copy of {commit[:12]} is not what was proved, so it was not pushed.")
    if not made["verification"]["verified"]:
        raise ForgeRefused(
            "GitHub did not sign the commit: it signs for Apps and Actions, not for personal tokens. "
            "Run autodev in Actions, or set pull_requests.signed to false in .github/autodev.yml."
        )
    return str(made["sha"])


def _send_tree(api: Api, repo: Repository, commit: str) -> str:
    """Starts from the nearest parent, so that a merge does not upload all that its base has gained."""
    options = [(parent, differences(repo.isolated, parent, commit)) for parent in repo.parents(commit)]
    parent, edits = min(options, key=lambda option: len(option[1]))
    tree = repo.tree(parent)
    for batch in _batches(edits):
        entries = [_entry(api, repo, path, entry) for path, entry in batch.items()]
        tree = api.write("POST", "git/trees", {"base_tree": tree, "tree": entries}).data["sha"]
    return tree


def _batches(edits: Mapping[str, Entry | None]) -> list[Mapping[str, Entry | None]]:
    """Deletions go first and alone, since a folder may take a file's name, or a file a folder's."""
    deleted = {path: None for path, entry in edits.items() if entry is None}
    written = {path: entry for path, entry in edits.items() if entry}
    return [batch for batch in (deleted, written) if batch]


def _entry(api: Api, repo: Repository, path: str, entry: Entry | None) -> Json:
    if path.encode(errors="replace").decode() != path:
        raise ForgeRefused(f"GitHub's API cannot sign a commit with the file name {path!a}, which is not UTF-8.")
    if entry is None:
        return {"path": path, "mode": "100644", "type": "blob", "sha": None}
    if entry.mode == SUBMODULE:
        return {"path": path, "mode": entry.mode, "type": "commit", "sha": entry.content}
    place = {"path": path, "mode": entry.mode, "type": "blob"}
    data = repo.isolated.run("cat-file", "blob", str(entry.content))
    if 0 < len(data) <= _INLINE and b"\0" not in data and (text := data.decode(errors="replace")).encode() == data:
        return place | {"content": text}
    blob = api.write("POST", "git/blobs", {"content": b64encode(data).decode(), "encoding": "base64"})
    return place | {"sha": blob.data["sha"]}
