"""The order of a `needs` graph."""

from graphlib import TopologicalSorter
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
