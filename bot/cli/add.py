"""The `add` command, which appends a requirement to the backlog."""

import re
from contextlib import suppress

import click

from bot import disk
from bot.backlog.edit import edit
from bot.backlog.entry import REQUIREMENTS_PATH, derived_id
from bot.backlog.read import read_backlog
from bot.cli.terminal import here, say
from bot.engine.names import safe_name
from bot.errors import AutodevError, Invalid
from bot.loop.project import Project
from bot.loop.run_state import TRAILER


@click.command()
@click.argument("title")
@click.option("--body", help="What is wanted, and why.")
@click.option("--acceptance", multiple=True, help="Something that must hold afterwards. May be repeated.")
@click.option("--priority", type=int, help="Lower goes first.")
@click.option("--needs", multiple=True, metavar="ID", help="A requirement that must be done first. May be repeated.")
@click.option("--graph", help="The graph to walk, such as swarm.")
def add(title: str, **fields: object) -> None:
    """Append a requirement to requirements/requirements.json."""
    if not title.strip():
        raise AutodevError("A requirement needs a title.")
    project = here()
    if fields["graph"]:
        project.on_disk().graph(str(fields["graph"]))
    before = project.read_file(REQUIREMENTS_PATH)
    backlog = read_backlog(before, REQUIREMENTS_PATH)
    if not backlog.readable:
        raise Invalid(backlog.problems)
    run_id = _free_id(project, title, {*backlog.held, *(entry.id for entry in backlog.entries)})
    given = {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items()}
    entry = {"id": run_id, "title": title.strip(), **{k: v for k, v in given.items() if v not in (None, [])}}
    after = edit(before, REQUIREMENTS_PATH, append=[{**entry, "status": "queued"}])  # type: ignore[dict-item]
    if run_id in (checked := read_backlog(after, REQUIREMENTS_PATH)).held:
        raise Invalid(problem for problem in checked.problems if problem not in backlog.problems)
    disk.replace(project.root / REQUIREMENTS_PATH, after)
    say(f'Added "{run_id}" to {REQUIREMENTS_PATH}. It is queued once you commit it.')


def _free_id(project: Project, title: str, listed: set[str]) -> str:
    """An id that an earlier run had would make the new entry pass for finished."""
    merged: set[str] = set()
    with suppress(AutodevError):  # adding works offline, and before the first commit
        merged = project.repo.trailers("HEAD", TRAILER) if project.repo else merged
        project.store.sync()
    run_id = stem = re.sub(r"-[0-9a-f]{8}$", "", derived_id(title))  # once written down, an id needs no digest
    number = 1
    while run_id in listed or safe_name(run_id) in merged or project.store.has(run_id):
        run_id = f"{stem}-{(number := number + 1)}"
    return run_id
