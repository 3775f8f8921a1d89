"""The dashboard issue. Every list is cut short, so that no one of them can crowd out the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.engine.budget import UNITS
from bot.engine.result import Budget, Usage
from bot.engine.state import Run
from bot.errors import BASE_FAULTS
from bot.forge.markup import code, escape_line, fit
from bot.forge.snapshot import Issue
from bot.forge.wording.comments import (
    COMMANDS,
    NEEDS_NO_CHANGE,
    NO_JOB_YET,
    evidence,
    headline,
    recovery,
    slash,
    spend,
    why_held,
)
from bot.text import paragraphs

ROOM = 5_000  # characters for a list; those of runs get three times as many
MAX_ITEMS = 60
BASE_IS_BROKEN = "These runs go on by themselves when it is mended, and no more start until then."


@dataclass(frozen=True)
class Row:
    run: Run
    title: str
    numbers: tuple[int, ...]  # its issue and pull requests
    ledger: str


@dataclass(frozen=True)
class Dashboard:
    on: bool
    day: str  # the last on which anything was spent
    spent: Usage
    budget: Budget
    runs: Sequence[Row]
    closed: str | None  # why the queue stands still
    queue: Sequence[tuple[str, str | int]]  # id, and a title or an issue's number
    needing: Sequence[tuple[str, str, Sequence[str]]]  # id, title, unmet needs
    held: Sequence[tuple[Issue, str]]
    seeds: Sequence[tuple[str, str]]
    problems: Sequence[str]
    records_pull: int | None
    state: str  # the state branch's page


def dashboard(outlook: Dashboard) -> str:
    runs = {
        status: [row for row in outlook.runs if row.run.status == status]
        for status in ("blocked", "waiting", "running")
    }
    queue = [_queued(*each) for each in outlook.queue[:MAX_ITEMS]]
    lists = [
        _list("Problems", [f"- {_short(problem, 800)}" for problem in outlook.problems]),
        _list("Blocked", _all_blocked(runs["blocked"]), room=3 * ROOM),
        _list("Waiting", [*map(_waiting, runs["waiting"]), *_records(outlook.records_pull)], room=3 * ROOM),
        _list("Working", [_working(row) for row in runs["running"]]),
        _list("Queue", queue, len(outlook.queue), outlook.closed if outlook.on else None),
        _list(
            "Waiting for other requirements",
            [_needing(*each) for each in outlook.needing[:MAX_ITEMS]],
            len(outlook.needing),
        ),
        _list(
            "Issues that need a maintainer",
            [f"- #{issue.number}: {why_held(issue, hold)}" for issue, hold in outlook.held],
        ),
        _list("Ready seeds", [_queued(*each) for each in outlook.seeds[:MAX_ITEMS]], len(outlook.seeds)),
    ]
    return "\n\n".join(
        [
            _SWITCH[outlook.on],
            _spending(outlook),
            *(list(filter(None, lists)) or ["Nothing is queued or under way."]),
            f"<details><summary>Commands</summary>\n\n{COMMANDS}\n\n</details>",
            f"<sub>autodev rewrites this text. Every run's ledger is on [the state branch]({outlook.state}), "
            "which is as public as this repository.</sub>",
        ]
    )


_SWITCH = {
    True: "▶️ **The loop is on.** To have nothing new start, comment `/autodev loop off`.",
    False: "⏹️ **The loop is off.** Started runs finish, and no new one starts. Comment `/autodev loop on`.",
}


def _spending(outlook: Dashboard) -> str:
    limits = " · ".join(UNITS[name].format(limit) for name, limit in outlook.budget if limit is not None)
    spent = f"Spent on {outlook.day} (UTC): {spend(outlook.spent)}." if outlook.day else "Nothing has been spent."
    return f"{spent} A day's budget: {limits or 'no limit'}."


def _list(heading: str, items: Sequence[str], total: int = 0, note: str | None = None, room: int = ROOM) -> str:
    if not items:
        return ""
    kept = [item for item in items if (room := room - len(item) - 1) >= 0]
    total = total or len(items)
    more = f"…and {total - len(kept):,} more." if total > len(kept) else ""
    return "\n\n".join(filter(None, [f"## {heading} ({total:,})", note and escape_line(note), "\n".join(kept), more]))


def _name(row: Row) -> str:
    numbers = "".join(f" · #{number}" for number in row.numbers)
    return f"[{code(row.run.id[:100])}]({row.ledger}) {_short(row.title)}{numbers} · {spend(row.run.usage)}"


def _all_blocked(rows: Sequence[Row]) -> list[str]:
    """Runs that wait for a broken base share one notice."""
    waiting = [row for row in rows if row.run.code in BASE_FAULTS]
    if len(waiting) < 2:
        return [_blocked(row) for row in rows]
    names = "\n".join(f"- {_name(row)}" for row in waiting[:10])
    more = f"…and {len(waiting) - 10} more." if len(waiting) > 10 else ""
    notice = paragraphs("### The base is broken", _short(waiting[0].run.reason, 1_000), BASE_IS_BROKEN, names, more)
    return [f"{notice}\n", *(_blocked(row) for row in rows if row.run.code not in BASE_FAULTS)]


def _blocked(row: Row) -> str:
    trail = "" if row.numbers else fit(evidence(row.run), 2_000)  # otherwise its status comment has it
    reason = headline(row.run) if row.run.code == NEEDS_NO_CHANGE else _short(row.run.reason, 1_000)
    parts = [f"### {_name(row)}", reason, trail, recovery(row.run, named=True)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _waiting(row: Row) -> str:
    resume = slash(f"resume {row.run.id[:1000]}")
    return f"- {_name(row)}<br>{f'Paused, until {resume}.' if row.run.paused else _short(row.run.reason, 600)}"


def _working(row: Row) -> str:
    return f"- {_name(row)}{'' if row.run.lease else f'<br>{NO_JOB_YET}'}"


def _records(pull: int | None) -> list[str]:
    return [f"- #{pull} brings the backlog files up to date. Merge it whenever you like."] if pull else []


def _queued(run_id: str, what: str | int) -> str:
    return f"1. {code(run_id[:100])} {f'#{what}' if isinstance(what, int) else _short(what)}"


def _needing(run_id: str, title: str, needs: Sequence[str]) -> str:
    return f"- {code(run_id[:100])} {_short(title)}: after {', '.join(code(name[:100]) for name in needs[:10])}"


def _short(text: str, limit: int = 150) -> str:
    return fit(escape_line(text[: 2 * limit]), limit)
