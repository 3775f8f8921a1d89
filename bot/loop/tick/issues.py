"""Issues as requirements. Only what a maintainer wrote or vouched for reaches an agent, as the page shows it."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from bot.backlog.issue_form import read_form
from bot.engine.events import Cancelled, Noted, StepWaiting
from bot.engine.state import Run, Step
from bot.forge.commands import commands
from bot.forge.feedback import references
from bot.forge.markup import fit, strip_invisible, visible_text
from bot.forge.snapshot import Comment, Issue
from bot.forge.wording import comments as wording
from bot.journal.journal import Journal
from bot.loop.facts import Facts, facts_event, facts_of
from bot.loop.loop_state import IssueApproval, digest, unedited_since
from bot.loop.tick.attachments import MAX_TEXT_LENGTH, Source, attach, attachments, shown_text
from bot.loop.tick.backlog_sync import revise
from bot.loop.tick.blocks import hold
from bot.loop.tick.context import Tick

MAX_DISCUSSION_LENGTH = 60_000  # the newest comments are kept
MAX_LABELLERS = 10  # people whose rights are looked up in one tick


def refresh_issue_approvals(tick: Tick) -> None:
    """Finds out who vouched for each new or changed issue. Asking for a person's rights costs a request."""
    control = tick.control
    control.issues = {number: approval for number, approval in control.issues.items() if number in tick.issues}
    control.told = {number: said for number, said in control.told.items() if number in tick.issues}
    running = {facts_of(run).issue for run in tick.unfinished}
    labellers: set[str | None] = set()
    for issue in sorted(tick.issues.values(), key=_likely_vouched_first):
        known = control.issues.get(issue.number)
        if known and known.weighed == _labelling_digest(issue):
            continue
        if issue.labelled_by not in labellers and len(labellers) >= MAX_LABELLERS and issue.number not in running:
            control.issues.setdefault(issue.number, IssueApproval(spent=_last_go_ahead(tick, issue.number)))
            continue  # until a later tick
        labellers.add(issue.labelled_by)
        approval = known or IssueApproval(spent=_last_go_ahead(tick, issue.number))
        if issue.labelled_at > approval.vouched and tick.conversation.can_write(issue.labelled_by):
            approval.vouched = issue.labelled_at
        if 0 < approval.vouched <= (issue.edited_at or 0):  # only then do the author's rights matter
            approval.by_maintainer = tick.conversation.can_write(issue.author)
        approval.weighed = _labelling_digest(issue)
        control.issues[issue.number] = approval


def _likely_vouched_first(issue: Issue) -> tuple[bool, float]:
    """An issue form labels in its author's name. Hundreds of those must not keep a maintainer's label waiting."""
    return issue.labelled_by == issue.author and not issue.by_insider, -issue.labelled_at


def _labelling_digest(issue: Issue) -> str:
    return digest(issue.labelled_at, text_digest(issue))


def without_runs(tick: Tick) -> list[tuple[Issue, IssueApproval]]:
    """In the order of their go-aheads."""
    running = {facts_of(run).issue for run in tick.unfinished}
    found = [
        (tick.issues[number], approval)
        for number, approval in tick.control.issues.items()
        if number not in running and (approval.weighed or approval.vouched)
    ]
    return sorted(found, key=lambda each: (each[1].vouched, each[0].number))


def next_run_id(tick: Tick, number: int) -> str:
    return next(run_id for run_id in _run_ids(tick, number) if not tick.store.has(run_id))


def take_issue(tick: Tick, issue: Issue) -> tuple[dict[str, Any], Facts]:
    """A new run's requirement and facts."""
    approval, requirement = tick.control.issues[issue.number], _requirement(tick, issue)
    discussed = issue.has_comments or any(comment.on == issue.number for comment in tick.view.comments)
    comments = tick.conversation.comments(issue.number) if discussed else []
    said = [(comment, _told(tick, comment)) for comment in comments if _counts(tick, issue, approval, comment)]
    room, discussion = MAX_DISCUSSION_LENGTH, []
    for comment, text in reversed(said):
        if text and (room := room - len(text)) >= 0:
            discussion.append({"by": comment.author, "text": text})
    tick.control.heard |= {comment.id: comment.created for comment, _ in said if not commands(comment.body)}
    facts = Facts(origin="issue", issue=issue.number, vouched=approval.vouched, issue_text=text_digest(issue))
    sources = [_description(tick, issue), *(source_of(tick, comment, text) for comment, text in said)]
    requirement |= attachments(tick, sources, known=[issue.number])
    return requirement | ({"comments": discussion[::-1]} if discussion else {}), facts


