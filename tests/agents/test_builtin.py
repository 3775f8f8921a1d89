import json
import threading
from itertools import pairwise

import pytest

from bot.agents.meter import Meter, priced
from bot.agents.wire.protocol import Tokens
from bot.config.model import Lane
from bot.engine.result import Budget, Usage
from bot.errors import StepError
from tests.rigs.model import Fault, Turn, call, finish, say


def failure(desk, **node):
    with pytest.raises(StepError) as raised:
        desk.answer(**node)
    return raised.value


def test_an_agent_reads_edits_runs_and_finishes(desk, model, wire):
    desk.write({"add.sh": "echo $((2 - 3))\n"})
    model.script(
        (call("read", path="add.sh") + call("list")).but(thinking="Look first.", text="Looking\u2028now."),
        call("edit", path="add.sh", old="2 - 3", new="2 + 3"),
        call("run", command="bash add.sh"),
        finish(summary="Fixed the sign.", openIssues=["No test."]).but(cached=60),
    )
    result = desk.answer()
    assert (result.summary, result.open_issues) == ("Fixed the sign.", ("No test.",))
    assert "Exit code 0.\n5" in model.requests[-1].last
    usage = desk.task.meter.usage
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens, usage.tool_calls) == (400, 60, 80, 4)
    assert usage.usd == pytest.approx(0.0008)
    assert usage.seconds > 0
    for before, after in pairwise(model.requests):
        assert after.history[: len(before.history)] == before.history
        assert {**after.body, "messages": 0, "input": 0} == {**before.body, "messages": 0, "input": 0}
    assert "Look first." in model.requests[-1].text
    assert "Looking\u2028now." in model.requests[-1].text
    assert wire == "openai-chat" or "signed-1" in model.requests[-1].text


def test_a_result_that_breaks_the_schema_is_said_back(desk, model):
    model.script(finish(output={"files": 7}), finish(output={"files": ["a.py"]}))
    result = desk.answer(contract={"type": "object", "properties": {"files": {"type": "array"}}})
    assert result.output == {"files": ["a.py"]}
    assert "output.files: 7 is not of type 'array'" in model.requests[1].last
    assert desk.task.trace.asked_again == 1


DECLARED = {"declares": [{"kind": "no-failing-test", "reason": "A refactor."}]}


@pytest.mark.parametrize(
    "turn",
    [
        finish(output=json.dumps(DECLARED), openIssues='["Slow."]'),
        finish(output=DECLARED, openIssues="Slow.", decisions={"title": "Kept it"}),
        Turn(calls=(("finish", json.dumps(json.dumps({"output": DECLARED, "openIssues": ["Slow."]}))),)),
        say(json.dumps({"output": json.dumps(DECLARED), "openIssues": ["Slow."]})),
    ],
)
def test_json_that_arrives_as_a_string_is_read_as_json(desk, model, turn):
    model.script(turn)
    result = desk.answer()
    assert result.output == DECLARED
    assert result.open_issues == ("Slow.",)
    assert model.requests[0].body["tools"][-1]["input_schema"]["properties"]["output"]["type"] == "object"


def test_broken_json_in_a_string_is_said_back_and_text_stays_text(desk, model):
    model.script(finish(output='{"declares": [{"kind"'), finish(output=DECLARED))
    assert desk.answer().output == DECLARED
    model.script(finish(output='{"a": 1}'))
    assert desk.answer(role="writer", contract={"type": "string"}).output == '{"a": 1}'


def test_plain_text_answers_a_step_that_has_no_verdict(desk, model):
    model.script(say(""), say("Three modules use it."))
    assert desk.answer(role="researcher").output == {"text": "Three modules use it."}


def test_a_call_in_a_reply_that_was_cut_short_is_not_made(desk, model, wire):
    model.script(Turn(calls=(("write", '{"path": "a.py", "text": "hal'),), ending="cut"), finish())
    desk.answer()
    assert "cut short" in model.requests[1].last
    assert '"hal' not in model.requests[1].text
    assert not (desk.root / "a.py").exists()


def test_a_refusal_is_neither_a_result_nor_a_reason_to_fall_back(desk, model, wire):
    desk.config["lanes"] |= {"default": model.lane(wire, fallbacks=["spare"]), "spare": model.lane()}
    model.script(say("No.").but(ending="refused"))
    assert failure(desk).code == "bad_result"
    assert len(model.requests) == 1


