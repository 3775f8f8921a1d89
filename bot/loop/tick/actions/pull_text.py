"""Gathers what a pull request and its commits say about a run."""

from collections.abc import Mapping
from typing import Any

from bot.engine.state import Run
from bot.forge.markup import TITLE_LIMIT, escape_commit_text, fit
from bot.forge.snapshot import Pull
from bot.forge.wording.pull_request import Description
from bot.git.isolated import EMAIL, NAME
from bot.loop.run_state import (
    TRAILER,
    Requirement,
    checkpoint_of,
    facts_of,
    published_summary,
    requirement_input,
    title_of,
    trailer,
)
from bot.loop.tick.context import Tick
from bot.proof.model import Proof

SUMMARY_IN_COMMIT = 4_000  # characters


def describe(tick: Tick, run: Run, proof: Proof, inputs: Mapping[str, Any]) -> Description:
    # Redacted before they are escaped, which would hide a secret from the redactor and not from a reader.
    given, inputs = tick.redactor.value([requirement_input(run), dict(inputs)])
    requirement = Requirement.read(given)
    summary, checkpoint = str(inputs.get("summary") or ""), checkpoint_of(run)
    changes = tick.repo.changes(checkpoint.base, checkpoint.commit)
    return Description(
        title=fit(" ".join(_fill(tick, tick.config.pull_requests.title, run, summary).split()), TITLE_LIMIT),
        summary=summary,
        why=requirement.body,
        acceptance=requirement.acceptance,
        review=str(inputs.get("review") or ""),
        proof=Proof.model_validate(tick.redactor.value(proof.model_dump())),
        issue=facts_of(run).issue,
        unplanned=tuple(map(str, unplanned)) if isinstance(unplanned := inputs.get("unplanned"), list) else (),
        course=str(inputs.get("course") or ""),
        size=(len(changes), sum(change.added for change in changes), sum(change.removed for change in changes)),
        people=tuple(person.rpartition(" <")[0] for person in _people(tick, checkpoint.base, checkpoint.parents[0])),
    )


def commit_message(tick: Tick, run: Run, summary: str) -> str:
    return f"{_fill(tick, tick.config.pull_requests.commit, run, summary)}\n\n{trailer(run.id)}\n"


def merge_message(tick: Tick, run: Run, pull: Pull, base: str) -> tuple[str, str]:
    """The subject and the body of the commit that lands. After a squash, nothing else credits people's commits."""
    summary = published_summary(run)
    subject, _, body = commit_message(tick, run, summary).partition("\n")
    trailers = [f"Co-authored-by: {person}" for person in _people(tick, base, pull.head)]
    if tick.config.pull_requests.sign_off:
        trailers.append(f"Signed-off-by: {NAME} <{EMAIL}>")
    return f"{subject} (#{pull.number})" if pull.url else subject, "\n".join([body.strip(), *trailers])


def _people(tick: Tick, base: str, head: str) -> list[str]:
    """The authors of the branch's commits that are not the system's, as `name <address>`."""
    if base == head:
        return []
    theirs = ("--no-merges", "--invert-grep", f"--grep=^{TRAILER}: ", "--reverse", "--format=%an <%ae>")
    log = tick.repo.isolated.run("log", *theirs, f"{base}..{head}", "--").decode(errors="replace")
    return list(dict.fromkeys(filter(None, log.split("\n"))))


def _fill(tick: Tick, template: str, run: Run, summary: str) -> str:
    issue = facts_of(run).issue
    title = " ".join(escape_commit_text(tick.redactor.text(title_of(run))).split())
    summary = escape_commit_text(summary[:SUMMARY_IN_COMMIT])
    filled = template.format(
        title=title, summary=summary, id=escape_commit_text(run.id), issue=f"#{issue}" if issue else ""
    )
    return filled.strip() or title
