"""The text of every file that `init` writes, made from templates/, whose blanks are written `<<name>>`."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from bot.agents.endpoint import Endpoint
from bot.agents.wire import messages, responses
from bot.backlog.entry import REQUIREMENTS_PATH, SEEDS_PATH
from bot.config.model import Config, Lane
from bot.loop.tick.backlog_records import MESSAGE as RECORDS_MESSAGE
from bot.onboarding.discover import Discovery
from bot.onboarding.install_source import Source
from bot.onboarding.paths import ISSUE_FORM, RELAY, TICK, WORK
from bot.onboarding.workflows import as_pattern
from bot.sandbox.grants import ORDINARY_COMMANDS

RELAY_NAME = "autodev review"
_NO_LANE = "# lanes:\n#   default:\n#     adapter: anthropic # or openai, openai-chat\n#     model: the-model-name"


@dataclass(frozen=True)
class Site:
    """The repository that the workflows will run in."""

    server: str
    branch: str
    ci: Sequence[str]  # the names of the workflows that check pull requests

    @property
    def self_hosted(self) -> bool:
        """Enterprise Server has no runners of its own, no `cache-mode`, and only the older kind of artifact."""
        host = urlsplit(self.server).hostname or ""
        return host != "github.com" and not host.endswith(".ghe.com")


def config_text(found: Discovery, lane: Lane | None, source: Source) -> str:
    settings = lane.model_dump(exclude_defaults=True) if lane else {}
    lanes = ["lanes:", "  default:", *(f"    {key}: {scalar(value)}" for key, value in settings.items())]
    checks = [f"    {scalar(name)}: {scalar(line)}" for name, line in found.checks.items()]
    return fill(
        "config",
        schema=source.schema("config"),
        test=f"test: {scalar(found.test)}" if found.test else "# test: the line that runs the tests",
        setup=f"setup: {scalar(found.setup)}" if found.setup else "# setup: the line that installs their needs",
        checks="\n".join(["checks:", "  run:", *checks]) if checks else "",
        lanes="\n".join(lanes) if lane else _NO_LANE,
        allow=block(_in_rows([*found.allow, *ORDINARY_COMMANDS])),
    )


def backlog_texts(source: Source) -> dict[str, str]:
    return {
        path: json.dumps({"$schema": source.schema("backlog"), key: []}, indent=2) + "\n"
        for path, key in ((REQUIREMENTS_PATH, "requirements"), (SEEDS_PATH, "seeds"))
    }


def github_texts(config: Config, site: Site, source: Source, steps: Sequence[str]) -> dict[str, str]:
    shared = _shared(site)
    return {
        TICK: _tick(config, site, source, shared),
        WORK: _work(config, site, source, steps, shared),
        RELAY: fill("review", **shared),
        ISSUE_FORM: fill("issue-form", label=sequence([config.issues.label])),
    }


def prove_workflow(site: Site, source: Source, steps: Sequence[str]) -> str:
    install = _install(source, "sandbox: true")
    return fill("prove", checkout=fill("checkout"), install=install, toolchain="\n".join(steps), **_shared(site))


def _shared(site: Site) -> dict[str, str]:
    return {
        "runner": "self-hosted" if site.self_hosted else "ubuntu-24.04",
        "no_cache": "" if site.self_hosted else "cache-mode: none",
    }


def key_names(config: Config) -> list[str]:
    """The variables that hold the lanes' keys."""
    endpoints = [Endpoint(name, lane) for name, lane in config.lanes.items()]
    names = [each.lane.key_env or (each.has_provider and each.key_env) for each in endpoints]
    names += [name for lane in config.lanes.values() for name in lane.header_variables]
    return list(dict.fromkeys(name for name in names if name))


def labels(config: Config) -> list[str]:
    return list(dict.fromkeys([config.issues.label, *config.issues.graphs]))


