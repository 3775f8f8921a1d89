"""The `/autodev` commands in a comment."""

import re
from dataclasses import dataclass

from bot.forge.markup import visible_text
from bot.text import paragraphs

_MAYBE = re.compile(r"(?im)^\s{0,3}/autodev(?!\S)")
_COMMAND = re.compile(r"(?ims)^(`{3,}+).*?(?:^\1|\Z)|^/autodev(?!\S)[^\S\n]*(?P<verb>\S*)")  # not inside a fence


@dataclass(frozen=True)
class Command:
    verb: str
    text: str  # up to the next command

    @property
    def line(self) -> str:
        """What follows the verb on its own line."""
        return self.text.partition("\n")[0].strip()


def commands(body: str) -> list[Command]:
    """A command starts a line that the page shows. One that is quoted, hidden or set as code is only talked about."""
    return _split(visible_text(body))[1] if _MAYBE.search(body) else []


def spoken_text(text: str) -> str:
    """What a visible text says about the work. Of its commands, only `ask`, `fix` and `decide` say anything."""
    before, found = _split(text)
    words = [before]
    for command in found:
        if command.verb in ("ask", "fix"):
            words.append(command.text)
        elif command.verb == "decide":
            words.append(re.sub(r"^[ \t]*\S*", "", command.text))
    return paragraphs(*map(str.strip, words))


def _split(text: str) -> tuple[str, list[Command]]:
    """The text before the first command, and the commands."""
    found = [match for match in _COMMAND.finditer(text) if match["verb"] is not None]
    first, *ends = [*(match.start() for match in found), len(text)]
    pairs = zip(found, ends, strict=True)
    return text[:first], [Command(match["verb"].lower(), text[match.end() : end]) for match, end in pairs]
