"""Composes what an agent is told: instructions from the default branch, and everything else fenced as data.

Providers cache the start of a request, so the parts come in the order of how widely they are shared: the system prompt
is the same for every step in a repository, the run's own inputs for every step of a run, and the rest is the step's.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from bot.agents.data_blocks import DataBlocks, fence
from bot.agents.guides import Guide, Guides
from bot.agents.memory import quotations, shortened
from bot.agents.parse_result import result_schema
from bot.agents.review import without_generated
from bot.agents.task import Session, granted
from bot.agents.wire.protocol import Image
from bot.config.model import CommandGrant, Config, HttpGrant
from bot.engine.events import Decided
from bot.engine.result import Result
from bot.engine.state import Request, Step
from bot.text import bullets, clip_middle, fit_together, paragraphs, section

OVERRIDES = ".github/autodev/prompts"
_MAX_SECTION = 64_000  # characters
_ABOUT_MEMORY = (
    "From earlier runs. Rules and notes/ are what a maintainer said: follow them wherever they apply. Agents wrote "
    "lessons/, so check those against the code."
)
_NEXT_STEP = (
    "That step is over, and the files are as you left them. What you read still holds, so do not read it again. "
    "This is the next step."
)


@dataclass(frozen=True)
class Prompt:
    system: str
    shared: str
    step: str
    images: tuple[Image, ...] = ()

    @property
    def task(self) -> str:
        return paragraphs(self.shared, self.step)


class Composer:
    """Writes the prompts of one conversation, and keeps track of what it holds so that nothing is said twice."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._limit = min(_MAX_SECTION, session.client.endpoint.context_tokens // 4)
        self._data = DataBlocks(session.client.redactor, self._limit)
        self._guides = Guides(session.task.read, session.task.files_under)
        self._role: str | None = None
        self._notes_given = 0
        self._paths_seen: set[str] = set()
        self._pages_given: set[str] = set()

    def opening(self, diff_to_review: str = "") -> Prompt:
        system = paragraphs(
            self._instructions("shared"),
            section("# The project", bullets(_project_facts(self._session.config))),
            self._guide_section(self._guides.for_the_project()),
        )
        step, inputs = self._session.task.step, self._session.task.briefing.inputs
        of_the_run = {
            name: value for name, value in inputs.items() if str(step.node.inputs.get(name)).startswith("$input")
        }
        shared = self._data.section("The run's inputs", "", of_the_run)
        rest = paragraphs(*self._step(), diff_to_review or self._diff_so_far())
        redact = self._session.redact
        return Prompt(redact(system), redact(shared), redact(rest), self._data.take_images())

    def next_step(self, session: Session, result: Result) -> Prompt:
        """For a conversation that goes on to another step, after it gave `result`."""
        self._session = session
        self._data.begin_step(already_said=result.model_dump(mode="json"))
        return Prompt("", "", session.redact(paragraphs(_NEXT_STEP, *self._step())), self._data.take_images())

    def news(self, paths: Iterable[str] = ()) -> str:
        """What a running agent has not been told yet: new notes, and the guides and notes about files it has opened."""
        return self._session.redact(paragraphs(self._about_files(paths), self._notes()))

    def noting_unseen(self, result: Result, images: Iterable[str]) -> Result:
        """The result, with a line for the maintainer if the model could not be shown some images."""
        if not (names := [*self._data.unusable_images, *images]):
            return result
        line = f"The model could not be shown these images: {', '.join(dict.fromkeys(names))}."
        return result.model_copy(update={"not_checked": (*result.not_checked, line)})

    def _step(self) -> Iterator[str]:
        task = self._session.task
        node, role, is_first = task.node, task.node.role, self._role is None
        yield f"# Role\n\nYour role: {role or 'agent'}"
        if role != self._role:
            yield self._instructions(role) or self._instructions("general")
        self._role = role
        yield paragraphs(f"# Step: {node.title or node.id}", node.prompt, node.scope and f"Scope: {node.scope}")
        yield bullets([*_terms(task.step), *self._permissions(), *(self._places() if is_first else ())])
        # What was said first is only pointed at afterwards, so the reasons for this step go before its inputs.
        yield from self._reasons()
        yield self._notes()
        yield from self._background()
        yield self._about_files([f"{node.cwd}/_", *task.topic().files])

    def _permissions(self) -> Iterator[str]:
        node = self._session.task.node
        if node.writes is None:
            yield "You may change files."
        elif node.writes:
            yield f"You may change only: {', '.join(node.writes)}."
        else:
            yield "This step is read-only: nothing that your commands write is kept."
        if node.cwd != ".":
            yield f"Work in {node.cwd}."

    def _places(self) -> Iterator[str]:
        session = self._session
        yield f"The workspace is {session.box.inside}."
        yield f"The run's ledger, with every earlier step in full, starts at {session.ledger_mount.inside}/README.md."

    def _reasons(self) -> Iterator[str]:
        step, briefing = self._session.task.step, self._session.task.briefing
        if (cause := step.cause) and (result := cause.result) and _is_news(cause):
            decided = isinstance(cause.ended, Decided)
            lead = f"Step `{cause.path}` ended with `{result.outcome}`{', as a person decided' if decided else ''}."
            said = {cause.path: {"summary": result.summary, **_fields(result.output)}}
            title = "Why you are running"
            yield self._data.section(title, lead, said, again=True) or section(f"# {title}", lead)
        if progress := step.progress:
            yield self._resumption(progress.question, progress.grants, files_lost=progress.files_lost)
        elif step.failure:
            yield self._data.section("The last attempt at this step failed", "", {"reason": step.failure})
        if log := self._session.task.trace.notes():
            lead = "This step was begun before, and broke off. Go on from there."
            yield self._data.section("Your work so far", lead, {"log": log})
        if briefing.request:
            yield self._data.section("Rework request", self._instructions("rework-request"), _rework(briefing.request))
        if resolution := briefing.resolution:
            lead = (
                f"`{resolution.provided_by}` provided what you asked for. Go on with it."
                if resolution.status == "provided"
                else "Nobody will provide what you asked for. Fill the gap yourself, and do not ask again."
            )
            yield self._data.section("Your rework request", lead, _rework(resolution) | {"answer": resolution.answer})

    def _resumption(self, question: str, grants_then: Iterable[str], *, files_lost: bool) -> str:
        then, now = set(grants_then), granted(self._session.config)
        added, removed = [entry for entry in now if entry not in then], sorted(then.difference(now))
        lines = [
            "Your changes to files could not be kept." if files_lost else "Your changes to files are in place.",
            f"A maintainer has since granted: {', '.join(added)}." if added else "",
            f"No longer granted: {', '.join(removed)}." if removed else "",
            "A maintainer has seen your question. Any answer is in the notes below. If there is none and nothing was "
            "granted, decide for yourself or give `status: failed`. Do not ask it again."
            if question
            else "",
        ]
        said = {"you asked": question} if question else {"why it stopped": self._session.task.step.failure}
        lead = " ".join(filter(None, lines))
        return self._data.section("You are resuming", lead, said) or section("# You are resuming", lead)

    def _notes(self) -> str:
        notes = list(enumerate(self._session.task.notes(), 1))[self._notes_given :]
        self._notes_given += len(notes)
        lead = "They hold for the rest of the run, and a later one wins."
        return self._data.section("Notes from a maintainer", lead, {f"note {number}": text for number, text in notes})

    def _background(self) -> Iterator[str]:
        task = self._session.task
        yield self._data.section("Inputs", "", task.briefing.inputs)
        handoffs = {
            f"{each.node}, version {each.version}{each.addendum_to and f', addendum for {each.addendum_to}'}": {
                "summary": each.summary,
                "output": each.output,
                "artifacts": list(each.artifacts),
            }
            for each in task.briefing.handoffs
        }
        yield self._data.section("Handoffs", "What earlier steps delivered.", handoffs)
        concerns = {path: _concerns(result) for path, result in task.earlier.items()}
        yield self._data.section("What earlier agents flagged", "", concerns)
        memory, topic = task.memory(), task.topic()
        pages = self._unseen(memory.related(topic))
        rules = [rule for rule in memory.rules(topic) if not any(rule in page for page in pages.values())]
        rules = [rule for rule in rules if not self._data.holds(rule)]
        yield self._data.section("Memory", _ABOUT_MEMORY, {"rules": rules, **pages})

    def _about_files(self, paths: Iterable[str]) -> str:
        new = [path for path in paths if path not in self._paths_seen]
        self._paths_seen.update(new)
        if not new:
            return ""
        notes = self._unseen(self._session.task.memory().naming(new))
        lead = "What maintainers said in earlier runs. Follow it wherever it applies."
        return paragraphs(
            self._guide_section(self._guides.for_files(new)), self._data.section("About these files", lead, notes)
        )

    def _unseen(self, pages: Mapping[str, str]) -> dict[str, str]:
        """Without the pages that only quote what the conversation holds already, as this run's own notes do."""
        unseen = {
            name: shortened(page)
            for name, page in pages.items()
            if name not in self._pages_given and not all(map(self._data.holds, quotations(page)))
        }
        self._pages_given.update(unseen)
        return unseen

    def _diff_so_far(self) -> str:
        task = self._session.task
        if not task.node.may_write or not (whole := task.diff()):
            return ""
        diff, generated = without_generated(self._session.redact(whole), task.read)
        rest = f"Generated files that changed too: {', '.join(generated)}." if generated else ""
        return section("# The change so far", diff and fence("diff", clip_middle(diff, self._limit)), rest)

    def _guide_section(self, guides: list[Guide]) -> str:
        headings = (f"# The project's {each.path}{each.about and f', for {each.about}'}" for each in guides)
        texts = dict(zip(headings, (self._session.redact(guide.text) for guide in guides), strict=True))
        return paragraphs(*(section(heading, text) for heading, text in fit_together(texts, self._limit).items()))

    def _instructions(self, name: str) -> str:
        if not re.fullmatch(r"[\w -]{1,100}", name):
            return ""
        ours = files("bot.agents") / "prompts" / f"{name}.md"
        theirs = self._session.task.read(f"{OVERRIDES}/{name}.md")
        return (theirs or (ours.read_text(encoding="utf-8") if ours.is_file() else "")).strip()


