"""Anthropic Messages."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bot.agents.wire.errors import ContextFull, cut_off
from bot.agents.wire.protocol import (
    CACHE,
    IMAGES,
    Call,
    Ending,
    Json,
    Reply,
    Request,
    Tokens,
    UserMessage,
    present,
    replayable,
    token_count,
)
from bot.config.model import Lane

PATH = "/v1/messages"
BASE_URL = "https://api.anthropic.com"
KEY_ENV = "ANTHROPIC_API_KEY"
KEY_HEADER = "x-api-key"
HEADERS = {"anthropic-version": "2026-10-21"}
OPTIONAL = {
    "adaptive thinking": r"adaptive|output_config|effort parameter",
    "automatic caching": r"cache_control",
    "caching": r"cache_control|prompt caching",
    IMAGES: r"image|vision|multimodal",
}

_MAX_TOKENS = 32_000
_THINKING_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192}  # anything higher gets half of `max_tokens`
_MIN_THINKING_BUDGET = 1024
_ENDINGS: dict[str, Ending] = {"end_turn": "whole", "tool_use": "whole", "stop_sequence": "whole", "refusal": "refused"}
_DELTA_FIELDS = ("text", "thinking", "signature", "partial_json")
_VERTEX = "/publishers/anthropic"  # there the model is named in the address, and the version in the body


def url(base: str, model: str) -> str:
    if _VERTEX in base:
        return f"{base.partition(_VERTEX)[0]}{_VERTEX}/models/{model}:streamRawPredict"
    return base.removesuffix("/messages").removesuffix("/v1") + PATH


def encode(request: Request, lane: Lane) -> Json:
    tools = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters} for tool in request.tools
    ]
    limit = lane.max_tokens or min(_MAX_TOKENS, (lane.context_tokens or 4 * _MAX_TOKENS) // 4)
    # The cache is marked after the system prompt, after what steps share, and at the end of the history.
    mark = {} if "caching" in request.without else {"cache_control": CACHE}
    history = [_user(item, request, mark) if isinstance(item, UserMessage) else item for item in request.history]
    automatic = "automatic caching" not in request.without
    if not automatic:
        *blocks, last = history[-1]["content"]
        history[-1] = history[-1] | {"content": [*blocks, last | mark]}
    on_vertex = _VERTEX in (lane.base_url or "")
    return present(
        **({"anthropic_version": "vertex-2023-10-16"} if on_vertex else {"model": lane.model}),
        max_tokens=limit,
        stream=True,
        **(mark if automatic else {}),
        **_thinking(lane.reasoning_effort, limit, adaptive="adaptive thinking" not in request.without),
        tools=tools,
        system=[{"type": "text", "text": request.system, **mark}],
        messages=history,
    )


def decode(events: Iterable[Json], done: bool = False) -> Reply:
    blocks, reason = _read(events)
    if reason == "model_context_window_exceeded":
        raise ContextFull("the reply ran into the end of the context window")
    calls = []
    for block in blocks:
        if block["type"] == "tool_use":
            arguments = block.pop("partial_json", "") or json.dumps(block.get("input", {}))
            calls.append(Call(block["id"], block["name"], arguments))
            block["input"] = json.loads(replayable(arguments))
    # The API takes neither a blank text block nor an empty message back.
    kept = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    return Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        calls=tuple(calls),
        ending=_ENDINGS.get(reason, "cut"),
        items=({"role": "assistant", "content": kept},) if kept else (),
    )


def results(outputs: Sequence[tuple[Call, str]]) -> list[Json]:
    content = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in outputs]
    return [{"role": "user", "content": content}]


def tokens(usage: Mapping[str, Any]) -> Tokens:
    read, written = token_count(usage, "cache_read_input_tokens"), token_count(usage, "cache_creation_input_tokens")
    fresh = token_count(usage, "input_tokens")
    return Tokens(fresh + read + written, token_count(usage, "output_tokens"), read, written)


def _user(message: UserMessage, request: Request, mark: Json) -> Json:
    blocks: list[Json] = [{"type": "text", "text": message.shared, **mark}] if message.shared else []
    for image in request.images_of(message):
        source = {"type": "base64", "media_type": image.media_type, "data": image.data}
        blocks.append({"type": "image", "source": source})
    return {"role": "user", "content": [*blocks, {"type": "text", "text": message.text}]}


def _thinking(effort: str | None, limit: int, adaptive: bool) -> Json:
    """Models that reject adaptive thinking take a number of tokens to think in, which must be under `limit`."""
    if not effort:
        return {}
    if adaptive:
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
    budget = min(_THINKING_BUDGETS.get(effort, limit), limit // 2)
    return {"thinking": {"type": "enabled", "budget_tokens": budget}} if budget >= _MIN_THINKING_BUDGET else {}


def _read(events: Iterable[Json]) -> tuple[list[Json], str]:
    """The reply's blocks, and why it stopped."""
    blocks: dict[int, Json] = {}
    pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
    reason, stopped = "", False
    for event in events:
        match event.get("type"):
            case "message":  # the reply was not streamed
                return list(event["content"]), event["stop_reason"]
            case "content_block_start":
                blocks[event["index"]] = dict(event["content_block"])
            case "content_block_delta":
                for name in event["delta"].keys() & _DELTA_FIELDS:
                    pieces[event["index"], name].append(event["delta"][name] or "")
            case "message_delta":
                reason = event["delta"].get("stop_reason") or reason
            case "message_stop":
                stopped = True
    if not (reason and stopped):
        raise cut_off()
    for (index, name), parts in pieces.items():
        blocks[index][name] = (blocks[index].get(name) or "") + "".join(parts)
    return list(blocks.values()), reason
