"""Circles among things that need each other."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter


def cycles(needs: Mapping[str, Collection[str]]) -> Iterator[list[str]]:
    """Circles that share no member, each in the order in which its members need each other."""
    stuck = _stuck(needs)
    seen: set[str] = set()
    for name in needs:
        walk: list[str] = []
        while name in stuck and name not in seen:
            seen.add(name)
            walk.append(name)
            name = next(needed for needed in needs[name] if needed in stuck)
        if name in walk:
            yield walk[walk.index(name) :]


def drawn(cycle: list[str]) -> str:
    return " → ".join([*cycle[:8], *["…"] * (len(cycle) > 8), cycle[0]])


def _stuck(needs: Mapping[str, Collection[str]]) -> set[str]:
    sorter, stuck = TopologicalSorter(needs), set(needs)
    with suppress(CycleError):  # the sorter still hands out everything that no circle holds up
        sorter.prepare()
    while ready := sorter.get_ready():
        stuck.difference_update(ready)
        sorter.done(*ready)
    return stuck
