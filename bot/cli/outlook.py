"""Where runs stand when a command ends, and what a person can do next."""

from bot.cli.terminal import COLOURS, command, complain, say
from bot.engine.state import Run
from bot.forge.wording.parts import spend
from bot.loop import verbs
from bot.loop.facts import facts_of
from bot.loop.project import Project
from bot.loop.tick.context import Report


def conclude(project: Project, report: Report, only: str | None) -> int:
    """Says it all, and gives the exit code."""
    store = project.store
    ids = [only] if only else sorted({*report.touched, *store.open_ids()})
    runs = [store.load(run_id).run for run_id in ids if run_id not in report.damaged]
    for run in runs:
        say()
        tell(project, run)
    for notice in report.notices:
        say(notice, "yellow")
    errors = [*(str(problem) for problem in report.problems if not problem.warning), *report.faults]
    for text in [*(str(problem) for problem in report.problems if problem.warning), *errors, *report.damaged.values()]:
        complain(text)
    if not (ids or errors or report.notices):
        say('There is nothing to do. Queue something with `autodev add "TITLE"`, and commit it.')
    if errors:
        return 1
    return 2 if report.damaged or any(run.status == "blocked" for run in runs) else 0


def tell(project: Project, run: Run) -> None:
    cost = f" ({spend(run.usage)})" if run.usage.tokens else ""
    state = "paused" if run.paused and not run.ended else run.status
    code = f" ({run.code})" if run.status == "blocked" else ""
    say(f"{run.id} is {state}{code}{cost}. {run.reason or ''}".rstrip(), COLOURS[run.status])
    if report := facts_of(run).report:
        say(f"  {report}", "yellow")
    for line in _next_moves(project, run):
        say(f"  {line}")


def _next_moves(project: Project, run: Run) -> list[str]:
    if run.ended:
        return []
    if run.status == "blocked" or run.paused:
        return [f"Look:   {command('show', run.id)}", f"Go on:  {command('resume', run.id)}"]
    if run.lease:
        return ["Another process or job is working on it."]
    asked = verbs.questions(run)
    if project.address:
        return [f"Review: {project.address.url}/pull/{number}" for _, number in asked]
    if not asked:
        return []
    which = [[f"--node {step.id}"] if len(asked) > 1 else [] for step, _ in asked]
    return [
        f"Look:   {command('show', run.id)}",
        *(
            f"Decide: {command('decide', run.id, '|'.join(verbs.outcomes(step)), '[-m NOTE]', *node)}"
            for (step, _), node in zip(asked, which, strict=True)
        ),
        "Then:   autodev run",
    ]
