"""The `init` command, which sets a repository up."""

import os
import sys
from collections.abc import Iterable
from urllib.parse import urlsplit

import click

from bot.cli.terminal import here, say
from bot.config.model import CONFIG_PATH, Adapter, Lane
from bot.errors import AutodevError
from bot.loop.project import Project
from bot.onboarding import own_files
from bot.onboarding.discover import Discovery, discover, guess
from bot.onboarding.install_source import Source, find_source
from bot.onboarding.proposal import (
    commit_step,
    installs_already,
    propose,
    prove_only,
    remaining_steps,
    repository_of,
    write_new,
)

_ADAPTERS = click.Choice[Adapter](["anthropic", "openai", "openai-chat"])
_OTHER_KEY = "MODEL_API_KEY"  # a provider's usual variable is never sent to another address


@click.command()
@click.option("--from", "origin", metavar="SOURCE", help="Where jobs get autodev: a git URL, a checkout or a wheel.")
@click.option("--test", metavar="LINE", help="The line that runs the tests, in place of the detected one.")
@click.option("--adapter", type=_ADAPTERS, help="The model's API. openai-chat is any compatible server.")
@click.option("--model", help="The model's name, as the provider spells it.")
@click.option("--base-url", metavar="URL", help="The API's address, when it is not the provider's own.")
@click.option("--local", is_flag=True, help="Write no workflows: you will use `autodev run`.")
@click.option("--guess", "guess_only", is_flag=True, help="Try nothing in the sandbox: guess from the files.")
@click.option("--prove", "prove", is_flag=True, help="Write only a workflow that proves every pull request.")
def init(
    origin: str | None,
    test: str | None,
    adapter: Adapter | None,
    model: str | None,
    base_url: str | None,
    local: bool,
    guess_only: bool,
    prove: bool,
) -> None:
    """Find how the project is tested, and write the config, the backlog and the workflows.

    No file that exists is changed.
    """
    project = here()
    commit, source = repository_of(project).resolve("HEAD"), find_source(project, origin)
    if prove:
        if local or test or adapter or model or base_url:
            raise AutodevError(f"--prove goes with --from alone. It needs no model, and {CONFIG_PATH} may set `test`.")
        _init_prove(project, source)
        return
    if project.read_file(CONFIG_PATH) is None:
        lane = _lane(adapter, model, base_url)
        propose(project, Discovery(), lane, source, local)  # a mistake in the options shows before the slow part
        found = _find(project, None if guess_only else commit, test, "you passed --guess." if guess_only else None)
    elif test or adapter or model or base_url:
        raise AutodevError(f"{CONFIG_PATH} exists, and init changes no file. Set the tests and the model there.")
    else:
        lane, found = None, guess(project, "the config exists.")

    proposal, pinned = propose(project, found, lane, source, local), installs_already(project)
    new = {path: data for path, data in proposal.files.items() if not os.path.lexists(project.root / path)}
    new = own_files.formatted(found, new)
    conflicts = list(own_files.conflicts(found, new))
    written = [path for path, data in new.items() if write_new(project.root / path, data)]
    say()
    _say_files(proposal.files, written)
    if CONFIG_PATH in written:
        _say_found(found)
    if not (local or pinned):
        say(f"\nJobs install autodev from {source.description}.")
    _say_where(project, local)
    say("\nWhat remains:")
    for number, step in enumerate([*conflicts, *remaining_steps(project, proposal.config, written, found)], 1):
        say(f"  {number}. {step}".replace("\n", "\n       "))


def _init_prove(project: Project, source: Source) -> None:
    files = prove_only(project, guess(project, "each job finds it out."), source)
    written = [path for path, data in files.items() if write_new(project.root / path, data)]
    _say_files(files, written)
    if written:
        say(f"\nJobs install autodev from {source.description}.\n\n{commit_step(project, written)}")
    say("\nEach pull request then gets its proof. To see one now, run on any branch: autodev prove")


def _say_files(paths: Iterable[str], written: list[str]) -> None:
    for path in paths:
        say(f"  wrote {path}", "green") if path in written else say(f"  kept  {path}", "bright_black")


def _is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _find(project: Project, commit: str | None, test: str | None, why_guess: str | None) -> Discovery:
    test = (test or "").strip() or None
    found = discover(project, commit, say, test=test) if commit else Discovery()
    if not found.test:  # the sandbox sees committed files only
        found = guess(project, why_guess or "the project's files are not committed, so nothing could be tried.", test)
    if test or found.works or not _is_interactive():
        return found
    given = click.prompt("The line that runs the tests", found.test or "", show_default=bool(found.test)).strip()
    return _find(project, commit, given, why_guess) if given and given != found.test else found


def _say_found(found: Discovery) -> None:
    say("\n" + "\n".join(found.report()))
    say(f"\nSetup:  {found.setup or 'none'}\nTests:  {found.test or 'not found'}")
    for name, line in found.checks.items():
        say(f"Check:  {name}: {line}")


def _lane(adapter: Adapter | None, model: str | None, base_url: str | None) -> Lane | None:
    if _is_interactive() and not (adapter and model):
        adapter = adapter or click.prompt("The model's API", "anthropic", type=_ADAPTERS)
        model = model or click.prompt("The model's name (empty to decide later)", "", show_default=False).strip()
        if not model:
            return None
        if adapter == "openai-chat" and not base_url:
            base_url = click.prompt("The server's address (empty for OpenAI's)", "", show_default=False).strip()
    if not (adapter or model or base_url):
        return None
    if not (adapter and model):
        raise AutodevError("A model needs both --adapter and --model.")
    keyed = base_url and urlsplit(base_url).hostname not in ("localhost", "127.0.0.1", "::1")
    # Unchecked here, since the config's own reader words its faults better.
    return Lane.model_construct(
        adapter=adapter, model=model, base_url=base_url or None, key_env=_OTHER_KEY if keyed else None
    )


def _say_where(project: Project, local: bool) -> None:
    if project.is_remote:
        say("The journal, with what agents were told and said, will be as public as this repository.")
    elif not local:
        say("There is no GitHub remote, so you review on this machine. The workflows wait until there is one.")
        if project.repo and project.repo.remote_url():
            say("If the remote is GitHub Enterprise, delete the workflows and run init with GITHUB_SERVER_URL set.")
