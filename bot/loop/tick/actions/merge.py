"""The `merge` action. It gathers what the merge gate needs to know, and does what the gate says."""

import time
from dataclasses import replace

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH
from bot.engine.events import StepFinished
from bot.engine.result import Checkpoint, Result
from bot.engine.state import Run, Step
from bot.errors import StepError
from bot.forge.protocol import BranchMoved, MergeAnswer
from bot.forge.snapshot import Pull
from bot.forge.wording import pull_request as wording
from bot.journal.journal import Journal
from bot.loop.gate import (
    UNDECIDED,
    Block,
    Candidate,
    Merge,
    Wait,
    first_blocker,
    has_consent,
    merge_verdict,
    needs_update,
    only_checks_are_running,
)
from bot.loop.run_state import (
    Facts,
    all_proofs,
    check_proved_between,
    checkpoint_of,
    facts_of,
    is_merge,
    is_merge_proof,
)
from bot.loop.tick.actions.pull_text import merge_message
from bot.loop.tick.actions.review import new_objection, send_back
from bot.loop.tick.checkpoints import merged_checkpoint, move_workspace, target_tip
from bot.loop.tick.context import Ending, Tick, finished, waits
from bot.loop.tick.pull_sync import candidate_of, code_pull, conflict, setback
from bot.proof.model import Proof

LOST_RACES = 3
LEASE_PATIENCE = 2 * 3600  # seconds for which checks that do not report may keep other runs from landing
TRIES = 3  # at landing in one tick, while things move under it
PAUSES = (1, 2)  # seconds before looking again: GitHub works out whether it can merge only once it is asked

_QUEUED = "The pull request is in the merge queue."
QUEUE_TRIES = 2


def merge(tick: Tick, journal: Journal, step: Step) -> Ending:
    pull = code_pull(tick, journal.run)
    if pull.state == "merged":
        return _check_landed(tick, journal, step, pull)
    candidate = candidate_of(tick, journal.run, pull)
    if back := _rejection(tick, journal, step, candidate) or setback(tick, journal, step, candidate):
        return back
    if pull.queued:
        if not facts_of(journal.run).enqueued:  # it joined after the tick that asked had stopped looking
            tick.set_facts(journal, Facts(enqueued=1, landing=False))
        return waits(step, _QUEUED)
    if (blocker := first_blocker(candidate)) and blocker != UNDECIDED:
        return _held_back(tick, journal, step, candidate, blocker)
    if ahead := _landing_first(tick, journal.run):
        _hold_lease(tick, journal, holding=False)
        return waits(step, f"The pull request is approved, and lands after {ahead}.")
    _hold_lease(tick, journal, holding=True)
    tick.store.claim()
    tick.save()
    for _ in range(TRIES):
        if ending := _land(tick, journal, step):
            return ending
    return _held_back(tick, journal, step, candidate, Wait("is approved, but kept changing while it was being merged"))


def _land(tick: Tick, journal: Journal, step: Step) -> Ending | None:
    """None when it is worth another try at once."""
    run = journal.run
    # The gate reads the forge anew, and the base last of all: a merge call can pin the head, but not the base.
    pull = _read_afresh(tick, code_pull(tick, run).number)
    if pull.state == "merged":
        return _check_landed(tick, journal, step, pull)
    if pull.state == "closed" or pull.queued:
        _hold_lease(tick, journal, holding=False)
        return waits(step, _QUEUED if pull.queued else "The pull request is closed.")
    candidate = candidate_of(tick, run, pull)
    if blocker := first_blocker(candidate):
        return _held_back(tick, journal, step, candidate, blocker)
    base = target_tip(tick, candidate.target)
    trial, conflicts = merged_checkpoint(tick, candidate.target, pull.head, base)
    if conflicts:
        return conflict(tick, journal, step, pull.head, base)
    # A merge queue's checks stand in for a proof, until it has thrown the pull request out.
    left_to_queue = pull.has_queue and pull.rules == "met" and not facts_of(run).enqueued
    proof = None if left_to_queue else proof_of(tick, run, trial.commit)
    verdict = merge_verdict(candidate, proved=left_to_queue or bool(proof and proof.passed))
    if isinstance(verdict, Merge):
        return _ask_to_merge(tick, journal, step, replace(pull, head=verdict.head), base)
    if not proof:
        return _prove_first(tick, journal, step, trial)
    if not proof.passed:
        move_workspace(tick, journal, trial, Facts(landing=False))
        return finished(step, "fail", f"{proof.headline}\n{proof.feedback}".strip())
    if needs_update(pull):
        return _bring_up_to_date(tick, step, pull, trial)
    tick.forge.mark_proved(pull.head, wording.proved_with(candidate.target))
    return None


