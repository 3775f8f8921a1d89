"""The `open-pr` action: puts one exact commit to a person."""

from dataclasses import replace

from bot.engine.briefing import briefing
from bot.engine.events import StepFinished
from bot.engine.names import safe_name
from bot.engine.result import Checkpoint, Result
from bot.engine.state import Run, Step
from bot.errors import StepError
from bot.forge.protocol import BranchMoved
from bot.forge.reviews import outcome_of
from bot.forge.snapshot import Pull
from bot.forge.wording import pull as wording
from bot.journal.file import Journal
from bot.loop.facts import TRAILER, facts_of, outputs, recorded, work_branch
from bot.loop.tick.context import Tick
from bot.loop.tick.describing import commit_message, describe
from bot.loop.tick.following import Ending, checkpoint_at, checkpoint_of, finished, move_workspace, waits
from bot.loop.tick.parcels import keep
from bot.loop.tick.reviewing import outdated
from bot.proof.model import Proof


def open_pr(now: Tick, journal: Journal, step: Step) -> Ending:
    run = journal.run
    checkpoint, branch = checkpoint_of(run), work_branch(run.id)
    if edit := outdated(run, step):
        return edit
    if not (proof := full_proof(run, now.repo.tree(checkpoint.commit))):
        if not outputs(run, "prove"):
            raise StepError("unproved", "Nothing was proved. Put a `prove` action before `open-pr` in the graph.")
        return finished(step, "changed", "The files changed after they were proved.")
    description = describe(now, run, proof, briefing(run, step).inputs)
    head = now.forge.tip(branch)
    # Read before the push: these reviews cannot have seen the new commit, whichever one the forge comes to name.
    pull = now.pull(number) if (number := facts_of(run).pull) else None
    if head and not _holds(now, head, checkpoint) and head != checkpoint.parents[0]:
        return _take_their_commits(now, journal, step, head)
    if not (head and _holds(now, head, checkpoint)):
        try:
            head = now.forge.publish(branch, _commit(now, run, checkpoint, description), expected=head)
        except BranchMoved:
            return waits(step, f"Somebody is pushing to {branch}. Their commits are taken in at the next tick.")
    pull = _put_to_person(now, pull, branch, checkpoint.target, description)
    now.forge.mark_proved(head, proof.headline)
    early = [review.id for review in pull.reviews if outcome_of(review) not in (None, "reject")]
    now.saw(replace(pull, head=head, checks=(), rules="unknown") if pull.head != head else pull)
    published = checkpoint.model_copy(update={"parents": (head,), "commit": head})
    facts = {"branch": branch, "pull": pull.number, "url": pull.url, "published": head, "early": early}
    now.append(journal, recorded(published, **facts, reruns={}, landing=False, trials=0))
    keep(now, run.id, None)
    output = {"url": pull.url, "branch": branch, "commit": head, "summary": description.summary}
    return StepFinished(step=step.id, result=Result(summary=f"Published {head[:10]} on {branch}.", output=dict(output)))


def full_proof(run: Run, tree: str) -> Proof | None:
    proofs = map(Proof.model_validate, reversed(outputs(run, "prove")))
    return next((proof for proof in proofs if proof.passed and proof.tree == tree), None)


def _holds(now: Tick, head: str, checkpoint: Checkpoint) -> bool:
    """The branch has this very change: it needed no new commit, or a tick pushed it and then died."""
    if now.repo.tree(head) != now.repo.tree(checkpoint.commit):
        return False
    return checkpoint.parents in ((head,), tuple(now.repo.parents(head)))


def _commit(now: Tick, run: Run, checkpoint: Checkpoint, description: wording.Description) -> str:
    """Only the tree comes from work. The commit is the system's own."""
    if checkpoint.parents == (checkpoint.commit,):
        return checkpoint.commit
    message = commit_message(now, run, description.summary)
    sign_off = now.tip.config.pull_requests.sign_off
    return now.repo.commit(now.repo.tree(checkpoint.commit), checkpoint.parents, message, sign_off=sign_off)


def _put_to_person(now: Tick, pull: Pull | None, branch: str, target: str, description: wording.Description) -> Pull:
    body = wording.pull_body(description)
    if pull is None:
        return now.forge.open_pull(branch, target, description.title, body)
    now.forge.edit_pull(pull.number, description.title, body)
    return pull


def _take_their_commits(now: Tick, journal: Journal, step: Step, head: str) -> Ending:
    """Somebody pushed while the agent worked. Their commits stay, and ours goes on top."""
    run, repo = journal.run, now.repo
    ours = checkpoint_of(run)
    theirs = checkpoint_at(now, ours.target, head)
    if not facts_of(run).pull and safe_name(run.id) not in repo.trailers(head, TRAILER):
        branch = work_branch(run.id)
        raise StepError("branch_taken", f"The branch {branch} is somebody else's. Rename or delete it.")
    if ours.parents == (ours.commit,):
        move_workspace(now, journal, theirs)
        return finished(step, "changed", "Somebody pushed to the branch.")
    now.forge.fetch(ours.commit, head)
    merge = repo.merge(ours.commit, head)
    behind = not repo.is_ancestor(ours.base, head)
    parents = (head, ours.base) if behind else (head,)
    commit = repo.commit(merge.tree, parents, "Work in progress")
    base = ours.base if behind else theirs.base
    move_workspace(now, journal, Checkpoint(target=ours.target, base=base, parents=parents, commit=commit))
    if merge.conflicts:
        return finished(step, "fail", wording.conflict("the commits that a person pushed", merge.conflicts))
    return finished(step, "changed", "Somebody pushed to the branch, and their commits are merged in.")
