"""Asks somebody to review a pull request, and asks again after a rework."""

from collections.abc import Iterator
from itertools import islice

from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH
from bot.engine.state import Run
from bot.forge.protocol import ForgeRefused
from bot.forge.reviews import standing
from bot.forge.snapshot import Pull
from bot.loop.facts import facts_of
from bot.loop.tick.context import Tick

MAX_CANDIDATES = 3


def request_review(tick: Tick, run: Run, pull: Pull) -> None:
    """Those who have given a verdict, else those in the config, else whoever asked for the change."""
    reviewers = [str(review.author) for review in standing(pull.reviews, tick.voters) if not review.is_bot]
    reviewers = reviewers or [name.removeprefix("@") for name in tick.config.pull_requests.reviewers]
    if not reviewers and pull.awaits_review:  # GitHub asks code owners by itself
        return
    refusal = None
    for names in [reviewers] if reviewers else ([name] for name in islice(_requesters(tick, run), MAX_CANDIDATES)):
        try:
            tick.forge.request_review(pull.number, names)
            return
        except ForgeRefused as refused:  # such as for somebody who has left
            refusal = refused
    if refusal:
        tick.report.notices.append(tick.redactor.text(f"Nobody was asked to review {run.id}. {refusal}"))


def _requesters(tick: Tick, run: Run) -> Iterator[str]:
    """Who labelled or wrote the issue, or who last changed the backlog. For other runs, who last committed."""
    facts = facts_of(run)
    if issue := tick.issues.get(facts.issue or 0):
        yield from dict.fromkeys(filter(None, [issue.labelled_by, issue.author]))
    path = {"backlog": REQUIREMENTS_PATH, "seed": SEEDS_PATH}.get(facts.origin or "", "")
    commits = tick.forge.recent_commits(tick.default_branch.name, path)
    yield from dict.fromkeys(commit.author for commit in commits if commit.author and not commit.is_bot)
