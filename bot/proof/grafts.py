"""Moves one part of a file into another version of it.

Manifests hold the settings of test runners and linters beside dependencies, and Rust source holds tests beside code.
"""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename
from typing import TYPE_CHECKING, Any

from bot.proof.outline import rust_attributes
from bot.proof.syntax import field_text, parse, tokens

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
        return _rust_tests(text) if part is TEST_SETTINGS else {}
    try:
        return {name: value for name, value in _settings(basename(path), text, part).items() if value}
    except (ValueError, AttributeError, RecursionError, configparser.Error):
        return text


def graft(path: str, host: str, donor: str, part: Part = TEST_SETTINGS) -> str:
    """`host`, with that part as `donor` has it."""
    if path.endswith(".rs"):
        return _graft_rust(host, donor)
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


def _rust_tests(text: str) -> dict[str, list[bytes]]:
    """The items that exist only for tests, by the module that holds them."""
    source = text.encode(errors="replace")
    modules = _rust_modules(text) if "test" in text else ()
    return {name: [source[start:end] for start, end in spans] for name, _, spans in modules if spans}


def _graft_rust(host: str, donor: str) -> str:
    source, tests = host.encode(errors="replace"), _rust_tests(donor)
    edits = []
    for name, end, spans in _rust_modules(host):
        edits += [(*span, b"") for span in spans]
        edits.append((end, end, b"".join(b"\n" + item + b"\n" for item in tests.get(name, ()))))
    for start, end, new in sorted(edits, reverse=True):
        source = source[:start] + new + source[end:]
    return source.decode()


def _rust_modules(text: str) -> Iterator[tuple[str, int, list[tuple[int, int]]]]:
    """The file and each module in it: its name, where its body ends, and where its items for tests start and end."""
    root = parse("source.rs", text)
    stack = [("", root, root.end_byte)] if root else []
    while stack:
        name, body, end = stack.pop()
        spans = []
        for item in body.named_children:
            attributes = rust_attributes(item) if item.type in ("mod_item", "function_item") else []
            # A module of macros has to stay above the code that uses them.
            if any(map(_is_for_tests, attributes)) and not any("macro_use" in tokens(one) for one in attributes):
                spans.append((attributes[-1].start_byte, item.end_byte))
            elif item.type == "mod_item" and (inner := item.child_by_field_name("body")):
                stack.append((f"{name}::{field_text(item, 'name')}", inner, inner.end_byte - 1))
        yield name, end, spans


def _is_for_tests(attribute: "Node") -> bool:
    words = tokens(attribute).split()[2:-1]
    return (
        words[-1:] == ["test"]
        or words[:4] == ["cfg", "(", "test", ")"]
        or words[:5] == ["cfg", "(", "all", "(", "test"]
    )
