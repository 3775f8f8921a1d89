"""One event as one line of JSON."""

import json
from contextlib import suppress
from functools import cache

from pydantic import TypeAdapter, ValidationError

from bot.engine.events import FORMAT, Event, Started
from bot.errors import AutodevError

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Unreadable(AutodevError):
    """A line is not an event."""


class NewerFormat(Unreadable):
    pass


def encode(event: Event, seq: int, at: float) -> bytes:
    """Defaults are left out, which makes them part of the format. A lone surrogate becomes `?`."""
    head = {"seq": seq, "at": round(at, 3), "type": event.type}
    if isinstance(event, Started):
        head["format"] = event.format
    fields = head | event.model_dump(exclude_defaults=True, exclude={"seq", "at"})
    return _compact(fields).encode(errors="replace") + b"\n"


def decode(line: bytes) -> Event:
    try:
        event = _adapter().validate_json(line)
    except ValidationError as error:
        # A newer format is likely to fail in other ways too, and is the better explanation.
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            _check_format(json.loads(line)["format"])
        first = error.errors()[0]
        raise Unreadable(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.".removeprefix(": ")) from None
    if isinstance(event, Started):
        _check_format(event.format)
    return event


def _check_format(format: int) -> None:
    if format > FORMAT:
        raise NewerFormat(f"It is in journal format {format}, and this autodev reads up to format {FORMAT}.")


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Event)
