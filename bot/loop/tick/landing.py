"""The `merge` action. It gathers what the merge gate needs to know, and does what the gate says."""

import time
from dataclasses import replace

from bot.engine.events import StepFinished
from bot.engine.result import Checkpoint, Result
from bot.engine.state import Run, Step
from bot.errors import StepError
from bot.forge.protocol import BranchMoved, MergeAnswer
from bot.forge.snapshot import Pull
from bot.forge.wording import pull as wording
from bot.journal.journal import Journal
from bot.loop.facts import facts_of, recorded, uses
from bot.loop.gate import (
    UNDECIDED,
    Block,
    Candidate,
    Merge,
    Wait,
    first_hindrance,
    merge_verdict,
    needs_update,
    only_checks_are_running,
)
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
from bot.loop.tick.proofs import proof_of, refuse_circling
from bot.loop.tick.queueing import check_may_join
from bot.loop.tick.reviewing import new_objection, send_back
from bot.loop.tick.setbacks import conflict, setback

LOST_RACES = 3
LEASE_PATIENCE = 2 * 3600  # seconds for which checks that do not report may keep other runs from landing
TRIES = 3  # at landing in one tick, while things move under it
PAUSES = (1, 2)  # seconds before looking again: GitHub works out whether it can merge only once it is asked

_QUEUED = "The pull request is in the merge queue."


def merge(now: Tick, journal: Journal, step: Step) -> Ending:
    pull = code_pull(now, journal.run)
    if pull.state == "merged":
        return _check_landed(now, journal, step, pull)
    asked = candidate(now, journal.run, pull)
    if back := _rejection(now, journal, step, asked) or setback(now, journal, step, asked):
        return back
    if pull.queued:
        if not facts_of(journal.run).enqueued:  # it joined after the tick that asked had stopped looking
            now.append(journal, recorded(enqueued=1, landing=False))
        return waits(step, _QUEUED)
    if (hindrance := first_hindrance(asked)) and hindrance != UNDECIDED:
        return _held_back(now, journal, step, asked, hindrance)
    if ahead := _landing_first(now, journal.run):
        _hold_lease(now, journal, holding=False)
        return waits(step, f"The pull request is approved, and lands after {ahead}.")
    _hold_lease(now, journal, holding=True)
    now.store.claim()
    now.save()
    for _ in range(TRIES):
        if ending := _land(now, journal, step):
            return ending
    return _held_back(now, journal, step, asked, Wait("is approved, but kept changing while it was being merged"))


def _land(now: Tick, journal: Journal, step: Step) -> Ending | None:
    """None when it is worth another try at once."""
    run = journal.run
    # The gate reads the forge anew, and the base last of all: a merge call can pin the head, but not the base.
    pull = _read_afresh(now, code_pull(now, run).number)
    if pull.state == "merged":
        return _check_landed(now, journal, step, pull)
    if pull.state == "closed" or pull.queued:
        _hold_lease(now, journal, holding=False)
        return waits(step, _QUEUED if pull.queued else "The pull request is closed.")
    asked = candidate(now, run, pull)
    if hindrance := first_hindrance(asked):
        return _held_back(now, journal, step, asked, hindrance)
    base = target_tip(now, asked.target)
    trial, conflicts = merged_checkpoint(now, asked.target, pull.head, base)
    if conflicts:
        return conflict(now, journal, step, pull.head, base)
    # A merge queue's checks stand in for a proof, until it has thrown the pull request out.
    left_to_queue = pull.has_queue and pull.rules == "met" and not facts_of(run).enqueued
    proof = None if left_to_queue else proof_of(now, run, trial.commit)
    verdict = merge_verdict(asked, proved=left_to_queue or bool(proof and proof.passed))
    if isinstance(verdict, Merge):
        return _merge(now, journal, step, replace(pull, head=verdict.head), base)
    if not proof:
        return _prove_first(now, journal, step, trial)
    if not proof.passed:
        move_workspace(now, journal, trial, landing=False)
        return finished(step, "fail", f"{proof.headline}\n{proof.feedback}".strip())
    if needs_update(pull):
        return _bring_up_to_date(now, step, pull, trial)
    now.forge.mark_proved(pull.head, wording.proved_with(asked.target))
    return None


def _read_afresh(now: Tick, number: int) -> Pull:
    pull = now.forge.pull(number)
    for pause in PAUSES:
        if pull.state == "open" and pull.rules == "unknown":
            time.sleep(pause)
            pull = now.forge.pull(number)
    return now.saw(pull)


