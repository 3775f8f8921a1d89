"""The result of one check."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "warning", "unknown", "fault"]


@dataclass(frozen=True)
class Finding:
    """A `fault` stops the loop. A `warning` may be what the maintainer wants. `unknown` could not be checked."""

    level: Level
    text: str
    fix: str = ""
