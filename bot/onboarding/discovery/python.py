"""Candidates for a Python package: which command runs its tests, and which linters CI runs."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

from bot.onboarding.discovery.commands import Command, checker_name
from bot.onboarding.discovery.model import Candidate, Check, Package, Tree, When, distinct
from bot.onboarding.discovery.python_install import Installer, Needs
from bot.onboarding.discovery.python_tools import nox_commands, pre_commit_commands, tox_commands

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py", "Pipfile")
TEST_FILES = ("test_*.py", "*/test_*.py", "*_test.py", "tests.py", "*/tests.py", "test*/*.py")

_TEST = (
    r"python (-\S+ )*"
    r"(-m (pytest|unittest|nose2|django test|twisted\.trial)\b|\S*(manage\.py test|run_?tests\.py|tests?\.py))"
)
_PLUGINS = {
    "pytest-cov": r"addopts[^]]*--cov\b",
    "pytest-xdist": r" -n ?(auto|logical|\d)",
    "pytest-asyncio": "asyncio_mode",
    "pytest-django": r"(?m)^DJANGO_SETTINGS_MODULE *=",
}
_BESIDE_THE_SUITE = re.compile(r"(bench\w*|examples?|docs?|scripts)/")
_RUN_OPTIONS = "--(with|group|extra|python|only-group|from|package|no-group|resolution|with-requirements)|-p"
_SETUP_PYTHON = "actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0"


def python_package(tree: Tree, ci: Sequence[Command]) -> Package:
    installer = Installer(tree)
    in_ci = [found for command in ci for found in _expanded(tree, command)]
    if tree.table(".pre-commit-config.yaml", "ci"):  # the service pre-commit.ci runs them
        in_ci += pre_commit_commands(tree)
    commands = [*in_ci, *tox_commands(tree), *nox_commands(tree)]
    allow = ("python", "python3", "pip", "pytest", "coverage", "ruff", "mypy", "black", "flake8", installer.name)
    checks = list(_checks(installer, in_ci))
    wanted = tree.table("pyproject.toml", "project").get("requires-python")
    is_past_runners = re.match(r"[>=~]= ?3\.(1[3-9]|[2-9]\d)", str(wanted))
    steps = []
    if version := tree.first(".python-version") or (is_past_runners and "pyproject.toml"):
        steps = [f"- uses: {_SETUP_PYTHON}\n  with:\n    python-version-file: {tree.folder or '.'}/{version}"]
    return Package(
        f"Python ({installer.name})",
        tree.folder,
        distinct(_candidates(installer, commands)) if tree.first(*TEST_FILES) or any(map(_test, commands)) else (),
        checks,
        allow,
        steps if installer.name != "uv" else (),
        hint=f"It asks for Python {wanted}." if wanted else "",
    )


def _candidates(installer: Installer, commands: Sequence[Command]) -> Iterator[Candidate]:
    tree, usual = installer.tree, installer.usual_needs()

    def candidate(
        test: Command, needs: Needs, when: When, setup: Callable[[Needs], str] = installer.setup
    ) -> Candidate:
        return Candidate(
            setup(installer.with_tools(needs, *_runner(tree, test))), test.line(tree.folder), test.source, when
        )

    named: dict[str, Command] = {}
    for test in filter(None, map(_test, commands)):
        known = named.setdefault(test.text.rstrip("/"), test)
        if test.job == f"{known.source}:":  # of tox's environments, the base has the usual dependencies
            named[test.text.rstrip("/")] = test
    default = _usual_test(tree)
    first, *others = sorted(named.values(), key=lambda test: _leaves_tests_out(tree, test))[:3] or [default]
    needs = installer.needs_of(commands, first.job) if named else Needs()
    if not (needs.packages or needs.groups):  # CI often leaves the test tools to a step that we cannot read
        needs |= usual
    yield candidate(first, needs, "always")
    for test in others:
        when: When = "always" if test.job == first.job else "incomplete"
        when = "broken" if _leaves_tests_out(tree, test) else when  # such as stress tests, which may take hours
        yield candidate(test, needs | installer.needs_of(commands, test.job), when)
    if _leaves_tests_out(tree, first):
        yield candidate(default, needs, "always")
    features = installer.feature_needs()
    yield candidate(first, needs | usual | features, "always" if {*features.extras} - {*needs.extras} else "incomplete")
    yield candidate(default, needs | usual, "broken")
    yield candidate(first, usual, "broken", installer.setup_with_pip)
    if tree.table("pyproject.toml", "project"):
        yield candidate(first, usual, "broken", installer.setup_of_application)
    if not named:
        yield candidate(default.with_words("python", "-m", "unittest"), usual, "broken")


def _checks(installer: Installer, commands: Sequence[Command]) -> Iterator[Check]:
    for command in commands:
        plain = _unwrapped(command)
        if (name := checker_name(plain)) and "$" not in plain.text:
            needs = installer.with_tools(installer.needs_of(commands, command.job), name.removesuffix("-format"))
            yield Check(name, plain.line(installer.tree.folder), installer.add(needs))


def _runner(tree: Tree, test: Command) -> list[str]:
    """pytest, and the plugins without which it would refuse its options."""
    if "pytest" not in test.words:
        return []
    options = f"{test.text} {tree.text('pyproject.toml', 'pytest.ini', 'setup.cfg')}"
    return ["pytest", *(plugin for plugin, sign in _PLUGINS.items() if re.search(sign, options))]


def _usual_test(tree: Tree) -> Command:
    words = "-m pytest"
    if "pytest" not in tree.text(*MANIFESTS, "requirements*.txt", "tox.ini"):
        words = tree.first("runtests.py", "tests/runtests.py") or (
            "manage.py test" if tree.first("manage.py") else words
        )
    return Command(("python", *words.split()), folder=tree.folder)


def _leaves_tests_out(tree: Tree, test: Command) -> bool:
    """Whether a pytest command chooses only some of the test files or markers."""
    arguments = test.words[test.words.index("pytest") + 1 :] if "pytest" in test.words else ()
    paths = (posixpath.normpath(word.strip("\"'")) for word in arguments)
    chosen = tuple(path for path in paths if tree.first(path, f"{path}/*"))
    files = (path for path in tree.all("test_*.py", "*/test_*.py", "*/tests_*.py") if not _BESIDE_THE_SUITE.match(path))
    others = chosen and any(not path.startswith(chosen) for path in files)
    return bool(others or {"-m", "-k"} & {*arguments})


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
