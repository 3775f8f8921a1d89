"""What the paths of a change say about its risk, whatever a model thinks of it."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Literal

from bot.git.patterns import Patterns
from bot.proof.layout import RUNNER_FILES
from bot.proof.wording import some
from bot.sandbox.manifests import MANIFESTS

MANY_FILES = 20

_MIGRATIONS = Patterns.of("migrations/ migrate/ alembic/ *.sql schema.prisma schema.rb")
_DELIVERY = Patterns.of("""
    /.github/ /.circleci/ /.buildkite/ /.ci/ .gitlab-ci.yml .travis.yml azure-pipelines.yml Jenkinsfile
    Dockerfile* docker-compose*.y*ml compose.y*ml *.tf
""")
_LINTERS = Patterns.of("""
    ruff.toml .ruff.toml .flake8 .pylintrc mypy.ini pyrightconfig.json .eslintrc* .eslintignore eslint.config.*
    tsconfig*.json biome.json* .golangci.* clippy.toml .pre-commit-config.yaml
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
    ("mid", "lint or type-check configuration", _LINTERS),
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
