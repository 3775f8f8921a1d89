"""OpenAI Responses."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from bot.agents.wire.errors import cut_off
from bot.agents.wire.protocol import (
    IMAGES,
    Call,
    Ending,
    Json,
    Reply,
    Request,
    Tokens,
    UserMessage,
    arguments_text,
    present,
    replayable,
    token_count,
)
from bot.config.model import Lane
from bot.text import paragraphs

PATH = "/v1/responses"
BASE_URL = "https://api.openai.com/v1"
KEY_ENV = "OPENAI_API_KEY"
KEY_HEADER = "authorization"
HEADERS: dict[str, str] = {}
OPTIONAL = {
    "encrypted reasoning": r"encrypted.content|\binclude\b",
    "cache key": r"prompt_cache_key",
    IMAGES: r"image|vision|multimodal",
}


def url(base: str, model: str) -> str:
    return base.removesuffix("/responses") + "/responses"


def encode(request: Request, lane: Lane) -> Json:
    # The key picks the machine that holds the cache, so steps with the same opening must share it.
    first = request.history[0]
    opening = ascii((request.system, first.shared if isinstance(first, UserMessage) else ""))
    history = [_user(item, request) if isinstance(item, UserMessage) else item for item in request.history]
    encrypted = "encrypted reasoning" not in request.without
    if not encrypted:  # nothing is stored, so the server could not look these items up by their ids
        history = [_without_id(item) for item in history if item.get("type") != "reasoning" or item.get("content")]
    return {"store": False} | present(
        model=lane.model,
        max_output_tokens=lane.max_tokens,
        stream=True,
        include=encrypted and ["reasoning.encrypted_content"],
        prompt_cache_key="cache key" not in request.without and hashlib.sha256(opening.encode()).hexdigest()[:32],
        reasoning=present(effort=lane.reasoning_effort),
        tools=[{"type": "function", "strict": False, **asdict(tool)} for tool in request.tools],
        instructions=request.system,
        input=[{"type": "message"} | item for item in history],  # llama.cpp needs the type spelled out
    )


def decode(events: Iterable[Json], done: bool = False) -> Reply:
    response, items = _read(events)
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    calls, kept = [], []
    for item in items:
        if item["type"] == "function_call":
            calls.append(Call(item["call_id"], item["name"], arguments_text(item.get("arguments")) or "{}"))
            item["arguments"] = replayable(calls[-1].arguments)
        kept.append(item)
    while kept and kept[-1]["type"] == "reasoning":  # the API takes reasoning back only with the item that followed it
        kept.pop()
    text = "".join(part.get("text") or "" for part in parts)
    return Reply(text, tuple(calls), _ending(response, parts), tuple(kept))


def results(outputs: Sequence[tuple[Call, str]]) -> list[Json]:
    return [{"type": "function_call_output", "call_id": call.id, "output": text} for call, text in outputs]


def tokens(usage: Mapping[str, Any]) -> Tokens:
    return Tokens(
        input=token_count(usage, "input_tokens"),
        output=token_count(usage, "output_tokens"),
        cache_read=token_count(usage, "input_tokens_details", "cached_tokens"),
        cache_write=token_count(usage, "input_tokens_details", "cache_write_tokens"),
    )


def _user(message: UserMessage, request: Request) -> Json:
    text = paragraphs(message.shared, message.text)
    images = [{"type": "input_image", "image_url": image.url, "detail": "auto"} for image in request.images_of(message)]
    return {"role": "user", "content": [{"type": "input_text", "text": text}, *images] if images else text}


def _without_id(item: Json) -> Json:
    return {name: value for name, value in item.items() if name != "id" or item.get("type") != "function_call"}


def _read(events: Iterable[Json]) -> tuple[Json, list[Json]]:
    """The finished response, and its items. Some servers send the items only one by one, before it."""
    items = []
    for event in events:
        if event.get("type") == "response.output_item.done":
            items.append(event["item"])
        elif event.get("type") in ("response.completed", "response.incomplete"):
            response = {"status": event["type"].removeprefix("response.")} | present(**event["response"])
            return response, response.get("output", items)
        elif event.get("object") == "response":  # the reply was not streamed
            return event, event["output"]
    raise cut_off()


def _ending(response: Json, parts: list[Json]) -> Ending:
    reason = (response.get("incomplete_details") or {}).get("reason")
    if reason == "content_filter" or any(part["type"] == "refusal" for part in parts):
        return "refused"
    return "cut" if reason or response.get("status") == "incomplete" else "whole"
