"""A run's status comment."""

from collections.abc import Sequence

from bot.engine.result import Result
from bot.engine.state import Run
from bot.forge.markup import code, fit, inert, inline
from bot.forge.wording.parts import PART, slash, spend
from bot.journal.markdown import bullets

NO_JOB_YET = "It waits for a free job (`parallel`) or for the day's budget (`budgets.day`)."


def status(run: Run, warnings: Sequence[str], links: Sequence[str], ledger: str, *, of_issue: bool) -> str:
    lines = [headline(run), *(f"> [!WARNING]\n> {fit(inline(warning), PART)}" for warning in warnings)]
    if run.status == "blocked":
        lines += [evidence(run), recovery(run)]
    if run.status == "cancelled" and of_issue:
        lines.append("To try again, comment `/autodev start` on the issue while it is open and labelled.")
    lines += [f"Pull request: {link}" for link in links]
    lines.append(f"<sub>autodev run {code(run.id[:200])} · {spend(run.usage)} · [ledger]({ledger})</sub>")
    return fit("\n\n".join(filter(None, lines)))


def answered(run_id: str, ledger: str) -> str:
    return f"✅ **Answered.** See the [ledger]({ledger}) of {code(run_id[:200])} for what followed."


def headline(run: Run) -> str:
    reason = fit(inert(run.reason or ""), PART)
    if run.paused and not run.ended:
        return "⏸️ **Paused.** Comment `/autodev resume` to go on."
    return {
        "running": f"⚙️ **Working.** {'' if run.lease else NO_JOB_YET}",
        "waiting": f"⏳ **Waiting.** {reason}",
        "blocked": f"🛑 **Blocked.** {reason}",
        "done": f"✅ **Done.** {reason}",
        "cancelled": f"🚫 **Cancelled.** {reason}",
    }[run.status].strip()


def recovery(run: Run, *, named: bool = False) -> str:
    """Away from the run's own issue or pull request, a command has to name it."""

    def command(verb: str, rest: str = "") -> str:
        return slash(f"{verb} {run.id if named else ''} {rest}")

    if run.dead_end:
        return f"Resuming would meet the same block. To give up, comment {command('cancel')}."
    return (
        f"To go on, put that right and comment {command('resume')}. "
        f"{command('note', 'TEXT')} tells the next agent something first, and {command('cancel')} gives up."
    )


def setbacks(run: Run) -> list[tuple[str, Result]]:
    """The latest, each with its node."""
    results = [(step.path, step.result) for step in run.steps.values() if step.result]
    return [(path, result) for path, result in results if result.outcome in ("fail", "needs_revision", "reject")][-8:]


def evidence(run: Run) -> str:
    lines = [f"{code(path)} {result.outcome}: {fit(inline(result.summary), 600)}" for path, result in setbacks(run)]
    return f"**What led here**\n\n{bullets(lines)}" if lines else ""
