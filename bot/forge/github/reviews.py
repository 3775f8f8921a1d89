"""A review and its inline comments as one text for an agent."""

from collections.abc import Iterator, Sequence

from bot.forge.github.api import Json
from bot.forge.markup import code, fit, strip_invisible, visible_text
from bot.journal.markdown import fenced
from bot.text import fair_share

BUDGET = 40_000  # characters
_HUNK_LINES, _HUNK_WIDTH = 6, 200
_LEAST = 200  # characters that a comment keeps when there are too many


def note_of(body: str, comments: Sequence[Json]) -> str:
    """People's words come first. Code is quoted only in the room that they leave, since the agent can read it."""
    texts = [visible_text(body), *(f"{_place(comment)}:\n{visible_text(comment['body'])}" for comment in comments)]
    share = max(fair_share([len(text) + 2 for text in texts], BUDGET) - 2, _LEAST)
    opening, *remarks = (fit(text, share) for text in texts)
    room = BUDGET - sum(len(text) + 2 for text in (opening, *remarks))
    parts = [opening]
    for remark, quoted in zip(remarks, _hunks(comments, room), strict=True):
        parts += [remark, quoted]
    return fit("\n\n".join(filter(None, parts)), BUDGET)


def _place(comment: Json) -> str:
    prefix = "" if comment.get("line") else "original_"  # the line has changed since
    first, last = comment.get(f"{prefix}start_line"), comment.get(f"{prefix}line")
    lines = f", lines {first}-{last}" if first and last else f", line {last}" if last else ""
    return f"On {code(comment['path'])}{lines}"


def _hunks(comments: Sequence[Json], room: int) -> Iterator[str]:
    seen = set()
    for comment in comments:
        # A hunk ends at the line that the comment is about.
        lines = [line[:_HUNK_WIDTH] for line in (comment["diff_hunk"] or "").split("\n")[-_HUNK_LINES:]]
        quoted = fenced(strip_invisible("\n".join(lines)), "diff")
        if any(lines) and (comment["path"], quoted) not in seen and len(quoted) + 2 <= room:
            seen.add((comment["path"], quoted))
            room -= len(quoted) + 2
            yield quoted
        else:
            yield ""
