"""Errors that a person is meant to read. Each names the place, the cause and the fix."""

from collections.abc import Iterable
from dataclasses import dataclass

# Codes of blocks whose cause lies outside the run. Such a run goes on by itself once the cause has changed.
HELD = "held"
BASE_FAULTS = frozenset({"red_base", "setup_failed", "incomplete_checkout"})
OUTAGES = frozenset(
    {"model-unavailable", "no_credential", "http_failed", "setup_failed", "incomplete_checkout", "no_sandbox"}
    | {"machine", "work_failed", "forge", "not_dispatched", "bad_target", "branch_taken"}
)
OUTSIDE_CAUSES = BASE_FAULTS | OUTAGES | {"permission_denied", "no_test_command"}


class AutodevError(Exception):
    """Shown as a message, never as a traceback."""


@dataclass(frozen=True)
class Problem:
    """One thing wrong with a file."""

    file: str
    message: str
    fix: str = ""
    line: int | None = None
    column: int | None = None
    warning: bool = False
    path: tuple[str | int, ...] = ()  # the keys and list indexes that lead to it

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)
        return f"{place}: {'warning: ' if self.warning else ''}{self.message} {self.fix}".rstrip()


class Invalid(AutodevError):
    """A file cannot be used. Carries every problem that was found in it."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__("\n".join(map(str, self.problems)))


class StepError(AutodevError):
    """A step cannot give a result. `code` is for programs, such as `permission_denied`; the message is for people."""

    def __init__(self, code: str, reason: str) -> None:
        self.code = code
        super().__init__(reason)
