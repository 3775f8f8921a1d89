"""Builds the trees that Red and Kept run on: one commit's code with the other commit's tests.

Some files hold tests, or test settings, beside other things. `graft` moves only that part of such a file.
"""

import configparser
import json
import re
import tomllib
from collections.abc import Collection
from functools import cached_property, partial
from pathlib import PurePosixPath
from posixpath import basename
from typing import Any

from bot.config.model import Config
from bot.git.command import split
from bot.git.repository import Repository
from bot.proof.change import Change, Edit
from bot.proof.paths import PathKinds

_GRAFTED = frozenset({"package.json"})  # holds scripts beside dependencies
MAX_SELECTED = 200  # more files than this do not fit in a variable, and running them alone would save little

# A test file that alters a module or a global may be propping up the tests of other files.
_REACHES_OUT = re.compile(
    r"^\s*(?!self\.|cls\.|this\.)\w+(?:\.\w+|\[[^]]*\]\.\w+)+\s*=[^=]|^\w+(?:\.\w+)+[\[(].*[])]\s*(?:=|$)"
    r"|(?<!monkeypatch\.)\bsetattr\(|sys\.modules|\.start\(\)|__dict__|\bvars\(|\bexec\(|pytest_plugins|\bscope=|__enter__"
    r"|^\w+\(|^(?:for|while|with|try)\b|environ\[.*\]\s*=[^=]|environ\.(?:update|setdefault)|\breload\(|\bglobals\("
)


class CrossedTrees:
    def __init__(self, repo: Repository, config: Config, base: str, commit: str) -> None:
        self._repo, self._base, self._commit = repo, base, commit
        self._kinds = kinds = PathKinds(config, lambda path: self._text(base, path) or "")
        ends = ((one.path, one.old_path) for one in repo.changes(base, commit))
        self.paths = sorted({path for pair in ends for path in pair if path})
        self._runner = frozenset(filter(kinds.is_runner, self.paths))

    @cached_property
    def change(self) -> Change:
        edits = {path: Edit(self._text(self._base, path), self._text(self._commit, path)) for path in self.paths}
        tests = frozenset(filter(self._kinds.is_test, self.paths)) - self._runner
        mixed = frozenset(path for path in edits.keys() - tests - self._runner if _is_mixed(path, edits[path]))
        docs = frozenset(filter(self._kinds.is_doc, self.paths))
        checkers = {path for path in self.paths if self._kinds.is_checker(path) and edits[path].old is not None}
        return Change(edits, tests, self._runner, mixed, docs, frozenset(checkers - (_GRAFTED - mixed)))

    def old_code_new_tests(self) -> str:
        return self._cross(self._base, self._commit, self.change.tests | self._runner, self.change.mixed)

    def new_code_old_tests(self) -> str:
        return self._cross(self._commit, self._base, self.change.tests | self._runner, self.change.mixed)

    def new_code_old_checks(self) -> str:
        checkers = self.change.checkers
        return self._cross(self._commit, self._base, checkers - _GRAFTED, checkers & _GRAFTED)

    def self_contained(self, test_files: Collection[str]) -> bool:
        """Whether the changed tests are all files that the runner reports on and that no other test leans on."""
        change = self.change
        if change.harness != change.tests or not change.tests.issubset(test_files) or len(change.tests) > MAX_SELECTED:
            return False
        # Only Python runs its test files in one process.
        added = (line for path in change.tests if path.endswith(".py") for line in change.edits[path].added_lines)
        return not any(map(_REACHES_OUT.search, added)) and not self._imported(change.tests)

    def _imported(self, paths: Collection[str]) -> bool:
        stems = {re.sub(r"[^\w-]", ".", PurePosixPath(path).stem) for path in paths}
        if not stems:
            return False
        mention = f"(import|require|from)(.*[^[:alnum:]_:-])?({'|'.join(stems)})([^[:alnum:]_-]|$)"
        found = self._repo.isolated.attempt("grep", "-l", "-z", "-I", "-E", mention, self._base, self._commit, "--")
        users = {name.partition(":")[2] for name in split(found.out)}
        return found.code > 1 or any(self._kinds.is_test(path) for path in users.difference(paths))

    def _cross(self, code: str, tests: str, whole: Collection[str], mixed: Collection[str]) -> str:
        tree = self._repo.overlay(code, tests, whole)
        grafts: dict[str, bytes | None] = {}
        for path in mixed:
            if (host := self._text(code, path)) is not None:
                grafts[path] = graft(path, host, self._text(tests, path) or "").encode()
        return self._repo.with_files(tree, grafts) if grafts else tree

    def _text(self, commit: str, path: str) -> str | None:
        data = self._repo.read(commit, path)
        return None if data is None else data.decode(errors="replace")


def _is_mixed(path: str, edit: Edit) -> bool:
    part = partial(inline_tests if path.endswith(".rs") else runner_part, path)
    return part(edit.old or "") != part(edit.new or "")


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
