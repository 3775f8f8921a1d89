"""What one check has to say."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "warning", "unknown", "fault"]


@dataclass(frozen=True)
class Remark:
    """A `fault` stops the loop. A `warning` may be what the maintainer wants. `unknown` could not be checked."""

    level: Level
    text: str
    fix: str = ""
