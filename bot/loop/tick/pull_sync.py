"""Keeps a run in step with its pull request, which people and other bots can close, push to or turn red at any time."""

from dataclasses import replace

from bot.engine.events import Cancelled, Renamed, Settled, StepFinished
from bot.engine.result import Checkpoint
from bot.engine.state import Run, Step
from bot.errors import StepError
from bot.forge.markup import TITLE_LIMIT, escape_commit_text, fit
from bot.forge.reviews import outcome_of
from bot.forge.snapshot import Check, Pull
from bot.forge.wording import pull_request as wording
from bot.journal.journal import Journal
from bot.loop.facts import Facts, facts_event, facts_of
from bot.loop.gate import Candidate, counted_checks
from bot.loop.run_state import checkpoint_of, is_fit_target, is_merge, is_stopped
from bot.loop.tick.checkpoints import checkpoint_on, merged_checkpoint, move_workspace, target_tip
from bot.loop.tick.context import Tick, finished
from bot.loop.tick.rebase import brings_back_commits, move_branch_to_new_base, move_to_new_base
from bot.loop.tick.red_checks import describe_failures, failures_to_rework, read_logs
from bot.text import paragraphs

CI_START_TIMEOUT = 600  # seconds for CI to show on a new head, during which no checks at all is no pass


def follow_pull(tick: Tick, journal: Journal) -> None:
    """A code pull request that a person closes or merges ends its run, whatever the run was doing."""
    facts = facts_of(journal.run)
    if not facts.pull or facts.landed:
        return
    pull = tick.pull(facts.pull)
    who = pull.closed_by or "Somebody"
    if pull.state == "closed":
        tick.append(journal, Cancelled(reason=f"{who} closed the pull request."))
    elif pull.state == "merged" and not _was_merging(journal.run):
        tick.append(
            journal,
            facts_event(Facts(landed=pull.landed or pull.head)),
            Settled(reason=f"{who} merged the pull request."),
        )
    elif pull.state == "open":
        _follow_rename(tick, journal, pull)
        if _has_ci(pull) and not facts.checked:
            tick.set_facts(journal, Facts(checked=True))


def _follow_rename(tick: Tick, journal: Journal, pull: Pull) -> None:
    """Renaming a run edits its pull request's title, once. Like any title that a person gave, that one then lands."""
    facts = facts_of(journal.run)
    renamed = max((event.seq for event in journal.events if isinstance(event, Renamed)), default=0)
    if renamed > facts.renamed and not facts.persons_pull:
        title = fit(" ".join(escape_commit_text(journal.run.title).split()), TITLE_LIMIT)
        tick.forge.edit_pull(pull.number, title, None)
        tick.saw(replace(pull, title=title))
        tick.set_facts(journal, Facts(renamed=renamed))


def note_outside_reviews(tick: Tick, journal: Journal) -> None:
    """So that an idle tick need not ask again about the rights of an outsider who has given a verdict."""
    facts = facts_of(journal.run)
    reviews = [review for number in facts.pulls for review in tick.pull(number).reviews]
    outside = tuple(review.id for review in reviews if outcome_of(review) and not review.can_write)
    if not set(outside) <= set(facts.outside_reviews):
        tick.set_facts(journal, Facts(outside_reviews=outside))


def _has_ci(pull: Pull) -> bool:
    return any(not check.ours for check in pull.checks)


def _was_merging(run: Run) -> bool:
    """Then the merge is the run's own, made by a tick that died or by the queue, and its step has to check it."""
    facts, at_merge = facts_of(run), any(map(is_merge, run.open.values()))
    return at_merge and not is_stopped(run) and bool(facts.landing or facts.enqueued)


def code_pull(tick: Tick, run: Run) -> Pull:
    if not (number := facts_of(run).pull):
        raise StepError("no_pull", "There is no pull request to act on. Put an `open-pr` action before this step.")
    return tick.pull(number)


def candidate_of(tick: Tick, run: Run, pull: Pull) -> Candidate:
    facts, target, config = facts_of(run), checkpoint_of(run).target, tick.config
    heads = _same_change(tick, facts.published, pull.head, target)
    if (
        facts.checked
        and len(heads) > 1
        and not _has_ci(pull)
        and tick.time < tick.repo.time(pull.head) + CI_START_TIMEOUT
    ):
        pull = replace(
            pull, checks=(*pull.checks, Check("CI, which has yet to start on the updated branch", "pending"))
        )
    return Candidate(
        pull=pull,
        branch=facts.branch or "",
        target=target,
        heads=heads,
        early=frozenset(facts.early),
        voters=tick.voters,
        ignored=config.checks.ignore,
    )


def _same_change(tick: Tick, published: str | None, head: str, target: str) -> frozenset[str]:
    """The published commit, and the head too if nothing but git's automatic merges of the base lie between them."""
    if not published or head == published:
        return frozenset({published} if published else ())
    repo, tip = tick.repo, target_tip(tick, target)
    tick.forge.fetch(head, published, tip)
    chain = [head]
    while chain[-1] != published:
        parents = repo.parents(chain[-1])
        ours = [parent for parent in parents if not repo.is_ancestor(parent, tip)]
        if len(parents) != 2 or len(ours) != 1:
            return frozenset({published})
        merge = repo.merge(*parents)
        if merge.conflicts or merge.tree != repo.tree(chain[-1]):
            return frozenset({published})
        chain += ours
    return frozenset(chain)


