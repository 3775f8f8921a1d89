"""Proves approved pull requests together, merges them in order, and halves a batch that is red.

The run whose turn it is leads the batch. It notes the batch in its facts, and its `prove-merge` step tests the tree
that the whole batch will leave. The other runs wait at their `merge` steps.
"""

import time
from contextlib import suppress
from dataclasses import replace

from bot.engine.state import Run, Step
from bot.forge.protocol import ForgeRefused, MergeAnswer
from bot.git.replay import merge_in_turn
from bot.journal.journal import Journal
from bot.loop.facts import Batch, Facts, facts_of
from bot.loop.gate import UNDECIDED, Merge, first_blocker
from bot.loop.merge_plan import next_move
from bot.loop.run_state import all_proofs, checkpoint_of, fixed_tests, is_merge, may_move, proves_merge_next
from bot.loop.tick.actions.pull_text import merge_message
from bot.loop.tick.checkpoints import target_tip
from bot.loop.tick.context import Tick
from bot.loop.tick.merge_state import difference, fresh_merge_state
from bot.loop.tick.pull_sync import candidate_of, code_pull, outdated
from bot.proof.model import Proof

MAX_BATCH = 50  # so that one tick can merge them all, under GitHub's limit on writes
MERGE_TRIES, TOO_SOON_SECONDS = 3, 2


def gather_batch(tick: Tick, run: Run, step: Step, base: str) -> Batch | None:
    """The pull requests to prove along with this run's, or None if it goes alone."""
    pull, suspected_by = code_pull(tick, run), facts_of(run).suspected_by
    # Under rules that demand an up-to-date branch, each merge needs a push and checks of its own.
    if pull.rules != "met" or pull.has_queue or not proves_merge_next(step):
        return None
    others = [
        other
        for other in tick.unfinished
        if other is not run and facts_of(other).suspected_by == suspected_by and _is_ready(tick, other, pull.target)
    ]
    runs = [run, *others][:MAX_BATCH]
    if suspected_by:
        runs = runs[: (len(runs) + 1) // 2]
    heads = {each.id: code_pull(tick, each).head for each in runs}
    merges = _merges(tick, base, heads)
    runs = [each for each in runs if merges[each.id]]
    if len(runs) < 2:
        return None
    fixed = sorted({name for each in runs for name in fixed_tests(each)})
    return Batch(base=base, heads={each.id: heads[each.id] for each in runs}, fixed_tests=tuple(fixed))


def settle_batch(tick: Tick, leader: Journal, batch: Batch) -> None:
    """Acts on a batch's proof. What it leaves unmerged goes on as it would have without the batch."""
    merges = [commit for commit in _merges(tick, batch.base, batch.heads).values() if commit]
    proof = next((proof for proof in all_proofs(leader.run) if proof.tree == tick.repo.tree(merges[-1])), None)
    members = [tick.journals[run_id] for run_id in batch.heads if run_id in tick.journals]
    members = [member for member in members if not member.run.ended and not member.run.lease]
    if proof and not proof.passed:
        clear_suspects(tick, leader.run)
        for member in members:
            tick.set_facts(member, Facts(suspected_by=leader.run.id, trials=0))
    elif proof and len(members) == len(merges) and all(_still_fits(tick, member.run, batch) for member in members):
        _land(tick, members, merges, proof)
    elif proof and target_tip(tick, checkpoint_of(leader.run).target) == batch.base:  # it lost a member, not a race
        for member in members:
            tick.set_facts(member, Facts(trials=max(facts_of(member.run).trials - 1, 0)))
    tick.set_facts(leader, Facts(batch=None))


def clear_suspects(tick: Tick, run: Run) -> None:
    """Ends the search for the culprit of the red batch that this run was in."""
    suspected_by = facts_of(run).suspected_by
    for journal in tick.journals.values():
        if suspected_by and not journal.run.ended and facts_of(journal.run).suspected_by == suspected_by:
            tick.set_facts(journal, Facts(suspected_by=None))


def request_merge(tick: Tick, run: Run, move: Merge, base: str) -> MergeAnswer:
    """Asks the forge to merge the commit that the gate let through."""
    pull = replace(code_pull(tick, run), head=move.head)
    answer = tick.forge.merge(pull, base, *merge_message(tick, run, pull, base))
    if answer.state == "merged":
        merged = replace(pull, state="merged", landed=answer.commit)
        tick.saw(merged if answer.commit else tick.forge.pull(pull.number))
        tick.default_branch = tick.project.read_default_branch()
    elif answer.is_too_soon:
        time.sleep(TOO_SOON_SECONDS)
    return answer


def _merges(tick: Tick, base: str, heads: dict[str, str]) -> dict[str, str | None]:
    tick.forge.fetch(base, *heads.values())
    return dict(zip(heads, merge_in_turn(tick.repo, base, heads.values()), strict=True))


def _is_ready(tick: Tick, run: Run, target: str) -> bool:
    """Whether only a proof stands between the run and its merge, as far as this tick has seen."""
    step = next(filter(is_merge, run.open.values()), None)
    if not (step and may_move(run) and facts_of(run).pull) or outdated(run, step):
        return False
    if facts_of(run).fix_asked_by:
        return False
    candidate = candidate_of(tick, run, code_pull(tick, run))
    return candidate.target == target and first_blocker(candidate) in (None, UNDECIDED)


def _still_fits(tick: Tick, run: Run, batch: Batch) -> bool:
    """A pull request that is merged already was merged by a tick that died half way through the batch."""
    pull = code_pull(tick, run)
    ready = pull.state == "merged" or _is_ready(tick, run, checkpoint_of(run).target)
    return ready and pull.head == batch.heads[run.id]


def _land(tick: Tick, members: list[Journal], merges: list[str], proof: Proof) -> None:
    """Merges the members in order, for as long as each merge leaves the tree that was expected."""
    for member in members:
        tick.set_facts(member, Facts(landing=True))
    tick.store.claim()
    tick.save()

    landed: list[tuple[Journal, str]] = []
    differs = "none"
    for member, expected in zip(members, merges, strict=True):
        for _ in range(MERGE_TRIES):
            if not _merge_member(tick, member.run, expected, proof):
                break
        pull = code_pull(tick, member.run)
        if pull.state != "merged":
            break
        commit = pull.landed or pull.head
        landed.append((member, commit))
        tick.forge.fetch(commit)
        if (differs := difference(tick, expected, commit)) == "code":
            break

    for member in members[len(landed) :]:
        tick.set_facts(member, Facts(landing=False))
    if landed and (differs != "none" or len(landed) < len(members)):
        # The last merge holds the earlier ones, so its run proves what landed for all of them.
        last, _ = landed.pop()
        why = "moved" if differs == "code" else "batch" if len(landed) + 1 < len(members) else "prose"
        tick.set_facts(last, Facts(why_unproved=why))
    for member, commit in landed:
        tick.set_facts(member, Facts(landed=commit, landing=False))


def _merge_member(tick: Tick, run: Run, expected: str, proof: Proof) -> bool:
    """Passes one member through the whole gate, read afresh. Its own `merge` step deals with whatever stops it.

    Says whether to try again.
    """
    state = fresh_merge_state(tick, run)
    trial = state.trial
    if state.candidate.pull.state == "open" and trial and difference(tick, expected, trial.checkpoint.commit) != "code":
        move = next_move(replace(state, trial=replace(trial, proof=proof)))
        if isinstance(move, Merge) and not state.candidate.pull.has_queue:
            with suppress(ForgeRefused):
                return request_merge(tick, run, move, trial.checkpoint.base).is_too_soon
    return False
