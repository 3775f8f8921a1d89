"""`status`. It reads summaries alone, so it is quick however many runs there are."""

import json
from typing import Any

import click

from bot.cli.terminal import COLOURS, command, here, one_line, say
from bot.journal.summary import Summary
from bot.loop.project import Project
from bot.text import plural


@click.command()
@click.argument("run", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
@click.option("--metrics", is_flag=True, help="Merge rate, first-pass rate, rework, time to PR and cost per merge.")
def status(run: str | None, as_json: bool, metrics: bool) -> int:
    """List the runs, or say where RUN stands."""
    project = here()
    project.store.sync()
    summaries = [project.store.summary(project.known(run))] if run else project.store.summaries()
    if metrics:
        _measure(summaries, as_json)
        return 0
    if as_json:
        click.echo(json.dumps({"runs": [_as_json(project, each) for each in summaries]}, indent=2 if run else None))
    elif run and summaries[0].code not in ("damaged", "newer_format"):
        from bot.cli.next_steps import print_run

        print_run(project, project.store.load(run).run)
    else:
        _list(project, [summary for summary in summaries if run or not summary.archived])
        if not run and (archived := sum(summary.archived for summary in summaries)):
            say(f"Not listed: {plural(archived, 'archived run')}. The board and --json show them.")
    return 2 if any(summary.status == "blocked" for summary in summaries) else 0


def _measure(summaries: list[Summary], as_json: bool) -> None:
    from bot.loop.metrics import metrics

    figures = metrics(summaries)
    if as_json:
        click.echo(json.dumps({"metrics": vars(figures)}, indent=2))
        return
    rows = figures.rows()
    width = max(len(value) for _, value, _ in rows)
    for name, value, meaning in rows:
        click.echo(f"{name:<16} {click.style(value.ljust(width), bold=True)}  {meaning}")


def _as_json(project: Project, summary: Summary) -> dict[str, Any]:
    questions = summary.fact("questions") if summary.node else None
    own_pull = {"branch": summary.fact("branch"), "url": summary.fact("url")}
    reviewed = next(iter(questions.values())) if questions else own_pull
    names = ("id", "title", "status", "node", "reason", "code", "paused", "graph", "usage", "started_at", "updated_at")
    found = {name: getattr(summary, name) for name in names} | {"state": _state(project, summary)}
    return found | {name: reviewed.get(name) for name in ("branch", "url")}


def _state(project: Project, summary: Summary) -> str:
    """Only a running run needs its journal read, to see whether a process still works on it."""
    if summary.status != "running":
        return summary.state
    from bot.loop.run_view import state_of

    return state_of(project, project.store.load(summary.id).run)


def _list(project: Project, summaries: list[Summary]) -> None:
    if not summaries:
        say("There are no runs yet. `autodev run` starts them.")
        return
    rows = [_row(summary, _state(project, summary)) for summary in summaries]
    widths = [max(len(row[column]) for row in [_HEADINGS, *rows]) for column in range(len(_HEADINGS) - 1)]
    lines = [click.style("  ".join([*map(str.ljust, _HEADINGS, widths), _HEADINGS[-1]]), bold=True)]
    for row in rows:
        cells = list(map(str.ljust, row, widths))
        cells[1] = click.style(cells[1], fg=COLOURS[row[1]])
        lines.append("  ".join([*cells, row[-1]]).rstrip())
    click.echo("\n".join(lines))
    states = zip(summaries, (row[1] for row in rows), strict=True)
    if needy := next((each for each, state in states if state in ("blocked", "stopped", "waiting", "paused")), None):
        say(f"\n`{command('status', needy.id)}` says what to do next.")


_HEADINGS = ("RUN", "STATUS", "NODE", "SPENT", "")


def _row(summary: Summary, state: str) -> tuple[str, ...]:
    tokens, usd = summary.tokens, summary.usage.get("usd", 0)
    spent = " ".join(filter(None, [f"{tokens:,.0f} tokens" if tokens else "", f"${usd:.2f}" if usd else ""]))
    about = summary.reason if summary.status in ("waiting", "blocked", "cancelled") else summary.title
    return one_line(summary.id, 48), state, one_line(summary.node or "", 24), spent, one_line(about, 100)
