"""One tick: read everything again, and do whatever is due. It trusts no event, so a lost or doubled one is harmless."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bot.engine.events import Blocked, Leased, StepFinished, StepStarted, StepWaiting
from bot.engine.ready import ready, waiting
from bot.engine.state import Run, Step
from bot.errors import AutodevError
from bot.forge.protocol import ForgeUnavailable
from bot.git.remote import Unreachable
from bot.graph.actions import ACTIONS, opens_pull
from bot.graph.model import ActionNode
from bot.journal.journal import Damaged, Journal
from bot.loop.facts import facts_of
from bot.loop.project import Project
from bot.loop.run_state import is_merge, may_move, work_branch
from bot.loop.tick.actions.ask import follow_questions
from bot.loop.tick.actions.merge import follow_queue
from bot.loop.tick.actions.review import ask_person, close_answered
from bot.loop.tick.admission import admit
from bot.loop.tick.ask_and_fix import follow_answer
from bot.loop.tick.attachments import follow_references
from bot.loop.tick.backlog_records import write_backlog
from bot.loop.tick.backlog_sync import follow_backlog, returned_entries, take_up_again
from bot.loop.tick.blocks import needs_watch, retry_if_changed
from bot.loop.tick.cleanup import clean_up
from bot.loop.tick.comments import advance_comment_cursor, comment_cursor, post_replies, read_comments
from bot.loop.tick.context import Ending, Report, Tick, finished, waits
from bot.loop.tick.issues import follow_issue, refresh_issue_approvals
from bot.loop.tick.leases import Jobs, grant_leases, reclaim
from bot.loop.tick.memory import learn
from bot.loop.tick.pull_sync import follow_pull, note_outside_reviews
from bot.loop.tick.rework import rework_with_comments
from bot.loop.tick.status import update_dashboard, update_issue_comments, update_status_comments

# One run's merge can free the target, or a place in the queue, for a run that was already looked at.
MAX_ROUNDS = 6
RECORDS = "the backlog files"


def run_tick(project: Project, jobs: Jobs, only: str | None = None, started_by_hand: float | None = None) -> Report:
    """With `only`, attend to that run and admit nothing. `started_by_hand` is when a person began this process."""

    def attend() -> tuple[Tick, dict[str, Leased], bool]:
        tick = Tick(project)
        tick.started_by_hand = started_by_hand
        journals = _load(tick, only)
        tick.journals = {journal.run.id: journal for journal in journals if only in (None, journal.run.id)}
        for journal in journals:  # all of them, because every lease holds a part of the day's budget
            with _isolate_errors(tick, journal):
                reclaim(tick, journal, jobs)
        reads_comments = only is None and project.is_remote
        _look(tick, comment_cursor(tick) if reads_comments else None)
        read_all = _try(tick, refresh_issue_approvals) and reads_comments and _try(tick, read_comments)
        for journal in [] if only else returned_entries(tick):
            with _isolate_errors(tick, journal):
                take_up_again(tick, journal)
        _move_runs(tick, admitting=only is None)
        _try(tick, write_backlog, RECORDS)
        leases = grant_leases(tick, jobs, {journal.run for journal in (*journals, *tick.journals.values())})
        _for_each_run(tick, _report_or_clean_up)
        _try(tick, post_replies)
        if reads_comments:
            for post in (update_issue_comments, update_dashboard):
                _try(tick, post)
        if read_all:
            advance_comment_cursor(tick)
        watch = started_by_hand is None and needs_watch(tick)
        tick.keep_control()
        return tick, leases, watch

    tick, leases, watch = project.store.transact(attend)
    if watch:
        project.forge.jobs.watch_default_branch(tick.default_branch.commit)
    # Only now is each lease durable, and so good for a job to act on.
    for run_id, lease in leases.items():
        with _isolate_errors(tick):
            jobs.start(run_id, lease)
    return tick.report


def _load(tick: Tick, only: str | None) -> list[Journal]:
    """The runs that are unfinished or not cleaned up yet, oldest first."""
    journals = []
    for run_id in {*tick.store.open_ids(), *tick.control.active, *filter(None, [only])}:
        try:
            if tick.store.has(run_id):
                journals.append(tick.store.load(run_id))
        except Damaged as damage:
            if only in (None, run_id):
                tick.report.damaged[run_id] = str(damage)
    return sorted(journals, key=lambda journal: (journal.run.started_at, journal.run.id))


def _look(tick: Tick, comments_since: float | None) -> None:
    facts = [facts_of(journal.run) for journal in tick.journals.values()]
    numbers = {*(number for each in facts for number in each.pulls), tick.control.records_pull}
    outside = {review for each in facts for review in each.outside_reviews}
    opening = next((work_branch(run.id) for run in tick.unfinished if _is_about_to_open_pull(run)), None)
    tick.view = tick.forge.look([number for number in numbers if number], comments_since, outside, opening)


def _is_about_to_open_pull(run: Run) -> bool:
    return not facts_of(run).pull and any(opens_pull(step.node) for step in ready(run, "tick"))


def _move_runs(tick: Tick, *, admitting: bool) -> None:
    for _ in range(MAX_ROUNDS):
        before = _progress(tick)
        _for_each_run(tick, _move)
        _for_each_run(tick, _merge)  # last, so that a batch can hold every pull request that was just approved
        if admitting:
            _try(tick, admit)
        if _progress(tick) == before:
            return


def _move(tick: Tick, journal: Journal) -> None:
    for attend in _FOLLOWERS:
        if not journal.run.ended:
            attend(tick, journal)
    learn(tick, journal)


def _merge(tick: Tick, journal: Journal) -> None:
    if any(map(is_merge, journal.run.open.values())):
        advance(tick, journal, merging=True)
        learn(tick, journal)


def _report_or_clean_up(tick: Tick, journal: Journal) -> None:
    (clean_up if journal.run.ended else update_status_comments)(tick, journal)


def _progress(tick: Tick) -> int:
    return sum(journal.run.seq for journal in tick.journals.values())


def _for_each_run(tick: Tick, attend: Callable[[Tick, Journal], None]) -> None:
    for journal in list(tick.journals.values()):
        with _isolate_errors(tick, journal):
            attend(tick, journal)


def _try(tick: Tick, duty: Callable[[Tick], None], subject: str | None = None) -> bool:
    with _isolate_errors(tick, subject=subject):
        duty(tick)
        return True
    return False


@contextmanager
def _isolate_errors(tick: Tick, journal: Journal | None = None, subject: str | None = None) -> Iterator[None]:
    """Keeps one run's trouble from holding up the others."""
    try:
        yield
    except AutodevError as error:
        reason, subject = tick.redactor.text(str(error)), journal.run.id if journal else subject
        if isinstance(error, ForgeUnavailable | Unreachable) or not subject:
            tick.report.transient_errors += [] if reason in tick.report.transient_errors else [reason]
        elif journal and journal.run.status in ("running", "waiting") and not journal.run.lease:
            tick.append(journal, Blocked(code=getattr(error, "code", "forge"), reason=reason))
        else:
            tick.report.lasting_errors[subject] = reason


