"""The ledger's pages about one thing: an attempt, a handoff or a rework request."""

import json

from bot.engine.briefing import handoff
from bot.engine.events import StepEnded
from bot.engine.result import Usage
from bot.engine.state import Request, Step
from bot.engine.steps import FOLDED
from bot.journal.markdown import bullets, inline, page, quoted, section
from bot.journal.timeline import verdict, when

OUTPUT_LIMIT = 100_000  # characters; the journal has the rest


def state(step: Step) -> str:
    """How a step stands, in a word or two."""
    if step.status != "finished" or not step.result:
        return step.status
    return verdict(step.result) + (" (self-handled)" if step.self_handled and step.version else "")


def spent(usage: Usage) -> str:
    return f"{usage.tokens:,} tokens, ${usage.usd:,.2f}, {usage.tool_calls:,} tool calls" if usage.tokens else ""


def attempt_page(step: Step, number: int) -> str:
    """A delivered result is on its handoff's page, and any other is here."""
    undelivered = step.result if step.result and not step.version else None
    return page(
        f"{inline(step.path)}, attempt {number}",
        bullets(_facts(step)),
        section("Reason", quoted(step.reason)),
        section("Summary", quoted(undelivered.summary) if undelivered and undelivered.summary != step.reason else ""),
        section("Output", _json(undelivered.output) if undelivered else ""),
    )


def handoff_page(step: Step) -> str:
    delivered = handoff(step)
    return page(
        f"{inline(step.path)}, handoff v{step.version}",
        f"An addendum that answers {delivered.addendum_to}." if delivered.addendum_to else "",
        quoted(delivered.summary),
        _listed("Artifacts", delivered.artifacts),
        _listed("Open issues", delivered.open_issues),
        "" if isinstance(step.node, FOLDED) else section("Output", _json(delivered.output)),
    )


def request_page(request: Request) -> str:
    rework = request.rework
    hops = (
        f"{number}\\. **{inline(hop.node)}** {'was refused' if hop.verb == 'refused' else hop.verb}"
        + (f" → {inline(hop.target)}" if hop.target else "")
        + f"\n\n{quoted(hop.text)}"
        for number, hop in enumerate(request.trail, 1)
    )
    return page(
        f"{request.id}, from {inline(request.origin.path)}",
        f"Status: **{request.status}**" + (f" by {inline(request.provided_by)}" if request.provided_by else ""),
        _listed("Evidence", rework.evidence),
        section("Acceptance", quoted(rework.acceptance)),
        section("Trail", *hops),
    )


def _facts(step: Step) -> list[str]:
    ended = step.ended if isinstance(step.ended, StepEnded) else StepEnded(step=step.id)
    facts = {
        "State": state(step),
        "Handoff": step.version and f"v{step.version}",
        "Item": step.frame.index is not None and str(step.frame.index),
        "After": step.cause and step.cause.path,
        "Holds": step.request and step.request.id,
        "Follows": step.resolution and step.resolution.id,
        "Previous attempt": step.failure,
        "Interrupted": step.interrupted and "yes, and run again",
        "Model": ended.model,
        "Gave up on": "; ".join(ended.fallbacks),
        "Asked again": ended.asked_again,
        "Spent": ended.usage and spent(ended.usage),
    }
    times = " to ".join(when(at) for at in (step.started_at, step.ended_at) if at is not None)
    return [*(f"{name}: {inline(str(value))}" for name, value in facts.items() if value), times and f"UTC: {times}"]


def _listed(title: str, texts: tuple[str, ...]) -> str:
    return section(title, bullets(inline(text, None) for text in texts)) if texts else ""


def _json(value: object) -> str:
    if value is None:
        return ""
    text = json.dumps(value, ensure_ascii=False, indent=1)
    cut = "\n\nThe rest is in events.jsonl." if len(text) > OUTPUT_LIMIT else ""
    return quoted(text[:OUTPUT_LIMIT], "json") + cut
