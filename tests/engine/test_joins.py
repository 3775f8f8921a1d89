import pytest

from bot.engine import events
from bot.engine.ready import step_budget
from bot.engine.result import Result, Usage
from tests.rigs.engine import Walk, fanout, graph, node

AFTER = node("after", inputs={"branches": "$nodes.join.output"})


def spread(items, edges="", **join):
    nodes = fanout(), node("work", inputs={"item": "$item", "index": "$index"}), node("join", "join", **join), AFTER
    return Walk(graph(*nodes, edges=f"join>after {edges}"), items=items)


def diamond(edges="", **join):
    nodes = "fork", "a", node("b", outcomes=["complete", "other"]), "b2", node("join", "join", **join), AFTER
    walk = Walk(graph(*nodes, edges=f"fork>a fork>b a>join b>b2 b2>join join>after {edges}"))
    walk.finish("fork")
    return walk


def gathered(walk):
    return [(record["branch"], record["output"]) for record in walk.told("after").inputs["branches"]]


@pytest.mark.parametrize("edges", ["", "work>join split>work"])
def test_branches_run_up_to_the_concurrency_and_join_in_item_order(edges):
    walk = spread(["x", "y", "z"], edges)
    assert [step.frame.item for step in walk.offered] == ["x", "y"]
    assert walk.told("work", 1).inputs == {"item": "y", "index": 1}
    walk.begin("work", 0)
    assert [step.frame.item for step in walk.offered] == ["y"]
    for index in (2, 1, 0):
        walk.finish("work", index=index, output=index * 10)
    assert gathered(walk) == [(0, 0), (1, 10), (2, 20)]
    assert walk.finish_all() == ["after"]


@pytest.mark.parametrize("join", [{}, {"mode": "any"}, {"mode": "quorum", "count": 2}])
def test_no_items_fires_the_join_with_nothing(join):
    assert gathered(spread([], **join)) == []


@pytest.mark.parametrize(
    ("items", "code"), [(None, "bad_items"), ("ab", "bad_items"), ([0] * 100_001, "too_large"), ([0], "bad_items")]
)
def test_items_that_cannot_be_spread_block(items, code):
    walk = spread(items, mode="quorum", count=2)
    assert (walk.run.code, walk.run.current.path) == (code, "split")


def test_each_branch_sees_its_own_nodes_and_those_before_the_fanout():
    check = node("check", inputs={"work": "$nodes.work.output", "plan": "$nodes.plan.output"})
    walk = Walk(
        graph("plan", fanout(), "work", check, node("join", "join"), AFTER, edges="plan>split work>check join>after"),
        items=[1, 2],
    )
    walk.finish("plan", output="the plan")
    walk.finish("work", index=0, output="first")
    walk.finish("work", index=1, output="second")
    assert walk.told("check", 0).inputs == {"work": "first", "plan": "the plan"}
    assert walk.finish_all() == ["check", "check", "after"]


def test_fanouts_nest():
    inner = fanout("inner", "$item", "work", "meet")
    nodes = fanout(target="inner"), inner, "work", node("meet", "join"), node("join", "join"), "last"
    walk = Walk(graph(*nodes, edges="meet>join join>last"), items=[[1, 2], [], [3]])
    assert walk.finish_all() == ["work", "work", "work", "last"]
    [join] = [step for step in walk.run.steps.values() if step.path == "join"]
    assert [[each["output"] for each in branch["output"]] for branch in join.result.output] == [[1, 2], [], [3]]


def test_any_skips_failures_cancels_the_rest_and_still_pays_for_a_late_result():
    walk = spread([0, 1, 2, 3], mode="any")
    slow = walk.begin("work", 1)
    walk.finish("work", "fail", index=0)
    walk.finish("work", index=2, output="won")
    assert (gathered(walk), slow.status) == ([(2, "won")], "cancelled")
    assert walk.finish_all() == ["after"]
    walk.emit(events.StepFinished(step=slow.id, result=Result(), usage=Usage(usd=2)))
    walk.release()
    assert (walk.run.status, walk.run.usage.usd, slow.result) == ("done", 2, None)


