"""The merge gate: a pure verdict over a snapshot. No graph can route around it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bot.forge.reviews import Voters, may_review, objects, outcome_of, standing
from bot.forge.snapshot import Check, Pull, Review


@dataclass(frozen=True)
class Merge:
    head: str


@dataclass(frozen=True)
class Wait:
    reason: str


@dataclass(frozen=True)
class Block:
    reason: str
    code: str = "merge_refused"


Verdict = Merge | Wait | Block

UNDECIDED = Wait("is waiting for GitHub to work out whether it can be merged")


@dataclass(frozen=True)
class Candidate:
    """A pull request, and what the run itself knows of it."""

    pull: Pull
    branch: str
    target: str
    heads: frozenset[str]  # the commit that was put to the person, and its clean merges with the base
    early: frozenset[str] = frozenset()  # reviews that were there before that commit was published
    voters: Voters = frozenset()
    ignored: tuple[str, ...] = ()
    brings_back_commits: bool = False  # its branch holds commits that have been removed from the target


def merge_verdict(candidate: Candidate, *, proved: bool) -> Verdict:
    """Whether the pull request may be merged.

    `proved` says that there is a passing proof of the tree that will land, or that its batch will leave, or that a
    merge queue or a maintainer's word stands in for one.
    """
    if blocker := first_blocker(candidate):
        return blocker
    if not proved:
        return Wait("needs a passing proof of the tree that will land")
    if needs_update(candidate.pull):
        return Wait(f"has to be brought up to date with {candidate.target}")
    if lacks_our_status(candidate.pull):
        return Wait("needs its proof shown on its latest commit")
    return Merge(candidate.pull.head)


def first_blocker(candidate: Candidate) -> Wait | Block | None:
    """The first thing in the way that the bot cannot put right by itself."""
    return _identity(candidate) or _consent(candidate) or _checks(candidate) or _rules(candidate.pull)


def has_consent(candidate: Candidate) -> bool:
    """It is the run's own change, and a person's approval of it stands."""
    return not (_identity(candidate) or _consent(candidate))


def only_checks_are_running(candidate: Candidate) -> bool:
    """Nobody has to do anything: it will be ready once the forge and its checks have caught up."""
    if not has_consent(candidate):
        return False
    states = {state for state in ("failed", "held", "pending") if any(counted_checks(candidate, state))}
    return states == {"pending"} or (not states and candidate.pull.rules == "unknown")


def needs_update(pull: Pull) -> bool:
    """The rules demand it, or the forge sees a conflict, which git may well not."""
    return pull.rules in ("behind", "conflict")


def lacks_our_status(pull: Pull) -> bool:
    """The rules require the proof's status, and somebody has made a new head by merging the base in."""
    return pull.rules == "unmet" and any(c.ours and c.required and c.state == "pending" for c in pull.checks)


def current_reviews(candidate: Candidate) -> list[Review]:
    """Each voter's standing verdict, if it was given on what is now put to them."""
    return [
        review
        for review in standing(candidate.pull.reviews, candidate.voters)
        if review.commit in candidate.heads and review.id not in candidate.early
    ]


def objections(candidate: Candidate) -> list[Review]:
    """A request for changes stands, whatever commit it was made on, until its author approves or it is dismissed."""
    telling = [
        review
        for review in candidate.pull.reviews
        if objects(review) or review.state in ("approved", "dismissed") or outcome_of(review) == "approve"
    ]
    return list(filter(objects, standing(telling, candidate.voters)))


def uncounted(candidate: Candidate, outcomes: Collection[str] = ("approve", "reject")) -> str:
    """Why the latest review that was meant as an answer is none, for a person who thinks that they have answered."""
    meant = [review for review in candidate.pull.reviews if review.state == "dismissed" or outcome_of(review)]
    if not meant or objects(review := meant[-1]):
        return ""
    if not may_review(review, candidate.voters):
        return "a review counts only from a person with write access, or an account in `reviewers`"
    if review.state == "dismissed":
        return f"the review by {review.author} was dismissed"
    if review.commit not in candidate.heads:
        return f"{review.author} reviewed another commit, and this one differs by more than a clean merge of the base"
    if review.id in candidate.early:
        return f"the review by {review.author} came before this commit was proved"
    if outcome_of(review) not in outcomes:
        return f"the review by {review.author} gives none of the answers that are asked for"
    return ""


def counted_checks(candidate: Candidate, state: str) -> Iterator[Check]:
    for check in candidate.pull.checks:
        ignored = any(check.name == name or fnmatchcase(check.name, name) for name in candidate.ignored)
        red_anyway = check.state == "failed" and check.red_on_base and not check.required
        if check.state == state and not (check.ours or ignored or red_anyway):
            yield check


def _identity(candidate: Candidate) -> Wait | Block | None:
    pull = candidate.pull
    if not pull.ours or pull.branch != candidate.branch:
        return _refuse("this is not the pull request that the run opened")
    if pull.state != "open":
        return _refuse(f"the pull request is {pull.state}")
    if pull.target != candidate.target:
        return _refuse(f"the pull request now targets {pull.target}; point it back at {candidate.target}")
    if not pull.whole:
        return _refuse("its reviews or checks could not be read to the end")
    if pull.head not in candidate.heads:
        return Wait("has new commits, which need a proof and an approval")
    if candidate.brings_back_commits:
        return Wait(f"would bring back commits that were removed from {candidate.target}")
    return None


def _refuse(why: str) -> Block:
    return Block(f"The merge gate refuses: {why}.")


def _consent(candidate: Candidate) -> Wait | None:
    if against := objections(candidate):
        return Wait(f"{against[0].author} asked for changes, and has to approve or have that review dismissed")
    if not any(outcome_of(review) == "approve" for review in current_reviews(candidate)):
        return Wait(": ".join(filter(None, ["needs an approving review of the latest commit", uncounted(candidate)])))
    return None


def _checks(candidate: Candidate) -> Wait | None:
    def names(state: str) -> str:
        return ", ".join(check.name for check in counted_checks(candidate, state))

    if failed := names("failed"):
        return Wait(f"has failing checks: {failed}")
    if held := names("held"):
        return Wait(f'needs a maintainer to click "Approve workflows to run" for: {held}')
    if pending := names("pending"):
        return Wait(f"is waiting for checks: {pending}")
    # GitHub passes a required job that was skipped because the job before it failed.
    broken = {check.run for check in candidate.pull.checks if check.state == "failed" and not check.ours}
    if skipped := [c.name for c in counted_checks(candidate, "skipped") if c.required and c.run in broken]:
        return Wait(f"has required checks that were skipped after a failure: {', '.join(skipped)}")
    return None


def _rules(pull: Pull) -> Wait | None:
    if pull.rules == "met" or needs_update(pull) or lacks_our_status(pull):
        return None
    match pull.rules:
        case "unmet":
            return Wait(f"is held by the repository's rules, which need {pull.missing or 'more'}")
        case "refused":
            return Wait(f"is approved, but its merge was turned down: {pull.missing.rstrip('.')}")
        case "draft":
            return Wait("is a draft; mark it ready for review")
    return UNDECIDED
