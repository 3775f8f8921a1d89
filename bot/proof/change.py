"""A change, taken apart into its code, its tests and its runner's configuration. Plain values for the judge."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from bot.proof.outline import Function, Outline
from bot.proof.paths import HOUSEKEEPING, LINT_FILES
from bot.proof.results import Case, Observation, leaf, without_parameters
from bot.proof.syntax import code_of, language_of


@dataclass(frozen=True)
class Edit:
    """One file's text. None where it does not exist."""

    path: str
    old: str | None
    new: str | None

    @cached_property
    def old_outline(self) -> Outline:
        return Outline(self.path, self.old or "")

    @cached_property
    def new_outline(self) -> Outline:
        return Outline(self.path, self.new or "")

    @property
    def old_tests(self) -> dict[str, list[Function]]:
        return self.old_outline.tests

    @property
    def new_tests(self) -> dict[str, list[Function]]:
        return self.new_outline.tests

    @property
    def changes_only_comments(self) -> bool:
        old, new = self.old_outline.root, self.new_outline.root
        return bool(old and new and self.old and self.new and not new.has_error and code_of(old) == code_of(new))


@dataclass(frozen=True)
class Change:
    edits: Mapping[str, Edit] = field(default_factory=dict)  # a rename is a deletion and an addition
    tests: frozenset[str] = frozenset()  # test files and their fixtures
    runner: frozenset[str] = frozenset()  # files that only configure the runner
    mixed: frozenset[str] = frozenset()  # manifests and source files in which the runner's settings or tests changed
    docs: frozenset[str] = frozenset()
    checkers: frozenset[str] = frozenset()  # the scripts, recipes and settings that `checks.run` goes through

    @property
    def docs_only(self) -> bool:
        return self.docs == self.edits.keys()

    @property
    def leaves_the_product_alone(self) -> bool:
        """Whether it changes only docs, tests, comments and the repository's own housekeeping."""
        others = (self.edits[path] for path in self.edits.keys() - self.docs - self.tests)
        return all(
            edit.path in HOUSEKEEPING or edit.path in LINT_FILES or edit.changes_only_comments for edit in others
        )

    @property
    def harness(self) -> frozenset[str]:
        """Everything changed that decides what is tested, rather than how the product behaves."""
        return self.tests | self.runner | self.mixed

    @property
    def settings(self) -> frozenset[str]:
        return self.runner | {path for path in self.mixed if not path.endswith(".rs")}

    def defining_files(self, case: Case) -> list[str]:
        """The changed files that define this test, before or after."""
        if language_of(case.file) not in (None, "rust", "go"):
            return [case.file] if case.file in self.edits else []
        if case.file in self.edits and not case.file.endswith(".rs"):
            return [case.file]
        # Go names a package, cargo the crate's root, and JUnit a class. Of namesakes, the nearest is meant.
        paths = (path for path in self._files_by_test.get(leaf(case.name), []) if _may_define(path, case))
        nearness = {path: _nearness(path, case) for path in paths}
        return [path for path in nearness if nearness[path] == max(nearness.values())]

    def sources(self, case: Case) -> tuple[list[Function], list[Function]]:
        """The test before and after, as far as it is in a changed file and can be found."""
        edits, name = [self.edits[path] for path in self.defining_files(case)], leaf(case.name)
        old = [test for edit in edits for test in edit.old_tests.get(name, ())]
        new = [test for edit in edits for test in edit.new_tests.get(name, ())]
        owner = "".join(re.split(r"::| > ", without_parameters(case.name))[-2:-1])
        if not any(test.owner == owner for test in (*old, *new)):
            return old, new  # it may be inherited from any of its namesakes
        return [test for test in old if test.owner == owner], [test for test in new if test.owner == owner]

    def is_new_or_edited(self, case: Case, base: Observation) -> bool:
        old, new = self.sources(case)
        return base.outcome(case.id) != "passed" or old != new

    @cached_property
    def edited_tests(self) -> list[tuple[str, str, Function, Function]]:
        """The file, the name and both versions of each test that was edited, or moved and edited."""
        found = []
        for path in sorted(self.harness):
            edit = self.edits[path]
            for name, old in edit.old_tests.items():
                moved = [self.edits[one] for one in self._files_by_test[name] if name not in self.edits[one].old_tests]
                new = edit.new_tests.get(name) or [test for one in moved for test in one.new_tests[name]]
                # Namesakes that did not change are set aside, and the others are paired in their order.
                before, after = [one for one in old if one not in new], [one for one in new if one not in old]
                found += [(path, name, *pair) for pair in zip(before, after, strict=False)]
        return found

    @cached_property
    def _files_by_test(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path in sorted(self.harness):
            for name in self.edits[path].old_tests.keys() | self.edits[path].new_tests.keys():
                files.setdefault(name, []).append(path)
        return files


def _may_define(path: str, case: Case) -> bool:
    """A Java class is named after its file. Its base class may define the test too, and is then a shared file."""
    is_class = path.endswith(".java") and re.fullmatch(r"[\w.$]+", case.file)
    return not is_class or path.rpartition("/")[2].removesuffix(".java") in re.split(r"[.$]", case.file)


def _nearness(path: str, case: Case) -> tuple[int, int]:
    words, known = set(re.findall(r"\w+", path)), set(re.findall(r"\w+", case.id))
    return len(words & known), -len(words - known)
