"""A graph as far as it could be read, with the place of each part."""

from dataclasses import dataclass, field

from bot.document.report import Spot
from bot.document.shape import spelled
from bot.graph.model import Edge, Node


@dataclass
class Draft:
    spot: Spot
    entry: str | None
    nodes: dict[str, Node] = field(default_factory=dict)
    spots: dict[str, Spot] = field(default_factory=dict)  # of every declared id, even one whose node is unreadable
    edges: list[tuple[Edge, Spot]] = field(default_factory=list)
    doubtful: set[str] = field(default_factory=set)  # nodes with a fault in a key that says how they end
    excused: set[str] = field(default_factory=set)  # nodes whose way in is at fault, and already reported

    def excuse(self, *names: object) -> None:
        self.excused.update(name for name in map(spelled, names) if isinstance(name, str))
