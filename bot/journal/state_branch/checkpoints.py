"""Keeps each run's unpublished commit on GitHub, under `refs/autodev/`.

Once a workflow file has changed on the default branch, GitHub refuses any ref to a commit that has the old one. Such a
commit is stored as a git bundle, which is the only file of the commit that its ref then names.
"""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bot.engine.names import safe_name
from bot.git import trees
from bot.git.command import GitError
from bot.git.remote import ANY, Rejected, Remote, Unknown

if TYPE_CHECKING:
    from bot.engine.result import Checkpoint

_BUNDLE = "change.bundle"


def checkpoint_ref(run_id: str) -> str:
    return f"refs/autodev/{safe_name(run_id)}"


def is_workflow_refusal(error: Exception) -> bool:
    return "create or update workflow" in str(error)


def push_checkpoint(remote: Remote, run_id: str, checkpoint: Checkpoint | None) -> None:
    """Sets or deletes a run's ref.

    Raises Rejected unless it is for a workflow file: a bundle must not carry a secret past push protection.
    """
    try:
        remote.push({checkpoint_ref(run_id): (checkpoint.commit if checkpoint else None, ANY)})
    except Rejected as refusal:
        if not (checkpoint and is_workflow_refusal(refusal)):
            raise
        _push_bundle(remote, checkpoint_ref(run_id), _bundled(remote, checkpoint))


def _push_bundle(remote: Remote, ref: str, commit: str) -> None:
    """In place of an earlier checkpoint, a bundle counts as deleting the workflows. Then the ref is made anew."""
    try:
        remote.push({ref: (commit, ANY)})
    except Rejected as refusal:
        if not is_workflow_refusal(refusal):
            raise
        remote.push({ref: (None, ANY)})
        remote.push({ref: (commit, ANY)})


def fetch_checkpoints(remote: Remote, checkpoints: Mapping[str, Checkpoint]) -> None:
    """Brings these runs' commits here. One that is lost does not stop the others."""
    missing = remote.repo.missing({commit for each in checkpoints.values() for commit in (each.commit, each.base)})
    with suppress(Unknown):
        if missing:
            remote.download(missing)
        return
    for commit in missing:
        with suppress(Unknown):
            remote.download([commit])
    for run_id, checkpoint in checkpoints.items():
        if remote.repo.missing([checkpoint.commit]):
            with suppress(Unknown):
                _unbundle(remote, run_id, checkpoint)


def _bundled(remote: Remote, checkpoint: Checkpoint) -> str:
    repo = remote.repo
    with tempfile.TemporaryDirectory() as folder:
        repo.bundle(checkpoint.commit, checkpoint.parents, file := Path(folder, _BUNDLE))
        tree = trees.edit(repo.isolated, None, {_BUNDLE: trees.Entry(trees.FILE, file.read_bytes())})
    return repo.commit(tree, [], "Unpublished work, as a git bundle")


def _unbundle(remote: Remote, run_id: str, checkpoint: Checkpoint) -> None:
    ref = checkpoint_ref(run_id)
    if not (holder := remote.refs(ref).get(ref)):
        return
    remote.download([holder, *remote.repo.missing(checkpoint.parents)])
    if data := remote.repo.read(holder, _BUNDLE):
        with tempfile.TemporaryDirectory() as folder, suppress(GitError):  # a damaged bundle is a lost commit
            (file := Path(folder, _BUNDLE)).write_bytes(data)
            remote.repo.unbundle(file)
