"""What may never leave a workspace. Work checks it to tell the agent, and the tick checks it again to be sure."""

from bot.engine.result import Checkpoint
from bot.git.repository import Repository
from bot.loop.tip import Tip
from bot.proof.paths import protected
from bot.sandbox.redact import Redactor


def refusal(repo: Repository, tip: Tip, redactor: Redactor, checkpoint: Checkpoint) -> str | None:
    start = starting_tree(repo, checkpoint)
    changes = repo.changes(start, checkpoint.commit)
    paths = [path for change in changes for path in (change.path, change.old_path) if path]
    if forbidden := protected(tip.config, paths, tip.graph_names):
        return f"No agent may change {', '.join(forbidden[:10])}. Put that back as it was; a person has to change it."
    for change in changes:
        if redactor.finds(change.path) or redactor.finds(repo.read(checkpoint.commit, change.path) or b""):
            return f"{redactor.text(change.path)} contains one of the bot's secrets. Take it out."
    return None


def starting_tree(repo: Repository, checkpoint: Checkpoint) -> str:
    """The workspace before any agent touched it: its parent, or git's own merge of its parents."""
    first, *others = checkpoint.parents
    return repo.merge(first, others[0]).tree if others else repo.tree(first)
