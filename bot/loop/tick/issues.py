"""Issues as requirements. Only what a maintainer wrote or vouched for reaches an agent, as the page shows it."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from bot.backlog.issue_form import read_form
from bot.engine.events import Cancelled, Noted, StepWaiting
from bot.engine.state import Run, Step
from bot.forge.commands import commands
from bot.forge.markup import fit, legible, visible
from bot.forge.snapshot import Comment, Issue
from bot.forge.wording import issue as wording
from bot.journal.journal import Journal
from bot.loop.facts import facts_of, recorded
from bot.loop.standing import Standing, digest, stood
from bot.loop.tick.context import Tick
from bot.loop.tick.revising import revise

LONGEST_COMMENT = 20_000
LONGEST_DISCUSSION = 60_000  # the newest comments are kept


def weigh_issues(now: Tick) -> None:
    """Rights are asked after once for each change to an issue."""
    control = now.control
    control.issues = {number: standing for number, standing in control.issues.items() if number in now.issues}
    control.told = {number: said for number, said in control.told.items() if number in now.issues}
    for number, issue in now.issues.items():
        standing = control.issues.get(number) or Standing(spent=_last_go_ahead(now, number))
        if standing.weighed != (state := digest(issue.labelled_at, text_digest(issue))):
            if issue.labelled_at > standing.vouched and now.conversation.can_write(issue.labelled_by):
                standing.vouched = issue.labelled_at
            standing.by_maintainer = now.conversation.can_write(issue.author)
            standing.weighed = state
        control.issues[number] = standing


def without_runs(now: Tick) -> list[tuple[Issue, Standing]]:
    """In the order of their go-aheads."""
    running = {facts_of(run).issue for run in now.unfinished}
    found = [(now.issues[number], standing) for number, standing in now.control.issues.items() if number not in running]
    return sorted(found, key=lambda each: (each[1].vouched, each[0].number))


def next_run_id(now: Tick, number: int) -> str:
    return next(run_id for run_id in _run_ids(now, number) if not now.store.has(run_id))


def take_issue(now: Tick, issue: Issue) -> tuple[dict[str, Any], dict[str, Any]]:
    """A new run's requirement and facts."""
    standing, requirement = now.control.issues[issue.number], _requirement(now, issue)
    comments = now.conversation.comments(issue.number)
    said = [(comment, _told(now, comment)) for comment in comments if _counts(now, issue, standing, comment)]
    room, discussion = LONGEST_DISCUSSION, []
    for comment, text in reversed(said):
        if text and (room := room - len(text)) >= 0:
            discussion.append({"by": comment.author, "text": text})
    now.control.heard |= {comment.id: comment.created for comment, _ in said if not commands(comment.body)}
    facts = {"origin": "issue", "issue": issue.number, "vouched": standing.vouched, "issue_text": text_digest(issue)}
    return requirement | ({"comments": discussion[::-1]} if discussion else {}), facts


def follow_issue(now: Tick, journal: Journal) -> None:
    facts = facts_of(journal.run)
    if not facts.issue or facts.landed:
        return
    if facts.issue not in now.issues:
        _cancel_if_withdrawn(now, journal, facts.issue)
        return
    if not (standing := now.control.issues.get(facts.issue)):
        return
    issue = now.issues[facts.issue]
    if standing.vouched > facts.vouched:
        replies = [] if standing.by_maintainer else _replies(now, issue, facts.vouched, standing.vouched)
        now.append(journal, *replies, recorded(vouched=standing.vouched))
    standing.spent = standing.vouched
    if text_digest(issue) != facts.issue_text and standing.trusts_text(issue):
        revise(now, journal, _requirement(now, issue))
        now.append(journal, recorded(issue_text=text_digest(issue)))


def covered(now: Tick, run: Run, step: Step) -> StepWaiting | None:
    """Asked just before a pull request is opened: a person may have taken the issue up meanwhile."""
    facts = facts_of(run)
    if not facts.issue or facts.pull or now.control.issues.get(facts.issue, Standing()).anyway:
        return None
    seen = now.issues.get(facts.issue)
    pulls = (seen and seen.covered_by) or now.conversation.covered_by(facts.issue)
    return StepWaiting(step=step.id, reason=wording.overtaken(pulls)) if pulls else None


def has_unheeded_edit(now: Tick, run: Run) -> bool:
    facts = facts_of(run)
    issue = now.issues.get(facts.issue or 0)
    return issue is not None and not run.ended and text_digest(issue) != facts.issue_text


def text_digest(issue: Issue) -> str:
    return digest(issue.title, issue.body)


def shown(now: Tick, comment: Comment) -> str:
    return now.redactor.text(fit(visible(comment.body), LONGEST_COMMENT))


def _requirement(now: Tick, issue: Issue) -> dict[str, Any]:
    body, acceptance = read_form(now.redactor.text(visible(issue.body)))
    title = now.redactor.text(legible(issue.title)).strip() or f"Issue {issue.number}"
    return {"title": title, "body": body, "acceptance": acceptance}


def _counts(now: Tick, issue: Issue, standing: Standing, comment: Comment) -> bool:
    by_author = comment.author is not None and comment.author == issue.author
    return (by_author and stood(comment, standing.vouched)) or now.conversation.can_write(comment.author)


def _told(now: Tick, comment: Comment) -> str:
    """Of commands, only the notes say anything about the work."""
    if found := commands(comment.body):
        notes = "\n\n".join(command.text.strip() for command in found if command.verb == "note")
        return now.redactor.text(fit(notes, LONGEST_COMMENT))
    return shown(now, comment)


def _replies(now: Tick, issue: Issue, after: float, until: float) -> list[Noted]:
    theirs = [each for each in now.conversation.comments(issue.number) if each.author and each.author == issue.author]
    texts = [shown(now, each) for each in theirs if stood(each, until) and not stood(each, after)]
    return [Noted(text=wording.included(issue.author, text)) for text in texts if text]


def _cancel_if_withdrawn(now: Tick, journal: Journal, number: int) -> None:
    labels, config = now.conversation.labels(number), now.tip.config.issues
    if labels and labels & {label.casefold() for label in (config.label, *config.graphs)}:
        return
    if (pull := facts_of(journal.run).pull) and now.saw(now.forge.pull(pull)).state == "merged":
        return  # that is what closed it
    now.append(journal, Cancelled(reason="The issue was closed." if labels is None else "The issue lost its label."))


def _last_go_ahead(now: Tick, number: int) -> float:
    last = None
    for run_id in _run_ids(now, number):
        if not now.store.has(run_id):
            break
        last = run_id
    return float(now.store.summary(last).facts.get("vouched", 0)) if last else 0


def _run_ids(now: Tick, number: int) -> Iterator[str]:
    """An issue may be tried again, and then has another run."""
    ids = (f"issue-{number}" if attempt == 1 else f"issue-{number}-{attempt}" for attempt in count(1))
    return (run_id for run_id in ids if run_id not in now.tip.entries and run_id not in now.tip.requirements.held)
