"""Sorts a project's paths into tests, test configuration, docs and code, and says which are protected."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatchcase

from bot.config.model import Config
from bot.git.patterns import Patterns
from bot.proof.syntax import field_text, parse_as, string_value, text_of, walk
from bot.sandbox.manifests import MANIFESTS

_TESTS = """
    tests/ test/ __tests__/ testdata/ __snapshots__/ __mocks__/ __fixtures__/ /testing/ /fixtures/ /e2e/
    test_*.py *_test.py *_tests.py test.py tests.py conftest.py *_test.go tests.rs *_spec.rb *_test.rb *.bats
    *.test.* *.spec.*js *.spec.*ts *.spec.[jt]sx /spec/**/*.rb /spec/**/*.js /spec/fixtures/ setupTests.*
    test.*js test.*ts test-*.*js test-*.*ts *[-_]test.*js *[-_]test.*ts *.snap *.golden
    testutil/ testutils/ testutil.* testutils.* testhelpers/ testhelpers.* test[-_]utils/ test[-_]helpers/
"""

RUNNER_FILES = Patterns.of("""
    conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc
    jest.config.* jest.setup.* vitest.config.* vitest.workspace.* vitest.setup.* .mocharc* .taprc .npmrc
    node.config.json **/.cargo/config* nextest.toml phpunit.xml* .rspec
    sitecustomize.py usercustomize.py *.dist-info/ *.egg-info/ node_modules/
    /pytest.py /pytest/ /_pytest/ /pluggy.py /pluggy/ /unittest.py /unittest/
""")  # the last two lines are ways to put something else in the runner's place

LINT_FILES = Patterns.of("""
    ruff.toml .ruff.toml .flake8 .pylintrc pylintrc mypy.ini .mypy.ini pyrightconfig.json ty.toml .isort.cfg
    .eslintrc* .eslintignore eslint.config.* .prettierrc* .prettierignore prettier.config.* xo.config.* .oxlintrc.json
    tsconfig*.json biome.json* .golangci.* staticcheck.conf clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml
    checkstyle*.xml .pre-commit-config.yaml
