"""Checks that need only this machine: the files as they are on disk, the sandbox, the tests and the models."""

import os
import re
from collections.abc import Iterator

from bot.agents.endpoint import Endpoint
from bot.agents.lane_failover import Lanes
from bot.agents.meter import ASSUMED_PRICE, price_is_assumed
from bot.config.model import CONFIG_PATH, Config
from bot.errors import StepError
from bot.git.patterns import Patterns
from bot.loop.authoring.validate import check_file, own_files
from bot.loop.default_branch import DefaultBranch
from bot.loop.project import Project
from bot.loop.work.context import Options, tools_for
from bot.onboarding.doctor.finding import Finding
from bot.sandbox.box import check_sandbox
from bot.sandbox.redact import Redactor


def files(project: Project) -> Iterator[Finding]:
    if project.read_file(CONFIG_PATH) is None:
        yield Finding("fault", f"There is no {CONFIG_PATH}.", "Run `autodev init`.")
    for path in own_files(project):
        name = str(path.relative_to(project.root))
        verdict, problems = check_file(project, path.read_bytes(), name)
        yield from (Finding("warning" if problem.warning else "fault", str(problem)) for problem in problems)
        if all(problem.warning for problem in problems):
            yield Finding("ok", f"{name} is {verdict}.")


def unmatched_patterns(project: Project, config: Config) -> Iterator[Finding]:
    """A misspelt path is a valid pattern, and would protect nothing."""
    if not (project.repo and (commit := project.repo.resolve("HEAD"))):
        return
    paths = project.repo.files(commit)
    for key, patterns in (("protected", config.protected), ("test_paths", config.test_paths)):
        for pattern in patterns:
            if re.search(r"^!|[,;\s[]", pattern):  # it may be the second reading of an item that matches
                continue
            matching = Patterns(pattern)
            if not any(path in matching or f"{path}/" in matching for path in paths):
                yield Finding("warning", f"`{pattern}` in `{key}` matches no file.", "Check its spelling.")


def sandbox(config: Config, in_actions: bool) -> Finding:
    try:
        check_sandbox(config)
    except StepError as error:
        if in_actions:
            return Finding("warning", str(error), "This concerns `autodev run` here. Jobs set up their own sandbox.")
        return Finding("fault", str(error))
    return Finding("ok", "Commands run in the sandbox.")


def tests(project: Project, config: Config, options: Options | None) -> Finding:
    """With no options there is nowhere to run them."""
    commit = project.repo and project.repo.resolve("HEAD")
    if not config.test:
        return Finding("fault", "There is no test command, so nothing can be proved.", f"Set `test` in {CONFIG_PATH}.")
    if not commit:
        return Finding("fault", "There is no commit to test.", "Put the project in a git repository, and commit it.")
    if not options:
        return Finding("unknown", f"`{config.test}` was not run.", "Get a sandbox, or pass --no-sandbox.")
    tools = tools_for(project, DefaultBranch("", commit, project.read_file), options)
    with tools.cleanup:
        try:
            baseline = tools.prover.baseline(commit)
        except StepError as error:
            fix = f"Correct `test` or `setup` in {CONFIG_PATH}. They see committed files only."
            return Finding("fault", tools.redactor.text(str(error)), fix)
        said = tools.redactor.text(f"`{config.test}`: {baseline}")
        if tools.prover.unguarded(commit):
            return Finding(
                "warning", said, "If they pass in your own checkout, the sandbox lacks something that they need."
            )
    return Finding("ok", said)


def models(config: Config, in_actions: bool) -> Iterator[Finding]:
    if "default" not in config.lanes:
        fix = f"Add `lanes: {{default: {{adapter: anthropic, model: NAME}}}}` to {CONFIG_PATH}."
        yield Finding("warning" if config.roles else "fault", 'No lane is called "default".', fix)
    lanes = Lanes(config, Redactor.from_environment(config))
    for name, lane in config.lanes.items():
        endpoint = Endpoint(name, lane)
        if in_actions and lane.adapter != "command" and (key := endpoint.key_env) and not os.environ.get(key):
            yield Finding("unknown", f"Lane {endpoint} was not asked: {key} is not set here.", "Export it to try it.")
            continue
        try:
            lanes.probe(name)
        except StepError as error:
            yield Finding("fault", str(error), f"Check the key, and lanes.{name} in {CONFIG_PATH}.")
        else:
            asked = lane.model and lane.adapter != "command"
            yield Finding("ok", f"Lane {endpoint} {'answers, and calls tools' if asked else 'is set up'}.")
        if lane.model and endpoint.has_provider and price_is_assumed(lane):
            price = f"${ASSUMED_PRICE.input:g} in and ${ASSUMED_PRICE.output:g} out for a million tokens"
            fix = f"Set lanes.{name}.price, so that budgets count what you really pay."
            yield Finding("warning", f"Lane {endpoint} has no listed price, so it is metered at {price}.", fix)
