"""Rebases a run's branch: off commits that were removed from its target, or where only rebase merges are allowed."""

from bot.engine.events import StepFinished
from bot.engine.result import Checkpoint
from bot.engine.state import Run, Step
from bot.errors import StepError
from bot.forge.protocol import BranchMoved, ForgeUnavailable
from bot.forge.wording import merging as wording
from bot.forge.wording.pull_request import conflict
from bot.git.replay import carry, rebase
from bot.journal.journal import Journal
from bot.loop.facts import Facts
from bot.loop.run_state import TRAILER, checkpoint_of, work_branch
from bot.loop.tick.actions.pull_text import people_between
from bot.loop.tick.checkpoints import checkpoint_on, fork_point, move_workspace, target_tip
from bot.loop.tick.context import Tick, finished


def brings_back_commits(tick: Tick, run: Run, head: str, tip: str) -> bool:
    """Whether the branch holds commits that were once on its target, and no longer are."""
    fork = fork_point(tick, checkpoint_of(run), head, tip)
    return fork is not None and not tick.repo.is_ancestor(fork, tip)


def base_was_removed(tick: Tick, checkpoint: Checkpoint) -> bool:
    tip = target_tip(tick, checkpoint.target)
    tick.forge.fetch(checkpoint.base, tip)
    return not tick.repo.is_ancestor(checkpoint.base, tip)


def move_branch_to_new_base(tick: Tick, journal: Journal, step: Step, head: str) -> StepFinished:
    """For a change that is all on its branch already."""
    return move_to_new_base(tick, journal, step, checkpoint_on(tick, checkpoint_of(journal.run), head), head)


def move_to_new_base(
    tick: Tick, journal: Journal, step: Step, old: Checkpoint, head: str | None, why: str = ""
) -> StepFinished:
    """Carries the change in `old` over to the target as it is now. `head` is the run's branch, if it has one."""
    run, repo = journal.run, tick.repo
    tip = target_tip(tick, old.target)
    fork = fork_point(tick, old, head, tip) if head else None
    if head and fork and not repo.is_ancestor(fork, tip):
        head = _rebase_branch(tick, run, fork, head, tip)

    parents = (head or tip,) if not head or repo.is_ancestor(tip, head) else (head, tip)
    change = carry(repo, old.base, old.commit, tip)
    unchanged = len(parents) == 1 and change.tree == repo.tree(parents[0])
    commit = parents[0] if unchanged else repo.commit(change.tree, parents, "Work in progress")
    moved = Checkpoint(target=old.target, base=tip, parents=parents, commit=commit)
    move_workspace(tick, journal, moved, Facts(landing=False))
    why = why or wording.base_rewritten(old.target)
    if change.conflicts:
        return finished(step, "fail", f"{why} {conflict(old.target, change.conflicts)}")
    return finished(step, "changed", why)


def publish_rebased(tick: Tick, run: Run, fork: str, head: str, onto: str, tree: str, replacing: str | None) -> str:
    """Replaces the run's branch with the commits from `fork` to `head`, made again on `onto`. Returns its new head."""
    repo, branch = tick.repo, work_branch(run.id)
    tick.forge.fetch(head, fork)
    message = _latest_own_message(tick, fork, head)
    if not people_between(tick, fork, head):
        commit = repo.commit(tree, (onto,), message)
    elif tick.config.pull_requests.signed:
        raise _needs_rebase(run)
    else:
        commit = rebase(repo, fork, head, onto, tree, message)
    return tick.forge.publish(branch, commit, expected=replacing, rewrite=True)


def _rebase_branch(tick: Tick, run: Run, fork: str, head: str, tip: str) -> str:
    """Files that conflict are left off the branch, for the implementer to redo. A person's work never is."""
    published = carry(tick.repo, fork, head, tip)
    if published.conflicts and people_between(tick, fork, head):
        raise _needs_rebase(run)
    tree = tick.repo.overlay(published.tree, tip, published.conflicts)
    try:
        return publish_rebased(tick, run, fork, head, onto=tip, tree=tree, replacing=head)
    except BranchMoved as moved:
        raise ForgeUnavailable(f"Somebody is pushing to {work_branch(run.id)}. The next tick moves it.") from moved


def _needs_rebase(run: Run) -> StepError:
    return StepError("needs_rebase", wording.rebase_it_yourself(work_branch(run.id), checkpoint_of(run).target))


def _latest_own_message(tick: Tick, fork: str, head: str) -> str:
    log = ("log", "-1", f"--grep=^{TRAILER}: ", "--format=%B", f"{fork}..{head}", "--")
    return tick.repo.isolated.text(*log).strip() or "Move the change onto its target"
