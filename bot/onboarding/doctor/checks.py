"""Every check, in order. Each is made as it is asked for, so the quick ones show while the tests run."""

from collections.abc import Iterable, Iterator

from bot.config.load import load_config
from bot.config.model import CONFIG_PATH, Config
from bot.errors import AutodevError, Invalid
from bot.loop.project import Project
from bot.loop.work.context import Options
from bot.onboarding.doctor import machine
from bot.onboarding.doctor.finding import Finding
from bot.onboarding.doctor.github import GitHubChecks
from bot.onboarding.doctor.workflows import Workflows, check_workflows
from bot.onboarding.paths import RELAY, TICK, WORK
from bot.onboarding.workflows import read_workflows

Section = tuple[str, Iterable[Finding]]


def run_checks(project: Project, use_sandbox: bool) -> Iterator[Section]:
    yield "Files", machine.files(project)
    try:
        config = load_config(project.read_file(CONFIG_PATH))
    except Invalid:
        yield "The rest", [Finding("unknown", "It all depends on the config.", "Correct that, and check again.")]
        return
    workflows = read_workflows(project.root) if project.address else {}
    yield "Default branch", [_published(project, workflows), *machine.unmatched_patterns(project, config)]
    if project.address:
        yield "Workflows", check_workflows(workflows, config)
        yield from _github(project, config, workflows)
    in_actions = WORK in workflows
    yield "Models", machine.models(config, in_actions)
    sandbox = machine.sandbox(config, in_actions or not use_sandbox)
    yield "Sandbox", [sandbox]
    options = Options(sandbox=use_sandbox) if sandbox.level == "ok" or not use_sandbox else None
    yield "Tests", _tests(project, config, options)


def _tests(project: Project, config: Config, options: Options | None) -> Iterator[Finding]:
    yield machine.tests(project, config, options)


def _published(project: Project, workflows: Workflows) -> Finding:
    if not project.repo:
        return Finding("warning", "This folder is no git repository, so only graphs run here.", "Run `git init`.")
    try:
        tip = project.read_default_branch()
    except AutodevError as error:
        return Finding("unknown" if project.address else "fault", str(error))
    paths = [path for path in (CONFIG_PATH, TICK, WORK, RELAY) if path == CONFIG_PATH or path in workflows]
    if behind := [path for path in paths if _lines(tip.read(path)) != _lines(project.read_file(path))]:
        text = f"The bot reads its settings from {tip.name}, where these differ from yours: {', '.join(behind)}."
        return Finding("warning", text, "Commit and push them." if project.address else "Commit them.")
    return Finding("ok", f"The bot reads its settings from {tip.name}, which has the same files as this checkout.")


def _lines(data: bytes | None) -> list[bytes]:
    return (data or b"").splitlines()


def _github(project: Project, config: Config, workflows: Workflows) -> Iterator[Section]:
    assert project.address
    if not project.token:
        fix = "Set GITHUB_TOKEN, for example to `$(gh auth token)`."
        yield "GitHub", [Finding("unknown", "With no token, the settings and branch rules were not read.", fix)]
        return
    try:
        assert project.github
        github = GitHubChecks(project.address.url, project.github.inspect(), config, workflows)
    except AutodevError as error:
        yield "GitHub", [Finding("fault", str(error))]
        return
    yield "Token", github.token()
    yield "Settings", github.settings()
    yield "Branch rules", github.rules()
