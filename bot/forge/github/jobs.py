"""Work that runs in Actions: starting it, asking after it, and collecting its parcel."""

import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Literal
from urllib.parse import quote
from zipfile import BadZipFile, ZipFile

from bot.forge.github.api import PAGE, Api, Json
from bot.forge.github.branches import Branches
from bot.forge.protocol import ForgeRefused, ForgeUnavailable, Jobs, UnsoundParcel

WORKFLOW = "autodev-work.yml"
TICK_WORKFLOW = "autodev.yml"
PARCEL_BYTES = 512 << 20
PARCEL_FILES = 1000
_RUNS = 3 * PAGE  # how far back to look for a lease's run


def dispatch(api: Api, workflow: str, branch: str, **inputs: str) -> None:
    api.write("POST", f"{_workflow_path(workflow)}/dispatches", {"ref": branch, "inputs": inputs})


def recent_runs(api: Api, workflow: str, limit: int = PAGE) -> Iterator[Json]:
    """A workflow's runs, newest first. No filter is sent: GitHub answers filtered lists from a stale index."""
    return islice(api.pages(f"{_workflow_path(workflow)}/runs", "workflow_runs"), limit)


def _workflow_path(workflow: str) -> str:
    return f"actions/workflows/{quote(workflow.removeprefix('.github/workflows/'), safe='')}"


class GitHubJobs(Jobs):
    def __init__(self, api: Api, branches: Branches) -> None:
        self._api = api
        self._branches = branches
        self._listed: list[Json] = []
        self._answered: set[str] = set()

    def dispatch(self, run_id: str, nonce: str) -> None:
        try:
            dispatch(self._api, WORKFLOW, self._branches.default(), run=run_id, nonce=nonce)
        except ForgeUnavailable:
            if not self._runs(nonce):
                raise

    def state(self, nonce: str, ended: str | None = None) -> Literal["pending", "over", "unknown"]:
        if nonce in self._answered:  # one listing serves every lease of a tick, once
            self._listed, self._answered = [], set()
        runs = self._runs(nonce)
        self._answered.add(nonce)
        over = all(run["status"] == "completed" or str(run["id"]) == ended for run in runs)
        return "unknown" if not runs else "over" if over else "pending"

    def parcel(self, nonce: str, dest: Path, leased_on: str = "") -> bool:
        name = f"parcel-{nonce}"
        for run in self._runs(nonce) or self._uploaders(name):
            for artifact in self._api.pages(f"actions/runs/{run['id']}/artifacts", "artifacts", name=name):
                if artifact["name"] != name or artifact["expired"]:
                    continue
                # The commit is checked because a tag can bear the default branch's name.
                if run["head_sha"] == leased_on or self._branches.landed(run["head_sha"]):
                    return self._collect(artifact["id"], dest)
        return False

    def watch_default_branch(self, commit: str) -> None:
        with suppress(ForgeRefused, ForgeUnavailable):  # an older workflow file has no such input
            dispatch(self._api, TICK_WORKFLOW, self._branches.default(), watch=commit)

    def is_double(self, nonce: str, actions_run_id: str) -> bool:
        runs = self._runs(nonce)
        return bool(runs) and min(run["id"] for run in runs) < int(actions_run_id)

    def alive(self, actions_run_id: str) -> bool:
        reply = self._api.get(f"actions/runs/{quote(actions_run_id, safe='')}", expect=(404,))
        return reply.ok and reply.data["status"] != "completed"

    def _runs(self, nonce: str) -> list[Json]:
        """Oldest first. There can be two, when a dispatch was doubled."""
        named = re.compile(rf"(?<![0-9A-Za-z]){re.escape(nonce)}(?![0-9A-Za-z])")

        def found() -> list[Json]:
            return [run for run in reversed(self._listed) if named.search(run["display_title"])]

        if not found():
            self._listed, self._answered = [], set()
            runs = recent_runs(self._api, WORKFLOW, _RUNS)
            while not found() and (page := list(islice(runs, PAGE))):
                self._listed += filter(self._is_our_work, page)
        return found()

    def _uploaders(self, artifact: str) -> list[Json]:
        """The work runs that have an artifact of this name, read by their ids, for when the list lacks them."""
        uploaded = self._api.get("actions/artifacts", name=artifact).data["artifacts"]
        ids = sorted({each["workflow_run"]["id"] for each in uploaded if each.get("workflow_run")})
        replies = [self._api.get(f"actions/runs/{run}", expect=(404,)) for run in ids]
        return [reply.data for reply in replies if reply.ok and self._is_our_work(reply.data)]

    def _is_our_work(self, run: Json) -> bool:
        source = (run["head_repository"] or {}).get("id")
        return (run["event"], run["head_branch"], run["path"].partition("@")[0], source) == (
            "workflow_dispatch",
            self._branches.default(),
            f".github/workflows/{WORKFLOW}",
            run["repository"]["id"],
        )

    def _collect(self, artifact: int, dest: Path) -> bool:
        with tempfile.TemporaryFile() as file, self._api.download(f"actions/artifacts/{artifact}/zip") as chunks:
            if chunks is None:
                return False
            for chunk in chunks:
                file.write(chunk)
                _check_size(file.tell(), 1)
            _unpack(file, dest)
        return True


def _unpack(file: IO[bytes], dest: Path) -> None:
    """`zipfile` makes no links, and reads no more of a member than its stated size."""
    try:
        with ZipFile(file) as archive:
            members = archive.infolist()
            _check_size(sum(member.file_size for member in members), len(members))
            for path in (PurePosixPath(member.filename) for member in members):
                if path.is_absolute() or ".." in path.parts:
                    raise UnsoundParcel(f"The parcel names a file outside itself: {str(path)!r}.")
            archive.extractall(dest)
    except (BadZipFile, zlib.error, EOFError, RuntimeError, NotADirectoryError, IsADirectoryError) as error:
        raise UnsoundParcel(f"The parcel is not a sound zip file: {error}.") from error


def _check_size(size: int, files: int) -> None:
    if size > PARCEL_BYTES or files > PARCEL_FILES:
        raise UnsoundParcel(f"The parcel is over its limit of {PARCEL_BYTES >> 20} MB or {PARCEL_FILES} files.")
