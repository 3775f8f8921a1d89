"""A requirement that is edited mid-run reaches the implementer; one that is taken back cancels its run."""

from typing import Any

from bot.backlog.entry import REQUIREMENTS_PATH, Entry
from bot.engine.events import Cancelled, Recorded
from bot.journal.journal import Journal
from bot.loop.facts import facts_of, recorded, requirement_of
from bot.loop.tick.context import Tick

_WORDING = ("title", "body", "acceptance", "tags")


def follow_backlog(now: Tick, journal: Journal) -> None:
    run, backlog = journal.run, now.tip.requirements
    record = now.control.records.get(run.id)
    in_the_file = facts_of(run).origin == "backlog" or (record and record.filed)
    if not in_the_file or not backlog.readable or run.id in backlog.held:
        return
    entry = now.tip.entries.get(run.id)
    if entry is None or not entry.pending:
        what = "removed from" if entry is None else f"marked {entry.status} in"
        now.append(journal, Cancelled(reason=f"The entry was {what} {REQUIREMENTS_PATH}."))
    else:
        revise(now, journal, requirement_in(entry))


def revise(now: Tick, journal: Journal, changes: dict[str, Any]) -> None:
    run = journal.run
    before = requirement_of(run)
    if any((changes[key] or None) != (before.get(key) or None) for key in _WORDING if key in changes):
        facts = recorded(edited=run.seq + 1).facts
        now.append(journal, Recorded(facts=facts, input={**run.input, "requirement": before | changes}))


def requirement_in(entry: Entry) -> dict[str, Any]:
    return entry.model_dump(mode="json", include={"id", *_WORDING})
