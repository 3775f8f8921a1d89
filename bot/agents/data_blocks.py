"""Turns values from elsewhere into fenced blocks of a prompt: bounded, redacted, and with each text said once."""

import base64
import hashlib
import json
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

from bot.agents.wire.protocol import Image
from bot.sandbox.redact import Redactor
from bot.text import fit_together, section, without_terminal_codes

_MAX_FIELDS = 200  # in one section
_MIN_REPEAT = 16  # characters. A shorter text is as short as a pointer to it.
_MIN_QUOTED = 60  # a shorter text that occurs inside another may do so by chance
_MAX_IMAGES = 20
_MAX_IMAGE_BYTES = 5 * 2**20  # as base64
_MAX_ALL_IMAGE_BYTES = 16 * 2**20  # providers refuse a request of over 20 or 32 MB
_IMAGE_TYPES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"RIFF": "image/webp"}


def fence(name: str, text: str) -> str:
    """Marks text as data. The id is the text's own hash, so the text cannot hold its closing tag."""
    mark = hashlib.sha256(ascii(text).encode()).hexdigest()[:12]
    return f'<data id="{mark}" name="{escape(name)}">\n{text}\n</data id="{mark}">'


class DataBlocks:
    """The data of one conversation."""

    def __init__(self, redactor: Redactor, limit: int) -> None:
        self.unusable_images: list[str] = []
        self._redactor = redactor
        self._limit = limit  # characters in one section
        self._places: dict[str, str] = {}  # where each text was said; "" for an earlier step of the conversation
        self._given: set[tuple[str, str]] = set()  # each value with its name, as in this step or an earlier one
        self._images: dict[str, Image] = {}  # by their data
        self._images_taken = 0

    def section(self, title: str, lead: str, values: Mapping[str, Any], *, again: bool = False) -> str:
        """A block for each value that has something new. `again` is for values that are news even if unchanged."""
        # Redact first: quoting or clipping a secret would hide it from the redactor.
        fields = {
            (name[:100], key): item
            for name, value in self._redactor.value(self._without_images(dict(values))).items()
            for key, item in _fields(value)
        }
        kept = {place: self._once(*place, item, again) for place, item in list(fields.items())[:_MAX_FIELDS]}
        blocks: dict[str, list[str]] = {}
        for (name, key), text in fit_together({at: text for at, text in kept.items() if text}, self._limit).items():
            separator = ":\n" if "\n" in text or text.startswith("- ") else ": "
            blocks.setdefault(name, []).append(f"{key}{separator}{text}" if key else text)
        if not blocks:
            return ""
        left_out = len(fields) - _MAX_FIELDS
        rest = f"[{left_out:,} more are left out. Look in the ledger.]" if left_out > 0 else ""
        return section(f"# {title}", lead, *(fence(name, "\n".join(lines)) for name, lines in blocks.items()), rest)

    def holds(self, text: str) -> bool:
        return any(text.strip() in said for said in self._places)

    def begin_step(self, already_said: Mapping[str, Any]) -> None:
        """The conversation goes on to another step. What the agent itself said in the last is not said back to it."""
        texts = (_as_text(item) for _, item in _fields(already_said))
        nested = (_as_text(item) for value in already_said.values() for _, item in _fields(value))
        self._places |= {text: "" for text in (*texts, *nested) if len(text) >= _MIN_REPEAT}

    def take_images(self) -> tuple[Image, ...]:
        """The images that have been named since the last time."""
        images = tuple(self._images.values())[self._images_taken :]
        self._images_taken += len(images)
        return images

    def _once(self, name: str, key: str, value: Any, again: bool) -> str:
        """The text, a pointer to where it was said, or nothing if it needs no pointer."""
        place, text = f"{name}.{key}" if key else name, _as_text(self._with_pointers(value))
        earlier = self._places.get(text)
        if earlier == "" or ((place, text) in self._given and not again):
            return ""
        self._given.add((place, text))
        if earlier is None and len(text) >= _MIN_QUOTED:
            earlier = next((where for said, where in self._places.items() if where and text in said), None)
        if earlier and earlier != place and earlier.startswith(f"{name}.") and len(text) >= _MIN_REPEAT:
            return ""
        if earlier and len(text) >= _MIN_REPEAT:
            return f"(see {earlier} above)"
        self._places.setdefault(text, place)
        return text

    def _with_pointers(self, value: Any, in_list: bool = False) -> Any:
        """A list of objects is shown as one text, so what it repeats has to be replaced inside it."""
        if isinstance(value, list):
            return [self._with_pointers(item, True) if isinstance(item, dict) else item for item in value]
        if isinstance(value, dict):
            return {key: self._with_pointers(item, in_list) for key, item in value.items()}
        place = self._places.get(value) if in_list and isinstance(value, str) and len(value) >= _MIN_REPEAT else None
        return f"(see {place} above)" if place else value

    def _without_images(self, value: Any) -> Any:
        """Takes out the images in any list called `images`, and leaves their names."""
        if isinstance(value, list):
            return [self._without_images(item) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            key: list(map(self._image, item))
            if key == "images" and isinstance(item, list)
            else self._without_images(item)
            for key, item in value.items()
        }

    def _image(self, given: Any) -> Any:
        if not (isinstance(given, dict) and isinstance(data := given.get("data"), str) and "media_type" in given):
            return given
        name = str(given.get("name") or "image")[:200]
        if data not in self._images:
            is_full = len(self._images) >= _MAX_IMAGES or sum(map(len, [*self._images, data])) > _MAX_ALL_IMAGE_BYTES
            if is_full or not (media_type := _media_type(data)):
                self.unusable_images.append(name)
                return f"{name} (cannot be shown)"
            self._images[data] = Image(name, media_type, data)
        return f"{name} (attached image {list(self._images).index(data) + 1})"


def _media_type(data: str) -> str | None:
    """By the content, since providers refuse an image whose stated type is wrong."""
    try:
        content = base64.b64decode(data, validate=True) if len(data) <= _MAX_IMAGE_BYTES else b""
    except ValueError:
        return None
    return next((kind for start, kind in _IMAGE_TYPES.items() if content.startswith(start)), None)


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    """An object's fields, or any other value with no name. Empty ones are left out."""
    for key, item in value.items() if isinstance(value, Mapping) else [("", value)]:
        if item not in (None, "", [], {}):
            yield key[:100], item


def _as_text(value: Any) -> str:
    """Texts stay as they are, so that a log or a quotation is not buried in JSON escapes."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = "\n".join(f"- {item}" for item in value)
    if isinstance(value, str):
        return without_terminal_codes(value).strip("\n")
    return json.dumps(value, ensure_ascii=False)
