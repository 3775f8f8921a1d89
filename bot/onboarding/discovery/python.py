"""Candidates for a Python package: what to install with pip, uv or Poetry, and which command runs the tests."""

import configparser
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.onboarding.discovery.commands import Command, checker_name
from bot.onboarding.discovery.model import Candidate, Check, Package, Tree, When, chain, distinct, mapping
from bot.onboarding.discovery.python_tools import nox_commands, pre_commit_commands, tox_commands
from bot.proof.syntax import field_text, parse_as, walk

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")
TEST_FILES = ("test_*.py", "*/test_*.py", "*_test.py", "tests.py", "*/tests.py", "test*/*.py")

_FOR_TESTS = ("test", "tests", "testing", "dev")
_NOT_FOR_TESTS = re.compile(r"doc|lint|typ|mypy|style|format|release|build|bench|dev|pre-commit|gpu|cuda|examples?")
_REQUIREMENT_FILES = (
    *("requirements.txt", "requirements[-_]test*.txt", "test[-_]requirements.txt"),
    *("requirements/test.txt", "requirements/tests.txt", "requirements/testing.txt", "tests/requirements.txt"),
)
_DEV_REQUIREMENT_FILES = ("requirements[-_]dev.txt", "dev[-_]requirements.txt", "requirements/dev.txt")
_TEST = (
    r"python (-\S+ )*"
    r"(-m (pytest|unittest|nose2|django test|twisted\.trial)\b|\S*(manage\.py test|run_?tests\.py|tests?\.py))"
)
_CI_TOOLS = re.compile(r"""['"]?(pip|uv|tox|nox|poetry|wheel|build|twine|codecov|coveralls|virtualenv|pre-commit)\b""")
_RUN_OPTIONS = "--(with|group|extra|python|only-group|from|package|no-group|resolution|with-requirements)|-p"
_SETUP_PYTHON = "actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0"


@dataclass(frozen=True)
class _Needs:
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()  # arguments of `pip install`

    def __or__(self, other: "_Needs") -> "_Needs":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _Needs(*(tuple(dict.fromkeys(ours + theirs)) for ours, theirs in pairs))


def python_package(tree: Tree, ci: Sequence[Command]) -> Package:
    project = _Project(tree)
    in_ci = [found for command in ci for found in _expanded(tree, command)]
    commands = [*in_ci, *tox_commands(tree), *nox_commands(tree)]
    allow = ("python", "python3", "pip", "pytest", "coverage", "ruff", "mypy", "black", "flake8", project.installer)
    checks = list(project.checks(in_ci))
    steps = []
    if version := tree.first(".python-version"):
        steps = [f"- uses: {_SETUP_PYTHON}\n  with:\n    python-version-file: {tree.folder or '.'}/{version}"]
    wanted = tree.table("pyproject.toml", "project").get("requires-python")
    return Package(
        f"Python ({project.installer})",
        tree.folder,
        distinct(project.candidates(commands)) if tree.first(*TEST_FILES) or any(map(_test, commands)) else (),
        checks,
        allow,
        steps if project.installer != "uv" else (),
        hint=f"It asks for Python {wanted}." if wanted else "",
    )


