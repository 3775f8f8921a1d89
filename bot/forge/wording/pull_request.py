"""What pull requests say: those with code, those that ask a question, and what is said of review and merge."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bot.engine.result import Result
from bot.forge.markup import code, code_block, escape_commit_text, escape_line, escape_markdown, fit
from bot.forge.wording.comments import PART_LIMIT
from bot.graph.model import Node
from bot.journal.markdown import bullets, table
from bot.proof.model import Declaration, Proof
from bot.text import plural, section

_MARKS = {"passed": "✅", "weaker": "⚠️", "declared": "📣", "skipped": "➖", "undeclared": "❌", "failed": "❌"}
_GLANCE = 400  # characters of the summary, and of the requirement, that come before the proof
_PATHS = 100
_LOGS = 9_000  # characters of all failing checks' logs together

PUSHED_WITHOUT_ROUTE = (
    "Somebody pushed to the branch, and this run's graph has no `changed` edge by which their commits could be proved. "
    "Request changes, or take those commits off again."
)


@dataclass(frozen=True)
class Description:
    title: str
    summary: str
    why: str
    acceptance: tuple[str, ...]
    review: str
    proof: Proof
    issue: int | None
    size: tuple[int, int, int]  # files, lines added and lines removed
    people: tuple[str, ...] = ()  # who else has commits in it
    unplanned: tuple[str, ...] = ()  # paths outside a plan that a person approved
    course: str = ""  # how it got here


def pull_body(change: Description) -> str:
    """Declarations come first: they are where the proof rests on the agent's word."""
    proof, (files, added, removed) = change.proof, change.size
    people = [f"Has commits by {', '.join(change.people[:10])}."] if change.people else []
    notices = [text for text in proof.notices if not (change.unplanned and text.startswith("Outside the plan"))]
    what, why = _glance(change.summary), _glance(change.why)
    # Not a closing keyword: the system closes the issue itself, once the merge is real.
    reason = f"Asked for in #{change.issue}." if change.issue else escape_line(why)
    parts = [
        _section("Declared by the agent, for you to judge", bullets(map(_declaration, proof.declares))),
        _section("Changed outside the plan", _unplanned(change.unplanned)),
        f"**What:** {escape_line(what or change.title)}",
        reason and f"**Why:** {reason}",
        f"**Size:** {plural(files, 'file')}, +{added:,} −{removed:,}",
        _section("Proof", proof_table(proof)),
        _section("Noticed by the system", bullets(map(escape_line, [*notices, *people]))),
        _section("Acceptance criteria", bullets(map(escape_line, change.acceptance))),
        _section("How it got here", escape_markdown(change.course)),
        _folded("The whole summary", change.summary if what != change.summary.strip() else ""),
        _folded("The whole requirement", change.why if why != change.why.strip() and not change.issue else ""),
        _folded("The agent reviewer's opinion", change.review),
        "---\n**Approve** to have this exact commit merged. **Request changes** to send it back with your comments.",
    ]
    return fit("\n\n".join(filter(None, parts)))


def proof_table(proof: Proof) -> str:
    rows = [
        (escape_line(row.name), f"{_MARKS[row.verdict]} {row.verdict}", escape_line(row.detail)) for row in proof.rows
    ]
    observed = f"autodev ran these itself, in a clean checkout of tree `{proof.tree[:10]}`."
    return f"{table(('Check', 'Result', 'Observed'), rows)}\n\n{observed}"


def awaiting_review(node: Node, held: Sequence[str], uncounted: str = "") -> str:
    outcomes = getattr(node, "outcomes", ())
    words = [f"It needs a maintainer's review: {' or '.join(outcomes)}."]
    if set(outcomes) - {"approve", "reject"}:
        words.append("Start the review with `/autodev decide OUTCOME`.")
    if uncounted:
        words.append(f"The last one does not count: {uncounted}.")
    if held:
        words.append('GitHub is holding its checks until a maintainer clicks "Approve workflows to run".')
    return " ".join(words)


def conflict(with_what: str, paths: Sequence[str]) -> str:
    return (
        f"The change conflicts with {with_what} in {', '.join(paths[:20])}. Both sides are merged into the workspace, "
        "with conflict markers. Resolve them, and keep what both sides meant."
    )


def red_checks(names: Sequence[str], logs: Sequence[tuple[str, str]]) -> str:
    ends = [f'The end of the log of "{name}":\n{log[-_LOGS // len(logs) :] or "(none)"}' for name, log in logs]
    return "\n\n".join([f"These checks fail on the pull request: {', '.join(names[:20])}.", *ends])


