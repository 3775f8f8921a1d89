"""A git directory that shares a repository's objects and none of its settings.

Filters, merge drivers, autocrlf and private ignore rules cannot all be switched off by flags. Here they do not exist.
"""

import os
import shutil
import tempfile
from pathlib import Path

from bot.git.command import Git

NAME, EMAIL = "autodev", "autodev@users.noreply.invalid"

_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": NAME,
    "GIT_AUTHOR_EMAIL": EMAIL,
    "GIT_COMMITTER_NAME": NAME,
    "GIT_COMMITTER_EMAIL": EMAIL,
}
_SETTINGS = {
    "core.attributesFile": os.devnull,
    "core.excludesFile": os.devnull,
    "core.protectHFS": "true",
    "core.quotePath": "false",
}


def isolated_git(git_dir: Path, object_format: str) -> Git:
    folder = git_dir / "autodev-plain"
    create_bare(folder, object_format)
    shared = {"GIT_OBJECT_DIRECTORY": str(git_dir / "objects"), "GIT_SHALLOW_FILE": str(git_dir / "shallow")}
    return Git(folder, {**_ENVIRONMENT, **shared, "GIT_DIR": str(folder)}, _SETTINGS)


def create_bare(folder: Path, object_format: str) -> None:
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=folder.parent))
    lay_out(draft, object_format, bare=True)
    try:
        draft.rename(folder)
    except OSError:  # another process was first
        shutil.rmtree(draft)


def lay_out(folder: Path, object_format: str, *, bare: bool) -> None:
    """The least that git takes for a git directory, with no process started and no template copied."""
    for name in ("refs/heads", "objects/info", "info"):
        (folder / name).mkdir(parents=True)
    (folder / "HEAD").write_text("ref: refs/heads/work\n")
    extension = "" if object_format == "sha1" else f"[extensions]\nobjectFormat = {object_format}\n"
    (folder / "config").write_text(
        f"[core]\nrepositoryFormatVersion = {int(bool(extension))}\nbare = {str(bare).lower()}\n{extension}"
        f"[user]\nname = {NAME}\nemail = {EMAIL}\n"
    )
