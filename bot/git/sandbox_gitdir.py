"""The `.git` that tools inside a sandbox see. It is written for them and never read back."""

import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from bot.git.isolated import lay_out
from bot.git.repository import Repository


def object_stores(store: Path) -> list[Path]:
    """An object store, and those that it borrows from."""
    alternates = store / "info/alternates"
    lines = os.fsdecode(alternates.read_bytes()).splitlines() if alternates.exists() else []
    borrowed = [(store / line).resolve() for line in lines if line and not line.startswith("#")]
    return [store, *(found for other in borrowed for found in object_stores(other))]


def write_gitdir(
    folder: Path, repo: Repository, head: str, index: Path, tags: Mapping[str, str], ignored: Iterable[str]
) -> None:
    lay_out(folder, repo.object_format, bare=False)
    (folder / "objects/info/alternates").write_bytes(os.fsencode(repo.git_dir / "objects") + b"\n")
    (folder / "refs/heads/work").write_text(f"{head}\n")
    (folder / "packed-refs").write_bytes(os.fsencode("".join(f"{tag} {name}\n" for name, tag in tags.items())))
    (folder / "info/exclude").write_text("".join(f"{pattern}\n" for pattern in ignored))
    shutil.copyfile(index, folder / "index")
    if (repo.git_dir / "shallow").exists():
        shutil.copyfile(repo.git_dir / "shallow", folder / "shallow")
