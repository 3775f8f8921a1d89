"""Whether a labelled issue may become a requirement. Anybody can write one, so a maintainer must vouch for it."""

import hashlib
from typing import Literal

from pydantic import BaseModel

from bot.forge.snapshot import Comment, Issue

Hold = Literal["unvouched", "over", "edited", "covered"]


class Standing(BaseModel):
    """What is known of one issue, so that an idle tick need not ask about anybody's rights."""

    weighed: str = ""  # a digest of the issue as it was then
    by_maintainer: bool = False
    vouched: float = 0  # when a maintainer last labelled it, or said `start` or `include`
    spent: float = 0  # a go-ahead up to this time has had its run, or was taken back
    anyway: bool = False  # although a person's pull request covers it

    def hold(self, issue: Issue) -> Hold | None:
        if not self.vouched:
            return "unvouched"
        if self.vouched <= self.spent:
            return "over"
        if not self.trusts_text(issue):
            return "edited"
        return "covered" if issue.covered_by and not self.anyway else None

    def trusts_text(self, issue: Issue) -> bool:
        """GitHub's times are whole seconds, so an edit in the very second of the label may have come after it."""
        return self.by_maintainer or issue.edited_at is None or issue.edited_at < self.vouched


def stood(comment: Comment, moment: float) -> bool:
    """Whether it read then as it does now."""
    return (comment.edited or comment.created) < moment


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