def _read_afresh(tick: Tick, number: int) -> Pull:
    pull = tick.forge.pull(number)
    for pause in PAUSES:
        if pull.state == "open" and pull.rules == "unknown":
            time.sleep(pause)
            pull = tick.forge.pull(number)
    return tick.saw(pull)


def _ask_to_merge(tick: Tick, journal: Journal, step: Step, pull: Pull, base: str) -> Ending | None:
    enqueued = facts_of(journal.run).enqueued
    if pull.has_queue:
        check_may_join(tick, journal, pull)
    match tick.forge.merge(pull, base, *merge_message(tick, journal.run, pull, base)):
        case MergeAnswer(state="merged", commit=commit):
            landed = tick.saw(replace(pull, state="merged", landed=commit) if commit else tick.forge.pull(pull.number))
            tick.default_branch = tick.project.read_default_branch()
            return _check_landed(tick, journal, step, landed)
        case MergeAnswer(state="queued"):
            tick.set_facts(journal, Facts(enqueued=enqueued + 1, landing=False))
            tick.saw(replace(pull, queued=True))
            return waits(step, _QUEUED)
        case answer:
            if (target_tip(tick, pull.target), tick.forge.tip(pull.branch)) != (base, pull.head):
                return None
            candidate = candidate_of(tick, journal.run, tick.saw(replace(pull, rules="refused", missing=answer.reason)))
            return _held_back(tick, journal, step, candidate, first_blocker(candidate) or UNDECIDED)


def _prove_first(tick: Tick, journal: Journal, step: Step, trial: Checkpoint) -> Ending:
    check_proved_between(step, journal.run, "moved")
    trials = facts_of(journal.run).trials
    report = wording.lost_races(trials, trial.target) if trials >= LOST_RACES else None
    move_workspace(tick, journal, trial, Facts(trials=trials + 1, report=report))
    return finished(step, "moved", f"{trial.target} has moved, so the merge needs a proof of its own.")


def _bring_up_to_date(tick: Tick, step: Step, pull: Pull, trial: Checkpoint) -> Ending:
    head = pull.head
    if trial.commit != head:  # else it is up to date already, and the forge has yet to notice
        sign_off = tick.config.pull_requests.sign_off
        commit = tick.repo.commit(
            tick.repo.tree(trial.commit), trial.parents, f"Merge {trial.target}", sign_off=sign_off
        )
        try:
            head = tick.forge.publish(pull.branch, commit, expected=pull.head)
        except BranchMoved:
            return waits(step, f"Somebody is pushing to {pull.branch}.")
        tick.forge.mark_proved(head, wording.proved_with(trial.target))
    tick.saw(replace(pull, head=head, checks=(), rules="unknown"))
    return waits(step, f"The branch was brought up to date with {trial.target}, as the repository's rules demand.")


def _check_landed(tick: Tick, journal: Journal, step: Step, pull: Pull) -> Ending:
    """The base can move between our last look and the merge. Then what landed is proved, and a person is told."""
    run, facts, landed = journal.run, facts_of(journal.run), pull.landed or pull.head
    checkpoint = checkpoint_of(run)
    proof = None if pull.has_queue else proof_of(tick, run, landed)
    if not (pull.has_queue or facts.landed or (proof and proof.passed)):
        # Against the base that was proved: after a rebase, the commit below is one of the change's own.
        workspace = checkpoint.model_copy(update={"parents": (landed,), "commit": landed})
        report = wording.moved_under(checkpoint.target, None)
        move_workspace(tick, journal, workspace, Facts(landed=landed, landing=True, report=report))
        return finished(step, "moved", f"{checkpoint.target} moved during the merge, so what landed needs a proof.")
    verdict = wording.moved_under(checkpoint.target, proof.passed) if facts.landed and proof else None
    if (facts.landed, facts.report) != (landed, verdict):
        tick.set_facts(journal, Facts(landed=landed, landing=False, report=verdict))
        if proof and not proof.passed:
            raise StepError("landed_red", f"What landed on {checkpoint.target} is red. {proof.headline}")
    summary = f"Merged into {checkpoint.target} as {landed[:10]}."
    return StepFinished(step=step.id, result=Result(summary=summary, output={"commit": landed}))


