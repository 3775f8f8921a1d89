"""Keeps the secrets that this process holds out of journals, logs, comments and commits."""

import base64
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self
from urllib.parse import quote

from bot.config.model import Config

MASK = "[redacted]"
SHORTEST = 12  # a shorter value is a local server's placeholder, and is likely to occur in honest text

_SECRET_NAME = re.compile(r"(TOKEN|SECRET|PASSWORD|(API|ACCESS|PRIVATE|SECRET)_KEY)$")


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        kept = {secret.strip() for secret in secrets if len(secret.strip()) >= SHORTEST}
        self._forms = sorted({form for secret in kept for form in _forms(secret)}, key=len, reverse=True)

    @classmethod
    def from_environment(cls, config: Config, environ: Mapping[str, str] = os.environ) -> Self:
        """What the config itself spells out, such as a test database's password, is no secret."""
        named = {lane.key_env for lane in config.lanes.values()}
        named |= {credential.env for credential in (config.credentials | config.sandbox.private_indexes).values()}
        named |= {name for lane in config.lanes.values() for name in lane.header_variables}
        values = (value for name, value in environ.items() if name in named or _SECRET_NAME.search(name))
        return cls(value for value in values if value not in config.env.values())

    def text(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        return text

    def value(self, value: Any) -> Any:
        """A copy of a JSON value, with every key and text redacted."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.value(key): self.value(item) for key, item in value.items()}
        return [self.value(item) for item in value] if isinstance(value, list | tuple) else value

    def finds(self, content: str | bytes) -> bool:
        data = content if isinstance(content, bytes) else content.encode(errors="replace")
        return any(form.encode(errors="replace") in data for form in self._forms)


def _forms(secret: str) -> Iterator[str]:
    """As it is, in a URL, and in base64 at each of the three offsets, as in a Basic header."""
    data = os.fsencode(secret)
    yield from (secret, quote(data, safe=""))
    for skipped in range(3):
        whole = data[skipped:]
        yield base64.b64encode(whole[: len(whole) - len(whole) % 3]).decode()
