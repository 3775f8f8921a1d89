"""Anthropic Messages."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from bot.agents.wire.errors import ContextFull, cut_off
from bot.agents.wire.protocol import Call, Ending, Json, Reply, Request, Tokens, present, replayable
from bot.config.model import Lane

PATH = "/v1/messages"
BASE_URL = "https://api.anthropic.com"
KEY_ENV = "ANTHROPIC_API_KEY"

_MAX_TOKENS = 32_000
_CACHE = {"type": "ephemeral"}
_ENDINGS: dict[str, Ending] = {"end_turn": "whole", "tool_use": "whole", "stop_sequence": "whole", "refusal": "refused"}
_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json")


def url(base: str) -> str:
    return base.removesuffix("/v1") + PATH


def headers(key: str) -> dict[str, str]:
    # The API's docs name the first header and its SDK sends the second; a compatible server may know only one.
    keys = {"x-api-key": key, "authorization": f"Bearer {key}"} if key else {}
    return {"anthropic-version": "2026-10-21", **keys}


def encode(request: Request, lane: Lane) -> Json:
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters} for tool in request.tools
    ]
    return present(
        model=lane.model,
        max_tokens=lane.max_tokens
        or (min(_MAX_TOKENS, lane.context_tokens // 4) if lane.context_tokens else _MAX_TOKENS),
        stream=True,
        # One marker keeps the tools and the system prompt across steps; the top-level one follows the history's end.
        system=[{"type": "text", "text": request.system, "cache_control": _CACHE}],
        cache_control=_CACHE,
        tools=tools,
        thinking=lane.reasoning_effort and {"type": "adaptive"},
        output_config=present(effort=lane.reasoning_effort),
        messages=list(request.history),
    )


def decode(events: Sequence[Json]) -> Reply:
    reasons = [event["delta"].get("stop_reason") for event in events if event.get("type") == "message_delta"]
    if not reasons or not any(event.get("type") == "message_stop" for event in events):
        raise cut_off()
    if reasons[-1] == "model_context_window_exceeded":
        raise ContextFull("the reply ran into the end of the context window")
    blocks, calls = _blocks(events), []
    for block in blocks:
        if block["type"] == "tool_use":
            arguments = block.pop("partial_json", "") or json.dumps(block.get("input", {}))
            block["input"] = json.loads(replayable(arguments))
            calls.append(Call(block["id"], block["name"], arguments))
    # The API takes neither a blank text block nor an empty message back.
    kept = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    return Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        calls=tuple(calls),
        ending=_ENDINGS.get(reasons[-1], "cut"),
        items=({"role": "assistant", "content": kept},) if kept else (),
    )


def results(outputs: Sequence[tuple[Call, str]]) -> list[Json]:
    content = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in outputs]
    return [{"role": "user", "content": content}]


def tokens(usage: Mapping[str, Any]) -> Tokens:
    read, written = usage.get("cache_read_input_tokens", 0), usage.get("cache_creation_input_tokens", 0)
    return Tokens(usage.get("input_tokens", 0) + read + written, usage.get("output_tokens", 0), read, written)


def _blocks(events: Sequence[Json]) -> list[Json]:
    blocks: dict[int, Json] = {}
    pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        if event.get("type") == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif event.get("type") == "content_block_delta":
            for name in event["delta"].keys() & _DELTA_FIELDS:
                pieces[event["index"], name].append(event["delta"][name])
    for (index, name), parts in pieces.items():
        blocks[index][name] = blocks[index].get(name, "") + "".join(parts)
    return list(blocks.values())
