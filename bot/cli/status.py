"""`status`. It reads summaries alone, so it is quick however many runs there are."""

import json
from typing import Any

import click

from bot.cli.terminal import COLOURS, command, here, one_line, say
from bot.journal.summary import Summary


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
        click.echo(json.dumps({"runs": [_as_json(summary) for summary in summaries]}, indent=2 if run else None))
    elif run and summaries[0].code not in ("damaged", "newer_format"):
        from bot.cli.next_steps import print_run

        print_run(project, project.store.load(run).run)
    else:
        _list([summary for summary in summaries if run or not summary.archived])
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


def _as_json(summary: Summary) -> dict[str, Any]:
    facts = summary.facts
    question = next(iter(facts.get("questions", {}).values()), None) if summary.node else None
    reviewed = question or facts
    names = ("id", "title", "status", "node", "reason", "code", "paused", "graph", "usage", "started_at", "updated_at")
    return {name: getattr(summary, name) for name in names} | {name: reviewed.get(name) for name in ("branch", "url")}


def _list(summaries: list[Summary]) -> None:
    if not summaries:
        say("There are no runs yet. `autodev run` starts them.")
        return
    rows = [_row(summary) for summary in summaries]
    widths = [max(len(row[column]) for row in [_HEADINGS, *rows]) for column in range(len(_HEADINGS) - 1)]
    lines = [click.style("  ".join([*map(str.ljust, _HEADINGS, widths), _HEADINGS[-1]]), bold=True)]
    for summary, row in zip(summaries, rows, strict=True):
        cells = list(map(str.ljust, row, widths))
        cells[1] = click.style(cells[1], fg=COLOURS[summary.status])
        lines.append("  ".join([*cells, row[-1]]).rstrip())
    click.echo("\n".join(lines))
    if needy := next((summary for summary in summaries if summary.status in ("blocked", "waiting")), None):
        say(f"\n`{command('status', needy.id)}` says what to do next.")


_HEADINGS = ("RUN", "STATUS", "NODE", "SPENT", "")


def _row(summary: Summary) -> tuple[str, ...]:
    tokens, usd = summary.tokens, summary.usage.get("usd", 0)
    spent = " ".join(filter(None, [f"{tokens:,.0f} tokens" if tokens else "", f"${usd:.2f}" if usd else ""]))
    state = "paused" if summary.paused and summary.node else summary.status
    about = summary.reason if summary.status in ("waiting", "blocked", "cancelled") else summary.title
    return one_line(summary.id, 48), state, one_line(summary.node or "", 24), spent, one_line(about, 100)
