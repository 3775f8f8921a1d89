"""Keeps the status comments and the dashboard issue up to date. Each is edited in place, and only when it changes."""

from collections.abc import Callable
from functools import partial
from itertools import islice

from bot.engine.state import Run
from bot.forge.protocol import ForgeRefused
from bot.forge.wording import comments as wording
from bot.forge.wording import dashboard as dashboard_wording
from bot.journal.journal import Journal
from bot.loop.facts import facts_of
from bot.loop.loop_state import PostedComment, digest
from bot.loop.run_state import title_of
from bot.loop.tick.admission import queued_requirements, queued_seeds, unmet_needs, why_nothing_starts
from bot.loop.tick.context import Tick
from bot.loop.tick.issues import has_unapproved_edit, without_runs
from bot.loop.tick.red_checks import check_warnings

MAX_ISSUE_COMMENTS = 20  # told in one tick: GitHub limits how fast comments are made
MANY_ISSUES = 10


def update_status_comments(tick: Tick, journal: Journal) -> None:
    run = journal.run
    if not (ledger := tick.project.links.ledger(run.id)):  # with no pages, `autodev status` says all of this
        return
    facts, said = facts_of(run), tick.control.active.setdefault(run.id, {})
    warnings = [
        *filter(None, [facts.report]),
        *check_warnings(tick, run),
        *([wording.EDIT_NOT_TAKEN] if has_unapproved_edit(tick, run) else []),
    ]
    asking = [] if run.ended else [question.url for question in facts.questions.values()]
    for number in said.keys() - facts.numbers:
        _comment(tick, number, wording.answered(run.id, ledger), said[number])
        del said[number]
    for number in facts.numbers:
        links = [*filter(None, [facts.url]), *asking] if number == facts.issue else []
        text = wording.status(run, warnings, links, ledger, of_issue=bool(facts.issue))
        said[number] = _comment(tick, number, text, said.get(number))


def update_issue_comments(tick: Tick) -> None:
    """Tells each issue that has no run yet where it stands. One whose run is over keeps that run's last word.

    When many are labelled at once, none gets a first comment: the dashboard lists them, and nobody's inbox fills up.
    """
    told, texts = tick.control.told, {}
    for issue, approval in without_runs(tick):
        if (hold := approval.hold(issue)) != "over" or issue.number in told:
            texts[issue.number] = wording.held(issue, hold) if hold else wording.QUEUED
    if len(untold := texts.keys() - told.keys()) >= MANY_ISSUES:
        told |= {number: PostedComment(digest=digest(texts[number])) for number in sorted(untold)}
    news = (number for number, text in texts.items() if number not in told or told[number].digest != digest(text))
    for number in islice(news, MAX_ISSUE_COMMENTS):
        told[number] = _comment(tick, number, texts[number], told.get(number))


def post_if_changed(
    tick: Tick, text: str, before: PostedComment | None, write: Callable[[str, int | None], int]
) -> PostedComment:
    """A text that GitHub refuses, as in a locked conversation, holds up no run and is not offered again."""
    if before and before.digest == digest(text):
        return before
    known = before.id if before else None
    try:
        known = write(text, known)
    except ForgeRefused as refusal:
        tick.report.notices.append(tick.redactor.text(str(refusal)))
    return PostedComment(id=known, digest=digest(text))


def _comment(tick: Tick, number: int, text: str, before: PostedComment | None) -> PostedComment:
    return post_if_changed(tick, text, before, partial(tick.conversation.say, number, "status"))


def update_dashboard(tick: Tick) -> None:
    if tick.config.issues.dashboard:
        text = tick.redactor.text(dashboard_wording.dashboard(_overview(tick)))
        tick.control.dashboard = post_if_changed(tick, text, tick.control.dashboard, tick.conversation.dashboard)


def _overview(tick: Tick) -> dashboard_wording.Dashboard:
    control = tick.control
    holds = [(issue, approval.hold(issue)) for issue, approval in without_runs(tick)]
    return dashboard_wording.Dashboard(
        on=control.on,
        day=control.day,
        spent=control.spent,
        budget=tick.config.budgets.day,
        runs=[_row(tick, run) for run in tick.unfinished],
        closed=why_nothing_starts(tick),
        queue=[(each.id, each.issue.number if each.issue else each.title) for each in queued_requirements(tick)],
        needing=[(entry.id, entry.title, unmet) for entry, unmet in unmet_needs(tick)],
        held=[(issue, hold) for issue, hold in holds if hold],
        seeds=[(each.id, each.title) for each in queued_seeds(tick)],
        problems=tick.report.needs_attention,
        records_pull=control.records_pull,
        state=tick.project.links.state(),
    )


def _row(tick: Tick, run: Run) -> dashboard_wording.Row:
    return dashboard_wording.Row(run, title_of(run), tuple(facts_of(run).numbers), tick.project.links.ledger(run.id))
