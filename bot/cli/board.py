"""`board`."""

from importlib.util import find_spec
from pathlib import Path

import click

from bot.cli.options import chosen, work_options
from bot.cli.terminal import here, say, who
from bot.errors import AutodevError
from bot.loop.project import Project
from bot.loop.work.context import Options

EXTRA = ("starlette", "uvicorn", "pygraphviz")


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port. The default is a free one.")
@work_options
def board(port: int, fake: Path | None, no_sandbox: bool) -> None:
    """Watch runs, decide and draw graphs in the browser. It serves this machine alone, until Ctrl-C."""
    serve(here(), chosen(fake, no_sandbox), port)


def serve(project: Project, options: Options, port: int = 0) -> None:
    """Prints the board's address, and returns at Ctrl-C."""
    if missing := [name for name in EXTRA if not find_spec(name)]:
        raise AutodevError(
            f"The board needs {', '.join(missing)}. Install autodev again with its `board` extra: "
            "in a checkout, that is `pip install '.[board]'`."
        )
    from bot.board.server import Server

    server = Server(project, options, who(), port)
    say(f"The board is at {server.url}")
    say("Whoever has that address can act as you. Ctrl-C stops it.")
    server.run_until_stopped()
