"""The types that the three wire formats share, and the interface that each implements."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic_core import from_json

from bot.config.model import Lane

Json = dict[str, Any]
Ending = Literal["whole", "cut", "refused"]

IMAGES = "images"  # the optional feature that every wire has
CACHE = {"type": "ephemeral"}
_MAX_TOKENS = 10**9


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

    def __post_init__(self) -> None:
        if not all(isinstance(value, str) for value in (self.id, self.name, self.arguments)):
            raise TypeError("a tool call's id, name and arguments must be text")


@dataclass(frozen=True)
class Image:
    name: str
    media_type: str
    data: str  # base64

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


@dataclass(frozen=True)
class UserMessage:
    """What we say to the model. `shared` comes first and is the same for other steps, so it is cached by itself."""

    text: str
    shared: str = ""
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class Request:
    system: str
    history: Sequence[UserMessage | Json]  # the rest is in the wire's own form, so that it is replayed as it came
    tools: Sequence[Tool] = ()
    without: frozenset[str] = frozenset()  # optional features that this server has rejected

    def images_of(self, message: UserMessage) -> tuple[Image, ...]:
        return () if IMAGES in self.without else message.images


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
    KEY_HEADER: str
    HEADERS: dict[str, str]
    OPTIONAL: dict[str, str]  # features that a request can do without, each with a pattern of the error that rejects it

    def url(self, base: str, model: str) -> str: ...

    def encode(self, request: Request, lane: Lane) -> Json: ...

    def decode(self, events: Iterable[Json], done: bool = False) -> Reply:
        """Raises ProviderError when the stream ended before the reply did. `done` is whether it was closed in order."""

    def results(self, outputs: Sequence[tuple[Call, str]]) -> list[Json]: ...

    def tokens(self, usage: Mapping[str, Any]) -> Tokens: ...


def assistant_message(text: str) -> Json:
    """Plain text has the same form on all three wires."""
    return {"role": "assistant", "content": text}


def present(**fields: Any) -> Json:
    """The fields that are not empty."""
    return {name: value for name, value in fields.items() if value}


def token_count(usage: Any, *path: str) -> int:
    """One count in a usage report. Servers also send them as text or as fractions. Anything else counts as none."""
    for name in path:
        usage = usage.get(name) if isinstance(usage, Mapping) else None
    try:
        return min(max(int(float(usage)), 0), _MAX_TOKENS)
    except (TypeError, ValueError, OverflowError):
        return 0


def arguments_text(arguments: Any) -> str:
    """Some servers send a call's arguments as an object, where the formats have JSON text."""
    return json.dumps(arguments) if isinstance(arguments, dict) else arguments or ""


def replayable(arguments: str) -> str:
    """Servers refuse a history that holds a call whose arguments are not an object, as when they were cut short."""
    try:
        return arguments if isinstance(from_json(arguments, allow_inf_nan=False), dict) else "{}"
    except ValueError:
        return "{}"