def setback(tick: Tick, journal: Journal, step: Step, candidate: Candidate) -> StepFinished | None:
    """Only those that the graph has an edge for. The gate holds the pull request back for the others."""
    pull = candidate.pull
    if pull.state != "open":
        return None
    if pull.target != candidate.target:
        return retargeted(tick, journal, step, pull, None)
    if pull.head not in candidate.heads:
        return _pushed(tick, journal, step, candidate) if routes(step, "changed") else None
    build_on_head(tick, journal, candidate)  # notes a base that was merged in, in case it is removed later
    if not routes(step, "fail"):
        return None
    if back := outdated(journal.run, step):
        return back
    if pull.rules == "conflict" and (back := _check_conflict(tick, journal, step, candidate)):
        return back
    return _fix_request(tick, journal, step, candidate) or _red_checks(tick, journal, step, candidate)


def retargeted(
    tick: Tick, journal: Journal, step: Step, pull: Pull, unpublished: Checkpoint | None
) -> StepFinished | None:
    """Follows a pull request that was pointed at another branch. Only the change goes along, not the old target."""
    known = checkpoint_of(journal.run)
    if pull.target == known.target or not (routes(step, "changed") and is_fit_target(pull.target)):
        return None
    head = tick.forge.tip(pull.branch)
    if not head or (unpublished and head != unpublished.parents[0]):
        return None  # `open-pr` first takes in what a person has pushed
    if tick.forge.tip(known.target):
        known = checkpoint_on(tick, known, head)  # the branch may have been updated from its old target
    moved = unpublished or checkpoint_on(tick, known.model_copy(update={"target": pull.target}), head)
    moved = moved.model_copy(update={"target": pull.target})
    return move_to_new_base(tick, journal, step, moved, head, wording.retargeted(pull.target))


def routes(step: Step, outcome: str) -> bool:
    return (step.node.id, outcome) in step.graph.targets


def build_on_head(tick: Tick, journal: Journal, candidate: Candidate) -> None:
    """Rework starts from the branch as it is, with whatever people have put on it."""
    checkpoint = checkpoint_of(journal.run)
    if checkpoint.parents[0] != candidate.pull.head:
        move_workspace(tick, journal, checkpoint_on(tick, checkpoint, candidate.pull.head))


def conflict(tick: Tick, journal: Journal, step: Step, merged: Checkpoint, paths: tuple[str, ...]) -> StepFinished:
    move_workspace(tick, journal, merged, Facts(landing=False))
    return finished(step, "fail", wording.conflict(merged.target, paths))


def _check_conflict(tick: Tick, journal: Journal, step: Step, candidate: Candidate) -> StepFinished | None:
    """The forge sees a conflict, which git may well not."""
    head, tip = candidate.pull.head, target_tip(tick, candidate.target)
    if brings_back_commits(tick, journal.run, head, tip):
        return move_branch_to_new_base(tick, journal, step, head) if routes(step, "changed") else None
    merged, paths = merged_checkpoint(tick, candidate.target, head, tip)
    return conflict(tick, journal, step, merged, paths) if paths else None


def outdated(run: Run, step: Step) -> StepFinished | None:
    """The requirement was edited after the last agent that could change files had read it."""
    edited = facts_of(run).edited
    writers = [each for each in run.steps.values() if each.node.may_write]
    if edited and writers and writers[-1].seen < edited and routes(step, "fail"):
        return finished(step, "fail", "The requirement was edited. Bring the change in line with its new text.")
    return None


def _pushed(tick: Tick, journal: Journal, step: Step, candidate: Candidate) -> StepFinished | None:
    if tick.forge.tip(candidate.branch) != candidate.pull.head:
        return None  # the forge is still showing the head from before a push
    pushed = checkpoint_on(tick, checkpoint_of(journal.run), candidate.pull.head)
    move_workspace(tick, journal, pushed, Facts(landing=False))
    return finished(step, "changed", "Somebody pushed to the branch. Their commits need a proof and an approval.")


def _red_checks(tick: Tick, journal: Journal, step: Step, candidate: Candidate) -> StepFinished | None:
    if not (failures := failures_to_rework(tick, journal, candidate.pull, list(counted_checks(candidate, "failed")))):
        return None
    return finished(step, "fail", failures)


def _fix_request(tick: Tick, journal: Journal, step: Step, candidate: Candidate) -> StepFinished | None:
    if not (who := facts_of(journal.run).fix_asked_by):
        return None
    failed = list(counted_checks(candidate, "failed"))
    failures = describe_failures(tick, [check.name for check in failed], read_logs(tick, failed))
    ending = finished(step, "fail", paragraphs(f"{who} asked for a fix.", failures))
    return ending.model_copy(update={"excused": True})  # a person's wish is no failure of the run
