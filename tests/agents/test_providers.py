"""Servers that differ from the one that a wire format is named after, and servers that send nonsense."""

import json
import random
import threading
import tracemalloc

import httpx
import pytest

from bot.agents.client import Client, Timeouts
from bot.agents.deadline import Deadline
from bot.agents.endpoint import Endpoint
from bot.agents.meter import Meter
from bot.agents.parse_result import SHARED_SCHEMA, Unusable, read_calls, read_result
from bot.agents.wire import chat, stream
from bot.agents.wire.errors import ProviderError
from bot.agents.wire.protocol import Request, Tokens, UserMessage
from bot.config.model import Lane
from bot.engine.result import Budget
from bot.sandbox.redact import Redactor
from tests.rigs.desk import WIRES
from tests.rigs.model import Fault, Raw, Turn, call, events, finish
from tests.rigs.model_streams import STREAMS

HELLO = Request("Be brief.", [UserMessage("Hello.")])
A, B = '{"path": "a"}', '{"path": "b"}'


def client(adapter, answer, **lane):
    """A client whose every request is answered by `answer`, in this process."""
    endpoint = Endpoint("default", Lane(adapter=adapter, **{"model": "m", "base_url": "http://localhost/v1", **lane}))
    deadline = Deadline(Meter(Budget(), "step"), threading.Event(), 0)
    return Client(
        endpoint, httpx.Client(transport=httpx.MockTransport(answer)), deadline, Redactor([]), Timeouts(tries=1)
    )


def replying(raw):
    return lambda _: httpx.Response(200, headers={"content-type": raw.kind}, content=raw.body)


def delta(reason=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": reason}]}


def piece(name=None, arguments=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


END = delta("tool_calls")
TWO_CALLS = {
    "no index": [piece("read", A, id="1"), piece("read", B[:4], id="2"), piece(None, B[4:]), END],
    "one index for all": [piece("read", A, index=0, id="1"), piece("read", B, index=0, id="2"), delta("stop")],
    "no id": [piece("read", A, index=0), piece("read", B, index=1), END],
    "neither": [piece("read", A), piece("read", B), END],
    "one id for all": [piece("read", A, index=0, id="1"), piece("read", B, index=1, id="1"), END],
    "a late name": [piece(None, A, index=0, id="1"), piece("read", index=0), piece("read", B, index=1), END],
    "a repeated name and id": [piece("read", part, index=0, id="1") for part in A] + [piece("read", B, index=1), END],
    "a new id on each piece": [piece("read", index=0, id="1"), piece("", A, index=0, id="2"), piece("read", B), END],
    "interleaved": [piece("read", index=1), piece("read", index=2), piece("", B, index=2), piece("", A, index=1), END],
    "objects": [piece("read", json.loads(A), index=0), piece("read", json.loads(B), index=1), END],
    "nulls": [{"choices": None}, piece("read", A), {"choices": [{"delta": None}]}, piece("read", B), END],
    "a refusal of false": [delta(refusal=False), piece("read", A), piece("read", B), END],
    "no finish reason": [piece("read", A, index=0), piece("read", B, index=1), "[DONE]"],
}


@pytest.mark.parametrize("quirk", TWO_CALLS)
def test_tool_calls_are_read_however_a_chat_server_streams_them(quirk):
    reply = client("openai-chat", replying(events(*TWO_CALLS[quirk]))).send(HELLO)
    assert [(each.name, each.arguments) for each in reply.calls] == [("read", A), ("read", B)]
    assert len({each.id for each in reply.calls}) == 2
    assert reply.ending == "whole"


HI = json.dumps(delta("stop", content="Hi"))
MISTRAL = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "Hi"}]
TEXT = {"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}


def whole(value):
    return Raw(json.dumps(value).encode(), "application/json")


@pytest.mark.parametrize(
    ("adapter", "raw"),
    [
        ("openai-chat", Raw(f"\ufeffdata:{HI}".encode())),
        ("openai-chat", Raw(f": PROCESSING\r\n\r\nevent: x\r\ndata: {HI}\r\n\r\n".encode(), "text/plain")),
        ("openai-chat", Raw(f"data: {HI[:12]}\ndata: {HI[12:]}\n\n".encode())),
        ("openai-chat", events(delta("stop", content=MISTRAL))),
        ("openai-chat", events(delta(content="<think>Verdict: pass?</think>\n"), delta("STOP", content="Hi"))),
        ("openai-chat", whole({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]})),
        ("openai", whole({"object": "response", "status": "completed", "output": [TEXT]})),
        (
            "openai",
            events(
                {"type": "response.output_item.done", "item": TEXT},
                {"type": "response.completed", "response": {"output": []}},
            ),
        ),
        ("anthropic", whole({"type": "message", "content": MISTRAL, "stop_reason": "end_turn"})),
    ],
)
def test_text_is_read_however_it_is_framed(adapter, raw):
    assert client(adapter, replying(raw)).send(HELLO).text == "Hi"


