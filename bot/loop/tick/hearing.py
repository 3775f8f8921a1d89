"""Reads new comments, and deals with each once: a command gets an answer, and a maintainer's word reaches the run."""

from contextlib import suppress

from bot.forge.commands import commands
from bot.forge.protocol import ForgeRefused
from bot.forge.snapshot import Comment
from bot.forge.wording import answers as wording
from bot.loop import verbs
from bot.loop.control import Answer, read_control
from bot.loop.facts import facts_of
from bot.loop.tick.commands import obey
from bot.loop.tick.context import Tick
from bot.loop.tick.issues import shown

OVERLAP = 1800  # seconds that are read again, since GitHub's lists can lag and its clock is not ours
CROWD = 50  # so many comments that concern nobody are worth a write, to keep the next list to one page
MOST_REFUSALS = 10  # in one tick, so that strangers cannot use up the token's rate limit


def listening_since(now: Tick) -> float:
    return now.control.heard_until or now.now - OVERLAP


def hear(now: Tick) -> None:
    refusals = 0
    for comment in now.view.comments:
        if comment.id in now.control.heard or comment.is_bot:
            continue
        if found := commands(comment.body):
            if now.conversation.can_write(comment.author):
                _owe(now, comment, [obey(now, comment, command) for command in found[: wording.MOST_COMMANDS]])
            elif (refusals := refusals + 1) <= MOST_REFUSALS:
                _owe(now, comment, [wording.NOT_A_MAINTAINER])
        elif not _pass_on(now, comment):
            continue
        now.control.heard[comment.id] = comment.created
        now.keep_control()  # along with the command's effect, whatever happens next


def answer(now: Tick) -> None:
    for asked, owed in list(now.control.owed.items()):
        with suppress(ForgeRefused):  # the conversation is locked or gone
            now.conversation.say(owed.on, f"answer:{asked}", owed.text)
        del now.control.owed[asked]


def move_on(now: Tick) -> None:
    """Only in a tick that writes anyway: an idle one reads the same few comments again."""
    control = now.control
    writes = now.report.touched or control != read_control(now.store)
    if writes or control.heard_until is None or _crowded(now):
        control.heard_until = until = max(listening_since(now), now.now - OVERLAP)
        control.heard = {comment: made for comment, made in control.heard.items() if made >= until - 1}


def _crowded(now: Tick) -> bool:
    return sum(comment.created < now.now - OVERLAP - 1 for comment in now.view.comments) >= CROWD


def _owe(now: Tick, comment: Comment, answers: list[str]) -> None:
    now.control.owed[comment.id] = Answer(on=comment.on, text=wording.reply(comment, answers))


def _pass_on(now: Tick, comment: Comment) -> bool:
    """False when it is not on a run's issue."""
    run = next((run for run in now.unfinished if facts_of(run).issue == comment.on), None)
    if run and now.conversation.can_write(comment.author) and (text := shown(now, comment)):
        verbs.note(now.project, run.id, str(comment.author), text)
        now.report.touched.add(run.id)
    return run is not None
