"""The `open-pr` and `push-fix` actions: each puts one exact, proved commit to a person."""

from dataclasses import replace
from typing import Any

from bot.engine.briefing import briefing
from bot.engine.events import StepFinished
from bot.engine.names import safe_name
from bot.engine.result import Checkpoint, Result
from bot.engine.state import Run, Step
from bot.errors import StepError
from bot.forge.protocol import BranchMoved, ForgeRefused
from bot.forge.snapshot import Pull
from bot.forge.wording import pull_request as wording
from bot.forge.wording.description import new_body, parts_of, updated_body
from bot.forge.wording.proof import UNPINNED, annotations, unpinned_section
from bot.forge.wording.replies import fix_report
from bot.git.replay import carry, has_merges
from bot.journal.journal import Journal
from bot.loop.facts import Facts, Title, facts_of
from bot.loop.parcel import refusal
from bot.loop.run_state import (
    TRAILER,
    check_proved_between,
    checkpoint_of,
    full_proofs,
    published_parts,
    work_branch,
    writer_output,
)
from bot.loop.tick.actions.pull_text import commit_message, describe, persons_title, title_for
from bot.loop.tick.checkpoints import (
    checkpoint_on,
    move_workspace,
    protect_checkpoint,
    with_current_workflows,
)
from bot.loop.tick.context import Ending, Tick, finished, waits
from bot.loop.tick.issues import covered
from bot.loop.tick.pull_sync import outdated, retargeted
from bot.loop.tick.rebase import base_was_removed, move_to_new_base, publish_rebased
from bot.loop.tick.red_checks import manual_checks_after
from bot.loop.tick.reviewers import request_review
from bot.loop.tick.rework import queue_replies
from bot.proof.model import Proof


def open_pr(tick: Tick, journal: Journal, step: Step) -> Ending:
    run = journal.run
    checkpoint, branch = checkpoint_of(run), work_branch(run.id)
    proof = outdated(run, step) or _passing_proof(tick, run, step)
    if not isinstance(proof, Proof):
        return proof
    if overtaken := covered(tick, run, step):
        return overtaken
    # Read just before the push: these reviews cannot have seen the new commit, whichever one the forge comes to name.
    pull = _our_pull(tick, run)
    if pull and pull.state != "open":
        tick.set_facts(journal, Facts(branch=branch, pull=pull.number, url=pull.url))  # `follow_pull` ends the run
        return waits(step, f"The pull request is {pull.state}.")
    if pull and (moved := retargeted(tick, journal, step, pull, checkpoint)):
        return moved
    inputs = tick.redactor.value(briefing(run, step).inputs)
    description, title = describe(tick, run, proof, inputs), title_for(tick, run, inputs)
    theirs = persons_title(tick, run, pull) if pull else ""
    head = _push(tick, journal, step, branch, commit_message(tick, run, title, description.summary, theirs))
    if not isinstance(head, str):
        return head
    parts = parts_of(description)
    if pull:
        body = updated_body(pull.body, published_parts(run), parts)
        tick.forge.edit_pull(pull.number, None if theirs else title.written, body)
        pull = replace(pull, title=theirs or title.written, body=body)
    else:
        pull = tick.forge.open_pull(branch, checkpoint.target, title.written, new_body(parts))
    _show_proof(tick, head, proof)
    request_review(tick, run, pull)
    queue_replies(tick, run, pull, head)
    _note_published(tick, journal, pull, head, title)
    output: Any = {"url": pull.url, "branch": branch, "commit": head, "summary": description.summary, "parts": parts}
    return StepFinished(step=step.id, result=Result(summary=f"Published {head[:10]} on {branch}.", output=output))