@pytest.mark.parametrize("ending", [[], [delta("error")], [{"error": {"message": "Upstream died"}}, "[DONE]"]])
def test_a_chat_reply_that_broke_off_is_not_taken_for_a_whole_one(ending):
    with pytest.raises(ProviderError):
        client("openai-chat", replying(events(delta(content="Verdict: pass"), *ending))).send(HELLO)


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"prompt_tokens": "100", "completion_tokens": 20.0, "prompt_tokens_details": None}, Tokens(100, 20)),
        ({"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 900}, Tokens(100, 800)),
        ({"prompt_tokens": 100, "completion_tokens": -5, "prompt_cache_hit_tokens": 64}, Tokens(100, 0, 64)),
    ],
)
def test_token_counts_are_read_however_they_are_reported(usage, tokens):
    assert chat.tokens(usage) == tokens


def test_signatures_and_reasoning_are_sent_back(desk, model):
    signature = {"google": {"thought_signature": "signed"}}
    parts = [{"text": "Look "}, {"text": "first."}, {"signature": "sealed"}]
    thoughts = [delta(reasoning_details=[{"type": "reasoning.text", "index": 0, **part}]) for part in parts]
    desk.use("openai-chat")
    model.script(events(*thoughts, piece("list", "", id="1", extra_content=signature), delta("stop")), finish())
    desk.answer()
    said = model.requests[1].history[-2]
    assert said["tool_calls"][0]["extra_content"] == signature
    assert said["reasoning_details"] == [
        {"type": "reasoning.text", "index": 0, "text": "Look first.", "signature": "sealed"}
    ]


@pytest.mark.parametrize(("name", "cached"), [("anthropic/claude-sonnet-5.6", True), ("deepseek/deepseek-chat", False)])
def test_claude_behind_a_gateway_is_told_what_to_cache(desk, model, name, cached):
    desk.use("openai-chat", model=name)
    model.script(call("list"), finish())
    desk.answer()
    for asked in model.requests:
        assert ("cache_control" in json.dumps(asked.history[0])) == cached
        assert ("cache_control" in json.dumps(asked.history[-1])) == cached
        assert json.dumps(asked.body).count("cache_control") <= 4


@pytest.mark.parametrize(
    ("adapter", "rejected", "message", "instead"),
    [
        ("openai", "include", "Encrypted content is not supported with this model.", "reasoning"),
        ("openai", "prompt_cache_key", "Unknown parameter: 'prompt_cache_key'.", "include"),
        ("anthropic", "output_config", "adaptive thinking is not supported on this model", "budget_tokens"),
        ("anthropic", "cache_control", "cache_control: Extra inputs are not permitted", "cache_control"),
        ("openai-chat", "stream_options", "Unrecognized request argument: stream_options", "stream"),
        ("openai-chat", "max_completion_tokens", "extra_forbidden: max_completion_tokens", '"max_tokens": 9000'),
    ],
)
def test_a_feature_that_a_server_rejects_is_tried_once(desk, model, adapter, rejected, message, instead):
    desk.use(adapter, reasoning_effort="high", max_tokens=9000)
    turns = iter([call("list"), finish()])
    model.script(lambda asked: Fault(400, message) if rejected in asked.body else next(turns))
    desk.answer()
    assert [rejected in asked.body for asked in model.requests] == [True, False, False]
    assert instead in json.dumps(model.requests[-1].body)


AZURE = "https://team.openai.azure.com/openai"
VERTEX = "https://aiplatform.googleapis.com/v1/projects/p/locations/global"
BEDROCK = "https://bedrock-mantle.us-east-1.api.aws"


@pytest.mark.parametrize(
    ("adapter", "base_url", "url", "header"),
    [
        ("openai", f"{AZURE}/v1/", f"{AZURE}/v1/responses", "api-key"),
        (
            "openai-chat",
            f"{AZURE}/deployments/d?api-version=2024-10-21",
            f"{AZURE}/deployments/d/chat/completions?api-version=2024-10-21",
            "api-key",
        ),
        ("anthropic", f"{BEDROCK}/anthropic", f"{BEDROCK}/anthropic/v1/messages", "x-api-key"),
        ("openai-chat", f"{BEDROCK}/v1/chat/completions", f"{BEDROCK}/v1/chat/completions", "authorization"),
        (
            "openai-chat",
            f"{VERTEX}/endpoints/openapi",
            f"{VERTEX}/endpoints/openapi/chat/completions",
            "x-goog-api-key",
        ),
        (
            "anthropic",
            f"{VERTEX}/publishers/anthropic",
            f"{VERTEX}/publishers/anthropic/models/m:streamRawPredict",
            "x-goog-api-key",
        ),
    ],
)
def test_each_cloud_gets_its_address_and_one_key_header(key, adapter, base_url, url, header):
    endpoint = Endpoint("default", Lane(adapter=adapter, model="m", base_url=base_url, key_env="TEST_MODEL_KEY"))
    assert endpoint.url(endpoint.wire) == url
    assert [name for name, value in endpoint.headers(endpoint.wire, {}).items() if key in value] == [header]


