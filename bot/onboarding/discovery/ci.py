"""The commands that a project's CI runs on Linux, with Makefile targets and shell scripts expanded."""

import re
import shlex
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from bot.onboarding.discovery.commands import Command, joined, split_script
from bot.onboarding.discovery.model import Tree, items, mapping
from bot.onboarding.paths import WORKFLOWS
from bot.onboarding.workflows import Workflow

MAX_COMBINATIONS = 64  # of one job's matrix
MAX_DEPTH = 4  # of targets and scripts that call others

_EVENTS = {"pull_request", "push", "merge_group", "workflow_call"}
_OTHER_CI = (".gitlab-ci.yml", ".travis.yml", ".circleci/config.yml", "azure-pipelines.yml")
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
_OTHER_SYSTEM = re.compile(r"windows|macos", re.IGNORECASE)
_ONLY_ELSEWHERE = re.compile(r"(==|startsWith\(.*,|contains\(.*,)\s*'(windows|macos|nightly)", re.IGNORECASE)
# Published actions that amount to one command.
_ACTIONS = {
    "golangci/golangci-lint-action": "golangci-lint run",
    "dominikh/staticcheck-action": "staticcheck ./...",
    "pre-commit/action": "pre-commit run",
    "j178/prek-action": "pre-commit run",
    "astral-sh/ruff-action": "ruff {args}",
    "chartboost/ruff-action": "ruff {args}",
    "psf/black": "black --check .",
    "actions-rs/cargo": "cargo {command} {args}",
    "actions/setup-java": "setup-java {java-version}",  # no program: it tells which versions CI uses
}


def ci_commands(tree: Tree) -> list[Command]:
    """Those of the workflows for tests come first. A command that depends on a value we cannot know is left out."""
    written = [command for workflow in _workflows(tree) for command in _workflow_commands(tree, workflow)]
    for path in tree.all(*_OTHER_CI):
        for script in _scripts_in(tree.table(path)):
            written += split_script(script, Command((), path, job=path))
    distinct = {(command.job, command.line("")): command for command in written}.values()
    return [found for command in distinct for found in expand(tree, command) if "$" not in found.text]


def services(tree: Tree) -> list[str]:
    """The containers, such as databases, that CI starts for its jobs."""
    jobs = (job for workflow in _workflows(tree) for job in workflow.jobs.values())
    return sorted({name for job in jobs for name in mapping(job.get("services"))})


def _workflows(tree: Tree) -> list[Workflow]:
    found = [Workflow(path, tree.table(path)) for path in tree.all(f"{WORKFLOWS}/*.yml", f"{WORKFLOWS}/*.yaml")]
    wanted = [
        workflow
        for workflow in found
        if not workflow.ours
        and _EVENTS & workflow.triggers.keys()
        and not re.search(r"bench|fuzz|codeql|downstream|nightly", workflow.path)
        and ("pull_request" in workflow.triggers or not re.search(r"release|publish|deploy", workflow.path))
    ]
    return sorted(wanted, key=lambda workflow: not re.search(r"/(tests?|ci|main|build)\.", workflow.path))


def _workflow_commands(tree: Tree, workflow: Workflow) -> Iterator[Command]:
    for name, job in workflow.jobs.items():
        defaults = mapping(mapping(job.get("defaults", workflow.keys.get("defaults"))).get("run"))
        shared = mapping(workflow.keys.get("env")) | mapping(job.get("env"))
        for matrix in _combinations(job):
            values = {f"matrix.{key}": value for key, value in matrix.items()}
            values |= {f"env.{key}": _filled(value, values) for key, value in shared.items()}
            if _OTHER_SYSTEM.search(_filled(str(job.get("runs-on")), values)):
                continue
            for step in _steps(tree, job):
                folder = _filled(step.get("working-directory", defaults.get("working-directory", "")), values)
                env = {key: _filled(value, values) for key, value in (shared | mapping(step.get("env"))).items()}
                quoted = {key: shlex.quote(value) for key, value in env.items() if re.fullmatch(r"\w+", key)}
                start = Command((), workflow.path, joined("", folder), quoted, f"{workflow.path}:{name}")
                yield from split_script(_filled(_script_of(step), values), start)


def _combinations(job: dict[str, Any]) -> list[dict[str, Any]]:
    matrix = mapping(mapping(job.get("strategy")).get("matrix"))
    axes = {key: values for key, values in matrix.items() if key not in ("include", "exclude")}
    rows = islice(product(*map(items, axes.values())), MAX_COMBINATIONS)
    plain = [dict(zip(axes, row, strict=True)) for row in rows]
    first = plain[0] if plain else {}
    included = [first | mapping(extra) for extra in items(matrix.get("include"))]
    return [row for row in plain + included if row] or [{}]


