"""The `merge` action. It gathers what the merge gate needs to know, and does what the gate says."""

from dataclasses import replace

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH
from bot.engine.events import StepFinished
from bot.engine.result import Checkpoint, Result
from bot.engine.state import Run, Step
from bot.errors import StepError
from bot.forge.protocol import BranchMoved
from bot.forge.snapshot import Pull
from bot.forge.wording import pull as wording
from bot.journal.file import Journal
from bot.loop.facts import facts_of, outputs, recorded, uses
from bot.loop.gate import Block, Candidate, Merge, Wait, counted_checks, first_hindrance, merge_verdict
from bot.loop.tick.context import Tick
from bot.loop.tick.describing import merge_message
from bot.loop.tick.following import (
    Ending,
    candidate,
    checkpoint_of,
    code_pull,
    finished,
    merged_checkpoint,
    move_workspace,
    target_tip,
    waits,
)
from bot.loop.tick.reviewing import build_on_head, conflict, decision, new_objection, setback
from bot.proof.model import Proof

LOST_RACES = 3


def merge(now: Tick, journal: Journal, step: Step) -> Ending:
    pull = code_pull(now, journal.run)
    if pull.state == "merged":
        return _check_landed(now, journal, step, pull.landed or pull.head, trusted=pull.has_queue)
    asked = candidate(now, journal.run, pull)
    if back := _rejection(now, journal, step, asked) or setback(now, journal, step, asked):
        return back
    if pull.queued:
        return waits(step, "The pull request is in the merge queue.")
    if hindrance := first_hindrance(asked):
        return _held_back(now, journal, step, asked, hindrance)
    if ahead := _landing_first(now, journal.run):
        return waits(step, f"The pull request is approved, and lands after {ahead}.")
    return _land(now, journal, step)


def _land(now: Tick, journal: Journal, step: Step) -> Ending:
    run = journal.run
    if not facts_of(run).landing:
        now.append(journal, recorded(landing=True))
    now.store.claim()
    now.save()
    # The gate reads the forge anew, and the base last of all: a merge call can pin the head, but not the base.
    pull = now.saw(now.forge.pull(code_pull(now, run).number))
    asked = candidate(now, run, pull)
    if pull.state != "open":
        return waits(step, f"The pull request is {pull.state}.")
    base = target_tip(now, asked.target)
    trial, conflicts = merged_checkpoint(now, asked.target, pull.head, base)
    verdict = merge_verdict(asked, proved=not conflicts and _proved(now, run, trial, pull))
    if isinstance(verdict, Merge):
        if pull.rules == "behind" and trial.commit != pull.head:
            return _bring_up_to_date(now, step, pull, trial)
        return _merge(now, journal, step, replace(pull, head=verdict.head), base)
    if hindrance := first_hindrance(asked):
        return _held_back(now, journal, step, asked, hindrance)
    return conflict(now, journal, step, pull.head, base) or _prove_first(now, journal, step, trial)


def _merge(now: Tick, journal: Journal, step: Step, pull: Pull, base: str) -> Ending:
    answer = now.forge.merge(pull, base, *merge_message(now, journal.run))
    if answer.state == "merged" and answer.commit:
        now.saw(replace(pull, state="merged", landed=answer.commit))
        now.tip = now.project.tip()
        return _check_landed(now, journal, step, answer.commit, trusted=pull.has_queue)
    now.append(journal, recorded(landing=False))
    if answer.state == "queued":
        now.saw(replace(pull, queued=True))
        return waits(step, "The pull request is in the merge queue.")
    now.saw(replace(pull, rules="unmet", missing=answer.reason))
    return waits(step, f"The pull request is approved, but cannot be merged yet: {answer.reason}")


def _proved(now: Tick, run: Run, trial: Checkpoint, pull: Pull) -> bool:
    """The change itself had a full proof when it was published. What lands needs one too, or a merge queue."""
    proof = _proof_of(now, run, trial.commit)
    return pull.has_queue or bool(proof and proof.passed)


def _proof_of(now: Tick, run: Run, commit: str) -> Proof | None:
    """The latest proof of this commit's tree, backlog files aside."""
    repo, aside = now.repo, (REQUIREMENTS_PATH, SEEDS_PATH)
    tree, checkpoint = repo.tree(commit), checkpoint_of(run)
    # A proof names only a tree, and the ones that are still at hand are those of these two commits.
    known = {repo.tree(each): each for each in (facts_of(run).published, checkpoint.commit) if each}
    for proof in map(Proof.model_validate, reversed(outputs(run, "prove", "prove-merge"))):
        if proof.tree == tree or (proof.tree in known and repo.overlay(known[proof.tree], commit, aside) == tree):
            return proof
    return None


