"""Splits a large diff among several reviewers and joins their verdicts, so that unread code is never approved."""

import re
from collections.abc import Iterator, Sequence

from bot.agents.prompt import fence
from bot.engine.result import Result
from bot.errors import StepError

MAX_PARTS = 20
_PASSING = {"pass", "approve", "approved", "accept", "ok", "complete"}


def parts(diff: str, size: int) -> list[str]:
    """What to put to each of the reviewers, with about `size` characters of the diff in each."""
    packed = [""]
    for piece in _pieces(diff, size):
        if packed[-1] and len(packed[-1]) + len(piece) > size:
            packed.append("")
        if len(packed) > MAX_PARTS:
            raise StepError(
                "too_large",
                f"The change is too large to review: {len(diff):,} characters of diff, and the limit is "
                f"{MAX_PARTS} parts of {size:,}. Split the requirement, or raise the reviewer lane's context_tokens.",
            )
        packed[-1] += piece
    if len(packed) == 1:
        return [f"# The change\n\n{fence('diff', diff)}" if diff else ""]
    return [
        f"# The change, part {number} of {len(packed)}\n\n"
        "Others review the other parts, and a fault in any part fails the whole. Judge this part. The workspace holds "
        f"the whole change, so look there before you call something missing.\n\n{fence('diff', part)}"
        for number, part in enumerate(packed, 1)
    ]


def whole(results: Sequence[Result], outcomes: Sequence[str]) -> Result:
    """One verdict from the parts' verdicts: the first that does not pass, with what every part found."""
    if len(results) == 1:
        return results[0]
    failing = [result for result in results if result.status != "ok" or result.outcome not in _PASSING]
    if _PASSING.isdisjoint(outcomes) and len({(result.status, result.outcome) for result in results}) > 1:
        raise StepError(
            "bad_result",
            "The parts of the review disagree, and their outcomes cannot be ranked. "
            "Name the passing outcome `pass`, or raise the reviewer lane's context_tokens.",
        )
    numbered = sorted(enumerate(results, 1), key=lambda pair: pair[1] not in failing)
    lists = ("artifacts", "open_issues", "decisions", "pitfalls", "todo")
    return (failing or results)[0].model_copy(
        update={name: tuple(item for result in results for item in getattr(result, name)) for name in lists}
        | {"summary": "\n\n".join(f"Part {n} of {len(results)} ({r.outcome}): {r.summary}" for n, r in numbered)}
    )


def _pieces(diff: str, size: int) -> Iterator[str]:
    """Whole files where they fit. A longer one is cut between lines, and each piece names the file."""
    for file in re.split(r"^(?=diff --git )", diff, flags=re.MULTILINE):
        heading, start = "", 0
        while len(file) - start > size:
            end = file.rfind("\n", start, start + size) + 1 or start + size
            yield heading + file[start:end]
            heading, start = "\n" + file.partition("\n")[0][:500] + " (continued)\n", end
        yield heading + file[start:]
