"""What a person sees while runs are being worked: a line for each step, and a live row for each step under way."""

import sys
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Self

import click

from bot.cli.terminal import one_line
from bot.engine.events import Decided, Event, StepFailed, StepFinished, StepWaiting
from bot.engine.joins import UNSETTLED
from bot.engine.result import Result
from bot.engine.state import Run
from bot.journal.journal import Journal
from bot.journal.ledger.timeline import verdict

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

MAX_ROWS = 12


@dataclass(frozen=True)
class _Row:
    title: str
    step: str
    since: float
    tokens: int


class Progress:
    def __init__(self) -> None:
        self._began = time.time()
        self._shown: dict[str, int] = {}
        self._rows: dict[str, list[_Row]] = {}
        self._last_run = ""
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if sys.stdout.isatty():
            from rich.live import Live
            from rich.spinner import Spinner

            self._spinner = Spinner("dots", style="cyan")
            self._live = Live(get_renderable=self._table, transient=True, refresh_per_second=8)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def watch(self, journal: Journal) -> None:
        run = journal.run
        fresh = journal.events[self._shown.get(run.id, 0) :]
        self._shown[run.id] = len(journal.events)
        if lines := [line for event in fresh if event.at >= self._began - 0.001 and (line := _line(run, event))]:
            if self._last_run != run.id:
                self._last_run = run.id
                self._print(click.style(one_line(run.title, 70), bold=True) + f"  ({one_line(run.id, 40)})")
            self._print("\n".join(lines))
        if self._live:
            self._rows = {**self._rows, run.id: _rows(run)}

    def _print(self, line: str) -> None:
        if self._live:
            from rich.text import Text

            self._live.console.print(Text.from_ansi(line), no_wrap=True, overflow="ellipsis")
        else:
            click.echo(line)

    def _table(self) -> "Table":
        from rich.table import Table
        from rich.text import Text

        table = Table.grid(padding=(0, 1))
        for row in [row for rows in self._rows.values() for row in rows][:MAX_ROWS]:
            cost = Text(f"{_duration(time.time() - row.since)} · {row.tokens:,} tokens so far", "dim")
            table.add_row(" ", self._spinner, Text(one_line(row.step, 40), "cyan"), Text(one_line(row.title, 40)), cost)
        return table


def _rows(run: Run) -> list[_Row]:
    running = [step for step in run.open.values() if step.status == "running"] if run.lease else []
    return [_Row(run.title, step.node.title or step.path, step.started_at or 0, run.usage.tokens) for step in running]


def _line(run: Run, event: Event) -> str | None:
    match event:
        case StepFinished():
            bad = event.result.outcome in UNSETTLED or event.result.status != "ok"
            mark, text = ("↺", "yellow") if bad else ("✓", "green"), _said(event.result)
        case StepFailed():
            mark, text = ("✗", "red"), event.reason
        case Decided():
            mark, text = ("✓", "magenta"), f"{event.actor.removeprefix('person:')}: {event.outcome}. {event.note}"
        case StepWaiting() if run.status == "running":  # or the command's last lines will say it
            mark, text = ("?", "magenta"), event.reason
        case _:
            return None
    step, usage = run.steps[event.step], getattr(event, "usage", None)
    cost = _duration(event.at - (step.started_at or event.at)) + (
        f" {usage.tokens:,} tok" if usage and usage.tokens else ""
    )
    name = one_line(step.path, 30) + ("" if step.frame.index is None else f"[{step.frame.index}]")
    return f"  {_styled(*mark)} {name:<12} {_styled(f'{cost:>6}', dim=True)}  {one_line(text, 160)}"


def _said(result: Result) -> str:
    """The summary, after the verdict if that is news."""
    news = verdict(result)
    return result.summary or news if news == "complete" else f"{news}: {result.summary}".removesuffix(": ")


_styled = lru_cache(click.style)


def _duration(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < 60 else f"{int(seconds // 60)}m{int(seconds % 60):02}s"
