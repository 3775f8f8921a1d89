"""`add`."""

import click

from bot.backlog.edit import edit
from bot.backlog.entry import REQUIREMENTS_PATH, derived_id
from bot.backlog.read import read_backlog
from bot.cli.terminal import here, say
from bot.errors import AutodevError, Invalid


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
    before = project.read_file(REQUIREMENTS_PATH)
    backlog = read_backlog(before, REQUIREMENTS_PATH)
    if not backlog.readable:
        raise Invalid(backlog.problems)
    run_id = _free_id(title, {*backlog.held, *(entry.id for entry in backlog.entries)})
    given = {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items()}
    entry = {"id": run_id, "title": title.strip(), **{k: v for k, v in given.items() if v not in (None, [])}}
    after = edit(before, REQUIREMENTS_PATH, append=[{**entry, "status": "queued"}])  # type: ignore[dict-item]
    if run_id in (checked := read_backlog(after, REQUIREMENTS_PATH)).held:
        raise Invalid(problem for problem in checked.problems if problem not in backlog.problems)
    file = project.root / REQUIREMENTS_PATH
    file.parent.mkdir(exist_ok=True)
    draft = file.with_suffix(".draft")
    draft.write_bytes(after)
    draft.replace(file)
    say(f'Added "{run_id}" to {REQUIREMENTS_PATH}. It is queued once you commit it.')


def _free_id(title: str, taken: set[str]) -> str:
    run_id = stem = derived_id(title).rpartition("-")[0] or "requirement"  # once written down, it needs no hash
    number = 1
    while run_id in taken:
        run_id = f"{stem}-{(number := number + 1)}"
    return run_id