def test_a_lane_sends_headers_of_its_own(desk, model, key, monkeypatch):
    monkeypatch.setenv("GATE", "made-up-gateway-secret")
    headers = {"Anthropic-Version": "2023-06-01", "X-Gate": {"env": "GATE"}}
    desk.use("anthropic", key_env="TEST_MODEL_KEY", key_header="X-Key", headers=headers)
    model.script(finish())
    desk.answer()
    sent = model.requests[0].headers
    assert sent.items() >= {"anthropic-version": "2023-06-01", "x-gate": "made-up-gateway-secret", "x-key": key}.items()
    assert not sent.keys() & {"authorization", "x-api-key"}


def test_a_messages_server_that_knows_only_bearer_keys_gets_one(desk, model, key):
    desk.use("anthropic", key_env="TEST_MODEL_KEY")
    turns = iter([call("list"), finish()])
    model.script(lambda asked: next(turns) if asked.headers.get("authorization") == f"Bearer {key}" else Fault(401))
    desk.answer()
    assert ["x-api-key" in asked.headers for asked in model.requests] == [True, False, False]


def test_an_endless_stream_takes_little_more_memory_than_its_limit(monkeypatch):
    monkeypatch.setattr(stream, "MAX_REPLY_BYTES", 2**20)
    reply, chunk = stream.Stream(chat, 0), events(*[delta(content="a")] * 100).body
    tracemalloc.start()
    try:
        with pytest.raises(ProviderError, match="is over 1 MB"):
            while True:
                reply.feed(chunk)
        assert tracemalloc.get_traced_memory()[1] < 2 * 2**20
    finally:
        tracemalloc.stop()


ODD = [None, True, -1, 1e308, 10**30, float("nan"), "", "7", "\ud83d", "[" * 20_000, [], [[]], [None], {}, {"a": {}}]


def mutated(value, rng):
    """A copy with one value, somewhere, dropped or replaced."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
        return rng.choice(ODD)
    copy = value.copy()
    place = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if rng.random() < 0.1:
        del copy[place]
    else:
        copy[place] = mutated(copy[place], rng)
    return copy


@pytest.mark.parametrize("adapter", WIRES)
def test_a_mangled_reply_is_an_error_or_a_reply_that_can_be_sent_back(adapter, rounds=400):
    rng, body = random.Random(1), b""
    sender = client(adapter, lambda _: httpx.Response(200, content=body), price={"input": 1, "output": 1})
    wire, turn = sender.endpoint.wire, (call("read", path="a") + finish()).but(text="Hi", thinking="Hm", cached=5)
    good = [event for event in STREAMS[wire.PATH](turn, "m", 1) if event != "[DONE]"]
    replies = 0
    for _ in range(rounds):
        mangled = mutated(good, rng)
        body = "".join(
            f"data: {json.dumps(event)}\n\n" for event in (mangled if isinstance(mangled, list) else [mangled])
        )
        body = body.encode()[: rng.choice([None] * 9 + [rng.randrange(len(body) + 1)])]
        try:
            reply = sender.send(HELLO)
        except ProviderError:
            continue
        replies += 1
        history = [*HELLO.history, *reply.items, *wire.results([(each, "ok") for each in reply.calls])]
        json.dumps(wire.encode(Request("", history), sender.endpoint.lane))
        assert isinstance(reply.text, str)
    assert 0 < replies < rounds
    assert 0 < sender.deadline.meter.usage.usd < float("inf")


def test_a_mangled_result_is_refused_or_can_be_stored(rounds=400):
    rng, schema = random.Random(1), SHARED_SCHEMA
    good = {"summary": "Done.", "output": {"files": ["a"]}, "openIssues": ["b"], "decisions": [{"title": "c"}]}
    for _ in range(rounds):
        text = json.dumps(mutated(good, rng))
        for read, given in ((read_calls, ([text], "")), (read_result, (text,))):
            try:
                result = read(*given, ("complete",), schema)
            except Unusable:
                continue
            assert type(result).model_validate_json(result.model_dump_json()) == result


ABSURD = ["[" * 20_000, '{"output":' * 900 + "1" + "}" * 900, '{"path": "\\ud83d"}', "7"]


@pytest.mark.parametrize("arguments", ABSURD, ids=len)
def test_absurd_arguments_are_said_back(desk, model, wire, arguments):
    model.script(Turn(calls=(("read", arguments), ("finish", arguments))), finish())
    assert desk.answer().summary == "Done."
    assert "bad arguments" in model.requests[1].text
