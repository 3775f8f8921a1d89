"""The `run` and `resume` commands."""

from pathlib import Path
from typing import Any

import click

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH
from bot.cli.next_steps import print_outcome
from bot.cli.options import chosen, work_options
from bot.cli.progress import Progress
from bot.cli.terminal import here, say, who
from bot.config.model import CONFIG_PATH
from bot.document.parse import parse
from bot.errors import AutodevError
from bot.graph.load import load_graph
from bot.graph.model import Graph
from bot.loop import run_commands
from bot.loop.project import Project
from bot.loop.run_locally import run_locally
from bot.loop.run_state import answer_of
from bot.loop.work.context import Options
from bot.text import bullets, paragraphs


@click.command()
@click.argument("graph", required=False)
@click.option("--input", "given", metavar="JSON", help="The run's input, an object.")
@work_options
def run(graph: str | None, given: str | None, fake: Path | None, no_sandbox: bool) -> int:
    """Work the backlog until everything is done, waiting or blocked. With GRAPH, start one run of that graph."""
    project, options = here(), chosen(fake, no_sandbox)
    if graph is None and given is not None:
        raise click.UsageError("--input goes with a graph: autodev run GRAPH --input JSON.")
    _mention_uncommitted(project, [CONFIG_PATH] if graph else [CONFIG_PATH, REQUIREMENTS_PATH, SEEDS_PATH])
    only = run_commands.start_graph(project, _graph(project, graph), graph_input(given)) if graph else None
    return follow(project, options, only)


@click.command()
@click.argument("run")
@work_options
def resume(run: str, fake: Path | None, no_sandbox: bool) -> int:
    """Go on with RUN, which is blocked, paused or cancelled. Finished steps never run again."""
    project, options = here(), chosen(fake, no_sandbox)
    run_commands.resume(project, run, who())
    return follow(project, options, run)


@click.command()
@click.argument("run")
@click.argument("question")
@work_options
def ask(run: str, question: str, fake: Path | None, no_sandbox: bool) -> int:
    """Have a read-only agent answer QUESTION about RUN's change. No commit is made, and no approval is lost."""
    project, options = here(), chosen(fake, no_sandbox)
    answering = run_commands.ask(project, run, who(), question)
    report = run_locally(project, options, answering)
    ended = run_commands.journal_of(project, answering).run
    if not (answer := answer_of(ended)):
        raise AutodevError(" ".join(["There is no answer.", ended.reason, *report.notices]).strip())
    say(paragraphs(answer.summary, bullets([*answer.warnings, *answer.not_checked])))
    return 0


@click.command()
@click.argument("branch")
@click.argument("text", default="")
@work_options
def fix(branch: str, text: str, fake: Path | None, no_sandbox: bool) -> int:
    """Repair BRANCH as TEXT says, prove it, and add one commit. Your commits stay, and merging is up to you."""
    project, options = here(), chosen(fake, no_sandbox)
    return follow(project, options, run_commands.fix(project, branch, who(), text))


def follow(project: Project, options: Options, only: str | None) -> int:
    with Progress() as progress:
        report = run_locally(project, options, only, progress.watch)
    return print_outcome(project, report, only)


def graph_input(given: str | None) -> dict[str, Any]:
    value = parse((given or "{}").encode(errors="surrogateescape"), "--input.json").value
    if not isinstance(value, dict):
        raise AutodevError('--input must be a JSON object, such as \'{"request": "..."}\'.')
    return value


def _graph(project: Project, name: str) -> Graph:
    tip = project.default_branch
    if Path(name).is_file():
        return load_graph(Path(name).read_bytes(), name, tip.config.lanes)
    return tip.graph(name)


def _mention_uncommitted(project: Project, paths: list[str]) -> None:
    """The loop obeys the default branch, and somebody who has just edited a file expects otherwise."""
    tip = project.default_branch
    for path in paths:
        on_disk = project.read_file(path)
        if on_disk is not None and on_disk.split() != (tip.read(path) or b"").split():
            verb = "commit and push" if project.is_remote else "commit"
            say(f"{path} differs from {tip.name}'s, which is the one that counts. To use yours, {verb} it.", "yellow")
