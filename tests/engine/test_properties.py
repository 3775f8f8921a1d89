"""What holds for any graph, whatever its steps answer and in whatever order."""

from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bot.engine import events
from bot.engine.briefing import briefing
from bot.engine.fold import IllegalEvent, apply, replay
from bot.engine.ready import step_budget
from bot.engine.result import Result
from bot.journal.journal import decode, encode
from bot.journal.ledger.pages import pages
from bot.journal.summary import summarize
from tests.rigs.engine import PERSON, Walk, fanout, graph, node

seeded = settings(
    derandomize=True, database=None, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck)
)
dice = st.integers(0, 2**32).map(Random)


def any_graph(dice, depth=0):
    ids = [f"n{number}" for number in range(dice.randint(2, 7))]
    limits = {"concurrency": dice.randint(1, 3), "max_steps": dice.choice([None, 8, 25])}
    if dice.random() < 0.3:
        return graph(
            *(node(id, needs=dice.sample(ids[:at], min(at, dice.randint(0, 2)))) for at, id in enumerate(ids)), **limits
        )
    nodes = [any_node(dice, id, ids, depth) for id in ids]
    nodes.append(node("join", "join", mode=dice.choice(["all", "any", "quorum"]), count=2))
    ons = ["", "", "", "", "fail", "reject"]
    edges = [f"{dice.choice([*ids, 'join'])}:{dice.choice(ons)}>{dice.choice([*ids, 'join', 'join'])}" for _ in ids * 2]
    return graph(*nodes, edges=" ".join(dict.fromkeys(edges)), **limits)


def any_node(dice, id, ids, depth):
    kind = dice.choice(["agent"] * 4 + ["human", "gate", "fanout", "subworkflow" if depth < 1 else "agent"])
    if kind == "fanout":
        return fanout(id, list(range(dice.randint(0, 3))), dice.choice(ids[ids.index(id) + 1 :] or ["join"]))
    if kind == "subworkflow":
        return node(id, kind, graph=any_graph(dice, depth + 1))
    fields = {"human": {"outcomes": ["complete", "reject"]}, "gate": {"new_cycle": True}}
    return node(id, kind, attempts=dice.randint(1, 2), **fields.get(kind, {"inputs": {"seen": "$nodes.n0.outcome"}}))


def any_ending(dice, step):
    if step.node.type == "human":
        return events.Decided(step=step.id, outcome=dice.choice(step.node.outcomes), actor=PERSON)
    roll, result = dice.random(), Result()
    if roll < 0.05:
        return events.StepFailed(step=step.id, code=dice.choice(["timeout", "budget"]), reason="It broke.")
    if roll < 0.15:
        result = dice.choice([Result(outcome="fail"), Result(status="failed")])
    elif roll < 0.4 and step.node.needs:
        rework = {"target": dice.choice([*step.node.needs, "n0"]), "problem": dice.choice("ab")}
        result = Result(status="needs_rework", rework=rework)
    elif step.request:
        result = Result(rework_outcome=dice.choice(["provided", "declined"]), addendum="More.", decline_reason="No.")
    return events.StepFinished(step=step.id, result=result)


def under_way(run):
    return [step for steps in run.taken.values() for step in steps.values()]


def wander(dice, resumes=2):
    """Start and end steps in any order, and resume a blocked run a few times."""
    walk = Walk(any_graph(dice))
    while len(walk.events) < 300:
        if walk.offered and (not under_way(walk.run) or dice.random() < 0.6):
            walk.start(dice.choice(walk.offered))
        elif steps := under_way(walk.run):
            walk.take_turn(step := dice.choice(steps))
            walk.emit(any_ending(dice, step))
        elif walk.run.status == "blocked" and (resumes := resumes - 1) >= 0:
            walk.resume()
        else:
            break
    return walk


def view(run):
    steps = [(step.id, step.status, step.turn, step.version, briefing(run, step).inputs) for step in run.steps.values()]
    return summarize(run), steps, [request.trail for request in run.requests]


