"""What is said of a pull request's review and merge, and the pull requests that hold no code."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from bot.engine.result import Result
from bot.forge.markup import code, code_block, escape_commit_text, escape_line, fit
from bot.forge.wording.comments import prose
from bot.graph.model import Node
from bot.text import bullets

_LOGS = 9_000  # characters of all failing checks' logs together

PUSHED_WITHOUT_ROUTE = (
    "Somebody pushed to the branch, and this run's graph has no `changed` edge by which their commits could be proved. "
    "Request changes, or take those commits off again."
)


def awaiting_review(node: Node, held: Sequence[str], uncounted: str = "", *, remote: bool = True) -> str:
    outcomes = getattr(node, "outcomes", ())
    words = [f"It needs a maintainer's review: {' or '.join(outcomes)}."]
    if remote and set(outcomes) - {"approve", "reject"}:
        words.append("Start the review with `/autodev decide OUTCOME`.")
    if uncounted:
        words.append(f"The last one does not count: {uncounted}.")
    if held:
        words.append('GitHub is holding its checks until a maintainer clicks "Approve workflows to run".')
    return " ".join(words)


def retargeted(target: str) -> str:
    return f"The pull request now targets {target}. The change was moved there, and needs a new proof and approval."


def conflict(with_what: str, paths: Sequence[str]) -> str:
    return (
        f"The change conflicts with {with_what} in {', '.join(paths[:20])}. Both sides are merged into the workspace, "
        "with conflict markers. Resolve them, and keep what both sides meant."
    )


def red_checks(names: Sequence[str], logs: Sequence[tuple[str, str]]) -> str:
    ends = [f'The end of the log of "{name}":\n{log[-_LOGS // len(logs) :] or "(none)"}' for name, log in logs]
    return "\n\n".join([f"These checks fail on the pull request: {', '.join(names[:20])}.", *ends])


def run_again(check: str) -> str:
    return (
        f'The check "{check}" failed, and is being run once more. '
        "If nothing happens when it ends, any `/autodev` comment has autodev look again."
    )


def needs_a_person(check: str, cause: str) -> str:
    why = {
        "title": "It judges the pull request's title. Edit the title: your wording is kept, and is what lands.",
        "commits": "It judges commit messages. Reword them and push, or set `pull_requests.commit` for later commits.",
        "sign-off": "It wants a sign-off. Sign the commits off and push, and set `pull_requests.sign_off` for later.",
        "pull request": "It judges the pull request, such as its labels or its description, and not the files.",
        "unchanged": "The implementer has read its log, and found nothing to change.",
    }[cause]
    return (
        f'The check "{check}" fails, and needs a person. {why} '
        "To merge without it, add it to `checks.ignore`. To have the implementer try, comment `/autodev fix`."
    )


def proved_with(target: str) -> str:
    return f"Proved with {target} merged in"


RECORDS = (
    "This brings the backlog files up to date with what has happened. The repository's rules forbid a direct push.\n\n"
    "Nothing waits on it, and it gathers later records too. Merge it whenever you like."
)


def question_title(node: Node, run_title: str, item: str = "") -> str:
    title = f"{node.title or node.id}: {run_title}".replace("?: ", "? ", 1)[: 240 - len(item)]
    return " ".join(escape_commit_text(f"{title} (item {item})" if item else title).split())[:250]


def question(
    node: Node,
    run_title: str,
    inputs: Mapping[str, Any],
    cause: Result | None,
    diff: str,
    item: str = "",
    *,
    remote: bool = True,
) -> str:
    """The one file of a question's pull request, and its description too. Locally, buttons or a command answer it."""
    shown = {name: value for name, value in inputs.items() if value is not None}
    if not shown and cause:
        shown = {"summary": cause.summary, "output": cause.output}
    about, how = f", about item {code(item)}" if item else "", f" {_how_to_answer(node)} Nothing here is merged."
    parts = [
        f"# {escape_line(node.title or node.id)}",
        f"A question from {code(run_title[:200])}{about}." + how * remote,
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
    if isinstance(value, str | int | float):
        return prose(str(value), 20_000, top_heading=depth)
    return code_block(json.dumps(value, indent=2, ensure_ascii=False), "json")


def _heading(name: str) -> str:
    return escape_line(name.replace("_", " ").capitalize())
