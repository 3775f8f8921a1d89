"""Having a model write a graph, and repair it until it validates."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bot.agents.lane_failover import Lanes
from bot.agents.meter import Meter
from bot.config.model import Config
from bot.document.parse import parse
from bot.document.shape import keys_of
from bot.engine.budget import left
from bot.engine.result import Usage
from bot.errors import AutodevError, Problem
from bot.graph.actions import ACTIONS
from bot.graph.format import NODE_KEYS, NodeKeys
from bot.graph.load import check_graph
from bot.graph.model import CommandNode, Graph, HttpNode, SubworkflowNode
from bot.loop.authoring.validate import denial
from bot.loop.loop_state import charge_day, read_control
from bot.loop.project import Project
from bot.sandbox.grants import programs
from bot.sandbox.hosts import parse_hosts
from bot.sandbox.redact import Redactor

MAX_TRIES = 4
_FILE = "draft.yaml"
_FENCED = re.compile(r"^(`{3,})[^\n`]*\n(.*?)^\1[^\S\n]*$", re.MULTILINE | re.DOTALL)


def draft_graph(
    config: Config, description: str, day: Meter, on_repair: Callable[[list[Problem]], None]
) -> dict[str, Any]:
    """The keys of a valid graph file."""
    lanes = Lanes(config, Redactor.from_environment(config))
    meter = Meter(config.budgets.step, "step", day)  # one for all the tries
    system, messages = _instructions(config), [description]
    for tries in range(1, MAX_TRIES + 1):
        reply = lanes.converse(system, messages, meter)
        data = max((block for _, block in _FENCED.findall(reply)), key=len, default=reply).encode(errors="replace")
        graph, problems = check_graph(data, _FILE, config.lanes)
        if graph:
            return dict(parse(data, _FILE).value)
        listed = "\n".join(map(str, problems[:30]))
        if tries < MAX_TRIES:
            on_repair(problems)
            messages += [reply.strip() or "(nothing)", f"That is not valid:\n{listed}\n\nSend the whole graph again."]
    raise AutodevError(
        f"The model's graph was still invalid after {MAX_TRIES} tries, so nothing was written.\n{listed}\n"
        "Describe it more exactly, or give the role `drafter` a stronger lane."
    )


@contextmanager
def charged_to_the_day(project: Project, config: Config) -> Iterator[Meter]:
    """A meter for what is left of today's budget. With no token for the state branch, there is no count to join."""
    store, counted = project.store, not project.is_remote or bool(project.token)
    spent = store.transact(lambda: read_control(store).spent_today(project.clock())) if counted else Usage()
    day = Meter(left(config.budgets.day, spent), "day")
    try:
        yield day
    finally:
        if counted:
            charge_day(store, day.usage, project.clock())


def missing_grants(config: Config, graph: Graph) -> Iterator[tuple[str, str, str]]:
    """Each as (`command` or `http`, the entry to allow, the node). The entry is empty when only a run can tell."""
    for node in graph.nodes:
        if isinstance(node, SubworkflowNode):
            yield from missing_grants(config, node.graph)
        elif isinstance(node, CommandNode) and denial(config, node):
            alone = {name: node.model_copy(update={"command": name}) for name in programs(node.command)}
            lacking = [name for name, each in alone.items() if denial(config, each)]
            yield from (("command", name, node.id) for name in lacking or [""])
        elif isinstance(node, HttpNode) and node.url.startswith("$"):
            if config.grants.http.mode != "full":
                yield "http", "", node.id
        elif isinstance(node, HttpNode) and denial(config, node):
            yield from (("http", str(host), node.id) for host in parse_hosts(node.url))


def _instructions(config: Config) -> str:
    """The list of keys comes from the format itself, so it cannot fall behind."""
    shared = keys_of(NodeKeys)
    kinds = {"every node": shared}
    for kind, shape in NODE_KEYS.items():
        kinds[f"type: {kind}"] = {key: field for key, field in keys_of(shape).items() if key not in shared}
    lines = [Path(__file__).with_name("drafter.md").read_text(encoding="utf-8")]
    for kind, fields in kinds.items():
        lines.append(f"\nKeys of {kind}")
        lines += [f"- {key}{' (required)' * each.is_required()}: {each.description}" for key, each in fields.items()]
    lines.append("\nWhat an action `uses`, with its outcomes")
    lines += [f"- {name}: {', '.join(action.outcomes)}" for name, action in ACTIONS.items()]
    lines.append(f"\nThis project's lanes: {', '.join(config.lanes)}. Its test command: {config.test or 'none'}")
    return "\n".join(lines)
