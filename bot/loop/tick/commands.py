"""What a maintainer's `/autodev` commands do. Each gives the answer to post."""

import re
from collections.abc import Callable

from bot.engine.state import Run
from bot.errors import AutodevError
from bot.forge.commands import Command
from bot.forge.protocol import ForgeUnavailable
from bot.forge.snapshot import Comment
from bot.forge.wording import answers as wording
from bot.forge.wording.issue import included
from bot.git.remote import Unreachable
from bot.loop import verbs
from bot.loop.facts import facts_of
from bot.loop.standing import stood
from bot.loop.tick.context import Tick
from bot.loop.tick.issues import shown


def obey(now: Tick, comment: Comment, command: Command) -> str:
    if command.verb not in _VERBS:
        return wording.unknown(command.verb)
    try:
        return _VERBS[command.verb](now, comment, command)
    except (ForgeUnavailable, Unreachable):
        raise
    except AutodevError as error:
        return wording.refused(now.redactor.text(str(error)))


def _steer(now: Tick, comment: Comment, command: Command) -> str:
    named, rest = _named(now, command.line)
    if rest:  # perhaps another run's id, misspelt
        raise AutodevError(wording.no_such_run(command.line))
    run = named or _run_at(now, comment.on)
    if not run:
        return _steer_queued(now, comment, command.verb)
    if command.verb == "resume" and run.status != "blocked" and not run.paused:
        return wording.not_stopped(run)
    steer = {"resume": verbs.resume, "pause": verbs.pause, "cancel": verbs.cancel}[command.verb]
    steer(now.project, run.id, str(comment.author))
    now.report.touched.add(run.id)
    return wording.done(command.verb, run.id)


def _steer_queued(now: Tick, comment: Comment, verb: str) -> str:
    if not (standing := now.control.issues.get(comment.on)):
        raise AutodevError(wording.which_run(verb))
    if verb != "resume":
        standing.spent = max(standing.spent, comment.created)
    return wording.NO_RUN_YET


def _note(now: Tick, comment: Comment, command: Command) -> str:
    run, text = _run_at(now, comment.on), command.text
    if not run and comment.on in now.control.issues:
        return wording.NOTED_FOR_LATER  # a new run reads the whole discussion
    if not run:
        run, text = _named(now, command.text.strip())
    if not run:
        raise AutodevError(wording.which_run("note"))
    verbs.note(now.project, run.id, str(comment.author), text)
    now.report.touched.add(run.id)
    return wording.done("note", run.id)


def _loop(now: Tick, comment: Comment, command: Command) -> str:
    if (state := command.line.lower()) not in ("on", "off"):
        raise AutodevError(wording.ON_OR_OFF)
    now.control.on = state == "on"
    return wording.switched(on=now.control.on)


def _start(now: Tick, comment: Comment, command: Command) -> str:
    if not (standing := now.control.issues.get(comment.on)):
        raise AutodevError(wording.needs_label(now.tip.config.issues.label))
    standing.anyway = True
    if run := _run_at(now, comment.on):
        return wording.done("start", run.id)
    standing.vouched = max(standing.vouched, comment.created)
    return wording.STARTS


def _include(now: Tick, comment: Comment, command: Command) -> str:
    run, standing = _run_at(now, comment.on), now.control.issues.get(comment.on)
    if not run or not standing:
        raise AutodevError(wording.NOTHING_TO_INCLUDE)
    if not command.line:
        standing.vouched = max(standing.vouched, comment.created)
        return wording.done("include", run.id)
    link = re.search(r"#issuecomment-(\d+)", command.line)
    reply = next((each for each in now.conversation.comments(comment.on) if link and str(each.id) == link[1]), None)
    if not reply or not stood(reply, comment.created):
        raise AutodevError(wording.EDITED_SINCE if reply else wording.WHICH_COMMENT)
    verbs.note(now.project, run.id, str(comment.author), included(reply.author, shown(now, reply)))
    now.report.touched.add(run.id)
    return wording.done("note", run.id)


_VERBS: dict[str, Callable[[Tick, Comment, Command], str]] = {
    "resume": _steer,
    "pause": _steer,
    "cancel": _steer,
    "note": _note,
    "loop": _loop,
    "start": _start,
    "include": _include,
}


def _run_at(now: Tick, number: int) -> Run | None:
    """The unfinished run that this issue or pull request belongs to."""
    return next((run for run in now.unfinished if number in facts_of(run).numbers), None)


def _named(now: Tick, text: str) -> tuple[Run | None, str]:
    """The unfinished run whose id the text starts with, and the rest. An id may hold spaces, so the longest wins."""
    for run in sorted(now.unfinished, key=lambda run: -len(run.id)):
        if match := re.match(rf"([`'\"]?){re.escape(run.id)}\1:?(?!\S)", text):
            return run, text[match.end() :].strip()
    return None, text
