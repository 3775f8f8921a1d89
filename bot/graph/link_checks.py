"""Checks on how a graph's nodes are linked: needs, edges, fanouts, joins and reachability."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.document.report import Spot
from bot.document.shape import spelled
from bot.graph.actions import ACTIONS, outcomes_of
from bot.graph.model import ActionNode, Edge, FanoutNode, HumanNode, JoinNode, Node
from bot.graph.order import cycles, drawn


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


def check_links(draft: Draft) -> None:
    _check_needs(draft)
    _check_edges(draft)
    _check_actions(draft)
    _check_fanouts(draft)
    _check_joins(draft)
    _check_reach(draft)
    _check_loops(draft)


def downstream(draft: Draft, starts: Iterable[str], every_need: bool) -> set[str]:
    """The nodes that can follow some nodes, those included. `every_need` holds a node until all its needs are in."""
    started, needed_by = _started_by(draft), defaultdict(list)
    for node in draft.nodes.values():
        for needed in node.needs:
            needed_by[needed].append(node.id)
    unmet = {name: sum(needed in draft.spots for needed in node.needs) for name, node in draft.nodes.items()}
    found: set[str] = set()
    pending = list(starts)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += started[name]
            for follower in needed_by[name]:
                unmet[follower] -= 1
                if not every_need or not unmet[follower]:
                    pending.append(follower)
    return found


def _started_by(draft: Draft) -> defaultdict[str, list[str]]:
    started = defaultdict(list)
    for edge, _ in draft.edges:
        started[edge.source].append(edge.target)
    for node in draft.nodes.values():
        if isinstance(node, FanoutNode):
            started[node.id] += [node.target, node.join]
    return started


def _is_known(draft: Draft, name: str, owner: str, *keys: str | int) -> bool:
    if name not in draft.spots:
        draft.spots[owner].at(*keys).unknown("node", name, draft.spots)
        draft.excuse(owner)
    return name in draft.spots


def _check_needs(draft: Draft) -> None:
    needs = {
        name: [needed for index, needed in enumerate(node.needs) if _is_known(draft, needed, name, "needs", index)]
        for name, node in draft.nodes.items()
        if node.needs
    }
    for cycle in cycles(needs):
        message = "it needs itself." if len(cycle) == 1 else f"`needs` form a cycle: {drawn(cycle)}."
        draft.spots[cycle[0]].at("needs").error(message, "Remove a need. To repeat work, use an edge.")
        draft.excuse(*cycle)


def _check_edges(draft: Draft) -> None:
    seen = set()
    for edge, spot in draft.edges:
        for key, name in (("from", edge.source), ("to", edge.target)):
            if name not in draft.spots:
                spot.at(key).unknown("node", name, draft.spots)
        if (link := (edge.source, edge.target, edge.on)) in seen:
            spot.warn("it is given twice, so its target starts twice.", "Remove one, unless you mean that.")
        seen.add(link)
        source = draft.nodes.get(edge.source)
        if not source or source.id in draft.doubtful or (isinstance(source, ActionNode) and source.uses not in ACTIONS):
            continue
        if edge.on not in (outcomes := outcomes_of(source)):
            fix = spot.report.suggest(edge.on, outcomes)
            spot.at("on").error(f'node "{source.id}" never ends with `{edge.on}`.', fix)


def _check_actions(draft: Draft) -> None:
    owed: list[tuple[str, str]] = []
    for name, node in draft.nodes.items():
        if isinstance(node, ActionNode) and node.uses in ACTIONS:
            owed += [(name, outcome) for outcome in ACTIONS[node.uses].must_route]
        elif isinstance(node, ActionNode):
            draft.spots[name].at("uses").unknown("action", node.uses, ACTIONS)
    owed += [(name, "changed") for name in _code_reviews(draft)]
    routed = {(edge.source, edge.on) for edge, _ in draft.edges}
    for name, outcome in owed:
        if (name, outcome) not in routed:
            message = f"no edge takes its outcome `{outcome}`, so the run would end half way."
            draft.spots[name].error(message, f"Add an edge with `from: {name}` and `on: {outcome}`.")


def _code_reviews(draft: Draft) -> list[str]:
    """Human nodes that follow the opening of a pull request: a push to it withdraws their question."""
    opening = {name for name, node in draft.nodes.items() if isinstance(node, ActionNode) and node.uses == "open-pr"}
    after = {edge.target for edge, _ in draft.edges if edge.source in opening and edge.on == "complete"}
    humans = (node for node in draft.nodes.values() if isinstance(node, HumanNode))
    return [node.id for node in humans if node.id in after or not opening.isdisjoint(node.needs)]


def _check_fanouts(draft: Draft) -> None:
    for name, node in draft.nodes.items():
        if not isinstance(node, FanoutNode):
            continue
        if _is_known(draft, node.target, name, "target") and node.target in (name, node.join):
            draft.spots[name].at("target").error("its branches have no work.", "Name the node that takes each item.")
        if _is_known(draft, node.join, name, "join") and (join := draft.nodes.get(node.join)) and join.type != "join":
            draft.spots[name].at("join").error(f'node "{join.id}" is not a join.', "Name a node with `type: join`.")


def _check_joins(draft: Draft) -> None:
    fanned = {node.join for node in draft.nodes.values() if isinstance(node, FanoutNode)}
    incoming = Counter(edge.target for edge, _ in draft.edges)
    for name, node in draft.nodes.items():
        if not isinstance(node, JoinNode) or name in draft.doubtful:
            continue
        spot, branches = draft.spots[name], incoming[name] + len(node.needs)
        if node.mode != "quorum" and node.count is not None:
            spot.at("count").warn("only a quorum uses `count`.", "Add `mode: quorum`, or remove `count`.")
        elif node.count and name not in draft.excused and name not in fanned and node.count > branches:
            spot.at("count").error(f"only {branches} branches lead here.", "Lower `count`.")


def _check_loops(draft: Draft) -> None:
    """Warns of a loop in which no outcome of any node decides anything. A gate paces a loop that is meant to go on."""
    deciding = {edge.source for edge, _ in draft.edges if edge.on != "complete"} | draft.doubtful
    always: dict[str, list[str]] = {
        name: []
        for name, node in draft.nodes.items()
        if node.type in ("agent", "command", "http") and name not in deciding
    }
    for edge, _ in draft.edges:
        if edge.source in always and set(outcomes_of(draft.nodes[edge.source])) == {"complete", "fail"}:
            always[edge.source].append(edge.target)
    for cycle in cycles(always):
        message = f"the loop {drawn(cycle)} repeats until the run's budget of steps is used up."
        draft.spots[cycle[-1]].warn(message, "Give the edge that goes back another outcome, such as `on: fail`.")


def _check_reach(draft: Draft) -> None:
    if draft.entry is None:
        _check_roots(draft)
    elif draft.entry not in draft.spots:
        draft.spot.at("entry").unknown("node", draft.entry, draft.spots)
    else:
        reached = downstream(draft, [draft.entry, *draft.excused], every_need=True)
        for name in draft.nodes:
            if name not in reached:
                message = f'it cannot be reached from the entry, "{draft.entry}".'
                draft.spots[name].error(message, "Add an edge that leads to it, or remove it.")


def _check_roots(draft: Draft) -> None:
    """With no entry, a node that needs nothing starts at once, which its author cannot mean if an edge starts it."""
    fanouts = [node for node in draft.nodes.values() if isinstance(node, FanoutNode)]
    fanned = {name for fanout in fanouts for name in (fanout.target, fanout.join)}
    targets = {edge.target for edge, _ in draft.edges} - fanned - draft.excused
    early = [name for name, node in draft.nodes.items() if name in targets and not node.needs]
    if early:
        message = f'there is no `entry`, so node "{early[0]}" would start at once, before its turn.'
        draft.spot.error(message, f"Name the first node, as in `entry: {next(iter(draft.nodes))}`.")
