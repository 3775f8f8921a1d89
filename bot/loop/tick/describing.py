"""Gathers what a pull request and its commits say about a run."""

from collections.abc import Mapping
from typing import Any

from bot.engine.state import Run
from bot.forge.markup import plain
from bot.forge.wording.pull import Description
from bot.loop.facts import facts_of, outputs, requirement_of, title_of, trailer
from bot.loop.tick.context import Tick
from bot.proof.model import Proof


def describe(now: Tick, run: Run, proof: Proof, inputs: Mapping[str, Any]) -> Description:
    requirement, summary = requirement_of(run), str(inputs.get("summary") or "")
    return Description(
        title=" ".join(_fill(now.tip.config.pull_requests.title, run, summary).split())[:250],
        summary=summary,
        why=str(requirement.get("body") or ""),
        acceptance=tuple(map(str, requirement.get("acceptance") or ())),
        review=str(inputs.get("review") or ""),
        proof=proof,
        issue=facts_of(run).issue,
    )


def commit_message(now: Tick, run: Run, summary: str) -> str:
    return f"{_fill(now.tip.config.pull_requests.commit, run, summary).strip()}\n\n{trailer(run.id)}\n"


def merge_message(now: Tick, run: Run) -> tuple[str, str]:
    """The subject and the body of the commit that lands."""
    published = outputs(run, "open-pr")
    summary = next((output["summary"] for output in reversed(published) if output), "")
    subject, _, body = commit_message(now, run, summary).partition("\n")
    return subject, body.strip()


def _fill(template: str, run: Run, summary: str) -> str:
    issue = facts_of(run).issue
    title = " ".join(plain(title_of(run)).split())
    return template.format(
        title=title, summary=plain(summary[:4000]), id=plain(run.id), issue=f"#{issue}" if issue else ""
    )
