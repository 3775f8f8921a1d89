"""Chat completions. Most compatible servers speak it, each with small differences."""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from bot.agents.wire import responses
from bot.agents.wire.errors import ProviderError, cut_off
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
    arguments_text,
    assistant_message,
    present,
    replayable,
    token_count,
)
from bot.config.model import Lane
from bot.text import paragraphs

PATH = "/v1/chat/completions"
BASE_URL = responses.BASE_URL
KEY_ENV = responses.KEY_ENV
KEY_HEADER = responses.KEY_HEADER
HEADERS: dict[str, str] = {}
OPTIONAL = {
    "stream options": r"stream_options|include_usage",
    "max_completion_tokens": r"max_completion_tokens",
    "caching": r"cache_control",
    "replayed reasoning": r"\breasoning(_content|_details)?\b.{0,60}(unsupported|not (permitted|allowed|supported))"
    r"|(unknown|unrecognized|extra).{0,100}\breasoning(_content|_details)?\b",
    "user after tool": r"role 'user' after role 'tool'|roles must alternate",
    IMAGES: r"image|vision|multimodal|content.{0,20}must be a string",
}

_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(("length", "max_tokens", "model_length"), "cut"),
    **dict.fromkeys(("content_filter", "safety", "refusal"), "refused"),
}
_FAILURES = ("error", "abort", "network_error", "insufficient_system_resource")
_REASONING = ("reasoning_content", "reasoning")
_THINKING = re.compile(r"\A\s*<think>.*?</think>\s*", re.DOTALL)  # from servers that do not take it out of the text


def url(base: str, model: str) -> str:
    return base.removesuffix("/chat/completions") + "/chat/completions"


def encode(request: Request, lane: Lane) -> Json:
    # Claude behind a gateway is cached only where the request marks it. Other models are cached unasked.
    marked = bool(re.search("claude|anthropic", lane.model, re.IGNORECASE)) and "caching" not in request.without
    system = {"role": "system", "content": request.system}
    history = [_user(item, request, marked) if isinstance(item, UserMessage) else item for item in request.history]
    if marked:
        system, history[-1] = _marked(system), _marked(history[-1])
    if "replayed reasoning" in request.without:
        history = [{key: value for key, value in item.items() if not key.startswith("reasoning")} for item in history]
    if "user after tool" in request.without:
        history = list(_alternating(history))
    limit = "max_tokens" if "max_completion_tokens" in request.without else "max_completion_tokens"
    return present(
        model=lane.model,
        **{limit: lane.max_tokens},
        stream=True,
        stream_options="stream options" not in request.without and {"include_usage": True},
        reasoning_effort=lane.reasoning_effort,
        tools=[{"type": "function", "function": asdict(tool)} for tool in request.tools],
        messages=[system, *history],
    )


def decode(events: Iterable[Json], done: bool = False) -> Reply:
    message, reason = _Message(), ""
    for event in events:
        for choice in event.get("choices") or ():
            reason = (choice.get("finish_reason") or reason).lower()
            message.add(choice.get("delta") or choice.get("message") or {})
    if reason in _FAILURES:
        raise ProviderError(f"the server ended the reply with `{reason}`", retry=True)
    # Some servers never say why a reply ended. Then only `[DONE]` tells a whole one from a broken connection.
    if not reason and not (done and (message.text("content") or message.calls)):
        raise cut_off()
    calls = tuple(call.whole() for call in message.calls)
    ending = "refused" if message.text("refusal") else _ENDINGS.get(reason, "whole")
    return Reply(_THINKING.sub("", message.text("content")), calls, ending, message.items(calls))


def results(outputs: Sequence[tuple[Call, str]]) -> list[Json]:
    return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in outputs]


def tokens(usage: Mapping[str, Any]) -> Tokens:
    prompt = token_count(usage, "prompt_tokens")
    beyond_prompt = token_count(usage, "total_tokens") - prompt  # Gemini and Grok count reasoning only in the total
    read = token_count(usage, "prompt_tokens_details", "cached_tokens")
    written = token_count(usage, "prompt_tokens_details", "cache_write_tokens")
    return Tokens(
        input=prompt,
        output=max(token_count(usage, "completion_tokens"), beyond_prompt),
        cache_read=read or token_count(usage, "prompt_cache_hit_tokens") or token_count(usage, "cached_tokens"),
        cache_write=written or token_count(usage, "cache_creation_input_tokens"),
    )


