"""Small runs that a maintainer asks for: `ask` answers a question, and `fix` repairs a person's pull request."""

from itertools import count
from typing import Any

from bot.engine.events import Archived, Cancelled
from bot.engine.result import Checkpoint
from bot.engine.state import Run
from bot.errors import AutodevError
from bot.forge.feedback import Remark, place_of, points_at
from bot.forge.markup import strip_invisible
from bot.forge.snapshot import Comment, Pull
from bot.forge.wording import pull_request as pull_wording
from bot.forge.wording import replies as wording
from bot.forge.wording.description import without_markers
from bot.journal.journal import Journal
from bot.loop.facts import Asker, Facts, facts_event, facts_of
from bot.loop.loop_state import Reply
from bot.loop.run_state import answer_of, answer_run_id
from bot.loop.tick.admission import QueuedRequirement, start_run
from bot.loop.tick.attachments import NOT_VOUCHED_FOR, Source, attachments, is_vouched_for, linked_topic, shown_text
from bot.loop.tick.checkpoints import checkpoint_at, merged_checkpoint, move_workspace, target_tip
from bot.loop.tick.context import Tick
from bot.loop.tick.red_checks import cause_of, describe_failures, read_logs
from bot.loop.tick.rework import discussion, gather, is_maintainers, quoted
from bot.text import clip, clip_middle

MAX_DIFF_LENGTH = 30_000
MAX_EARLIER_COMMENTS = 20
_REPAIR = "Repair this pull request"


def start_answer(tick: Tick, comment: Comment, question: str) -> str:
    """Starts the read-only run that answers a maintainer's question, and returns its id.

    It is a run of its own, so the run under review keeps its commit, its place and its approval.
    """
    run_id = answer_run_id(comment.id)
    if tick.store.has(run_id):
        return run_id
    if not question:
        raise AutodevError(wording.NO_QUESTION)
    given: dict[str, Any] = {"question": question, "by": comment.author, "on": place_of(comment), "code": comment.hunk}
    given |= attachments(tick, [Source(question, comment, comment.created)], known=[comment.on])
    checkpoint = None
    if comment.on_pull:
        pull = _from_this_repository(tick.pull(comment.on))
        checkpoint = checkpoint_at(tick, pull.target, pull.head) if pull.head else None
        given |= _about_pull(tick, pull, comment, checkpoint)
    elif comment.on:
        given["issue"] = linked_topic(tick, comment.on, comment.created)
    facts = Facts(asker=Asker(on=comment.on, thread=comment.thread, url=comment.url, question=clip(question, 300)))
    queued = QueuedRequirement(run_id, clip(" ".join(question.split()), 80), {"request": given}, facts)
    start_run(tick, queued, tick.default_branch.graph("ask"), facts_event(Facts(), checkpoint))
    return run_id


def follow_answer(tick: Tick, journal: Journal) -> None:
    """A question whose run is blocked is told why, and can be asked again. Nobody would think to resume it."""
    if facts_of(journal.run).asker and journal.run.status == "blocked" and not journal.run.lease:
        tick.append(journal, Cancelled(reason=journal.run.reason))


def queue_answer(tick: Tick, journal: Journal) -> None:
    run = journal.run
    if (asker := facts_of(run).asker) and not run.archived:
        text = wording.answer(answer_of(run), run.reason, "" if asker.thread else asker.question, asker.url)
        if asker.on:
            tick.control.owed[run.id] = Reply(on=asker.on, thread=asker.thread, text=text)
            tick.keep_control()
        tick.append(journal, Archived())


