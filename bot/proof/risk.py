"""What a reviewer should know about a change's paths and size, whether or not it is proved."""

import posixpath
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.git.patterns import Patterns
from bot.proof.change import Change
from bot.proof.paths import LINT_FILES, RUNNER_FILES
from bot.sandbox.manifests import MANIFESTS
from bot.text import some

MANY_FILES = 20

_MIGRATIONS = Patterns.of("migrations/ migrate/ alembic/ *.sql schema.prisma schema.rb")
_DELIVERY = Patterns.of("""
    /.github/ /.circleci/ /.buildkite/ /.ci/ .gitlab-ci.yml .travis.yml azure-pipelines.yml Jenkinsfile
    Dockerfile* docker-compose*.y*ml compose.y*ml *.tf
""")
_INSTRUCTIONS = Patterns.of("AGENTS.md CLAUDE.md")
_AUTH = re.compile(
    r"(?<![a-z])(o?auth[nz2]?|authenticat[a-z]+|authori[sz][a-z]+|login|passwords?|permissions?|credentials?|secrets?"
    r"|crypto|security|jwt|saml|sso|rbac|acl)(?![a-z])"
)


@dataclass(frozen=True)
class Signal:
    risk: Literal["mid", "high"]
    text: str


class _AuthPaths:
    def __contains__(self, path: object) -> bool:
        return bool(_AUTH.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(path)).lower()))


_KINDS: tuple[tuple[Literal["mid", "high"], str, Container[str]], ...] = (
    ("high", "migrations or a database schema", _MIGRATIONS),
    ("high", "CI or deployment", _DELIVERY),
    ("high", "authentication or secrets", _AuthPaths()),
    ("mid", "dependency manifests", MANIFESTS),
    ("mid", "test configuration", RUNNER_FILES),
    ("mid", "lint or type-check configuration", LINT_FILES),
    ("mid", "instructions for agents", _INSTRUCTIONS),
)


def signals(paths: Iterable[str]) -> list[Signal]:
    """Highest risk first."""
    distinct = sorted(set(paths))
    found = [
        Signal(risk, f"Touches {subject}: {some(matched)}.")
        for risk, subject, kind in _KINDS
        if (matched := [path for path in distinct if path in kind])
    ]
    if len(distinct) > MANY_FILES:
        found.append(Signal("mid", f"Touches {len(distinct):,} files."))
    return found


MANY_LINES = 400


def notices(change: Change, planned: Sequence[str] | None, lines: int) -> list[str]:
    found = [signal.text for signal in signals(change.edits)]
    if settings := sorted(path for path in change.settings if path not in RUNNER_FILES):
        found.append(f"Changes the test configuration in {some(settings)}.")
    if change.checkers:
        found.append(f"Changes how the further checks are run, in {some(sorted(change.checkers))}.")
    if planned and (outside := outside_plan(sorted(change.edits), planned)):
        found.append(f"Outside the plan: {some(outside, 10)}.")
    if lines > MANY_LINES:
        found.append(f"Large: {lines:,} lines added or removed.")
    return found


def outside_plan(paths: Sequence[str], planned: Sequence[str]) -> list[str]:
    exact = {posixpath.normpath(entry) for entry in planned}
    folders_and_globs = Patterns(*(f"/{entry}" for entry in exact if "\\" not in entry and "[" not in entry))
    return [path for path in paths if path not in exact and path not in folders_and_globs]
