"""Words what the search found: the Pinned row, and the lines that a reviewer should read hardest."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from bot.proof.declarations import FORMS
from bot.proof.evidence import Finding
from bot.proof.model import Lines, Row, Verdict
from bot.proof.pinned.search import Result
from bot.proof.results import printable
from bot.proof.syntax import language_of
from bot.text import bullets, clip, paragraphs, plural

MAX_LISTED = 200
_WORST_FIRST = ("unreached", "survived", "untried", "pinned")


@dataclass(frozen=True)
class Pinning:
    """All that the search saw."""

    results: Sequence[Result] = ()
    sources: Mapping[str, bytes] = field(default_factory=dict)
    whole_suite: bool = True  # otherwise it was too slow, and only related tests were run
    names_tests: bool = True
    doubt: str = ""
    passed_apart: Collection[str] = ()  # the change's own tests, if they were seen to pass without the others

    @property
    def lines(self) -> list[Result]:
        """The worst result of each line, in the order of the diff."""
        shown = [one for one in self.results if one.status in _WORST_FIRST and _counts(one)]
        worst: dict[tuple[str, int], Result] = {}
        for one in sorted(shown, key=lambda one: (_WORST_FIRST.index(one.status), not one.target.puts_back)):
            worst.setdefault((one.target.path, one.target.line), one)
        return [worst[place] for place in sorted(worst)]

    @property
    def pins_something(self) -> bool:
        """Whether any line is pinned, if only in part."""
        return any(one.noticed for one in self.results)

    @property
    def unpinned(self) -> list[Lines]:
        return self._ranges("unreached", "survived")

    @property
    def untried(self) -> list[Lines]:
        return self._ranges("untried")

    def _ranges(self, *statuses: str) -> list[Lines]:
        """Neighbours with the same story are told as one."""
        found: list[Lines] = []
        lines = self.lines
        for before, one in zip([None, *lines], lines, strict=False):
            target = one.target
            if one.status not in statuses:
                continue
            is_alike = before and (before.status, before.target.path) == (one.status, target.path)
            if before and is_alike and one.status != "survived" and before.target.hunk == target.hunk:
                found[-1] = found[-1].model_copy(update={"end": max(found[-1].end, target.end)})
                continue
            if found and found[-1].path == target.path and found[-1].end >= target.line:
                found[-1] = found[-1].model_copy(update={"end": target.line - 1})
            text = b"".join(self.sources[target.path].split(b"\n")[target.line - 1 : target.line])
            code = clip(text.decode(errors="replace").strip())
            path = printable(target.path)
            found.append(Lines(path=path, line=target.line, end=target.end, detail=self._detail(one), code=code))
            if len(found) == MAX_LISTED:
                break
        return found

    def _detail(self, one: Result) -> str:
        test = "test" if self.whole_suite else "related test"
        if one.status == "untried":
            return self.doubt or "There was no time to try these lines."
        if one.status == "unreached":
            return f"No {test} runs these lines."
        return f"No {test} fails when {one.todo[0].what}."


def _counts(one: Result) -> bool:
    return one.status == "pinned" or not one.target.optional


def pinned(pinning: Pinning, declared: bool) -> Finding:
    lines = pinning.lines
    if not lines:
        return Finding(_row("skipped", "The change has no line that can be broken."))
    pins = sum(one.status == "pinned" for one in lines)
    untried = sum(one.status == "untried" for one in lines)
    listed = [one for one in lines if one.status in ("unreached", "survived")]
    partly = {(one.target.path, one.target.line) for one in pinning.results if one.noticed}
    detail = f"{pins:,} of {plural(len(lines), 'changed line')} {'is' if 1 in (pins, len(lines)) else 'are'} pinned"
    if in_part := sum((one.target.path, one.target.line) in partly for one in listed):
        detail += f", and {in_part:,} in part"
    detail = " ".join(filter(None, [f"{detail}.", *_limits(pinning, untried)]))
    is_certain = pinning.whole_suite and not (untried or pinning.doubt)
    if partly or not is_certain or not any(language_of(one.target.path) for one in listed):
        is_whole = pins == len(lines) and pinning.names_tests
        return Finding(_row("passed" if is_whole else "weaker", detail), _reminder(pinning, ""))
    if declared:
        return Finding(_row("declared", detail), _reminder(pinning, ""))
    way_out = f"If no test can check any of them, add this to output.declares:\n{FORMS[0]}"
    return Finding(_row("undeclared", f"{detail} No test notices any breakage."), _reminder(pinning, way_out))


def _limits(pinning: Pinning, untried: int) -> list[str]:
    return [
        f"There was no time for {untried:,}." if untried and not pinning.doubt else pinning.doubt,
        "" if pinning.whole_suite else "The suite is too slow to run whole, so only related tests were run.",
        "" if pinning.names_tests else "Only the exit code is known.",
    ]


def _reminder(pinning: Pinning, way_out: str) -> str:
    if not (unpinned := pinning.unpinned):
        return ""
    return paragraphs(
        f"Pinned: no test notices if these lines break.\n{bullets(map(str, unpinned), 30)}",
        "For each, add a test that checks what the line does, or remove the line if the requirement does not need it. "
        "Leave a line as it is if what was tried makes no difference, and say so in your summary.",
        way_out,
    )


def _row(verdict: Verdict, detail: str) -> Row:
    return Row(name="Pinned", verdict=verdict, detail=detail)
