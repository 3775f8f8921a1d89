"""Reads the state of a run's merge from its journal, the forge and git, for `merge_plan` to decide on."""

import time
from dataclasses import replace
from typing import Literal

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH
from bot.engine.state import Run
from bot.forge.snapshot import Pull
from bot.loop.facts import facts_of
from bot.loop.merge_plan import MergeState, Trial
from bot.loop.run_state import (
    all_proofs,
    checkpoint_of,
    is_merge,
    is_merge_proof,
    is_stopped,
    longest_proof_seconds,
    waits_for_base,
)
from bot.loop.tick.checkpoints import merged_checkpoint, target_tip
from bot.loop.tick.context import Tick
from bot.loop.tick.pull_sync import candidate_of, code_pull
from bot.loop.tick.rebase import brings_back_commits
from bot.proof.prose import is_prose

TURN_TIMEOUT = 2 * 3600  # seconds for which checks that do not report may keep other runs from merging
MAX_LOST_RACES = 3
MIN_QUIET_SECONDS = 600
PAUSES = (1, 2, 4)  # seconds before looking again: GitHub works out whether it can merge only once it is asked

Difference = Literal["none", "prose", "code"]


def merge_state(tick: Tick, run: Run) -> MergeState:
    """The state as this tick last saw the pull request."""
    facts, pull = facts_of(run), code_pull(tick, run)
    merged = pull.state == "merged"
    return MergeState(
        candidate=candidate_of(tick, run, pull),
        trial=_what_landed(tick, run, pull.landed or pull.head) if merged and not pull.queue_runs_checks else None,
        others_first=_in_a_batch(tick, run) if merged else _another_has_the_turn(tick, run),
        has_turn=facts.landing,
        outrun=not merged and facts.trials >= MAX_LOST_RACES and not _is_quiet(tick, run),
        times_queued=facts.enqueued,
        merge_now=facts.merge_now is not None,
        on_record=facts.landed is not None,
    )


def fresh_merge_state(tick: Tick, run: Run) -> MergeState:
    """Reads the pull request again, and its target last of all: a merge call can pin the head, but not the target."""
    pull = _read_afresh(tick, code_pull(tick, run).number)
    state = merge_state(tick, run)
    if pull.state != "open":
        return state
    base = target_tip(tick, state.candidate.target)
    checkpoint, conflicts = merged_checkpoint(tick, state.candidate.target, pull.head, base)
    trial = Trial(checkpoint, conflicts)
    candidate = replace(state.candidate, brings_back_commits=brings_back_commits(tick, run, pull.head, base))
    return replace(state, candidate=candidate, trial=trial if conflicts else _with_proof(tick, run, trial))


def difference(tick: Tick, proved: str, commit: str) -> Difference:
    """How a commit differs from a proved one. The backlog files do not count."""
    if tick.repo.tree(proved) == tick.repo.tree(commit):
        return "none"
    changes = tick.repo.changes(proved, commit)
    paths = {path for change in changes for path in (change.path, change.old_path) if path}
    paths -= {REQUIREMENTS_PATH, SEEDS_PATH}
    if not paths:
        return "none"
    return "prose" if is_prose(tick.repo, tick.config, tick.repo.tree(commit), paths) else "code"


def _read_afresh(tick: Tick, number: int) -> Pull:
    pull = tick.forge.pull(number)
    for pause in PAUSES:
        if pull.state == "open" and pull.rules == "unknown":
            time.sleep(pause)
            pull = tick.forge.pull(number)
    return tick.saw(pull)


def _what_landed(tick: Tick, run: Run, landed: str) -> Trial | None:
    facts, checkpoint = facts_of(run), checkpoint_of(run)
    if facts.landed and checkpoint.commit != landed:
        return None  # its batch answered for it
    # It keeps the base that was proved: after a rebase merge, the commit below is one of the change's own.
    return _with_proof(tick, run, Trial(checkpoint.model_copy(update={"parents": (landed,), "commit": landed})))


def _with_proof(tick: Tick, run: Run, trial: Trial) -> Trial:
    """Finds the latest proof that speaks for the trial's tree."""
    facts, commit = facts_of(run), trial.checkpoint.commit
    # A proof names only a tree, and the ones that are still to be had are those of these two commits.
    proved = [each for each in (facts.published, checkpoint_of(run).commit) if each]
    tick.forge.fetch(commit, *proved)
    at_hand = {tick.repo.tree(each): each for each in (commit, *proved)}
    proofs = all_proofs(run)
    if facts.suspected_by:  # the last suspect's merge is the very tree that was red
        proofs += [each for each in all_proofs(tick.store.load(facts.suspected_by).run) if not each.may_be_outage]
    for proof in proofs:
        if proof.tree in at_hand and (differs := difference(tick, at_hand[proof.tree], commit)) != "code":
            return replace(trial, proof=proof, prose_differs=differs == "prose")
    return trial


def _another_has_the_turn(tick: Tick, run: Run) -> bool:
    """One run at a time merges into a target. Runs are looked at oldest first, so the oldest gets its turn first."""
    target = checkpoint_of(run).target
    others = [other for other in tick.unfinished if other is not run]
    # A batch that met a broken base is proved again as it was. A later approval may be the fix, so it does not wait.
    stalled = [facts_of(other).batch for other in others if waits_for_base(other)]
    in_stalled_batch = any(batch and run.id in batch.heads for batch in stalled)
    return (in_stalled_batch and not facts_of(run).merge_now) or any(_has_turn(tick, other, target) for other in others)


def _has_turn(tick: Tick, run: Run, target: str) -> bool:
    merging = any(is_merge(step) or is_merge_proof(step) for step in run.open.values())
    if not (merging and facts_of(run).landing) or is_stopped(run):
        return False
    timed_out = run.status == "waiting" and tick.time - run.updated_at > TURN_TIMEOUT
    return not timed_out and checkpoint_of(run).target == target


def _in_a_batch(tick: Tick, run: Run) -> bool:
    batches = [facts_of(other).batch for other in tick.unfinished if other is not run and not is_stopped(other)]
    return any(batch and run.id in batch.heads for batch in batches)


def _is_quiet(tick: Tick, run: Run) -> bool:
    """Whether the target has stood still for long enough that a proof is likely to win the race."""
    committed = tick.repo.time(target_tip(tick, checkpoint_of(run).target))
    lost_at = max((step.started_at or 0 for step in filter(is_merge, run.open.values())), default=0)
    # A commit's time is its maker's word, so it is believed only between the last lost race and now.
    since = committed if lost_at < committed <= tick.time else lost_at
    more_losses = facts_of(run).trials - MAX_LOST_RACES
    needed = max(MIN_QUIET_SECONDS, 2 * longest_proof_seconds(run)) * (1 + more_losses)
    return tick.time - since >= needed
