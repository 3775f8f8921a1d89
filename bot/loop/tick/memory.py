"""Writes the memory. Pages are made here, from the journal, so work cannot pass its own words off as a maintainer's."""

import shlex

from bot.agents.memory import NOTES, rules_on
from bot.engine.briefing import inputs
from bot.engine.events import Noted
from bot.engine.state import Run, Step
from bot.forge.wording import replies
from bot.journal.journal import Journal
from bot.loop.facts import Facts, facts_of
from bot.loop.loop_state import Reply, digest
from bot.loop.memory_pages import Page, kept_page, lesson_page, message_page, note_in, note_page, planned_files
from bot.loop.run_state import is_remember
from bot.loop.tick.context import Tick

MAX_OFFERED = 5


def learn(tick: Tick, journal: Journal) -> None:
    """From the steps that have ended since the last time."""
    run = journal.run
    if run.lease:
        return
    since = facts_of(run).remembered
    fresh = [step for step in run.steps.values() if step.outcome and step.ended and step.ended.seq > since]
    notes = [event for event in journal.events[since:] if isinstance(event, Noted)]
    pages = [_page_of(tick, run, step) for step in fresh]
    pages += [message_page(run, note, _files(tick, run)) for note in notes]
    if kept := list(filter(None, pages)):
        for page in kept:
            tick.store.remember(page.name, page.markdown)
        _offer_rules(tick, run, kept)
        tick.set_facts(journal, Facts(remembered=run.seq))


def _offer_rules(tick: Tick, run: Run, pages: list[Page]) -> None:
    """A rule in AGENTS.md reaches people and other tools too, and can be reviewed. The maintainer decides."""
    rules = [rule for page in pages if page.name.startswith(NOTES) for rule in rules_on(page.markdown)]
    guide = (tick.default_branch.text("AGENTS.md") or "") if rules else ""
    if not (rules := [rule for rule in dict.fromkeys(rules) if rule not in guide][:MAX_OFFERED]):
        return
    facts, requirement = facts_of(run), replies.rules_as_requirement(rules)
    link = tick.project.links.new_issue(replies.RULES_TITLE, requirement, tick.config.issues.label)
    if link and (number := facts.pull or facts.issue):
        tick.control.owed[f"rules:{digest(run.id, rules)}"] = Reply(on=number, text=replies.rules_offer(rules, link))
        tick.keep_control()
    else:
        command = shlex.join(["autodev", "add", replies.RULES_TITLE, "--body", " ".join(requirement.split())])
        tick.report.notices.append(f"Later runs will be given your rule. To put it in AGENTS.md too: {command}")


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
