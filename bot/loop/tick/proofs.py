"""Which of a run's proofs speak for a commit."""

from collections.abc import Iterator

from pydantic import ValidationError

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH
from bot.engine.state import Run
from bot.errors import StepError
from bot.loop.run_state import checkpoint_of, facts_of, outputs, uses
from bot.loop.tick.context import Tick
from bot.proof.model import Proof

_PROVERS = ("prove", "prove-merge")


def full_proof(run: Run, tree: str) -> Proof | None:
    """The latest full proof of this very tree, if it passed."""
    latest = next((proof for proof in _newest_first(run, "prove") if proof.tree == tree), None)
    return latest if latest and latest.passed else None


def proof_of(tick: Tick, run: Run, commit: str) -> Proof | None:
    """The latest proof of this commit's tree, backlog files aside."""
    repo, aside = tick.repo, (REQUIREMENTS_PATH, SEEDS_PATH)
    # A proof names only a tree, and the ones that are still to be had are those of these two commits.
    proved = [each for each in (facts_of(run).published, checkpoint_of(run).commit) if each]
    tick.forge.fetch(commit, *proved)
    tree, known = repo.tree(commit), {repo.tree(each): each for each in proved}
    for proof in _newest_first(run, *_PROVERS):
        if proof.tree == tree or (proof.tree in known and repo.overlay(known[proof.tree], commit, aside) == tree):
            return proof
    return None


def check_proved_between(run: Run, action: str, outcome: str) -> None:
    """A graph that was sent for a proof and came back without one would go round for ever."""
    ended = [step for step in run.steps.values() if step.result and uses(step, action, *_PROVERS)]
    if ended and ended[-1].outcome == outcome:
        prover = "prove-merge" if action == "merge" else "prove"
        raise StepError("unproved", f"The graph leads from `{outcome}` back to `{action}` with no `{prover}` between.")


def _newest_first(run: Run, *actions: str) -> Iterator[Proof]:
    for output in reversed(outputs(run, *actions)):
        try:
            yield Proof.model_validate(output)
        except ValidationError:  # it came in a parcel, and proves nothing
            continue
