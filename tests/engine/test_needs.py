import pytest

from tests.rigs.engine import Walk, graph, node

PROVIDED = {"rework_outcome": "provided", "addendum": "Here it is."}
DECLINED = {"rework_outcome": "declined", "decline_reason": "Not my scope."}


@pytest.fixture
def walk():
    """At `build`, after research and spec."""
    nodes = "research", node("spec", needs=["research"]), node("build", needs=["spec"]), node("ship", needs=["build"])
    walk = Walk(graph(*nodes))
    walk.finish("research", summary="Facts.")
    walk.finish("spec", summary="A spec.", output="spec", artifacts=["spec.md"])
    return walk


def trail(walk):
    return [(hop.node, hop.verb) for hop in walk.run.requests[-1].trail]


def test_nodes_go_in_id_order_once_all_their_needs_are_met():
    walk = Walk(graph("z", "b", node("a", needs=["b"]), node("c", needs=["a", "z"])))
    assert walk.finish_all() == ["b", "a", "z", "c"]
    assert walk.run.status == "done"


def test_a_step_is_handed_only_what_its_direct_upstreams_delivered(walk):
    [handoff] = walk.told("build").handoffs
    assert (handoff.node, handoff.version, handoff.summary, handoff.artifacts) == ("spec", 1, "A spec.", ("spec.md",))


def test_a_rejection_does_not_meet_a_need():
    walk = Walk(graph(node("ask", "human"), node("publish", needs=["ask"])))
    walk.decide("ask", "reject")
    assert (walk.run.code, walk.next) == ("stuck", [])


def test_a_loop_reruns_a_node_without_the_upstreams_that_stayed_put():
    review = node("review", needs=["build", "docs"], outcomes=["pass", "needs_revision"])
    walk = Walk(graph("build", "docs", review, edges="review:needs_revision>build", entry=None))
    walk.finish("build")
    walk.finish("docs")
    walk.finish("review", "needs_revision")
    walk.finish("build")
    assert [(each.node, each.version) for each in walk.told("review").handoffs] == [("build", 2), ("docs", 1)]


def test_a_provided_addendum_is_a_new_handoff_version(walk):
    walk.ask("build", "spec")
    assert walk.next == ["spec"]
    assert walk.told("spec").request.rework.problem == "The interface is missing."
    walk.finish("spec", **PROVIDED)
    told = walk.told("build")
    assert [(each.version, each.summary) for each in told.handoffs] == [(1, "A spec."), (2, "Here it is.")]
    assert told.resolution.provided_by == "spec"
    assert not walk.step("build").self_handled
    assert walk.finish_all() == ["build", "ship"]


def test_a_declined_request_is_self_handled(walk):
    walk.ask("build", "spec")
    walk.finish("spec", **DECLINED)
    assert walk.told("build").resolution.answer == "Not my scope."
    assert walk.finish("build").self_handled
    assert walk.next == ["ship"]


def test_a_request_is_forwarded_one_hop_and_answered_to_its_origin(walk):
    walk.ask("build", "spec")
    walk.ask("spec", "research")
    walk.finish("research", **PROVIDED)
    assert trail(walk) == [("build", "asked"), ("spec", "forwarded"), ("research", "provided")]
    assert (walk.next, walk.told("build").resolution.answer) == (["build"], "Here it is.")


@pytest.mark.parametrize("onward", [{"rework": {"target": "build", "problem": "Yours."}}, {}])
def test_a_forward_with_a_bad_target_counts_as_declined(walk, onward):
    walk.ask("build", "spec")
    walk.finish("spec", status="needs_rework", **onward)
    assert walk.run.requests[0].status == "declined"
    assert walk.step("build").self_handled


@pytest.mark.parametrize("target", ["research", "ship", "build", "nobody", ""])
def test_only_a_direct_upstream_can_be_asked(walk, target):
    walk.ask("build", target)
    assert walk.next == ["build"]
    assert "Invalid rework target" in walk.told("build").resolution.answer


def test_a_repeat_is_self_handled_once_and_then_blocks(walk):
    walk.ask("build", "spec", "The interface is missing.")
    walk.finish("spec", **PROVIDED)
    walk.ask("build", "spec", "the  INTERFACE is missing")
    assert (walk.next, trail(walk)[-1]) == (["build"], ("build", "refused"))
    walk.ask("build", "spec", "The interface is missing!")
    assert walk.run.code == "unbounded_rework"


def test_an_edge_carries_only_so_many_requests(walk):
    for problem in ("one", "two"):
        walk.ask("build", "spec", problem)
        walk.finish("spec", **PROVIDED)
    walk.ask("build", "spec", "three")
    assert "reworkPerEdge" in walk.told("build").resolution.answer


def test_a_holder_that_gives_no_answer_blocks_and_is_asked_again_on_resume(walk):
    walk.ask("build", "spec")
    walk.finish("spec")
    assert walk.run.code == "bad_result"
    walk.resume()
    assert walk.told("spec").request.id == "R-0001"


def test_ever_new_problems_end_at_forty_steps(walk):
    while walk.next:
        walk.ask("build", "nobody", f"Problem {walk.run.seq}")
    assert (walk.run.code, walk.run.steps_spent) == ("step_budget", 40)
