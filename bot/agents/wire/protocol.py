"""The types that the three wire formats share, and the interface that each implements."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from bot.config.model import Lane

Json = dict[str, Any]
Ending = Literal["whole", "cut", "refused"]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str  # JSON text, as the model wrote it


@dataclass(frozen=True)
class Request:
    system: str
    history: Sequence[Json]  # in the wire's own form, so that it is replayed exactly as it came
    tools: Sequence[Tool] = ()


@dataclass(frozen=True)
class Reply:
    text: str
    calls: tuple[Call, ...]
    ending: Ending
    items: tuple[Json, ...]  # what to append to the history


@dataclass(frozen=True)
class Tokens:
    input: int  # cached ones included
    output: int
    cache_read: int = 0
    cache_write: int = 0


class Wire(Protocol):
    PATH: str
    BASE_URL: str
    KEY_ENV: str

    def url(self, base: str) -> str: ...

    def headers(self, key: str) -> dict[str, str]: ...

    def encode(self, request: Request, lane: Lane) -> Json: ...

    def decode(self, events: Sequence[Json]) -> Reply:
        """Raises ProviderError when the stream ended before the reply did."""

    def results(self, outputs: Sequence[tuple[Call, str]]) -> list[Json]: ...

    def tokens(self, usage: Mapping[str, Any]) -> Tokens: ...


def message(role: Literal["user", "assistant"], text: str) -> Json:
    """Plain text has the same form on all three wires."""
    return {"role": role, "content": text}


def present(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}


def replayable(arguments: str) -> str:
    """Servers refuse a history that holds a call whose arguments are not an object, as when they were cut short."""
    try:
        return arguments if isinstance(json.loads(arguments), dict) else "{}"
    except ValueError:
        return "{}"