def _tick(config: Config, site: Site, source: Source, shared: dict[str, str]) -> str:
    held = (f"|| contains(github.event.issue.labels.*.name, {single_quoted(label)})" for label in labels(config))
    variables = "GRAPH: ${{ inputs.graph }}\nINPUT: ${{ inputs.input }}"
    return fill(
        "tick",
        branches=sequence([as_pattern(site.branch)]),
        watched=block([RELAY_NAME, *map(as_pattern, site.ci)]),
        records=single_quoted(RECORDS_MESSAGE),
        labels=single_quoted(json.dumps(labels(config))),
        labelled="\n".join(held),
        tick_job=_tick_job(source, variables, '--graph="$GRAPH" --input="$INPUT"'),
        **shared,
    )


def _work(config: Config, site: Site, source: Source, steps: Sequence[str], shared: dict[str, str]) -> str:
    keys = key_names(config) if config.lanes else [messages.KEY_ENV, responses.KEY_ENV]
    if site.self_hosted:
        upload, after = "c6a3b2bd78b3985e4b2f15397fec357f0fd808de # v3.2.2-node20", fill("wake-job")
    else:
        upload = "bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0"
        after = _tick_job(source, "NONCE: ${{ inputs.nonce }}", '--after="$NONCE"')
    return fill(
        "work",
        checkout=fill("checkout"),
        install=_install(source, "sandbox: true"),
        toolchain="\n".join(steps),
        keys="\n".join(f"{name}: ${{{{ secrets.{name} }}}}" for name in keys),
        upload=f"actions/upload-artifact@{upload}",
        tick_job=after,
        **shared,
    )


def _tick_job(source: Source, variables: str, arguments: str) -> str:
    install = _install(source)
    return fill("tick-job", checkout=fill("checkout"), install=install, variables=variables, arguments=arguments)


def _install(source: Source, *inputs: str) -> str:
    given = [*([f"package: {scalar(source.package)}"] if source.package else []), *inputs]
    local = " # zizmor: ignore[self-repository] not every runner knows $/" if source.uses.startswith("./") else ""
    return "\n".join(
        [f"- uses: {source.uses}{local}", *(["  with:"] if given else []), *(f"    {line}" for line in given)]
    )


_FOLDER = Path(__file__).with_name("templates")
_BLANK = re.compile(r"<<(\w+)>>")
_PLAIN = re.compile(r"[A-Za-z][\w ./=+&~@-]*(?<! )", re.ASCII)
_KEYWORDS = ("true", "false", "null", "yes", "no", "on", "off", "y", "n")


def fill(template: str, **values: str) -> str:
    """A value of several lines takes its blank's indentation. A blank that is alone and empty takes its line away."""
    lines = []
    for line in (_FOLDER / f"{template}.yml").read_text(encoding="utf-8").splitlines():
        filled = _BLANK.sub(lambda blank: values[blank[1]].removesuffix("\n"), line)
        if filled.strip() or not line:
            first, *rest = filled.split("\n")
            margin = " " * (len(line) - len(line.lstrip()))
            lines += [first, *(margin + more for more in rest)]
    return "\n".join(lines) + "\n"


def scalar(text: str) -> str:
    """Text as YAML, in a block or in brackets."""
    if _PLAIN.fullmatch(text) and text.lower() not in _KEYWORDS:
        return text
    return single_quoted(text) if '"' in text and text.isprintable() else json.dumps(text, ensure_ascii=False)


def sequence(texts: list[str]) -> str:
    return f"[{', '.join(map(scalar, texts))}]"


def _in_rows(entries: Iterable[str], width: int = 9) -> list[str]:
    """A few to a line, as the config's lists allow."""
    distinct = list(dict.fromkeys(entries))
    return [", ".join(distinct[start : start + width]) for start in range(0, len(distinct), width)]


def block(texts: Iterable[str]) -> str:
    """A list with one item on each line, which no formatter wraps."""
    return "\n".join(f"- {scalar(text)}" for text in texts)


def single_quoted(text: str) -> str:
    """As both YAML and Actions' expressions write text."""
    return "'{}'".format(text.replace("'", "''"))
