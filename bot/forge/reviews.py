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
    if named := _DECIDE.match(review.body):
        return named[1]
    return _OUTCOMES.get(review.state)


def without_command(note: str) -> str:
    named = _DECIDE.match(note)
    return note[named.end() :] if named else note


def standing(reviews: Iterable[Review], voters: Voters) -> list[Review]:
    """Each voter's last verdict, oldest first. A comment changes nothing; a dismissal leaves no verdict."""
    last: dict[str, Review] = {}
    for review in reviews:
        author = (review.author or "").lower()
        counts = author in voters or (review.can_write and not review.is_bot)
        if author and counts and (outcome_of(review) or review.state == "dismissed"):
            last.pop(author, None)
            last[author] = review
    return [review for review in last.values() if review.state != "dismissed"]