class _Project:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        poetry = tree.table("pyproject.toml", "tool", "poetry")
        self.installer = "uv" if tree.first("uv.lock") else "poetry" if poetry or tree.first("poetry.lock") else "pip"
        self.groups = tree.table("pyproject.toml", "dependency-groups")
        self.extras = tree.table("pyproject.toml", "project", "optional-dependencies") or mapping(poetry.get("extras"))
        self.extras = self.extras or _setuptools_extras(tree)
        declared = tree.table("pyproject.toml").keys() & {"project", "build-system"}
        self.installable = bool(declared or tree.first("setup.py"))

    def candidates(self, commands: Sequence[Command]) -> Iterator[Candidate]:
        usual = self._usual_needs()
        tests = [(test, self._needs(commands, test.job)) for command in commands if (test := _test(command))]
        tests = list({test.text.rstrip("/"): (test, needs) for test, needs in reversed(tests)}.values())[::-1]
        tests = sorted(tests, key=lambda each: self._leaves_tests_out(each[0]))[:3]
        default = self._usual_test()
        first, named = tests[0] if tests else (default, _Needs())
        # CI often leaves the test tools to a step that we cannot read.
        needs = named if named.packages or named.groups else named | usual
        for test, own in tests or [(default, usual)]:
            same_job = test.job == first.job
            yield self._candidate(test, needs if same_job else needs | own, "always" if same_job else "incomplete")
        if self._leaves_tests_out(first):
            yield self._candidate(default, needs, "always")
        features = _Needs(tuple(name for name in self.extras if not _NOT_FOR_TESTS.search(name)))
        adds_extras = set(features.extras) - set(needs.extras)
        yield self._candidate(first, needs | usual | features, "always" if adds_extras else "incomplete")
        yield self._candidate(default, needs | usual, "broken")
        yield Candidate(
            self._install(self._with_runner(first, usual), "pip"), self._line(first), first.source, "broken"
        )
        if first is default:
            yield self._candidate(default.with_words("python", "-m", "unittest"), usual, "broken")

    def checks(self, commands: Sequence[Command]) -> Iterator[Check]:
        for command in commands:
            plain = _unwrapped(command)
            if (name := checker_name(plain)) and "$" not in plain.text:
                needs = self._needs(commands, command.job)
                tool = name.removesuffix("-format")
                if not re.search(rf"\b{tool}\b", self._declared(needs)):
                    needs |= _Needs(packages=(tool,))
                yield Check(name, self._line(plain), self._add(needs, self.installer))

    def _leaves_tests_out(self, test: Command) -> bool:
        """Whether a pytest command chooses only some of the test files or markers."""
        arguments = test.words[test.words.index("pytest") + 1 :] if "pytest" in test.words else ()
        chosen = tuple(word for word in arguments if self.tree.first(word, f"{word.rstrip('/')}/*"))
        others = chosen and any(not path.startswith(chosen) for path in self.tree.all("test_*.py", "*/test_*.py"))
        return bool(others or {"-m", "-k"} & {*arguments})

    def _candidate(self, test: Command, needs: _Needs, when: When) -> Candidate:
        setup = self._install(self._with_runner(test, needs), self.installer)
        return Candidate(setup, self._line(test), test.source, when)

    def _line(self, command: Command) -> str:
        return command.line(self.tree.folder)

    def _usual_test(self) -> Command:
        uses_pytest = "pytest" in self.tree.text(*MANIFESTS, "requirements*.txt", "tox.ini")
        if script := None if uses_pytest else self.tree.first("runtests.py", "tests/runtests.py"):
            return Command(("python", script), folder=self.tree.folder)
        django = self.tree.first("manage.py") and not uses_pytest
        return Command(("python", *(("manage.py", "test") if django else ("-m", "pytest"))), folder=self.tree.folder)

    def _usual_needs(self) -> _Needs:
        def for_tests(options: dict[str, object]) -> tuple[str, ...]:
            named = [name for name in _FOR_TESTS if name in options]
            return tuple([name for name in named if "pytest" in str(options[name])] or named)[:1]

        files = self.tree.all(*_REQUIREMENT_FILES)
        files += [] if "pytest" in self.tree.text(*files) else self.tree.all(*_DEV_REQUIREMENT_FILES)
        packages = tuple(f"-r {shlex.quote(path)}" for path in files if self.installer == "pip")
        return _Needs(for_tests(self.extras), for_tests(self.groups), packages)

    def _needs(self, commands: Iterable[Command], job: str) -> _Needs:
        """What one job of CI, or one environment of tox, installs."""
        needs = _Needs()
        for command in (each for each in commands if each.job == job):
            extras = [name for found in re.findall(r"\.\[(.*?)\]", command.text) for name in re.split(r", ?", found)]
            extras += self.extras if "--all-extras" in command.words else command.values("--extras?|-E")
            groups = self.groups if "--all-groups" in command.words else command.values("--(?:only-)?group")
            needs |= _Needs(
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

    def _declared(self, needs: _Needs) -> str:
        """The text of everything that would be installed."""
        files = self.tree.text(*(package[3:] for package in needs.packages if package.startswith("-r ")))
        named = [*(self.extras[name] for name in needs.extras), *(self.groups[name] for name in needs.groups)]
        locked = self.tree.text("poetry.lock") if self.installer == "poetry" else ""
        default_group = self.groups.get("dev") if self.installer == "uv" else ""
        return " ".join(map(str, [*needs.packages, files, *named, locked, default_group]))

    def _with_runner(self, test: Command, needs: _Needs) -> _Needs:
        missing = "pytest" in test.words and "pytest" not in self._declared(needs)
        return needs | _Needs(packages=("pytest",)) if missing else needs

    def _install(self, needs: _Needs, installer: str) -> str:
        """`setup` installs the installer too, so that the line works on any machine."""
        if installer == "uv":
            return chain(["pip install --prefix ~/.local uv", self._add(needs, installer, itself=True)])
        if installer == "poetry":
            own = "python -m venv ~/poetry && ~/poetry/bin/pip install poetry"
            return chain([own, self._add(needs, installer, itself=True)])
        return self._add(needs, installer, itself=self.installable)

    def _add(self, needs: _Needs, installer: str, itself: bool = False) -> str:
        extras, groups = [f"--extra {name}" for name in needs.extras], [f"--group {name}" for name in needs.groups]
        if installer == "uv":
            sync = " ".join(["uv sync --frozen --inexact", *self._workspace_flag(), *extras, *groups])
            return chain(
                [sync if itself or extras or groups else "", _with_arguments("uv pip install", needs.packages)]
            )
        if installer == "poetry":
            sync = " ".join(["~/poetry/bin/poetry install", *(f"--extras {name}" for name in needs.extras)])
            return chain([sync if itself or extras else "", _with_arguments("pip install", needs.packages)])
        own = [f"-e '.[{','.join(needs.extras)}]'"] if needs.extras else ["-e ."] if itself else []
        newer_pip = "pip install --upgrade pip" if groups else ""  # the one that comes with Python may lack groups
        return chain([newer_pip, _with_arguments("pip install", [*own, *groups, *needs.packages])])

    def _workspace_flag(self) -> list[str]:
        return ["--all-packages"] if self.tree.table("pyproject.toml", "tool", "uv", "workspace") else []


def _one_version_each(packages: Sequence[str]) -> tuple[str, ...]:
    """Where a matrix installs several versions of a package, pip may choose."""
    names = [re.split(r"[<>=~!;]", package.strip("'\""))[0].strip() for package in packages]
    plain = (name if names.count(name) > 1 else package for name, package in zip(names, packages, strict=True))
    return tuple(dict.fromkeys(plain))


def _with_arguments(line: str, arguments: Sequence[str]) -> str:
    return " ".join([line, *arguments]) if arguments else ""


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


def _expanded(tree: Tree, command: Command) -> list[Command]:
    """What a call of tox, nox or pre-commit would run, or else the command itself."""
    plain = _unwrapped(command)
    if plain.matches(r"(python -m )?tox\b"):
        names = plain.values("-e") or re.findall(r"[\w.-]+", command.env.get("TOXENV", ""))
        return [found for inner in tox_commands(tree, names) for found in _hooks(tree, inner)]
    if plain.matches(r"(python -m )?nox\b"):
        return [found for inner in nox_commands(tree, plain.values("-s|--sessions?")) for found in _hooks(tree, inner)]
    return _hooks(tree, command)


def _hooks(tree: Tree, command: Command) -> list[Command]:
    return pre_commit_commands(tree) if _unwrapped(command).matches(r"(pre-commit|prek) run\b") else [command]


def _unwrapped(command: Command) -> Command:
    """The command without `uv run`, `coverage run` and the like, and with one spelling of Python."""
    words = list(command.words)
    if command.matches(r"(uv|poetry|pdm|pipenv|pipx) run |uvx "):
        words = _after_options(words[1 if words[0] == "uvx" else 2 :], _RUN_OPTIONS)
    words[:1] = [re.sub(r"^(\S*/bin/)|(?<=python)[\d.]+$", "", word) for word in words[:1]]
    words = [part for word in words for part in (["-I", "-m"] if word == "-Im" else [word])]
    if coverage := re.match(r"(python (?:-\S+ |-[WX] \S+ )*?)?(?:-m )?coverage run ", " ".join(words)):
        rest = _after_options(words[words.index("run") + 1 :], "--(source|include|omit|rcfile)")
        words = [*(coverage[1] or "python").split(), *rest]
    modules = {"pytest": "pytest", "py.test": "pytest", "django-admin": "django", "nose2": "nose2"}
    if words and words[0] in modules:
        words[:1] = ["python", "-m", modules[words[0]]]
    elif words and words[0].endswith(".py"):
        words.insert(0, "python")
    return command.with_words(*words)


def _after_options(words: list[str], with_value: str) -> list[str]:
    while words and words[0].startswith("-") and words[0] != "-m":
        words = words[2 if re.fullmatch(with_value, words[0]) else 1 :]
    return words


def _test(command: Command) -> Command | None:
    """The command as we would run it, if it runs tests. Coverage and reports only cost time."""
    plain = _unwrapped(command)
    if not re.match(_TEST, re.sub(r" -[WX] \S+", "", plain.text)):
        return None
    reports = "--(cov(-report|-config|-fail-under|-context)?|junit-?xml|basetemp|color|durations|tb|maxfail|testrunner)"
    plain = plain.without(r"-[vqx]+|-r\w+|-I|--(verbose|quiet|cov-\w+|no-cov\S*|failfast)", reports)
    return None if re.search(r"\$|bench|codspeed", plain.text) else plain