@dataclass
class _PartialCall:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)  # such as Gemini's thought signature, which must be sent back

    def whole(self) -> Call:
        return Call(self.id, self.name, "".join(self.arguments).strip() or "{}")


class _Message:
    """The assistant's message, put together from its deltas."""

    def __init__(self) -> None:
        self.calls: list[_PartialCall] = []
        self._by_index: dict[int | None, _PartialCall] = {}
        self._by_id: dict[tuple[int | None, str], _PartialCall] = {}
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._details: list[Json] = []
        self._extra: Json = {}

    def add(self, delta: Json) -> None:
        if isinstance(content := delta.get("content"), list):
            self._texts["content"] += [part["text"] for part in content if part.get("type") == "text"]
        for name in ("content", "refusal", *_REASONING):
            if isinstance(delta.get(name), str):
                self._texts[name].append(delta[name])
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(dict(detail))
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece, piece.get("function") or {})
        self._extra |= _signatures(delta)

    def text(self, name: str) -> str:
        return "".join(self._texts[name])

    def items(self, calls: Sequence[Call]) -> tuple[Json, ...]:
        """The message to send back, with all the reasoning that the server sent. Servers refuse an empty one."""
        replayed = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": replayable(call.arguments)},
            }
            | partial.extra
            for call, partial in zip(calls, self.calls, strict=True)
        ]
        reasoning = {name: self.text(name) for name in _REASONING}
        rest = present(tool_calls=replayed, reasoning_details=self._details, **reasoning, **self._extra)
        text = self.text("content")
        return ({"role": "assistant", "content": text or None, **rest},) if text or calls else ()

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams one block of reasoning in pieces, and its signature holds only for the whole."""
        name = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        last = self._details[-1] if self._details else {}
        if name and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            last |= present(**detail) | {name: (last.get(name) or "") + (detail.get(name) or "")}
        else:
            self._details.append(detail)

    def _add_to_call(self, piece: Json, function: Json) -> None:
        """Servers leave out the index, give every call the same one, repeat the id and name, or send no id."""
        index, given_id, name = piece.get("index"), piece.get("id") or "", function.get("name") or ""
        call = self._by_id.get((index, given_id)) or self._by_index.get(index)
        if call is None or (name and call.name and self._starts_another(call, index, given_id, function)):
            call = _PartialCall(secrets.token_hex(5)[:9])  # Mistral takes only ids of nine letters and digits
            self.calls.append(call)
        if given_id and not call.name and all(other.id != given_id for other in self.calls):
            call.id = given_id
        if given_id:
            self._by_id[index, given_id] = call
        self._by_index[index] = call
        call.name = call.name or name
        call.arguments.append(arguments_text(function.get("arguments")))
        call.extra |= _signatures(piece)

    def _starts_another(self, call: _PartialCall, index: int | None, given_id: str, function: Json) -> bool:
        if function["name"] != call.name or (given_id and (index, given_id) not in self._by_id):
            return True
        if not arguments_text(function.get("arguments")).lstrip().startswith("{"):
            return False
        so_far = "".join(call.arguments).strip()
        return bool(so_far) and replayable(so_far) == so_far


def _signatures(holder: Json) -> Json:
    return present(**{name: holder.get(name) for name in ("extra_content", "provider_specific_fields")})


def _user(message: UserMessage, request: Request, marked: bool) -> Json:
    images = [{"type": "image_url", "image_url": {"url": image.url}} for image in request.images_of(message)]
    if marked and message.shared:
        parts = [{"type": "text", "text": message.shared, "cache_control": CACHE}, *images]
        return {"role": "user", "content": [*parts, {"type": "text", "text": message.text}]}
    text = paragraphs(message.shared, message.text)
    return {"role": "user", "content": [*images, {"type": "text", "text": text}] if images else text}


def _alternating(history: list[Json]) -> Iterator[Json]:
    for before, item in zip([{}, *history], history, strict=False):
        if item["role"] == "user" and before.get("role") in ("tool", "user"):
            yield assistant_message("Go on.")
        yield item


def _marked(message: Json) -> Json:
    content = message["content"]
    *parts, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return message | {"content": [*parts, last | {"cache_control": CACHE}]}
