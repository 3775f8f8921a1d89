"""The merge gate: a pure verdict over a snapshot. No graph can route around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bot.forge.reviews import Voters, outcome_of, standing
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


Verdict = Merge | Wait | Block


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


def merge_verdict(candidate: Candidate, *, proved: bool) -> Verdict:
    """`proved` says whether there is a passing proof of the tree that will land."""
    if hindrance := first_hindrance(candidate):
        return hindrance
    if not proved:
        return Wait("needs a passing proof of the tree that will land")
    return Merge(candidate.pull.head)


def first_hindrance(candidate: Candidate) -> Wait | Block | None:
    """Every condition but the proof. A run with no hindrance may take the landing lease."""
    return _identity(candidate) or _consent(candidate) or _checks(candidate) or _rules(candidate.pull)


def current_reviews(candidate: Candidate) -> list[Review]:
    """Each voter's standing verdict, if it was given on what is now put to them."""
    return [
        review
        for review in standing(candidate.pull.reviews, candidate.voters)
        if review.commit in candidate.heads and review.id not in candidate.early
    ]


def objections(candidate: Candidate) -> list[Review]:
    """A request for changes stands, whatever commit it was made on, until its author withdraws it."""
    return [
        review
        for review in standing(candidate.pull.reviews, candidate.voters)
        if review.state == "changes_requested" or outcome_of(review) == "reject"
    ]


def counted_checks(candidate: Candidate, state: str) -> Iterator[Check]:
    for check in candidate.pull.checks:
        ignored = any(check.name == name or fnmatchcase(check.name, name) for name in candidate.ignored)
        red_anyway = check.state == "failed" and check.red_on_base and not check.required
        if check.state == state and not (check.ours or ignored or red_anyway):
            yield check


def _identity(candidate: Candidate) -> Wait | Block | None:
    pull = candidate.pull
    if not pull.ours or pull.branch != candidate.branch:
        return Block("this is not the pull request that the run opened")
    if pull.state != "open":
        return Block(f"the pull request is {pull.state}")
    if pull.target != candidate.target:
        return Block(f"the pull request now targets {pull.target}; point it back at {candidate.target}")
    if not pull.whole:
        return Block("its reviews or checks could not be read to the end")
    if pull.head not in candidate.heads:
        return Wait("has new commits, which need a proof and an approval")
    return None


def _consent(candidate: Candidate) -> Wait | None:
    if against := objections(candidate):
        return Wait(f"{against[0].author} asked for changes, and has to approve or have that review dismissed")
    if not any(outcome_of(review) == "approve" for review in current_reviews(candidate)):
        return Wait("needs an approving review of the latest commit")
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
    skipped = [check.name for check in counted_checks(candidate, "skipped") if check.required]
    if skipped and any(check.state == "failed" and not check.ours for check in candidate.pull.checks):
        return Wait(f"has required checks that were skipped after a failure: {', '.join(skipped)}")
    return None


def _rules(pull: Pull) -> Wait | None:
    match pull.rules:
        case "met" | "behind":  # landing brings the branch up to date itself
            return None
        case "unmet":
            return Wait(f"is held by the repository's rules, which need {pull.missing or 'more'}")
        case "conflict":
            return Wait(f"conflicts with {pull.target}")
        case "draft":
            return Wait("is a draft; mark it ready for review")
        case "unknown":
            return Wait("is waiting for the forge to work out whether it can be merged")
