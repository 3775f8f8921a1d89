"""The wording of everything that the bot says on a forge. Text from users and models goes through `markup`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bot.engine.result import Result, Usage
from bot.engine.state import Run
from bot.forge.markup import block, code, fit, inert, inline, plain
from bot.graph.model import Node
from bot.proof.model import Declaration, Proof

RECORDS = (
    "This brings the backlog files up to date with what has happened. The repository's rules forbid a direct push.\n\n"
    "Nothing waits on it, and it gathers later records too. Merge it whenever you like."
)
_MARKS = {"passed": "✅", "weaker": "⚠️", "declared": "📣", "skipped": "➖", "undeclared": "❌", "failed": "❌"}
_PART = 6_000  # so that no one part can crowd the proof out of a pull request


@dataclass(frozen=True)
class Description:
    title: str
    summary: str
    why: str
    acceptance: tuple[str, ...]
    review: str
    proof: Proof
    issue: int | None


def pull_body(change: Description) -> str:
    """Declarations come first: they are where the proof rests on the agent's word."""
    proof = change.proof
    parts = [
        _section("Declared by the agent, for you to judge", _bullets(map(_declaration, proof.declares))),
        _section("What", inert(change.summary)),
        _section("Why", "\n\n".join(filter(None, [_why(change), _bullets(map(inline, change.acceptance))]))),
        _section("Proof", proof_table(proof)),
        _section("Noticed by the system", _bullets(map(inline, proof.notices))),
        _section("Agent review", inert(change.review)),
        "---\n**Approve** to have this exact commit merged. **Request changes** to send it back with your comments.",
    ]
    return fit("\n\n".join(filter(None, parts)))


def proof_table(proof: Proof) -> str:
    rows = [
        f"| {inline(row.name)} | {_MARKS[row.verdict]} {row.verdict} | {inline(row.detail)} |" for row in proof.rows
    ]
    observed = f"autodev ran these itself, in a clean checkout of tree `{proof.tree[:10]}`."
    return "\n".join(["| Check | Result | Observed |", "| --- | --- | --- |", *rows, "", observed])


def question_title(node: Node, run_title: str) -> str:
    return " ".join(plain(f"{node.title or node.id}: {run_title}".replace("?: ", "? ", 1)).split())[:250]


def question(node: Node, run_title: str, inputs: Mapping[str, Any], cause: Result | None) -> str:
    """The one file of a question's pull request, and its description too."""
    shown = {name: value for name, value in inputs.items() if value is not None}
    if not shown and cause:
        shown = {"summary": cause.summary, "output": cause.output}
    parts = [
        f"# {inline(node.title or node.id)}",
        f"A question from {code(run_title[:200])}. {_how_to_answer(node)} This pull request is then closed unmerged.",
        *(f"## {_heading(name)}\n\n{_value(value, 3)}" for name, value in shown.items() if value),
    ]
    return fit("\n\n".join(parts), 60_000) + "\n"


def status(run: Run, report: str | None, links: Sequence[str]) -> str:
    lines = [_headline(run), *([f"> [!WARNING]\n> {inline(report)}"] if report else [])]
    if run.status == "blocked":
        lines.append(_evidence(run))
        lines.append("To go on, put that right and comment `/autodev resume`. `/autodev note TEXT` tells the next")
        lines[-1] += " agent something first, and `/autodev cancel` gives up."
    lines += [f"Pull request: {link}" for link in links]
    lines.append(f"<sub>autodev run {code(run.id[:200])} · {spend(run.usage)}</sub>")
    return fit("\n\n".join(filter(None, lines)))


def spend(usage: Usage) -> str:
    return f"{usage.tokens:,} tokens" + (f" · ${usage.usd:.2f}" if usage.usd else "")


def awaiting_review(node: Node, held: Sequence[str]) -> str:
    click = ' GitHub is holding its checks until a maintainer clicks "Approve workflows to run".' if held else ""
    return f"It needs a maintainer's review: {' or '.join(getattr(node, 'outcomes', ()))}.{click}"


def conflict(with_what: str, paths: Sequence[str]) -> str:
    return (
        f"The change conflicts with {with_what} in {', '.join(paths[:20])}. Both sides are merged into the workspace, "
        "with conflict markers. Resolve them, and keep what both sides meant."
    )


def red_check(name: str, log: str) -> str:
    return f'The check "{name}" fails on the pull request. The end of its log:\n{log[-8_000:] or "(none to be had)"}'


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


def _headline(run: Run) -> str:
    reason = fit(inert(run.reason or ""), _PART)
    if run.paused and not run.ended:
        return "⏸️ **Paused.** Comment `/autodev resume` to go on."
    return {
        "running": "⚙️ **Working.**",
        "waiting": f"⏳ **Waiting.** {reason}",
        "blocked": f"🛑 **Blocked.** {reason}",
        "done": f"✅ **Done.** {reason}",
        "cancelled": f"🚫 **Cancelled.** {reason}",
    }[run.status].strip()


def _evidence(run: Run) -> str:
    """The setbacks that led here."""
    results = [(step.path, step.result) for step in run.steps.values() if step.result]
    setbacks = [(path, result) for path, result in results if result.outcome in ("fail", "needs_revision", "reject")]
    lines = [f"{code(path)} {result.outcome}: {fit(inline(result.summary), 600)}" for path, result in setbacks[-8:]]
    return _section("What led here", _bullets(lines))


def _how_to_answer(node: Node) -> str:
    outcomes = getattr(node, "outcomes", ())
    ways = {"approve": "**Approve** says yes", "reject": "**Request changes** says no, with your note"}
    said = [ways[outcome] for outcome in outcomes if outcome in ways]
    if others := [code(outcome) for outcome in outcomes if outcome not in ways]:
        said.append(f"a review that starts with `/autodev decide OUTCOME` gives {' or '.join(others)}")
    return f"Answer with a review: {'; '.join(said)}."


def _declaration(declared: Declaration) -> str:
    what = (
        "No test fails without this change" if declared.kind == "no-failing-test" else f"Changes {code(declared.test)}"
    )
    covers = f" (covers {declared.covered}: {', '.join(map(code, declared.covers))})" if declared.covered > 1 else ""
    return f"{what}{covers}: {inline(declared.reason)}"


def _why(change: Description) -> str:
    # Not a closing keyword: the system closes the issue itself, once the merge is real.
    return f"Asked for in #{change.issue}." if change.issue else fit(inert(change.why), 1_500)


def _value(value: Any, depth: int) -> str:
    if isinstance(value, dict) and depth <= 4:
        fields = ((name, part) for name, part in value.items() if part not in (None, "", [], {}))
        return "\n\n".join(f"{'#' * depth} {_heading(name)}\n\n{_value(part, depth + 1)}" for name, part in fields)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return _bullets(map(inline, value))
    return inert(value) if isinstance(value, str) else block(json.dumps(value, indent=2, ensure_ascii=False), "json")


def _heading(name: str) -> str:
    return inline(name.replace("_", " ").capitalize())


def _section(heading: str, text: str) -> str:
    return f"### {heading}\n\n{fit(text, _PART)}" if text else ""


def _bullets(items: Any) -> str:
    return "\n".join(f"- {item}" for item in items)