def advance(tick: Tick, journal: Journal, *, merging: bool = False) -> None:
    """Runs each of the run's tick steps once. Without `merging`, it stops at a `merge` step."""
    tried: set[str] = set()
    while step := _next(journal.run, tried, merging):
        tried.add(step.id)
        if step.status == "ready":
            tick.append(journal, StepStarted(step=step.id))
        ending = _perform(tick, journal, step)
        if isinstance(ending, StepFinished) and ending.result.outcome == "fail":
            rework_with_comments(tick, journal)
        if not (isinstance(ending, StepWaiting) and ending.reason == step.reason):
            tick.append(journal, ending)
    close_answered(tick, journal)


def _next(run: Run, tried: set[str], merging: bool) -> Step | None:
    steps = [*waiting(run), *ready(run, "tick")] if may_move(run) else []
    return next((step for step in steps if step.id not in tried and (merging or not is_merge(step))), None)


def _gate(tick: Tick, journal: Journal, step: Step) -> Ending:
    # A requirement's run was let in by the switch already, and is allowed to finish.
    if tick.control.on or (facts_of(journal.run).origin and step.turn == 0):
        return finished(step, "complete", "The loop is on.")
    return waits(step, "The loop is off. Turn it on with `autodev loop on`.")


def _perform(tick: Tick, journal: Journal, step: Step) -> Ending:
    if isinstance(step.node, ActionNode):
        action: Callable[[Tick, Journal, Step], Ending] = ACTIONS[step.node.uses].load()
        return action(tick, journal, step)
    return (_gate if step.node.type == "gate" else ask_person)(tick, journal, step)


_FOLLOWERS = (
    follow_pull,
    note_outside_reviews,
    follow_queue,
    follow_backlog,
    follow_references,
    follow_issue,
    retry_if_changed,
    follow_questions,
    follow_answer,
    advance,
)
