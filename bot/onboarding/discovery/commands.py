"""Splits shell scripts into simple commands, and recognises linters and type checkers among them."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from bot.onboarding.discovery.model import inside
from bot.proof.syntax import field_text, parse_as, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# Each form can fail and changes no file. A formatter counts only with its flag for checking.
_CHECKERS = {
    "ruff-format": r"ruff format\b.* --(check|diff)",
    "ruff": r"ruff (?!format|--version)",
    "black|isort|prettier|oxfmt": r"{name}\b.* (--check|-c\b|-l\b|--list-different)",
    "flake8|pylint|pyflakes|pycodestyle|pydocstyle|mypy|pyright|basedpyright|codespell": r"{name}\b",
    "ty|pyrefly|dprint": r"{name} check\b",
    "eslint|xo|standard|semistandard|ts-standard|oxlint|jshint|tslint|stylelint|tsd|tstyche|svelte-check": r"{name}\b",
    "biome": r"biome (check|ci|lint|format)\b",
    "tsc|vue-tsc|tsgo": r"{name}\b.* --noEmit",
    "vet": r"go vet\b",
    "golangci-lint": r"golangci-lint run\b",
    "staticcheck": r"staticcheck\b",
    "clippy": r"cargo clippy\b",
    "rustfmt": r"cargo fmt\b.* --check",
}
_CANNOT_FAIL = re.compile(r" --(fix|write|exit-zero|version|watch|install-types)(\s|$)")
# Variables that are about CI itself, or that would make a new compiler's warnings fail the tests.
_CI_VARIABLE = re.compile(
    r"COLOR|TOKEN|SECRET|CODECOV|COVERA|BACKTRACE|VERSION|CACHE|^(CI|OS|PATH|PYTHON|RUST(DOC)?FLAGS|GOTOOLCHAIN|GO111MODULE)$"
    r"|^([a-z]|GITHUB_|RUSTUP_|TOX|NOX|CIBW_|PIP_|UV_|POETRY_|VIRTUALENV_|CARGO_|MAVEN_|HUSKY)"
)


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]  # as they were written, with their quotes
    source: str = ""  # the file that holds it
    folder: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    job: str = ""

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def line(self, folder: str) -> str:
        """The command with its variables, to be run from a folder."""
        variables = [f"{name}={value}" for name, value in self.env.items() if not _CI_VARIABLE.search(name)]
        relative = posixpath.relpath(f"/{self.folder}", f"/{folder}")
        return inside("" if relative == "." else relative, " ".join([*variables, *self.words]))

    def matches(self, pattern: str) -> bool:
        return bool(re.match(pattern, self.text))

    def with_words(self, *words: str) -> "Command":
        return replace(self, words=words)

    def without(self, flags: str, with_value: str = "") -> "Command":
        """Drops the options that match a pattern. Those that match `with_value` take the next word with them."""
        kept: list[str] = []
        for before, word in zip(("", *self.words), self.words, strict=False):
            is_value = with_value and re.fullmatch(with_value, before) and not word.startswith("-")
            if not (is_value or re.fullmatch(f"({flags}|{with_value})(=.*)?", word)):
                kept.append(word)
        return self.with_words(*kept)

    def values(self, flag: str) -> list[str]:
        """The values of an option, split at commas."""
        found = re.findall(rf"""\s(?:{flag})[ =]("[^"]*"|'[^']*'|\S+)""", self.text)
        return [value for text in found for value in re.split(r"[,\s]+", text.strip("'\"")) if value]


def split_script(script: str, start: Command) -> list[Command]:
    """The simple commands of a script, each with the folder and the variables that it would run with."""
    return list(_Script(start).commands(parse_as("bash", script)))


def checker_name(command: Command) -> str | None:
    """The linter or type checker that a command runs."""
    text = re.sub(r"^python -m ", "", command.text) + " "
    if _CANNOT_FAIL.search(text):
        return None
    forms = ((name, form) for names, form in _CHECKERS.items() for name in names.split("|"))
    return next((name for name, form in forms if re.match(form.replace("{name}", f"{name}(?= )"), text)), None)


class _Script:
    def __init__(self, start: Command) -> None:
        self.state = start

    def commands(self, node: "Node") -> Iterator[Command]:
        if node.type == "command":
            yield from self._simple(node)
        elif node.type == "declaration_command" and text_of(node).startswith("export "):
            self.state = replace(self.state, env={**self.state.env, **_assignments(node)})
        elif node.type == "subshell":
            inner = _Script(self.state)
            for child in node.named_children:
                yield from inner.commands(child)
        elif node.type == "pipeline":  # the rest only formats the output
            yield from self.commands(node.named_children[0])
        elif node.type not in ("command_substitution", "function_definition"):
            for child in node.named_children:
                yield from self.commands(child)

    def _simple(self, node: "Node") -> Iterator[Command]:
        words = [field_text(node, "name"), *map(text_of, node.children_by_field_name("argument"))]
        env = {**self.state.env, **_assignments(node)}
        while len(words) > 1 and words[0] in ("env", "cross-env", "time", "exec", "xvfb-run"):
            words.pop(0)
            while len(words) > 1 and re.match(r"\w+=|-", words[0]):
                name, _, value = words.pop(0).partition("=")
                env |= {} if name.startswith("-") else {name: value}
        if words[0] in ("cd", "pushd") and len(words) == 2:
            self.state = replace(self.state, folder=joined(self.state.folder, words[1].strip("'\"")))
        else:
            known = {name: value for name, value in env.items() if "$" not in value}
            yield replace(self.state, words=tuple(words), env=known)


def joined(folder: str, path: str) -> str:
    """A folder in the repository. The root is empty."""
    return posixpath.normpath(posixpath.join("/", folder, path)).lstrip("/")


def _assignments(node: "Node") -> dict[str, str]:
    found = (child for child in node.named_children if child.type == "variable_assignment")
    return {field_text(child, "name"): field_text(child, "value") for child in found}