def push_fix(tick: Tick, journal: Journal, step: Step) -> Ending:
    """Adds one commit to a person's pull request. Its title, its description and its merge stay theirs."""
    run, facts = journal.run, facts_of(journal.run)
    if not (facts.persons_pull and facts.pull):
        raise StepError("no_pull", "`push-fix` works only in a run that `/autodev fix` or `autodev fix` started.")
    proof = _passing_proof(tick, run, step)
    if not isinstance(proof, Proof):
        return proof
    pull = tick.saw(tick.forge.pull(facts.pull))
    if pull.state != "open":
        return waits(step, f"The pull request is {pull.state}.")  # `follow_pull` ends the run
    inputs = tick.redactor.value(briefing(run, step).inputs)
    description = describe(tick, run, proof, inputs)
    title = title_for(tick, run, {"title": writer_output(run, "title"), **inputs})
    head = _push(tick, journal, step, pull.branch, commit_message(tick, run, title, description.summary))
    if not isinstance(head, str):
        return head
    _show_proof(tick, head, proof)
    queue_replies(tick, run, pull, head, report=fix_report(description))
    tick.set_facts(journal, Facts(published=head, rework=None))
    return finished(step, "complete", f"{pull.branch} is at {head[:10]}. Merging it is up to you.")


def _show_proof(tick: Tick, head: str, proof: Proof) -> None:
    tick.forge.mark_proved(head, proof.headline)
    if proof.unpinned:
        tick.forge.annotate(head, UNPINNED, unpinned_section(proof), annotations(proof))


def _passing_proof(tick: Tick, run: Run, step: Step) -> Proof | Ending:
    checkpoint = checkpoint_of(run)
    tick.forge.fetch(*checkpoint.commits)
    if back := _unfit(tick, step, checkpoint):
        return back
    tree = tick.repo.tree(checkpoint.commit)
    proof = next((proof for proof in full_proofs(run) if proof.tree == tree), None)
    return proof if proof and proof.passed else _unproved(run, step)


def _push(tick: Tick, journal: Journal, step: Step, branch: str, message: str) -> str | Ending:
    """Puts the workspace on the branch and returns the new head. Only the tree comes from work, not the commit."""
    run, repo = journal.run, tick.repo
    checkpoint, head = checkpoint_of(run), tick.forge.tip(branch)
    pushed = head is not None and _holds(tick, head, checkpoint)
    if head and not pushed and head != checkpoint.parents[0]:
        return _take_their_commits(tick, journal, step, head)
    may_rebase = not facts_of(run).persons_pull
    if may_rebase and base_was_removed(tick, checkpoint):
        return move_to_new_base(tick, journal, step, checkpoint, head)
    if head and pushed:
        return head
    sign_off = tick.config.pull_requests.sign_off
    commit = repo.commit(repo.tree(checkpoint.commit), checkpoint.parents, message, sign_off=sign_off)
    try:
        # A rebase merge cannot replay a resolved conflict, so there the branch is published without merges.
        if may_rebase and has_merges(repo, checkpoint.base, commit) and tick.forge.merges_by_rebase(checkpoint.target):
            return publish_rebased(tick, run, checkpoint.base, commit, checkpoint.base, repo.tree(commit), head)
        return tick.forge.publish(branch, commit, expected=head)
    except BranchMoved:
        return waits(step, f"Somebody is pushing to {branch}. Their commits are taken in at the next tick.")
    except ForgeRefused as refused:
        moved, conflicts = with_current_workflows(tick, checkpoint, head, refused)
        move_workspace(tick, journal, moved)
        if conflicts:
            return finished(step, "fail", wording.conflict(checkpoint.target, conflicts))
        return finished(step, "changed", f"A workflow changed on {checkpoint.target}, so that is merged in.")


def _unfit(tick: Tick, step: Step, checkpoint: Checkpoint) -> Ending | None:
    """The last look before a push. The config may have changed since the parcel was taken."""
    if reason := refusal(tick.repo, tick.default_branch, tick.redactor, checkpoint):
        return finished(step, "fail", reason)
    if tick.repo.conflict_markers(checkpoint.base, checkpoint.commit):
        return finished(step, "fail", "The change still has conflict markers (>>>>>>>). Find and resolve them.")
    return None


