"""The rules for requirements that the analyst proposes."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from bot.engine.state import Run

RISKS = ("low", "mid", "high")
REMEMBERED_REJECTIONS = 200


def repeats_rejected(inputs: Mapping[str, Any], proposal: Any) -> str | None:
    """An objection, when a node that was given `rejected_before` proposes one of those titles again."""
    rejected = inputs.get("rejected_before")
    if not (isinstance(rejected, list) and isinstance(proposal, dict)):
        return None
    if _words(proposal.get("title")) in map(_words, rejected):
        return f'"{proposal["title"]}" was rejected before. Propose something else.'
    return None


def rejections(earlier: Iterable[str], *ended: Run) -> list[str]:
    """The titles not to propose again, with those of these runs' proposals that were not built."""
    titles = list(earlier)
    for run in ended:
        made = proposals(run)
        titles += [title for title in made if run.status != "done" or title != made[-1]]
    return list(dict.fromkeys(titles))[-REMEMBERED_REJECTIONS:]


def proposals(run: Run) -> list[str]:
    """The titles that this run's analyst has come up with."""
    results = [step.result for step in run.steps.values() if getattr(step.node, "role", "") == "analyst"]
    outputs = [result.output for result in results if result]
    return [str(output["title"]) for output in outputs if isinstance(output, dict) and "title" in output]


def _words(title: object) -> list[str]:
    return re.findall(r"\w+", str(title).casefold())
