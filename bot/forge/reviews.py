"""How reviews are read as decisions."""

import re
from collections.abc import Iterable

from bot.forge.snapshot import Review

Voters = frozenset[str]  # accounts whose reviews count although they have no write access, in lower case

_DECIDE = re.compile(r"\s*/autodev[ \t]+decide[ \t]+(\S+)\s*")
_OUTCOMES = {"approved": "approve", "changes_requested": "reject"}


def outcome_of(review: Review) -> str | None:
    if review.state == "dismissed":
        return None
    named = _DECIDE.match(review.body)
    # A review that says both yes and no is a no.
    if named and (named[1], review.state) != ("approve", "changes_requested"):
        return named[1]
    return _OUTCOMES.get(review.state)


def objects(review: Review) -> bool:
    return review.state == "changes_requested" or outcome_of(review) == "reject"


def may_review(review: Review, voters: Voters) -> bool:
    return review.author is not None and (review.author.lower() in voters or (review.can_write and not review.is_bot))


def standing(reviews: Iterable[Review], voters: Voters) -> list[Review]:
    """Each voter's last verdict, oldest first. A comment changes nothing; a dismissal leaves no verdict."""
    last: dict[str, Review] = {}
    for review in reviews:
        author = (review.author or "").lower()
        if may_review(review, voters) and (outcome_of(review) or review.state == "dismissed"):
            last.pop(author, None)
            last[author] = review
    return [review for review in last.values() if review.state != "dismissed"]
