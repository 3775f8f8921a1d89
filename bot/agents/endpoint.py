"""Which lanes a step may use, in order, and where each one leads."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from bot.agents.wire import chat, messages, responses
from bot.agents.wire.errors import ProviderError
from bot.agents.wire.protocol import Wire
from bot.config.model import CONFIG_PATH, Adapter, Config, Lane
from bot.errors import StepError
from bot.graph.model import Route

DEFAULT_CONTEXT_TOKENS = 128_000

_WIRES: dict[Adapter, Wire] = {
    "anthropic": messages,
    "claude-code": messages,
    "openai": responses,
    "codex": responses,
    "openai-chat": chat,
    "command": chat,
}


class Unconfigured(ProviderError):
    """The lane lacks something that only a person can add."""


@dataclass(frozen=True)
class Endpoint:
    name: str
    lane: Lane

    def __str__(self) -> str:
        return f"{self.name} ({self.lane.model or self.lane.adapter})"

    @property
    def wire(self) -> Wire:
        return _WIRES[self.lane.adapter]

    @property
    def context_tokens(self) -> int:
        return self.lane.context_tokens or DEFAULT_CONTEXT_TOKENS

    @property
    def has_provider(self) -> bool:
        """A `command` lane may name none: its agent then has no model but what the sandbox can reach."""
        return self.lane.adapter != "command" or bool(self.lane.base_url or self.lane.key_env)

    @property
    def base_url(self) -> str:
        if not self.lane.base_url and self.lane.adapter == "command":
            raise self.lacks("base_url")
        return (self.lane.base_url or self.wire.BASE_URL).partition("?")[0].rstrip("/")

    @property
    def key_env(self) -> str | None:
        """A provider's usual variable is sent to that provider alone, never to another `base_url`."""
        usual = self.base_url.removesuffix("/v1") == self.wire.BASE_URL.removesuffix("/v1")
        return self.lane.key_env or (self.wire.KEY_ENV if usual else None)

    def key(self) -> str:
        return _secret(self.key_env) if self.key_env else ""

    def url(self, wire: Wire) -> str:
        """A query in `base_url`, such as Azure's `api-version`, stays at the end."""
        _, mark, query = (self.lane.base_url or "").partition("?")
        return wire.url(self.base_url, self.lane.model) + mark + query

    def headers(self, wire: Wire, passed_on: Mapping[str, str], bearer: bool = False) -> dict[str, str]:
        """The key goes in one header only: some servers refuse a request that has two."""
        headers = {"content-type": "application/json", **wire.HEADERS, **passed_on}
        if key := self.key():
            name = "authorization" if bearer else (self.lane.key_header or self._usual_key_header(wire, key)).lower()
            headers[name] = f"Bearer {key}" if name == "authorization" else key
        for name, value in self.lane.headers.items():
            headers[name.lower()] = value if isinstance(value, str) else _secret(value.env)
            if not (headers[name.lower()].isascii() and headers[name.lower()].isprintable()):
                raise Unconfigured(f"lanes.{self.name}.headers.{name} must be one line of ASCII")
        return headers

    def may_want_bearer(self, wire: Wire) -> bool:
        """Servers that copy the Messages API do not all know its `x-api-key`."""
        return wire is messages and bool(self.lane.base_url and self.lane.key_env) and not self.lane.key_header

    def _usual_key_header(self, wire: Wire, key: str) -> str:
        host = urlsplit(self.base_url).hostname or ""
        if host.endswith(("aiplatform.googleapis.com", ".rep.googleapis.com")):  # Vertex
            return "authorization" if key.startswith("ya29.") else "x-goog-api-key"  # an access token, or an API key
        if host.endswith((".azure.com", ".azure.us", ".azure-api.net")) and wire is not messages:
            return "authorization" if key.startswith("eyJ") else "api-key"
        return wire.KEY_HEADER

    def lacks(self, field: str) -> Unconfigured:
        return Unconfigured(f"`{field}` is missing. Add lanes.{self.name}.{field} to {CONFIG_PATH}")


def endpoints(config: Config, role: str, routes: Sequence[Route] = ()) -> list[Endpoint]:
    """The node's routes, or else the role's lane; then their fallbacks."""
    usual = config.roles.get(role, "default")
    found = []
    for route in routes or [Route()]:
        name = route.lane or usual
        overrides = route.model_dump(exclude={"lane"}, exclude_none=True)
        found.append(Endpoint(name, named_lane(config, name).model_copy(update=overrides)))
    seen = {endpoint.name for endpoint in found}
    return found + [fallback for endpoint in found for fallback in _fallbacks(config, endpoint.lane, seen)]


def named_lane(config: Config, name: str) -> Lane:
    if name not in config.lanes:
        raise StepError(
            "model-unavailable",
            f'There is no lane "{name}". Add one to {CONFIG_PATH}, such as '
            f"`lanes: {{{name}: {{adapter: anthropic, model: MODEL}}}}`, and set {messages.KEY_ENV}.",
        )
    return config.lanes[name]


def _secret(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise Unconfigured(
            f"{variable} is not set. Export it, or in Actions add it as a secret and pass it to the work job"
        )
    if not (value.isascii() and value.isprintable()):
        raise Unconfigured(f"{variable} holds characters that no key has. Set it to the key alone")
    return value


def _fallbacks(config: Config, lane: Lane, seen: set[str]) -> Iterator[Endpoint]:
    """A lane's own list comes before what its fallbacks list."""
    names = [name for name in dict.fromkeys(lane.fallbacks) if name not in seen]
    seen.update(names)
    yield from (Endpoint(name, named_lane(config, name)) for name in names)
    for name in names:
        yield from _fallbacks(config, config.lanes[name], seen)
