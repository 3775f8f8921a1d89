"""Reads the user's working tree as a git tree, and leaves their files, index and refs as they are."""

import shutil
import tempfile
from pathlib import Path

from bot.git.command import join, split
from bot.git.ignored import ALWAYS_IGNORED
from bot.git.repository import Repository


def working_tree(repo: Repository) -> str:
    """The tree that `git add --all` would stage, without caches and environments that no .gitignore names."""
    index = repo.root / repo.git.text("rev-parse", "--git-path", "index")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "index")
        if index.exists():
            shutil.copy2(index, copy)  # git needs its time, to know which files it must read again
        git = repo.git.using(GIT_INDEX_FILE=str(copy))
        git.run("add", "--update")
        left_out = [f"--exclude={name}" for name in (*ALWAYS_IGNORED, "/.autodev")]
        untracked = split(git.run("ls-files", "-z", "--others", "--exclude-standard", *left_out))
        files = [path for path in untracked if not path.endswith("/")]  # a folder here is another repository
        git.run("update-index", "--add", "-z", "--stdin", stdin=join(files))
        return git.text("write-tree")
