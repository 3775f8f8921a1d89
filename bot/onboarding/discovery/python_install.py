"""What a Python package needs for its tests, and the line that installs that with pip, uv or Poetry."""

import configparser
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from bot.onboarding.discovery.commands import Command
from bot.onboarding.discovery.model import Tree, chain, items, mapping
from bot.proof.syntax import field_text, parse_as, walk

_FOR_TESTS = ("test", "tests", "testing", "dev")
_NOT_FOR_TESTS = re.compile(r"doc|lint|typ|mypy|style|format|release|build|bench|dev|pre-commit|gpu|cuda|examples?")
_REQUIREMENT_FILES = (
    *("requirements.txt", "requirements[-_]test*.txt", "test[-_]requirements.txt"),
    *("requirements/test.txt", "requirements/tests.txt", "requirements/testing.txt", "tests/requirements.txt"),
)
_DEV_REQUIREMENT_FILES = ("requirements[-_]dev.txt", "dev[-_]requirements.txt", "requirements/dev.txt")
_CI_TOOLS = re.compile(r"""['"]?(pip|uv|tox|nox|poetry|wheel|build|twine|codecov|coveralls|virtualenv|pre-commit)\b""")


@dataclass(frozen=True)
class Needs:
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()  # arguments of `pip install`

    def __or__(self, other: "Needs") -> "Needs":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Needs(*(tuple(dict.fromkeys(ours + theirs)) for ours, theirs in pairs))


class Installer:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        poetry = self._table("tool", "poetry")
        self.name = "uv" if tree.first("uv.lock") else "poetry" if poetry or tree.first("poetry.lock") else "pip"
        self.groups = self._table("dependency-groups") or mapping(poetry.get("group"))
        self.extras = self._table("project", "optional-dependencies") or mapping(poetry.get("extras"))
        self.extras = self.extras or _setuptools_extras(tree)

    def usual_needs(self) -> Needs:
        """What the names of extras, groups and files say is for tests."""
        files = self.tree.all(*_REQUIREMENT_FILES)
        files += [] if "pytest" in self.tree.text(*files) else self.tree.all(*_DEV_REQUIREMENT_FILES)
        packages = [f"-r {shlex.quote(path)}" for path in files if self.name == "pip"]
        hatch = self._table("tool", "hatch", "envs")
        environments = [mapping(hatch.get(name)) for name in ("default", "test", "hatch-test")]
        listed = [keys.get(key) for keys in environments for key in ("dependencies", "extra-dependencies")]
        pdm = self._table("tool", "pdm", "dev-dependencies")
        listed += [pdm[name] for name in _for_tests(pdm)]
        packages += [shlex.quote(str(package)) for each in listed for package in items(each)]
        return Needs(_for_tests(self.extras), _for_tests(self.groups), tuple(packages))

    def feature_needs(self) -> Needs:
        """The extras that turn on parts of the product, whose tests are skipped without them."""
        return Needs(tuple(name for name in self.extras if not _NOT_FOR_TESTS.search(name)))

    def needs_of(self, commands: Iterable[Command], job: str) -> Needs:
        """What one job of CI, or one environment of tox, installs."""
        needs = Needs()
        for command in (each for each in commands if each.job == job):
            extras = [name for found in re.findall(r"\.\[(.*?)\]", command.text) for name in re.split(r", ?", found)]
            extras += self.extras if "--all-extras" in command.words else command.values("--extras?|-E")
            groups = self.groups if "--all-groups" in command.words else command.values("--(?:only-)?group|--with")
            needs |= Needs(
                tuple(name for name in extras if name in self.extras),
                tuple(name for name in groups if name in self.groups),
                tuple(self._packages(command)),
            )
        return replace(needs, packages=_one_version_each(needs.packages))

    def _packages(self, command: Command) -> Iterator[str]:
        if not command.matches(r"(\S*python\S* (-I )?-I?m |uv )?pip3? install "):
            return
        for option, path in re.findall(r"\s(-r|-c|--requirement)[ =]?(\S+)", command.text):
            if self.tree.first(path := path.removeprefix("./")) and "doc" not in path:
                yield f"{'-c' if option == '-c' else '-r'} {path}"
        named = command.without(r"-.*", "-[rcefi]|--(requirement|group|python|editable|(extra-)?index-url|\\w+-binary)")
        for word in named.words[named.words.index("install") + 1 :]:
            if re.match(r"""['"]?\w[^/$*]*$""", word) and not _CI_TOOLS.match(word) and "$" not in word:
                yield word

    def with_tools(self, needs: Needs, *tools: str) -> Needs:
        """Adds the tools that would not be installed anyway."""
        files = self.tree.text(*(package[3:] for package in needs.packages if package.startswith("-r ")))
        named = [*(self.extras[name] for name in needs.extras), *(self.groups[name] for name in needs.groups)]
        locked = self.tree.text("poetry.lock") if self.name == "poetry" else ""
        default_group = self.groups.get("dev") if self.name == "uv" else ""
        declared = " ".join(map(str, [*needs.packages, files, *named, locked, default_group]))
        return needs | Needs(packages=tuple(tool for tool in tools if not re.search(rf"\b{tool}\b", declared)))

    def setup(self, needs: Needs) -> str:
        """It installs the installer too, so that the line works on any machine."""
        if self.name == "uv":
            return chain(
                ["pip install --prefix ~/.local uv", self._sync(needs), self.add(Needs(packages=needs.packages))]
            )
        if self.name == "poetry":
            own = "python -m venv ~/poetry && ~/poetry/bin/pip install poetry"
            return chain([own, self._sync(needs), self.add(Needs(packages=needs.packages))])
        if self.tree.first("Pipfile") and not self._table("project"):
            return chain(["pip install pipenv && pipenv install --dev", _pip(needs)])
        return self.setup_with_pip(needs)

    def setup_with_pip(self, needs: Needs) -> str:
        is_package = self._table("project") or self._table("build-system") or self.tree.first("setup.py")
        return _pip(replace(needs, groups=()) if self.name == "poetry" else needs, itself=bool(is_package))

    def setup_of_application(self, needs: Needs) -> str:
        """An application lists its dependencies in pyproject.toml, and often cannot be installed itself."""
        listed = [*items(self._table("project").get("dependencies"))]
        listed += [package for name in needs.extras for package in items(self.extras[name])]
        groups = () if self.name == "poetry" else needs.groups
        return _pip(Needs((), groups, (*(shlex.quote(str(package)) for package in listed), *needs.packages)))

    def add(self, needs: Needs) -> str:
        """The line that installs more, after `setup`."""
        if self.name == "pip":
            return _pip(needs)
        install = " ".join(["uv pip install" if self.name == "uv" else "pip install", *needs.packages])
        return chain([self._sync(needs) if needs.extras or needs.groups else "", install if needs.packages else ""])

    def _sync(self, needs: Needs) -> str:
        if self.name == "poetry":
            options = [*(f"--extras {name}" for name in needs.extras), *(f"--with {name}" for name in needs.groups)]
            return " ".join(["~/poetry/bin/poetry install", *options])
        options = ["--all-packages"] if self._table("tool", "uv", "workspace") else []
        options += [*(f"--extra {name}" for name in needs.extras), *(f"--group {name}" for name in needs.groups)]
        return " ".join(["uv sync --frozen --inexact", *options])

    def _table(self, *keys: str) -> dict[str, Any]:
        return self.tree.table("pyproject.toml", *keys)


