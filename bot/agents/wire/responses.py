"""OpenAI Responses."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from bot.agents.wire.errors import cut_off
from bot.agents.wire.protocol import Call, Ending, Json, Reply, Request, Tokens, present, replayable
from bot.config.model import Lane

PATH = "/v1/responses"
BASE_URL = "https://api.openai.com/v1"
KEY_ENV = "OPENAI_API_KEY"


def url(base: str) -> str:
    return f"{base}/responses"


def headers(key: str) -> dict[str, str]:
    return present(authorization=key and f"Bearer {key}")


def encode(request: Request, lane: Lane) -> Json:
    opening = ascii((request.system, request.history[0]))
    return {"store": False} | present(
        model=lane.model,
        max_output_tokens=lane.max_tokens,
        stream=True,
        include=["reasoning.encrypted_content"],
        prompt_cache_key=hashlib.sha256(opening.encode()).hexdigest()[:32],
        reasoning=present(effort=lane.reasoning_effort),
        instructions=request.system,
        tools=[{"type": "function", "strict": False, **asdict(tool)} for tool in request.tools],
        input=[{"type": "message"} | item for item in request.history],  # llama.cpp needs the type spelled out
    )


def decode(events: Sequence[Json]) -> Reply:
    last = [event for event in events if event.get("type") in ("response.completed", "response.incomplete")]
    if not last:
        raise cut_off()
    items = last[-1]["response"].get("output") or []
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    calls = (
        Call(item["call_id"], item["name"], item["arguments"]) for item in items if item["type"] == "function_call"
    )
    # The API takes reasoning back only with the item that followed it.
    kept = items[:-1] if items and items[-1]["type"] == "reasoning" else items
    kept = [item | {"arguments": replayable(item["arguments"])} if "arguments" in item else item for item in kept]
    return Reply("".join(part.get("text", "") for part in parts), tuple(calls), _ending(last[-1], parts), tuple(kept))


def results(outputs: Sequence[tuple[Call, str]]) -> list[Json]:
    return [{"type": "function_call_output", "call_id": call.id, "output": text} for call, text in outputs]


def tokens(usage: Mapping[str, Any]) -> Tokens:
    details = usage.get("input_tokens_details", {})
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return Tokens(usage.get("input_tokens", 0), usage.get("output_tokens", 0), read, written)


def _ending(last: Json, parts: list[Json]) -> Ending:
    reason = (last["response"].get("incomplete_details") or {}).get("reason")
    if reason == "content_filter" or any(part["type"] == "refusal" for part in parts):
        return "refused"
    return "cut" if reason or last["type"] == "response.incomplete" else "whole"
