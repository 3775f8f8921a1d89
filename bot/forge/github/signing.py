"""Makes commits again through GitHub's API, which signs those that an App or Actions creates."""

from base64 import b64encode
from collections.abc import Mapping

from bot.forge.github.api import Api, Json
from bot.forge.protocol import ForgeRefused
from bot.git.repository import Repository
from bot.git.trees import SUBMODULE, Entry, differences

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
    options = [(parent, differences(repo.plain, parent, commit)) for parent in repo.parents(commit)]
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
    data = repo.plain.run("cat-file", "blob", str(entry.content))
    if 0 < len(data) <= _INLINE and b"\0" not in data and (text := data.decode(errors="replace")).encode() == data:
        return place | {"content": text}
    blob = api.write("POST", "git/blobs", {"content": b64encode(data).decode(), "encoding": "base64"})
    return place | {"sha": blob.data["sha"]}
