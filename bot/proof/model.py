"""A proof as it is stored, shown on the pull request and said back to the implementer."""

from typing import Literal

from bot.graph.model import Frozen

Verdict = Literal["passed", "weaker", "declared", "skipped", "undeclared", "failed"]


class Row(Frozen):
    """One line of the proof's table. `detail` is plain text that holds test names, so it is untrusted."""

    name: str
    verdict: Verdict
    detail: str


class Declaration(Frozen):
    """Something that the implementer asks the proof to excuse and the reviewer to judge."""

    kind: Literal["no-failing-test", "changed-test"]
    reason: str
    test: str = ""
    covers: tuple[str, ...] = ()  # the first few things that it excused, as the system saw them
    covered: int = 0  # how many there were in all


class Lines(Frozen):
    """Changed lines, with what was seen of them. They count from 1 in the new file, and include both ends."""

    path: str
    line: int
    end: int
    detail: str
    code: str = ""  # the first of them

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" + (f"-{self.end}" if self.end > self.line else "")

    def __str__(self) -> str:
        return f"{self.place}: {self.detail}"


class NamedTest(Frozen):
    name: str  # the implementer's word
    seen: str  # the system's


class Criterion(Frozen):
    """An acceptance criterion, with the tests that the implementer names for it."""

    text: str
    tests: tuple[NamedTest, ...] = ()


class Proof(Frozen):
    tree: str
    base: str
    passed: bool
    undeclared: bool = False  # it failed only for want of a declaration
    may_be_outage: bool = False  # it failed by timing out or in `setup`, and so may pass another time
    rows: tuple[Row, ...] = ()
    declares: tuple[Declaration, ...] = ()
    notices: tuple[str, ...] = ()
    unpinned: tuple[Lines, ...] = ()  # no test notices if they break
    untried: tuple[Lines, ...] = ()  # Pinned had no time for them
    criteria: tuple[Criterion, ...] = ()
    feedback: str = ""
    mended: tuple[str, ...] = ()  # the tests that failed on the base, and no longer do

    @property
    def headline(self) -> str:
        if not self.passed:
            faults = (f"{row.name}: {row.detail}" for row in self.rows if row.verdict in ("failed", "undeclared"))
            return f"Not proved. {' '.join(faults)}".rstrip()
        parts = (row.name if row.verdict == "passed" else f"{row.name} ({row.verdict})" for row in self.rows)
        return f"Proved: {', '.join(parts)}."
