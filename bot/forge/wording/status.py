"""A run's status comment."""

from collections.abc import Sequence

from bot.engine.state import Run
from bot.forge.markup import code, fit, inert, inline
from bot.forge.wording.parts import PART, bullets, section, spend


def status(run: Run, report: str | None, links: Sequence[str]) -> str:
    lines = [_headline(run), *([f"> [!WARNING]\n> {inline(report)}"] if report else [])]
    if run.status == "blocked":
        lines.append(_evidence(run))
        lines.append("To go on, put that right and comment `/autodev resume`. `/autodev note TEXT` tells the next")
        lines[-1] += " agent something first, and `/autodev cancel` gives up."
    lines += [f"Pull request: {link}" for link in links]
    lines.append(f"<sub>autodev run {code(run.id[:200])} · {spend(run.usage)}</sub>")
    return fit("\n\n".join(filter(None, lines)))


def _headline(run: Run) -> str:
    reason = fit(inert(run.reason or ""), PART)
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
    return section("What led here", bullets(lines))
