"""Keeps the files and notes of an agent whose step broke off, and gives them back when the step is taken up again.

They travel in the journal and never become the run's checkpoint, so no other step sees work that is half done.
"""

import base64
import tempfile
from contextlib import suppress
from pathlib import Path

from bot.agents.task import granted
from bot.engine.result import Checkpoint, Progress
from bot.engine.state import QUESTION
from bot.errors import AutodevError, StepError
from bot.git.repository import Repository
from bot.loop.work.context import Attempt
from bot.proof.paths import protected

MAX_BUNDLE_BYTES = 2 << 20  # each try after an outage adds one to the journal


def save_progress(attempt: Attempt, start: Checkpoint | None, notes: str, why: StepError) -> Progress:
    """`start` is the checkpoint that the step began from."""
    tools = attempt.tools
    files = _changed_files(attempt, start) if start and attempt.step.node.may_write else ""
    return Progress(
        notes=tools.redactor.text(notes).encode(errors="replace").decode(),
        files=files or "",
        files_lost=files is None,
        question=tools.redactor.text(str(why)) if why.code == QUESTION else "",
        grants=tuple(granted(tools.config)),
    )


def restore_progress(attempt: Attempt) -> None:
    """Merges the saved changes into the step's files. Where the base has moved under them, git leaves its markers."""
    tools, progress, current = attempt.tools, attempt.step.progress, attempt.files.checkpoint
    if not (progress and progress.files and current):
        return
    repo = tools.repo
    with tempfile.TemporaryDirectory() as folder:
        bundle = Path(folder, "progress.bundle")
        bundle.write_bytes(base64.b64decode(progress.files))
        after = repo.unbundle(bundle)
    (before,) = repo.parents(after)
    tree = repo.merge(repo.commit(repo.tree(current.commit), (before,), "Now"), after).tree
    if refused := protected(tools.config, _paths(repo, current.commit, tree), tools.default_branch.graph_names):
        tree = repo.overlay(tree, current.commit, refused)
    commit = repo.commit(tree, current.parents, "Work in progress")
    attempt.files.roll_back(current.model_copy(update={"commit": commit}))


def _changed_files(attempt: Attempt, start: Checkpoint) -> str | None:
    """A bundle of two commits that hold only the changed files, so it needs no history. None if that fails."""
    repo, redactor = attempt.tools.repo, attempt.tools.redactor
    with suppress(AutodevError, OSError), tempfile.TemporaryDirectory() as folder:
        tree = attempt.files.tree() or start.commit
        paths = _paths(repo, start.commit, tree)
        paths = [path for path in paths if not (redactor.finds(path) or redactor.finds(repo.read(tree, path) or b""))]
        if not paths:
            return ""
        nothing = repo.isolated.text("mktree")
        before = repo.commit(repo.overlay(nothing, start.commit, paths), (), "Before")
        after = repo.commit(repo.overlay(nothing, tree, paths), (before,), "After")
        repo.bundle(after, (), bundle := Path(folder, "progress.bundle"))
        if bundle.stat().st_size <= MAX_BUNDLE_BYTES:
            return base64.b64encode(bundle.read_bytes()).decode()
    return None


def _paths(repo: Repository, old: str, new: str) -> list[str]:
    return [path for change in repo.changes(old, new) for path in (change.path, change.old_path) if path]
