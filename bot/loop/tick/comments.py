"""Reads new comments. A `/autodev` command is run and answered, and a maintainer's other words reach the run."""

import re
from collections.abc import Callable
from contextlib import suppress

from bot.engine.state import Run
from bot.errors import AutodevError
from bot.forge.commands import Command, commands
from bot.forge.feedback import is_question, links_to
from bot.forge.markup import fit
from bot.forge.protocol import ForgeRefused, ForgeUnavailable
from bot.forge.reviews import objects
from bot.forge.snapshot import Comment
from bot.forge.wording import comments as wording
from bot.forge.wording import replies
from bot.forge.wording.comments import included
from bot.git.remote import Unreachable
from bot.journal.journal import Journal
from bot.loop import run_commands
from bot.loop.facts import Facts, facts_of
from bot.loop.loop_state import Reply, read_control, unedited_since
from bot.loop.run_state import is_stopped
from bot.loop.tick.ask_and_fix import is_side_run, start_answer, start_fix
from bot.loop.tick.attachments import MAX_TEXT_LENGTH, attach, shown_text
from bot.loop.tick.context import Tick
from bot.loop.tick.issues import source_of
from bot.loop.tick.reopen import reopen
from bot.loop.tick.rework import discussion, review_comments

REREAD_SECONDS = 1800  # seconds that are read again, since GitHub's lists can lag and its clock is not ours
MAX_STALE_COMMENTS = 50  # so many comments that concern nobody are worth a write, to keep the next list to one page
MAX_REFUSALS = 10  # in one tick, so that strangers cannot use up the token's rate limit


def comment_cursor(tick: Tick) -> float:
    return tick.control.heard_until or tick.time - REREAD_SECONDS


def read_comments(tick: Tick) -> None:
    refusals = 0
    for comment in tick.view.comments:
        if comment.id in tick.control.heard or comment.is_bot:
            continue
        if found := commands(comment.body):
            if tick.conversation.can_write(comment.author):
                _queue_reply(
                    tick, comment, [run_command(tick, comment, command) for command in found[: wording.MAX_COMMANDS]]
                )
            elif (refusals := refusals + 1) <= MAX_REFUSALS:
                _queue_reply(tick, comment, [wording.NOT_A_MAINTAINER])
        elif not (_forward_to_run(tick, comment) or _answer_if_question(tick, comment)):
            continue
        tick.control.heard[comment.id] = comment.created
        tick.keep_control()  # along with the command's effect, whatever happens next
    for journal in list(tick.journals.values()):
        if not (journal.run.ended or is_side_run(journal.run)):
            _read_reviews(tick, journal)


def _read_reviews(tick: Tick, journal: Journal) -> None:
    """Finds questions, `ask` and `fix` in reviews and threads. A request for changes gets its replies by a rework."""
    for pull in map(tick.pull, facts_of(journal.run).pulls):
        scanned = facts_of(journal.run).scanned
        new = [each for each in pull.reviews if not (each.id in scanned or each.is_bot or objects(each))]
        if not new or pull.state != "open":
            continue
        for comment in review_comments(tick, pull, new):
            found = [command for command in commands(comment.body) if command.verb in ("ask", "fix")]
            if found and not comment.ours and tick.conversation.can_write(comment.author):
                _queue_reply(tick, comment, [run_command(tick, comment, found[0])])
            elif not (found or comment.ours):
                _answer_if_question(tick, comment)
        tick.set_facts(journal, Facts(scanned=(*scanned, *(review.id for review in new))))
        tick.keep_control()


def _answer_if_question(tick: Tick, comment: Comment) -> bool:
    """A maintainer's question on one of our pull requests needs no command. False if it is no such question."""
    run = _run_at(tick, comment.on)
    if not (run and comment.on_pull and not is_side_run(run) and "?" in comment.body.replace("？", "?")):
        return False
    if is_question(text := shown_text(tick, comment.body)) and tick.conversation.can_write(comment.author):
        _queue_reply(tick, comment, [run_command(tick, comment, Command("ask", text))])
    return True


