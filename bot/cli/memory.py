"""The `memory` command, which lists and searches lessons."""

import click

from bot.agents.memory import Memory
from bot.cli.terminal import here, one_line, say
from bot.journal.location import STATE_FOLDER
from bot.journal.store import MEMORY
from bot.loop.project import Project

MOST_FOUND = 20


@click.command()
@click.argument("words", nargs=-1)
def memory(words: tuple[str, ...]) -> None:
    """List the pages that runs have left for later ones, find those about WORDS, or print the one of that name."""
    project = here()
    project.store.sync()
    pages, query = project.store.memory(), " ".join(words)
    if query in pages:
        say(pages[query].rstrip())
        return
    names = Memory(pages).find(query)[:MOST_FOUND] if query else sorted(pages)
    if not names:
        say("No page is about that." if pages else "The memory is empty. Plans, reviews and merges fill it.")
        return
    width = max(map(len, names))
    titles = (one_line(pages[name].partition("\n")[0].lstrip("# "), 80) for name in names)
    say("\n".join(f"{name:<{width}}  {title}" for name, title in zip(names, titles, strict=True)))
    say(f"\nCorrect or delete a page in {_place(project)}")


def _place(project: Project) -> str:
    return project.links.state(MEMORY) or f"{project.root / STATE_FOLDER / MEMORY}/"