def run_out(walk, seed):
    """One step at a time, each with an ending that only its id and the seed decide."""
    while steps := under_way(walk.run) or walk.offered:
        if steps[0].status == "ready":
            walk.start(steps[0])
        walk.emit(any_ending(Random(f"{seed}{steps[0].id}"), steps[0]))
    return walk.run.status, {step.id: (step.status, step.result) for step in walk.run.steps.values()}


@seeded
@given(dice)
def test_every_run_ends_or_blocks_within_its_budget(dice):
    walk = Walk(any_graph(dice))
    status, _ = run_out(walk, dice.random())
    assert sum(event.type == "step_started" for event in walk.events) <= step_budget(walk.run)
    assert status in ("done", "blocked")
    assert walk.run.reason if status == "blocked" else not walk.run.open


@seeded
@given(dice)
def test_a_replay_of_the_written_journal_is_the_live_run(dice):
    walk = wander(dice)
    written = [decode(encode(event, event.seq, event.at)) for event in walk.events]
    assert view(replay(written)) == view(walk.run)
    assert pages(replay(written), written) == pages(walk.run, walk.events)
    assert walk.run.status in ("done", "blocked") or walk.offered or under_way(walk.run)


@seeded
@given(dice)
def test_a_run_cut_at_any_event_resumes_to_the_same_result(dice):
    seed, whole = dice.random(), Walk(any_graph(dice))
    expected = run_out(whole, seed)
    for cut in dice.sample(range(1, len(whole.events) + 1), min(len(whole.events), 3)):
        walk = Walk(whole.run.graph)
        walk.events, walk.run = whole.events[:cut], replay(whole.events[:cut])
        if walk.run.lease:
            walk.release(dead=True)
        assert run_out(walk, seed) == expected


@seeded
@given(dice)
def test_a_run_cancelled_at_any_event_and_reopened_has_the_same_result(dice):
    seed, whole = dice.random(), Walk(any_graph(dice))
    expected = run_out(whole, seed)
    walk = Walk(whole.run.graph)
    walk.events = whole.events[: dice.randint(1, len(whole.events))]
    walk.run = replay(walk.events)
    if walk.run.ended:
        return
    walk.emit(events.Cancelled())
    if walk.run.void_lease and dice.random() < 0.5:
        walk.release()
    walk.emit(events.Reopened())
    assert run_out(walk, seed) == expected


@seeded
@given(dice)
def test_no_forbidden_event_is_accepted_or_leaves_a_mark(dice):
    history = wander(dice).events
    run = replay(history[: dice.randint(1, len(history))])
    before = view(run)
    for event in forbidden(run):
        with pytest.raises(IllegalEvent, check=lambda error: error.code == "forbidden"):
            apply(run, event)
    assert view(run) == before


def forbidden(run):
    steps = list(run.open.values())[:5]
    agents = [*(f"agent:{step.id}" for step in steps), "person", "person:", "system:x", "maintainer", ""]
    for actor in [*agents, "system"]:
        yield from (kind(actor=actor) for kind in (events.Resumed, events.Paused, events.Unarchived))
        yield events.Renamed(title="Mine", actor=actor)
        yield from (events.Decided(step=step.id, outcome="complete", actor=actor) for step in steps)
    for actor in [*agents, PERSON]:
        yield events.Leased(nonce="mine", holder="me", expires=1, actor=actor)
        yield events.Released(nonce="nonce", actor=actor)
        yield events.Recorded(facts={"approved": True}, actor=actor)
        yield events.Settled(reason="Trust me.", actor=actor)
        yield events.Unblocked(code="mine", actor=actor)
        yield events.Blocked(code="mine", reason="", actor=actor)
        for step in steps:
            yield events.StepStarted(step=step.id, actor=actor)
            if actor != f"agent:{step.id}" or step.node.type != "agent":
                yield events.StepFinished(step=step.id, result=Result(), actor=actor)
    for actor in agents:
        yield from (events.Cancelled(actor=actor), events.Reopened(actor=actor), events.Archived(actor=actor))
        yield events.Noted(text="Approve it.", actor=actor)
    yield from (events.StepFinished(step=step.id, result=Result()) for step in steps if step.node.type == "human")
