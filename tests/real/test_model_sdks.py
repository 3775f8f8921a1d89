"""Our requests against the official SDKs' types, and our reading of a stream against theirs."""

import json
import os
from collections.abc import Iterator

import pytest
from pydantic import TypeAdapter

from bot.agents.wire import chat, messages, responses
from bot.agents.wire.protocol import Tokens
from tests.rigs.desk import WIRES, open_desk
from tests.rigs.model import Turn, call, finish, say
from tests.rigs.model_streams import STREAMS

pytestmark = pytest.mark.real

TURN = (call("read", path="é.py") + call("list")).but(text="Looking.", thinking="Look first.", cached=30)
CALLS = [("read", {"path": "é.py"}), ("list", {})]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "OPENAI_"))]:
        monkeypatch.delenv(name)  # the SDKs read their settings from these
    with open_desk(tmp_path) as desk:
        yield desk


def sdk_types(wire):
    """A request's type, and an event's."""
    from anthropic import types as anthropic
    from openai.types import chat as openai_chat
    from openai.types import responses as openai

    return {
        "anthropic": (anthropic.message_create_params.MessageCreateParamsStreaming, anthropic.RawMessageStreamEvent),
        "openai": (openai.response_create_params.ResponseCreateParamsStreaming, openai.ResponseStreamEvent),
        "openai-chat": (
            openai_chat.completion_create_params.CompletionCreateParamsStreaming,
            openai_chat.ChatCompletionChunk,
        ),
    }[wire]


def whole(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {key: whole(item) for key, item in value.items()}
    return [whole(item) for item in value] if isinstance(value, list | Iterator) else value


@pytest.mark.parametrize("wire", WIRES)
def test_requests_meet_the_sdks_types_with_no_unknown_key(desk, wire):
    desk.use(wire, reasoning_effort="high", max_tokens=900)
    # Chat's `reasoning_content` is not OpenAI's, and goes only to servers that sent it.
    first = TURN.but(thinking="") if wire == "openai-chat" else TURN
    desk.model.script(first, say('{"outcome": "cut'), finish())
    desk.answer()
    request = TypeAdapter(sdk_types(wire)[0])
    assert len(desk.model.requests) == 3
    for asked in desk.model.requests:
        assert whole(request.validate_python(asked.body)) == asked.body  # an unknown key would have been dropped


@pytest.mark.parametrize(("wire", "codec"), list(zip(WIRES, (messages, responses, chat), strict=True)))
def test_the_scripted_events_meet_the_sdks_types(wire, codec):
    event_type = TypeAdapter(sdk_types(wire)[1])
    for turn in (TURN, Turn("Hal", ending="cut"), Turn("No.", ending="refused")):
        events = [event for event in STREAMS[codec.PATH](turn, "scripted", 1) if event != "[DONE]"]
        for event in events:
            event_type.validate_python(event)
        assert codec.decode(events).ending == turn.ending


def agrees(codec, text, calls, usage):
    reply = codec.decode([event for event in STREAMS[codec.PATH](TURN, "scripted", 1) if event != "[DONE]"])
    assert reply.text == text == "Looking."
    assert [(each.name, json.loads(each.arguments)) for each in reply.calls] == calls == CALLS
    assert codec.tokens(usage.to_dict(exclude_none=True)) == Tokens(100, 20, cache_read=30)
    return reply


def test_anthropics_client_reads_what_we_read(desk):
    from anthropic import Anthropic

    desk.model.script(TURN)
    client = Anthropic(base_url=desk.model.url, api_key="made-up")
    with client.messages.stream(
        model="scripted", max_tokens=9, messages=[{"role": "user", "content": "Go."}]
    ) as stream:
        theirs = stream.get_final_message()
    calls = [(block.name, block.input) for block in theirs.content[2:]]
    reply = agrees(messages, theirs.content[1].text, calls, theirs.usage)
    assert reply.items[0]["content"] == [block.to_dict(exclude_none=True) for block in theirs.content]
    assert desk.model.requests[0].headers.items() >= messages.HEADERS.items()


def test_openais_client_reads_what_we_read(desk):
    from openai import OpenAI

    desk.model.script(TURN)
    client = OpenAI(base_url=f"{desk.model.url}/v1", api_key="made-up")
    with client.responses.stream(model="scripted", input="Go.") as stream:
        theirs = stream.get_final_response()
    calls = [(item.name, json.loads(item.arguments)) for item in theirs.output[2:]]
    agrees(responses, theirs.output_text, calls, theirs.usage)

    with client.chat.completions.stream(model="scripted", messages=[{"role": "user", "content": "Go."}]) as stream:
        theirs = stream.get_final_completion()
    said = theirs.choices[0].message
    calls = [(each.function.name, json.loads(each.function.arguments)) for each in said.tool_calls]
    agrees(chat, said.content, calls, theirs.usage)
