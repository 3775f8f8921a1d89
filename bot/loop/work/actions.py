"""The built-in actions that need no forge. They run in work, so a run does not stop for them."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

from bot.engine.events import Decided, Resumed
from bot.engine.result import Checkpoint, Result
from bot.engine.state import Run
from bot.engine.transitions import SETBACKS
from bot.errors import StepError
from bot.forge.wording.comments import NEEDS_NO_CHANGE
from bot.git.replay import merge_in_turn
from bot.loop.facts import facts_of
from bot.loop.memory_pages import kept_page
from bot.loop.mining import RISKS
from bot.loop.run_state import (
    as_mapping,
    fixed_tests,
    full_proofs,
    is_ask,
    is_fit_target,
    requirement_of,
    texts_in,
    work_branch,
    writer_results,
)
from bot.loop.work.context import Attempt
from bot.proof.model import Proof
from bot.text import bullets, paragraphs, some


def baseline(attempt: Attempt) -> Callable[[], Result]:
    def perform() -> Result:
        return Result(summary=attempt.tools.prover.baseline(_checkpoint(attempt).base, stop=attempt.stop))

    return perform


def intake(attempt: Attempt) -> Callable[[], Result]:
    origin = facts_of(attempt.run).origin
    if origin in ("seed", "mining"):
        return lambda: Result(outcome="mined", summary="The analyst has to propose the requirement.")
    if not isinstance(attempt.run.input.get("requirement"), dict):
        return _refuse("bad_input", 'There is no requirement. Give --input \'{"requirement": {"title": "..."}}\'.')
    return lambda: Result(outcome="user", summary="A person asked for this.")


def risk_gate(attempt: Attempt) -> Callable[[], Result]:
    from bot.proof.risk import signals

    proposal = as_mapping(attempt.inputs.get("requirement"))
    verdict = attempt.inputs.get("verdict")
    reasons = [
        (verdict if verdict in RISKS else "high", f"The risk agent: {attempt.inputs.get('reasoning') or verdict}")
    ]
    reasons += [(signal.risk, signal.text) for signal in signals(texts_in(proposal.get("files")))]
    if (declared := as_mapping(attempt.run.input.get("seed")).get("risk")) in RISKS:
        reasons.append((declared, "The seed says so."))
    if any(step.node.type == "human" and step.result for step in attempt.run.steps.values()):
        reasons.append(("mid", "A person rejected an earlier proposal."))
    risk = max((level for level, _ in reasons), key=RISKS.index)
    said: Any = [f"{level}: {text}" for level, text in reasons]
    return lambda: Result(outcome=risk, summary=f"The risk is {risk}.", output={"risk": risk, "reasons": said})


def record(attempt: Attempt) -> Callable[[], Result]:
    """The journal is the record. The backlog files catch up with it at the next tick."""
    if "requirement" in attempt.run.input:
        return lambda: Result(summary="The requirement is on record already.")
    proposal = as_mapping(attempt.inputs.get("requirement"))
    entry = {key: proposal[key] for key in ("title", "body", "acceptance", "tags") if proposal.get(key)}
    entry = {"id": attempt.run.id, **entry, "source": "mined", "risk": attempt.inputs.get("risk")}
    return lambda: Result(summary=f"Recorded: {entry.get('title')}", output=entry)


def branch(attempt: Attempt) -> Callable[[], Result]:
    name, published = work_branch(attempt.run.id), facts_of(attempt.run).pull

    def perform() -> Result:
        checkpoint = _checkpoint(attempt)
        target = str(attempt.inputs.get("target") or checkpoint.target)
        if target != checkpoint.target:
            if published or checkpoint.has_changes:
                raise StepError("bad_target", f"The change was begun on {checkpoint.target}, not {target}.")
            if not is_fit_target(target):
                raise StepError("bad_target", f'"{target[:200]}" is not a branch that a change can merge into.')
            if not (tip := attempt.tools.tip_of(target)):
                raise StepError("bad_target", f'There is no branch "{target}" to merge into. Create it.')
            attempt.files.move_to(Checkpoint(target=target, base=tip, parents=(tip,), commit=tip))
        return Result(summary=f"{name} → {target}", output={"branch": name, "target": target})

    return perform


def prove(attempt: Attempt) -> Callable[[], Result]:
    explanation = _unheard_explanation(attempt)
    run, earlier = attempt.run, full_proofs(attempt.run)
    acceptance = requirement_of(run).acceptance
    named_tests = [as_mapping(result.output).get("criteria") for _, result in writer_results(run)[-1:]]
    # The first request for a declaration costs no attempt. Nor do unpinned lines, which go back only once.
    may_remind = not any(proof.undeclared for proof in earlier)
    has_way_back = (attempt.step.node.id, "fail") in attempt.step.graph.targets
    may_send_back = has_way_back and not any(proof.unpinned for proof in earlier)

    def perform() -> Result:
        checkpoint, repo = _checkpoint(attempt), attempt.tools.repo
        if explanation and repo.tree(checkpoint.commit) == repo.tree(checkpoint.base):
            raise StepError(NEEDS_NO_CHANGE, explanation)
        by_people = attempt.files.changed_by_people()
        proof = attempt.tools.prover.prove(
            checkpoint.base,
            checkpoint.commit,
            attempt.inputs.get("declares"),
            texts_in(attempt.inputs.get("planned")) or None,
            stop=attempt.stop,
            by_people=by_people,
            acceptance=acceptance,
            named_tests=next(iter(named_tests), None),
        )
        if proof.passed and may_send_back and any(lines.path not in by_people for lines in proof.unpinned):
            attempt.excused = True
            places = some([lines.place for lines in proof.unpinned])
            summary = f"Proved, but no test notices if these lines break: {places}."
            return _result(proof, passed=False).model_copy(update={"summary": summary})
        attempt.excused = proof.undeclared and may_remind
        return _result(proof, passed=proof.passed)

    return perform


def preview_proof(attempt: Attempt, stop: threading.Event) -> str:
    """The proof of an agent's files as they are, in words. It counts for nothing: the `prove` action decides."""
    try:
        checkpoint, files = _checkpoint(attempt), attempt.files
        commit = attempt.tools.repo.commit(files.tree() or checkpoint.commit, checkpoint.parents, "Work in progress")
        proof = attempt.tools.prover.prove(checkpoint.base, commit, stop=stop, by_people=files.changed_by_people())
    except StepError as error:
        if error.code == "stopped":
            raise
        return f"There is no proof. {error}"
    return paragraphs(bullets(f"{row.name}, {row.verdict}: {row.detail}" for row in proof.rows), proof.feedback)


