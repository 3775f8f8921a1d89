"""Builds the trees that Red and Kept run on: one commit's code with the other commit's tests."""

import os
import re
from collections.abc import Collection
from functools import cached_property
from pathlib import PurePosixPath
from posixpath import basename

from bot.config.model import Config
from bot.git.command import GitError, lines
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
        # Go cannot import a test file, and its whole package is run.
        paths = (path for path in self.change.tests if not path.endswith(".go") and self.change.edits[path].old_tests)
        stems = {path: PurePosixPath(path.removesuffix("/mod.rs")).stem for path in paths}
        mentions = self._mentions(set(stems.values())) if stems else {}
        return {path for path, stem in stems.items() if self._is_imported(path, stem, mentions[stem])}

    def _configures_checks(self, edit: Edit) -> bool:
        if not self._has_checks:
            return False
        if basename(edit.path) in MANIFEST_NAMES:
            return edit.old is not None and _differs(edit, CHECK_SETTINGS)
        return edit.path in LINT_FILES or (self._kinds.is_checker(edit.path) and edit.old is not None)

    def _mentions(self, words: Collection[str]) -> dict[str, set[str]]:
        """The base's test files that hold each word."""
        options = ("-o", "-z", "-I", "-w", "-F", "-f", "-")
        answer = self._repo.isolated.attempt("grep", *options, self._base, "--", stdin=lines(words))
        if answer.code > 1:
            raise GitError(f"git cannot search {self._base}: {answer.error}")
        found: dict[str, set[str]] = {word: set() for word in words}
        for path, word in set(re.findall(r"[^:]*:([^\0]*)\0(.*)\n", os.fsdecode(answer.out))):
            found.setdefault(word, set()).update(filter(self._kinds.is_test, [path]))
        return found

    def _is_imported(self, path: str, stem: str, mentions: set[str]) -> bool:
        others = mentions - {path}
        if len(others) > _MAX_IMPORTERS_READ:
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
