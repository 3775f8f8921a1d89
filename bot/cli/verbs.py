"""`decide`, `pause`, `cancel`, `note` and `loop`."""

import click

from bot.cli.terminal import command, here, say, who
from bot.loop import verbs


@click.command()
@click.argument("run")
@click.argument("outcome")
@click.option("-m", "--message", default="", help="A note for the agent that takes it from here.")
@click.option("--node", help="Which question to answer, when the run asks several.")
def decide(run: str, outcome: str, message: str, node: str | None) -> None:
    """Review RUN's change or question: OUTCOME is approve, reject or another that its node offers."""
    verbs.decide(here(), run, who(), outcome, message, node)
    say(f"Your review is in. It takes effect at the next `autodev run`, or `{command('resume', run)}`.")


@click.command()
@click.argument("run")
def pause(run: str) -> None:
    """Start no further step of RUN. Steps under way finish."""
    verbs.pause(here(), run, who())
    say(f"Paused. `{command('resume', run)}` goes on.")


@click.command()
@click.argument("run")
def cancel(run: str) -> None:
    """End RUN for good, and close its pull request."""
    from bot.loop.drive import drive
    from bot.loop.work.tools import Options

    project = here()
    verbs.cancel(project, run, who())
    report = drive(project, Options(), only=run)
    say("\n".join([f"Cancelled {run}.", *report.notices]))


@click.command()
@click.argument("run")
@click.argument("text")
def note(run: str, text: str) -> None:
    """Give TEXT to RUN's next agent."""
    verbs.note(here(), run, who(), text)
    say("Noted. The run's next agent will read it.")


@click.command()
@click.argument("state", type=click.Choice(["on", "off"]))
def loop(state: str) -> None:
    """Turn the continuous loop on or off."""
    verbs.switch(here(), on=state == "on")
    say("The loop is on." if state == "on" else "The loop is off. Started runs finish, and no new one starts.")
