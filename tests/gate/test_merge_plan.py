"""The gate and the merge plan as tables. Each row changes one thing about a pull request that is ready to merge."""

from dataclasses import replace

import pytest

from bot.engine.result import Checkpoint
from bot.forge.snapshot import Check, Pull, Review
from bot.loop.gate import Block, Candidate, Merge, Wait, merge_verdict
from bot.loop.merge_plan import Do, MergeState, Trial, keeps_turn, next_move
from bot.proof.model import Proof

APPROVAL = Review("1", "ann", "approved", "head", can_write=True)
OBJECTION = Review("2", "bo", "changes_requested", "older", can_write=True)
PULL = Pull(1, "", "open", True, "autodev/two", "head", "main", rules="met", reviews=(APPROVAL,))
GREEN, RED = (Proof(tree="tree", base="base", passed=passed) for passed in (True, False))
TRIAL = Trial(Checkpoint(target="main", base="base", parents=("head",), commit="head"), proof=GREEN)
MERGE = Merge("head")
QUEUE = {"has_queue": True, "checks": (Check("build", "passed", required=True),)}


def state_with(**changes):
    """Each change goes to the first of the pull request, the candidate, the trial and the state that has its name."""

    def changed(value, **parts):
        own = {name: changes.pop(name) for name in list(changes) if name in vars(value)}
        return replace(value, **(parts | own))

    pull = changed(PULL)
    candidate = changed(Candidate(pull, "autodev/two", "main", frozenset({"head"})))
    trial = changed(TRIAL)
    state = changed(MergeState(candidate), trial=trial)
    assert not changes
    return state


def expect(move, wanted):
    if isinstance(wanted, tuple):
        kind, words = wanted
        assert isinstance(move, kind)
        assert words in move.reason
    else:
        assert move == wanted


GATE = {
    "ready": ({}, MERGE),
    "somebody else's": ({"ours": False}, (Block, "not the pull request that the run opened")),
    "another branch": ({"branch": "other"}, (Block, "not the pull request that the run opened")),
    "closed": ({"state": "closed"}, (Block, "is closed")),
    "another target": ({"target": "develop"}, (Block, "now targets develop")),
    "read in part": ({"whole": False}, (Block, "could not be read to the end")),
    "pushed to": ({"head": "newer"}, (Wait, "has new commits")),
    "git's own merge": ({"head": "merged", "heads": {"head", "merged"}}, Merge("merged")),
    "on a removed base": ({"brings_back_commits": True}, (Wait, "removed from main")),
    "no review": ({"reviews": ()}, (Wait, "needs an approving review")),
    "an outsider's approval": ({"reviews": (replace(APPROVAL, can_write=False),)}, (Wait, "write access")),
    "a bot's approval": ({"reviews": (replace(APPROVAL, is_bot=True),)}, (Wait, "write access")),
    "a listed reviewer": ({"reviews": (replace(APPROVAL, can_write=False),), "voters": {"ann"}}, MERGE),
    "approved another commit": ({"reviews": (replace(APPROVAL, commit="older"),)}, (Wait, "another commit")),
    "approved too early": ({"early": {"1"}}, (Wait, "came before")),
    "dismissed": ({"reviews": (replace(APPROVAL, state="dismissed"),)}, (Wait, "was dismissed")),
    "an old objection stands": ({"reviews": (OBJECTION, APPROVAL)}, (Wait, "bo asked for changes")),
    "the objector approved": ({"reviews": (OBJECTION, replace(APPROVAL, author="bo"))}, MERGE),
    "a red check": ({"checks": (Check("ci", "failed"),)}, (Wait, "failing checks: ci")),
    "a held check": ({"checks": (Check("ci", "held"),)}, (Wait, "Approve workflows to run")),
    "a pending check": ({"checks": (Check("ci", "pending"),)}, (Wait, "waiting for checks: ci")),
    "an ignored check": ({"checks": (Check("ci (3.9)", "failed"),), "ignored": ("ci *",)}, MERGE),
    "red on the base too": ({"checks": (Check("ci", "failed", red_on_base=True),)}, MERGE),
    "and required": ({"checks": (Check("ci", "failed", red_on_base=True, required=True),)}, (Wait, "failing")),
    "unmet rules": ({"rules": "unmet", "missing": "two approvals"}, (Wait, "need two approvals")),
    "a draft": ({"rules": "draft"}, (Wait, "is a draft")),
    "unknown": ({"rules": "unknown"}, (Wait, "work out whether")),
    "behind": ({"rules": "behind"}, (Wait, "up to date")),
}


