"""Checks the files that a person is editing, as they are on disk."""

from functools import partial
from pathlib import Path, PurePath

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH
from bot.backlog.read import read_backlog
from bot.config.load import load_config
from bot.config.model import CONFIG_PATH, Config
from bot.document.parse import parse
from bot.document.shape import keys_of
from bot.errors import AutodevError, Invalid, Problem
from bot.graph.format import GraphKeys
from bot.graph.load import check_graph
from bot.graph.model import CommandNode, Graph, HttpNode, Node
from bot.loop.default_branch import SUFFIXES
from bot.loop.project import Project


def own_files(project: Project) -> list[Path]:
    """A repository's graphs/ may hold other things too, so only what could be a graph of ours is taken."""
    fixed = [project.root / path for path in (CONFIG_PATH, REQUIREMENTS_PATH, SEEDS_PATH)]
    files = [path for path in sorted(project.root.glob("graphs/*")) if path.suffix in SUFFIXES and path.is_file()]
    graphs = [path for path in files if b"nodes" in path.read_bytes() and not path.name.endswith(".fake.json")]
    return [path for path in fixed if path.is_file()] + graphs


def check_file(project: Project, data: bytes, name: str) -> tuple[str, list[Problem]]:
    """What the file is, in a few words, and its problems."""
    try:
        match _kind(data, name):
            case "config":
                load_config(data, name)
                return "a valid config", []
            case "backlog":
                return _check_backlog(project, data, name)
        graph, problems = check_graph_here(project, data, name)
        count = len(graph.nodes) if graph else 0
        return f"a valid graph of {count} node{'s' * (count != 1)}", problems
    except Invalid as invalid:
        return "", list(invalid.problems)


def check_graph_here(project: Project, data: bytes, name: str) -> tuple[Graph | None, list[Problem]]:
    """Against this project's lanes and grants."""
    config = config_on_disk(project)
    return check_graph(data, name, config.lanes, partial(denial, config))


def config_on_disk(project: Project) -> Config:
    try:
        return load_config(project.read_file(CONFIG_PATH))
    except Invalid:
        return Config()  # its own check reports that


def denial(config: Config, node: Node) -> str | None:
    """Why the grants would stop this node."""
    if isinstance(node, CommandNode):
        from bot.sandbox.grants import command_denial

        return command_denial(config, node.command)
    if isinstance(node, HttpNode) and not node.url.startswith("$"):
        from bot.sandbox.hosts import host_denial

        return host_denial(config, node.url)
    return None


def _kind(data: bytes, name: str) -> str:
    path = PurePath(name)
    if path.name in ("autodev.yml", "autodev.yaml"):
        return "config"
    if path.name in ("requirements.json", "seeds.json"):
        return "backlog"
    if b"nodes" in data:  # parsing a large graph twice would double the wait
        return "graph"
    value = parse(data, name).value
    if isinstance(value, list) or (isinstance(value, dict) and {"requirements", "seeds"} & set(value)):
        return "backlog"
    keys = set(value) if isinstance(value, dict) else set()
    return "config" if len(keys & set(keys_of(Config))) > len(keys & set(keys_of(GraphKeys))) else "graph"


def _check_backlog(project: Project, data: bytes, name: str) -> tuple[str, list[Problem]]:
    backlog, disk = read_backlog(data, name), project.on_disk()
    problems = list(backlog.problems)
    for entry in backlog.entries:
        try:
            if entry.graph and (entry.pending or entry.ready):
                disk.graph(entry.graph)
        except AutodevError as error:
            problems.append(Problem(name, f'"{entry.id}" cannot start. {error}'))
    count = len(backlog.entries)
    return f"a valid backlog of {count} {'entry' if count == 1 else 'entries'}", problems
