"""The `eval` command."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from bot.cli.options import chosen, work_options
from bot.cli.terminal import complain, escape_controls, here, one_line, say
from bot.config.model import Budgets
from bot.loop.evaluation.attempts import CannotGoOn
from bot.loop.evaluation.main import Evaluation, LaneScore
from bot.loop.evaluation.tasks import EvalTask, Unfair
from bot.text import plural

_COLUMNS = ("Lane", "Solved", "Proved but wrong", "Blocked", "Requests", "Tokens", "Dollars", "Minutes")


@click.command()
@click.option("--lane", "lanes", multiple=True, metavar="NAME", help="A lane to try. The default is every lane.")
@click.option("--tasks", "wanted", type=click.IntRange(1, 100), default=5, help="How many commits. The default is 5.")
@click.option("--yes", is_flag=True, help="Spend without asking first.")
@click.option("--again", is_flag=True, help="Forget the outcomes so far, and measure afresh.")
@click.option("--json", "as_json", is_flag=True, help="Print the results for programs.")
@work_options
def eval(
    lanes: tuple[str, ...], wanted: int, yes: bool, again: bool, as_json: bool, fake: Path | None, no_sandbox: bool
) -> int:
    """Have each lane redo recent commits from their messages, and judge it by those commits' own tests.

    No branch or backlog is touched. Run it again to go on after a stop.
    """
    evaluation = Evaluation(here(), chosen(fake, no_sandbox), lanes)
    _tell("Looking for commits whose tests fail without their code. This calls no model.")
    tasks = evaluation.find_tasks(wanted, _tell_of_commit)
    attempts = len(tasks) * len(evaluation.lanes) if again else len(evaluation.pending(tasks))
    if attempts and not (yes or fake or _agrees(attempts, evaluation.config.budgets)):
        _tell("Nothing was spent. To go ahead without being asked, add --yes.")
        return 1
    if again:
        evaluation.forget(tasks)
    finished = _attempt_all(evaluation, tasks)
    show: Callable[[Sequence[LaneScore]], str] = _as_json if as_json else _as_table
    say(show(evaluation.scores(tasks)))
    _tell(f"Each attempt's repository is in {evaluation.folder}. In one, `autodev status` and `autodev show` work.")
    return 0 if finished else 2


def _attempt_all(evaluation: Evaluation, tasks: Sequence[EvalTask]) -> bool:
    """False if some are left. A lane that cannot go on is skipped for the rest, and the others are still tried."""
    stopped: set[str] = set()
    for task, lane in evaluation.pending(tasks):
        if lane in stopped:
            continue
        _tell(f"{lane}: {task.commit[:10]} {one_line(task.title, 80)}")
        try:
            outcome = evaluation.attempt(task, lane)
        except CannotGoOn as error:
            complain(f"  {error} Run `autodev eval` again to go on.")
            stopped.add(lane)
        else:
            _tell(f"  {outcome.verdict}. {one_line(outcome.detail, 200)}".rstrip())
    return not stopped


def _tell(text: str) -> None:
    click.echo(escape_controls(text), err=True)


def _tell_of_commit(commit: str, found: EvalTask | Unfair) -> None:
    if isinstance(found, Unfair):
        _tell(f"  {commit[:10]} is left out. {one_line(found.why, 240)}")
    else:
        _tell(f"  {commit[:10]} {one_line(found.title, 80)} ({plural(found.failed_before, 'test')} to make pass)")


def _agrees(attempts: int, budgets: Budgets) -> bool:
    limits = [limit for limit in (budgets.run.usd and budgets.run.usd * attempts, budgets.day.usd) if limit is not None]
    cost = f"The budgets stop them at about ${min(limits):,.2f} today." if limits else "No dollar budget limits them."
    try:
        return click.confirm(f"{plural(attempts, 'run')} will call models. {cost} Go ahead?", err=True)
    except click.Abort:  # there is no terminal to answer from
        _tell("")
        return False


def _figures(score: LaneScore) -> dict[str, Any]:
    usage, verdicts = score.usage, score.verdicts
    return {
        "lane": score.lane,
        "solved": verdicts["solved"],
        "proved_but_wrong": verdicts["proved but wrong"],
        "blocked": verdicts["blocked"],
        "requests": usage.requests,
        "tokens": usage.tokens,
        "usd": usage.usd,
        "minutes": usage.seconds / 60,
    }


def _as_json(scores: Sequence[LaneScore]) -> str:
    def attempts(score: LaneScore) -> list[dict[str, Any]]:
        return [
            {"commit": task.commit, "title": task.title, **outcome.model_dump()} for task, outcome in score.outcomes
        ]

    return json.dumps({"lanes": [_figures(score) | {"attempts": attempts(score)} for score in scores]}, indent=2)


def _as_table(scores: Sequence[LaneScore]) -> str:
    forms = ("{}", "{}", "{}", "{}", "{:,}", "{:,}", "${:,.2f}", "{:,.1f}")
    rows = [list(_COLUMNS), *(list(map(str.format, forms, _figures(score).values())) for score in scores)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