def start_fix(tick: Tick, number: int, who: str, request: str, asked_at: float) -> str:
    """Starts the run that repairs a person's pull request, and returns its id."""
    pull = _from_this_repository(tick.saw(tick.forge.pull(number)))
    if pull.state != "open":
        raise AutodevError(f"The pull request is {pull.state}.")
    if pull.branch in (tick.default_branch.name, tick.config.target) or pull.branch.startswith("autodev"):
        raise AutodevError(wording.not_a_work_branch(pull.branch))
    if not tick.config.test:
        raise AutodevError(wording.NO_TEST_COMMAND)
    graph, (run_id, heeded) = tick.default_branch.graph("fix"), _next_fix(tick, number)
    checkpoint, problems = _problems(tick, pull)
    rework, heeded = gather(tick, pull, heeded)
    title = clip(request.strip().partition("\n")[0], 100) or _REPAIR
    about = linked_topic(tick, number, asked_at) if pull.url else {"title": pull.title}
    about.pop("comments", None)  # the rework has them
    given = {"requirement": {"title": title, "body": request, "by": who}, "pull_request": about, "problems": problems}
    facts = Facts(persons_pull=True, branch=pull.branch, pull=number, url=pull.url, rework=rework, heeded=heeded)
    move_workspace(tick, start_run(tick, QueuedRequirement(run_id, title, given, facts), graph), checkpoint)
    return run_id


def is_side_run(run: Run) -> bool:
    """It owns no branch and no pull request, so there is nothing to tidy or to learn when it ends."""
    facts = facts_of(run)
    return facts.persons_pull or facts.asker is not None


def _from_this_repository(pull: Pull) -> Pull:
    if pull.from_fork:
        raise AutodevError(wording.FROM_A_FORK)
    return pull


def _about_pull(tick: Tick, pull: Pull, question: Comment, checkpoint: Checkpoint | None) -> dict[str, Any]:
    earlier = [
        Remark(each, shown_text(tick, each.body))
        for each in [each for each in discussion(tick, pull) if each.body and each.id != question.id]
        if points_at(question, each) or (not question.thread and is_maintainers(tick, pull, each))
    ]
    diff = tick.repo.diff(checkpoint.base, checkpoint.commit) if checkpoint else ""
    return {
        **_description(tick, pull, question.created),
        "earlier_comments": [quoted(tick, pull, remark) for remark in earlier[-MAX_EARLIER_COMMENTS:]],
        "diff": clip_middle(tick.redactor.text(diff), MAX_DIFF_LENGTH),
    }


def _description(tick: Tick, pull: Pull, asked_at: float) -> dict[str, str]:
    """Somebody without write access can open a pull request from a branch of this repository, and edit it later."""
    if pull.url and not pull.ours:
        topic = tick.conversation.topic(pull.number)
        if not (topic and is_vouched_for(tick, topic, asked_at)):
            return {"withheld": NOT_VOUCHED_FOR}
    title = tick.redactor.text(strip_invisible(pull.title))
    return {"title": title, "description": shown_text(tick, without_markers(pull.body))}


def _next_fix(tick: Tick, number: int) -> tuple[str, tuple[str, ...]]:
    """The new run's id, and the comments that earlier fixes of this pull request have dealt with."""
    heeded: tuple[str, ...] = ()
    for attempt in count(1):
        run_id = f"fix-{number}" if attempt == 1 else f"fix-{number}-{attempt}"
        if tick.store.has(run_id):
            summary = tick.store.summary(run_id)
            heeded = Facts.model_validate(summary.facts).heeded if summary.status == "done" else heeded
        elif run_id not in tick.default_branch.entries:
            break
    return run_id, heeded


def _problems(tick: Tick, pull: Pull) -> tuple[Checkpoint, list[str]]:
    """The workspace to start from, and what is wrong with the pull request. Only a conflict brings the base in."""
    merged, conflicts = merged_checkpoint(tick, pull.target, pull.head, target_tip(tick, pull.target))
    failed = [check for check in pull.checks if check.state == "failed" and not (check.ours or cause_of(check.name))]
    problems = [
        pull_wording.conflict(pull.target, conflicts) if conflicts else "",
        describe_failures(tick, [check.name for check in failed], read_logs(tick, failed)),
    ]
    return merged if conflicts else checkpoint_at(tick, pull.target, pull.head), list(filter(None, problems))
