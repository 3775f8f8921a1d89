"""Gathers what a pull request and its commits say about a run."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bot.engine.result import Result
from bot.engine.state import Run
from bot.forge.markup import TITLE_LIMIT, escape_commit_text, fit
from bot.forge.snapshot import Pull
from bot.forge.titles import CONVENTIONAL, Habit, habit_of, styled
from bot.forge.wording.description import Description
from bot.git import trees
from bot.git.isolated import EMAIL, NAME
from bot.journal.journal import Journal
from bot.loop.facts import Facts, Title, facts_of
from bot.loop.run_state import (
    TRAILER,
    Requirement,
    agent_results,
    checkpoint_of,
    published_summary,
    requirement_input,
    requirement_of,
    texts_in,
    title_of,
    trailer,
    writer_output,
    writer_results,
)
from bot.loop.tick.backlog_records import MESSAGE as RECORDS_MESSAGE
from bot.loop.tick.context import Tick
from bot.proof.model import Proof
from bot.text import clip

SUMMARY_IN_COMMIT = 4_000  # characters
MAX_SUBJECT, BODY_WIDTH = 100, 72  # commitlint refuses longer lines

_TEMPLATE = re.compile(r"(?i)pull_request_template(\.md|\.txt)?")
_LINT_CONFIG = re.compile(r"\.commitlintrc.*|commitlint\.config\..*|\.?cz\.(toml|json|yaml)|semantic\.ya?ml")


def describe(tick: Tick, run: Run, proof: Proof, inputs: Mapping[str, Any]) -> Description:
    # Redacted before they are escaped, which would hide a secret from the redactor and not from a reader.
    requirement, checkpoint = Requirement.read(tick.redactor.value(requirement_input(run))), checkpoint_of(run)
    changes = tick.repo.changes(checkpoint.base, checkpoint.commit)
    people = [person.rpartition(" <")[0] for person in people_between(tick, checkpoint.base, checkpoint.parents[0])]
    template = next(iter(_settings_files(tick, _TEMPLATE)), "")
    return Description(
        summary=str(inputs.get("summary") or ""),
        why=requirement.body,
        acceptance=requirement.acceptance,
        review=str(inputs.get("review") or ""),
        proof=Proof.model_validate(tick.redactor.value(proof.model_dump())),
        issue=facts_of(run).issue,
        size=(len(changes), sum(change.added for change in changes), sum(change.removed for change in changes)),
        results=[(by, Result.model_validate(tick.redactor.value(each.model_dump()))) for by, each in _results(run)],
        notices=(f"Has commits by {', '.join(people[:10])}.",) if people else (),
        template=(tick.default_branch.text(template) or "") if template else "",
        filled_template=tick.redactor.text(writer_output(run, "description")),
        unplanned=tuple(texts_in(inputs.get("unplanned"))),
        course=str(inputs.get("course") or ""),
    )


def title_for(tick: Tick, run: Run, inputs: Mapping[str, Any]) -> Title:
    """The title that the graph gives, such as an approved spec's, or the requirement's. It is styled only once."""
    source = _one_line(tick, str(inputs.get("title") or title_of(run)))
    known = facts_of(run).title
    styled = known.styled if known and known.source == source else _styled(tick, run, source, _habit(tick, run))
    written = _fill(tick.config.pull_requests.title, run, source, styled, str(inputs.get("summary") or ""))
    return Title(source=source, styled=styled, written=fit(" ".join(written.split()), TITLE_LIMIT))


def persons_title(tick: Tick, run: Run, pull: Pull) -> str:
    """The pull request's title, if a person has changed it."""
    if known := facts_of(run).title:
        ours = known.written
    else:  # it was opened before titles were recorded
        source = _one_line(tick, title_of(run))
        filled = _fill(tick.config.pull_requests.title, run, source, source, published_summary(run))
        ours = fit(" ".join(filled.split()), TITLE_LIMIT)
    return "" if pull.title == ours else pull.title


def make_title_conventional(tick: Tick, journal: Journal, pull: Pull) -> bool:
    """For a check that refuses the title. False if the title is a person's, or is conventional already."""
    run, known = journal.run, facts_of(journal.run).title
    if not known or persons_title(tick, run, pull) or CONVENTIONAL.has_prefix(pull.title):
        return False
    styled = _styled(tick, run, known.source, CONVENTIONAL)
    tick.forge.edit_pull(pull.number, styled, None)
    tick.set_facts(journal, Facts(title=Title(source=known.source, styled=styled, written=styled)))
    tick.saw(replace(pull, title=styled))
    return True


