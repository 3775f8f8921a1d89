"""Moves one part of a file into another version of it.

Manifests hold the settings of test runners and linters beside dependencies, and Rust source holds tests beside code.
"""

import configparser
import json
import re
import tomllib
from dataclasses import dataclass
from posixpath import basename
from typing import TYPE_CHECKING, Any

from bot.proof.outline import rust_attributes
from bot.proof.syntax import parse, tokens

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True)
class Part:
    """Where one kind of settings stands in package.json, pyproject.toml and setup.cfg."""

    keys: tuple[str, ...]
    tables: tuple[str, ...]
    sections: tuple[str, ...]


TEST_SETTINGS = Part(
    ("scripts", "jest", "mocha", "ava", "tap"),
    ("tool.pytest", "tool.tox", "tool.poe", "tool.hatch.envs", "tool.pdm.scripts", "project.entry-points.pytest11"),
    ("tool:pytest", "tox:", "testenv"),
)
CHECK_SETTINGS = Part(
    ("scripts", "eslintConfig", "eslintIgnore", "prettier", "xo", "standard"),
    tuple(f"tool.{name}" for name in ("ruff", "mypy", "pyright", "pylint", "black", "isort", "flake8", "ty", "tox")),
    ("flake8", "mypy", "isort", "pycodestyle", "pylint"),
)
MANIFEST_NAMES = ("package.json", "pyproject.toml", "setup.cfg")


def part_of(path: str, text: str, part: Part = TEST_SETTINGS) -> object:
    """That part of the file, in a form that can be compared. A file that cannot be read is all one part."""
    if path.endswith(".rs"):
        return _split_rust(text)[1] if part is TEST_SETTINGS else []
    try:
        return {name: value for name, value in _settings(basename(path), text, part).items() if value}
    except (ValueError, AttributeError, RecursionError, configparser.Error):
        return text


def graft(path: str, host: str, donor: str, part: Part = TEST_SETTINGS) -> str:
    """`host`, with that part as `donor` has it."""
    if path.endswith(".rs"):
        return "\n".join([_split_rust(host)[0], *_split_rust(donor)[1]])
    grafted = _graft_json(host, donor, part) if path.endswith(".json") else _graft_tables(host, donor, part)
    # Settings can be spelt in ways that the graft does not move. Then the whole file has to go.
    return grafted if part_of(path, grafted, part) == part_of(path, donor, part) else donor


def _settings(name: str, text: str, part: Part) -> dict[str, Any]:
    if name == "package.json":
        package = json.loads(text or "{}")
        return {key: package.get(key) for key in part.keys}
    if name == "pyproject.toml":
        project = tomllib.loads(text)
        return {table: _table(project, table) for table in part.tables}
    if name == "setup.cfg":
        parser = configparser.RawConfigParser(strict=False)
        parser.read_string(text)
        return {section: dict(parser[section]) for section in parser if section.startswith(part.sections)}
    return {}


def _table(document: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        document = document.get(key, {})
    return document


def _graft_json(host: str, donor: str, part: Part) -> str:
    try:
        kept = {key: value for key, value in json.loads(host).items() if key not in part.keys}
        moved = {key: value for key, value in json.loads(donor or "{}").items() if key in part.keys}
    except (ValueError, AttributeError, RecursionError):
        return donor
    return json.dumps(kept | moved, indent=2) + "\n"


def _graft_tables(host: str, donor: str, part: Part) -> str:
    def tables(text: str, wanted: bool) -> list[str]:
        pieces = re.split(r"(?m)^(?=\[)", text)
        return [one for one in pieces if one.lstrip("[").startswith(part.tables + part.sections) == wanted]

    return "\n".join([*tables(host, False), *tables(donor, True)])


def _split_rust(text: str) -> tuple[str, list[str]]:
    """The file without its tests, and each top-level item that exists only for tests."""
    root = parse("source.rs", text) if "test" in text else None
    source, code, tests, end = text.encode(errors="replace"), [], [], 0
    for item in root.named_children if root else ():
        attributes = rust_attributes(item) if item.type in ("mod_item", "function_item") else []
        if any(map(_is_for_tests, attributes)):
            start = attributes[-1].start_byte
            code.append(source[end:start])
            tests.append(source[start : item.end_byte].decode())
            end = item.end_byte
    return b"".join([*code, source[end:]]).decode(), tests


def _is_for_tests(attribute: "Node") -> bool:
    words = tokens(attribute).split()[2:-1]
    return (
        words[-1:] == ["test"]
        or words[:4] == ["cfg", "(", "test", ")"]
        or words[:5] == ["cfg", "(", "all", "(", "test"]
    )
