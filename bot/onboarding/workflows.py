"""Reading a repository's workflow files."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from bot.forge.github.inspection import WORK_BRANCH
from bot.onboarding.paths import PROVE, RELAY, TICK, WORK, WORKFLOWS

_SECRET = re.compile(r"\bsecrets\s*(?:\.|\[\s*')([\w-]+)")
_ALL_SECRETS = re.compile(r'(?i)"secrets": "inherit"|toJSON\(\s*secrets\s*\)|\bsecrets\[\s*[^\s\']')


@dataclass(frozen=True)
class Workflow:
    path: str
    keys: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.keys.get("name") or self.path)

    @property
    def ours(self) -> bool:
        return self.path in (TICK, WORK, RELAY, PROVE)

    @property
    def triggers(self) -> dict[str, dict[str, Any]]:
        given = self.keys.get("on")
        if isinstance(given, dict):
            return {event: _mapping(filters) for event, filters in given.items()}
        return {event: {} for event in _texts(given)}

    @property
    def checks_our_pulls(self) -> bool:
        """Whether it runs when the bot pushes a branch or opens a pull request."""
        pulls = (self.triggers.get(event) for event in ("pull_request", "pull_request_target"))
        opened = any(
            on is not None and {"opened", "synchronize"} & {*_texts(on.get("types", "opened"))} for on in pulls
        )
        return not self.ours and (opened or ("push" in self.triggers and _takes_our_branch(self.triggers["push"])))

    @property
    def watched(self) -> list[str]:
        """The names of the workflows whose ending starts this one."""
        patterns = _texts(self.triggers.get("workflow_run", {}).get("workflows"))
        return [re.sub(r"\\(.)", r"\1", pattern) for pattern in patterns]

    @property
    def text(self) -> str:
        """Every key and value, without the comments."""
        return json.dumps(self.keys, ensure_ascii=False)

    @property
    def secrets(self) -> list[str]:
        named = sorted({*_SECRET.findall(self.text)} - {"GITHUB_TOKEN"})
        return ["every secret"] if _ALL_SECRETS.search(self.text) else named

    @property
    def jobs(self) -> dict[str, dict[str, Any]]:
        return {name: _mapping(job) for name, job in _mapping(self.keys.get("jobs")).items()}

    def permissions(self, job: str) -> dict[str, Any] | str:
        given = self.jobs[job].get("permissions", self.keys.get("permissions"))
        return given if isinstance(given, str) else _mapping(given)


def read_workflows(root: Path) -> dict[str, Workflow]:
    """By path. One that is not sound YAML has no keys."""
    files = [
        file for file in sorted(root.glob(f"{WORKFLOWS}/*")) if file.suffix in (".yml", ".yaml") and file.is_file()
    ]
    found = (Workflow(file.relative_to(root).as_posix(), _parse(file.read_bytes())) for file in files)
    return {workflow.path: workflow for workflow in found}


def ci_names(workflows: Iterable[Workflow]) -> list[str]:
    return sorted({workflow.name for workflow in workflows if workflow.checks_our_pulls})


def as_pattern(name: str) -> str:
    """`workflow_run` reads a workflow's name as a pattern."""
    return re.sub(r"[][*+?!\\]", r"\\\g<0>", name)


def _takes_our_branch(push: dict[str, Any]) -> bool:
    if "branches" in push:
        verdicts = [not each.startswith("!") for each in _texts(push["branches"]) if _matches(each.removeprefix("!"))]
        return verdicts[-1:] == [True]
    if "branches-ignore" in push:
        return not any(map(_matches, _texts(push["branches-ignore"])))
    return not ("tags" in push or "tags-ignore" in push)


def _matches(pattern: str) -> bool:
    """A single `*` does not cross a slash."""
    return fnmatchcase(WORK_BRANCH, pattern) and ("**" in pattern or "/" in pattern)


def _parse(data: bytes) -> dict[str, Any]:
    try:
        return _mapping(yaml.load(data, yaml.BaseLoader))  # all text, so that `on` stays "on"
    except (yaml.YAMLError, RecursionError):
        return {}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _texts(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
