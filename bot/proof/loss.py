"""Something that Kept holds against a change, until a `changed-test` declaration names it."""

from dataclasses import dataclass

from bot.proof.declarations import Subject


@dataclass(frozen=True)
class Loss:
    subject: Subject
    how: str
    detail: str = ""
