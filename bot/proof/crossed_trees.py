"""Builds the trees that Red and Kept run on: one commit's code with the other commit's tests."""

import re
from collections.abc import Collection
from functools import cached_property
from pathlib import PurePosixPath
from posixpath import basename

from bot.config.model import Config
from bot.git.command import split
from bot.git.repository import Repository
from bot.proof.change import Change, Edit
from bot.proof.grafts import CHECK_SETTINGS, MANIFEST_NAMES, TEST_SETTINGS, Part, graft, part_of
from bot.proof.outline import Outline
from bot.proof.paths import LINT_FILES, PathKinds
from bot.proof.syntax import identifiers

_MAX_IMPORTERS_READ = 200  # past this, a file counts as imported


class CrossedTrees:
    def __init__(self, repo: Repository, config: Config, base: str, commit: str) -> None:
        self._repo, self._base, self._commit = repo, base, commit
        self._has_checks = bool(config.checks.run)
        self._kinds = PathKinds(config, lambda path: self._text(base, path) or "")
        ends = ((one.path, one.old_path) for one in repo.changes(base, commit))
        self.paths = sorted({path for pair in ends for path in pair if path})

    @cached_property
    def change(self) -> Change:
        edits = {path: Edit(path, self._text(self._base, path), self._text(self._commit, path)) for path in self.paths}
        runner = frozenset(filter(self._kinds.is_runner, self.paths))
        tests = frozenset(filter(self._kinds.is_test, self.paths)) - runner
        mixed = frozenset(path for path in edits.keys() - tests - runner if _differs(edits[path], TEST_SETTINGS))
        docs = frozenset(filter(self._kinds.is_doc, self.paths))
        checkers = frozenset(path for path in self.paths if self._configures_checks(edits[path]))
        return Change(edits, tests, runner, mixed, docs, checkers)

    def old_code_new_tests(self) -> str:
        return self._cross(self._base, self._commit, self.change.harness, self.change.mixed)

    def new_code_old_tests(self, paths: Collection[str] | None = None) -> str:
        """With `paths`, only those files are put back."""
        return self._cross(self._commit, self._base, paths or self.change.harness, self.change.mixed)

    def new_code_old_checks(self) -> str:
        manifests = [path for path in self.change.checkers if basename(path) in MANIFEST_NAMES]
        return self._cross(self._commit, self._base, self.change.checkers, manifests, CHECK_SETTINGS)

    def imported_tests(self) -> set[str]:
        """The changed test files that other test files of the base import or extend."""
        return {path for path in self.change.tests if self.change.edits[path].old_tests and self._is_imported(path)}

    def _configures_checks(self, edit: Edit) -> bool:
        if not self._has_checks:
            return False
        if basename(edit.path) in MANIFEST_NAMES:
            return edit.old is not None and _differs(edit, CHECK_SETTINGS)
        return edit.path in LINT_FILES or (self._kinds.is_checker(edit.path) and edit.old is not None)

    def _is_imported(self, path: str) -> bool:
        if path.endswith(".go"):
            return False  # Go cannot import a test file, and its whole package is run
        stem = PurePosixPath(path).parent.name if path.endswith("/mod.rs") else PurePosixPath(path).stem
        found = self._repo.isolated.attempt("grep", "-l", "-z", "-I", "-w", "-F", "-e", stem, self._base, "--")
        mentions = {name.partition(":")[2] for name in split(found.out)} - {path}
        others = list(filter(self._kinds.is_test, mentions))
        if found.code > 1 or len(others) > _MAX_IMPORTERS_READ:
            return True
        return any(_imports(other, self._text(self._base, other) or "", stem) for other in others)

    def _cross(
        self, code: str, tests: str, paths: Collection[str], grafted: Collection[str], part: Part = TEST_SETTINGS
    ) -> str:
        """The tree of `code`, with `paths` as in `tests`. Of those that are `grafted`, only one part is taken."""
        tree = self._repo.overlay(code, tests, set(paths).difference(grafted))
        grafts: dict[str, bytes | None] = {}
        for path in set(paths).intersection(grafted):
            if (host := self._text(code, path)) is not None:
                grafts[path] = graft(path, host, self._text(tests, path) or "", part).encode()
        return self._repo.with_files(tree, grafts) if grafts else tree

    def _text(self, commit: str, path: str) -> str | None:
        data = self._repo.read(commit, path)
        return None if data is None else data.decode(errors="replace")


def _differs(edit: Edit, part: Part) -> bool:
    return part_of(edit.path, edit.old or "", part) != part_of(edit.path, edit.new or "", part)


def _imports(path: str, text: str, stem: str) -> bool:
    outline = Outline(path, text)
    if path.endswith((".java", ".rs")):  # no import is needed within a package or a crate
        return outline.root is not None and stem in identifiers(outline.root)
    ending = re.compile(rf"""(^|[ ./]){re.escape(stem)}(\.\w+)?($|[ "'])""")
    return any(name == stem or ending.search(module) for module, name in outline.imports)
