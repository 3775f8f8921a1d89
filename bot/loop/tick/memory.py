"""Writes the memory. Pages are made here, from the journal, so work cannot pass its own words off as a maintainer's."""

from bot.engine.briefing import inputs
from bot.engine.state import Run, Step
from bot.journal.journal import Journal
from bot.loop.memory_pages import Page, kept_page, lesson_page, note_in, note_page, planned_files
from bot.loop.run_state import Facts, facts_of, is_remember
from bot.loop.tick.context import Tick


def learn(tick: Tick, journal: Journal) -> None:
    """From the steps that have ended since the last time."""
    run = journal.run
    if run.lease:
        return
    since = facts_of(run).remembered
    fresh = [step for step in run.steps.values() if step.outcome and step.ended and step.ended.seq > since]
    if pages := [page for step in fresh if (page := _page_of(tick, run, step))]:
        for page in pages:
            tick.store.remember(page.name, page.markdown)
        tick.set_facts(journal, Facts(remembered=run.seq))


def learn_from_merge(tick: Tick, run: Run) -> None:
    page = lesson_page(run, _files(tick, run))
    tick.store.remember(page.name, page.markdown)


def _page_of(tick: Tick, run: Run, step: Step) -> Page | None:
    if is_remember(step):
        return kept_page(run, step, inputs(run, step))
    return note_page(run, step, _files(tick, run)) if note_in(step) else None


def _files(tick: Tick, run: Run) -> list[str]:
    """Those that were changed, or else those that were planned. A page is not worth a fetch that could fail."""
    point = run.checkpoint
    at_hand = point and not tick.repo.missing([point.base, point.commit])
    changes = tick.repo.changes(point.base, point.commit) if point and at_hand else []
    return [change.path for change in changes] or planned_files(run)
