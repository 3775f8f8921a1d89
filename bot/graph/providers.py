"""Which of the config's lanes a node uses. A graph picks a lane and a model, never an address, a key or a grant."""

from collections.abc import Collection, Sequence
from typing import Any

from bot.document.report import Spot
from bot.graph.format import AgentKeys, ModelKeys, ProviderKeys, RouteKeys
from bot.graph.model import Route

_ADD_LANE = "Add it to `lanes` in .github/autodev.yml."


class Providers:
    def __init__(self, lanes: Collection[str] | None, inherited: "Providers | None" = None) -> None:
        self.lanes = lanes
        self.named: dict[str, Route] = dict(inherited.named) if inherited else {}

    def declare(self, providers: Sequence[Any], graph: Spot) -> None:
        seen: set[str] = set()
        for index, given in enumerate(providers):
            spot = graph.at("providers", index, subject=f"provider {index + 1}")
            if keys := spot.salvage(ProviderKeys, given):
                if keys.id in seen:
                    spot.at("id").error(f"another provider has the id `{keys.id}`.", "Rename one of them.")
                seen.add(keys.id)
                self.named[keys.id] = _overridden(Route(lane=self._lane_behind(keys, spot)), keys)

    def routes(self, keys: AgentKeys, spot: Spot) -> tuple[Route, ...]:
        own = self._route(keys, spot, Route())
        found = tuple(self._route(each, spot.at("models", index), own) for index, each in enumerate(keys.models))
        return () if (found or (own,)) == (Route(),) else found or (own,)

    def _route(self, keys: RouteKeys, spot: Spot, route: Route) -> Route:
        for key, name in (("lane", keys.lane), ("provider", keys.provider)):
            if name:
                route = self.named.get(name) or Route(lane=self._lane(name, spot.at(key), lenient=key == "provider"))
        return _overridden(route, keys)

    def _lane_behind(self, provider: ProviderKeys, spot: Spot) -> str | None:
        if provider.lane:
            return self._lane(provider.lane, spot.at("lane"))
        for name in (provider.id, provider.adapter):
            if self.lanes is None or name in self.lanes:
                return name
        if provider.id != "default":
            spot.warn(f"the config has no lane `{provider.id}`, so each node's usual lane is used.", _ADD_LANE)
        return None

    def _lane(self, name: str, spot: Spot, lenient: bool = False) -> str | None:
        if self.lanes is None or name in self.lanes:
            return name
        if name == "default":
            return None
        known = [*self.named, *self.lanes]
        fix = f"{spot.report.suggest(name, known)} Lanes are in .github/autodev.yml." if known else _ADD_LANE
        # With no lane in the config only a script can answer, so a wrong name sends nothing astray.
        harmless = not self.lanes and (lenient or not self.named)
        (spot.warn if harmless else spot.error)(f"there is no lane `{name}`.", fix)
        return name


def _overridden(route: Route, keys: ModelKeys) -> Route:
    return Route(
        lane=route.lane,
        model=None if keys.model == "host-default" else keys.model or route.model,
        reasoning_effort=keys.reasoning_effort or route.reasoning_effort,
        max_tokens=keys.max_tokens or route.max_tokens,
    )
