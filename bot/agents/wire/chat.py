"""Chat completions, which most compatible servers speak."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from bot.agents.wire import responses
from bot.agents.wire.errors import cut_off
from bot.agents.wire.protocol import Call, Ending, Json, Reply, Request, Tokens, present, replayable
from bot.config.model import Lane

PATH = "/v1/chat/completions"
BASE_URL = responses.BASE_URL
KEY_ENV = responses.KEY_ENV
headers = responses.headers

_ENDINGS: dict[str, Ending] = {"length": "cut", "content_filter": "refused"}


def url(base: str) -> str:
    return f"{base}/chat/completions"


def encode(request: Request, lane: Lane) -> Json:
    return present(
        model=lane.model,
        max_completion_tokens=lane.max_tokens,
        stream=True,
        stream_options={"include_usage": True},
        reasoning_effort=lane.reasoning_effort,
        tools=[{"type": "function", "function": asdict(tool)} for tool in request.tools],
        messages=[{"role": "system", "content": request.system}, *request.history],
    )


def decode(events: Sequence[Json]) -> Reply:
    choices = [choice for event in events for choice in event.get("choices") or ()]
    reasons = [choice["finish_reason"] for choice in choices if choice.get("finish_reason")]
    if not reasons:
        raise cut_off()
    deltas = [choice.get("delta") or {} for choice in choices]
    text, calls = _joined(deltas, "content"), _calls(deltas)
    item = {"role": "assistant", "content": text} | present(
        reasoning_content=_joined(deltas, "reasoning_content"),  # servers that send it want it back
        tool_calls=[_replayed(call) for call in calls],
    )
    ending = "refused" if _joined(deltas, "refusal") else _ENDINGS.get(reasons[-1], "whole")
    return Reply(text, calls, ending, (item,))


def results(outputs: Sequence[tuple[Call, str]]) -> list[Json]:
    return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in outputs]


def tokens(usage: Mapping[str, Any]) -> Tokens:
    read = usage.get("prompt_tokens_details", {}).get("cached_tokens") or 0
    return Tokens(usage.get("prompt_tokens", 0), usage.get("completion_tokens", 0), read)


def _replayed(call: Call) -> Json:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": replayable(call.arguments)}}


def _joined(pieces: Iterable[Json], name: str) -> str:
    return "".join(piece.get(name) or "" for piece in pieces)


def _calls(deltas: list[Json]) -> tuple[Call, ...]:
    pieces: dict[int, list[Json]] = defaultdict(list)
    for delta in deltas:
        for piece in delta.get("tool_calls") or ():
            pieces[piece.get("index", len(pieces))].append({"id": piece.get("id"), **(piece.get("function") or {})})
    return tuple(
        Call(parts[0]["id"] or f"call_{index}", parts[0]["name"], _joined(parts, "arguments") or "{}")
        for index, parts in pieces.items()
    )
