"""Gives a run the commit that its next step starts from."""

import re
from collections.abc import Iterator

from bot.engine.result import Checkpoint
from bot.errors import StepError
from bot.forge.protocol import ForgeRefused
from bot.git.replay import carry
from bot.journal.journal import Journal
from bot.journal.state_branch.checkpoints import checkpoint_ref, is_workflow_refusal
from bot.loop.facts import Facts
from bot.loop.tick.context import Tick

_WORKFLOWS = ".github/workflows"


def target_tip(tick: Tick, target: str) -> str:
    if not (tip := tick.forge.tip(target)):
        raise StepError("bad_target", f'The branch "{target}" is gone. Restore it, or cancel the run.')
    return tip


def checkpoint_at(tick: Tick, target: str, head: str) -> Checkpoint:
    """A workspace that holds a branch's head and nothing unpublished."""
    tip = target_tip(tick, target)
    tick.forge.fetch(head, tip)
    if not (base := tick.repo.merge_base(head, tip)):
        raise StepError("bad_branch", f"The run's branch shares no history with {target}. Cancel the run.")
    return Checkpoint(target=target, base=base, parents=(head,), commit=head)


def checkpoint_on(tick: Tick, earlier: Checkpoint, head: str) -> Checkpoint:
    """Like `checkpoint_at`, but it keeps a base that has been removed from the target, so that this is noticed."""
    tip = target_tip(tick, earlier.target)
    fork = fork_point(tick, earlier, head, tip)
    if fork and not tick.repo.is_ancestor(fork, tip):
        return Checkpoint(target=earlier.target, base=fork, parents=(head,), commit=head)
    return checkpoint_at(tick, earlier.target, head)


def fork_point(tick: Tick, checkpoint: Checkpoint, head: str, tip: str) -> str | None:
    """The newest commit of a branch that is known to have been on its target, and first of all a removed one."""
    tick.forge.fetch(head, checkpoint.base, checkpoint.parents[0], tip)
    updates = [] if head in checkpoint.parents else list(_updates(tick, checkpoint, head))
    known = [*updates, *filter(None, [tick.repo.merge_base(checkpoint.base, head)])]
    # An update with the rewritten target leaves the removed commits on the branch.
    removed = [commit for commit in known if updates and not tick.repo.is_ancestor(commit, tip)]
    return next(iter(removed or known), None)


def _updates(tick: Tick, checkpoint: Checkpoint, head: str) -> Iterator[str]:
    """The commits of the target that were merged into the branch since the checkpoint, newest first.

    If the target has been rewritten since, only the merge's message tells that from a person's own commit.
    """
    target = re.escape(checkpoint.target)
    # By us, by "Update branch", and from a remote. A person's local branch of that name may hold commits of their own.
    update = re.compile(
        rf".*\0Merge {target}$|GitHub.*\0Merge branch '{target}' into "
        rf"|.*\0Merge (remote-tracking branch '[^/]+/{target}'|branch '{target}' of )"
    )
    log = ("log", "--first-parent", "--merges", "--format=%P%x00%cn%x00%s", head, f"^{checkpoint.parents[0]}", "--")
    for row in tick.repo.isolated.text(*log).split("\n"):
        parents, _, about = row.partition("\0")
        if update.match(about):
            yield parents.split()[1]


def merged_checkpoint(tick: Tick, target: str, head: str, base: str) -> tuple[Checkpoint, tuple[str, ...]]:
    """A workspace that holds git's own merge of a head with its base, and the paths that conflict in it."""
    tick.forge.fetch(head, base)
    if tick.repo.is_ancestor(base, head):
        return Checkpoint(target=target, base=base, parents=(head,), commit=head), ()
    merge = tick.repo.merge(head, base)
    commit = tick.repo.commit(merge.tree, (head, base), f"Merge {target}")
    return Checkpoint(target=target, base=base, parents=(head, base), commit=commit), merge.conflicts


def with_current_workflows(
    tick: Tick, checkpoint: Checkpoint, head: str | None, refusal: ForgeRefused
) -> tuple[Checkpoint, tuple[str, ...]]:
    """After a push was refused for an outdated workflow file: the change on its target's tip, and what conflicts.

    `head` is the branch that the change has to build on, if there is one. Any other refusal is raised again.
    """
    repo, tip = tick.repo, target_tip(tick, checkpoint.target)
    tick.forge.fetch(*checkpoint.commits, tip)
    # If the target's workflows have not changed, the difference is a person's own, and no merge removes it.
    current = repo.entries(tip, _WORKFLOWS)
    cannot_help = current in (repo.entries(checkpoint.base, _WORKFLOWS), repo.entries(checkpoint.commit, _WORKFLOWS))
    if not is_workflow_refusal(refusal) or cannot_help:
        raise refusal
    return carried_to(tick, checkpoint, head, tip)


def carried_to(tick: Tick, checkpoint: Checkpoint, head: str | None, tip: str) -> tuple[Checkpoint, tuple[str, ...]]:
    """A workspace that holds the change on a newer commit of its target, and the paths that conflict in it."""
    tick.forge.fetch(*checkpoint.commits, tip)
    change = carry(tick.repo, checkpoint.base, checkpoint.commit, tip)
    parents = (head or tip,) if not head or tick.repo.is_ancestor(tip, head) else (head, tip)
    commit = tick.repo.commit(change.tree, parents, "Work in progress")
    return Checkpoint(target=checkpoint.target, base=tip, parents=parents, commit=commit), change.conflicts


def move_workspace(tick: Tick, journal: Journal, checkpoint: Checkpoint, facts: Facts | None = None) -> None:
    protect_checkpoint(tick, journal.run.id, checkpoint)
    tick.set_facts(journal, facts or Facts(), checkpoint)


def protect_checkpoint(tick: Tick, run_id: str, checkpoint: Checkpoint | None) -> None:
    """Holds a run's unpublished commit against git's garbage collection, wherever the run's state is."""
    if tick.project.is_remote:
        tick.store.keep(run_id, checkpoint)
    elif tick.project.repo:
        tick.repo.set_ref(checkpoint_ref(run_id), checkpoint.commit if checkpoint else None)
