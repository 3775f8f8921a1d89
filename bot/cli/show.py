"""The `show` command, which prints a run's ledger."""

import sys

import click

from bot.cli.next_steps import print_run
from bot.cli.terminal import escape_controls, here, say
from bot.engine.state import Run
from bot.errors import AutodevError
from bot.journal.ledger.pages import node_page, pages
from bot.loop import run_commands
from bot.loop.project import Project
from bot.loop.run_state import facts_of


@click.command()
@click.argument("run")
@click.argument("node", required=False)
def show(run: str, node: str | None) -> None:
    """Print RUN's ledger and what it asks you to review. With NODE, print that node's page."""
    project = here()
    project.store.sync()
    journal = run_commands.journal_of(project, run)
    if node is None:
        _render(pages(journal.run, journal.events)["README.md"])
        show_review(project, journal.run)
        print_run(project, journal.run)
    elif page := node_page(journal.run, node):
        _render(page)
    else:
        raise AutodevError(f'{run} has no node "{node}". It has: {", ".join(journal.run.graph.by_id)}.')


def show_review(project: Project, run: Run) -> None:
    """What the pull request's page would show, where there is no GitHub."""
    if project.is_remote:
        return
    checkpoint = run.checkpoint
    for _, number in run_commands.questions(run):
        title, body = project.local_forge.description(number)
        if number != facts_of(run).pull:
            _render(body)
        elif project.repo and checkpoint:
            _render(f"# {title}\n\n{body}")
            _render(project.repo.diff(checkpoint.base, checkpoint.commit), "diff")


def _render(text: str, language: str = "markdown") -> None:
    if not sys.stdout.isatty():
        say(text)
        return
    from rich.console import Console
    from rich.markdown import Markdown
    from rich.syntax import Syntax

    if language == "markdown":
        Console().print(Markdown(escape_controls(text), hyperlinks=False), "")
    else:
        Console().print(
            Syntax(escape_controls(text), language, theme="ansi_dark", background_color="default", word_wrap=True)
        )