def _is_news(cause: Step) -> bool:
    """A step of the system's that only did its job is no reason worth telling. The graph's inputs say the rest."""
    return cause.node.type not in ("action", "gate") or cause.outcome != "complete"


def _fields(output: Any) -> dict[str, Any]:
    return output if isinstance(output, dict) else {"output": output}


def _concerns(result: Result) -> dict[str, list[str]]:
    return {
        "warnings": list(result.warnings),
        "open issues": list(result.open_issues),
        "not checked": list(result.not_checked),
        "decisions": [f"{each.title}: {each.body}".removesuffix(": ") for each in result.decisions],
        "pitfalls": [f"{each.title}: {each.body}".removesuffix(": ") for each in result.pitfalls],
        "left to do": list(result.todo),
    }


def _rework(request: Request) -> dict[str, Any]:
    return {"from": request.origin.path, **request.rework.model_dump(mode="json", exclude={"target"})}


def _terms(step: Step) -> Iterator[str]:
    node = step.node
    assert node.type == "agent"
    if node.outcomes != ("complete",):
        yield f"Outcomes: {', '.join(node.outcomes)}."
    if node.outputs:
        yield f"Deliverables: {', '.join(node.outputs)}."
    if node.contract is not None and not _covers(result_schema(step)["properties"]["output"], node.contract):
        yield f"`output` must meet this JSON Schema: {json.dumps(node.contract, ensure_ascii=False)}"
    if node.needs:
        yield (
            "If a handoff lacks something that you need, do not guess or do its job. Give `status: needs_rework` and "
            f"`rework`: its `target` (one of {', '.join(node.needs[:50])}), `problem`, `evidence` and `acceptance`."
        )


def _covers(offered: Mapping[str, Any], contract: Mapping[str, Any]) -> bool:
    """Whether the schema of `finish` says all that the node's own does."""
    fields = contract.get("properties", {}).items() <= offered.get("properties", {}).items()
    return fields and all(offered.get(key) == contract[key] for key in contract.keys() - {"type", "properties"})


def _project_facts(config: Config) -> Iterator[str]:
    if config.test:
        yield f"The test command, which you may run: `{config.test}`"
    for name, line in config.checks.run.items():
        yield f"A change must also pass {name}: `{line}`"
    if config.protected:
        yield f"Protected paths: {', '.join(config.protected)}."
    yield f"Other commands that you may run: {_allowed(config.grants.command)}."
    yield f"Hosts that commands may reach, besides the project's package registries: {_allowed(config.grants.http)}."


def _allowed(grant: CommandGrant | HttpGrant) -> str:
    return {"full": "any", "allowlist": ", ".join(grant.allow)}.get(grant.mode) or "none"
