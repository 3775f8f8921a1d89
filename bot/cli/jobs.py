"""`tick` and `work`, which the jobs in Actions call."""

import signal
import threading
from contextlib import suppress
from pathlib import Path

import click

from bot.cli.options import chosen, work_options
from bot.cli.terminal import here, say
from bot.errors import AutodevError
from bot.loop.parcel import Parcel
from bot.loop.project import Project
from bot.loop.run_in_actions import ActionsJobs, work_job


@click.command()
@click.option("--after", metavar="NONCE", help="The lease whose work job has just ended.")
@click.option("--graph", metavar="NAME", help="Also start one run of this graph, from the default branch.")
@click.option("--input", "given", metavar="JSON", help="That run's input, an object.")
def tick(after: str | None, graph: str | None, given: str | None) -> int:
    """Read GitHub, record decisions, take parcels, publish, merge, and dispatch work.

    It fails only when it could not do its own job. Blocked runs and bad entries are on the dashboard instead.
    """
    from bot.cli.job_summary import write_summary
    from bot.cli.next_steps import print_runs, runs_in
    from bot.loop.tick.main import run_tick

    project = _on_github()
    refusal = _start_by_hand(project, (graph or "").strip(), (given or "").strip())
    report = run_tick(project, ActionsJobs(project, after or None))
    report.transient_errors += refusal
    print_runs(project, report, None)
    remarks = [*report.transient_errors, *report.needs_attention, *report.notices]
    write_summary(project, runs_in(project, report, report.touched), remarks)
    return 1 if report.transient_errors else 0


@click.command()
@click.argument("run")
@click.argument("nonce")
@click.option("--parcel", type=click.Path(file_okay=False, path_type=Path), required=True, help="Where to leave it.")
@work_options
def work(run: str, nonce: str, parcel: Path, fake: Path | None, no_sandbox: bool) -> None:
    """Walk RUN under the lease NONCE, and leave a parcel for the next tick."""
    stop = threading.Event()
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # how a runner says that the job is cancelled
            signal.signal(number, lambda *_: stop.set())
    project = _on_github()
    left = work_job(project, run, nonce, parcel.absolute(), chosen(fake, no_sandbox), stop)
    say(f"The parcel holds {len(left.events)} events." if left else "The lease is over, so there is nothing to do.")
    if left:
        _summarise(project, left)


def _start_by_hand(project: Project, graph: str, given: str) -> list[str]:
    """What is wrong with the request. The tick goes on either way, since it may stand in for one that was dropped."""
    if not graph:
        return ["--input goes with a graph: give --graph NAME too."] if given else []
    from bot.cli.run import graph_input
    from bot.loop.run_commands import start_graph

    try:
        say(f"Started {start_graph(project, project.default_branch.graph(graph), graph_input(given))}.")
    except AutodevError as error:
        return [str(error)]
    return []


def _summarise(project: Project, parcel: Parcel) -> None:
    """The run as it will stand once a tick has taken the parcel."""
    from bot.cli.job_summary import write_summary
    from bot.engine.fold import replay

    with suppress(AutodevError):  # the lease was voided meanwhile
        run = replay([*project.store.load(parcel.run).events, *parcel.events])
        write_summary(project, [run], [parcel.trouble] if parcel.trouble else [])


def _on_github() -> Project:
    if not (project := here()).is_remote:
        raise AutodevError("This command is for a repository on GitHub. Here, use `autodev run`.")
    return project
