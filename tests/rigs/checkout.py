"""A copy of this project's own source, as somebody who installs the bot would have it."""

import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def copy_of_autodev(folder):
    for name in ("bot", "graphs", "schemas"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "action.yml", "constraints.txt"):
        shutil.copy(ROOT / name, folder)
    return folder
