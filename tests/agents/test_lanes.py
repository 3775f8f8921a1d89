import pytest

from bot.agents.client import Timeouts
from bot.agents.deadline import Deadline
from bot.agents.wire.errors import from_response
from bot.errors import StepError
from tests.rigs.model import Fault, ModelServer, Raw, call, finish, say


def unavailable(desk, **node):
    with pytest.raises(StepError) as raised:
        desk.answer(**node)
    assert raised.value.code == "model-unavailable"
    return str(raised.value)


def models_asked(model):
    return [asked.body["model"] for asked in model.requests]


@pytest.mark.parametrize(
    ("fault", "tries"),
    [
        *((Fault(status), 3) for status in (408, 409, 429, 500, 529)),
        *((Fault(status), 1) for status in (400, 401, 404)),
        (Fault(429, "enforced_spend_limit_reached"), 1),
        (Fault(429, "credit_balance_exhausted", {"x-should-retry": "true"}), 1),
        (Fault(500, headers={"x-should-retry": "false"}), 1),
        (Fault(400, headers={"x-should-retry": "true"}), 3),
        (Fault(429, headers={"retry-after": "3600"}), 1),
        (Raw(b"<html>Sign in</html>", "text/html"), 1),
    ],
)
def test_only_a_passing_fault_is_tried_again(desk, model, fault, tries):
    model.script(fault)
    unavailable(desk)
    assert len(model.requests) == tries


