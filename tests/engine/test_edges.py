import pytest

from bot.engine import events
from bot.engine.briefing import scope
from bot.engine.ready import waiting
from bot.engine.result import Usage
from tests.rigs.engine import PERSON, Walk, graph, node


def review_loop(**review):
    return Walk(
        graph(
            node("implement", inputs={"review": "$nodes.review.summary", "request": "$input.request"}),
            node("review", outcomes=["pass", "needs_revision"], **review),
            node("merge", "human"),
            edges="implement>review review:pass>merge review:needs_revision>implement",
        ),
        request="Add slugify",
    )


def revise(walk, **fields):
    walk.finish("implement")
    walk.finish("review", "needs_revision", summary="No test.", **fields)


def test_a_review_loops_back_with_its_note_and_a_person_ends_the_run():
    walk = review_loop()
    assert walk.told("implement").inputs == {"review": None, "request": "Add slugify"}
    revise(walk)
    assert walk.told("implement").inputs["review"] == "No test."
    assert (walk.step("implement").cause.path, walk.step("implement").turn) == ("review", 1)
    walk.finish("implement")
    walk.finish("review", "pass")
    question = walk.begin("merge")
    assert (walk.run.status, walk.run.reason, waiting(walk.run)) == ("waiting", "Waiting for merge.", [question])
    walk.decide("merge", note="Good.")
    assert question.result.output == {"note": "Good.", "by": "maintainer"}
    assert (walk.run.status, walk.run.current) == ("done", None)


def test_the_third_setback_blocks_and_resume_takes_the_pending_edge_with_a_fresh_count():
    walk = review_loop()
    for _ in range(2):
        for _ in range(3):
            assert walk.next == ["implement"]
            revise(walk)
        assert (walk.run.code, walk.run.current.path, walk.next) == ("max_failures", "review", [])
        assert "3 times in a row" in walk.run.reason
        walk.resume()


def test_an_excused_setback_neither_counts_nor_resets():
    walk = review_loop(max_failures=2)
    revise(walk)
    revise(walk, event={"excused": True})
    assert walk.run.status == "running"
    revise(walk)
    assert walk.run.code == "max_failures"


def test_a_success_resets_the_count():
    walk = Walk(graph(node("test", "command", command="true", max_failures=2), edges="test>test test:fail>test"))
    for outcome in ("fail", "complete", "fail"):
        walk.finish("test", outcome)
    assert walk.run.status == "running"


@pytest.mark.parametrize(
    ("result", "code"),
    [
        ({"outcome": "fail"}, "unhandled_failure"),
        ({"status": "failed"}, "failed"),
        ({"outcome": "splendid"}, "bad_result"),
        ({"status": "needs_rework"}, "bad_result"),
    ],
)
def test_a_failed_step_blocks_and_runs_again_on_resume_without_the_finished_ones(result, code):
    walk = Walk(graph("a", "b", edges="a>b"))
    first = walk.finish("a")
    failed = walk.finish("b", **result)
    assert (walk.run.status, walk.run.code) == ("blocked", code)
    walk.resume()
    retry = walk.step("b")
    assert (retry.cause, retry.failure, retry.turn) == (first, failed.reason, 1)
    assert walk.finish_all() == ["b"]
    assert walk.run.status == "done"


@pytest.mark.parametrize(("code", "tries"), [("timeout", 3), ("permission_denied", 1), ("budget", 1)])
def test_attempts_retry_all_but_a_denial_or_a_spent_budget(code, tries):
    walk = Walk(graph(node("a", attempts=3)))
    while walk.next:
        walk.fail("a", code)
    assert (len(walk.run.steps), walk.run.code) == (tries, code)


def test_asking_again_uses_up_turns():
    walk = Walk(graph("a", edges="a>a"))
    walk.finish("a", event={"asked_again": 2})
    assert walk.step("a").turn == 3


def test_inputs_do_not_change_once_a_step_is_ready():
    walk = Walk(graph("a", "b", node("c", inputs={"b": "$nodes.b.output", "x": "$input.x"}), edges="a>b a>c"), x=1)
    walk.finish("a")
    walk.finish("b", output="late")
    walk.emit(events.Recorded(input={"x": 2}))
    assert walk.told("c").inputs == {"b": None, "x": 1}
    assert walk.run.input == {"x": 2}


def test_ids_do_not_depend_on_the_order_in_which_parallel_steps_end():
    def causes(*order):
        walk = Walk(graph("a", "b", "c", "d", edges="a>b a>c b>d c>d"))
        for path in ("a", *order):
            walk.finish(path)
        return {step.id: step.cause.path for step in walk.run.open.values()}

    assert causes("b", "c") == causes("c", "b")
    assert sorted(causes("b", "c").values()) == ["b", "c"]


