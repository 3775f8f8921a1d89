"""Chooses what Pinned works on: the changed files that hold code, and the tests of each round."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from bot.git.patterns import Patterns
from bot.git.repository import Repository
from bot.proof.change import Change
from bot.proof.pinned.targets import Hunk, Source, Target, targets
from bot.proof.results import Case, Observation
from bot.sandbox.manifests import MANIFESTS

MAX_FILE_BYTES = 1_000_000  # a larger file was not written by hand
QUICK_SUITE = 1.5  # seconds. A round of the change's own tests would save less than it costs.
_NOT_THE_PRODUCT = Patterns.of("""
    .* /doc/ /docs/ /website/ /example/ /examples/ _examples/ /bench/ /benches/ /benchmark/ /benchmarks/ /fuzz/
    /changelog*/ /changes/ /news/ newsfragments/ /release*notes/
    /bench.py vendor/ third_party/ /dist/ *.min.* *.map *.pyi *.d.ts *.d.[cm]ts
    *.test-d.ts *.config.* tsconfig*.json renovate.json* /*.yml /*.yaml /*.toml /*.ini /*.cfg /*.txt MANIFEST.in
    py.typed Makefile Dockerfile* *.css *.scss *.svg *.po *.pot CODEOWNERS CONTRIBUTORS* bench*.js benchmark*.py
""")
_GENERATED = re.compile(
    rb"(?i)(?:#|//|\*).*(?:@generated|generated\b.*do not edit|file (?:is|was) auto\w*[ -]?generated)"
)
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_LINK = re.compile(rb"^(?:new file mode|new mode|index \S+) 1[26]0000$", re.MULTILINE)  # or a submodule


def changed_code(
    repo: Repository, base: str, commit: str, change: Change, is_refactor: bool
) -> tuple[list[Target], dict[str, bytes]]:
    """The targets of a change, and the new text of their files."""
    found: list[Target] = []
    sources: dict[str, bytes] = {}
    not_code = change.tests | change.settings | change.docs | change.checkers
    for one in repo.changes(base, commit):
        path, old_path = one.path, one.old_path or one.path
        if one.binary or one.kind == "deleted" or path in not_code or path in MANIFESTS or path in _NOT_THE_PRODUCT:
            continue
        data = repo.read(commit, path) or b""
        if len(data) <= MAX_FILE_BYTES and not _GENERATED.search(data[:1000]):
            old, sources[path] = Source(old_path, repo.read(base, old_path) or b""), data
            found += targets(old, Source(path, data), list(_hunks(repo, base, commit, old_path, path)))
    # The old lines of a refactor do what the new ones do, so no test can notice that they are back.
    return [replace(one, optional=True) if is_refactor and one.puts_back else one for one in found], sources


def _hunks(repo: Repository, base: str, commit: str, *paths: str) -> Iterator[Hunk]:
    git = repo.isolated.using(GIT_LITERAL_PATHSPECS="1")
    patch = git.run("diff-tree", "-p", "-U0", "-M", repo.identify(base), repo.identify(commit), "--", *paths)
    if not _LINK.search(patch):
        yield from (Hunk(_rows(*numbers[:2]), _rows(*numbers[2:])) for numbers in _HUNK.findall(patch))


def _rows(line: bytes, count: bytes) -> range:
    """git counts from 1, and gives an empty range by the line before it."""
    start = int(line) if count == b"0" else int(line) - 1
    return range(start, start + int(count or 1))


def rounds(
    change: Change, base: Observation, green: Observation, paths: Sequence[str], budget: float
) -> tuple[list[list[Case]], bool]:
    """The tests of each round, and whether the last round has the whole suite."""
    everything = [case for case in green.passes if case.id not in green.flaky]
    own = [case for case in everything if change.is_new_or_edited(case, base)]
    widest = everything
    if green.seconds > budget / 3:
        names = {name for path in paths for name in _names(path)}
        chosen = set(own)
        widest = [case for case in everything if case in chosen or _is_related(case, change, names)] or everything
    is_worth_it = 0 < len(own) < len(widest) and green.seconds > QUICK_SUITE
    return [own, widest] if is_worth_it else [widest], len(widest) == len(everything)


def _names(path: str) -> set[str]:
    """What the tests of a source file are likely to be named after. Go's are named after the folder."""
    file = PurePosixPath(path)
    is_nameless = file.stem in ("__init__", "index", "mod", "lib", "main") or file.suffix == ".go"
    return {(file.parent.name if is_nameless else file.stem).strip("_").casefold()}


def _is_related(case: Case, change: Change, names: set[str]) -> bool:
    return case.file in change.tests or any(name in case.id.casefold() for name in names)
