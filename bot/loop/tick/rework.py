"""A round of rework: what maintainers said on the pull request goes to the agents, and each point gets a reply."""

from collections.abc import Collection, Sequence
from typing import Any

from bot.engine.names import safe_name
from bot.engine.state import Run
from bot.forge.commands import spoken_text
from bot.forge.feedback import Remark, note_of, place_of, points_at, points_in
from bot.forge.snapshot import Comment, Pull, Review
from bot.forge.wording import replies as wording
from bot.journal.journal import Journal
from bot.loop.facts import Facts, Point, ReviewRound, facts_of
from bot.loop.loop_state import Reply
from bot.loop.run_state import answer_run_id, replies_of
from bot.loop.tick.attachments import Source, attachments, shown_text
from bot.loop.tick.context import Tick
from bot.text import clip

MAX_POINTS = 40  # the agent reads any further ones too, but they get no reply
_QUOTE_LIMIT = 300


def begin_rework(tick: Tick, journal: Journal, pull: Pull, objection: Review | None = None) -> str:
    """Records what has been said since the last rework for every agent of this one, and returns it as a note."""
    facts = facts_of(journal.run)
    rework, heeded = gather(tick, pull, facts.heeded, objection)
    rework.since = journal.run.seq
    tick.set_facts(journal, Facts(rework=rework, heeded=heeded, fix_asked_by=None, landing=False))
    return str(rework.briefing.get("said", ""))


def rework_with_comments(tick: Tick, journal: Journal) -> None:
    """A rework for a conflict or a red check also gets what maintainers have said."""
    facts = facts_of(journal.run)
    if facts.pull and not facts.rework:
        begin_rework(tick, journal, tick.pull(facts.pull))


def gather(
    tick: Tick, pull: Pull, heeded: Collection[str], objection: Review | None = None
) -> tuple[ReviewRound, tuple[str, ...]]:
    """The rework that a pull request's discussion asks for, and all that has been heeded once it is under way."""
    everything = discussion(tick, pull)
    new = [each for each in everything if _key(each) not in heeded and is_maintainers(tick, pull, each)]
    new.sort(key=lambda each: not objection or each.review != objection.id)  # the request for changes leads
    remarks = remarks_in(tick, new)
    pointed = [each for each in everything if each not in new and any(points_at(mine, each) for mine in new)]
    context = [Remark(each, shown_text(tick, each.body)) for each in pointed]
    points = _points(tick, pull, remarks)
    sources = [Source(each.text, each.comment, each.comment.created) for each in remarks]
    sources += [Source(each.text, each.comment, None) for each in context]
    briefing: dict[str, Any] = {
        "said": note_of(remarks, objection.author if objection else None),
        "points": [
            {"point": n, "by": each.by, "begins": each.quote if len(points) > 1 else "(all that was said)"}
            for n, each in enumerate(points, 1)
        ],
        "pointed_at": [quoted(tick, pull, remark) for remark in context],
        **attachments(tick, sources, known=[pull.number]),
    }
    rework = ReviewRound(
        head=pull.head, points=points, briefing={name: part for name, part in briefing.items() if part}
    )
    return rework, tuple(dict.fromkeys([*heeded, *map(_key, new)]))


def discussion(tick: Tick, pull: Pull) -> list[Comment]:
    """All that was said on a pull request, oldest first, but for reviews that were dismissed."""
    said = [*tick.conversation.comments(pull.number), *review_comments(tick, pull, pull.reviews)]
    return sorted(said, key=lambda comment: comment.created)


def review_comments(tick: Tick, pull: Pull, reviews: Sequence[Review]) -> list[Comment]:
    """The text of each review, followed by its inline comments."""
    standing = [review for review in reviews if review.state != "dismissed"]
    inline = tick.conversation.inline_comments(pull.number) if standing and pull.has_threads else []
    comments = []
    for review in standing:
        comments += [review.as_comment(pull), *(each for each in inline if each.review == review.id)]
    return comments


def remarks_in(tick: Tick, comments: Sequence[Comment]) -> list[Remark]:
    texts = (spoken_text(shown_text(tick, comment.body)) for comment in comments)
    return [Remark(comment, text) for comment, text in zip(comments, texts, strict=True) if text]


def is_maintainers(tick: Tick, pull: Pull, comment: Comment) -> bool:
    """Whether it is by a person with write access, or by an account in `reviewers`."""
    if comment.ours or not comment.author:
        return False
    # What a review says of its author's rights can be wrong, so it counts only when the forge cannot be asked.
    flagged = any(review.author == comment.author and review.can_write for review in pull.reviews)
    listed = comment.author.lower() in tick.voters
    return listed or tick.conversation.can_write(comment.author, if_unknown=flagged)


def quoted(tick: Tick, pull: Pull, remark: Remark) -> dict[str, Any]:
    """An earlier comment as an agent gets it, with how far its author is to be trusted."""
    comment = remark.comment
    role = "you" if comment.ours else "a maintainer" if is_maintainers(tick, pull, comment) else "not a maintainer"
    return {"by": f"{comment.author} ({role})", "on": place_of(comment), "text": remark.text}


def queue_replies(tick: Tick, run: Run, pull: Pull, head: str, report: str = "") -> None:
    """Once a rework is published: a reply in each thread, and one comment for the other points."""
    facts = facts_of(run)
    if not (rework := facts.rework) or not (rework.points or report):
        return
    replies, key = tick.redactor.value(replies_of(run, rework.since)), f"{safe_name(run.id)}:{rework.since}"
    answered = [(point, replies.get(str(number), "")) for number, point in enumerate(rework.points, 1)]
    if facts.persons_pull:  # its review was not addressed to the bot, so only what was dealt with gets a reply
        answered = [(point, reply) for point, reply in answered if reply]
    changes = wording.changes(rework.head, head, tick.project.links.changes(pull.number, rework.head, head))
    for point, reply in answered:
        if point.thread:
            text = wording.in_thread(reply, changes)
            tick.control.owed[f"{key}:{point.thread}"] = Reply(on=pull.number, thread=point.thread, text=text)
    others = [(point.by, point.quote, reply) for point, reply in answered if not point.thread]
    text = wording.reworked(changes, others, in_threads=len(answered) - len(others), report=report)
    tick.control.owed[key] = Reply(on=pull.number, text=text)
    tick.keep_control()


def _key(comment: Comment) -> str:
    """A review is heeded as a whole. A comment that has been edited is new again."""
    return comment.review or f"comment {comment.id} {comment.edited or ''}".strip()


def _points(tick: Tick, pull: Pull, remarks: Sequence[Remark]) -> tuple[Point, ...]:
    """What needs a reply. An approval's text, a resolved thread and a question that has had its answer need none."""
    approvals = {review.id for review in pull.reviews if review.state == "approved"}
    points: dict[object, Point] = {}
    for remark in remarks:
        comment = remark.comment
        is_approval = comment.kind == "review" and comment.review in approvals
        if not (is_approval or comment.resolved or tick.store.has(answer_run_id(comment.id))):
            for text in points_in(remark):
                quote = clip(": ".join(filter(None, [place_of(comment), " ".join(text.split())])), _QUOTE_LIMIT)
                point = Point(by=comment.author or "", quote=quote, thread=comment.thread)
                points[comment.thread or (_key(comment), text)] = point
    return tuple(points.values())[:MAX_POINTS]
