"""Where runs stand when a command ends, and what a person can do next."""

from collections.abc import Iterable

from bot.cli.options import same_flags
from bot.cli.terminal import COLOURS, command, complain, one_line, say
from bot.engine.state import Run
from bot.forge.wording.comments import recent_failures, spend
from bot.loop import run_commands
from bot.loop.project import Project
from bot.loop.run_state import facts_of, is_ask
from bot.loop.tick.context import Report


def print_outcome(project: Project, report: Report, only: str | None) -> int:
    """Prints where each run stands, and returns the exit code."""
    runs = print_runs(project, report, only)
    if report.transient_errors or report.lasting_errors or any(not problem.warning for problem in report.problems):
        return 1
    return 2 if report.damaged or any(run.status == "blocked" for run in runs) else 0


def print_runs(project: Project, report: Report, only: str | None) -> list[Run]:
    runs = runs_in(project, report, [only] if only else {*report.touched, *project.store.open_ids()})
    for run in runs:
        say()
        print_run(project, run)
    for notice in report.notices:
        say(notice, "yellow")
    for text in (complaints := [*report.needs_attention, *report.transient_errors]):
        complain(text)
    if not (runs or complaints or report.notices):
        say('There is nothing to do. Queue something with `autodev add "TITLE"`, and commit it.')
    return runs


def runs_in(project: Project, report: Report, ids: Iterable[str]) -> list[Run]:
    return [project.store.load(run_id).run for run_id in sorted(ids) if run_id not in report.damaged]


def print_run(project: Project, run: Run) -> None:
    cost = f" ({spend(run.usage)})" if run.usage.tokens else ""
    state = "paused" if run.paused and not run.ended else run.status
    code = f" ({run.code})" if run.status == "blocked" else ""
    say(f"{run.id} is {state}{code}{cost}. {run.reason or ''}".rstrip(), COLOURS[run.status])
    if report := facts_of(run).report:
        say(f"  {report}", "yellow")
    if run.status == "blocked" and (trail := recent_failures(run)):
        say("  What led here:")
        for path, result in trail:
            say(f"    {one_line(f'{path} {result.outcome}: {result.summary}', 200)}")
    for line in _next_moves(project, run):
        say(f"  {line}")


def _next_moves(project: Project, run: Run) -> list[str]:
    look = f"Look:   {command('show', run.id)}"
    resume = command("resume", run.id, *same_flags())
    # A bare `run` would also start on the backlog, which somebody who ran one graph does not expect.
    then = f"Then:   {' '.join(['autodev run', *same_flags()]) if facts_of(run).origin else resume}"
    if run.ended:
        return [f"Ledger: {ledger}" if (ledger := project.links.ledger(run.id)) else look]
    if run.dead_end:
        return [look, f"End it: {command('cancel', run.id)}"]
    if run.status == "blocked":
        return [look, f"Advise: {command('note', run.id, 'TEXT')}", f"Go on:  {resume}"]
    if run.paused:
        return [look, f"Go on:  {resume}"]
    if run.lease:
        return ["Another process or job is working on it."]
    waiting = [step for step in run.open.values() if step.status == "waiting"]
    if any(is_ask(step) for step in waiting):
        return [f"Answer: {command('note', run.id, 'TEXT')}", then]
    if any(step.node.type == "gate" for step in waiting):
        return ["Go on:  autodev loop on", then]
    if project.is_remote:
        return [f"Review: {project.links.pull(number)}" for _, number in run_commands.questions(run)]
    return [look, *decisions, then] if (decisions := _decisions(run)) else []


def _decisions(run: Run) -> list[str]:
    steps = [step for step, _ in run_commands.questions(run)]
    which = [[f"--node {step.id}"] if len(steps) > 1 else [] for step in steps]
    return [
        f"Decide: {command('decide', run.id, '|'.join(run_commands.outcomes(step)), '[-m NOTE]', *node)}"
        for step, node in zip(steps, which, strict=True)
    ]
