"""The `show` command, which prints what a run asks, and its ledger."""

import sys

import click

from bot.cli.next_steps import print_run
from bot.cli.terminal import escape_controls, here, say
from bot.engine.state import Run
from bot.errors import AutodevError
from bot.forge.markup import escape_line
from bot.journal.ledger.pages import RECENT, Ledger, node_page
from bot.journal.ledger.timeline import timeline
from bot.loop import run_commands
from bot.loop.project import Project
from bot.loop.run_view import RunView, view_of


@click.command()
@click.argument("run")
@click.argument("node", required=False)
@click.option("--attempt", type=click.IntRange(1), help="Which of NODE's. The default is a failed item's, or the last.")
def show(run: str, node: str | None, attempt: int | None) -> None:
    """Print what RUN asks of you, and then its ledger. With NODE, print what that node was told and what it gave."""
    project = here()
    project.store.sync()
    journal = run_commands.journal_of(project, run)
    if node is None:
        view = view_of(project, journal.run)
        print_run(project, journal.run, view, in_show=True)
        say()
        show_review(project, journal.run, view)
        _render(Ledger(journal.run).overview(timeline(journal.run, journal.events)[-RECENT:]))
    elif page := node_page(journal.run, node, attempt or 0):
        _render(page)
    else:
        raise AutodevError(f'{run} has no node "{node}". It has: {", ".join(Ledger(journal.run).nodes)}.')


def show_review(project: Project, run: Run, view: RunView) -> None:
    """Prints what the pull request's page shows. The diff is left out where GitHub has it."""
    checkpoint = run.checkpoint
    for question in view.questions:
        if question.kind == "change" and not question.url and project.repo and checkpoint:
            _render(f"# {escape_line(question.heading)}\n\n{question.page}")
            _render(project.repo.diff(checkpoint.base, checkpoint.commit), "diff")
        elif question.page:
            _render(question.page)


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