def post_replies(tick: Tick) -> None:
    for key, owed in list(tick.control.owed.items()):
        with suppress(ForgeRefused):  # the conversation is locked or gone
            if owed.thread:
                tick.conversation.reply_in_thread(owed.on, owed.thread, f"answer:{key}", owed.text)
            else:
                tick.conversation.say(owed.on, f"answer:{key}", owed.text)
        del tick.control.owed[key]


def advance_comment_cursor(tick: Tick) -> None:
    """Only in a tick that writes anyway: an idle one reads the same few comments again."""
    control = tick.control
    writes = tick.report.touched or control != read_control(tick.store)
    if writes or control.heard_until is None or _many_are_stale(tick):
        control.heard_until = until = max(comment_cursor(tick), tick.time - REREAD_SECONDS)
        control.heard = {comment: made for comment, made in control.heard.items() if made >= until - 1}


def _many_are_stale(tick: Tick) -> bool:
    return sum(comment.created < tick.time - REREAD_SECONDS - 1 for comment in tick.view.comments) >= MAX_STALE_COMMENTS


def _queue_reply(tick: Tick, comment: Comment, answers: list[str]) -> None:
    if given := list(filter(None, answers)):
        text = wording.reply(comment, given)
        tick.control.owed[str(comment.id)] = Reply(on=comment.on, thread=comment.thread, text=text)


def _forward_to_run(tick: Tick, comment: Comment) -> bool:
    """False when it is not on a run's issue."""
    run = next((run for run in tick.unfinished if facts_of(run).issue == comment.on), None)
    if run and tick.conversation.can_write(comment.author) and (text := shown_text(tick, comment.body)):
        attach(tick, tick.journals[run.id], [source_of(tick, comment, text)])
        run_commands.note(tick.project, run.id, str(comment.author), text)
        tick.report.touched.add(run.id)
    return run is not None


def run_command(tick: Tick, comment: Comment, command: Command) -> str:
    if command.verb not in _VERBS:
        return wording.unknown(command.verb)
    try:
        return _VERBS[command.verb](tick, comment, command)
    except (ForgeUnavailable, Unreachable):
        raise
    except AutodevError as error:
        return wording.refused(tick.redactor.text(str(error)))


def _control_run(tick: Tick, comment: Comment, command: Command) -> str:
    named, rest = _named(tick, command.line)
    if command.verb == "resume" and not named and (cancelled := _cancelled_run(tick, command.line, comment.on)):
        reopen(tick, cancelled, "", f"person:{comment.author}")
        named, rest = cancelled.run, ""
        if not is_stopped(named):
            return wording.done("resume", named.id)
    if rest:  # perhaps another run's id, misspelt
        raise AutodevError(wording.no_such_run(command.line))
    run = named or _run_at(tick, comment.on)
    if not run:
        return _control_queued_issue(tick, comment, command.verb)
    if command.verb == "resume" and not is_stopped(run):
        return wording.not_stopped(run)
    apply = {
        "resume": run_commands.resume,
        "pause": run_commands.pause,
        "cancel": run_commands.cancel,
        "merge": run_commands.merge,
    }[command.verb]
    apply(tick.project, run.id, str(comment.author))
    tick.report.touched.add(run.id)
    return wording.done(command.verb, run.id)


def _control_queued_issue(tick: Tick, comment: Comment, verb: str) -> str:
    if verb == "merge" or not (approval := tick.control.issues.get(comment.on)):
        raise AutodevError(wording.which_run(verb))
    if verb != "resume":
        approval.spent = max(approval.spent, comment.created)
    return wording.NO_RUN_YET


def _note(tick: Tick, comment: Comment, command: Command) -> str:
    run, text = _run_at(tick, comment.on), command.text
    if not run and comment.on in tick.control.issues:
        return wording.NOTED_FOR_LATER  # a new run reads the whole discussion
    if not run:
        run, text = _named(tick, command.text.strip())
    if not run:
        raise AutodevError(wording.which_run("note"))
    run_commands.note(tick.project, run.id, str(comment.author), text)
    tick.report.touched.add(run.id)
    return wording.done("note", run.id)


