"""The `merge` and `complete` actions. `merge_plan` names each move of a merge, and this file makes it."""

import shlex
from dataclasses import replace

from bot.engine.events import StepFinished
from bot.engine.result import Result
from bot.engine.state import Step
from bot.errors import StepError
from bot.forge.protocol import BranchMoved
from bot.forge.snapshot import Pull
from bot.forge.wording import merging as wording
from bot.forge.wording.pull_request import proved_with
from bot.journal.journal import Journal
from bot.loop.facts import Facts, facts_of
from bot.loop.gate import Block, Candidate, Merge, Wait, has_consent
from bot.loop.merge_plan import IN_QUEUE, Do, MergeState, Trial, keeps_turn, next_move
from bot.loop.run_state import check_proved_between, is_merge, is_stopped
from bot.loop.tick.actions.review import new_objection, send_back
from bot.loop.tick.batches import clear_suspects, gather_batch, request_merge, settle_batch
from bot.loop.tick.checkpoints import move_workspace, target_tip
from bot.loop.tick.context import Ending, Tick, finished, waits
from bot.loop.tick.merge_state import fresh_merge_state, merge_state
from bot.loop.tick.pull_sync import candidate_of, conflict, setback
from bot.loop.tick.rebase import brings_back_commits, move_branch_to_new_base

MAX_MOVES = 5  # in one tick, while things keep changing under the merge


def merge(tick: Tick, journal: Journal, step: Step) -> Ending:
    if batch := facts_of(journal.run).batch:
        settle_batch(tick, journal, batch)
    state = merge_state(tick, journal.run)
    if back := _rejection(tick, journal, step, state.candidate) or setback(tick, journal, step, state.candidate):
        return back
    for _ in range(MAX_MOVES):
        outcome = _make_next_move(tick, journal, step, state)
        if not isinstance(outcome, MergeState):
            return outcome
        state = outcome
    return _wait(tick, journal, step, state, Wait("is approved, but kept changing while it was being merged"))


def complete(tick: Tick, journal: Journal, step: Step) -> Ending:
    """Starts the workflows in `after_merge`, since a merge made with the default token starts none by itself."""
    run = journal.run
    if (landed := facts_of(run).landed) and run.checkpoint:
        for workflow in tick.config.after_merge:
            tick.forge.run_workflow(workflow, run.checkpoint.target, landed)
    return StepFinished(step=step.id, result=Result(summary="The requirement is done."))


def follow_queue(tick: Tick, journal: Journal) -> None:
    """Takes the pull request out of the merge queue if the run has stopped, or its approval no longer stands."""
    run, facts = journal.run, facts_of(journal.run)
    if not (facts.pull and (facts.enqueued or facts.landing)) or not (pull := tick.pull(facts.pull)).queued:
        return
    merging = not is_stopped(run) and any(map(is_merge, run.open.values()))
    approved = merging and has_consent(candidate_of(tick, run, pull))
    if not approved or brings_back_commits(tick, run, pull.head, target_tip(tick, pull.target)):
        tick.forge.dequeue(pull)
        tick.saw(replace(pull, queued=False))
        tick.set_facts(journal, Facts(enqueued=0, landing=False))


def _make_next_move(tick: Tick, journal: Journal, step: Step, state: MergeState) -> Ending | MergeState:
    """Gives the step's ending, or the state to go on from."""
    move = next_move(state)
    if isinstance(move, Wait):
        return _wait(tick, journal, step, state, move)
    if isinstance(move, Block):
        tick.set_facts(journal, Facts(landing=False, enqueued=0))
        raise StepError(move.code, move.reason)
    if move is Do.READ_AFRESH:
        return _take_turn(tick, journal)
    if move is Do.WAIT_FOR_QUIET:
        _hold_turn(tick, journal, holding=False)
        command = "/autodev merge" if tick.project.is_remote else shlex.join(["autodev", "merge", journal.run.id])
        return waits(step, wording.outrun(state.candidate.target, command))
    if move is Do.FINISH:
        return _finish(tick, journal, step, state)
    assert state.trial
    if isinstance(move, Merge):
        return _merge(tick, journal, state, state.trial, move)
    return _act_on_trial(tick, journal, step, state.candidate.pull, state.trial, move)


def _act_on_trial(tick: Tick, journal: Journal, step: Step, pull: Pull, trial: Trial, move: Do) -> Ending | MergeState:
    match move:
        case Do.MOVE_TO_NEW_BASE:
            return move_branch_to_new_base(tick, journal, step, pull.head)
        case Do.RESOLVE_CONFLICT:
            return conflict(tick, journal, step, trial.checkpoint, trial.conflicts)
        case Do.PROVE:
            return _prove(tick, journal, step, trial)
        case Do.SEND_BACK:
            return _send_back_red(tick, journal, step, trial)
        case Do.UPDATE_BRANCH:
            return _update_branch(tick, journal, step, pull, trial)
        case Do.SHOW_PROOF:
            tick.forge.mark_proved(pull.head, proved_with(pull.target))
            return fresh_merge_state(tick, journal.run)
    return _prove_what_landed(tick, journal, step, trial)


def _rejection(tick: Tick, journal: Journal, step: Step, candidate: Candidate) -> Ending | None:
    """Sends the change back if somebody asked for changes after the approval."""
    if candidate.pull.state == "merged" or not (review := new_objection(journal.run, candidate, step)):
        return None
    note = send_back(tick, journal, step, candidate, review).note
    summary = f"{review.author} asked for changes."
    result = Result(outcome="reject", summary=summary, output={"note": note, "by": review.author})
    return StepFinished(step=step.id, result=result)


