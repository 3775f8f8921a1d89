"""Takes up a cancelled run again, with its work, its pull request and its approvals."""

from bot.backlog.entry import REQUIREMENTS_PATH
from bot.engine.events import Reopened
from bot.engine.state import Run
from bot.errors import AutodevError
from bot.journal.journal import Journal
from bot.journal.state_branch.checkpoints import fetch_checkpoints
from bot.loop.facts import Facts, facts_event, facts_of
from bot.loop.loop_state import Record
from bot.loop.run_state import work_branch
from bot.loop.tick.checkpoints import protect_checkpoint
from bot.loop.tick.context import Tick


def reopen(tick: Tick, journal: Journal, reason: str, actor: str = "system") -> None:
    """Raises AutodevError, and leaves the run cancelled, if it cannot go on."""
    run, facts = journal.run, facts_of(journal.run)
    _check_still_wanted(tick, run)
    _restore_commit(tick, run)
    if facts.pull:
        _reopen_pull(tick, facts.pull, is_ours=not facts.persons_pull)
    # A question that was closed is asked again.
    questions = {step: each for step, each in facts.questions.items() if tick.pull(each.pull).state == "open"}
    reset = Facts(questions=questions, landing=False, enqueued=0, batch=None, awaits_label=bool(facts.issue))
    tick.append(journal, Reopened(reason=reason, actor=actor), facts_event(reset))
    tick.journals[run.id] = journal
    tick.control.active.setdefault(run.id, {})
    if facts.origin in ("backlog", "seed", "mining"):
        tick.control.records[run.id] = Record(status="in_progress", seed=facts.seed, reopened=True)
    tick.keep_control()


def _check_still_wanted(tick: Tick, run: Run) -> None:
    facts, entry = facts_of(run), tick.default_branch.entries.get(run.id)
    if facts.origin == "backlog" and (not entry or entry.status in ("done", "rejected")):
        raise AutodevError(f'{run.id} is not queued in {REQUIREMENTS_PATH}. Put its entry back as "queued" first.')
    others = (tick.store.load(run_id).run for run_id in tick.control.active if run_id != run.id)
    if facts.issue and (rival := next((each for each in others if facts_of(each).issue == facts.issue), None)):
        raise AutodevError(f"{rival.id} has taken over #{facts.issue}. Cancel that run first.")


def _restore_commit(tick: Tick, run: Run) -> None:
    if not (checkpoint := run.checkpoint):
        return
    if tick.project.is_remote:
        fetch_checkpoints(tick.project.remote, {run.id: checkpoint})
    if tick.repo.missing([checkpoint.commit]):
        raise AutodevError(f"The files that {run.id} changed are gone. Queue it again under a new id.")
    if checkpoint.commit not in checkpoint.parents:
        protect_checkpoint(tick, run.id, checkpoint)
    # A graph with no pull request left its files on the branch, and will do so again when it ends.
    branch = work_branch(run.id)
    head = None if facts_of(run).origin or facts_of(run).pull else tick.forge.tip(branch)
    if head and tick.repo.tree(head) == tick.repo.tree(checkpoint.commit):
        tick.forge.delete_branch(branch, head)


def _reopen_pull(tick: Tick, number: int, *, is_ours: bool) -> None:
    pull = tick.saw(tick.forge.pull(number))
    if pull.state != "closed":
        return
    if not is_ours:
        raise AutodevError(f"Pull request {number} is closed. Reopen it first.")
    if not tick.forge.tip(pull.branch):
        tick.forge.fetch(pull.head)
        tick.forge.publish(pull.branch, pull.head, expected=None)
    tick.forge.reopen_pull(number)
    tick.saw(tick.forge.pull(number))