def _steps(tree: Tree, job: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """With the steps of the repository's own composite actions in place."""
    for step in map(mapping, items(job.get("steps"))):
        condition, uses = str(step.get("if", "")), str(step.get("uses", ""))
        if _ONLY_ELSEWHERE.search(condition) and not re.search(r"\|\||!\w|false", condition):
            continue
        if uses.startswith("./") and (action := tree.first(f"{joined('', uses)}/action.y*ml")):
            yield from map(mapping, items(tree.table(action, "runs").get("steps")))
        else:
            yield step


def _script_of(step: dict[str, Any]) -> str:
    line = _ACTIONS.get(str(step.get("uses", "")).partition("@")[0], "")
    defaults = {"command": "", "java-version": "", "args": "check" if line.startswith("ruff") else ""}
    return line.format_map(defaults | mapping(step.get("with"))) or str(step.get("run") or "")


def _filled(text: object, values: dict[str, Any]) -> str:
    """Fills `${{ }}` in. A missing matrix key is empty, as in Actions, and any other unknown becomes `$UNKNOWN`."""

    def value(match: re.Match[str]) -> str:
        name, _, default = (part.strip() for part in match[1].partition("||"))
        if not re.fullmatch(r"(matrix|env)(\.[\w-]+)+", name):
            return "." if name == "github.workspace" else "$UNKNOWN"
        context, key, *inner = name.split(".")
        found = values.get(f"{context}.{key}")
        for part in inner:
            found = mapping(found).get(part)
        return str(found or (default.strip("'") if default[:1] in ("", "'") else "$UNKNOWN"))

    return _EXPRESSION.sub(value, str(text or ""))


def _scripts_in(value: Any) -> Iterator[str]:
    """The scripts in the file of another CI service."""
    for key, child in value.items() if isinstance(value, dict) else enumerate(value if type(value) is list else ()):
        if key in ("install", "before_script", "script", "run", "command"):
            yield from (script for script in items(child) if isinstance(script, str))
        yield from _scripts_in(child)


def expand(tree: Tree, command: Command, depth: int = 0) -> Iterator[Command]:
    """A command, and after it those of the Makefile target or shell script that it runs."""
    yield command
    if depth < MAX_DEPTH and (script := _called_script(tree, command)):
        for inner in split_script(script, command):
            yield from expand(tree, inner, depth + 1)


def script_path(tree: Tree, command: Command) -> str | None:
    """The file of the repository that a command runs as a shell script."""
    words = command.words[1:] if command.words[0] in ("sh", "bash") else command.words
    if not words or ("/" not in words[0] and words == command.words):
        return None
    path = tree.first(joined(command.folder, words[0]))
    return path if path and (path.endswith(".sh") or re.match(r"#!.*sh\b", tree.text(path))) else None


def _called_script(tree: Tree, command: Command) -> str:
    if command.words[0] == "make":
        folder = joined(command.folder, "".join(command.values("-C")))
        text = tree.text(*(joined(folder, name) for name in ("GNUmakefile", "Makefile", "makefile")))
        recipes = "\n".join(_recipe(text, target) for target in command.words[1:])
        return f"cd {shlex.quote('/' + folder)}\n{_with_variables(recipes, text)}"
    if (path := script_path(tree, command)) and not path.endswith(("gradlew", "mvnw")):
        return _with_variables(tree.text(path), tree.text(path))
    return ""


def _recipe(makefile: str, target: str) -> str:
    rule = re.search(rf"(?m)^{re.escape(target)} *:(?!=)([^#\n]*).*\n((?:\t.*\n?|\n)*)", makefile)
    if not rule:
        return ""
    needs = [f"make {needed}" for needed in rule[1].split()]
    return "\n".join([*needs, re.sub(r"(?m)^\t[@+-]*", "", rule[2])]).replace("$(MAKE)", "make")


def _with_variables(script: str, definitions: str) -> str:
    """Replaces each variable with the first plain value that it is given."""
    found = re.findall(r"""(?m)^\s*(?:export )?(\w+) *[:?]?= *["']?([^$"'`\n#]*)["']?$""", definitions)
    values = dict(reversed(found)) | {"@": ""}
    for name in values.keys() & re.findall(r"\$[({]?(\w+)", script):  # the script's own, and not the tests'
        script = re.sub(rf"(?m)^\s*export {name}=", f"{name}=", script)
    return re.sub(r'"\$\{?(@)\}?"|\$[({]?(\w+|@)[)}]?', lambda use: values.get(use[1] or use[2], use[0]), script)
