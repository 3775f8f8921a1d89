"""Writing to a terminal or a job's log, with control characters and workflow commands escaped."""

import getpass
import os
import re
import shlex
from pathlib import Path

import click

from bot.loop.project import Project

COLOURS = {"running": "cyan", "waiting": "yellow", "blocked": "red", "done": "green", "cancelled": "bright_black"}
COLOURS |= {"stopped": "red", "paused": "yellow"}

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_WORKFLOW_COMMAND = re.compile(r"(?m)^[^\S\n]*:(?=:)|#(?=#\[)")


def here() -> Project:
    return Project.at(Path.cwd())


def who() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user-{os.getuid()}"


def escape_controls(text: str) -> str:
    return _WORKFLOW_COMMAND.sub("\\g<0>\u200b", _CONTROL.sub("\ufffd", text.replace("\r\n", "\n")))


def one_line(text: str, width: int) -> str:
    line = escape_controls(" ".join(text[: width * 4].split()))
    return line if len(line) <= width else f"{line[: width - 1]}…"


def say(text: str = "", colour: str | None = None) -> None:
    click.secho(escape_controls(text), fg=colour)


def complain(text: str) -> None:
    click.secho(escape_controls(text), fg="red", err=True)


def command(verb: str, run_id: str, *rest: str) -> str:
    """A command that can be pasted, whatever the run's id."""
    return " ".join(["autodev", verb, *(["--"] if run_id.startswith("-") else []), shlex.quote(run_id), *rest])
