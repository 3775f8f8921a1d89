"""`tick` and `work`, which the jobs in Actions call."""

import signal
import threading
from pathlib import Path

import click

from bot.cli.options import chosen, work_options
from bot.cli.terminal import here, say
from bot.errors import AutodevError
from bot.loop.jobs import ActionsJobs, work_job
from bot.loop.project import Project


@click.command()
@click.option("--after", metavar="NONCE", help="The lease whose work job has just ended.")
def tick(after: str | None) -> int:
    """Read GitHub, record decisions, take parcels, publish, merge, and dispatch work."""
    from bot.cli.outlook import conclude
    from bot.loop.tick.main import tick

    project = _on_github()
    return conclude(project, tick(project, ActionsJobs(project, after)), None)


@click.command()
@click.argument("run")
@click.argument("nonce")
@click.option("--parcel", type=click.Path(file_okay=False, path_type=Path), required=True, help="Where to leave it.")
@work_options
def work(run: str, nonce: str, parcel: Path, fake: Path | None, no_sandbox: bool) -> None:
    """Walk RUN under the lease NONCE, and leave a parcel for the next tick."""
    stop = threading.Event()
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):  # how a runner says that the job is cancelled
            signal.signal(number, lambda *_: stop.set())
    left = work_job(_on_github(), run, nonce, parcel.absolute(), chosen(fake, no_sandbox), stop)
    say(f"The parcel holds {len(left.events)} events." if left else "The lease is over, so there is nothing to do.")


def _on_github() -> Project:
    if not (project := here()).address:
        raise AutodevError("This command is for a repository on GitHub. Here, use `autodev run`.")
    return project