def _pip(needs: Needs, itself: bool = False) -> str:
    own = [f"-e '.[{','.join(needs.extras)}]'"] if needs.extras else ["-e ."] if itself else []
    arguments = [*own, *(f"--group {name}" for name in needs.groups), *needs.packages]
    newer_pip = "pip install --upgrade pip" if needs.groups else ""  # the one that comes with Python may lack groups
    return chain([newer_pip, " ".join(["pip install", *arguments]) if arguments else ""])


def _for_tests(options: dict[str, Any]) -> tuple[str, ...]:
    """The extra or group that holds pytest, or else one whose name says that it is for tests."""
    named = [name for name in _FOR_TESTS if name in options]
    return tuple([name for name in named if "pytest" in str(options[name])] or named)[:1]


def _one_version_each(packages: Sequence[str]) -> tuple[str, ...]:
    """Where a matrix installs several versions of a package, pip may choose."""
    names = [re.split(r"[<>=~!;]", package.strip("'\""))[0].strip() for package in packages]
    plain = (name if names.count(name) > 1 else package for name, package in zip(names, packages, strict=True))
    return tuple(dict.fromkeys(plain))


def _setuptools_extras(tree: Tree) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error):
        parser.read_string(tree.text("setup.cfg"))
        return dict(parser.items("options.extras_require"))
    for node in walk(parse_as("python", tree.text("setup.py"))):
        name = field_text(node, "name") or field_text(node, "left")
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        if "extra" in name.lower() and value and value.type == "dictionary":
            pairs = {field_text(pair, "key")[1:-1]: field_text(pair, "value") for pair in value.named_children}
            return {key: text for key, text in pairs.items() if re.fullmatch(r"[\w.-]+", key)}
    return {}
