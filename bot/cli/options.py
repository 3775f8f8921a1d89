"""The options of every command that runs steps."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from bot.loop.work.context import Options

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def work_options(command: Callable[..., Any]) -> Callable[..., Any]:
    fake = click.option("--fake", type=FILE, metavar="SCRIPT", help="Replace the models with recorded answers.")
    bare = click.option("--no-sandbox", is_flag=True, help="Run agents' commands and tests with your own rights.")
    return fake(bare(command))


def chosen(fake: Path | None, no_sandbox: bool) -> "Options":
    from bot.agents.script import Script
    from bot.loop.work.context import Options

    return Options(script=Script.load(fake.read_bytes(), str(fake)) if fake else None, sandbox=not no_sandbox)


def same_flags() -> list[str]:
    """This command's own work options, for advice that goes on in the same way. Without them it would call models."""
    context = click.get_current_context(silent=True)
    given = context.params if context else {}
    fake = ["--fake", shlex.quote(str(given["fake"]))] if given.get("fake") else []
    return fake + ["--no-sandbox"] * bool(given.get("no_sandbox"))
