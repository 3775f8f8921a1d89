"""The `validate` command, which lists the problems in graphs, config and backlog."""

from pathlib import Path

import click

from bot.cli.options import FILE
from bot.cli.terminal import complain, here, say
from bot.loop.authoring.validate import check_file, own_files


@click.command()
@click.argument("files", nargs=-1, type=FILE)
def validate(files: tuple[Path, ...]) -> int:
    """List every problem in FILES, or in the config, the backlog and graphs/, as they are on disk."""
    project = here()
    paths = list(files) or own_files(project)
    if not paths:
        say("There is no config, backlog or graph here. `autodev init` writes them.")
    failed = False
    for path in paths:
        name = str(path.relative_to(project.root)) if not files else str(path)
        verdict, problems = check_file(project, path.read_bytes(), name)
        for problem in problems:
            (say(str(problem), "yellow") if problem.warning else complain(str(problem)))
        if all(problem.warning for problem in problems):
            say(f"{name}: {verdict}", "green")
        else:
            failed = True
    return int(failed)