def _rejection(tick: Tick, journal: Journal, step: Step, candidate: Candidate) -> Ending | None:
    """Somebody asked for changes after the approval."""
    if not (review := new_objection(journal.run, candidate, step)):
        return None
    note = send_back(tick, journal, step, candidate, review).note
    summary = f"{review.author} asked for changes."
    result = Result(outcome="reject", summary=summary, output={"note": note, "by": review.author})
    return StepFinished(step=step.id, result=result)


def _held_back(tick: Tick, journal: Journal, step: Step, candidate: Candidate, blocker: Wait | Block) -> Ending:
    # The lease is kept only while checks run on a branch that was brought up to date, or that race is never won.
    if not (len(candidate.heads) > 1 and only_checks_are_running(candidate)):
        _hold_lease(tick, journal, holding=False)
    if isinstance(blocker, Block):
        raise StepError("merge_refused", f"The merge gate refuses: {blocker.reason}.")
    return waits(step, f"The pull request {blocker.reason}.")


def _hold_lease(tick: Tick, journal: Journal, *, holding: bool) -> None:
    if facts_of(journal.run).landing != holding:
        tick.set_facts(journal, Facts(landing=holding))


def _landing_first(tick: Tick, run: Run) -> str | None:
    """The other run that holds this target's landing lease. Runs are looked at oldest first, so the oldest gets it."""
    target = checkpoint_of(run).target
    for other in tick.unfinished:
        at_it = facts_of(other).landing and any(is_merge(step) or is_merge_proof(step) for step in other.open.values())
        stuck = other.status == "waiting" and tick.time - other.updated_at > LEASE_PATIENCE
        moving = other.status != "blocked" and not other.paused and not stuck
        if other is not run and at_it and moving and checkpoint_of(other).target == target:
            return other.id
    return None


def follow_queue(tick: Tick, journal: Journal) -> None:
    """Takes the pull request out again if the run has stopped, or its approval no longer stands."""
    run, facts = journal.run, facts_of(journal.run)
    if not (facts.pull and (facts.enqueued or facts.landing)) or not (pull := tick.pull(facts.pull)).queued:
        return
    merging = run.status != "blocked" and not run.paused and any(is_merge(step) for step in run.open.values())
    if not (merging and has_consent(candidate_of(tick, run, pull))):
        tick.forge.dequeue(pull)
        tick.saw(replace(pull, queued=False))
        tick.set_facts(journal, Facts(enqueued=0, landing=False))


def check_may_join(tick: Tick, journal: Journal, pull: Pull) -> None:
    """Not again after a person took it out, nor for ever when the queue throws it out."""
    tries = facts_of(journal.run).enqueued
    if tries and (pull.dequeued_by or tries >= QUEUE_TRIES):
        tick.set_facts(journal, Facts(enqueued=0, landing=False))
        why = wording.taken_out(pull.dequeued_by) if pull.dequeued_by else wording.thrown_out(tries)
        raise StepError("queue_refused", why)


def complete(tick: Tick, journal: Journal, step: Step) -> Ending:
    """A merge made with the default token starts no workflow, so the config names the ones to start."""
    run = journal.run
    if (landed := facts_of(run).landed) and run.checkpoint:
        for workflow in tick.config.after_merge:
            tick.forge.run_workflow(workflow, run.checkpoint.target, landed)
    return StepFinished(step=step.id, result=Result(summary="The requirement is done."))


def proof_of(tick: Tick, run: Run, commit: str) -> Proof | None:
    """The latest proof of this commit's tree, backlog files aside."""
    repo, aside = tick.repo, (REQUIREMENTS_PATH, SEEDS_PATH)
    # A proof names only a tree, and the ones that are still to be had are those of these two commits.
    proved = [each for each in (facts_of(run).published, checkpoint_of(run).commit) if each]
    tick.forge.fetch(commit, *proved)
    tree, known = repo.tree(commit), {repo.tree(each): each for each in proved}
    for proof in all_proofs(run):
        if proof.tree == tree or (proof.tree in known and repo.overlay(known[proof.tree], commit, aside) == tree):
            return proof
    return None