def test_a_quorum_that_cannot_be_met_blocks_and_resume_retries_only_the_failed_branches():
    walk = spread([0, 1, 2], mode="quorum", count=2)
    walk.finish("work", index=0, output="kept")
    walk.fail("work", index=1)
    assert walk.run.status == "running"
    walk.finish("work", index=2, status="failed")
    assert walk.run.code == "quorum_unmet"
    walk.resume()
    assert [step.frame.index for step in walk.offered] == [1, 2]
    walk.finish("work", index=2, output="retried")
    assert gathered(walk) == [(0, "kept"), (2, "retried")]


def test_all_blocks_on_a_failed_branch_unless_an_edge_carries_it_to_the_join():
    unhandled, handled = spread([0]), spread([0], "work:fail>join")
    for walk in (unhandled, handled):
        walk.finish("work", "fail")
    assert unhandled.run.code == "unhandled_failure"
    assert handled.told("after").inputs["branches"][0]["outcome"] == "fail"


def test_a_denial_blocks_even_in_a_race():
    walk = spread([0, 1], mode="any")
    walk.fail("work", "permission_denied", index=0)
    assert walk.run.code == "permission_denied"


def test_a_failure_deep_in_a_subworkflow_loses_only_its_branch():
    work = node("work", "subworkflow", graph=graph("deep"))
    walk = Walk(graph(fanout(), work, node("join", "join", mode="any"), AFTER, edges="join>after"), items=[0, 1])
    walk.fail("work/deep")
    walk.finish("work/deep")
    assert [branch for branch, _ in gathered(walk)] == [1]


def test_a_diamond_fires_once_each_time_round_a_loop():
    walk = diamond("after>fork")
    for lap in range(2):
        for path in ("b", "b2", "a"):
            assert "after" not in walk.next
            walk.finish(path, output=lap)
        assert (walk.next, gathered(walk)) == (["after"], [("a", lap), ("b2", lap)])
        walk.finish("after")
        walk.finish("fork")


def test_an_any_diamond_cancels_the_slower_arm():
    walk = diamond(mode="any")
    slow = walk.begin("b")
    walk.finish("a")
    assert (slow.status, walk.finish_all(), walk.run.status) == ("cancelled", ["after"], "done")


def test_an_any_diamond_outlives_a_failed_arm():
    walk = diamond(mode="any")
    walk.fail("b")
    walk.finish("a", output="won")
    assert gathered(walk) == [("a", "won")]


def test_a_join_waits_for_a_fanout_and_the_path_beside_it():
    nodes = "fork", fanout(), "work", "beside", node("join", "join"), AFTER
    walk = Walk(graph(*nodes, edges="fork>split fork>beside beside>join work>join join>after"), items=[5])
    for path in ("fork", "work", "beside"):
        walk.finish(path, output=path)
    assert (walk.next, gathered(walk)) == (["after"], [(0, "work"), ("beside", "beside")])


def test_a_join_that_a_path_never_reaches_is_stuck_not_done():
    walk = diamond()
    walk.finish("a")
    walk.finish("b", "other")
    walk.resume()
    assert walk.run.code == "stuck"
    assert '"join" waits for "b2"' in walk.run.reason


@pytest.mark.parametrize(("items", "code"), [([], "endless_loop"), ([1, 2, 3], "step_budget")])
def test_a_fanout_in_an_endless_loop_blocks(items, code):
    walk = Walk(graph(fanout(), "work", node("join", "join"), edges="join>split"), items=items)
    walk.finish_all()
    assert walk.run.code == code


def test_a_fanout_that_starts_itself_blocks_without_raising_its_own_budget():
    walk = Walk(graph(fanout(), "work", node("join", "join"), edges="work>split"), items=[1, 2, 3])
    walk.finish_all()
    assert (walk.run.code, step_budget(walk.run)) == ("too_large", 100)


def test_the_default_step_budget_grows_with_the_graph_and_its_items():
    chain = Walk(graph("n0", *(node(f"n{n}", needs=[f"n{n - 1}"]) for n in range(1, 1500))))
    for walk in (chain, spread(list(range(1500)))):
        assert len(walk.finish_all()) >= 1500
        assert walk.run.status == "done"
        assert max(map(len, walk.run.steps)) < 20
