"""The `autodev` command. Each subcommand's module is imported only when it is called, so starting is quick."""

import gc
import signal
import sys
from importlib import import_module

import click

# name: (module, what it does)
COMMANDS = {
    "init": ("init", "Set this repository up: config, backlog and workflows."),
    "prove": ("prove", "Prove any change, and list the lines that no test would miss."),
    "doctor": ("doctor", "Check the set-up, and say how to fix each fault."),
    "demo": ("demo", "Watch the loop work on a sample repository."),
    "board": ("board", "Watch runs, decide and draw graphs in the browser."),
    "add": ("add", "Append a requirement to the backlog."),
    "run": ("run", "Work the backlog, or start one run of a graph."),
    "validate": ("validate", "List every problem in graphs, config and backlog."),
    "status": ("status", "List the runs, or say where one stands."),
    "show": ("show", "Print what a run asks of you, or what one node did."),
    "decide": ("run_commands", "Review a run's change or question, without GitHub."),
    "ask": ("run", "Get an answer about a run's change, which stays as it is."),
    "fix": ("run", "Repair a branch of your own with a proved commit."),
    "resume": ("run", "Go on with a blocked, paused or cancelled run."),
    "merge": ("run_commands", "Land an approved change on its latest proof."),
    "pause": ("run_commands", "Start no further step of a run."),
    "cancel": ("run_commands", "End a run and close its pull request."),
    "note": ("run_commands", "Tell a run's agents something, or answer their question."),
    "loop": ("run_commands", "Turn the admission of new runs on or off."),
    "memory": ("memory", "List or search what earlier runs have taught the agents."),
    "eval": ("evaluate", "Measure lanes on commits from your own history."),
    "draft": ("draft", "Have a model write a graph."),
    "tick": ("jobs", "The trusted pass, for a job in Actions."),
    "work": ("jobs", "The untrusted pass, for a job in Actions."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"bot.cli.{COMMANDS[cmd_name][0]}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="autodev")
def autodev() -> None:
    """Turns requirements into proved pull requests, and merges the ones that a person approves."""


def main() -> None:
    gc.set_threshold(300_000)  # imports and replays make many objects and little garbage
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup sets SIGHUP to be ignored
            signal.signal(number, signal.default_int_handler)  # stop in good order, as after Ctrl-C
    code = invoke(sys.argv[1:])
    gc.freeze()  # or leaving would walk them all once more
    sys.exit(code)


def invoke(arguments: list[str]) -> int:
    """0: fine. 1: bad usage or input. 2: a run is blocked, which is why click's own 2 for usage is not used."""
    try:
        return autodev.main(arguments, prog_name="autodev", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
    except click.Abort:
        goes_on = arguments[:1] in (["run"], ["resume"], ["fix"])
        click.echo("Stopped." + " Finished steps are kept, and `autodev run` goes on from there." * goes_on, err=True)
        return 130
    except Exception as error:
        from bot.cli.terminal import complain
        from bot.errors import AutodevError

        if not isinstance(error, AutodevError | OSError):
            raise
        complain(str(error))
    return 1
