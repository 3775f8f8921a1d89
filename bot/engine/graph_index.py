"""Lookups on a graph's edges. They are built once, so a step costs the same in a graph of any size."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from bot.graph.model import FanoutNode, Graph, JoinNode, Node, SubworkflowNode


class GraphIndex:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.fanouts = [node for node in graph.nodes if isinstance(node, FanoutNode)]
        self.children = {node.id: GraphIndex(node.graph) for node in graph.nodes if isinstance(node, SubworkflowNode)}
        self.dependents: dict[str, list[Node]] = defaultdict(list)
        for node in graph.nodes:
            for upstream in node.needs:
                self.dependents[upstream].append(node)

    @cached_property
    def roots(self) -> list[Node]:
        if self.graph.entry is not None:
            return [self.graph.by_id[self.graph.entry]]
        started_by_fanouts = {id for fanout in self.fanouts for id in (fanout.target, fanout.join)}
        return [node for node in self.graph.nodes if not node.needs and node.id not in started_by_fanouts]

    def targets(self, node: Node, outcome: str) -> list[Node]:
        """Where a node leads when it ends. A fan-out ends when its branches have, and leads to its join."""
        ids = self.graph.targets.get((node.id, outcome), [])
        if isinstance(node, FanoutNode):
            ids = [*(id for id in ids if id not in (node.target, node.join)), node.join]
        return [self.graph.by_id[id] for id in ids]

    @cached_property
    def sources(self) -> dict[str, list[str]]:
        """For each join, the nodes that it waits for. A fan-out stands for every node in its branches."""
        joins = [node.id for node in self.graph.nodes if isinstance(node, JoinNode)]
        inside = {(fanout.join, id) for fanout in self.fanouts for id in self._branch(fanout)}
        return {join: [id for id in self._before[join] if (join, id) not in inside] for join in joins}

    @cached_property
    def arms(self) -> dict[str, dict[str, str | None]]:
        """For each `any` or `quorum` join, the nodes on the way to it, and the source that each leads to.

        A node that leads to several sources has None.
        """
        racing = [node.id for node in self.graph.nodes if isinstance(node, JoinNode) and node.mode != "all"]
        return {join: self._arms(join) for join in racing}

    def _arms(self, join: str) -> dict[str, str | None]:
        arms: dict[str, str | None] = {}
        frontier: list[tuple[str, str | None]] = [(source, source) for source in self.sources[join]]
        while frontier:
            id, source = frontier.pop()
            if id != join and (id not in arms or arms[id] not in (source, None)):
                arms[id] = None if id in arms else source
                frontier += [(earlier, arms[id]) for earlier in self._before[id]]
        return arms

    def _branch(self, fanout: FanoutNode) -> set[str]:
        reached, frontier = {fanout.id, fanout.join}, [fanout.target]
        while frontier:
            if (id := frontier.pop()) not in reached:
                reached.add(id)
                frontier += self._after[id]
        return reached - {fanout.id, fanout.join}

    def _links(self) -> Iterator[tuple[str, str]]:
        yield from ((fanout.id, fanout.join) for fanout in self.fanouts)
        yield from ((edge.source, edge.target) for edge in self.graph.edges)
        yield from ((upstream, node.id) for node in self.graph.nodes for upstream in node.needs)

    @cached_property
    def _before(self) -> dict[str, list[str]]:
        before = defaultdict(list)
        for source, target in dict.fromkeys(self._links()):
            before[target].append(source)
        return before

    @cached_property
    def _after(self) -> dict[str, list[str]]:
        after = defaultdict(list)
        for source, target in self._links():
            after[source].append(target)
        return after
