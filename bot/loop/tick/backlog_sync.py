"""Keeps a run in step with its backlog entry, which people can edit, set aside, remove and put back."""

from typing import Any

from bot.backlog.entry import REQUIREMENTS_PATH, Entry
from bot.engine.events import Cancelled, Recorded
from bot.journal.journal import Damaged, Journal
from bot.loop.facts import Facts, facts_event, facts_of
from bot.loop.run_state import requirement_input, requirement_of
from bot.loop.tick.blocks import hold
from bot.loop.tick.context import Tick
from bot.loop.tick.reopen import reopen

_WORDING = ("title", "body", "acceptance", "tags")
_WITHDRAWN = "The entry was "  # begins the reason of every cancellation that the backlog causes


def follow_backlog(tick: Tick, journal: Journal) -> None:
    run, facts = journal.run, facts_of(journal.run)
    record, entry = tick.control.records.get(run.id), tick.default_branch.entries.get(run.id)
    if not (facts.origin == "backlog" or (record and record.filed)):
        return
    reason = None if facts.landed else _why_held(tick, run.id)
    hold(tick, journal, reason)
    if reason or facts.landed:
        return
    if entry and (entry.pending or (entry.status == "cancelled" and record and record.reopened)):
        revise(tick, journal, requirement_in(entry))
    else:
        what = "removed from" if entry is None else f"marked {entry.status} in"
        tick.append(journal, Cancelled(reason=f"{_WITHDRAWN}{what} {REQUIREMENTS_PATH}."))


def returned_entries(tick: Tick) -> list[Journal]:
    """The runs that were cancelled for their entry's sake, and whose entry is pending again."""
    journals = []
    for entry in tick.default_branch.requirements.entries:
        on_record = entry.id in tick.control.records and entry.id not in tick.journals
        if not entry.pending or on_record or not tick.store.has(entry.id):
            continue
        try:
            run = (journal := tick.store.load(entry.id)).run
        except Damaged:
            continue
        if run.ending == "cancelled" and run.reason.startswith(_WITHDRAWN) and requirement_of(run).title == entry.title:
            journals.append(journal)
    return journals


def take_up_again(tick: Tick, journal: Journal) -> None:
    reopen(tick, journal, f"Its entry is back in {REQUIREMENTS_PATH}.")


def _why_held(tick: Tick, run_id: str) -> str | None:
    """What may be a slip, or is meant to pass, holds a run. Only a clear withdrawal cancels it."""
    backlog, entry = tick.default_branch.requirements, tick.default_branch.entries.get(run_id)
    if not backlog.readable:
        return f"{REQUIREMENTS_PATH} cannot be read. `autodev validate` says why."
    if backlog.is_empty:
        return f"{REQUIREMENTS_PATH} is missing or has no entries."
    if run_id in backlog.held:
        return f"Its entry in {REQUIREMENTS_PATH} has a problem. `autodev validate` names it."
    if entry and not (entry.pending or entry.ended):
        return f"Its entry in {REQUIREMENTS_PATH} is marked {entry.status}."
    return None


def revise(tick: Tick, journal: Journal, changes: dict[str, Any]) -> None:
    run = journal.run
    before = requirement_input(run)
    if any((changes[key] or None) != (before.get(key) or None) for key in _WORDING if key in changes):
        facts = facts_event(Facts(edited=run.seq + 1)).facts
        tick.append(journal, Recorded(facts=facts, input={**run.input, "requirement": before | changes}))


def requirement_in(entry: Entry) -> dict[str, Any]:
    return entry.model_dump(mode="json", include={"id", *_WORDING})
