"""A parsed file, and the limits on every file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bot.errors import Problem

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 64
TOO_DEEP = (f"The file nests more than {MAX_DEPTH} levels deep.", "Flatten it.")

KeyPath = tuple[str | int, ...]
Place = tuple[int, int]  # line and column, from 1


@dataclass(frozen=True)
class Document:
    name: str
    value: Any
    locate: Callable[[KeyPath], Place]  # the place of a key or item, else of the nearest thing that holds it
    flaws: tuple[tuple[KeyPath, Problem], ...] = ()  # faults that leave the rest readable, such as a repeated key


def repeated_key(name: str, key: str, place: Place) -> Problem:
    return Problem(name, f"The key `{key}` is given twice.", "Keep one of them.", *place)
