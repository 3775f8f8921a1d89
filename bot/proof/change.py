"""A change, taken apart into its code, its tests and its runner's configuration. Plain values for the judge."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bot.proof.assertions import bodies, checkers, checks
from bot.proof.results import Case, leaf


@dataclass(frozen=True)
class Edit:
    """One file's text. None where it does not exist."""

    old: str | None
    new: str | None

    @cached_property
    def old_tests(self) -> dict[str, list[str]]:
        return bodies(self.old or "")

    @cached_property
    def new_tests(self) -> dict[str, list[str]]:
        return bodies(self.new or "")

    @cached_property
    def old_checkers(self) -> frozenset[str]:
        return checkers(self.old or "")

    @cached_property
    def new_checkers(self) -> frozenset[str]:
        return checkers(self.new or "")

    @property
    def added_lines(self) -> list[str]:
        return list(Counter((self.new or "").split("\n")) - Counter((self.old or "").split("\n")))


@dataclass(frozen=True)
class Change:
    edits: Mapping[str, Edit] = field(default_factory=dict)  # a rename is a deletion and an addition
    tests: frozenset[str] = frozenset()  # test files and their fixtures
    runner: frozenset[str] = frozenset()  # files that only configure the runner
    mixed: frozenset[str] = frozenset()  # manifests and source files in which the runner's settings or tests changed
    docs: frozenset[str] = frozenset()
    checkers: frozenset[str] = frozenset()  # the scripts and recipes that `checks.run` goes through

    @property
    def docs_only(self) -> bool:
        return self.docs == self.edits.keys()

    @property
    def harness(self) -> frozenset[str]:
        """Everything changed that decides what is tested, rather than how the product behaves."""
        return self.tests | self.runner | self.mixed

    @property
    def settings(self) -> frozenset[str]:
        return self.runner | {path for path in self.mixed if not path.endswith(".rs")}

    def defining_files(self, case: Case) -> list[str]:
        """The changed files that define this test, before or after."""
        if case.file in self.edits and not case.file.endswith(".rs"):
            return [case.file]
        # Go names a package, cargo the crate's root, and JUnit a class. Of namesakes, the nearest is meant.
        if case.file.endswith(".rs") or not re.search(r"\.(py|[cm]?[jt]sx?)$", case.file):
            nearness = {path: _nearness(path, case) for path in self._files_by_test.get(leaf(case.name), [])}
            return [path for path in nearness if nearness[path] == max(nearness.values())]
        return []

    def sources(self, case: Case) -> tuple[list[str], list[str]]:
        """The test's text before and after, as far as it is in a changed file and can be found."""
        edits, name = [self.edits[path] for path in self.defining_files(case)], leaf(case.name)
        old = [body for edit in edits for body in edit.old_tests.get(name, ())]
        return old, [body for edit in edits for body in edit.new_tests.get(name, ())]

    def checks_nothing(self, case: Case) -> bool:
        found = self._new_checks(self.defining_files(case), leaf(case.name))
        return bool(found) and not any(found)

    @cached_property
    def surviving(self) -> dict[Case, tuple[list[str], list[str]]]:
        """For each test that is still there, the checks that it had and has. Of namesakes, the weakest counts."""
        found = {}
        for path, edit in self.edits.items():
            for name, old in edit.old_tests.items():
                moved = [home for home in self._files_by_test[name] if name not in self.edits[home].old_tests]
                if new := self._new_checks([path] if name in edit.new_tests else moved, name):
                    before = [checks(body, edit.old_checkers) for body in old]
                    found[Case(path, name, "passed")] = min(before, key=len), min(new, key=len)
        return found

    def _new_checks(self, paths: list[str], name: str) -> list[list[str]]:
        edits = [self.edits[path] for path in paths]
        return [checks(body, edit.new_checkers) for edit in edits for body in edit.new_tests.get(name, ())]

    @cached_property
    def _files_by_test(self) -> dict[str, list[str]]:
        defining_files: dict[str, list[str]] = {}
        for path, edit in self.edits.items():
            for name in edit.old_tests.keys() | edit.new_tests.keys():
                defining_files.setdefault(name, []).append(path)
        return defining_files


def _nearness(path: str, case: Case) -> tuple[int, int]:
    words, known = set(re.findall(r"\w+", path)), set(re.findall(r"\w+", case.id))
    return len(words & known), -len(words - known)
