"""The commands that steer a run: `decide`, `merge`, `pause`, `cancel`, `note` and `loop`."""

import click

from bot.cli.terminal import command, here, say, who
from bot.loop import run_commands


@click.command()
@click.argument("run")
@click.argument("outcome")
@click.option("-m", "--message", default="", help="A note for the agent that takes it from here.")
@click.option("--node", help="Which question to answer, when the run asks several.")
def decide(run: str, outcome: str, message: str, node: str | None) -> None:
    """Review RUN's change or question: OUTCOME is approve, reject or another that its node offers."""
    from bot.loop.run_view import replaced_answers

    project = here()
    before = replaced_answers(project, run_commands.journal_of(project, run).run)
    run_commands.decide(project, run, who(), outcome, message, node)
    for answer in replaced_answers(project, run_commands.journal_of(project, run).run)[len(before) :]:
        say(f"This replaces your earlier answer, {answer.outcome}. {answer.note}".rstrip(), "yellow")
    say(f"Your review is in. It takes effect at the next `autodev run`, or `{command('resume', run)}`.")


@click.command()
@click.argument("run")
def merge(run: str) -> None:
    """Let RUN's approved change land on its latest proof, and prove what landed afterwards."""
    run_commands.merge(here(), run, who())
    say(f"It is merged at the next `autodev run`, or `{command('resume', run)}`.")


@click.command()
@click.argument("run")
def pause(run: str) -> None:
    """Start no further step of RUN. Steps under way finish."""
    run_commands.pause(here(), run, who())
    say(f"Paused. `{command('resume', run)}` goes on.")


@click.command()
@click.argument("run")
def cancel(run: str) -> None:
    """End RUN, and close its pull request. `resume` takes it up again."""
    from bot.loop.run_locally import run_locally
    from bot.loop.work.context import Options

    project = here()
    run_commands.cancel(project, run, who())
    report = run_locally(project, Options(), only=run)
    say("\n".join([f"Cancelled {run}.", *report.notices]))


@click.command()
@click.argument("run")
@click.argument("text")
def note(run: str, text: str) -> None:
    """Give TEXT to RUN's agents, now and from now on. It also answers an agent's question."""
    run_commands.note(here(), run, who(), text)
    say("Noted. The run's agents will read it.")


@click.command()
@click.argument("state", type=click.Choice(["on", "off"]))
def loop(state: str) -> None:
    """Turn the continuous loop on or off."""
    run_commands.switch(here(), on=state == "on")
    say("The loop is on." if state == "on" else "The loop is off. Started runs finish, and no new one starts.")
