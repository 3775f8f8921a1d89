"""Turns what maintainers said on a pull request into a note for an agent, and into points that each get a reply."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.forge.markup import code, fit, strip_invisible
from bot.forge.snapshot import Comment
from bot.journal.markdown import fenced
from bot.text import fair_share, paragraphs

NOTE_LIMIT = 40_000  # characters
_HUNK_LINES, _HUNK_WIDTH = 6, 200
_MIN_SHARE = 200  # characters that a comment keeps when there are too many

_CODE = re.compile(r"(?ms)^ *(`{3,}+).*?(?:^ *\1|\Z)|`[^`\n]*`")
_LIST_ITEM = re.compile(r"(?m)^(?:[-*+]|\d{1,3}[.)]) +")
_ANCHORS = {"comment": "issuecomment-", "review": "pullrequestreview-", "inline": "(?:discussion_)?r"}


@dataclass(frozen=True)
class Remark:
    """A comment, and what a reader of the page sees of it."""

    comment: Comment
    text: str


def note_of(remarks: Sequence[Remark], sender: str | None) -> str:
    """One text. People's words come first: code is quoted only in the room that they leave."""
    texts = [_with_heading(remark, sender) for remark in remarks]
    share = max(fair_share([len(text) + 2 for text in texts], NOTE_LIMIT) - 2, _MIN_SHARE)
    texts = [fit(text, share) for text in texts]
    hunks = _hunks(remarks, room=NOTE_LIMIT - sum(len(text) + 2 for text in texts))
    return fit(paragraphs(*(part for pair in zip(texts, hunks, strict=True) for part in pair)), NOTE_LIMIT)


def points_in(remark: Remark) -> list[str]:
    """A list has a point in each item. A thread gets one reply, so a comment there is one point."""
    starts = [item.span() for item in _LIST_ITEM.finditer(_without_code(remark.text))]
    if remark.comment.thread or len(starts) < 2:
        return [remark.text]
    ends = [*(start for start, _ in starts[1:]), len(remark.text)]
    return [remark.text[begin:end].strip() for (_, begin), end in zip(starts, ends, strict=True)]


def is_question(text: str) -> bool:
    """It asks something, outside code and quotes, and mentions nobody else that it might be meant for."""
    own_words = re.sub(r"(?m)^ *>.*", "", _without_code(text))
    return bool(re.search(r"[?？](?![\w=&])", own_words)) and not re.search(r"(?<!\w)@(?!autodev\b)\w", own_words)


def points_at(remark: Comment, other: Comment) -> bool:
    """Whether a comment links to another or follows it in its thread, and the other has not been edited since."""
    follows = remark.thread is not None and remark.thread == other.thread
    return (follows or links_to(remark.body, other)) and (other.edited or other.created) < remark.created


def links_to(text: str, comment: Comment) -> bool:
    return bool(re.search(rf"#{_ANCHORS[comment.kind]}{comment.id}\b", text))


def references(text: str, home: str) -> list[int]:
    """The issues and pull requests of the repository at `home` that a text refers to, in order."""
    slug = "/".join(home.split("/")[-2:])
    ours = rf"(?<![\w/&#.-])(?:(?:{re.escape(slug)})?#|GH-)|{re.escape(home)}/(?:issues|pull)/"
    numbers = re.findall(rf"(?i)(?:{ours})([1-9]\d{{0,8}})\b", _without_code(text))
    return list(dict.fromkeys(map(int, numbers)))


def place_of(comment: Comment) -> str:
    """Such as `a.py`, lines 3-5. Empty for a comment that is not on code."""
    return ", ".join(filter(None, [comment.path and code(comment.path), comment.lines]))


def _without_code(text: str) -> str:
    """The same length, so that a position in it is a position in the text."""
    return _CODE.sub(lambda match: "x" * len(match[0]), text)


def _with_heading(remark: Remark, sender: str | None) -> str:
    comment = remark.comment
    if comment.path:
        by = "" if comment.author == sender else f", from {comment.author}"
        return f"On {place_of(comment)}{by}{' (since resolved)' if comment.resolved else ''}:\n{remark.text}"
    if comment.kind == "review" and comment.author == sender:
        return remark.text
    return f"From {comment.author}:\n{remark.text}"


def _hunks(remarks: Sequence[Remark], room: int) -> Iterator[str]:
    seen = set()
    for comment in (remark.comment for remark in remarks):
        # A hunk ends at the line that the comment is about.
        lines = [line[:_HUNK_WIDTH] for line in comment.hunk.split("\n")[-_HUNK_LINES:]]
        quoted = fenced(strip_invisible("\n".join(lines)), "diff")
        if any(lines) and (comment.path, quoted) not in seen and len(quoted) + 2 <= room:
            seen.add((comment.path, quoted))
            room -= len(quoted) + 2
            yield quoted
        else:
            yield ""
