"""Ordering things that need each other, and finding cycles among them."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

from bot.graph.model import FanoutNode, Graph


def order(graph: Graph) -> list[str]:
    """Of the nodes whose needs are met, the lowest id goes first. Empty if outcomes or items decide the order."""
    if graph.entry is not None or graph.edges or any(isinstance(node, FanoutNode) for node in graph.nodes):
        return []
    sorter = TopologicalSorter({node.id: node.needs for node in graph.nodes})
    sorter.prepare()
    frontier: list[str] = []
    found: list[str] = []
    while sorter.is_active():
        for id in sorter.get_ready():
            heappush(frontier, id)
        found.append(heappop(frontier))
        sorter.done(found[-1])
    return found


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
