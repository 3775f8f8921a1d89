"""What can happen to a pull request that no review puts right: a push, a conflict, a red check, a new requirement."""

from bot.engine.events import StepFinished
from bot.engine.state import Run, Step
from bot.forge.snapshot import Check
from bot.forge.wording import pull as wording
from bot.graph.model import AgentNode
from bot.journal.journal import Journal
from bot.loop.facts import facts_of, recorded
from bot.loop.gate import Candidate, counted_checks
from bot.loop.tick.context import Tick
from bot.loop.tick.following import (
    checkpoint_at,
    checkpoint_of,
    finished,
    merged_checkpoint,
    move_workspace,
    target_tip,
)

MOST_LOGS = 3


def setback(now: Tick, journal: Journal, step: Step, asked: Candidate) -> StepFinished | None:
    """Only those that the graph has an edge for. The gate holds the pull request back for the others."""
    pull = asked.pull
    if pull.state != "open" or pull.target != asked.target:
        return None
    if pull.head not in asked.heads:
        return _pushed(now, journal, step, asked) if routes(step, "changed") else None
    if not routes(step, "fail"):
        return None
    if back := outdated(journal.run, step):
        build_on_head(now, journal, asked)
        return back
    if pull.rules == "conflict" and (back := conflict(now, journal, step, pull.head, target_tip(now, asked.target))):
        return back
    return _red_checks(now, journal, step, asked)


def routes(step: Step, outcome: str) -> bool:
    return (step.node.id, outcome) in step.graph.targets


def build_on_head(now: Tick, journal: Journal, asked: Candidate) -> None:
    """Rework starts from the branch as it is, with whatever people have put on it."""
    checkpoint = checkpoint_of(journal.run)
    if checkpoint.parents[0] != asked.pull.head:
        move_workspace(now, journal, checkpoint_at(now, checkpoint.target, asked.pull.head))


def conflict(now: Tick, journal: Journal, step: Step, head: str, base: str) -> StepFinished | None:
    target = checkpoint_of(journal.run).target
    checkpoint, conflicts = merged_checkpoint(now, target, head, base)
    if not conflicts:
        return None
    move_workspace(now, journal, checkpoint, landing=False)
    return finished(step, "fail", wording.conflict(target, conflicts))


def outdated(run: Run, step: Step) -> StepFinished | None:
    """The requirement was edited after the last agent that could change files had read it."""
    edited = facts_of(run).edited
    writers = [each for each in run.steps.values() if isinstance(each.node, AgentNode) and each.node.writes != ()]
    if edited and writers and writers[-1].seen < edited and routes(step, "fail"):
        return finished(step, "fail", "The requirement was edited. Bring the change in line with its new text.")
    return None


def _pushed(now: Tick, journal: Journal, step: Step, asked: Candidate) -> StepFinished | None:
    if now.forge.tip(asked.branch) != asked.pull.head:
        return None  # the forge is still showing the head from before a push
    move_workspace(now, journal, checkpoint_at(now, asked.target, asked.pull.head), landing=False)
    return finished(step, "changed", "Somebody pushed to the branch. Their commits need a proof and an approval.")


def _red_checks(now: Tick, journal: Journal, step: Step, asked: Candidate) -> StepFinished | None:
    red = [check for check in counted_checks(asked, "failed") if not _gets_another_try(now, journal, check)]
    if not red:
        return None
    logs = [(check.name, now.redactor.text(now.forge.log(check))) for check in red[:MOST_LOGS]]
    build_on_head(now, journal, asked)
    return finished(step, "fail", now.redactor.text(wording.red_checks([check.name for check in red], logs)))


def _gets_another_try(now: Tick, journal: Journal, check: Check) -> bool:
    """A failing check is run once more before it counts. Two workflows may each have a job of one name."""
    reruns, key = facts_of(journal.run).reruns, f"{check.run} {check.name}"
    if key in reruns:
        return reruns[key] == check.id  # its rerun has not reported yet
    if again := now.forge.rerun(check):
        now.append(journal, recorded(reruns={**reruns, key: check.id}))
    return again