def _unheard_explanation(attempt: Attempt) -> str:
    """What the implementer last said, unless a person has resumed the run since and so wants another attempt."""
    for step, result in writer_results(attempt.run)[-1:]:
        ended = step.ended.seq if step.ended else 0
        resumed = any(isinstance(event, Resumed) and event.seq > ended > 0 for event in attempt.events)
        return "" if resumed else result.summary.strip()
    return ""


def prove_merge(attempt: Attempt) -> Callable[[], Result]:
    """Tests the tree that this run's merge, or its whole batch, will leave."""
    facts, tools = facts_of(attempt.run), attempt.tools
    batch = facts.batch
    fixed = batch.fixed_tests if batch else fixed_tests(attempt.run)
    # What has landed cannot go back to the implementer, and a red batch may be another run's fault.
    for_merge_step = bool(facts.landed or batch or facts.suspected_by)

    def perform() -> Result:
        checkpoint = _checkpoint(attempt)
        commit = checkpoint.commit
        if batch:
            *_, commit = filter(None, merge_in_turn(tools.repo, batch.base, batch.heads.values()))
        proof = tools.prover.prove_merge(checkpoint.base, commit, fixed, attempt.stop)
        return _result(proof, passed=proof.passed or for_merge_step)

    return perform


def _result(proof: Proof, *, passed: bool) -> Result:
    output = proof.model_dump(mode="json", exclude_defaults=True)
    return Result(outcome="complete" if passed else "fail", summary=proof.headline, output=output)


def _checkpoint(attempt: Attempt) -> Checkpoint:
    if attempt.files.checkpoint is None:
        raise StepError("no_repository", "This step needs a git repository. Run the graph inside one.")
    return attempt.files.checkpoint


def _refuse(code: str, reason: str) -> Callable[[], Result]:
    def perform() -> Result:
        raise StepError(code, reason)

    return perform


def plan_gate(attempt: Attempt) -> Callable[[], Result]:
    """The planner can ask for a review, but cannot wave one away."""
    from bot.proof.risk import signals

    inputs = attempt.inputs
    reasons = (
        [f"The planner asks for it: {inputs.get('reason') or 'no reason given'}"] if inputs.get("requested") else []
    )
    reasons += [signal.text for signal in signals(texts_in(inputs.get("files")))]
    if any(step.path == attempt.step.path and step.outcome == "review" for step in attempt.run.steps.values()):
        reasons.append("An earlier plan was sent back.")
    output: Any = {"reasons": reasons}
    summary = " ".join(reasons) or "Nothing calls for a review of the plan."
    return lambda: Result(outcome="review" if reasons else "skip", summary=summary, output=output)


def remember(attempt: Attempt) -> Callable[[], Result]:
    """Work only gives the page, for later nodes to use. The next tick makes it again, and keeps it."""
    run, step, inputs = attempt.run, attempt.step, attempt.inputs

    def perform() -> Result:
        page = kept_page(run, step, inputs)
        return Result(summary=f"For the memory: {page.name}", output=dict(vars(page)))

    return perform


def audit(attempt: Attempt) -> Callable[[], Result]:
    """Compares the change with its plan by git, whatever the implementer says that it did."""
    from bot.proof.risk import outside_plan

    course, planned = _course(attempt.run), texts_in(attempt.inputs.get("planned"))

    def perform() -> Result:
        point = attempt.files.checkpoint
        changes = attempt.tools.repo.changes(point.base, point.commit) if point else []
        changed = sorted({path for change in changes for path in (change.path, change.old_path) if path})
        unplanned = outside_plan(changed, planned)
        output: Any = {"changed": changed, "unplanned": unplanned}
        return Result(
            summary=f"{course} Files changed: {len(changed)}, outside the plan: {len(unplanned)}.".strip(),
            output=output,
        )

    return perform


def _course(run: Run) -> str:
    """Who decided what, and how often the work was sent back."""
    steps = [step for step in run.steps.values() if step.outcome]
    said = []
    if asked := sum(is_ask(step) and step.outcome == "answered" for step in steps):
        said.append(f"Questions answered: {asked}.")
    decisions = [(step.path, step.ended) for step in steps if isinstance(step.ended, Decided)]
    said += [f"`{path}`: {each.outcome}, by {each.actor.partition(':')[2]}." for path, each in decisions]
    for path, count in Counter(step.path for step in steps if step.outcome in SETBACKS).items():
        said.append(f"`{path}` sent it back {'once' if count == 1 else f'{count} times'}.")
    return " ".join(said)
