"""The rules for requirements that the analyst proposes."""

import re
from collections.abc import Iterable

from bot.engine.state import Run, Step
from bot.loop.run_state import Requirement, proposers, texts_in

RISKS = ("low", "mid", "high")
REMEMBERED_REJECTIONS = 200


def repeats_rejected(run: Run, step: Step, proposal: object) -> str | None:
    """An objection, when the node that proposes a requirement comes up with a title that was rejected before."""
    title = Requirement.read(proposal).title
    rejected = map(_words, texts_in(run.input.get("rejected")))
    if title and step.node.id in proposers(step.graph) and _words(title) in rejected:
        return f'"{title}" was rejected before. Propose something else.'
    return None


def rejections(earlier: Iterable[str], *ended: Run) -> list[str]:
    """The titles not to propose again, with those of these runs' proposals that were not built."""
    titles = list(earlier)
    for run in ended:
        made = proposals(run)
        titles += [title for title in made if run.status != "done" or title != made[-1]]
    return list(dict.fromkeys(titles))[-REMEMBERED_REJECTIONS:]


def proposals(run: Run) -> list[str]:
    """The titles that have been proposed in this run."""
    results = [step.result for step in run.steps.values() if step.node.id in proposers(step.graph)]
    return [title for result in results if result and (title := Requirement.read(result.output).title)]


def _words(title: object) -> list[str]:
    return re.findall(r"\w+", str(title).casefold())
