"""The `/autodev` commands in a comment."""

import re
from dataclasses import dataclass

from bot.forge.markup import visible_text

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
    if not _MAYBE.search(body):
        return []
    text = visible_text(body)
    found = [match for match in _COMMAND.finditer(text) if match["verb"] is not None]
    ends = [*(match.start() for match in found), len(text)][1:]
    return [Command(match["verb"].lower(), text[match.end() : end]) for match, end in zip(found, ends, strict=True)]