def follow_issue(tick: Tick, journal: Journal) -> None:
    facts = facts_of(journal.run)
    if not facts.issue or facts.landed:
        return
    if facts.awaits_label:
        is_back = facts.issue in tick.issues
        hold(tick, journal, None if is_back else f"#{facts.issue} is closed, or lacks the label.")
        if not is_back:
            return
        tick.set_facts(journal, Facts(awaits_label=False))
    if facts.issue not in tick.issues:
        _cancel_if_withdrawn(tick, journal, facts.issue)
        return
    if not (approval := tick.control.issues.get(facts.issue)):
        return
    issue = tick.issues[facts.issue]
    if approval.vouched > facts.vouched:
        by_maintainer = tick.conversation.can_write(issue.author)
        replies = [] if by_maintainer else _replies(tick, issue, facts.vouched, approval.vouched)
        tick.append(journal, *replies, facts_event(Facts(vouched=approval.vouched)))
    approval.spent = approval.vouched
    if text_digest(issue) != facts.issue_text and approval.trusts_text(issue):
        revise(tick, journal, _requirement(tick, issue))
        attach(tick, journal, [_description(tick, issue)])
        tick.set_facts(journal, Facts(issue_text=text_digest(issue)))


def covered(tick: Tick, run: Run, step: Step) -> StepWaiting | None:
    """Asked just before a pull request is opened: a person may have taken the issue up meanwhile."""
    facts = facts_of(run)
    if not facts.issue or facts.pull or tick.control.issues.get(facts.issue, IssueApproval()).anyway:
        return None
    seen = tick.issues.get(facts.issue)
    pulls = (seen and seen.covered_by) or tick.conversation.covered_by(facts.issue)
    return StepWaiting(step=step.id, reason=wording.overtaken(pulls)) if pulls else None


def has_unapproved_edit(tick: Tick, run: Run) -> bool:
    facts = facts_of(run)
    issue = tick.issues.get(facts.issue or 0)
    return issue is not None and not run.ended and text_digest(issue) != facts.issue_text


def text_digest(issue: Issue) -> str:
    return digest(issue.title, issue.body)


def _requirement(tick: Tick, issue: Issue) -> dict[str, Any]:
    body, acceptance = read_form(tick.redactor.text(visible_text(issue.body)))
    title = tick.redactor.text(strip_invisible(issue.title)).strip() or f"Issue {issue.number}"
    return {"title": title, "body": body, "acceptance": acceptance}


def source_of(tick: Tick, comment: Comment, text: str) -> Source:
    return Source(text, comment, comment.created if tick.conversation.can_write(comment.author) else None)


def _description(tick: Tick, issue: Issue) -> Source:
    """Only a maintainer's own reference vouches for what it refers to."""
    text = f"{issue.title}\n\n{visible_text(issue.body)}"
    vouches = references(text, tick.project.links.home) and tick.conversation.can_write(issue.author)
    return Source(text, issue.number, (issue.edited_at or 0) if vouches else None)


def _counts(tick: Tick, issue: Issue, approval: IssueApproval, comment: Comment) -> bool:
    by_author = comment.author is not None and comment.author == issue.author
    return (by_author and unedited_since(comment, approval.vouched)) or tick.conversation.can_write(comment.author)


def _told(tick: Tick, comment: Comment) -> str:
    """Of commands, only the notes say anything about the work."""
    if found := commands(comment.body):
        notes = "\n\n".join(command.text.strip() for command in found if command.verb == "note")
        return tick.redactor.text(fit(notes, MAX_TEXT_LENGTH))
    return shown_text(tick, comment.body)


def _replies(tick: Tick, issue: Issue, after: float, until: float) -> list[Noted]:
    theirs = [each for each in tick.conversation.comments(issue.number) if each.author and each.author == issue.author]
    texts = [
        shown_text(tick, each.body)
        for each in theirs
        if unedited_since(each, until) and not unedited_since(each, after)
    ]
    return [Noted(text=wording.included(issue.author, text)) for text in texts if text]


def _cancel_if_withdrawn(tick: Tick, journal: Journal, number: int) -> None:
    labels, config = tick.conversation.labels(number), tick.config.issues
    if labels and labels & {label.casefold() for label in (config.label, *config.graphs)}:
        return
    if (pull := facts_of(journal.run).pull) and tick.saw(tick.forge.pull(pull)).state == "merged":
        return  # that is what closed it
    tick.append(journal, Cancelled(reason="The issue was closed." if labels is None else "The issue lost its label."))


def _last_go_ahead(tick: Tick, number: int) -> float:
    last = None
    for run_id in _run_ids(tick, number):
        if not tick.store.has(run_id):
            break
        last = run_id
    return float(tick.store.summary(last).fact("vouched") or 0) if last else 0


def _run_ids(tick: Tick, number: int) -> Iterator[str]:
    """An issue may be tried again, and then has another run."""
    ids = (f"issue-{number}" if attempt == 1 else f"issue-{number}-{attempt}" for attempt in count(1))
    return (
        run_id
        for run_id in ids
        if run_id not in tick.default_branch.entries and run_id not in tick.default_branch.requirements.held
    )
