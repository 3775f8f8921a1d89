"""Guessing from a repository's files how it is set up and tested."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

_TEST_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENT_FILES = ("requirements.txt", "requirements[-_]dev.txt", "requirements[-_]test*.txt")
_MORE_REQUIREMENT_FILES = (
    "dev[-_]requirements.txt",
    "test[-_]requirements.txt",
    "requirements/dev.txt",
    "requirements/test*.txt",
)
_SETUP_PYTHON = "actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0"
_SETUP_NODE = "actions/setup-node@2028fbc5c25fe9cf00d9f06a71cc4710d4507903 # v6.0.0"


@dataclass(frozen=True)
class Toolchain:
    name: str
    test: str | None = None
    setup: str | None = None
    allow: tuple[str, ...] = ()  # the commands that agents are likely to need
    steps: tuple[str, ...] = ()  # workflow steps for what GitHub's runner lacks


@dataclass(frozen=True)
class _Files:
    root: Path
    paths: list[str]

    def first(self, *patterns: str) -> str | None:
        return next(iter(self.all(*patterns)), None)

    def all(self, *patterns: str) -> list[str]:
        return [path for pattern in patterns for path in self.paths if fnmatch(path, pattern)]

    def text(self, *patterns: str) -> str:
        files = (self.root / path for path in self.all(*patterns))
        return "\n".join(file.read_text("utf-8-sig", "replace") for file in files if file.is_file())

    def table(self, path: str, parse: Callable[[str], Any], *keys: str) -> dict[str, Any]:
        """Empty when the file is absent, broken or of another shape."""
        try:
            value = parse(self.text(path))
        except ValueError:
            return {}
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, dict) else {}


def detect(root: Path, paths: list[str]) -> Toolchain:
    """With several languages, the tests of them all must pass. `make test` serves when nothing else is found."""
    files = _Files(root, paths)
    found = [each for look in (_python, _node, _go, _rust) if (each := look(files))]
    found = [each for each in found if each.test] or found
    if not any(each.test for each in found) and (make := _make(files)):
        found.append(make)
    return Toolchain(
        name=" and ".join(each.name for each in found),
        test=" && ".join(each.test for each in found if each.test) or None,
        setup=" && ".join(each.setup for each in found if each.setup) or None,
        allow=tuple(entry for each in found for entry in each.allow),
        steps=tuple(step for each in found for step in each.steps),
    )


def _python(files: _Files) -> Toolchain | None:
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", *_REQUIREMENT_FILES, *_MORE_REQUIREMENT_FILES)
    tests = files.all("test_*.py", "*/test_*.py", "*_test.py", "tests.py", "*/tests.py")
    others = files.first("package.json", "go.mod", "Cargo.toml")
    if not (files.first(*manifests) or (files.first("*.py") and not others and (tests or not _make(files)))):
        return None
    declared = files.text(*manifests, "tox.ini")
    tool, installs = _python_installs(files)
    if files.first("manage.py") and "pytest" not in declared:
        test = "python manage.py test"
    else:
        test = "python -m pytest -q"
        installs = _with_pytest(files, tool, installs)
    version = files.first(".python-version")
    steps = (
        [f"- uses: {_SETUP_PYTHON}\n  with:\n    python-version-file: {version}"] if version and tool != "uv" else []
    )
    steps += [f"- run: pipx install {tool}"] if tool != "pip" else []
    allow = ("python", "python3", "pytest", *(name for name in ("ruff", "mypy", "black") if name in declared))
    wanted = tests or not (others or _make(files))
    return Toolchain(f"Python ({tool})", test if wanted else None, " && ".join(installs) or None, allow, tuple(steps))


def _python_installs(files: _Files) -> tuple[str, list[str]]:
    def table(*keys: str) -> dict[str, Any]:
        return files.table("pyproject.toml", tomllib.loads, *keys)

    extra, group = _for_tests(table("project", "optional-dependencies")), _for_tests(table("dependency-groups"))
    if files.first("uv.lock"):
        return "uv", ["uv sync" + (f" --extra {extra}" if extra else "") + (f" --group {group}" if group else "")]
    if files.first("poetry.lock") or table("tool", "poetry"):
        return "poetry", ["poetry install" + (f" --extras {extra}" if extra else "")]
    wanted = [f"-r {path}" for path in files.all(*_REQUIREMENT_FILES, *_MORE_REQUIREMENT_FILES)]
    if table("project") or table("build-system") or files.first("setup.py"):
        wanted.append(f'-e ".[{extra}]"' if extra else "-e .")
    if group:  # the pip that comes with Python may be too old for groups
        return "pip", ["pip install --upgrade pip", " ".join(["pip install", *wanted, "--group", group])]
    return "pip", [" ".join(["pip install", *wanted])] if wanted else []


def _for_tests(groups: dict[str, Any]) -> str | None:
    """The extra or group that holds pytest, or else one whose name says that it is for tests."""
    named = [name for name in _TEST_GROUPS if name in groups]
    return next(iter([name for name in named if "pytest" in str(groups[name])] or named), None)


def _with_pytest(files: _Files, tool: str, installs: list[str]) -> list[str]:
    """Asking for it again is harmless, and leaves the version that the project chose."""
    if tool == "pip":
        return [*installs[:-1], f"{installs[-1] if installs else 'pip install'} pytest"]
    if 'name = "pytest"' in files.text(f"{tool}.lock"):
        return installs
    return [*installs, "uv pip install pytest" if tool == "uv" else "pip install pytest"]


def _node(files: _Files) -> Toolchain | None:
    if not files.first("package.json"):
        return None
    manager = str(files.table("package.json", json.loads).get("packageManager", "")).partition("@")[0]
    if manager == "pnpm" or files.first("pnpm-lock.yaml"):
        tool, setup = "pnpm", "pnpm install"
    elif manager == "yarn" or files.first("yarn.lock"):
        tool, setup = "yarn", "yarn install"
    else:
        locked = files.first("package-lock.json", "npm-shrinkwrap.json")
        tool, setup = "npm", "npm ci" if locked else "npm install --no-package-lock"
    script = str(files.table("package.json", json.loads, "scripts").get("test", ""))
    test = f"{tool} test" if script and "no test specified" not in script else None
    allow = ("node", f"{tool} run", "npx" if tool == "npm" else f"{tool} exec")
    return Toolchain(f"Node ({tool})", test, setup, allow, tuple(_node_steps(files, tool, manager)))


def _node_steps(files: _Files, tool: str, manager: str) -> Iterator[str]:
    if version := files.first(".nvmrc", ".node-version"):
        yield f"- uses: {_SETUP_NODE}\n  with:\n    node-version-file: {version}\n    package-manager-cache: false"
    if tool == "pnpm" or manager == "yarn":
        yield "- run: corepack enable"


def _go(files: _Files) -> Toolchain | None:
    allow = ("go test", "go build", "go vet", "go doc", "gofmt")
    return Toolchain("Go", "go test ./...", "go mod download", allow) if files.first("go.mod") else None


def _rust(files: _Files) -> Toolchain | None:
    if not files.first("Cargo.toml"):
        return None
    test = "cargo test --workspace" if "[workspace" in files.text("Cargo.toml") else "cargo test"
    steps = ("- run: rustup toolchain install",) if files.first("rust-toolchain", "rust-toolchain.toml") else ()
    return Toolchain("Rust", test, "cargo fetch", ("cargo test", "cargo check", "cargo clippy", "cargo fmt"), steps)


def _make(files: _Files) -> Toolchain | None:
    text = files.text("GNUmakefile", "Makefile", "makefile")
    target = next((name for name in ("test", "check") if re.search(rf"(?m)^{name} *:(?!=)", text)), None)
    return Toolchain("make", f"make {target}", allow=("make",)) if target else None
