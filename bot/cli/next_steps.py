"""Where runs stand when a command ends, and what a person can do next."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from bot.cli.options import same_flags
from bot.cli.terminal import COLOURS, command, complain, one_line, say
from bot.engine.state import QUESTION, Run
from bot.errors import HELD
from bot.forge.wording.comments import recent_failures, spend
from bot.loop.facts import facts_of
from bot.loop.project import Project
from bot.loop.run_state import waits_for_base
from bot.loop.run_view import Question, RunView, view_of
from bot.loop.tick.context import Report


def print_outcome(project: Project, report: Report, only: str | None) -> int:
    """Prints where each run stands, and returns the exit code."""
    runs = print_runs(project, report, only)
    if report.transient_errors or report.lasting_errors or any(not problem.warning for problem in report.problems):
        return 1
    return 2 if report.damaged or any(run.status == "blocked" for run in runs) else 0


def print_runs(project: Project, report: Report, only: str | None) -> list[Run]:
    runs = runs_in(project, report, [only] if only else {*report.touched, *project.store.open_ids()})
    same_cause = [run for run in runs if waits_for_base(run)][1:]
    for run in runs:
        if run not in same_cause:
            say()
            print_run(project, run)
    if same_cause:
        names = ", ".join(run.id for run in same_cause)
        say(f"\nAlso waiting for the base: {names}. Once it is mended, `autodev run` goes on with them all.", "yellow")
    for notice in report.notices:
        say(notice, "yellow")
    for text in (complaints := [*report.needs_attention, *report.transient_errors]):
        complain(text)
    if not (runs or complaints or report.notices):
        say('There is nothing to do. Queue something with `autodev add "TITLE"`, and commit it.')
    return runs


def runs_in(project: Project, report: Report, ids: Iterable[str]) -> list[Run]:
    return [project.store.load(run_id).run for run_id in sorted(ids) if run_id not in report.damaged]


def print_run(project: Project, run: Run, view: RunView | None = None, *, in_show: bool = False) -> None:
    """Prints how a run stands, what it asks, and the commands that take it further."""
    view = view or view_of(project, run)
    cost = f" ({spend(run.usage)})" if run.usage.tokens else ""
    code = f" ({run.code})" if view.state == "blocked" else ""
    first = next((notice for notice in view.notices if notice.level != "warning"), None)
    say(f"{run.id} is {view.state}{code}{cost}. {first.text if first else ''}".rstrip(), COLOURS[view.state])
    for notice in (notice for notice in view.notices if notice is not first):
        say(f"  {notice.text}", {"error": "red", "warning": "yellow"}.get(notice.level))
    if view.state == "blocked" and (trail := recent_failures(run)):
        say("  What led here:")
        for line, same in groupby(one_line(f"{path} {each.outcome}: {each.summary}", 200) for path, each in trail):
            times = len(list(same))
            say(f"    {line}" + (f" ({times} times)" if times > 1 else ""))
    if in_show and run.checkpoint:
        say(f"  Target: {run.checkpoint.target}")
    for question in view.questions:
        for line in _question(run, question, several=len(view.questions) > 1):
            say(f"  {line}")
    for line in _next_moves(project, run, view):
        if not (in_show and line.startswith("Look:")):
            say(f"  {line}")


def _question(run: Run, question: Question, several: bool) -> Iterator[str]:
    yield f"Asks:   {question.title}" + (f" (item {question.item})" if question.item else "")
    if question.why:
        yield f"        {question.why}"
    if answer := question.answer:
        note = f": {one_line(answer.note, 200)}" if answer.note else "."
        yield f"        {answer.by} answered {answer.outcome}, which takes effect when the run goes on{note}"
    elif question.kind == "text":
        yield f"Answer: {command('note', run.id, 'TEXT')}"
    elif question.url:
        yield f"Review: {question.url}"
    else:
        which = [f"--node {question.step}"] if several else []
        yield f"Decide: {command('decide', run.id, '|'.join(question.outcomes), '[-m NOTE]', *which)}"


def _next_moves(project: Project, run: Run, view: RunView) -> list[str]:
    look = f"Look:   {command('show', run.id)}"
    resume = command("resume", run.id, *same_flags())
    # A bare `run` would also start on the backlog, which somebody who ran one graph does not expect.
    then = f"Then:   {' '.join(['autodev run', *same_flags()]) if facts_of(run).origin else resume}"
    if run.ended:
        return [f"Ledger: {ledger}" if (ledger := project.links.ledger(run.id)) else look]
    if run.dead_end:
        return [look, f"End it: {command('cancel', run.id)}"]
    if run.code == QUESTION:
        return [f"Then:   {resume}", look]
    if HELD in run.blocks:
        return ["It goes on by itself once that has changed.", f"End it: {command('cancel', run.id)}"]
    if view.state == "blocked":
        return [look, f"Advise: {command('note', run.id, 'TEXT')}", f"Go on:  {resume}"]
    if "resume" in view.commands:
        return [look, f"Go on:  {resume}"]
    if run.lease:
        return ["Another process or job is working on it."]
    if any(step.node.type == "gate" and step.status == "waiting" for step in run.open.values()):
        return ["Go on:  autodev loop on", then]
    if project.is_remote:
        reviews = [f"Review: {url}" for url in [facts_of(run).url] if url and not view.questions]
        return [then] if any(question.kind == "text" for question in view.questions) else reviews
    return [then, look] if view.questions or "retry" in view.commands else []
