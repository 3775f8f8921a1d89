from pathlib import Path

import pytest

from bot.engine import events
from bot.engine.budget import as_usage, exceeded, left, tightest
from bot.engine.fold import IllegalEvent
from bot.engine.names import safe_name
from bot.engine.result import Budget, Result, Usage
from bot.engine.result_checks import violation
from bot.engine.rules import MAY_EMIT
from tests.rigs.engine import PERSON, Walk, fanout, graph, node


@pytest.fixture
def walk():
    """With an agent, a second agent, a question, a merge and a fan-out all under way."""
    nodes = "fork", "mine", "other", node("ask", "human"), node("merge", "action", uses="merge")
    edges = "fork>mine fork>other fork>ask fork>merge fork>split ask:reject>ask"
    walk = Walk(graph(*nodes, fanout(), "work", node("join", "join"), edges=edges), items=[1])
    walk.finish("fork")
    for path in ("ask", "merge", "mine", "other"):
        walk.begin(path)
    return walk


def refusal(walk, event):
    with pytest.raises(IllegalEvent) as caught:
        walk.emit(event)
    return caught.value.code


def finished(step, outcome="complete", **fields):
    return events.StepFinished(step=step.id, result=Result(outcome=outcome), **fields)


def test_an_agent_ends_only_its_own_step(walk):
    agent = f"agent:{walk.step('mine').id}"
    for path in ("other", "ask", "merge", "split"):
        assert refusal(walk, finished(walk.step(path), actor=agent)) == "forbidden"
    merge = walk.step("merge")
    assert refusal(walk, finished(merge, actor=f"agent:{merge.id}")) == "forbidden"
    assert walk.finish("mine", event={"actor": agent}).status == "finished"


def test_the_system_may_withdraw_a_question_but_never_answer_it(walk):
    ask = walk.begin("ask")
    assert refusal(walk, finished(ask, "approve")) == "forbidden"
    assert refusal(walk, events.Decided(step=ask.id, outcome="approve")) == "forbidden"
    assert refusal(walk, events.StepFailed(step=ask.id, code="timeout", reason="")) == "forbidden"
    assert walk.finish("ask", "changed").status == "finished"


def test_a_person_decides_only_a_question_and_only_as_it_allows(walk):
    walk.release()
    for path in ("mine", "merge", "split"):
        assert (
            refusal(walk, events.Decided(step=walk.step(path).id, outcome="complete", actor=PERSON)) == "not_decidable"
        )
    assert refusal(walk, finished(walk.step("merge"), actor=PERSON)) == "forbidden"
    assert refusal(walk, events.Decided(step=walk.step("ask").id, outcome="fail", actor=PERSON)) == "unknown_outcome"


def test_a_review_is_spent_once(walk):
    walk.decide("ask", "reject", review="17")
    assert (
        refusal(walk, events.Decided(step=walk.begin("ask").id, outcome="approve", review="17", actor=PERSON))
        == "spent"
    )


def test_nothing_moves_a_ticks_step_while_work_holds_the_run(walk):
    ask, merge = walk.step("ask"), walk.step("merge")
    for event in (finished(merge), finished(ask, "fail"), events.Decided(step=ask.id, outcome="approve", actor=PERSON)):
        assert refusal(walk, event) == "leased"


def test_a_step_ends_once(walk):
    assert refusal(walk, finished(walk.finish("mine"))) == "out_of_turn"


def test_work_needs_the_one_live_lease(walk):
    assert refusal(walk, events.Leased(nonce="second", holder="work", expires=1)) == "leased"
    assert refusal(walk, events.Released(nonce="second")) == "no_lease"
    walk.release()
    assert refusal(walk, events.StepStarted(step=walk.step("mine").id)) == "no_lease"


@pytest.mark.parametrize(
    ("event", "status"), [(events.Cancelled(), "cancelled"), (events.Settled(reason="Merged."), "done")]
)
def test_ending_a_run_voids_its_lease(walk, event, status):
    mine = walk.step("mine")
    assert refusal(walk, events.Archived(actor=PERSON)) == "out_of_turn"
    walk.emit(event)
    assert (walk.run.status, walk.run.open) == (status, {})
    assert refusal(walk, finished(mine)) == "no_lease"
    assert refusal(walk, events.Resumed(actor=PERSON)) == "ended"
    walk.emit(events.Archived(actor=PERSON))
    assert walk.run.archived


def test_a_violation_tells_the_agent_what_to_change():
    schema = {"type": "object", "properties": {"files": {"type": "array"}}, "required": ["files"]}
    step = Walk(graph(node("plan", outcomes=["low", "high"], contract=schema))).step("plan")
    assert "one of `low`, `high`" in violation(step, Result())
    assert "output.files: 3 is not of type 'array'" in violation(step, Result(outcome="low", output={"files": 3}))
    assert violation(step, Result(outcome="low", output={"files": []})) is None
    assert violation(step, Result(status="failed")) is None


def test_a_schema_never_reads_what_it_refers_to(tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    step = Walk(graph(node("plan", contract={"$ref": (tmp_path / "schema.json").as_uri()}))).step("plan")
    assert "not part of it" in violation(step, Result())


def test_budgets_shrink_combine_and_run_out():
    budget, usage = Budget(tokens=100, minutes=2), Usage(input_tokens=90, output_tokens=30, seconds=60)
    assert left(budget, usage) == Budget(tokens=0, minutes=1)
    assert tightest(budget, Budget(tokens=500, usd=1)) == Budget(tokens=100, usd=1, minutes=2)
    assert exceeded(budget, usage) == "120 tokens spent of 100 tokens"
    assert exceeded(budget, Usage(usd=50)) is None
    assert left(budget, as_usage(budget)) == Budget(tokens=0, minutes=0)


def test_safe_names_are_distinct_short_and_plain():
    ids = [
        "slugify",
        "Slugify",
        safe_name("Slugify"),
        "../x",
        "a/b",
        "a b",
        "a+b",
        "",
        "需求",
        "x.lock",
        "\ud800",
        "x" * 999,
    ]
    names = [safe_name(id) for id in ids]
    assert names[0] == "slugify"
    assert len({name.lower() for name in names}) == len(ids)
    assert all(len(name) <= 64 and name.isascii() and name.replace("-", "").isalnum() for name in names)


def test_the_manual_says_who_may_emit_each_event():
    manual = (Path(__file__).parents[2] / "docs" / "journal.md").read_text()
    for event, actors in MAY_EMIT.items():
        assert f"| `{event.model_fields['type'].default}` | {', '.join(actors)} |" in manual