def test_the_providers_own_wait_replaces_the_backoff(desk, model):
    desk.wait(backoff=1000)
    model.script(Fault(429, headers={"retry-after-ms": "1", "retry-after": "999"}), finish())
    assert desk.answer().summary == "Done."
    assert from_response(429, {"retry-after": "2"}, "").after == 2
    assert from_response(429, {"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}, "").after > 1e6
    assert from_response(429, {"retry-after": "soon"}, "").after is None


@pytest.mark.parametrize("breaks", ["close", "error"])
def test_half_a_reply_is_never_used(desk, model, wire, breaks):
    model.script(call("write", path="a.py", text="half").but(breaks=breaks), finish())
    desk.answer()
    assert model.requests[0].body == model.requests[1].body
    assert not (desk.root / "a.py").exists()
    assert desk.task.meter.usage.input_tokens > 100


@pytest.mark.parametrize(
    ("breaks", "timeouts", "reason"),
    [("stall", {"stall": 0.3}, "nothing arrived"), ("drip", {"reply": 0.05}, "took over")],
)
def test_a_model_that_sends_half_a_reply_and_stops_is_given_up_on(desk, model, breaks, timeouts, reason):
    desk.wait(tries=2, **timeouts)
    model.script(finish().but(breaks=breaks))
    assert reason in unavailable(desk)
    assert len(model.requests) == 2
    assert desk.task.meter.usage.input_tokens == 200


def test_fallbacks_are_tried_in_order_and_recorded(desk, model):
    with ModelServer() as gone:
        pass
    desk.config["lanes"] = {
        "default": model.lane(model="first", fallbacks=["down", "last"]),
        "down": gone.lane(fallbacks=["default", "down"]),
        "last": model.lane("openai", model="third"),
    }
    model.script(call("write", path="a.py", text=""), Fault(401), finish())
    desk.answer()
    trace = desk.task.trace
    assert trace.model == "third"
    assert [reason.split(":")[0] for reason in trace.fallbacks] == ["default (first)", "down (scripted)"]
    assert "Wrote a.py." in model.requests[-1].last


def test_lanes_that_fall_back_to_each_other_fail_once_each(desk, model):
    desk.config["lanes"] = {
        "default": model.lane(model="a", fallbacks=["spare"]),
        "spare": model.lane(model="b", fallbacks=["default"]),
    }
    model.script(Fault(404, "no such model"))
    assert unavailable(desk).count("no such model") == 2
    assert models_asked(model) == ["a", "b"]


def test_an_agents_own_failure_is_no_reason_to_fall_back(desk, model):
    desk.config["lanes"] = {"default": model.lane(fallbacks=["spare"]), "spare": model.lane()}
    model.script(finish(status="failed"))
    assert desk.answer().status == "failed"
    assert len(model.requests) == 1


def test_the_nodes_routes_win_over_the_roles_lane_which_wins_over_the_default(desk, model):
    desk.config["lanes"]["strong"] = model.lane(model="strong")
    desk.config["roles"] = {"planner": "strong"}
    model.script(finish(), finish(), Fault(404), finish())
    desk.answer()
    desk.answer(role="planner")
    desk.answer(role="planner", routes=[{"model": "other"}, {"lane": "default"}])
    assert models_asked(model) == ["scripted", "strong", "other", "scripted"]


def test_effort_and_the_output_limit_are_sent_as_each_wire_spells_them(desk, model, wire):
    desk.use(wire, reasoning_effort="high", max_tokens=900)
    model.script(finish())
    desk.answer()
    expected = {
        "anthropic": {"output_config": {"effort": "high"}, "max_tokens": 900, "cache_control": {"type": "ephemeral"}},
        "openai": {"reasoning": {"effort": "high"}, "max_output_tokens": 900, "store": False},
        "openai-chat": {"reasoning_effort": "high", "max_completion_tokens": 900},
    }
    assert model.requests[0].body.items() >= expected[wire].items()


@pytest.mark.parametrize(
    ("lane", "advice"),
    [
        (None, "lanes: {default: {adapter: anthropic, model: MODEL}}"),
        ({"key_env": "UNSET_MODEL_KEY"}, "UNSET_MODEL_KEY is not set"),
        ({"model": ""}, "Add lanes.default.model"),
        ({"base_url": "http://127.0.0.1:port"}, "lanes.default.base_url is not an http"),
        ({"adapter": "command"}, "Add lanes.default.command"),
        ({"adapter": "codex", "command": "not-installed"}, "npm install -g @openai/codex"),
    ],
)
def test_a_lane_that_is_not_set_up_says_what_to_add(desk, model, lane, advice):
    desk.config["lanes"] = {"default": model.lane() | lane} if lane else {}
    assert advice in unavailable(desk)
    assert not model.requests


def test_a_providers_usual_key_is_not_sent_to_another_server(desk, model, wire, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "made-up-key-for-the-provider")
    model.script(Fault(401))
    assert "Add lanes.default.key_env" in unavailable(desk)
    assert "made-up" not in str(model.requests[0].headers)


def test_a_key_that_the_provider_quotes_back_is_redacted(desk, model, key):
    desk.use("openai", key_env="TEST_MODEL_KEY")
    model.script(Fault(401, f"Incorrect key: {key}"))
    assert key not in unavailable(desk) + str(desk.task.trace)
    assert model.requests[0].headers["authorization"] == f"Bearer {key}"


def test_a_probe_is_a_tool_round_trip_with_the_lanes_own_settings(desk, model, wire):
    desk.use(wire, reasoning_effort="high")
    model.script(call("read", path="probe.txt").but(thinking="Read it."), say("ok"))
    desk.lanes().probe("default")
    assert "edit" in model.requests[0].tools
    assert "high" in model.requests[0].text
    assert "Read it." in model.requests[1].text


@pytest.mark.parametrize(
    ("turns", "reason"),
    [
        ([say("I have no tools.")], "without calling a tool"),
        ([call("read", path="probe.txt"), Fault(400, "missing a thought_signature")], "thought_signature"),
    ],
)
def test_a_probe_fails_where_a_step_would(desk, model, turns, reason):
    model.script(*turns)
    with pytest.raises(StepError, match=reason):
        desk.lanes().probe("default")


def test_an_outage_is_waited_out_for_minutes_unless_a_fallback_is_ready(desk, model, monkeypatch):
    waits = []
    monkeypatch.setattr(Deadline, "sleep", lambda _, seconds: waits.append(seconds))
    desk.timeouts = Timeouts()
    model.script(*[Fault(529)] * 15, finish())
    assert desk.answer().summary == "Done."
    assert 7 * 60 < sum(waits) < 11 * 60

    waits.clear()
    desk.config["lanes"] = {"default": model.lane(model="busy", fallbacks=["spare"]), "spare": model.lane()}
    model.script(lambda asked: Fault(529) if asked.body["model"] == "busy" else finish())
    desk.answer()
    assert 45 < sum(waits) < 65


def test_a_conversation_needs_no_workspace(desk, model, wire):
    model.script(say("name: two"), say("name: th").but(ending="cut"))
    assert desk.lanes().converse("Write graphs.", ["A release.", "name: one", "Again."]) == "name: two"
    assert [item["role"] for item in model.requests[0].history[-3:]] == ["user", "assistant", "user"]
    with pytest.raises(StepError, match="cut short"):
        desk.lanes().converse("Write graphs.", ["A release."])
