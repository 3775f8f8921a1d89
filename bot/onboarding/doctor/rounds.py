"""Every check, in order. Each is made as it is asked for, so the quick ones show while the tests run."""

from collections.abc import Iterable, Iterator

from bot.config.load import load_config
from bot.config.model import CONFIG_PATH, Config
from bot.errors import AutodevError, Invalid
from bot.loop.project import Project
from bot.loop.work.context import Options
from bot.onboarding.doctor import machine
from bot.onboarding.doctor.hosting import Hosting
from bot.onboarding.doctor.remark import Remark
from bot.onboarding.doctor.wiring import Workflows, wiring
from bot.onboarding.names import RELAY, TICK, WORK
from bot.onboarding.workflows import read_workflows

Section = tuple[str, Iterable[Remark]]


def examine(project: Project, use_sandbox: bool) -> Iterator[Section]:
    yield "Files", machine.files(project)
    try:
        config = load_config(project.read_file(CONFIG_PATH))
    except Invalid:
        yield "The rest", [Remark("unknown", "It all depends on the config.", "Correct that, and check again.")]
        return
    workflows = read_workflows(project.root) if project.address else {}
    yield "Default branch", [_published(project, workflows)]
    if project.address:
        yield "Workflows", wiring(workflows, config)
        yield from _github(project, config, workflows)
    in_actions = WORK in workflows
    yield "Models", machine.models(config, in_actions)
    sandbox = machine.sandbox(project, config, in_actions or not use_sandbox)
    yield "Sandbox", [sandbox]
    options = Options(sandbox=use_sandbox) if sandbox.level == "ok" or not use_sandbox else None
    yield "Tests", _tests(project, config, options)


def _tests(project: Project, config: Config, options: Options | None) -> Iterator[Remark]:
    yield machine.tests(project, config, options)


def _published(project: Project, workflows: Workflows) -> Remark:
    if not project.repo:
        return Remark("warning", "This folder is no git repository, so only graphs run here.", "Run `git init`.")
    try:
        tip = project.read_default_branch()
    except AutodevError as error:
        return Remark("unknown" if project.address else "fault", str(error))
    paths = [path for path in (CONFIG_PATH, TICK, WORK, RELAY) if path == CONFIG_PATH or path in workflows]
    if behind := [path for path in paths if _lines(tip.read(path)) != _lines(project.read_file(path))]:
        text = f"The loop obeys {tip.name}, which does not have these as they are here: {', '.join(behind)}."
        return Remark("warning", text, "Commit and push them." if project.address else "Commit them.")
    return Remark("ok", f"The loop obeys {tip.name}, which has what is checked here.")


def _lines(data: bytes | None) -> list[bytes]:
    return (data or b"").splitlines()


def _github(project: Project, config: Config, workflows: Workflows) -> Iterator[Section]:
    assert project.address
    if not project.token:
        fix = "Set GITHUB_TOKEN, for example to `$(gh auth token)`."
        yield "GitHub", [Remark("unknown", "With no token, the settings and branch rules were not read.", fix)]
        return
    try:
        assert project.github
        hosting = Hosting(project.address.url, project.github.inspect(), config, workflows)
    except AutodevError as error:
        yield "GitHub", [Remark("fault", str(error))]
        return
    yield "Token", hosting.token()
    yield "Settings", hosting.settings()
    yield "Branch rules", hosting.rules()
