"""Reads what tox, nox and pre-commit would run, as plain commands.

Running the tools themselves would install packages at every test run, and test a copy of the code.
"""

import configparser
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bot.onboarding.discovery.commands import Command, joined, split_script
from bot.onboarding.discovery.model import Tree, items, mapping
from bot.proof.syntax import field_text, parse_as, text_of, walk

# The hooks of pre-commit that are one command: the package, and the command before its files.
_HOOKS = {
    "ruff": ("ruff", "ruff check ."),
    "ruff-check": ("ruff", "ruff check ."),
    "ruff-format": ("ruff", "ruff format --check ."),
    "black": ("black", "black --check ."),
    "isort": ("isort", "isort --check ."),
    "flake8": ("flake8", "flake8"),
    "mypy": ("mypy", "mypy"),
}
_FACTORS = re.compile(r"([\w{}.,!-]+(?:, [\w{}.!-]+)*):\s+(.*)")
_TOX_PLACES = {"envpython": "python", "env_python": "python", "toxinidir": ".", "tox_root": ".", "/": "/"}
_TOX_PLACES |= dict.fromkeys(("envtmpdir", "env_tmp_dir", "toxworkdir", "work_dir", "temp_dir"), "/tmp/tox")
_TOX_PLACES |= dict.fromkeys(("envsitepackagesdir", "env_site_packages_dir"), "$CODE")


def tox_commands(tree: Tree, names: Sequence[str] = ()) -> list[Command]:
    """The commands of some environments, or of all. Each begins with a `pip install` of what it needs."""
    source, environments = _tox_environments(tree)
    base = environments.get("", {})
    wanted = [name if name in environments else "" for name in names] or environments
    found = []
    for name in dict.fromkeys(wanted):
        keys = base | environments.get(name, {})
        start = Command((), source, tree.folder, job=f"{source}:{name}")
        needs = [word for line in _tox_lines(keys, "deps", name) for word in _requirement(line)]
        groups = re.findall(r"[\w.-]+", " ".join(_tox_lines(keys, "dependencygroups", name)))
        needs += [f"--group={group}" for group in groups]
        needs += [f".[{extra}]" for extra in _tox_extras(keys)]
        found.append(start.with_words("pip", "install", *needs))
        pairs = (line.partition("=") for line in _tox_lines(keys, "setenv", name) if "=" in line)
        env = {key.strip(): shlex.quote(value.strip()) for key, _, value in pairs}
        folder = joined(tree.folder, "".join(_tox_lines(keys, "changedir", name)))
        if not tree.first(f"{posixpath.relpath(f'/{folder}', f'/{tree.folder}')}/*"):  # one that tox makes
            folder = tree.folder
        script = "\n".join(line.removeprefix("- ") for line in _tox_lines(keys, "commands", name))
        script = script.replace("$CODE/", "src/" if tree.first("src/*") else "")  # tox tests an installed copy
        found += split_script(script, replace(start, env=env, folder=folder))
    return found


def _tox_environments(tree: Tree) -> tuple[str, dict[str, dict[str, str]]]:
    """By name, with "" for the base. Keys have no underscores, and values are text, as in tox.ini."""
    for source, table in (
        ("tox.toml", tree.table("tox.toml")),
        ("pyproject.toml", tree.table("pyproject.toml", "tool", "tox")),
    ):
        if "env_run_base" in table or "env" in table:
            tables = {"": table.get("env_run_base"), **mapping(table.get("env"))}
            return source, {name: _from_toml(mapping(keys)) for name, keys in tables.items()}
    legacy = str(tree.table("pyproject.toml", "tool", "tox").get("legacy_tox_ini", ""))
    parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=["#"])
    with suppress(configparser.Error):
        parser.read_string(tree.text("tox.ini") or legacy or tree.text("setup.cfg"))

    def referred(match: re.Match[str]) -> str:
        """Each line of `{[section]key}` gets the condition that stands before it."""
        lines = parser.get(match[2], match[3], fallback="").strip().splitlines()
        return "\n".join((match[1] or "") + line for line in lines)

    def resolved(value: str) -> str:
        return re.sub(r"(?m)(^[^\s:]+: +)?\{\[([^]]+)\](\w+)\}", referred, value)

    sections = (section for section in parser.sections() if section.partition(":")[0] == "testenv")
    return "tox.ini", {
        section.partition(":")[2]: {key.replace("_", ""): resolved(value) for key, value in parser.items(section)}
        for section in sections
    }


