"""Tidies up after a run that has ended, however it ended. A run stays `active` until all of this is done."""

from bot.engine.names import safe_name
from bot.engine.result import Checkpoint
from bot.engine.state import Run
from bot.forge.protocol import ForgeRefused
from bot.journal.journal import Journal
from bot.loop.facts import facts_of
from bot.loop.mining import rejections
from bot.loop.run_state import work_branch
from bot.loop.tick.actions.review import close_answered
from bot.loop.tick.ask_and_fix import is_side_run, queue_answer
from bot.loop.tick.checkpoints import protect_checkpoint, with_current_workflows
from bot.loop.tick.context import Tick
from bot.loop.tick.memory import learn_from_merge
from bot.loop.tick.status import update_status_comments


def clean_up(tick: Tick, journal: Journal) -> None:
    run, facts = journal.run, facts_of(journal.run)
    if not run.ended or run.id not in tick.control.active:
        return
    close_answered(tick, journal)
    if is_side_run(run):
        queue_answer(tick, journal)
    elif facts.pull:
        _tidy_pull(tick, run, facts.pull)
    elif run.status == "done" or not facts.origin:
        _leave_changes(tick, run)
    if facts.issue and facts.landed:
        tick.forge.conversation.close_issue(facts.issue)
    update_status_comments(tick, journal)
    if facts.landed and not is_side_run(run):
        learn_from_merge(tick, run)
    if facts.origin in ("seed", "mining"):
        tick.control.rejected = rejections(tick.control.rejected, run)
    if run.status == "done" or not (run.checkpoint and run.checkpoint.has_changes):  # or it may be reopened
        protect_checkpoint(tick, run.id, None)
    if not run.void_lease:  # or a later tick has to record what its job spent
        del tick.control.active[run.id]


def _tidy_pull(tick: Tick, run: Run, number: int) -> None:
    pull = tick.pull(number)
    if pull.state == "open" and run.status == "cancelled":
        tick.save()  # or a crash would make this look like a person's doing
        tick.forge.close_pull(number)
    elif pull.state == "merged":
        tick.forge.delete_branch(pull.branch, pull.head)


def _leave_changes(tick: Tick, run: Run) -> None:
    """A graph that changes files and opens no pull request leaves them on the run's branch, even if it is cancelled."""
    checkpoint, branch = run.checkpoint, work_branch(run.id)
    if checkpoint and checkpoint.has_changes and not tick.forge.tip(branch):
        tick.forge.fetch(*checkpoint.commits)
        try:
            _publish(tick, run.id, checkpoint)
        except ForgeRefused as refusal:
            _publish(tick, run.id, with_current_workflows(tick, checkpoint, None, refusal)[0])
        tick.report.notices.append(f"{run.id} changed files. They are on the branch {branch}.")


def _publish(tick: Tick, run_id: str, checkpoint: Checkpoint) -> None:
    message = f"Keep the files that {safe_name(run_id)} changed"
    commit = tick.repo.commit(tick.repo.tree(checkpoint.commit), checkpoint.parents, message)
    tick.forge.publish(work_branch(run_id), commit, None)