def _merge(now: Tick, journal: Journal, step: Step, pull: Pull, base: str) -> Ending | None:
    enqueued = facts_of(journal.run).enqueued
    if pull.has_queue:
        check_may_join(now, journal, pull)
    match now.forge.merge(pull, base, *merge_message(now, journal.run, pull, base)):
        case MergeAnswer(state="merged", commit=commit):
            landed = now.saw(replace(pull, state="merged", landed=commit) if commit else now.forge.pull(pull.number))
            now.tip = now.project.tip()
            return _check_landed(now, journal, step, landed)
        case MergeAnswer(state="queued"):
            now.append(journal, recorded(enqueued=enqueued + 1, landing=False))
            now.saw(replace(pull, queued=True))
            return waits(step, _QUEUED)
        case answer:
            if (target_tip(now, pull.target), now.forge.tip(pull.branch)) != (base, pull.head):
                return None
            asked = candidate(now, journal.run, now.saw(replace(pull, rules="refused", missing=answer.reason)))
            return _held_back(now, journal, step, asked, first_hindrance(asked) or UNDECIDED)


def _prove_first(now: Tick, journal: Journal, step: Step, trial: Checkpoint) -> Ending:
    refuse_circling(journal.run, "merge", "moved")
    trials = facts_of(journal.run).trials
    report = wording.lost_races(trials, trial.target) if trials >= LOST_RACES else None
    move_workspace(now, journal, trial, trials=trials + 1, report=report)
    return finished(step, "moved", f"{trial.target} has moved, so the merge needs a proof of its own.")


def _bring_up_to_date(now: Tick, step: Step, pull: Pull, trial: Checkpoint) -> Ending:
    head = pull.head
    if trial.commit != head:  # else it is up to date already, and the forge has yet to notice
        sign_off = now.tip.config.pull_requests.sign_off
        commit = now.repo.commit(now.repo.tree(trial.commit), trial.parents, f"Merge {trial.target}", sign_off=sign_off)
        try:
            head = now.forge.publish(pull.branch, commit, expected=pull.head)
        except BranchMoved:
            return waits(step, f"Somebody is pushing to {pull.branch}.")
        now.forge.mark_proved(head, wording.proved_with(trial.target))
    now.saw(replace(pull, head=head, checks=(), rules="unknown"))
    return waits(step, f"The branch was brought up to date with {trial.target}, as the repository's rules demand.")


def _check_landed(now: Tick, journal: Journal, step: Step, pull: Pull) -> Ending:
    """The base can move between our last look and the merge. Then what landed is proved, and a person is told."""
    run, facts, landed = journal.run, facts_of(journal.run), pull.landed or pull.head
    checkpoint = checkpoint_of(run)
    proof = None if pull.has_queue else proof_of(now, run, landed)
    if not (pull.has_queue or facts.landed or (proof and proof.passed)):
        # Against the base that was proved: after a rebase, the commit below is one of the change's own.
        workspace = checkpoint.model_copy(update={"parents": (landed,), "commit": landed})
        report = wording.moved_under(checkpoint.target, None)
        move_workspace(now, journal, workspace, landed=landed, landing=True, report=report)
        return finished(step, "moved", f"{checkpoint.target} moved during the merge, so what landed needs a proof.")
    verdict = wording.moved_under(checkpoint.target, proof.passed) if facts.landed and proof else None
    if (facts.landed, facts.report) != (landed, verdict):
        now.append(journal, recorded(landed=landed, landing=False, report=verdict))
        if proof and not proof.passed:
            raise StepError("landed_red", f"What landed on {checkpoint.target} is red. {proof.headline}")
    summary = f"Merged into {checkpoint.target} as {landed[:10]}."
    return StepFinished(step=step.id, result=Result(summary=summary, output={"commit": landed}))


def _rejection(now: Tick, journal: Journal, step: Step, asked: Candidate) -> Ending | None:
    """Somebody asked for changes after the approval."""
    if not (review := new_objection(journal.run, asked, step)):
        return None
    note = send_back(now, journal, step, asked, review).note
    summary = f"{review.author} asked for changes."
    result = Result(outcome="reject", summary=summary, output={"note": note, "by": review.author})
    return StepFinished(step=step.id, result=result)


def _held_back(now: Tick, journal: Journal, step: Step, asked: Candidate, hindrance: Wait | Block) -> Ending:
    # The lease is kept only while checks run on a branch that was brought up to date, or that race is never won.
    if not (len(asked.heads) > 1 and only_checks_are_running(asked)):
        _hold_lease(now, journal, holding=False)
    if isinstance(hindrance, Block):
        raise StepError("merge_refused", f"The merge gate refuses: {hindrance.reason}.")
    return waits(step, f"The pull request {hindrance.reason}.")


def _hold_lease(now: Tick, journal: Journal, *, holding: bool) -> None:
    if facts_of(journal.run).landing != holding:
        now.append(journal, recorded(landing=holding))


def _landing_first(now: Tick, run: Run) -> str | None:
    """The other run that holds this target's landing lease. Runs are looked at oldest first, so the oldest gets it."""
    target = checkpoint_of(run).target
    for other in now.unfinished:
        at_it = facts_of(other).landing and any(uses(step, "merge", "prove-merge") for step in other.open.values())
        stuck = other.status == "waiting" and now.now - other.updated_at > LEASE_PATIENCE
        moving = other.status != "blocked" and not other.paused and not stuck
        if other is not run and at_it and moving and checkpoint_of(other).target == target:
            return other.id
    return None
