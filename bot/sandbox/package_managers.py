"""What is known of package managers: which commands install dependencies, and which may download some."""

import re
from posixpath import basename

from bot.sandbox.grants import commands_in

# These look through the project's folders, but build nothing from the names that they find.
_SCANNING = re.compile(
    r"(pip3?|uv pip|poetry|pdm|pipenv) (install|sync)\b|uv (sync|venv|lock|python)\b|cargo fetch\b|go mod download\b"
    r"|mvnw?( -\S+)*( dependency:\S+)+( -\S+)*$|git (submodule|lfs)\b|corepack\b|venv |(npm|pnpm|yarn) config\b"
)
_NODE = re.compile(r"(npm|pnpm|yarn|bun)( -\S+)* (ci|i|install)\b|yarn( -\S+)*$")
_DOWNLOADING = re.compile(
    r"(pip3?|uv|poetry|pdm|pipenv|npm|pnpm|yarn|bun|bundle|composer)( \S+)*? "
    r"(install|i|ci|add|remove|uninstall|update|up|upgrade|lock|sync|compile|require|view|info|index|download)( |$)"
    r"|(go|cargo|mvnw?|gradlew?)( |$)"  # these fetch what is missing in the middle of any command
)
PYTHON_TOOL = re.compile(r"\b(pip3?|python3?|uv|poetry|pdm)\b")


def only_installs(line: str) -> bool:
    """Whether the line starts nothing but package managers' install commands."""
    return _all_match(line, _SCANNING, _NODE)


def only_scans(line: str) -> bool:
    """Whether the line lists folders only to look for packages."""
    return _all_match(line, _SCANNING)


def may_download(line: str) -> bool:
    return any(map(_DOWNLOADING.match, _plain_commands(line) or ()))


def keeping_node_modules(line: str) -> str:
    """`npm ci` begins by emptying node_modules. This checks it against the lock file, and runs the same scripts."""
    return re.sub(r"\bnpm ci\b", "npm install --no-save --prefer-offline --no-audit", line)


def _all_match(line: str, *patterns: re.Pattern[str]) -> bool:
    commands = _plain_commands(line)
    return commands is not None and all(any(each.match(command) for each in patterns) for command in commands)


def _plain_commands(line: str) -> list[str] | None:
    """Each command as one text, with `.venv/bin/pip` and `python -m pip` both written as `pip`."""
    if (commands := commands_in(line)) is None:
        return None
    texts = (" ".join([basename(program), *arguments]) for program, *arguments in commands)
    return [re.sub(r"^python[\d.]* -m ", "", text) for text in texts]
