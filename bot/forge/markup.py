"""Text from users and models stays text, whether it goes to GitHub or comes from there."""

import re

from bot.journal.markdown import fenced, ticks

BODY_LIMIT = 65_536  # characters in a comment, an issue or a pull request
TITLE_LIMIT = 256
IMAGE = "(image)"  # what `visible_text` leaves in place of one

# GitHub finds mentions and references after it has read the Markdown, so no escape stops them. A zero-width space does.
GAP = "\u200b"
_CLOSING = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:]*+"
_ISSUE = r"(?:[\w.-]++/[\w.-]++)?#\d+|gh-\d+|https?://\S{1,300}?/(?:issues|pull)/\d+"

# What acts even inside code, because its reader sees raw text: the runner, other bots, a squash commit's message.
_ACTS_RAW = re.compile(
    rf"^[^\S\n]*+(?::(?=:)|/(?=[\w-]++(?!\S)))|#(?=#\[)|<(?=!--)|(?={_CLOSING}(?:{_ISSUE}))\w", re.I | re.M
)
_MENTION = re.compile(r"@(?=[\w.-])")  # also stops a mail address from becoming a link
_ACTS_IN_PROSE = re.compile(rf"{_MENTION.pattern}|#(?=\d)|gh-(?=\d)|:(?=//)|www(?=\.)", re.I)
_MARKS = re.compile(r"[\\`*\[\]~$<>&|]|(?<![^\W_])_|_(?![^\W_])")
_MARKS_AT_START = re.compile(rf"{_MARKS.pattern}|^[-+=#:]|^\d++[.)](?!\S)")
_SYNTAX = re.compile(rf"(?P<span>(?<!`)`[^`|<\n]++`(?!`))|{_MARKS_AT_START.pattern}")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "|": "&#124;"}
_SPAN = re.compile(r"\\.|&#?\w++;|(`++).+?(?<!`)\1(?!`)|<code>[^<]*+</code>")
_FENCE = re.compile(r" {0,3}(`{3,}+)[^`]*")

_UNSEEN = re.compile(
    r"\x1b\[[0-9;?]*[A-Za-z]"  # a terminal's colours
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b\u200e\u200f"
    r"\u202a-\u202e\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0d\ufeff\uffa0\ufff0-\ufffb"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# Emoji and scripts such as Persian need these, but only one at a time and never after ASCII.
_JOINED = re.compile(
    r"(?=[\ufe0e\ufe0f\u200c\u200d])"
    r"((?<=[^\x00-\x7f])[\ufe0e\ufe0f]?[\u200c\u200d]?|\ufe0f(?=\u20e3))?[\ufe0e\ufe0f\u200c\u200d]*"
)


def strip_invisible(text: str) -> str:
    """Without control codes and characters that take no room, and with one kind of line end."""
    text = _UNSEEN.sub("", re.sub(r"\r\n?|[\u2028\u2029]", "\n", text))
    return _JOINED.sub(r"\1", text)


def escape_markdown(text: str) -> str:
    """Paragraphs that show as they were written. Simple `code` stays code; no other markup comes alive."""
    lines = _defused(_ACTS_IN_PROSE, _defused(_ACTS_RAW, strip_invisible(text))).strip().split("\n")
    return "\n".join(_SYNTAX.sub(_escape, line.strip()) for line in lines)


def escape_words(text: str, *, starts_line: bool) -> str:
    """A run of words between other Markdown on a line. Every mark in it is escaped, backticks too."""
    text = _defused(_ACTS_IN_PROSE, _defused(_ACTS_RAW, re.sub(r"\s+", " ", strip_invisible(text))))
    if starts_line:
        return _MARKS_AT_START.sub(_escape, text.lstrip())
    return _MARKS.sub(_escape, text)


def escape_line(text: str) -> str:
    """The same on one line, for a table cell, a heading or the middle of a sentence."""
    return escape_markdown(_one_line(text))


def code(text: str) -> str:
    """A code span, which may stand in a table cell."""
    text = _defused(_ACTS_RAW, _one_line(text))
    if "|" in text:  # in a span, a bar needs an escape inside a table and must have none outside
        escaped = re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"&#{ord(mark[0])};", _defused(_MENTION, text))
        return f"<code>{escaped}</code>"
    mark, pad = ticks(text, 1), " " if "`" in text else ""
    return f"{mark}{pad}{text}{pad}{mark}" if text else ""


def code_block(text: str, language: str = "text") -> str:
    """A code block that nothing in the text can close. It must start a line."""
    return fenced(_defused(_ACTS_RAW, strip_invisible(text)).strip("\n"), language)


def escape_commit_text(text: str) -> str:
    """For titles and commit messages: closes nothing, calls nobody, skips no CI and carries no trailer."""
    text = re.sub(r"(?i)\[(?=(?:skip[ -]\w+|\w+[ -]skip|no ci)\])([^\]]+)\]", r"(\1)", strip_invisible(text))
    text = re.sub(rf"(?i)({_CLOSING})({_ISSUE})", r"\1(see \2)", text)
    text = re.sub(r"(?m)^([^\S\n]*+\w++(?:-\w++)++)[^\S\n]*+:", r"\1 -", text)
    return _defused(_MENTION, _defused(_ACTS_RAW, text)).strip()


def fit(text: str, limit: int = BODY_LIMIT) -> str:
    """At most `limit` characters of Markdown, cut so that what was code stays code."""
    if len(text) <= limit:
        return text
    fence, start = "", 0
    end, ending = 0, "…"[:limit]
    for line in text.split("\n"):
        inside, fence = fence, _fence_after(line, fence)
        tail = f"…\n{inside}" if inside else "…"
        room = limit - start - len(tail)
        if room < 0:
            break
        kept = 0 if fence != inside else min(room, len(line)) if inside else _outside_spans(line, room)
        end, ending = start + kept, tail
        start += len(line) + 1
    return text[:end] + ending


def visible_text(text: str) -> str:
    """What a reader of the rendered page could see, as Markdown."""
    from bot.forge.rendered import rendered_text  # the parser is slow to import, and an idle tick needs none

    return strip_invisible(rendered_text(text)).strip()


def _defused(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(rf"\g<0>{GAP}", text)


def _escape(match: re.Match[str]) -> str:
    mark = match[0]
    if match.lastgroup == "span":
        return mark
    return _ENTITIES.get(mark) or f"{mark[:-1]}\\{mark[-1]}"


def _one_line(text: str) -> str:
    return " ".join(strip_invisible(text).split())


def _fence_after(line: str, fence: str) -> str:
    match = _FENCE.fullmatch(line)
    if not match:
        return fence
    if not fence:
        return match[1]
    return "" if line.strip() == match[1] and len(match[1]) >= len(fence) else fence


def _outside_spans(line: str, room: int) -> int:
    crossing = (span.start() for span in _SPAN.finditer(line) if span.start() < room < span.end())
    return next(crossing, min(room, len(line)))
