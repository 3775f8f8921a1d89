"""One status comment on each of a run's pull requests and on its issue, edited in place."""

from collections.abc import Callable
from functools import partial
from itertools import islice

from bot.forge.protocol import ForgeRefused
from bot.forge.wording import issue as issue_wording
from bot.forge.wording import status as wording
from bot.journal.journal import Journal
from bot.loop.control import Said
from bot.loop.facts import facts_of
from bot.loop.links import ledger_url
from bot.loop.standing import digest
from bot.loop.tick.context import Tick
from bot.loop.tick.issues import has_unheeded_edit, without_runs

MOST_ISSUES = 20  # told in one tick: GitHub limits how fast comments are made


def announce(now: Tick, journal: Journal) -> None:
    run, address = journal.run, now.project.address
    if not address:
        return
    facts, said = facts_of(run), now.control.active.setdefault(run.id, {})
    warnings = [*filter(None, [facts.report]), *([issue_wording.UNHEEDED_EDIT] if has_unheeded_edit(now, run) else [])]
    asking = [] if run.ended else [question.url for question in facts.questions.values()]
    for number in said.keys() - facts.numbers:
        _comment(now, number, wording.answered(run.id, ledger_url(address, run.id)), said[number])
        del said[number]
    for number in facts.numbers:
        links = [*filter(None, [facts.url]), *asking] if number == facts.issue else []
        text = wording.status(run, warnings, links, ledger_url(address, run.id), of_issue=bool(facts.issue))
        said[number] = _comment(now, number, text, said.get(number))


def announce_issues(now: Tick) -> None:
    """Those that have no run yet. One whose run is over keeps that run's last word."""
    told, texts = now.control.told, {}
    for issue, standing in without_runs(now):
        if (hold := standing.hold(issue)) != "over" or issue.number in told:
            texts[issue.number] = issue_wording.held(issue, hold) if hold else issue_wording.QUEUED
    news = (number for number, text in texts.items() if number not in told or told[number].digest != digest(text))
    for number in islice(news, MOST_ISSUES):
        told[number] = _comment(now, number, texts[number], told.get(number))


def say_once(now: Tick, text: str, before: Said | None, write: Callable[[str, int | None], int]) -> Said:
    """A text that GitHub refuses, as in a locked conversation, holds up no run and is not offered again."""
    if before and before.digest == digest(text):
        return before
    known = before.id if before else None
    try:
        known = write(text, known)
    except ForgeRefused as refusal:
        now.report.notices.append(now.redactor.text(str(refusal)))
    return Said(id=known, digest=digest(text))


def _comment(now: Tick, number: int, text: str, before: Said | None) -> Said:
    return say_once(now, text, before, partial(now.conversation.say, number, "status"))