def test_a_new_cycle_consumes_input_and_forgets_outputs():
    gate = node("gate", "gate", new_cycle=True, consume_input=["request"])
    inputs = {"input": "$input", "last": "$nodes.work.output", "cycle": "$context.cycle.index"}
    walk = Walk(graph(gate, node("work", inputs=inputs), edges="gate>work work>gate"), request="one", goal="all")
    walk.finish("gate")
    assert walk.told("work").inputs == {"input": {"request": "one", "goal": "all"}, "last": None, "cycle": 1}
    walk.finish("work", output="done")
    walk.finish("gate")
    assert walk.told("work").inputs == {"input": {"goal": "all"}, "last": None, "cycle": 2}


def test_a_subworkflow_may_wait_on_a_person_and_gives_its_context():
    child = graph(node("work", inputs={"value": "$input.value"}), node("ask", "human"), edges="work>ask")
    sub = node("child", "subworkflow", graph=child, inputs={"value": "$input.outer"})
    walk = Walk(
        graph(sub, node("work", inputs={"got": "$nodes.child.output.nodes.work.output"}), edges="child>work"), outer=7
    )
    assert walk.told("child/work").inputs == {"value": 7}
    walk.finish("child/work", output=8)
    walk.begin("child/ask")
    assert (walk.run.status, walk.run.current.path) == ("waiting", "child/ask")
    walk.decide("child/ask")
    assert walk.told("work").inputs == {"got": 8}
    assert list(scope(walk.run, walk.step("work"))["nodes"]) == ["child"]


@pytest.mark.parametrize(("limit", "steps"), [(5, 5), (None, 100)])
def test_an_endless_loop_blocks_and_resume_gives_a_fresh_step_budget(limit, steps):
    walk = Walk(graph("a", "b", edges="a>b b>a", max_steps=limit))
    for _ in range(2):
        assert len(walk.finish_all()) == steps
        assert walk.run.code == "step_budget"
        walk.resume()


def test_a_run_that_fits_its_step_budget_exactly_is_done():
    walk = Walk(graph("a", "b", edges="a>b", max_steps=2))
    walk.finish_all()
    assert walk.run.status == "done"


def test_a_pause_offers_nothing_but_takes_what_work_already_did():
    walk = Walk(graph("a", "b", edges="a>b"))
    walk.emit(events.Paused(actor=PERSON))
    walk.finish("a")
    assert (walk.run.status, walk.next) == ("waiting", [])
    walk.resume()
    assert walk.next == ["b"]


def test_a_block_leaves_a_waiting_question_as_it_is():
    walk = Walk(graph(node("ask", "human")))
    question = walk.begin("ask")
    walk.emit(events.Blocked(code="closed", reason="The pull request was closed."))
    walk.resume()
    assert (waiting(walk.run), question.status) == ([question], "waiting")


def test_a_withdrawn_question_with_no_edge_is_asked_again():
    walk = Walk(graph(node("ask", "human")))
    walk.finish("ask", "changed")
    assert walk.next == ["ask"]


def test_an_interrupted_step_runs_again_as_itself():
    walk = Walk(graph("a", max_steps=1))
    step = walk.begin("a")
    walk.release()
    assert walk.offered == [step]
    assert step.interrupted
    assert step.turn == 0


@pytest.mark.parametrize(("method", "code"), [("POST", "interrupted"), ("PATCH", "interrupted"), ("PUT", "")])
@pytest.mark.parametrize("parcel_lost", [False, True])
def test_a_request_that_may_have_been_sent_is_not_repeated_unasked(method, code, parcel_lost):
    walk = Walk(graph(node("call", "http", url="https://example.test", method=method)))
    walk.lease()
    if not parcel_lost:
        walk.begin("call")
    walk.release(dead=parcel_lost)
    assert walk.run.code == code
    walk.resume()
    assert walk.next == ["call"]


def test_three_dead_leases_in_a_row_block_and_their_reserve_is_forfeit():
    walk = Walk(graph("a"))
    for dead in (True, False, True, True, True):
        assert walk.run.status == "running"
        walk.lease()
        walk.release(dead=dead, forfeit=Usage(usd=1) if dead else None)
    assert (walk.run.code, walk.run.usage.usd) == ("dead_leases", 4)
    walk.resume()
    assert (walk.run.dead_leases, walk.run.usage.usd, walk.run.usage_since_resume.usd) == (0, 4, 0)


def test_a_note_stays_until_an_agent_that_could_see_it_finishes():
    walk = Walk(
        graph("a", node("test", "command", command="true"), node("b", attempts=2), "c", edges="a>test test>b b>c")
    )
    walk.lease()
    walk.emit(events.Noted(text="Use tabs.", actor=PERSON))
    noted = walk.run.seq
    walk.finish("a")
    for path, end in (("test", walk.finish), ("b", walk.fail), ("b", walk.finish)):
        assert [note.text for note in walk.run.notes] == ["Use tabs."]
        walk.begin(path, seen=noted)
        end(path)
    assert walk.run.notes == []