def proved_with(target: str) -> str:
    return f"Proved with {target} merged in"


def thrown_out(times: int) -> str:
    return (
        f"The pull request has left the merge queue {times} times without being merged, though its merge passes the "
        "proof. Its timeline says why. Resuming puts it in the queue again."
    )


def taken_out(person: str) -> str:
    return f"{person} took the pull request out of the merge queue. Resuming puts it in again."


def lost_races(count: int, target: str) -> str:
    return (
        f"{target} has moved {count} times while this merge was being proved. autodev keeps trying; "
        "a merge queue would end the race."
    )


def moved_under(target: str, passed: bool | None) -> str:
    outcome = {
        None: "It is being proved now.",
        True: "It has been proved since, and passes.",
        False: f"Its tests FAIL, so {target} needs a fix or a revert.",
    }[passed]
    return f"{target} moved during the merge, so the tree that landed is not the one that was proved. {outcome}"


def _declaration(declared: Declaration) -> str:
    what = (
        "No test fails without this change" if declared.kind == "no-failing-test" else f"Changes {code(declared.test)}"
    )
    covers = f" (covers {declared.covered}: {', '.join(map(code, declared.covers))})" if declared.covered > 1 else ""
    return f"{what}{covers}: {escape_line(declared.reason)}"


def _unplanned(paths: Sequence[str]) -> str:
    more = [f"and {len(paths) - _PATHS:,} more"] if len(paths) > _PATHS else []
    listed = bullets([*map(code, paths[:_PATHS]), *more])
    return listed and f"Approving confirms that these belong in the change.\n\n{listed}"


def _glance(text: str) -> str:
    """The opening paragraph, or as much of it as is read at a glance."""
    opening = text.strip().partition("\n\n")[0]
    return opening if len(opening) <= _GLANCE else opening[:_GLANCE].rsplit(" ", 1)[0] + " …"


def _folded(heading: str, text: str) -> str:
    return (
        f"<details><summary>{heading}</summary>\n\n{fit(escape_markdown(text), PART_LIMIT)}\n\n</details>"
        if text.strip()
        else ""
    )


def _section(heading: str, text: str) -> str:
    return section(f"### {heading}", fit(text, PART_LIMIT))


RECORDS = (
    "This brings the backlog files up to date with what has happened. The repository's rules forbid a direct push.\n\n"
    "Nothing waits on it, and it gathers later records too. Merge it whenever you like."
)


def question_title(node: Node, run_title: str) -> str:
    return " ".join(escape_commit_text(f"{node.title or node.id}: {run_title}".replace("?: ", "? ", 1)).split())[:250]


def question(node: Node, run_title: str, inputs: Mapping[str, Any], cause: Result | None, diff: str) -> str:
    """The one file of a question's pull request, and its description too."""
    shown = {name: value for name, value in inputs.items() if value is not None}
    if not shown and cause:
        shown = {"summary": cause.summary, "output": cause.output}
    parts = [
        f"# {escape_line(node.title or node.id)}",
        f"A question from {code(run_title[:200])}. {_how_to_answer(node)} Nothing here is merged.",
        *(f"## {_heading(name)}\n\n{_value(value, 3)}" for name, value in shown.items() if value),
        diff and f"## What the run has changed so far\n\n{code_block(diff[:60_000], 'diff')}",
    ]
    return fit("\n\n".join(filter(None, parts)), 60_000) + "\n"


def _how_to_answer(node: Node) -> str:
    outcomes = getattr(node, "outcomes", ())
    ways = {"approve": "**Approve** says yes", "reject": "**Request changes** says no, with your note"}
    said = [ways[outcome] for outcome in outcomes if outcome in ways]
    if others := [code(outcome) for outcome in outcomes if outcome not in ways]:
        said.append(f"a review that starts with `/autodev decide OUTCOME` gives {' or '.join(others)}")
    return f"Answer with a review: {'; '.join(said)}."


def _value(value: Any, depth: int) -> str:
    if isinstance(value, dict) and depth <= 4:
        fields = ((name, part) for name, part in value.items() if part not in (None, "", [], {}))
        return "\n\n".join(f"{'#' * depth} {_heading(name)}\n\n{_value(part, depth + 1)}" for name, part in fields)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return bullets(map(escape_line, value))
    return (
        escape_markdown(value)
        if isinstance(value, str)
        else code_block(json.dumps(value, indent=2, ensure_ascii=False), "json")
    )


def _heading(name: str) -> str:
    return escape_line(name.replace("_", " ").capitalize())
