"""Counting and shortening, for any text that people or models read."""

from collections.abc import Collection


def plural(number: int, noun: str) -> str:
    """`1 file`, `2,000 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def fair_share(sizes: Collection[int], room: int) -> int:
    """The length to cut the longest texts to, so that all of them fit in `room` and the short ones stay whole."""
    for index, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - index)):
            return share
        room -= size
    return max(sizes, default=0)