def commit_message(tick: Tick, run: Run, title: Title | None, summary: str, subject: str = "") -> str:
    """`subject` replaces the one that the template gives."""
    source = title.source if title else _one_line(tick, title_of(run))
    filled = _fill(tick.config.pull_requests.commit, run, source, title.styled if title else source, summary)
    ours, newline, body = filled.partition("\n")
    return f"{subject or ours}{newline}{body}\n\n{trailer(run.id)}\n"


def merge_message(tick: Tick, run: Run, pull: Pull, base: str) -> tuple[str, str]:
    """The subject and the body of the commit that lands. After a squash, nothing else credits people's commits."""
    message = commit_message(tick, run, facts_of(run).title, published_summary(run), persons_title(tick, run, pull))
    subject, _, body = message.partition("\n")
    trailers = [f"Co-authored-by: {person}" for person in people_between(tick, base, pull.head)]
    if tick.config.pull_requests.sign_off:
        trailers.append(f"Signed-off-by: {NAME} <{EMAIL}>")
    return f"{subject} (#{pull.number})" if pull.url else subject, "\n".join([body.strip(), *trailers])


def _results(run: Run) -> list[tuple[str, Result]]:
    """Each agent's latest result. Of those that came before any file was changed, only the warnings count."""
    writers = writer_results(run)
    first_change = min((step.born for step, _ in writers), default=0)
    latest: dict[object, tuple[str, Result]] = {}
    for step, result in agent_results(run):
        by = getattr(step.node, "role", "") or step.path
        latest[step.frame.id, step.path] = by, result if step.born >= first_change else Result(warnings=result.warnings)
    # A later attempt may just not have repeated a warning.
    shown = {text for _, result in latest.values() for text in result.warnings}
    earlier = [text for _, result in writers for text in result.warnings if text not in shown]
    latest["earlier"] = "an earlier attempt", Result(warnings=tuple(reversed(earlier)))
    rework = facts_of(run).rework
    sources = (requirement_input(run), rework.briefing if rework else {})
    unseen = [text for source in sources for text in texts_in(source.get("images_not_shown"))]
    return [*latest.values(), ("autodev", Result(not_checked=tuple(unseen)))]


def _settings_files(tick: Tick, name: re.Pattern[str]) -> list[str]:
    """The default branch's files of that name, in the folders where GitHub looks for settings."""
    paths = trees.entries(tick.repo.isolated, tick.default_branch.commit, ".", ".github/", "docs/")
    return [path for path in paths if name.fullmatch(path.rpartition("/")[2])]


def _habit(tick: Tick, run: Run) -> Habit:
    if _settings_files(tick, _LINT_CONFIG):
        return CONVENTIONAL
    commits = tick.forge.recent_commits(checkpoint_of(run).target)
    own = (f"\n{TRAILER}: ", RECORDS_MESSAGE)
    return habit_of(each.message for each in commits if not (each.is_bot or any(mark in each.message for mark in own)))


def _styled(tick: Tick, run: Run, source: str, habit: Habit) -> str:
    """The implementer knows best what kind of change it made, so its title is taken if that has the usual prefix."""
    proposed = _one_line(tick, writer_output(run, "title"))
    if habit.has_prefix(proposed) and not habit.has_prefix(source) and source == _one_line(tick, title_of(run)):
        return clip(proposed, MAX_SUBJECT)
    checkpoint = checkpoint_of(run)
    paths = [change.path for change in tick.repo.changes(checkpoint.base, checkpoint.commit)]
    title = styled(source, habit, paths, requirement_of(run).tags)
    return clip(title, MAX_SUBJECT) if habit.form else title


def _one_line(tick: Tick, title: str) -> str:
    return " ".join(escape_commit_text(tick.redactor.text(title)).split())


def people_between(tick: Tick, base: str, head: str) -> list[str]:
    """The authors of the branch's commits that are not the system's, as `name <address>`."""
    if base == head:
        return []
    theirs = ("--no-merges", "--invert-grep", f"--grep=^{TRAILER}: ", "--reverse", "--format=%an <%ae>")
    log = tick.repo.isolated.run("log", *theirs, f"{base}..{head}", "--").decode(errors="replace")
    return list(dict.fromkeys(filter(None, log.split("\n"))))


def _fill(template: str, run: Run, source: str, styled: str, summary: str) -> str:
    """A template that puts words of its own before the title has the title as it was given."""
    issue = facts_of(run).issue
    filled = template.format(
        title=styled if template.startswith("{title}") else source,
        summary=escape_commit_text(_wrapped(summary[:SUMMARY_IN_COMMIT])),
        id=escape_commit_text(run.id),
        issue=f"#{issue}" if issue else "",
    )
    return filled.strip() or styled


def _wrapped(text: str) -> str:
    lines = (
        textwrap.fill(line, BODY_WIDTH, break_long_words=False, break_on_hyphens=False) for line in text.split("\n")
    )
    return "\n".join(lines)
