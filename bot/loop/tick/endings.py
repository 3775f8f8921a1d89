"""Tidies up after a run that has ended, however it ended. A run stays `active` until all of this is done."""

from bot.engine.names import safe_name
from bot.engine.state import Run
from bot.journal.journal import Journal
from bot.loop.facts import facts_of, work_branch
from bot.loop.mining import rejections
from bot.loop.tick.context import Tick
from bot.loop.tick.learning import learn_from_merge
from bot.loop.tick.parcels import keep
from bot.loop.tick.questions import close_answered
from bot.loop.tick.status import announce


def wrap_up(now: Tick, journal: Journal) -> None:
    run, facts = journal.run, facts_of(journal.run)
    if not run.ended or run.id not in now.control.active:
        return
    close_answered(now, journal)
    if facts.pull:
        _tidy_pull(now, run, facts.pull)
    elif run.status == "done" or not facts.origin:
        _leave_changes(now, run)
    if facts.issue and facts.landed and now.project.github:
        now.project.github.conversation.close_issue(facts.issue)
    announce(now, journal)
    if facts.landed:
        learn_from_merge(now, run)
    if facts.origin in ("seed", "mining"):
        now.control.rejected = rejections(now.control.rejected, run)
    keep(now, run.id, None)
    del now.control.active[run.id]


def _tidy_pull(now: Tick, run: Run, number: int) -> None:
    pull = now.pull(number)
    if pull.state == "open" and run.status == "cancelled":
        now.save()  # or a crash would make this look like a person's doing
        now.forge.close_pull(number)
    elif pull.state == "merged":
        now.forge.delete_branch(pull.branch, pull.head)


def _leave_changes(now: Tick, run: Run) -> None:
    """A graph that changes files and opens no pull request leaves them on the run's branch, even if it is cancelled."""
    checkpoint, branch = run.checkpoint, work_branch(run.id)
    if checkpoint and checkpoint.has_changes and not now.forge.tip(branch):
        now.forge.fetch(*checkpoint.commits)
        message = f"Keep the files that {safe_name(run.id)} changed"
        now.forge.publish(branch, now.repo.commit(now.repo.tree(checkpoint.commit), checkpoint.parents, message), None)
        now.report.notices.append(f"{run.id} changed files. They are on the branch {branch}.")
