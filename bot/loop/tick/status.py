"""One status comment on a run's pull request and one on its issue, each edited in place."""

import hashlib

from bot.forge.wording import status as wording
from bot.journal.file import Journal
from bot.loop.control import Said
from bot.loop.facts import facts_of
from bot.loop.tick.context import Tick


def announce(now: Tick, journal: Journal) -> None:
    run, github = journal.run, now.project.github
    if not github:
        return
    facts, said = facts_of(run), now.control.active.setdefault(run.id, {})
    links = [url for url in (facts.url, *(question.url for question in facts.questions.values())) if url]
    for number in filter(None, (facts.pull, facts.issue)):
        text = wording.status(run, facts.report, links if number == facts.issue else [])
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        known = said.get(number)
        if not known or known.digest != digest:
            said[number] = Said(
                id=github.conversation.say(number, "status", text, known.id if known else None), digest=digest
            )
