"""A failing check is run once more. Then it goes to the implementer, or to a person if no file is at fault."""

import re
from collections.abc import Sequence

from bot.engine.state import Run
from bot.forge.snapshot import Check, Pull
from bot.forge.wording import pull_request as wording
from bot.journal.journal import Journal
from bot.loop.facts import CheckCause, Facts, facts_of
from bot.loop.tick.actions.pull_text import make_title_conventional
from bot.loop.tick.context import Tick

MAX_LOGS = 3

# Checks that judge something other than files, known by their name or by what their log says.
_BY_NAME: dict[CheckCause, str] = {
    "title": r"\b(pr|pull request) (title|name)|\btitle (lint|check)|\bsemantic (pr|pull)|\blint pr\b",
    "sign-off": r"\bdco\b|\bsign(ed)? ?off",
    "commits": r"(?<!pre )\bcommits? ?(lint|message|msg)|\b(lint|check|validate|signed) commits?\b|gitlint|commitizen"
    r"|\bconventional (commit|pr)",
    "pull request": r"\b(easy)?cla\b|\b(required?|check|enforce|pr) labels?\b|\blabels? (check|required)|\bmilestone\b"
    r"|^wip$|\blinked issue|\btask list|\bpr (description|body|checklist)",
}
_BY_LOG: dict[CheckCause, str] = {
    "title": r"(found in|in the) pull request title",
    "commits": r"\[(subject|type|scope|header|body|footer)-(empty|enum|case|full-stop|max-(line-)?length)\]",
}


def failures_to_rework(tick: Tick, journal: Journal, pull: Pull, failed: Sequence[Check]) -> str:
    """What to tell the implementer about these checks. Empty if none of them is the implementer's to mend now."""
    facts = facts_of(journal.run)
    red = [check for check in failed if check.name not in facts.manual_checks]
    red = [check for check in red if not _gets_another_try(tick, journal, check)]
    logs = read_logs(tick, red)
    manual: dict[str, CheckCause] = {}
    for check in red:
        cause = cause_of(check.name, logs.get(check.name, ""))
        if cause == "title" and make_title_conventional(tick, journal, pull):
            tick.forge.rerun(check)
        if cause:
            manual[check.name] = cause
    names = [check.name for check in red if check.name not in manual]
    if red:
        tick.set_facts(journal, Facts(manual_checks=facts.manual_checks | manual, reworked_checks=tuple(names)))
    return describe_failures(tick, names, logs)


def manual_checks_after(facts: Facts, head: str) -> dict[str, CheckCause]:
    """A rework that changed no file cannot have cured a check, and another would not either."""
    if head != facts.published:
        return {}
    return facts.manual_checks | dict.fromkeys(facts.reworked_checks, "unchanged")


def read_logs(tick: Tick, checks: Sequence[Check]) -> dict[str, str]:
    about_files = [check for check in checks if not cause_of(check.name)]
    return {check.name: tick.redactor.text(tick.forge.log(check)) for check in about_files[:MAX_LOGS]}


def describe_failures(tick: Tick, names: Sequence[str], logs: dict[str, str]) -> str:
    shown = [(name, log) for name, log in logs.items() if name in names]
    return tick.redactor.text(wording.red_checks(names, shown)) if names else ""


def cause_of(name: str, log: str = "") -> CheckCause | None:
    """What a check judges, if that is not the files."""
    words = re.sub(r"[\W_]+", " ", name.lower()).strip()
    by_name = (cause for cause, pattern in _BY_NAME.items() if re.search(pattern, words))
    by_log = (cause for cause, pattern in _BY_LOG.items() if re.search(pattern, log))
    return next(by_name, None) or next(by_log, None)


def check_warnings(tick: Tick, run: Run) -> list[str]:
    """For the status comment: the checks that wait for a person, and those that are being run again."""
    facts = facts_of(run)
    if run.status != "waiting" or not (facts.pull and (facts.manual_checks or facts.reruns)):
        return []
    warnings = []
    for check in tick.pull(facts.pull).checks:
        if check.state == "failed" and check.name in facts.manual_checks:
            warnings.append(wording.needs_a_person(check.name, facts.manual_checks[check.name]))
        elif check.state in ("failed", "pending") and _rerun_key(check) in facts.reruns:
            warnings.append(wording.run_again(check.name))
    return warnings


def _gets_another_try(tick: Tick, journal: Journal, check: Check) -> bool:
    reruns, key = facts_of(journal.run).reruns, _rerun_key(check)
    if key in reruns:
        return reruns[key] == check.id  # its rerun has not reported yet
    if again := tick.forge.rerun(check):
        tick.set_facts(journal, Facts(reruns={**reruns, key: check.id}))
    return again


def _rerun_key(check: Check) -> str:
    """Two workflows may each have a job of one name."""
    return f"{check.run} {check.name}"
