"""The `init` command, which sets a repository up."""

import sys
from dataclasses import replace
from urllib.parse import urlsplit

import click

from bot.cli.terminal import here, say
from bot.config.model import CONFIG_PATH, Adapter, Lane
from bot.errors import AutodevError
from bot.loop.project import Project
from bot.onboarding.install_source import find_source
from bot.onboarding.proposal import installs_already, propose, remaining_steps, toolchain_of, write_new
from bot.onboarding.toolchain import Toolchain

_ADAPTERS = click.Choice[Adapter](["anthropic", "openai", "openai-chat"])
_OTHER_KEY = "MODEL_API_KEY"  # a provider's usual variable is never sent to another address


@click.command()
@click.option("--from", "origin", metavar="SOURCE", help="Where jobs get autodev: a git URL, a checkout or a wheel.")
@click.option("--test", metavar="LINE", help="The line that runs the tests, in place of the detected one.")
@click.option("--adapter", type=_ADAPTERS, help="The model's API. openai-chat is any compatible server.")
@click.option("--model", help="The model's name, as the provider spells it.")
@click.option("--base-url", metavar="URL", help="The API's address, when it is not the provider's own.")
@click.option("--local", is_flag=True, help="Write no workflows: you will use `autodev run`.")
def init(
    origin: str | None, test: str | None, adapter: Adapter | None, model: str | None, base_url: str | None, local: bool
) -> None:
    """Write the config, the backlog and the workflows. No file that exists is changed."""
    project = here()
    toolchain, source = toolchain_of(project), find_source(project, origin)
    lane = None
    if project.read_file(CONFIG_PATH) is None:
        say(f"Found {toolchain.name}." if toolchain.name else "Found no toolchain that autodev knows.")
        toolchain, lane = _with_test(toolchain, test), _lane(adapter, model, base_url)
    elif test or adapter or model or base_url:
        raise AutodevError(f"{CONFIG_PATH} exists, and init changes no file. Set the tests and the model there.")

    proposal, pinned = propose(project, toolchain, lane, source, local), installs_already(project)
    written = [path for path, data in proposal.files.items() if write_new(project.root / path, data)]
    for path in proposal.files:
        say(f"  wrote {path}", "green") if path in written else say(f"  kept  {path}", "bright_black")
    if CONFIG_PATH in written:
        config = proposal.config
        granted = ", ".join(config.grants.command.allow)
        say(f"\nTests:  {config.test or 'not found'}\nSetup:  {config.setup or 'none'}\nGrants: {granted}")
    if not (local or pinned):
        say(f"\nJobs install autodev from {source.description}.")
    _say_where(project, local)
    say("\nWhat remains:")
    for number, step in enumerate(remaining_steps(project, proposal.config, written), 1):
        say(f"  {number}. {step}".replace("\n", "\n       "))


def _is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _with_test(toolchain: Toolchain, test: str | None) -> Toolchain:
    if not test and _is_interactive():
        test = click.prompt("The line that runs the tests", toolchain.test or "", show_default=bool(toolchain.test))
    return replace(toolchain, test=(test or "").strip() or toolchain.test)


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