def _loop(tick: Tick, comment: Comment, command: Command) -> str:
    if (state := command.line.lower()) not in ("on", "off"):
        raise AutodevError(wording.ON_OR_OFF)
    tick.control.on = state == "on"
    return wording.switched(on=tick.control.on)


def _start(tick: Tick, comment: Comment, command: Command) -> str:
    if not (approval := tick.control.issues.get(comment.on)):
        raise AutodevError(wording.needs_label(tick.config.issues.label))
    approval.anyway = True
    if run := _run_at(tick, comment.on):
        return wording.done("start", run.id)
    approval.vouched = max(approval.vouched, comment.created)
    return wording.STARTS


def _include(tick: Tick, comment: Comment, command: Command) -> str:
    run, approval = _run_at(tick, comment.on), tick.control.issues.get(comment.on)
    if not run or not (approval or command.line):
        raise AutodevError(wording.NOTHING_TO_INCLUDE)
    if approval and not command.line:
        approval.vouched = max(approval.vouched, comment.created)
        return wording.done("include", run.id)
    listed = discussion(tick, tick.pull(comment.on)) if comment.on_pull else tick.conversation.comments(comment.on)
    reply = next((each for each in listed if links_to(command.line, each)), None)
    if not reply or not unedited_since(reply, comment.created):
        raise AutodevError(wording.EDITED_SINCE if reply else wording.WHICH_COMMENT)
    run_commands.note(tick.project, run.id, str(comment.author), included(reply.author, shown_text(tick, reply.body)))
    tick.report.touched.add(run.id)
    return wording.done("note", run.id)


def _ask(tick: Tick, comment: Comment, command: Command) -> str:
    """The answer comes when its run ends."""
    start_answer(tick, comment, tick.redactor.text(fit(command.text.strip(), MAX_TEXT_LENGTH)))
    return ""


def _fix(tick: Tick, comment: Comment, command: Command) -> str:
    run, who = _run_at(tick, comment.on), str(comment.author)
    if not comment.on_pull or (run and facts_of(run).pull != comment.on):
        raise AutodevError(replies.FIX_NEEDS_A_PULL)
    if not run:
        request = tick.redactor.text(fit(command.text.strip(), MAX_TEXT_LENGTH))
        run_id = start_fix(tick, comment.on, who, request, comment.created)
        return replies.fix_started(run_id, tick.pull(comment.on).branch)
    if is_side_run(run):  # a fix is under way already
        return _note(tick, comment, command)
    tick.set_facts(tick.journals[run.id], Facts(fix_asked_by=who))
    run_commands.resume(tick.project, run.id, who)
    return replies.GOES_BACK


_VERBS: dict[str, Callable[[Tick, Comment, Command], str]] = {
    "ask": _ask,
    "fix": _fix,
    "resume": _control_run,
    "pause": _control_run,
    "cancel": _control_run,
    "merge": _control_run,
    "note": _note,
    "loop": _loop,
    "start": _start,
    "include": _include,
}


def _run_at(tick: Tick, number: int) -> Run | None:
    """The unfinished run that this issue or pull request belongs to."""
    return next((run for run in tick.unfinished if number in facts_of(run).numbers), None)


def _cancelled_run(tick: Tick, name: str, number: int) -> Journal | None:
    """The cancelled run of this name or, with no name, the last one of this issue or pull request."""
    run_id = name.strip("`'\" ")
    if not name and not _run_at(tick, number):
        there = [each for each in tick.store.summaries() if number in Facts.model_validate(each.facts).numbers]
        run_id = next((each.id for each in reversed(there) if not each.fact("asker")), "")
    journal = tick.store.load(run_id) if run_id and tick.store.has(run_id) else None
    return journal if journal and journal.run.status == "cancelled" else None


def _named(tick: Tick, text: str) -> tuple[Run | None, str]:
    """The unfinished run whose id the text starts with, and the rest. An id may hold spaces, so the longest wins."""
    for run in sorted(tick.unfinished, key=lambda run: -len(run.id)):
        if match := re.match(rf"([`'\"]?){re.escape(run.id)}\1:?(?!\S)", text):
            return run, text[match.end() :].strip()
    return None, text
