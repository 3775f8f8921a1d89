"""The `draft` command, which has a model write a graph."""

import re
from itertools import count

import click

from bot.cli.terminal import here, say
from bot.config.load import load_config
from bot.config.model import CONFIG_PATH, Config
from bot.document.yaml_write import to_yaml
from bot.errors import AutodevError, Problem
from bot.graph.load import load_graph
from bot.graph.model import Graph
from bot.loop.authoring import graph_files
from bot.loop.authoring.draft import charged_to_the_day, draft_graph, missing_grants
from bot.loop.project import Project


@click.command()
@click.argument("description")
@click.option("--name", help="The graph's name. The default is the model's choice.")
def draft(description: str, name: str | None) -> None:
    """Have a model write a graph from DESCRIPTION, into graphs/. It runs nothing and grants nothing."""
    project = here()
    if not description.strip():
        raise AutodevError('Say what the graph should do, as in: autodev draft "Lint, then ask me before a release".')
    if name and graph_files.find(project, name):
        raise AutodevError(f'There is a graph "{name}" already. Give another --name.')
    graph_files.destination(project, name or "draft")  # refuses before the model is paid
    config = load_config(project.read_file(CONFIG_PATH))
    with charged_to_the_day(project, config) as day:
        document = draft_graph(config, description, day, _mention_repair)
    name = _free_name(project, name or re.sub(r"\W+", "-", str(document.get("name") or ""))[:60].strip("-") or "draft")
    text = to_yaml({"apiVersion": 2, "name": name} | document | {"name": name})
    graph = load_graph(text.encode(), f"graphs/{name}.yaml", config.lanes)
    path = graph_files.write(project, name, text)
    say(text)
    say(f"Wrote {path}.", "green")
    _list_grants(config, graph)
    say(f"Read it, or open it in `autodev board`. Then: autodev run {path}")


def _mention_repair(problems: list[Problem]) -> None:
    say(f"The model's graph has {len(problems)} problem{'s' * (len(problems) > 1)}. Asking for a repair.", "yellow")


def _free_name(project: Project, wanted: str) -> str:
    """A draft never replaces a graph, nor hides a shipped one."""
    candidates = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in candidates if not graph_files.find(project, name))


def _list_grants(config: Config, graph: Graph) -> None:
    missing = list(missing_grants(config, graph))
    if not missing:
        say("It needs no new grant.")
        return
    say(f"It needs these grants. Nothing was granted: add the ones that you accept to {CONFIG_PATH}.", "yellow")
    for kind, entry, node in missing:
        say(f"  grants.{kind}.allow: {entry or '(known only when it runs)'}  (node {node})")
