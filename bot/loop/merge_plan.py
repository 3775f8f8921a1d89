"""What happens after an approval: the state of a merge, and the pure function that names its next move.

The `merge` action reads a state, asks for the next move and makes it, until the step ends or has to wait. Only the
gate can say `Merge`. The approval itself is read in `tick/actions/review.py`.
"""

from dataclasses import dataclass
from enum import Enum, auto

from bot.engine.result import Checkpoint
from bot.forge.wording import merging as wording
from bot.loop.gate import (
    UNDECIDED,
    Block,
    Candidate,
    Merge,
    Wait,
    first_blocker,
    merge_verdict,
    needs_update,
    only_checks_are_running,
)
from bot.proof.model import Proof

MAX_QUEUE_TRIES = 2


@dataclass(frozen=True)
class Trial:
    """The tree that merging now would leave on the target. Once it is merged, the tree that it left."""

    checkpoint: Checkpoint
    conflicts: tuple[str, ...] = ()
    proof: Proof | None = None  # of this tree or, in a batch, of the tree that the batch will leave
    prose_differs: bool = False  # from the tree that `proof` was made on


@dataclass(frozen=True)
class MergeState:
    candidate: Candidate
    trial: Trial | None = None  # None until the forge has been read afresh
    others_first: bool = False  # another run is merging into the same target
    has_turn: bool = False
    outrun: bool = False  # the target has moved under too many proofs, and is not quiet yet
    times_queued: int = 0
    merge_now: bool = False  # a maintainer said to merge on the latest proof
    on_record: bool = False  # the run has noted its merge


class Do(Enum):
    READ_AFRESH = auto()
    MOVE_TO_NEW_BASE = auto()
    RESOLVE_CONFLICT = auto()
    PROVE = auto()
    WAIT_FOR_QUIET = auto()
    SEND_BACK = auto()
    UPDATE_BRANCH = auto()
    SHOW_PROOF = auto()
    PROVE_WHAT_LANDED = auto()
    FINISH = auto()


Move = Merge | Wait | Block | Do

IN_QUEUE = Wait("is in the merge queue")


def next_move(state: MergeState) -> Move:
    pull = state.candidate.pull
    if pull.state == "merged":
        return _after_merge(state)
    if pull.state == "closed":
        return Wait("is closed")
    if pull.queued:
        return IN_QUEUE
    if state.candidate.brings_back_commits:
        return Do.MOVE_TO_NEW_BASE
    blocker = first_blocker(state.candidate)
    if state.trial:
        return blocker or _with_trial(state, state.trial)
    if blocker and blocker != UNDECIDED:  # GitHub decides only once it is asked
        return blocker
    if state.outrun and not (state.has_turn or state.merge_now):
        return Do.WAIT_FOR_QUIET
    return _wait_for_turn(state) if state.others_first else Do.READ_AFRESH


def keeps_turn(state: MergeState) -> bool:
    """Whether a run that waits keeps others from merging.

    It does while checks run on a branch that was brought up to date. Otherwise that race could never be won.
    """
    updated = len(state.candidate.heads) > 1
    return updated and not state.others_first and only_checks_are_running(state.candidate)


def _with_trial(state: MergeState, trial: Trial) -> Move:
    pull, proof = state.candidate.pull, trial.proof
    if trial.conflicts:
        return Do.RESOLVE_CONFLICT
    # A merge queue's checks stand in for a proof, until it has thrown the pull request out.
    left_to_queue = pull.queue_runs_checks and pull.rules == "met" and not state.times_queued
    proved = proof.passed if proof else left_to_queue or state.merge_now
    verdict = merge_verdict(state.candidate, proved=proved)
    if isinstance(verdict, Merge):
        return _queue_refusal(state) or verdict
    if proof and not proof.passed:
        return Do.SEND_BACK
    # Where the rules require the proof's status, nobody's word can stand in for it.
    if not proof and not (proved and needs_update(pull)):
        return Do.WAIT_FOR_QUIET if state.outrun and not proved else Do.PROVE
    if needs_update(pull):
        return Do.UPDATE_BRANCH
    return Do.SHOW_PROOF


def _queue_refusal(state: MergeState) -> Block | None:
    """A pull request does not join again after a person took it out, nor for ever when the queue throws it out."""
    pull = state.candidate.pull
    if not (pull.has_queue and state.times_queued):
        return None
    if pull.dequeued_by:
        return Block(wording.taken_out(pull.dequeued_by), code="queue_refused")
    if state.times_queued >= MAX_QUEUE_TRIES:
        return Block(wording.thrown_out(state.times_queued), code="queue_refused")
    return None


def _after_merge(state: MergeState) -> Move:
    """The target can move between the last look and the merge, so what landed is compared with what was proved."""
    if state.on_record or state.candidate.pull.queue_runs_checks:
        return Do.FINISH
    if state.others_first:  # it was merged in a batch that is still landing
        return _wait_for_turn(state)
    trial = state.trial
    proved = trial and trial.proof and trial.proof.passed and not trial.prose_differs
    return Do.FINISH if proved else Do.PROVE_WHAT_LANDED


def _wait_for_turn(state: MergeState) -> Wait:
    # It names no other run, so that the status comment is not edited at every merge.
    return Wait(f"is approved, and waits while a merge into {state.candidate.target} is proved")