""")

# Files that say how to run the tests only in a project whose test command uses them.
_WRAPPERS = {
    "make": Patterns.of("Makefile GNUmakefile *.mk"),
    "just": Patterns.of("justfile .justfile"),
    "task": Patterns.of("Taskfile.y*ml"),
    "rake": Patterns.of("Rakefile"),
    "vitest": Patterns.of("vite.config.*"),
}
_HOOKS = ("", "pre", "post")  # npm runs these with a script
_INTERPRETERS = ("sh", "bash", "source", ".", "python", "python3", "node")
_LOADING_OPTIONS = ("-c", "-r", "--config", "--require", "--import", "--setupFiles", "--setupFilesAfterEnv")
_SETUP_KEYS = ("setupFiles", "setupFilesAfterEnv", "globalSetup", "testEnvironment")
_NAME_SETUPS = [f"{tool}.config.{kind}" for tool in ("jest", "vitest", "vite") for kind in ("js", "cjs", "mjs", "ts")]

_DOCS = Patterns.of("""
    *.md *.mdx *.markdown *.rst *.adoc README README.txt LICEN[CS]E LICEN[CS]E.txt COPYING NOTICE AUTHORS AUTHORS.txt
    CHANGES CHANGES.txt CHANGELOG CHANGELOG.txt NEWS
    /doc*/**/*.txt /doc*/**/*.png /doc*/**/*.jpg /doc*/**/*.gif /doc*/**/*.svg !/docker*/** !requirements*.txt
""")

HOUSEKEEPING = Patterns.of("""
    /.github/ /.circleci/ /.devcontainer/ /.vscode/ /.changeset/ /doc/ /docs/ .gitignore .editorconfig .mailmap
    CODEOWNERS .gitlab-ci.yml .travis.yml .pre-commit-config.yaml .readthedocs.y*ml mkdocs.y*ml *codecov.yml renovate.*
""")


class PathKinds:
    def __init__(self, config: Config, read: Callable[[str], str]) -> None:
        """`read` gives a file of the base, so that a change has no say in how it is taken apart."""
        self._tests = Patterns.of(_TESTS, *config.test_paths)
        command = config.test or ""
        package = read("package.json")
        # Other targets and scripts may start the product itself, which must never be mistaken for its runner.
        recipes = _recipes(read("Makefile")) if "make" in command else {}
        steps = "".join(recipe.partition("\n")[2] for name, recipe in recipes.items() if re.search("test|check", name))
        scripts = [script for name, script in _package_scripts(package).items() if "test" in name]
        commands = [command, *steps.splitlines(), *scripts]
        self._wrappers = _wrappers_in("\n".join(commands))
        configs = [f"({package})", *map(read, _NAME_SETUPS)] if package else []  # in brackets, JSON is JavaScript
        self._scripts = _files_started_by(commands) | {path for text in configs for path in _setup_files(text)}

        checks = "\n".join(config.checks.run.values())
        self._check_wrappers = _wrappers_in(checks)
        targets = " ".join(re.findall(r"\bmake .*", checks))
        called = _called_by(targets, _recipes(read("Makefile"))) if targets else []
        called += _called_by(" ".join(re.findall(r"\b(?:p?npm|yarn) .*", checks)), _package_scripts(package))
        self._check_scripts = _files_started_by([checks, *"\n".join(called).splitlines()])

    def is_test(self, path: str) -> bool:
        return path in self._tests

    def holds_tests(self, path: str) -> bool:
        """As opposed to what merely makes room for them."""
        return self.is_test(path) and not re.search(r"(^|/)(__init__\.py|conftest\.py|\.[^/]*|[^/]*\.md)$", path)

    def is_runner(self, path: str) -> bool:
        if path in RUNNER_FILES or any(path in files for files in self._wrappers):
            return True
        return path in self._scripts and not self.is_test(path) and path not in MANIFESTS

    def is_checker(self, path: str) -> bool:
        return path in self._check_scripts or any(path in files for files in self._check_wrappers)

    def is_doc(self, path: str) -> bool:
        return path in _DOCS and not self.is_test(path)


def _wrappers_in(commands: str) -> list[Patterns]:
    return [files for word, files in _WRAPPERS.items() if re.search(rf"\b{word}\b", commands)]


def _recipes(makefile: str) -> dict[str, str]:
    """By target: what it needs, on the first line, and its commands."""
    return dict(re.findall(r"^([\w-]+):(.*\n(?:\t.*\n?)*)", makefile, re.MULTILINE))


def _package_scripts(package: str) -> dict[str, str]:
    try:
        return {name: str(script) for name, script in json.loads(package)["scripts"].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def _called_by(commands: str, scripts: dict[str, str]) -> list[str]:
    """Those of the named scripts that the commands run, however indirectly."""
    found, left = [commands], dict(scripts)
    for text in found:
        patterns = {hook + word for word in re.findall(r"\w[\w:*-]*", text) for hook in _HOOKS}
        found += [left.pop(name) for name in list(left) if any(fnmatchcase(name, each) for each in patterns)]
    return found[1:]


def _files_started_by(scripts: Iterable[str]) -> set[str]:
    """The programs that shell scripts start, the scripts that they give an interpreter, and what options load."""
    found = set()
    roots = (parse_as("bash", script.strip().lstrip("@-")) for script in scripts if script)  # a recipe may begin so
    for command in (node for root in roots for node in walk(root) if node.type == "command"):
        program = field_text(command, "name")
        arguments = (text_of(one).strip("\"'") for one in command.children_by_field_name("argument"))
        words = [program, *(word for argument in arguments for word in argument.split("=", 1))]
        found.add(program)
        for at, word in enumerate(words[:-1]):
            if word in _LOADING_OPTIONS:
                found.add(words[at + 1])
            elif word in _INTERPRETERS and (word != "." or at == 0):
                found.add(next((one for one in words[at + 1 :] if one == "-m" or not one.startswith("-")), ""))
    return {posixpath.normpath(word) for word in found if word}


def _setup_files(config: str) -> Iterator[str]:
    """The files that a configuration of jest or vitest has run before the tests."""
    for pair in walk(parse_as("typescript", config)) if config else ():
        if pair.type == "pair" and field_text(pair, "key").strip("\"'") in _SETUP_KEYS:
            values = filter(None, map(string_value, walk(pair.named_children[-1])))
            yield from (posixpath.normpath(value.removeprefix("<rootDir>/")) for value in values)


_FOLDERS = (".github", ".autodev")
BACKLOG_FILES = ("requirements/requirements.json", "requirements/seeds.json")
_FILES = (*BACKLOG_FILES, "codeowners", "docs/codeowners")


def protected(config: Config, paths: Iterable[str | None], graph_names: Collection[str]) -> list[str]:
    """Those of `paths` that are protected. Give both ends of a rename; None stands for no path."""
    graphs = (f"graphs/{name}.{suffix}".casefold() for name in graph_names for suffix in ("yaml", "yml", "json"))
    ours = {*_FILES, *graphs}
    # Kept apart from ours, so that a `!` in the config cannot lift a built-in rule.
    configured = Patterns(*config.protected)

    def is_protected(path: str) -> bool:
        # To git a submodule or a link is a file, and people write either as a folder.
        return _is_ours(path.casefold(), ours) or path in configured or f"{path}/" in configured

    return sorted({path for path in paths if path and is_protected(path)})


def _is_ours(path: str, files: set[str]) -> bool:
    # A link or a file in the place of a folder would redirect everything that belongs under it.
    return path in files or path.split("/")[0] in _FOLDERS or path in ("graphs", "requirements")
