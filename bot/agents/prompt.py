"""What an agent is told: instructions from the default branch, and everything else fenced as data."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from typing import Any

from bot.agents.memory import shortened
from bot.agents.task import Session
from bot.config.model import Config
from bot.engine.events import Decided
from bot.engine.state import Request
from bot.graph.model import AgentNode
from bot.text import clip_middle, fit_together

OVERRIDES = ".github/autodev/prompts"
_MAX_SECTION = 64_000  # characters
_MAX_BLOCKS = 200
_ABOUT_MEMORY = (
    "Pages from runs that look related. Under notes/ is what a maintainer said: follow it wherever it applies, so that "
    "they need not say it again. Agents wrote those under lessons/, so check them against the code."
)


@dataclass(frozen=True)
class Prompt:
    system: str  # the same for every step of a role, so that it is cached
    task: str


def compose(session: Session, *extra: str) -> Prompt:
    composer = _Composer(session)
    system = "\n\n".join(filter(None, composer.system()))
    task = "\n\n".join(filter(None, [*composer.step(), *composer.background(), *composer.reasons(), *extra]))
    return Prompt(session.redact(system), session.redact(task))


def fence(name: str, text: str) -> str:
    """Marks text as data. The id is the text's own hash, so the text cannot hold its closing tag."""
    mark = hashlib.sha256(ascii(text).encode()).hexdigest()[:12]
    return f'<data id="{mark}" name="{escape(name)}">\n{text}\n</data id="{mark}">'


class _Composer:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._task = session.task
        self._limit = min(_MAX_SECTION, session.client.endpoint.context_tokens // 4)

    def system(self) -> Iterator[str]:
        role = self._task.node.role
        yield self._instructions("shared")
        yield f"# Role\n\nYour role: {role or 'agent'}"
        yield self._instructions(role) or self._instructions("general")
        if guide := self._task.read("AGENTS.md"):
            yield f"# The project's AGENTS.md\n\n{clip_middle(self._session.redact(guide), self._limit)}"

    def step(self) -> Iterator[str]:
        node, session = self._task.node, self._session
        yield f"# Step: {node.title or node.id}"
        yield node.prompt
        yield node.scope and f"Scope: {node.scope}"
        facts = [*_terms(node), *_permissions(node, session.config)]
        facts.append(f"The workspace is {session.box.inside}" + (f"; work in {node.cwd}." if node.cwd != "." else "."))
        facts.append(
            f"The run's ledger, with every earlier step in full, starts at {session.ledger_mount.inside}/README.md."
        )
        yield "\n".join(f"- {fact}" for fact in facts)

    def background(self) -> Iterator[str]:
        briefing = self._task.briefing
        yield self._section("Inputs", "", briefing.inputs)
        handoffs = {
            f"{each.node}, version {each.version}{each.addendum_to and f', addendum for {each.addendum_to}'}": {
                "summary": each.summary,
                "output": each.output,
                "artifacts": list(each.artifacts),
                "openIssues": list(each.open_issues),
            }
            for each in briefing.handoffs
        }
        yield self._section("Handoffs", "What earlier steps delivered.", handoffs)
        pages = self._task.memory().related(self._task.topic())
        yield self._section("Memory", _ABOUT_MEMORY, {name: shortened(page) for name, page in pages.items()})

    def reasons(self) -> Iterator[str]:
        step, briefing = self._task.step, self._task.briefing
        if (cause := step.cause) and (result := cause.result):
            decided = isinstance(cause.ended, Decided)
            lead = f"Step `{cause.path}` ended with `{result.outcome}`{', as a person decided' if decided else ''}."
            said = {"summary": result.summary, "output": result.output, "openIssues": list(result.open_issues)}
            yield self._section("Why you are running", lead, said) or f"# Why you are running\n\n{lead}"
        yield self._section("The last attempt at this step failed", "", {"reason": step.failure})
        if briefing.request:
            yield self._section("Rework request", self._instructions("rework-request"), _rework(briefing.request))
        if resolution := briefing.resolution:
            lead = (
                f"`{resolution.provided_by}` provided what you asked for. Go on with it."
                if resolution.status == "provided"
                else "Nobody will provide what you asked for. Fill the gap yourself, and do not ask again."
            )
            yield self._section("Your rework request", lead, _rework(resolution) | {"answer": resolution.answer})
        notes = {f"note {number}": note for number, note in enumerate(self._task.notes, 1)}
        yield self._section("Notes from a maintainer", "Take these into account.", notes)

    def _instructions(self, name: str) -> str:
        if not re.fullmatch(r"[\w -]{1,100}", name):
            return ""
        ours = files("bot.agents") / "prompts" / f"{name}.md"
        theirs = self._task.read(f"{OVERRIDES}/{name}.md")
        return (theirs or (ours.read_text(encoding="utf-8") if ours.is_file() else "")).strip()

    def _section(self, title: str, lead: str, values: Mapping[str, Any]) -> str:
        # Redact first: quoting or clipping a secret would hide it from the redactor.
        blocks = list(_blocks(self._session.client.redactor.value(dict(values))))
        if not blocks:
            return ""
        shown = [fence(name, text) for name, text in fit_together(dict(blocks[:_MAX_BLOCKS]), self._limit).items()]
        if len(blocks) > _MAX_BLOCKS:
            shown.append(f"[{len(blocks) - _MAX_BLOCKS:,} more are left out. Look in the ledger.]")
        return "\n\n".join(filter(None, [f"# {title}", lead, *shown]))


def _blocks(values: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    """An object's fields get a block each, so that long text, such as a log, is not buried in JSON escapes."""
    for name, value in values.items():
        if isinstance(value, dict) and not prefix:
            yield from _blocks(value, f"{name[:100]}: ")
        elif value not in (None, "", [], {}):
            yield prefix + name[:100], value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _rework(request: Request) -> dict[str, Any]:
    return {"from": request.origin.path, **request.rework.model_dump(mode="json", exclude={"target"})}


def _terms(node: AgentNode) -> Iterator[str]:
    yield f"Outcomes: {', '.join(node.outcomes)}."
    if node.outputs:
        yield f"Deliverables: {', '.join(node.outputs)}."
    if node.contract is not None:
        yield f"`output` must meet this JSON Schema: {json.dumps(node.contract, ensure_ascii=False)}"
    if node.needs:
        yield (
            "If a handoff lacks something that you need, do not guess or do its job. Give `status: needs_rework` and "
            f"`rework`: its `target` (one of {', '.join(node.needs[:50])}), `problem`, `evidence` and `acceptance`."
        )


def _permissions(node: AgentNode, config: Config) -> Iterator[str]:
    if node.writes is not None:
        yield f"You may change only: {', '.join(node.writes)}." if node.writes else "The workspace is read-only."
    if config.protected and node.writes != ():
        yield f"Protected paths: {', '.join(config.protected)}."
    if config.test:
        yield f"The project's test command, which you may run: `{config.test}`"
    grant = config.grants.command
    if grant.mode != "full":
        allowed = ", ".join(f"`{entry}`" for entry in grant.allow if grant.mode == "allowlist")
        yield f"Other commands that you may run: {allowed or 'none'}."
