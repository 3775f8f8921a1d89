"""What `init` would write in a repository, and what a person has to do afterwards."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bot.config.load import load_config
from bot.config.model import CONFIG_PATH, Config, Lane
from bot.errors import AutodevError
from bot.git.branches import default_branch
from bot.git.repository import Repository
from bot.loop.project import Project
from bot.onboarding import files
from bot.onboarding.discover import Discovery
from bot.onboarding.install_source import Source
from bot.onboarding.paths import PROVE, TICK, VENDORED, WORK
from bot.onboarding.workflows import ci_names, read_workflows


@dataclass(frozen=True)
class Proposal:
    files: dict[str, bytes]
    config: Config  # the repository's own, if it has one


def propose(project: Project, found: Discovery, lane: Lane | None, source: Source, local: bool) -> Proposal:
    texts = {CONFIG_PATH: files.config_text(found, lane, source), **files.backlog_texts(source)}
    own = project.read_file(CONFIG_PATH)
    config = load_config(texts[CONFIG_PATH].encode() if own is None else own)
    if local:
        copies = {path: data for path, data in source.files.items() if path.startswith(f"{VENDORED}/schemas/")}
    else:
        texts |= files.github_texts(config, _site(project), source, found.steps)
        copies = {} if installs_already(project) else dict(source.files)
    return Proposal({path: text.encode() for path, text in texts.items()} | copies, config)


def prove_only(project: Project, found: Discovery, source: Source) -> dict[str, bytes]:
    """The files of `init --prove`: one workflow, and the bot itself if Actions cannot fetch it."""
    return {PROVE: files.prove_workflow(_site(project), source, found.steps).encode(), **source.files}


def installs_already(project: Project) -> bool:
    """Whether our workflows exist. If so, they keep the version of the bot that they name."""
    return all(os.path.lexists(project.root / path) for path in (TICK, WORK))


def write_new(file: Path, data: bytes) -> bool:
    """Writes a file and returns True, unless the path exists, even as a broken link."""
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("xb") as stream:
            stream.write(data)
    except FileExistsError:
        return False
    return True


def remaining_steps(project: Project, config: Config, written: list[str], found: Discovery) -> Iterator[str]:
    if not config.test:
        yield f"Set `test` in {CONFIG_PATH} to the line that runs your tests."
    elif found.trial and not found.works:
        yield f"Correct `setup` or `test` in {CONFIG_PATH}: nothing that was tried works."
    if not config.lanes:
        yield f"Name a model under `lanes` in {CONFIG_PATH}."
    keys = " and ".join(files.key_names(config)) if config.lanes else "ANTHROPIC_API_KEY or OPENAI_API_KEY"
    hosted = project.address if (project.root / TICK).exists() else None
    if hosted:
        if keys:
            yield f"Add the model's key as the secret {keys}: {hosted.url}/settings/secrets/actions/new"
        yield f'Turn on "Allow GitHub Actions to create and approve pull requests": {hosted.url}/settings/actions'
        yield f'Create the label "{config.issues.label}": {hosted.url}/labels'
    elif keys:
        yield f"Export the model's key as {keys}."
    if written:
        yield commit_step(project, written)
    yield "Check it all: autodev doctor"
    if hosted:
        yield f'Open an issue with the label "{config.issues.label}", or commit what `autodev add "TITLE"` writes.'
    else:
        yield 'Queue a change with `autodev add "TITLE"`, commit it, and start with `autodev run`.'


def commit_step(project: Project, written: list[str]) -> str:
    paths = dict.fromkeys(VENDORED if path.startswith(f"{VENDORED}/") else path for path in written)
    ignored = repository_of(project).git.attempt("check-ignore", "--", *written).out
    add = shlex.join(["git", "add", *(["--force"] if ignored else []), *paths])
    where = "" if Path.cwd().resolve() == project.root else f" in {project.root}"
    return f"Commit the files to the default branch{', and push' if project.address else ''}{where}:\n{add}"


def _site(project: Project) -> files.Site:
    server = project.address.server if project.address else "https://github.com"
    return files.Site(server, default_branch(repository_of(project)), ci_names(read_workflows(project.root).values()))


def repository_of(project: Project) -> Repository:
    if not project.repo:
        raise AutodevError(f"{project.root} is not in a git repository. Run `git init` first.")
    return project.repo