@pytest.mark.parametrize(("changes", "wanted"), GATE.values(), ids=GATE)
def test_the_gate(changes, wanted):
    candidate = state_with(**changes).candidate
    expect(merge_verdict(candidate, proved=True), wanted)
    assert not isinstance(merge_verdict(candidate, proved=False), Merge)


@pytest.mark.parametrize("name", [name for name, (_, wanted) in GATE.items() if isinstance(wanted, tuple)])
@pytest.mark.parametrize("shortcut", [{}, {"merge_now": True}, {"has_queue": True}])
def test_the_plan_never_merges_what_the_gate_holds_back(name, shortcut):
    assert not isinstance(next_move(state_with(**GATE[name][0], **shortcut)), Merge)


OUR_STATUS = {"rules": "unmet", "checks": (Check("autodev/proof", "pending", required=True, ours=True),)}
PLAN = {
    "not read afresh yet": ({"trial": None}, Do.READ_AFRESH),
    "unknown until GitHub is asked": ({"trial": None, "rules": "unknown"}, Do.READ_AFRESH),
    "not worth a request": ({"trial": None, "reviews": ()}, (Wait, "approving review")),
    "another's turn": ({"trial": None, "others_first": True}, (Wait, "waits while a merge into main")),
    "proved": ({}, MERGE),
    "only prose has changed": ({"prose_differs": True}, MERGE),
    "the base moved": ({"proof": None}, Do.PROVE),
    "red with the base": ({"proof": RED}, Do.SEND_BACK),
    "a conflict": ({"conflicts": ("two.py",), "proof": None}, Do.RESOLVE_CONFLICT),
    "a rewritten base": ({"brings_back_commits": True}, Do.MOVE_TO_NEW_BASE),
    "behind, unproved": ({"rules": "behind", "proof": None}, Do.PROVE),
    "behind, proved": ({"rules": "behind"}, Do.UPDATE_BRANCH),
    "our status is missing": (OUR_STATUS, Do.SHOW_PROOF),
    "outrun": ({"outrun": True, "has_turn": True, "proof": None}, Do.WAIT_FOR_QUIET),
    "outrun, and waiting": ({"outrun": True, "trial": None}, Do.WAIT_FOR_QUIET),
    "the last race was won": ({"outrun": True, "has_turn": True}, MERGE),
    "told to merge": ({"outrun": True, "merge_now": True, "proof": None}, MERGE),
    "told to merge, but red": ({"merge_now": True, "proof": RED}, Do.SEND_BACK),
    "told to merge, but our status is required": ({"merge_now": True, "proof": None, **OUR_STATUS}, Do.PROVE),
    "a queue proves it": ({**QUEUE, "proof": None}, MERGE),
    "a queue, but red": ({**QUEUE, "proof": RED}, Do.SEND_BACK),
    "a queue with no required check": ({"has_queue": True, "proof": None}, Do.PROVE),
    "in the queue": ({"has_queue": True, "queued": True}, (Wait, "in the merge queue")),
    "thrown out once": ({**QUEUE, "times_queued": 1, "proof": None}, Do.PROVE),
    "thrown out twice": ({"has_queue": True, "times_queued": 2}, (Block, "left the merge queue 2 times")),
    "taken out": ({"has_queue": True, "times_queued": 1, "dequeued_by": "ann"}, (Block, "ann took")),
    "landed as proved": ({"state": "merged"}, Do.FINISH),
    "landed otherwise": ({"state": "merged", "proof": None}, Do.PROVE_WHAT_LANDED),
    "landed with other prose": ({"state": "merged", "prose_differs": True}, Do.PROVE_WHAT_LANDED),
    "landed, and proved since": ({"state": "merged", "on_record": True, "proof": RED}, Do.FINISH),
    "landed through the queue": ({"state": "merged", **QUEUE, "trial": None}, Do.FINISH),
    "landed unchecked by the queue": ({"state": "merged", "has_queue": True, "proof": None}, Do.PROVE_WHAT_LANDED),
    "its batch is still landing": ({"state": "merged", "others_first": True}, (Wait, "waits while")),
}


@pytest.mark.parametrize(("changes", "wanted"), PLAN.values(), ids=PLAN)
def test_the_next_move(changes, wanted):
    expect(next_move(state_with(**changes)), wanted)


@pytest.mark.parametrize(
    ("heads", "check", "kept"),
    [({"head", "old"}, "pending", True), ({"head", "old"}, "held", False), ({"head"}, "pending", False)],
)
def test_a_run_keeps_its_turn_only_while_checks_run_on_its_updated_branch(heads, check, kept):
    assert keeps_turn(state_with(heads=heads, checks=(Check("ci", check),))) is kept
