"""Reading the config."""

import re
from collections.abc import Collection

from bot.config.model import CONFIG_PATH, Config, Lane
from bot.document.parse import parse_with_flaws
from bot.document.report import Report, Spot

_HOST = re.compile(r"((\*\.)?(?:[\w-]+\.)*[\w-]+\.?|\[[0-9A-Fa-f:.]+\])(?::(?P<port>[0-9]{1,5}))?")


def load_config(data: bytes | None, name: str = CONFIG_PATH) -> Config:
    """No file, or an empty one, gives the defaults."""
    if data is None:
        return Config()
    report = Report(parse_with_flaws(data, name, as_text=True))
    given = {} if report.document.value is None else report.document.value
    config = report.top.salvage(Config, given)
    if config:
        _check_lanes(config, given.get("lanes"), report.top)
        _check_hosts(config, report.top)
        _check_credentials(config, report.top)
    report.raise_errors()
    assert config, "a config that cannot be read has a problem"
    return config


def _check_lanes(config: Config, given: object, top: Spot) -> None:
    names = list(given) if isinstance(given, dict) else []  # a lane with a problem of its own still has its name
    for role, lane in config.roles.items():
        if lane not in names:
            top.at("roles", role, subject=f'role "{role}"').unknown("lane", lane, names)
    for name in config.lanes:
        _check_lane(name, config.lanes[name], names, top.at("lanes", name, subject=f'lane "{name}"'))


def _check_lane(name: str, lane: Lane, names: Collection[str], spot: Spot) -> None:
    for index, fallback in enumerate(lane.fallbacks):
        if fallback == name:
            spot.at("fallbacks", index).error("it falls back on itself.", "List other lanes only.")
        elif fallback not in names:
            spot.at("fallbacks", index).unknown("lane", fallback, [other for other in names if other != name])
    if lane.adapter == "command" and not lane.command:
        spot.error("the `command` adapter has nothing to run.", "Add `command`, the line that starts the agent.")
    if lane.adapter in ("anthropic", "openai", "openai-chat") and not lane.model:
        spot.error("it names no model.", "Add `model`, as the provider spells it.")


def _check_hosts(config: Config, top: Spot) -> None:
    for index, host in enumerate(config.grants.http.allow):
        if not (match := _HOST.fullmatch(host)) or int(match["port"] or 0) > 65_535:
            fix = "Write `host`, `host:port` or `*.suffix`, with no scheme or path. For any host, use `mode: full`."
            top.at("grants", "http", "allow", index).error(f"`grants.http.allow[{index}]` is not a host.", fix)


def _check_credentials(config: Config, top: Spot) -> None:
    for host in config.credentials:
        spot = top.at("credentials", host, subject=f'the credential for "{host}"')
        if "*" in host or not _HOST.fullmatch(host):
            spot.error("it must name one host.", "Write `host` or `host:port`, with no scheme, path or `*`.")
        elif host not in config.grants.http.allow:
            spot.error("its host is not granted by name.", f'Add "{host}" to grants.http.allow.')
