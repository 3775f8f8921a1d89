"""Keeps a run in step with its pull request, which people and other bots can change at any time."""

from dataclasses import replace

from bot.engine.events import Cancelled, Decided, Settled, StepFinished, StepWaiting
from bot.engine.result import Checkpoint, Result
from bot.engine.state import Run, Step
from bot.errors import StepError
from bot.forge.reviews import Voters
from bot.forge.snapshot import Check, Pull
from bot.journal.journal import Journal
from bot.loop.facts import facts_of, recorded, uses
from bot.loop.gate import Candidate
from bot.loop.tick.context import Tick
from bot.loop.tick.parcels import keep

Ending = StepFinished | StepWaiting | Decided | Cancelled

CI_GRACE = 600  # seconds for CI to show on a new head, during which no checks at all is no pass


def finished(step: Step, outcome: str, summary: str) -> StepFinished:
    return StepFinished(step=step.id, result=Result(outcome=outcome, summary=summary))


def waits(step: Step, reason: str) -> StepWaiting:
    return StepWaiting(step=step.id, reason=reason)


def follow_pull(now: Tick, journal: Journal) -> None:
    """A code pull request that a person closes or merges ends its run, whatever the run was doing."""
    facts = facts_of(journal.run)
    if not facts.pull or facts.landed:
        return
    pull = now.pull(facts.pull)
    who = pull.closed_by or "Somebody"
    if pull.state == "closed":
        now.append(journal, Cancelled(reason=f"{who} closed the pull request."))
    elif pull.state == "merged" and not _was_merging(journal.run):
        now.append(
            journal, recorded(landed=pull.landed or pull.head), Settled(reason=f"{who} merged the pull request.")
        )
    elif _has_ci(pull) and not facts.checked:
        now.append(journal, recorded(checked=True))


def _has_ci(pull: Pull) -> bool:
    return any(not check.ours for check in pull.checks)


def _was_merging(run: Run) -> bool:
    """Then the merge is the run's own, made by a tick that died or by the queue, and its step has to check it."""
    facts, moving = facts_of(run), run.status != "blocked" and not run.paused
    return moving and bool(facts.landing or facts.enqueued) and any(uses(step, "merge") for step in run.open.values())


def code_pull(now: Tick, run: Run) -> Pull:
    if not (number := facts_of(run).pull):
        raise StepError("no_pull", "There is no pull request to act on. Put an `open-pr` action before this step.")
    return now.pull(number)


def checkpoint_of(run: Run) -> Checkpoint:
    if run.checkpoint is None:
        raise StepError("no_change", "No step has worked on a repository yet, so there is nothing to publish.")
    return run.checkpoint


def target_tip(now: Tick, target: str) -> str:
    if not (tip := now.forge.tip(target)):
        raise StepError("bad_target", f'The branch "{target}" is gone. Restore it, or cancel the run.')
    return tip


def voters(now: Tick) -> Voters:
    return frozenset(name.lower().removeprefix("@") for name in now.tip.config.reviewers)


def candidate(now: Tick, run: Run, pull: Pull) -> Candidate:
    facts, target, config = facts_of(run), checkpoint_of(run).target, now.tip.config
    heads = _same_change(now, facts.published, pull.head, target)
    if facts.checked and len(heads) > 1 and not _has_ci(pull) and now.now < now.repo.time(pull.head) + CI_GRACE:
        pull = replace(
            pull, checks=(*pull.checks, Check("CI, which has yet to start on the updated branch", "pending"))
        )
    return Candidate(
        pull=pull,
        branch=facts.branch or "",
        target=target,
        heads=heads,
        early=frozenset(facts.early),
        voters=voters(now),
        ignored=config.checks.ignore,
    )


def checkpoint_at(now: Tick, target: str, head: str) -> Checkpoint:
    """A workspace that holds a branch's head and nothing unpublished."""
    tip = target_tip(now, target)
    now.forge.fetch(head, tip)
    if not (base := now.repo.merge_base(head, tip)):
        raise StepError("bad_branch", f"The run's branch shares no history with {target}. Cancel the run.")
    return Checkpoint(target=target, base=base, parents=(head,), commit=head)


def merged_checkpoint(now: Tick, target: str, head: str, base: str) -> tuple[Checkpoint, tuple[str, ...]]:
    """A workspace that holds git's own merge of a head with its base, and the paths that conflict in it."""
    now.forge.fetch(head, base)
    if now.repo.is_ancestor(base, head):
        return Checkpoint(target=target, base=base, parents=(head,), commit=head), ()
    merge = now.repo.merge(head, base)
    commit = now.repo.commit(merge.tree, (head, base), f"Merge {target}")
    return Checkpoint(target=target, base=base, parents=(head, base), commit=commit), merge.conflicts


def move_workspace(now: Tick, journal: Journal, checkpoint: Checkpoint, **facts: object) -> None:
    now.append(journal, recorded(checkpoint, **facts))
    keep(now, journal.run.id, checkpoint)


def _same_change(now: Tick, published: str | None, head: str, target: str) -> frozenset[str]:
    """The published commit, and the head too if nothing but git's automatic merges of the base lie between them."""
    if not published or head == published:
        return frozenset({published} if published else ())
    repo, tip = now.repo, target_tip(now, target)
    now.forge.fetch(head, published, tip)
    chain = [head]
    while chain[-1] != published:
        parents = repo.parents(chain[-1])
        ours = [parent for parent in parents if not repo.is_ancestor(parent, tip)]
        if len(parents) != 2 or len(ours) != 1:
            return frozenset({published})
        merge = repo.merge(*parents)
        if merge.conflicts or merge.tree != repo.tree(chain[-1]):
            return frozenset({published})
        chain += ours
    return frozenset(chain)