def _unproved(run: Run, step: Step) -> Ending:
    if not full_proofs(run):
        raise StepError("unproved", "Nothing was proved. Put a `prove` action before `open-pr` in the graph.")
    check_proved_between(step, run, "changed")
    return finished(step, "changed", "The files as they are now have no passing proof.")


def _our_pull(tick: Tick, run: Run) -> Pull | None:
    """Also one that a tick opened before it died, which a person may have closed since."""
    if number := facts_of(run).pull:
        return tick.saw(tick.forge.pull(number))
    found = tick.forge.find_pull(work_branch(run.id))
    withdrawn = found and found.state == "closed" and found.closed_by_us
    return tick.saw(found) if found and not withdrawn else None


def _holds(tick: Tick, head: str, checkpoint: Checkpoint) -> bool:
    """The branch has this very change: it needed no new commit, or a tick pushed it and then died."""
    if tick.repo.tree(head) != tick.repo.tree(checkpoint.commit):
        return False
    return checkpoint.parents in ((head,), tuple(tick.repo.parents(head)))


def _note_published(tick: Tick, journal: Journal, pull: Pull, head: str, title: Title) -> None:
    tick.saw(replace(pull, head=head, checks=(), rules="unknown") if pull.head != head else pull)
    checkpoint = checkpoint_of(journal.run).model_copy(update={"parents": (head,), "commit": head})
    early = tuple(review.id for review in pull.reviews)
    published = Facts(
        branch=pull.branch,
        pull=pull.number,
        url=pull.url,
        published=head,
        title=title,
        early=early,
        rework=None,
        manual_checks=manual_checks_after(facts_of(journal.run), head),
        reworked_checks=(),
        reruns={},
        landing=False,
        trials=0,
        batch=None,
        suspected_by=None,
        merge_now=None,
        enqueued=0,
        report=None,
    )
    tick.set_facts(journal, published, checkpoint)
    protect_checkpoint(tick, journal.run.id, None)


def _take_their_commits(tick: Tick, journal: Journal, step: Step, head: str) -> Ending:
    """Somebody pushed while the agent worked. Their commits stay, and ours goes on top."""
    run, repo = journal.run, tick.repo
    ours = checkpoint_of(run)
    theirs = checkpoint_on(tick, ours, head)
    tick.forge.fetch(*ours.commits, head)
    if not facts_of(run).pull and safe_name(run.id) not in repo.trailers(head, TRAILER):
        branch = work_branch(run.id)
        raise StepError("branch_taken", f"The branch {branch} is somebody else's. Rename or delete it.")
    if ours.parents == (ours.commit,):
        move_workspace(tick, journal, theirs)
        return finished(step, "changed", "Somebody pushed to the branch.")
    merged, conflicts = _on_top(tick, ours, theirs)
    move_workspace(tick, journal, merged)
    if conflicts:
        return finished(step, "fail", wording.conflict("the commits that a person pushed", conflicts))
    return finished(step, "changed", "Somebody pushed to the branch, and their commits are merged in.")


def _on_top(tick: Tick, ours: Checkpoint, theirs: Checkpoint) -> tuple[Checkpoint, tuple[str, ...]]:
    repo, head = tick.repo, theirs.commit
    # After a force push, only what is new in ours is carried over. What they dropped stays dropped.
    forced = not repo.is_ancestor(ours.parents[0], head)
    merge = carry(repo, ours.parents[0], ours.commit, head) if forced else repo.merge(ours.commit, head)
    brings_base = len(ours.parents) > 1 and not repo.is_ancestor(ours.base, head)
    parents, base = ((head, ours.base), ours.base) if brings_base else ((head,), theirs.base)
    commit = repo.commit(merge.tree, parents, "Work in progress")
    return Checkpoint(target=ours.target, base=base, parents=parents, commit=commit), merge.conflicts
