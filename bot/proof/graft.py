"""Some files hold tests, or their runner's settings, beside other things. A graft moves only that part."""

import configparser
import json
import re
import tomllib
from posixpath import basename
from typing import Any

_RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub )?mod \w+ \{\n(?s:.*?)^\}\n?", re.MULTILINE)
_TABLE = re.compile(r"^(?=\[)", re.MULTILINE)
_RUNNER_TABLE = re.compile(r"\[(tool[.:](pytest|tox|hatch\.envs|pdm\.scripts|poe)|tox:|testenv|[^]\n]*pytest11)")
_RUNNER_KEYS = ("scripts", "jest", "mocha", "ava", "tap")


def runner_part(path: str, text: str) -> object:
    """What the file says about running tests, in a form that can be compared."""
    try:
        return _runner_part(basename(path), text)
    except (ValueError, AttributeError, RecursionError, configparser.Error):
        return text


def _runner_part(name: str, text: str) -> object:
    part: dict[str, Any] = {}
    if name == "package.json":
        part = {key: json.loads(text or "{}").get(key) for key in _RUNNER_KEYS}
    elif name == "pyproject.toml":
        project = tomllib.loads(text)
        tools = project.get("tool", {})
        part = {tool: tools.get(tool) for tool in ("pytest", "tox", "poe")}
        part |= {tool: tools.get(tool, {}).get(key) for tool, key in (("hatch", "envs"), ("pdm", "scripts"))}
        part["plugins"] = project.get("project", {}).get("entry-points", {}).get("pytest11")
    elif name == "setup.cfg":
        parser = configparser.RawConfigParser(strict=False)
        parser.read_string(text)
        part = {section: dict(parser[section]) for section in parser if _RUNNER_TABLE.match(f"[{section}")}
    return {key: value for key, value in part.items() if value}


def inline_tests(path: str, text: str) -> list[str]:
    return _RUST_TESTS.findall(text) if path.endswith(".rs") else []


def graft(path: str, host: str, donor: str) -> str:
    """`host`, with the tests or the runner's settings that `donor` has."""
    if path.endswith(".rs"):
        return "\n".join([_RUST_TESTS.sub("", host), *inline_tests(path, donor)])
    grafted = _graft_json(host, donor) if path.endswith(".json") else _graft_tables(host, donor)
    # Settings can be spelt in ways that the graft does not move. Then the whole file has to go.
    return grafted if runner_part(path, grafted) == runner_part(path, donor) else donor


def _graft_json(host: str, donor: str) -> str:
    try:
        kept = {key: value for key, value in json.loads(host).items() if key not in _RUNNER_KEYS}
        moved = {key: value for key, value in json.loads(donor or "{}").items() if key in _RUNNER_KEYS}
    except (ValueError, AttributeError, RecursionError):
        return donor
    return json.dumps(kept | moved, indent=2)


def _graft_tables(host: str, donor: str) -> str:
    kept = (table for table in _TABLE.split(host) if not _RUNNER_TABLE.match(table))
    moved = (table for table in _TABLE.split(donor) if _RUNNER_TABLE.match(table))
    return "\n".join([*kept, *moved])
