"""The files in graphs/, as they are on disk. The editor and `draft` write them."""

import re
from pathlib import Path

from bot import disk
from bot.errors import AutodevError
from bot.loop.authoring.validate import own_files
from bot.loop.default_branch import SHIPPED, SUFFIXES, shipped_graphs
from bot.loop.project import Project

_NAME = re.compile(r"\w[\w.-]{0,79}")


def names(project: Project) -> list[str]:
    """The repository's own graphs and the shipped ones."""
    own = [path.stem for path in own_files(project) if path.parent.name == "graphs" and _NAME.fullmatch(path.stem)]
    return sorted({*own, *shipped_graphs()})


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name) or name.endswith(SUFFIXES):
        raise AutodevError(f'"{name[:100]}" cannot name a graph. Use up to 80 letters, digits, `_` and `-`.')
    return name


def own_file(project: Project, name: str) -> Path | None:
    """The repository's file that a run of this name would read."""
    paths = (project.root / "graphs" / f"{checked_name(name)}{suffix}" for suffix in SUFFIXES)
    return next((path for path in paths if path.is_file()), None)


def find(project: Project, name: str) -> Path | None:
    return own_file(project, name) or (SHIPPED / f"{name}.yaml" if name in shipped_graphs() else None)


def destination(project: Project, name: str) -> Path:
    """Where a graph of this name is written. A link is never followed out of graphs/, or replaced."""
    path = own_file(project, name) or project.root / "graphs" / f"{name}.yaml"
    if path.is_symlink() or path.parent.is_symlink():
        raise AutodevError(f"graphs/{path.name} goes through a symbolic link. Edit the file that it leads to by hand.")
    return path


def write(project: Project, name: str, text: str) -> str:
    """Returns the file's path from the project's root."""
    path = destination(project, name)
    disk.replace(path, text.encode())
    return f"graphs/{path.name}"
