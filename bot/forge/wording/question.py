"""What the pull requests that hold no code say: a question, and the records."""

import json
from collections.abc import Mapping
from typing import Any

from bot.engine.result import Result
from bot.forge.markup import block, code, fit, inert, inline, plain
from bot.graph.model import Node
from bot.journal.markdown import bullets

RECORDS = (
    "This brings the backlog files up to date with what has happened. The repository's rules forbid a direct push.\n\n"
    "Nothing waits on it, and it gathers later records too. Merge it whenever you like."
)


def question_title(node: Node, run_title: str) -> str:
    return " ".join(plain(f"{node.title or node.id}: {run_title}".replace("?: ", "? ", 1)).split())[:250]


def question(node: Node, run_title: str, inputs: Mapping[str, Any], cause: Result | None, diff: str) -> str:
    """The one file of a question's pull request, and its description too."""
    shown = {name: value for name, value in inputs.items() if value is not None}
    if not shown and cause:
        shown = {"summary": cause.summary, "output": cause.output}
    parts = [
        f"# {inline(node.title or node.id)}",
        f"A question from {code(run_title[:200])}. {_how_to_answer(node)} Nothing here is merged.",
        *(f"## {_heading(name)}\n\n{_value(value, 3)}" for name, value in shown.items() if value),
        diff and f"## What the run has changed so far\n\n{block(diff[:60_000], 'diff')}",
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
        return bullets(map(inline, value))
    return inert(value) if isinstance(value, str) else block(json.dumps(value, indent=2, ensure_ascii=False), "json")


def _heading(name: str) -> str:
    return inline(name.replace("_", " ").capitalize())