def _prove_first(now: Tick, journal: Journal, step: Step, trial: Checkpoint) -> Ending:
    trials = facts_of(journal.run).trials
    report = wording.lost_races(trials, trial.target) if trials >= LOST_RACES else None
    move_workspace(now, journal, trial, trials=trials + 1, report=report)
    return finished(step, "moved", f"{trial.target} has moved, so the merge needs a proof of its own.")


def _bring_up_to_date(now: Tick, step: Step, pull: Pull, trial: Checkpoint) -> Ending:
    sign_off = now.tip.config.pull_requests.sign_off
    commit = now.repo.commit(now.repo.tree(trial.commit), trial.parents, f"Merge {trial.target}", sign_off=sign_off)
    try:
        head = now.forge.publish(pull.branch, commit, expected=pull.head)
    except BranchMoved:
        return waits(step, f"Somebody is pushing to {pull.branch}.")
    now.forge.mark_proved(head, f"Proved with {trial.target} merged in")
    now.saw(replace(pull, head=head, checks=(), rules="unknown"))
    return waits(step, f"The branch was brought up to date with {trial.target}, as the repository's rules demand.")


def _check_landed(now: Tick, journal: Journal, step: Step, landed: str, *, trusted: bool) -> Ending:
    """The base can move between our last look and the merge. Then what landed is proved, and a person is told."""
    run, facts = journal.run, facts_of(journal.run)
    target = checkpoint_of(run).target
    now.forge.fetch(*filter(None, (landed, facts.published)))
    proof = None if trusted else _proof_of(now, run, landed)
    if not trusted and not facts.landed and not (proof and proof.passed):
        base = now.repo.parents(landed)[0]
        workspace = Checkpoint(target=target, base=base, parents=(landed,), commit=landed)
        move_workspace(now, journal, workspace, landed=landed, landing=True, report=wording.moved_under(target, None))
        return finished(step, "moved", f"{target} moved during the merge, so what landed needs a proof.")
    report = wording.moved_under(target, proof.passed) if facts.landed and proof else None
    if (facts.landed, facts.report) != (landed, report):
        now.append(journal, recorded(landed=landed, landing=False, report=report))
        if report and proof and not proof.passed:
            raise StepError("landed_red", report)
    summary = f"Merged into {target} as {landed[:10]}."
    return StepFinished(step=step.id, result=Result(summary=summary, output={"commit": landed}))


def _rejection(now: Tick, journal: Journal, step: Step, asked: Candidate) -> Ending | None:
    """Somebody asked for changes after the approval."""
    if not (review := new_objection(journal.run, asked, step)):
        return None
    build_on_head(now, journal, asked)
    note = decision(now, step, asked, review).note
    now.append(journal, recorded(heeded=(*facts_of(journal.run).heeded, review.id), landing=False))
    result = Result(outcome="reject", summary=f"{review.author} asked for changes.", output={"note": note})
    return StepFinished(step=step.id, result=result)


def _held_back(now: Tick, journal: Journal, step: Step, asked: Candidate, hindrance: Wait | Block) -> Ending:
    # The lease is kept only while checks run on a branch that we brought up to date, or that race is never won.
    checking = asked.pull.rules == "unknown" or any(counted_checks(asked, "pending"))
    if facts_of(journal.run).landing and not (checking and len(asked.heads) > 1):
        now.append(journal, recorded(landing=False))
    if isinstance(hindrance, Block):
        raise StepError("merge_refused", f"The merge gate refuses: {hindrance.reason}.")
    return waits(step, f"The pull request {hindrance.reason}.")


def _landing_first(now: Tick, run: Run) -> str | None:
    """The other run that holds this target's landing lease. Runs are looked at oldest first, so the oldest gets it."""
    target = checkpoint_of(run).target
    for other in now.unfinished:
        at_it = any(uses(step, "merge", "prove-merge") for step in other.open.values())
        moving = other.status != "blocked" and not other.paused
        if other is not run and at_it and moving and facts_of(other).landing and checkpoint_of(other).target == target:
            return other.id
    return None