def _from_toml(table: dict[str, Any]) -> dict[str, str]:
    def line(value: Any) -> str:
        if not isinstance(value, list):
            return value if isinstance(value, str) else ""
        words = (word for part in value for word in items(part.get("default") if isinstance(part, dict) else part))
        return " ".join(shlex.quote(word) if " " in word else word for word in map(str, words))

    def text(value: Any) -> str:
        if isinstance(value, dict):
            return "\n".join(f"{name}={given}" for name, given in value.items() if isinstance(given, str))
        return "\n".join(map(line, items(value)))

    return {key.replace("_", ""): text(value) for key, value in table.items()}


def _tox_lines(keys: dict[str, str], key: str, environment: str) -> Iterator[str]:
    """The lines that hold for an environment on any recent Python."""
    for line in keys.get(key, "").replace("\\\n", " ").splitlines():
        if conditional := _FACTORS.fullmatch(line.strip()):
            factors = conditional[1]
            general = re.fullmatch(r"![\w-]+", factors) or re.match(r"py\{?3?\{?.*1[1-9]|tests?$", factors)
            line = conditional[2] if factors == environment or (general and "-" not in factors) else ""
        if line := _tox_substituted(line.strip()):
            yield line


def _tox_substituted(line: str) -> str:
    def value(match: re.Match[str]) -> str:
        kind, _, rest = match[1].partition(":")
        defaults = {"posargs": rest, "env": rest.partition(":")[2] if ":" in rest else "$UNKNOWN", "tty": ""}
        return (_TOX_PLACES | defaults).get(kind, "$UNKNOWN")

    line = re.sub(r"\{env_?bin_?dir\}(/|\{/\})", "", line).replace("[]", "")
    while (filled := re.sub(r"\{([^{}]*)\}", value, line)) != line:
        line = filled
    return line.strip()


def _tox_extras(keys: dict[str, str]) -> list[str]:
    """With the conditional ones too, since more extras mean more tests."""
    return re.findall(r"[\w.-]+", re.sub(r"(?m)^.*:|\{.*\}", "", keys.get("extras", "")))


def _requirement(line: str) -> list[str]:
    option = re.fullmatch(r"(-[rce])\s*(\S+)", line)
    return [option[1], option[2]] if option else [shlex.quote(line)]


def nox_commands(tree: Tree, names: Sequence[str] = ()) -> list[Command]:
    """What some sessions, or all, install and run. Arguments that are not plain text are left out."""
    found = []
    for function in walk(parse_as("python", tree.text("noxfile.py"))):
        name = field_text(function, "name") if function.type == "function_definition" else None
        if not name or (names and not any(wanted.replace("-", "_").startswith(name) for wanted in names)):
            continue
        start = Command((), "noxfile.py", tree.folder, job=f"noxfile.py:{name}")
        for call in (node for node in walk(function) if node.type == "call"):
            method, arguments = field_text(call, "function"), call.child_by_field_name("arguments")
            texts = [text_of(node) for node in (arguments.named_children if arguments else ()) if node.type == "string"]
            words = [shlex.quote(text[1:-1]) for text in texts if text[0] in "'\""]
            if method == "session.install":
                found.append(start.with_words("pip", "install", *words))
            elif method in ("session.run", "session.run_install") and words:
                found.append(start.with_words(*words))
    return found


def pre_commit_commands(tree: Tree) -> list[Command]:
    """The well-known hooks, each after a `pip install` of the version that the project pins, and its own."""
    source, found = ".pre-commit-config.yaml", []
    for repo in map(mapping, items(tree.table(source).get("repos"))):
        frozen = re.search(rf"{re.escape(str(repo.get('rev')))}\s*# frozen: (\S+)", tree.text(source))
        version = re.fullmatch(r"v?(\d+(?:\.\d+)+)", frozen[1] if frozen else str(repo.get("rev")))
        for hook in map(mapping, items(repo.get("hooks"))):
            if repo.get("repo") == "local":
                line = re.sub(r" --(fix|exit-non-zero-on-fix)\b", "", str(hook.get("entry")))
                line = re.sub(r"--exit-non-zero-on-format\b", "--check", line)
                found += split_script(line, Command((), source, tree.folder, job=source))
            elif (name := str(hook.get("id"))) in _HOOKS:
                package, line = _HOOKS[name]
                needs = [
                    f"{package}=={version[1]}" if version else package,
                    *items(hook.get("additional_dependencies")),
                ]
                start = Command((), source, tree.folder, job=f"{source}:{name}")
                found.append(start.with_words("pip", "install", *(shlex.quote(str(need)) for need in needs)))
                found.append(start.with_words(*line.split()))
                if name == "mypy":  # the hook is given the files, which the project's settings may not list
                    folder = "src" if tree.first("src/*") else "."
                    found.append(start.with_words("mypy", "--ignore-missing-imports", folder))
    return found