def _wait(tick: Tick, journal: Journal, step: Step, state: MergeState, wait: Wait) -> Ending:
    if wait == IN_QUEUE and not state.times_queued:  # it joined after the tick that asked had stopped looking
        tick.set_facts(journal, Facts(enqueued=1))
    # A pull request that a batch has merged stays marked as the bot's own merge.
    if state.candidate.pull.state != "merged" and not (keeps_turn(state) and wait != IN_QUEUE):
        _hold_turn(tick, journal, holding=False)
    return waits(step, f"The pull request {wait.reason}.")


def _take_turn(tick: Tick, journal: Journal) -> MergeState:
    """Saves that the run is merging, so that the merge is known as its own after a crash, and reads the forge again."""
    _hold_turn(tick, journal, holding=True)
    tick.store.claim()
    tick.save()
    return fresh_merge_state(tick, journal.run)


def _hold_turn(tick: Tick, journal: Journal, *, holding: bool) -> None:
    if facts_of(journal.run).landing != holding:
        tick.set_facts(journal, Facts(landing=holding))


def _merge(tick: Tick, journal: Journal, state: MergeState, trial: Trial, move: Merge) -> MergeState:
    run, pull, base = journal.run, state.candidate.pull, trial.checkpoint.base
    answer = request_merge(tick, run, move, base)
    if answer.state == "queued":
        tick.set_facts(journal, Facts(enqueued=state.times_queued + 1))
        tick.saw(replace(pull, queued=True))
    elif answer.state == "later":
        if answer.is_too_soon or (target_tip(tick, pull.target), tick.forge.tip(pull.branch)) != (base, pull.head):
            return fresh_merge_state(tick, run)
        tick.saw(replace(pull, rules="refused", missing=answer.reason))
    return merge_state(tick, run)


def _prove(tick: Tick, journal: Journal, step: Step, trial: Trial) -> Ending:
    run, target = journal.run, trial.checkpoint.target
    check_proved_between(step, run, "moved")
    batch = gather_batch(tick, run, step, trial.checkpoint.base)
    for run_id in batch.heads if batch else [run.id]:
        member = tick.journals[run_id]
        tick.set_facts(member, Facts(trials=facts_of(member.run).trials + 1))
    move_workspace(tick, journal, trial.checkpoint, Facts(batch=batch))
    if batch:
        return finished(step, "moved", f"{len(batch.heads)} approved pull requests are proved together on {target}.")
    return finished(step, "moved", f"{target} has moved, so the merge needs a proof of its own.")


def _send_back_red(tick: Tick, journal: Journal, step: Step, trial: Trial) -> Ending:
    assert trial.proof
    clear_suspects(tick, journal.run)
    move_workspace(tick, journal, trial.checkpoint, Facts(landing=False))
    return finished(step, "fail", f"{trial.proof.headline}\n{trial.proof.feedback}".strip())


def _update_branch(tick: Tick, journal: Journal, step: Step, pull: Pull, trial: Trial) -> Ending:
    head, merged = pull.head, trial.checkpoint
    if merged.commit != head:  # else it is up to date already, and the forge has yet to notice
        tree, sign_off = tick.repo.tree(merged.commit), tick.config.pull_requests.sign_off
        commit = tick.repo.commit(tree, merged.parents, f"Merge {merged.target}", sign_off=sign_off)
        try:
            head = tick.forge.publish(pull.branch, commit, expected=pull.head)
        except BranchMoved:
            return waits(step, f"Somebody is pushing to {pull.branch}.")
        if trial.proof:
            tick.forge.mark_proved(head, proved_with(merged.target))
    tick.saw(replace(pull, head=head, checks=(), rules="unknown"))
    return waits(step, f"The branch was brought up to date with {merged.target}, as the repository's rules demand.")


def _prove_what_landed(tick: Tick, journal: Journal, step: Step, trial: Trial) -> Ending:
    facts, landed = facts_of(journal.run), trial.checkpoint
    why = facts.why_unproved or ("prose" if trial.prose_differs else "told" if facts.merge_now else "moved")
    report = wording.landed_unproved(landed.target, why, None)
    move_workspace(tick, journal, landed, Facts(landed=landed.commit, landing=True, why_unproved=why, report=report))
    return finished(step, "moved", report)


def _finish(tick: Tick, journal: Journal, step: Step, state: MergeState) -> Ending:
    """Ends the step, with a report if what landed had to be proved afterwards. A red one blocks the run, once."""
    facts, pull = facts_of(journal.run), state.candidate.pull
    landed, target = pull.landed or pull.head, state.candidate.target
    later_proof = state.trial.proof if state.on_record and state.trial else None
    report = later_proof and wording.landed_unproved(target, facts.why_unproved or "moved", later_proof.passed)
    if (facts.landed, facts.report) != (landed, report):
        tick.set_facts(journal, Facts(landed=landed, landing=False, report=report))
        if later_proof and not later_proof.passed:
            raise StepError("landed_red", f"What landed on {target} is red. {later_proof.headline}")
    summary = f"Merged into {target} as {landed[:10]}."
    return StepFinished(step=step.id, result=Result(summary=summary, output={"commit": landed}))
