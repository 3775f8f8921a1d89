"""One issue that shows the whole loop. It holds no time of day, so it is edited only when something has changed."""

from bot.engine.state import Run
from bot.forge.github.address import Address
from bot.forge.wording import dashboard as wording
from bot.loop.facts import facts_of, title_of
from bot.loop.links import ledger_url, state_url
from bot.loop.tick.admission import closed
from bot.loop.tick.applicants import requirements, seeds, unmet_needs
from bot.loop.tick.context import Tick
from bot.loop.tick.issues import without_runs
from bot.loop.tick.status import say_once


def keep_dashboard(now: Tick) -> None:
    if now.project.address and now.tip.config.issues.dashboard:
        text = now.redactor.text(wording.dashboard(_outlook(now, now.project.address)))
        now.control.dashboard = say_once(now, text, now.control.dashboard, now.conversation.dashboard)


def _outlook(now: Tick, address: Address) -> wording.Outlook:
    control = now.control
    holds = [(issue, standing.hold(issue)) for issue, standing in without_runs(now)]
    return wording.Outlook(
        on=control.on,
        day=control.day,
        spent=control.spent,
        budget=now.tip.config.budgets.day,
        runs=[_row(run, address) for run in now.unfinished],
        closed=closed(now),
        queue=[(each.id, each.issue.number if each.issue else each.title) for each in requirements(now)],
        needing=[(entry.id, entry.title, unmet) for entry, unmet in unmet_needs(now)],
        held=[(issue, hold) for issue, hold in holds if hold],
        seeds=[(each.id, each.title) for each in seeds(now)],
        problems=now.report.complaints,
        records_pull=control.records_pull,
        state=state_url(address),
    )


def _row(run: Run, address: Address) -> wording.Row:
    return wording.Row(run, title_of(run), tuple(facts_of(run).numbers), ledger_url(address, run.id))