def test_a_full_context_starts_a_new_conversation_from_a_summary(desk, model, wire):
    model.script(
        call("write", path="a.py", text="pass"),
        Fault(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        say("I wrote a.py; its test is left."),
        finish(),
    )
    desk.answer(prompt="Add the module.")
    summarize, fresh = model.requests[2:]
    assert "Wrote a.py." in summarize.last
    assert len(fresh.history) == len(model.requests[0].history)
    assert "Add the module." in fresh.last
    assert "I wrote a.py; its test is left." in fresh.last


def test_a_known_window_is_left_before_it_overflows(desk, model):
    desk.use("anthropic", context_tokens=10_000)
    model.script(call("list"), call("list").but(tokens=(8500, 20)), say("Listed twice."), finish())
    desk.answer()
    assert len(model.requests[-1].history) == 1
    assert "Listed twice." in model.requests[-1].last


def test_a_task_that_cannot_fit_says_what_to_set(desk, model):
    model.script(Fault(400, "context_length_exceeded"))
    assert "lanes.default.context_tokens" in str(failure(desk))
    assert len(model.requests) == 1


@pytest.mark.parametrize(("budget", "requests"), [({"tokens": 300}, 3), ({"usd": 0.0003}, 2), ({"tool_calls": 4}, 4)])
def test_a_budget_stops_an_agent_mid_step(desk, model, budget, requests):
    desk.budget = budget
    model.script(call("recall", query="slugs"))
    error = failure(desk)
    assert (error.code, len(model.requests)) == ("budget", requests)
    assert "budgets.step" in str(error)


def test_tokens_bind_where_there_is_neither_a_price_nor_a_count(desk, model):
    desk.use("openai-chat", price=None)
    desk.budget = {"tokens": 5000}
    model.script(call("recall", query="slugs").but(tokens=None))
    assert failure(desk).code == "budget"
    assert desk.task.meter.usage.usd == 0


def test_a_listed_model_is_priced_without_any_setting(desk, model):
    desk.use("anthropic", price=None, model="claude-sonnet-4-6")
    model.script(finish().but(tokens=(100_000, 1000), cached=50_000))
    desk.answer()
    assert desk.task.meter.usage.usd == pytest.approx(0.05 * 3 + 0.05 * 0.3 + 0.001 * 15)


@pytest.mark.parametrize(
    ("lane", "usd"),
    [
        ({"model": "my-deployment", "base_url": "https://team.openai.azure.com/openai/v1"}, 90),
        ({"model": "my-deployment", "base_url": "http://127.0.0.1.example.com/v1"}, 90),
        ({"model": "a-model-newer-than-the-table"}, 90),
        ({"adapter": "claude-code"}, 90),
        ({"model": "my-deployment", "price": {"input": 0, "output": 0}}, 0),
        *(({"model": "mine", "base_url": f"http://{host}:8080"}, 0) for host in ("localhost", "127.0.0.1", "[::1]")),
    ],
)
def test_a_model_with_no_price_is_free_only_on_this_machine(lane, usd):
    assert priced(Tokens(10**6, 10**6), Lane(**{"adapter": "openai", **lane})).usd == usd


def test_what_a_parallel_step_spends_counts_against_the_run(desk, model):
    run = Meter(Budget(tokens=1000), "run")
    task = desk.give()
    task.meter = Meter(Budget(), "step", run)
    Meter(Budget(), "step", run).add(Usage(input_tokens=1000))
    with pytest.raises(StepError, match=r"budgets\.run"):
        desk.lanes().answer(task)
    assert not model.requests


@pytest.mark.parametrize("turn", [finish().but(delay=600), call("run", command="sleep 600")], ids=["model", "tool"])
@pytest.mark.parametrize("code", ["timeout", "budget", "stopped"])
def test_time_limits_and_a_stop_interrupt_whatever_is_running(desk, model, turn, code):
    model.script(turn)
    if code == "stopped":
        threading.Timer(0.15, desk.stop.set).start()
    desk.budget = {"minutes": 0.15 / 60} if code == "budget" else {}
    assert failure(desk, timeout=0.15 if code == "timeout" else 1800).code == code


def test_a_secret_reaches_neither_the_model_nor_the_transcript(desk, model, key):
    desk.use("anthropic", key_env="TEST_MODEL_KEY")
    desk.write({".env": f"KEY={key}\n", "long.txt": "x" * 985 + key + "x" * 5000})
    looks = call("read", path=".env") + call("read", path="long.txt") + call("run", command="cat .env; env")
    model.script(looks + call("search", pattern="KEY"), finish(summary=f"Saw {key}."))
    result = desk.answer(inputs={"note": f"use {key}"})
    assert model.requests[0].headers["x-api-key"] == key
    assert "KEY=" in model.requests[1].last
    assert key[:12] not in model.requests[1].text + desk.task.transcript.read_text() + result.summary
